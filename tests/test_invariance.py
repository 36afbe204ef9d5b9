"""What must not change a model, for every estimator.

Each tests/FAMILY/invariance*.py has a table `CASES`. Every rule applies to every case that has
what it needs, unless the case's `exempt` gives a reason.
"""

import copy
import inspect
import pickle
from importlib import import_module

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

import fastpr
from fastpr.saving._models import estimator_class

from .cases import VECTORS, frame
from .helpers import ROOT
from .zoo import answers, quietly

CASES = {
    name: case
    for path in sorted(ROOT.glob("tests/*/invariance*.py"))
    for name, case in import_module(f"tests.{path.parent.name}.{path.stem}").CASES.items()
}
RULES = set()


def rule(name, *needs):
    """Run a test on each case that has these `needs`, and is not exempt from this rule."""
    RULES.add(name)
    held = {
        key: case
        for key, case in CASES.items()
        if name not in case.exempt and all(need(case) for need in needs)
    }
    return pytest.mark.parametrize("case", held.values(), ids=held)


def table(case):
    return case.is_table


def weights(case):
    return "sample_weight" in inspect.signature(case.model.fit).parameters


def stream(case):
    return hasattr(case.model, "partial_fit")


def fit(case, *data, **keywords):
    return quietly(lambda: clone(case.model).fit(*data, **keywords))


def assert_same(ours, expected, tolerance=1e-6):
    assert ours.keys() == expected.keys()
    for question, wanted in expected.items():
        if wanted.dtype.kind == "f":
            atol = tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(ours[question], wanted, 0, atol, err_msg=question)
        else:
            np.testing.assert_array_equal(ours[question], wanted, err_msg=question)


def are_same(ours, expected):
    try:
        assert_same(ours, expected, 1e-9)
    except AssertionError:
        return False
    return True


@rule("constant column", table)
@pytest.mark.parametrize("value", [0, 1, -3e-9, 0.3, 1700000123456789, 1e30])
@pytest.mark.parametrize("rounded", [False, True], ids=["exact", "rounded"])
def test_a_constant_column_changes_nothing(case, value, rounded):
    X, *rest = case.data()
    column = np.full(len(X), value, float)
    column += rounded * value * 2.0**-52 * np.random.default_rng(0).integers(-1, 2, len(X))
    wider = np.insert(X, 2, column, axis=1)
    assert_same(answers(fit(case, wider, *rest), wider), answers(fit(case, X, *rest), X))


