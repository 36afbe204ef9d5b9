"""Hostile arrays get a right result or a clear error: no crash, silent NaN or changed input."""

import copy
import pickle

import numpy as np
import pytest
from scipy import sparse

from fastpr import backend

from .test_twins import PUBLIC
from .zoo import ZOO, X, Y, answers, fitted, quietly

ON_ARRAYS = [
    name
    for name, (_, data) in ZOO.items()
    if np.shape(data[0][:1] if isinstance(data[0], list) else data[0]) == X.shape
    and name != "bayes-codes"
]
# For these the data's scale changes no prediction.
SCALE_FREE = {
    "perceptron",
    "two-layer",
    "minimum-distance",
    "kmeans",
    "online-kmeans",
    "lvq",
    "gmlvq",
    "som",
    "lda",
    "bayes",
    "adaboost",
    "svc",
}


def with_one(array, value, rng):
    changed = array.astype(float)
    if changed.size:
        changed.flat[rng.integers(changed.size)] = value
    return changed


@np.errstate(all="ignore")
def hostile(array, rng):
    return list(_hostile(array, rng))


def _hostile(array, rng):
    """Yield (kind, array). The kinds "swapped" and "object" hold the very same values."""
    for value in (np.nan, np.inf, -np.inf, 1e300, -1e300, 1e-300):
        yield f"one {value}", with_one(array, value, rng)
    for factor in (1e300, 1e-300):
        yield f"times {factor}", array.astype(float) * factor
    yield "no rows", array[:0]
    yield "no columns", array[..., :0]
    yield "lower rank", array.reshape(-1)[: len(array)] if array.ndim > 1 else np.zeros(())
    yield "higher rank", array[None, None]
    yield "swapped", array.astype(array.dtype.newbyteorder())
    yield "object", array.astype(object)
    yield "complex", array * 1j


def attempt(kind, function, *arguments, **keywords):
    """Return the result, or None after a clear error. Check that no argument has changed."""
    before = pickle.dumps((arguments, keywords))
    try:
        result = function(*arguments, **keywords)
    except (ValueError, TypeError) as error:
        message, result = str(error), None
    except BaseException as error:
        error.add_note(f"with the hostile array {kind!r}")
        raise
    assert pickle.dumps((arguments, keywords)) == before, kind
    if result is None:
        assert len(message) > 15, (kind, message)
        assert not any(
            word in message for word in ("broadcast", "zero-size", "ufunc", "unpack", "matmul")
        ), (kind, message)
    return result


def assert_no_nan(result, kind):
    if isinstance(result, dict | tuple | list):
        for part in result.values() if isinstance(result, dict) else result:
            assert_no_nan(part, kind)
    elif (
        result is not None and not sparse.issparse(result) and np.asarray(result).dtype.kind == "f"
    ):
        assert not np.isnan(result).any(), kind


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_estimators(name):
    rng, labels = np.random.default_rng(0), (Y,)[: len(ZOO[name][1]) - 1]
    model = fitted(name, (X, *labels))
    expected = answers(model, X)
    for kind, rows in hostile(X, rng):
        asked = attempt(kind, lambda rows: answers(model, rows), rows)
        refitted = attempt(kind, lambda *data: answers(fitted(name, data), data[0]), rows, *labels)
        assert_no_nan([asked, refitted], kind)
        for result in (asked, refitted):
            if result is not None and kind == "swapped":
                np.testing.assert_equal(result, expected)
        if refitted is not None and kind.startswith("times") and name in SCALE_FREE:
            np.testing.assert_array_equal(refitted["predict"], expected["predict"], err_msg=kind)
        if hasattr(model, "partial_fit"):
            going = copy.deepcopy(model)
            if (
                attempt(
                    kind,
                    lambda *data, going=going: quietly(going.partial_fit, *data),
                    rows,
                    *labels,
                )
                is None
            ):
                np.testing.assert_equal(answers(going, X), expected)
            else:
                assert_no_nan(attempt(kind, lambda going=going: answers(going, X)), kind)


@pytest.mark.parametrize(
    "name", ["vectorizer", "attributor", "chain", "categorical-hmm", "hmm-classifier"]
)
def test_estimators_of_texts_and_sequences(name):
    model, (_, *labels) = fitted(name), ZOO[name][1]
    for kind, rows in hostile(np.abs(X[:9, :1]).round(), np.random.default_rng(0)):
        for given in (rows, [rows] * 3):
            assert_no_nan(attempt(kind, lambda rows: answers(model, rows), given), kind)
            assert_no_nan(
                attempt(kind, lambda *data: answers(fitted(name, data), data[0]), given, *labels),
                kind,
            )


@pytest.mark.parametrize("name", PUBLIC)
def test_backend_functions(name):
    function, (draw, compare) = getattr(backend, name), PUBLIC[name]
    for seed in range(6):
        rng = np.random.default_rng(seed)
        arguments = draw(rng, np.float64)
        if "max_iter" in function.__code__.co_varnames and "max_iter" not in arguments:
            arguments["max_iter"] = 20_000
        for key, value in arguments.items():
            if not (isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "fiu"):
                continue
            for kind, spoiled in hostile(value, rng):
                label = f"{key}: {kind}, seed {seed}"
                result = attempt(label, function, **arguments | {key: spoiled})
                assert_no_nan(result, label)
                if kind == "swapped":
                    compare(result, function(**arguments), arguments)
