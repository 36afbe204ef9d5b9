"""The classifier of sequences, and the plot of decoded states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from fastpr import CategoricalHMM, GaussianHMM, HMMClassifier, plot


def ramps(n_sequences):
    """Both classes have the same values, in opposite orders."""
    rng = np.random.default_rng(0)
    y = np.resize(["down", "up", "up"], n_sequences)
    X = [np.linspace(-1, 1, rng.integers(10, 30)) * (1 if k == "up" else -1) for k in y]
    return [rng.normal(x, 0.3) for x in X], y


def test_order_tells_classes_apart_in_a_grid_search():
    grid = {"estimator__n_components": [1, 3]}
    search = GridSearchCV(HMMClassifier(GaussianHMM(topology="left-right")), grid, cv=2)
    search.fit(*ramps(60))
    assert (search.best_score_, search.best_params_) == (1, {"estimator__n_components": 3})


def test_probabilities_follow_bayes_rule_in_every_form_of_input():
    X, y = ramps(30)
    model, short = HMMClassifier().fit(X, y), [x[5:7] for x in X]
    likelihoods = np.array([[m.score(x) for m in model.estimators_] for x in short])
    expected = softmax(likelihoods + np.log([1 / 3, 2 / 3]), axis=1)
    for form in (short, np.array(short), np.array(short).tolist(), np.array(short)[:, :, None]):
        assert_allclose(model.predict_proba(form), expected)
    joined, lengths = np.concatenate(X), list(map(len, X))
    other = HMMClassifier().fit(joined, y, lengths=lengths)
    assert_array_equal(other.predict_proba(joined, lengths), model.predict_proba(X))
    assert other.score(joined, y, lengths=lengths) == 1
    assert set(HMMClassifier(priors=[1, 0]).fit(X, y).predict(X)) == {"down"}


def test_classes_share_one_alphabet():
    X, y = [[0, 1, 0], [2, 3]], ["a", "b"]
    model = HMMClassifier(CategoricalHMM()).fit(X, y)
    assert model.predict_proba([[3], [0]]).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="impossible in every class"):
        model.predict([[0, 0, 3]])
    smooth = HMMClassifier(CategoricalHMM(emissionprob_prior=1.1)).fit(X, y)
    assert smooth.predict([[0, 0, 3]]).tolist() == ["a"]


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize("kind", ["diag", "full"])
def test_class_that_is_constant_is_recognised_in_any_unit(kind, unit):
    y = np.arange(20) % 2
    X = np.random.default_rng(0).normal(size=(20, 30)) * y[:, None] * unit
    assert HMMClassifier(GaussianHMM(3, kind)).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
def test_feature_that_one_class_never_showed_does_not_count_against_it(topology):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 30, 2)) + 100
    X[y == 0, :, 0] += 2
    training = X.copy()
    training[y == 0, :, 1] = np.nan
    assert HMMClassifier(GaussianHMM(3, topology=topology)).fit(training, y).score(X, y) == 1


def test_errors():
    X, y = ramps(6)
    with pytest.raises(NotFittedError):
        HMMClassifier().predict(X)
    with pytest.raises(ValueError, match="each of the 6 sequences"):
        HMMClassifier().fit(X, y[:5])
    with pytest.raises(ValueError, match=r"300 classes .* limit"):
        HMMClassifier(CategoricalHMM(2)).fit([[0, 2**23]] * 300, np.arange(300))
    with pytest.raises(TypeError, match="estimator must be"):
        HMMClassifier("gaussian").fit(X, y)


def test_plot_shades_each_stretch_and_keeps_names_as_text():
    model = CategoricalHMM.from_parameters([0.5, 0.5], np.full((2, 2), 0.5), np.eye(2))
    ax = plot.decoded_states(model, [[0, 0, 1], [1, 0]], state_names=[r"$\x$", "_b"])
    bands = [[path.get_extents().intervalx for path in c.get_paths()] for c in ax.collections[:2]]
    assert_allclose(bands[0], [[-0.5, 1.5], [3.5, 4.5]])
    assert_allclose(bands[1], [[1.5, 3.5]])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$\x\$", "_b"]
    ax.figure.canvas.draw()
    with pytest.raises(ValueError, match="2 names"):
        plot.decoded_states(model, [0], state_names=["a"])
