"""What PCA, LDA, NaiveBayes and MinimumDistanceClassifier share."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

import fastpr
from fastpr import LDA, PCA, FeatureSelector, MinimumDistanceClassifier, NaiveBayes
from fastpr.saving._models import take_apart

from ..helpers import peak_bytes

CLASSIFIERS = [LDA(), MinimumDistanceClassifier(), NaiveBayes(), NaiveBayes(categorical=[0, 2])]
LEARNERS = [PCA(2), *CLASSIFIERS]
each_learner = pytest.mark.parametrize("model", LEARNERS, ids=repr)
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)


def blobs(n_rows=300, n_features=6):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n_rows)
    return rng.integers(40, size=(n_rows, n_features)) + 20.0 * y[:, None], y


def output(model, X):
    method = "predict_log_proba" if isinstance(model, NaiveBayes) else "transform"
    return getattr(model, method if hasattr(model, method) else "decision_function")(X)


def assert_same(a, b, X, tolerance=1e-8):
    np.testing.assert_allclose(output(a, X), output(b, X), rtol=tolerance, atol=tolerance)


@estimator_checks.parametrize_with_checks(
    [
        PCA(),
        PCA(0.9, whiten=True),
        LDA(),
        LDA(shrinkage="auto"),
        MinimumDistanceClassifier(),
        NaiveBayes(),
        FeatureSelector(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("model", [PCA(), LDA(), FeatureSelector()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_set_output_and_feature_names(model, check):
    getattr(estimator_checks, check)(type(model).__name__, clone(model))


@pytest.mark.parametrize("model", [*LEARNERS[:-1], FeatureSelector()], ids=repr)
def test_column_names_must_not_change(model):
    estimator_checks.check_dataframe_column_names_consistency(type(model).__name__, clone(model))


@each_learner
@pytest.mark.parametrize("shape", [(300, 6), (60, 150), (200, 120)])
def test_batches_of_any_size_equal_one_fit(model, shape):
    X, y = blobs(*shape)
    # Sorted so that each new class comes before those already known.
    order = np.argsort(-y, kind="stable")
    X, y = X[order], y[order]
    model = clone(model).set_params(shrinkage=0.1) if isinstance(model, LDA) else model
    streamed = clone(model)
    for rows in np.split(np.arange(len(X)), [1, 2, 9, 50]):
        streamed.partial_fit(X[rows], y[rows])
    assert_same(streamed, clone(model).fit(X, y), X)
    resumed = clone(model).fit(X[::2], y[::2]).partial_fit(X[1::2], y[1::2])
    assert_same(resumed, streamed, X)


@each_learner
@pytest.mark.parametrize("shape", [(300, 6), (150, 120)])
def test_statistics_of_blocks_merge_in_any_grouping(model, shape):
    X, y = blobs(*shape)
    whole, parts = clone(model).fit(X, y), clone(model).fit(X[:20], y[:20])
    summarise = pickle.loads(pickle.dumps(parts._summariser()))
    a, b, c = (
        pickle.loads(
            pickle.dumps(summarise(X[rows], None if type(model) is PCA else y[rows], None))
        )
        for rows in np.split(np.arange(len(X)), [1, 70])
    )
    for merged in (a.merge(b).merge(c), a.merge(b.merge(c))):
        parts._update(merged)
        assert_same(parts, whole, X, 1e-7)


@each_classifier
def test_a_class_without_rows_is_never_predicted(model):
    X, y = blobs()
    for classes in ([0, 1], [0, 1, 2]):
        fitted = clone(model).partial_fit(X[y == 1], y[y == 1], classes=classes)
        assert set(fitted.predict(np.vstack([X, -X, 0 * X]))) == {1}


@each_classifier
def test_weights_count_as_repeated_rows(model):
    X, y = blobs()
    weights = np.arange(len(X)) % 3
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same(clone(model).fit(X, y, sample_weight=weights), repeated, X)


@each_learner
def test_failed_partial_fit_changes_nothing(model):
    X, y = blobs()
    fitted = clone(model).fit(X, y)
    before = pickle.dumps(fitted)
    failures = [
        ((np.where(y[:, None] == 1, np.inf, X), y), "infinity"),
        ((X * 1e300, y), "too large"),
        ((X[:, 1:], y), "features"),
        ((X[:0], y[:0]), "0 (sample|row)"),
    ]
    if type(model) is not PCA:
        failures += [
            ((X, y + 1), "not in classes"),
            ((X, y[1:]), "inconsistent"),
            ((X, y, [0, 1]), "not the same"),
            ((X, y, None, -np.ones(len(y))), "sample_weight"),
        ]
    for arguments, cause in failures:
        with pytest.raises(ValueError, match=cause):
            fitted.partial_fit(*arguments)
        assert pickle.dumps(fitted) == before


@each_learner
def test_values_too_small_to_square_are_refused(model):
    X, y = blobs()
    with pytest.raises(ValueError, match="too small"):
        clone(model).fit(X * 1e-300, y)


@each_learner
@pytest.mark.parametrize("dtype", ["u1", ">i4", "f2", ">f8", "g", object])
def test_any_real_type_and_layout_gives_the_same_model(model, dtype):
    X, y = blobs()
    odd = np.asfortranarray(X.astype(dtype))
    fitted = clone(model).fit(odd, y)
    np.testing.assert_allclose(output(fitted, odd), output(clone(model).fit(X, y), X), atol=1e-9)


@each_learner
def test_memory_map_is_never_converted_whole(model, tmp_path):
    X, y = blobs(4_000, 100)
    stored = np.memmap(tmp_path / "rows", np.uint8, "w+", shape=(200_000, 100))
    stored.reshape(50, *X.shape)[:] = X
    mapped, labels = np.memmap(tmp_path / "rows", np.uint8, "r", shape=stored.shape), np.tile(y, 50)

    def job():
        fitted = clone(model).fit(mapped, labels)
        result = output(fitted, mapped)
        if hasattr(fitted, "predict"):
            fitted.predict(mapped)
        return fitted, result

    (fitted, result), peak = peak_bytes(job)
    assert peak < mapped.size * 4 / 2
    np.testing.assert_allclose(result[-len(X) :], output(fitted, X), rtol=1e-9, atol=1e-9)


@each_learner
@pytest.mark.parametrize("shape", [(150_000, 5), (9_000, 130), (120, 4_000)])
def test_same_bits_on_any_number_of_threads(model, shape):
    X, y = blobs(*shape)
    X[:, 3:] /= 7
    results = []
    for n in (1, 3):
        with fastpr.threads(n):
            results.append(output(clone(model).fit(X, y), X))
    np.testing.assert_array_equal(*results)


@functools.singledispatch
def is_plain(value):
    return value is None or isinstance(value, str | int | float)


is_plain.register(np.ndarray, lambda value: value.dtype != object)
is_plain.register(dict, lambda value: is_plain(list(value.values())))
is_plain.register(list | tuple, lambda value: all(map(is_plain, value)))


def test_saved_state_is_arrays_and_plain_values():
    X, y = blobs()
    frame = pd.DataFrame({0: pd.cut(X[:, 0], 3), 1: X[:, 1].astype(str), 2: X[:, 2]})
    for fitted in [*(clone(model).fit(X, y) for model in LEARNERS), NaiveBayes().fit(frame, y)]:
        assert is_plain(take_apart(fitted))