@rule("constant column", table, stream)
def test_a_constant_column_changes_no_stream(case):
    X, y = case.data()
    wider = np.c_[X, 1700000123456789 + np.arange(len(X)) // 100 % 2 / 4]
    models = [streamed(case, rows, y, 100) for rows in (wider, X)]
    assert_same(answers(models[0], wider), answers(models[1], X))


@rule("offset", table)
def test_an_offset_changes_nothing(case):
    X, *rest = case.data()
    far = X + np.resize([2.0**30, -(2.0**20), 0], X.shape[1])
    assert_same(answers(fit(case, far, *rest), far), answers(fit(case, X, *rest), X), 1e-4)


@rule("weight zero", table, weights)
@pytest.mark.parametrize("wild", [False, True], ids=["plain", "wild"])
def test_a_row_of_weight_zero_is_a_row_left_out(case, wild):
    X, y = case.data()
    w = np.random.default_rng(0).integers(3, size=len(X)).astype(float)
    w[0] = 0
    spoiled = np.where(wild & (w == 0)[:, None], 1e6 * X + 9999, X)
    expected = fit(case, X[w > 0], y[w > 0], sample_weight=w[w > 0])
    assert_same(answers(fit(case, spoiled, y, sample_weight=w), X), answers(expected, X))


@rule("relative weights", table, weights)
@pytest.mark.parametrize("factor", [2.0**-30, 2.0**20])
def test_weights_are_relative(case, factor):
    X, y = case.data()
    w = np.random.default_rng(0).uniform(0.5, 2, len(X))
    ours, expected = (fit(case, X, y, sample_weight=given) for given in (w * factor, w))
    assert_same(answers(ours, X), answers(expected, X))


@rule("rows apart")
def test_a_rows_answer_does_not_depend_on_the_other_rows(case):
    X, *rest = case.data()
    model = fit(case, X, *rest)
    expected = answers(model, X)
    for rows in (slice(0, 1), slice(3, 4), slice(1, 6)):
        assert_same(answers(model, X[rows]), {k: v[rows] for k, v in expected.items()})
    if case.is_table:
        forms = [np.asarray, *[sparse.csr_array] * get_tags(model).input_tags.sparse]
        for form in forms:
            among = answers(model, form(np.vstack([X[:1] * 1e9, X, X[:1] * 0])))
            assert_same({k: v[1:-1] for k, v in among.items()}, expected)


@rule("containers")
def test_the_container_does_not_matter(case):
    X, *rest = case.data()
    expected = answers(fit(case, X, *rest), X)
    for name, container in case.containers.items():
        given = container(X)
        if sparse.issparse(given) and not get_tags(case.model).input_tags.sparse:
            with pytest.raises((TypeError, ValueError), match=r"[Ss]parse"):
                fit(case, given, *rest)
            continue
        try:
            assert_same(answers(fit(case, given, *rest), given), expected)
        except Exception as error:
            error.add_note(f"as {name}")
            raise


@rule("containers", lambda case: is_classifier(case.model))
@pytest.mark.parametrize("strings", [False, True], ids=["integers", "strings"])
def test_the_container_of_the_labels_does_not_matter(case, strings):
    X, y = case.data()
    y = np.asarray(y).astype(str) if strings else np.unique(y, return_inverse=True)[1]
    expected = fit(case, X, y).predict(X).tolist()
    for name, container in VECTORS.items():
        assert repr(fit(case, X, container(y)).predict(X).tolist()) == repr(expected), name


@rule("named column", table)
@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("fault", ["infinity", "text"])
def test_an_error_about_a_column_names_it(case, library, fault):
    X, *rest = case.data()
    model = fit(case, case.containers[library](X), *rest)
    X[7, 3] = np.inf
    spoiled = frame(X).assign(x3="tall") if fault == "text" else frame(X)
    convert = {
        "polars": import_module("polars").from_pandas,
        "pyarrow": import_module("pyarrow").table,
    }
    spoiled = convert.get(library, copy.copy)(spoiled)
    with pytest.raises((TypeError, ValueError), match="x3"):
        answers(model, spoiled)
    if fault == "infinity":
        with pytest.raises(ValueError, match="x3"):
            fit(case, spoiled, *rest)


def streamed(case, X, y, batch_rows, model=None):
    model = model or clone(case.model)
    keywords = {"classes": np.unique(y)} if is_classifier(model) else {}
    for first in range(0, len(X), batch_rows):
        batch = slice(first, first + batch_rows)
        quietly(lambda batch=batch: model.partial_fit(X[batch], y[batch], **keywords))
    return model


def stream_error(case, X, y, batch_rows):
    """Return a stream's error over that of one fit, on fresh rows."""
    error = case.error or (lambda model, X, y: 1 - model.score(X, y))
    fresh = case.data(20_000, seed=1)
    return error(streamed(case, X, y, batch_rows), *fresh) / error(fit(case, X, y), *fresh)


@rule("stream", table, stream)
@pytest.mark.parametrize("batch_rows", [3, 100, 1500, 6000])
def test_a_stream_ends_near_one_fit_however_it_is_cut(case, batch_rows):
    assert stream_error(case, *case.data(6000), batch_rows) < 1.1


@rule("sorted stream", table, stream)
@pytest.mark.parametrize("batch_rows", [20, 1500])
@pytest.mark.parametrize("key", ["class", "feature"])
def test_a_sorted_stream_ends_near_one_fit(case, batch_rows, key):
    X, y = case.data(6000)
    order = np.argsort(y if key == "class" else X[:, 0], kind="stable")
    assert stream_error(case, X[order], y[order], batch_rows) < 1.15


@rule("bounded stream", table, stream)
@pytest.mark.parametrize("n_features", [5, 150])
def test_a_stream_takes_bounded_memory(case, n_features):
    X, y = case.data(20_000, n_features)
    model = streamed(case, X[:10_000], y[:10_000], 500)
    before = len(pickle.dumps(model))
    assert len(pickle.dumps(streamed(case, X[10_000:], y[10_000:], 500, model))) < 1.1 * before


@rule("parameters")
def test_a_parameter_set_after_the_fit_is_heeded_by_every_method_or_by_none(case):
    data = case.data()
    model = fit(case, *data)
    before = answers(model, data[0])
    listed = case.live_parameters | case.fit_parameters
    assert listed.keys() | {"random_state", "verbose"} >= model.get_params(deep=False).keys()
    for name, value in listed.items():
        edited = copy.deepcopy(model).set_params(**{name: value})
        if name in case.fit_parameters:
            assert are_same(answers(edited, data[0]), before), name
            continue
        try:
            after = answers(edited, data[0])
        except ValueError as error:
            assert name in str(error)  # noqa: PT017
        else:
            assert are_same(after, answers(quietly(edited.fit, *data), data[0])), name


@rule("attributes")
def test_an_assigned_attribute_is_heeded_or_refused(case, tmp_path):
    data = case.data()
    model = fit(case, *data)
    before = answers(model, data[0])
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    for name in set(names) - set(case.reports):
        value = getattr(model, name, None)
        if not (
            isinstance(value, np.ndarray | float)
            and np.size(value)
            and np.asarray(value).dtype.kind == "f"
        ):
            continue
        # Reversed, probabilities still add up to one.
        other = np.flip(value).copy() if np.ptp(value) else value * 2 + 1
        edited = copy.deepcopy(model)
        try:
            setattr(edited, name, other)
            after = answers(edited, data[0])
        except (AttributeError, ValueError):
            continue
        assert not are_same(after, before), f"{name} is ignored"
        if "predict_proba" in after and is_classifier(model):
            likeliest = edited.classes_[after["predict_proba"].argmax(axis=1)]
            assert (likeliest == after["predict"]).mean() > 0.95, name
        fastpr.save(edited, tmp_path / "model")
        assert are_same(answers(fastpr.load(tmp_path / "model"), data[0]), after), name

        # An edit in place counts as much.
        edited = copy.deepcopy(model)
        try:
            getattr(edited, name)[...] = other
        except (TypeError, ValueError):
            continue
        assert are_same(answers(edited, data[0]), after), f"an edit of {name} in place is ignored"


@rule("training rows", table)
@pytest.mark.parametrize("shape", [(300, 5), (60, 400)], ids=["long", "wide"])
def test_no_stored_model_holds_training_rows(case, shape, tmp_path):
    X, *rest = case.data(*shape)
    models = [fit(case, X, *rest), fit(case, case.containers["dask"](X), *rest)]
    models += [streamed(case, X, *rest, n) for n in (1, 30)] if stream(case) else []
    for model in models:
        fastpr.save(model, tmp_path / "model")
        # These are the model, and a prototype that has won a single row is that row.
        names = ("prototypes_", "cluster_centers_", "support_vectors_")
        vectors = np.vstack([getattr(model, name, X[:0]) for name in names])
        for content in (pickle.dumps(model), (tmp_path / "model").read_bytes()):
            for dtype in (np.float32, np.float64):
                held = [row for row in X.astype(dtype) if row.tobytes() in content]
                assert all((row == vectors.astype(dtype)).all(axis=1).any() for row in held)


def test_every_estimator_has_a_case():
    names = {type(case.model).__name__ for case in CASES.values()}
    assert names == set(filter(estimator_class, fastpr.__all__))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_exemption_names_a_rule_and_a_reason(case):
    assert case.exempt.keys() <= RULES
    assert all(len(reason.split()) >= 4 for reason in case.exempt.values())
