import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from fastpr import NaiveBayes

CARS = ["PC+", "PD+", "PC-", "WC+", "PD+", "WC+", "PD-", "PD+", "WD-", "WC+"]
PARTS, STARTS = [list(row[:2]) for row in CARS], [row[2] for row in CARS]


def codes(n_rows=400):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n_rows)
    return rng.integers(4, size=(n_rows, 3)) + y[:, None], y


def test_worked_example():
    model = NaiveBayes(m=0).fit(PARTS, STARTS)
    assert_allclose(model.class_scores([["W", "D"]]), [[0.6429, 0.3333]], atol=5e-5)
    assert model.predict_proba([["W", "D"]])[0, 0] == pytest.approx(0.6585, abs=5e-5)
    assert model.table(0)["W"] == {"+": 0.75, "-": 0.25}
    assert model.categories_ == [["P", "W"], ["C", "D"]]
    assert model.category_count_[1].tolist() == [[4, 3], [1, 2]]


def test_m_estimate():
    prior = np.array([8, 4]) / 12
    weak, dirty = ([3, 1] + 2 * prior) / 6, ([3, 2] + 2 * prior) / 7
    scores = NaiveBayes().fit(PARTS, STARTS).class_scores([["W", "D"], [None, "?"]])
    assert_allclose(scores, [weak * dirty / prior, prior])


def test_plain_frequencies_agree_with_scikit_learn():
    X, y = codes()
    theirs = CategoricalNB(alpha=1e-12).fit(X, y).predict_proba(X)
    assert_allclose(
        NaiveBayes(m=0, categorical="all").fit(X, y).predict_proba(X), theirs, atol=1e-9
    )


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_gaussians_agree_with_scikit_learn(load):
    X, y = load(return_X_y=True)
    weights = np.random.default_rng(0).random(len(X))
    ours = NaiveBayes(m=0, var_smoothing=0).fit(X, y, weights)
    theirs = GaussianNB(var_smoothing=0).fit(X, y, weights)
    assert_allclose(ours.var_, theirs.var_)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-9)


def test_columns_that_are_constant_in_a_class():
    X, y = load_digits(return_X_y=True)
    theirs = GaussianNB().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert NaiveBayes().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > theirs


def test_gaussian_columns_ignore_units_and_offsets():
    X, y = load_iris(return_X_y=True)
    moved = np.column_stack([X * [1e-9, 1, 1e9, 1] + [0, 1e8, 0, 0], np.full(len(X), 0.1)])
    model = NaiveBayes().fit(moved, y)
    moved[:, -1] = 1e6
    assert_allclose(model.predict_proba(moved), NaiveBayes().fit(X, y).predict_proba(X), atol=1e-6)


