"""AdaBoost."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from ..backend.boosting import (
    Stump,
    StumpSearch,
    normalize_weights,
    reweight,
    stump_predictions,
    stump_votes,
    unstack_stumps,
)
from ..backend.core import Array, check_choice, check_integer, check_number, is_sparse, softmax
from ..core._estimator import Classifier, Seed, atomic, draw_seed, iterations, validate_weights
from ..core._labels import encode_labels
from ..core._validation import validate_X

# An error this close to chance is chance, but for rounding.
CHANCE_TOLERANCE = 1e-12
# Keeps the sum of the votes finite. Boosting already overshoots from a rate of 2.
MAX_BOOSTING_RATE = 1e6
# Keeps the total weight that `estimator` is given finite, and its square.
MAX_ROW_WEIGHT = 1e100

# Takes the rows' weights, and returns a weak classifier with its predictions for those rows.
WeakLearner = Callable[[Array], tuple[Any, Array]]


class AdaBoost(Classifier, BaseEstimator):
    """AdaBoost for two classes and SAMME for more, on stumps or any weighted classifier.

    Parameters
    ----------
    estimator : classifier, optional
        Any scikit-learn classifier whose `fit` takes `sample_weight`. By default,
        built-in stumps, which take dense input and accept NaN. It is given weights that
        add up to the number of rows, or to the sum of `sample_weight` if that is more.
    n_estimators : int, default=50
        The most rounds. Boosting ends sooner at a classifier that makes no error,
        or that is no better than chance.
    learning_rate : float, default=1.0
        Multiplies every vote.
    criterion : {"auto", "error", "gini"}, default="auto"
        What the built-in stumps minimise. "auto" is the weighted error for two
        classes, and Gini impurity, as in scikit-learn, for more.
    random_state : int, Generator, RandomState or None, default=0
        Seeds each copy of `estimator`. The stumps need no seed.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_classes_ : int
        Their number.
    n_iter_ : int
        The number of weak classifiers kept.
    estimator_weights_ : ndarray of shape (n_iter_,)
        Their votes, ``learning_rate * (ln((1 - ε) / ε) + ln(n_classes - 1))``, as in
        scikit-learn. For two classes that is twice the textbook's α.
    estimator_errors_ : ndarray of shape (n_iter_,)
        Their weighted errors ε.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import AdaBoost
    >>> model = AdaBoost(n_estimators=3).fit([[0], [1], [2], [3]], ["a", "b", "b", "a"])
    >>> model.predict([[-1], [1.5], [4]]).tolist()
    ['a', 'b', 'a']
    """

    _estimators: Stump | list[Any]  # stumps as one Stump of arrays, or copies of `estimator`

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        criterion: Literal["auto", "error", "gini"] = "auto",
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.criterion = criterion
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add weak classifiers, each trained with more weight on the last one's errors.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. They may be sparse if `estimator` allows it.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            The weights of the first round. A row of weight 0 is left out.

        Returns
        -------
        AdaBoost
            This estimator.
        """
        n_rounds = check_integer("n_estimators", self.n_estimators, 1)
        rate = check_number("learning_rate", self.learning_rate, 0, strict=True)
        if rate > MAX_BOOSTING_RATE:
            raise ValueError(f"learning_rate must be at most {MAX_BOOSTING_RATE:g}, not {rate:g}")
        X = self._validate_X(X, reset=True, sparse=self.estimator is not None)
        n_rows = X.shape[0]
        self.classes_, labels = encode_labels(y, n_rows, at_least=2)
        self.n_classes_ = len(self.classes_)
        given = validate_weights(sample_weight, n_rows)
        rows, weights = normalize_weights(given, n_rows)
        labels = labels[rows]
        # A class whose rows all weigh 0 is left out with them.
        n_classes = max(int(np.count_nonzero(np.bincount(labels))), 2)
        if self.estimator is None:
            auto = "gini" if n_classes > 2 else "error"
            criteria = {"auto": auto, "error": "error", "gini": "gini"}
            criterion = check_choice("criterion", self.criterion, criteria)
            learn: WeakLearner = StumpSearch(X, rows, labels, criterion).fit_predict
        else:
            # A penalty or a prior would outweigh rows whose weights add up to only 1.
            total = max(len(labels), float(np.minimum(given, MAX_ROW_WEIGHT).sum()))
            learn = self._clone_learner(X[rows], self.classes_[labels], total)

        estimators, votes, errors = self._boost(learn, labels, weights, n_classes, n_rounds, rate)
        if votes[0] == 0:
            message = "AdaBoost learned nothing: its first classifier is no better than chance"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if self.estimator is None:
            estimators = Stump(*map(np.array, zip(*estimators, strict=True)))
        self._estimators, self.n_iter_ = estimators, len(votes)
        self.estimator_weights_, self.estimator_errors_ = np.array(votes), np.array(errors)
        return self

    def _boost(
        self,
        learn: WeakLearner,
        labels: Array,
        weights: Array,
        n_classes: int,
        n_rounds: int,
        rate: float,
    ) -> tuple[Any, list[float], list[float]]:
        """Return the weak classifiers, their votes and their weighted errors."""
        estimators: list[Any] = []
        votes: list[float] = []
        errors: list[float] = []
        for _ in iterations(n_rounds, self.verbose, "AdaBoost"):
            estimator, predicted = learn(weights)
            error_weights = weights * (predicted != labels)
            error = float(error_weights.sum())
            if error >= 1 - 1 / n_classes - CHANCE_TOLERANCE:
                if estimators:
                    break
                return [estimator], [0.0], [error]
            estimators.append(estimator)
            errors.append(error)
            if error == 0:
                votes.append(max([1.0, *votes]))
                break
            log_odds = math.log1p(-error) - math.log(error) + math.log(n_classes - 1)
            votes.append(rate * log_odds)
            reweight(weights, error_weights, votes[-1])
        return estimators, votes, errors

    def _clone_learner(self, X: Any, y: Array, total_weight: float) -> WeakLearner:
        base = self.estimator
        if not (isinstance(base, BaseEstimator) and is_classifier(base)):
            raise TypeError(f"estimator must be a scikit-learn classifier, not {base!r}")
        if not has_fit_parameter(base, "sample_weight"):
            raise ValueError(f"{type(base).__name__}.fit does not take sample_weight")
        rng = np.random.default_rng(draw_seed(self.random_state))
        seeds = [name for name in base.get_params() if name.split("__")[-1] == "random_state"]

        def learn(weights: Array) -> tuple[Any, Array]:
            estimator = clone(base).set_params(**{name: draw_seed(rng) for name in seeds})
            estimator.fit(X, y, sample_weight=weights * total_weight)
            return estimator, np.searchsorted(self.classes_, estimator.predict(X))

        return learn

    @property
    def estimators_(self) -> list[Any]:
        """The weak classifiers: copies of `estimator`, or `fastpr.backend.Stump` tuples."""
        check_is_fitted(self)
        estimators = self._estimators
        return unstack_stumps(estimators) if isinstance(estimators, Stump) else estimators

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the votes, or the estimators' own averaged by vote."""
        check_is_fitted(self)
        estimators, votes = self._estimators, self.estimator_weights_
        if isinstance(estimators, Stump):
            # A stump with one class on both sides does not depend on its feature.
            votes = votes * (estimators.left != estimators.right)
            totals = np.bincount(estimators.feature, votes, self.n_features_in_)
        else:
            totals = votes @ np.array([estimator.feature_importances_ for estimator in estimators])
        return totals / (totals.sum() or 1)

    def _check_X(self, X: Any) -> Any:
        sparse = isinstance(getattr(self, "_estimators", None), list)
        return self._validate_X(X, reset=False, sparse=sparse)

    def _validate_X(self, X: Any, *, reset: bool, sparse: bool) -> Any:
        if not sparse and is_sparse(X):
            raise TypeError(
                "AdaBoost's own stumps take dense rows, not sparse ones. Pass X.toarray(), reduce "
                "X with PCA first, or set estimator=DecisionTreeClassifier(max_depth=1)"
            )
        return validate_X(self, X, reset=reset, sparse=sparse)

    def _staged_totals(self, X: Any) -> Iterator[Array]:
        """Yield one array of votes for each checked row and class, updated after each round."""
        if isinstance(self._estimators, Stump):
            stages = stump_predictions(X, self._estimators, self.n_classes_)
        else:
            stages = (np.searchsorted(self.classes_, one.predict(X)) for one in self._estimators)
        totals = np.zeros((X.shape[0], self.n_classes_))
        starts = np.arange(0, totals.size, self.n_classes_)
        for predicted, vote in zip(stages, self.estimator_weights_, strict=True):
            totals.ravel()[starts + predicted] += vote
            yield totals

    def _totals(self, X: Any) -> Array:
        X = self._check_X(X)
        if isinstance(self._estimators, Stump):
            return stump_votes(X, self._estimators, self.estimator_weights_, self.n_classes_)
        *_, totals = self._staged_totals(X)
        return totals

    def _scores(self, totals: Array) -> Array:
        """Return the mean vote, which counts 1 for a class and -1 / (n_classes - 1) against."""
        cast = totals.sum(axis=1, keepdims=True)
        return (totals * self.n_classes_ - cast) / (np.where(cast, cast, 1) * (self.n_classes_ - 1))

    def _decisions(self, totals: Array) -> Array:
        scores = self._scores(totals)
        return scores[:, 1] - scores[:, 0] if self.n_classes_ == 2 else scores

    def _probabilities(self, totals: Array) -> Array:
        return softmax(self._scores(totals) / (self.n_classes_ - 1))

    def predict(self, X: Any) -> Array:
        """Return each row's class with the most votes, or the first of those that tie."""
        index = self._totals(X).argmax(axis=1)
        return self.classes_[index]

    def decision_function(self, X: Any) -> Array:
        """Return each row's mean vote for each class, on scikit-learn's scale.

        Two classes give one score, from -2 to 2, which is positive for the second.
        """
        return self._decisions(self._totals(X))

    def predict_proba(self, X: Any) -> Array:
        """Return a softmax of the mean votes. It ranks classes, but is not calibrated."""
        return self._probabilities(self._totals(X))

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield `predict` as it stood after each round."""
        stages = self._staged_totals(self._check_X(X))
        return (self.classes_[totals.argmax(axis=1)] for totals in stages)

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """Yield `decision_function` as it stood after each round."""
        return map(self._decisions, self._staged_totals(self._check_X(X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Yield `predict_proba` as it stood after each round."""
        return map(self._probabilities, self._staged_totals(self._check_X(X)))

    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield the accuracy after each round."""
        stages = self.staged_predict(X)
        return (accuracy_score(y, stage, sample_weight=sample_weight) for stage in stages)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.allow_nan = True
        elif isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags
