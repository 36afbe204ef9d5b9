import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import load_wine
from sklearn.feature_selection import f_classif
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from fastpr import LDA, FeatureSelector, backend, separability, similarity, stability, threads
from fastpr.plot import feature_analysis

from ..datasets import load_table


def planted():
    rng = np.random.default_rng(0)
    y = np.arange(900) % 3
    noise = rng.normal(size=(5, len(y)))
    good = 50 + 4 * y + noise[0]
    columns = {
        "good": good,
        "copy": 200 - 2 * good + noise[1] / 4,
        "noise": 50 + noise[2],
        "flat": np.full(len(y), 0.1),
        "wild": noise[3] ** 2 * (1 + 3 * y),
        "only last": 50 + 2 * (y == 2) + noise[4],
    }
    return pd.DataFrame(columns), y


def test_measures_agree_with_scipy_and_numpy():
    X, y = load_wine(return_X_y=True)
    groups = [X[y == k] for k in range(3)]
    assert_allclose(stability(-X, y), [stats.variation(rows) for rows in groups])
    assert_allclose(stability(X), [stats.variation(X)])
    assert_allclose(similarity(X, y), [np.corrcoef(rows.T) for rows in groups], atol=1e-12)
    # For two classes of n rows each, the F statistic is (n - 1) times its square.
    scores = f_classif(np.vstack([groups[0][:40], groups[2][:40]]), np.arange(80) // 40)[0]
    ours = separability(np.vstack([rows[:40] for rows in groups]), np.arange(120) // 40)
    assert_allclose([ours[0, 2], ours[2, 0]], [np.sqrt(scores / 39)] * 2)


@pytest.mark.parametrize("shape", [(900, 403), (2000, 257), (17_000, 400)])
def test_many_features_agree_with_numpy_and_ignore_the_thread_count(shape):
    X, y = np.random.default_rng(0).normal(5, size=shape), np.arange(shape[0]) % 5 // 3
    with threads(1):
        ours = similarity(X, y)
    assert_allclose(ours, [np.corrcoef(X[y == k].T) for k in range(2)], atol=1e-12)
    with threads(5):
        assert_array_equal(similarity(X, y), ours)


def test_separability_of_many_classes():
    X = np.random.default_rng(0).normal(size=(70, 4, 30))
    mean, variance = X.mean(axis=1), X.var(axis=1)
    expected = abs(mean - mean[:, None]) / np.sqrt(variance + variance[:, None])
    rows, y = X.reshape(-1, 30), np.arange(280) // 4
    assert_allclose(separability(rows, y), expected)
    assert_allclose(FeatureSelector().fit(rows, y).separability_, expected.max(axis=(0, 1)))


def test_groups_and_their_bounds():
    X = [[95, 9, 1, -1, 0], [105, 11, 19, 1, 0]]
    assert stability(X).tolist() == [[0.05, 0.1, 0.9, np.inf, 0]]
    expected = ["stable", "unstable", "unstable", "very unstable", "stable"]
    assert stability(X, grouped=True)[0].tolist() == expected
    assert stability(X, grouped=True, bounds=(0.2, 0.5))[0, 1:3].tolist() == expected[::3]


def test_zero_spread_gives_no_nan():
    X, y = [[0.1, 1], [0.1, 1], [0.1, 2], [0.1, 2]], [0, 0, 1, 1]
    assert separability(X, y)[0, 1].tolist() == [0, np.inf]
    assert_allclose(similarity(X, y), [np.eye(2)] * 2)


def test_float32_far_from_the_origin():
    X, y = np.random.default_rng(0).integers(9, size=(500, 3)), np.arange(500) % 2
    for measure in (separability, similarity):
        assert_allclose(measure(np.float32(X + 1e7), y), measure(X, y), atol=1e-7)


@pytest.mark.parametrize("measure", [stability, separability, similarity])
def test_bad_input(measure):
    for X, cause in [
        ([[np.nan], [1]], "NaN"),
        ([[1e300], [-1e300]], "too large"),
        ([1, 2], "dimension"),
        ([[1]], "inconsistent"),
    ]:
        with pytest.raises(ValueError, match=cause):
            measure(X, [0, 1])


@pytest.mark.parametrize("function", [backend.class_moments, backend.count_categories])
def test_backend_checks_class_numbers(function):
    for y, n_classes in [([0, -1], None), ([0, 2], 2), ([0], 2), ([0, 10**12], None)]:
        with pytest.raises(ValueError, match="y must"):
            function([[1], [2]], y, n_classes=n_classes)
    with pytest.raises(ValueError, match="limit"):
        function([[1], [2]], [0, 1], n_classes=10**12)


def test_selector_says_why():
    X, y = planted()
    selector = FeatureSelector().fit(X, y)
    verdicts = ["kept", "redundant", "inseparable", "constant", "unstable", "kept"]
    assert selector.verdicts_.tolist() == verdicts
    assert list(selector.reasons_) == ["copy", "noise", "flat", "wild"]
    assert "feature 'good' is -0.99" in selector.reasons_["copy"]
    assert list(selector.set_output(transform="pandas").transform(X)) == ["good", "only last"]


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"use_stability": False}, ["good", "wild", "only last"]),
        ({"stability_bounds": (0.1, 2)}, ["good", "wild", "only last"]),
        ({"max_similarity": None}, ["good", "copy", "only last"]),
        ({"min_separability": 0}, ["good", "noise", "only last"]),
        ({"min_separability": 99}, ["good"]),
        ({"max_features": 1}, ["good"]),
    ],
)
def test_selector_settings(settings, kept):
    assert FeatureSelector(**settings).fit(*planted()).get_feature_names_out().tolist() == kept