FORMS = {
    "floats": lambda X: X.astype(np.float32),
    "fractions": lambda X: X / 8,
    "far apart": lambda X: X * 10**6 - 5,
    "beyond float64": lambda X: X + 2**60,
    "strings": lambda X: X.astype(str),
    "bytes": lambda X: X.astype(bytes),
    "objects": lambda X: X.astype(str).astype(object),
    "list": lambda X: X.tolist(),
    "frame": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "categorical": lambda X: pd.DataFrame(X).astype("category"),
    "string frame": lambda X: pd.DataFrame(X).astype("string"),
    "intervals": lambda X: pd.DataFrame(X).apply(pd.cut, bins=range(-9, 9)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_category_gives_the_same_scores(form):
    X, y = codes()
    queries = np.vstack([X, X - 3, X + 2])
    expected = NaiveBayes(categorical="all").fit(X, y).class_scores(queries)
    model = NaiveBayes(categorical="all").fit(form(X), y)
    assert_allclose(model.class_scores(form(queries)), expected)
    assert_allclose(model.class_scores(form(queries[:1])), expected[:1])


def test_counts_of_many_blocks_with_ever_new_values():
    ids = np.arange(30_000)[::-1] // 2
    X, y = np.column_stack([ids, *[ids % 3] * 250]), np.arange(len(ids)) % 2
    model = NaiveBayes(categorical="all").fit(X, y)
    assert model.categories_[:2] == [list(range(15_000)), [0, 1, 2]]
    assert_array_equal(model.category_count_[0], 1)
    assert_array_equal(model.category_count_[-1], 5_000)


def test_counts_of_a_high_pile_of_blocks(monkeypatch):
    monkeypatch.setattr("fastpr.backend.bayes.categories.block_rows", lambda _: 64)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": rng.integers(3000, size=6000).astype(str), "none": None})
    y = rng.integers(2, size=len(frame))
    model, expected = NaiveBayes(categorical="all").fit(frame, y), pd.crosstab(y, frame["id"])
    assert model.categories_ == [expected.columns.tolist(), []]
    assert_array_equal(model.category_count_[0], expected)


def test_one_row_finds_its_category_among_many():
    X = [[value] for number in range(200) for value in (number / 2, f"n{number}")]
    model = NaiveBayes().fit(X, np.arange(len(X)) % 3)
    queries = [*X, [True], [-1], [0.25], [1e9], [""], ["n1x"], ["z"], [None]]
    assert_array_equal(
        [model.class_scores([row])[0] for row in queries], model.class_scores(queries)
    )


@pytest.mark.parametrize("types", [float, bool, {"a": float, "b": str}, {"a": int, "b": float}])
def test_the_names_of_columns_are_checked(types):
    frame = pd.DataFrame({"a": [0, 1, 1, 0], "b": [0, 0, 1, 1]}).astype(types)
    model = NaiveBayes().fit(frame, [0, 1, 1, 0])
    assert model.predict(frame).tolist() == [0, 1, 1, 0]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(frame.to_numpy().tolist())
    assert not hasattr(model.fit(frame.to_numpy(), [0, 1, 1, 0]), "feature_names_in_")


def test_mixed_table():
    X, y = codes()
    size = np.random.default_rng(1).normal(y)
    frame = pd.DataFrame(
        {"name": X[:, 0].astype(str), "size": size, "flag": X[:, 1] > 2, "code": X[:, 2]}
    )
    assert NaiveBayes().fit(frame, y).is_categorical_.tolist() == [True, False, True, False]
    model = NaiveBayes(categorical=["code"]).fit(frame, y)
    named = frame.drop(columns="size")
    gaussian = pd.DataFrame(model.table("size"))
    assert_allclose(gaussian["mean"], frame.groupby(y)["size"].mean())
    density = norm.pdf(size[:, None], gaussian["mean"], np.sqrt(gaussian["variance"]))
    factor = density / (density @ model.class_prior_)[:, None]
    expected = NaiveBayes(categorical="all").fit(named, y).class_scores(named) * factor
    assert_allclose(model.class_scores(frame), expected)
    rows = frame.to_numpy().tolist()
    for choice in ([3], [-1], [False, False, False, True]):
        assert_allclose(NaiveBayes(categorical=choice).fit(rows, y).class_scores(rows), expected)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_missing_values_are_left_out(gap):
    rows = [["x", 1.0], ["x", gap], [gap, 3.0], ["y", 10.0], ["y", 14.0]]
    for X in (rows, pd.DataFrame(rows), pd.DataFrame(rows).convert_dtypes()):
        model = NaiveBayes().fit(X, [0, 0, 0, 1, 1])
        assert model.categories_ == [["x", "y"]]
        assert_allclose([model.theta_, model.var_], [[[2], [12]], [[1], [4]]], rtol=1e-6)
        assert_allclose(model.class_scores([[gap, gap]]), [model.class_prior_])


def test_class_with_no_values_in_a_column():
    model = NaiveBayes().fit([[1, np.nan], [3, np.nan], [np.nan, np.nan]], [0, 0, 1])
    assert_allclose(model.predict_proba([[7, 7]]), [model.class_prior_])


def test_unseen_category_is_as_if_missing():
    model = NaiveBayes().fit([["x", "x"], ["y", "y"]], [0, 1])
    assert_array_equal(model.class_scores([["y", "z"]]), model.class_scores([["y", None]]))
    assert model.predict([["y", "z"]]) == 1


def test_contradiction_under_plain_frequencies_gives_the_priors():
    model = NaiveBayes(m=0).fit([["x", "x"], ["y", "y"], ["y", "y"]], [0, 1, 1])
    assert model.class_scores([["x", "y"]]).tolist() == [[0, 0]]
    assert_allclose(model.predict_proba([["x", "y"]]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("classes", [None, ["a", "b"], ["a", "b", "c"]])
def test_streamed_single_rows(classes):
    model = NaiveBayes().partial_fit([[0]], ["a"], classes).partial_fit([[10]], ["b"])
    assert model.predict([[9]]).tolist() == ["b"]


def test_thousands_of_columns_do_not_underflow():
    X = np.repeat([[0], [1]], 5_000, axis=1)
    assert_allclose(NaiveBayes(categorical="all").fit(X, [0, 1]).predict_proba(X), np.eye(2))


def test_forgetting_weighs_rows_by_age_whatever_the_batches():
    X, y = codes()
    weighted = NaiveBayes(categorical=[0]).fit(X, y, 0.98 ** np.arange(len(X))[::-1])
    whole = NaiveBayes(categorical=[0], forgetting=0.98).fit(X, y)
    for name in ("class_count_", "category_count_", "theta_", "var_"):
        assert_allclose(getattr(whole, name), getattr(weighted, name))
    assert_allclose(whole.class_prior_, (whole.class_count_ + 1) / (whole.class_count_ + 1).sum())
    for cuts in ([], [1, 7, 300]):
        model = NaiveBayes(categorical=[0], forgetting=0.98)
        for rows in np.split(np.arange(len(X)), cuts):
            model.partial_fit(X[rows], y[rows])
        assert_allclose(model.class_scores(X), whole.class_scores(X))


@pytest.mark.parametrize(("forgetting", "expected"), [(None, [0, 1]), (0.9, [1, 0])])
@pytest.mark.parametrize("X", [[["a"], ["b"]], [[0.0], [1.0]]])
def test_forgetting_follows_a_change(X, forgetting, expected):
    model = NaiveBayes(forgetting=forgetting).fit(X * 5_000, [0, 1] * 5_000)
    assert model.partial_fit(X * 20, [1, 0] * 20).predict(X).tolist() == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("m", -1),
        ("var_smoothing", np.nan),
        *(("forgetting", value) for value in (0, 1.5, "slowly")),
        *(("categorical", value) for value in ("some", 1, [2], ["age"], [True], [0.5])),
    ],
)
def test_bad_parameters(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        NaiveBayes(**{name: value}).fit(PARTS, STARTS)


def test_bad_values():
    model = NaiveBayes(categorical=[0]).fit([[1, 1.0], [2, 2.0]], [0, 1])
    for row, cause in [
        ([1, "tall"], "column 1 of X must hold numbers"),
        ([np.inf, 1], "infinity"),
        ([1, np.inf], "infinity"),
        ([1, 1e300], "too large"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict([row])
    with pytest.raises(TypeError, match="column 'day' of X holds datetime"):
        NaiveBayes().fit(pd.DataFrame({"day": pd.date_range("2020", periods=2)}), [0, 1])
    model._scorer.lookup.ranges.sizes[0] += 1
    with pytest.raises(ValueError, match="do not fit"):
        model.predict([[1, 1.0]])