def test_each_reason_gives_its_figures():
    X = [[10, 20, 5, 1, 0, 3], [12, 24, 7, 1, 1, 4], [20, 39, 7, 1, 0, 6], [22, 43, 5, 1, 9, 5]]
    assert FeatureSelector(max_features=1).fit(X, [0, 0, 1, 1]).reasons_ == {
        1: "redundant: its similarity to feature 0 is 1, beyond 0.95",
        2: "inseparable: its separability is at most 0, below 0.3",
        3: "constant: it has one value in all rows",
        4: "unstable: its σ/|μ| is at least 1, above 0.9",
        5: "surplus: 1 feature(s) separate the classes at least as well",
    }


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f4", "g", "u1", "i8", "?"])
@pytest.mark.parametrize("n_rows", [1, 9, 40_001])
def test_transform_keeps_values_and_types(dtype, n_rows):
    X, y = planted()
    selector = FeatureSelector().fit(X.to_numpy(), y)
    values = np.random.default_rng(0).integers(-3, 4, (n_rows, 12)).astype(dtype)
    for rows in (values[:, :6].copy(), values[:, ::2], np.asfortranarray(values)[:, :6]):
        kept = selector.transform(rows)
        assert_array_equal(kept, rows[:, [0, 5]], strict=True)
        assert_array_equal(selector.inverse_transform(kept), rows * selector.get_support())


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("order", "CF")
def test_any_choice_of_columns_is_kept(share, order):
    rng, y = np.random.default_rng(0), np.arange(1003) % 2
    useful = rng.random(333) < share
    X = np.asarray(rng.random((len(y), 333)) + np.outer(y, useful), order=order)
    selector = FeatureSelector().fit(X, y)
    assert_array_equal(selector.transform(X), X[:, useful])
    assert_array_equal(selector.inverse_transform(selector.transform(X)), X * useful)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_transform_refuses_bad_values_in_dropped_columns_too(dtype, order, value, cause):
    X, y = planted()
    selector, rows = FeatureSelector().fit(X.to_numpy(), y), np.zeros((40_001, 6), dtype, order)
    rows[-1, 3] = value
    with pytest.raises(ValueError, match=cause):
        selector.transform(rows)
    with pytest.raises(ValueError, match=cause):
        selector.inverse_transform(rows[:, 2:4])


def test_transform_takes_sparse_rows_and_keeps_the_types_of_a_frame():
    X, y = planted()
    selector = FeatureSelector().fit(X.to_numpy(), y)
    assert_array_equal(selector.transform(sparse.csr_array(X)).toarray(), X.iloc[:, [0, 5]])
    selector.fit(X, y).set_output(transform="pandas")
    for frame in (X[::-1], X.astype({"good": int}), X.astype("Float64")):
        pd.testing.assert_frame_equal(selector.transform(frame), frame[["good", "only last"]])


def test_defaults_suit_standardised_data():
    X, y = planted()
    selector = FeatureSelector().fit(scale(X), y)
    assert selector.get_support(indices=True).tolist() == [0, 4, 5]


def test_repeats_that_vary_only_between_classes_are_found():
    y = np.arange(9) % 3
    selector = FeatureSelector().fit(np.column_stack([y, 3 * y, y == 1]), y)
    assert selector.verdicts_.tolist() == ["kept", "redundant", "kept"]


@pytest.mark.parametrize("name", ["letter", "satellite"])
def test_defaults_cost_little_accuracy_on_real_data(name):
    X, y, X_test, y_test = load_table(name, scaled=False)
    selected = make_pipeline(FeatureSelector(), LDA()).fit(X, y).score(X_test, y_test)
    assert selected > LDA().fit(X, y).score(X_test, y_test) - 0.02


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("min_separability", -1),
        ("max_similarity", 2),
        ("use_stability", "yes"),
        ("stability_bounds", (0.9, 0.1)),
        ("max_features", 0),
    ],
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=name):
        FeatureSelector(**{name: value}).fit(*planted())


def test_plot_has_a_bar_for_each_feature_and_keeps_names_as_text():
    X, y = planted()
    X = X.rename(columns={"good": r"$\nonsense$"}).assign(exact=y)
    ax = feature_analysis(X, y)
    ax.figure.canvas.draw()
    bars = {bars.get_label(): len(bars) for bars in ax.containers}
    assert bars == {"kept": 3, "redundant": 1, "unstable": 1, "inseparable": 1, "constant": 1}
    assert [label.get_text() for label in ax.get_yticklabels()[:2]] == ["exact", r"\$\nonsense\$"]
    selector = FeatureSelector(max_similarity=None).fit(X, y)
    assert len(feature_analysis(selector, max_features=2).patches) == 2
