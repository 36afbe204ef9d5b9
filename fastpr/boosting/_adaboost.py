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
    IS_GINI,
    Stump,
    StumpSearch,
    check_stumps,
    refuse_infinity,
    stump_guesses,
    stump_votes,
    weight_shares,
)
from ..backend.core import Array, check_choice, check_integer, check_number, softmax
from ..core._estimator import (
    Classifier,
    Seed,
    atomic,
    draw_seed,
    encode_labels,
    iterations,
    validate_weights,
)
from ..core._validation import validate_X

# No row's weight falls to zero, so an error of zero always means that no row is wrong.
MIN_WEIGHT = 1e-100
# An error this close to chance is chance, but for rounding.
ROUNDING = 1e-12
# Keeps the sum of the votes finite. Boosting already overshoots from a rate of 2.
HIGHEST_RATE = 1e6

# Takes the rows' weights, and returns a weak classifier with its guesses for those rows.
Learner = Callable[[Array], tuple[Any, Array]]


class AdaBoost(Classifier, BaseEstimator):
    """AdaBoost for two classes and SAMME for more, on stumps or any weighted classifier.

    Parameters
    ----------
    estimator : classifier, optional
        Any scikit-learn classifier whose `fit` takes `sample_weight`. By default,
        built-in stumps, which take dense input and accept NaN.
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

    _members: Stump | list[Any]  # stumps as one Stump of arrays, or copies of `estimator`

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
        if rate > HIGHEST_RATE:
            raise ValueError(f"learning_rate must be at most {HIGHEST_RATE:g}, not {rate:g}")
        X = validate_X(self, X, reset=True, sparse=self.estimator is not None)
        n_rows = X.shape[0]
        self.classes_, labels = encode_labels(y, n_rows, at_least=2)
        self.n_classes_ = len(self.classes_)
        kept, weights = weight_shares(validate_weights(sample_weight, n_rows), n_rows)
        labels = labels[kept]
        learn = (self._stumps if self.estimator is None else self._copies)(X, labels, kept)

        members, votes, errors = self._boost(learn, labels, weights, n_rounds, rate)
        if votes[0] == 0:
            message = "AdaBoost learned nothing: its first classifier is no better than chance"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if self.estimator is None:
            members = Stump(*map(np.array, zip(*members, strict=True)))
        self._members, self.n_iter_ = members, len(votes)
        self.estimator_weights_, self.estimator_errors_ = np.array(votes), np.array(errors)
        return self

    def _boost(
        self, learn: Learner, labels: Array, weights: Array, n_rounds: int, rate: float
    ) -> tuple[Any, list[float], list[float]]:
        members: list[Any] = []
        votes: list[float] = []
        errors: list[float] = []
        for _ in iterations(n_rounds, self.verbose, "AdaBoost"):
            member, guesses = learn(weights)
            on_errors = weights * (guesses != labels)
            error = float(on_errors.sum())
            if error >= 1 - 1 / self.n_classes_ - ROUNDING:
                if members:
                    break
                return [member], [0.0], [error]
            members.append(member)
            errors.append(error)
            if error == 0:
                votes.append(max([1.0, *votes]))
                break
            odds = math.log1p(-error) - math.log(error) + math.log(self.n_classes_ - 1)
            votes.append(rate * odds)
            # Shrinking the right rows, unlike raising the wrong ones, cannot overflow.
            shrink = math.exp(-votes[-1])
            weights *= shrink
            np.maximum(weights, on_errors, out=weights)
            weights *= 1 / weights.sum()
            np.maximum(weights, MIN_WEIGHT, out=weights)
        return members, votes, errors

    def _stumps(self, X: Array, labels: Array, kept: Any) -> Learner:
        gini = check_choice("criterion", self.criterion, {"auto": self.n_classes_ > 2, **IS_GINI})
        refuse_infinity(X)
        search = StumpSearch(X, labels, kept, gini)

        def learn(weights: Array) -> tuple[Stump, Array]:
            stump = search.best(weights)
            return stump, stump_guesses(X, stump)[kept]

        return learn

    def _copies(self, X: Any, labels: Array, kept: Any) -> Learner:
        pattern = self.estimator
        if not (isinstance(pattern, BaseEstimator) and is_classifier(pattern)):
            raise TypeError(f"estimator must be a scikit-learn classifier, not {pattern!r}")
        if not has_fit_parameter(pattern, "sample_weight"):
            raise ValueError(f"{type(pattern).__name__}.fit does not take sample_weight")
        rng = np.random.default_rng(draw_seed(self.random_state))
        seeds = [name for name in pattern.get_params() if name.split("__")[-1] == "random_state"]
        X, y = X[kept], self.classes_[labels]

        def learn(weights: Array) -> tuple[Any, Array]:
            member = clone(pattern).set_params(**{name: draw_seed(rng) for name in seeds})
            member.fit(X, y, sample_weight=weights.copy())
            return member, np.searchsorted(self.classes_, member.predict(X))

        return learn

    @property
    def estimators_(self) -> list[Any]:
        """The weak classifiers: copies of `estimator`, or `fastpr.backend.Stump` tuples."""
        check_is_fitted(self)
        if not isinstance(self._members, Stump):
            return self._members
        fields = check_stumps(self._members, self.n_features_in_, self.n_classes_)
        return [Stump(*stump) for stump in zip(*(field.tolist() for field in fields), strict=True)]

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the votes, or the members' importances averaged by vote."""
        check_is_fitted(self)
        members, votes = self._members, self.estimator_weights_
        if isinstance(members, Stump):
            # A stump with one class on both sides does not depend on its feature.
            votes = votes * (members.left != members.right)
            totals = np.bincount(members.feature, votes, self.n_features_in_)
        else:
            totals = votes @ np.array([member.feature_importances_ for member in members])
        return totals / (totals.sum() or 1)

    def _rows(self, X: Any) -> Any:
        copies = isinstance(getattr(self, "_members", None), list)
        return validate_X(self, X, reset=False, sparse=copies)

    def _staged_totals(self, rows: Any) -> Iterator[Array]:
        """Yield one array of votes for each row and class, updated after each round."""
        stumps = isinstance(self._members, Stump)
        if stumps:
            refuse_infinity(rows)
        totals = np.zeros((rows.shape[0], self.n_classes_))
        starts = np.arange(0, totals.size, self.n_classes_)
        for member, vote in zip(self.estimators_, self.estimator_weights_, strict=True):
            if stumps:
                guesses = stump_guesses(rows, member)
            else:
                guesses = np.searchsorted(self.classes_, member.predict(rows))
            totals.ravel()[starts + guesses] += vote
            yield totals

    def _totals(self, X: Any) -> Array:
        rows = self._rows(X)
        if isinstance(self._members, Stump):
            return stump_votes(rows, self._members, self.estimator_weights_, self.n_classes_)
        *_, totals = self._staged_totals(rows)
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
        return (self.classes_[sums.argmax(axis=1)] for sums in self._staged_totals(self._rows(X)))

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """Yield `decision_function` as it stood after each round."""
        return map(self._decisions, self._staged_totals(self._rows(X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Yield `predict_proba` as it stood after each round."""
        return map(self._probabilities, self._staged_totals(self._rows(X)))

    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield the accuracy after each round."""
        stages = self.staged_predict(X)
        return (accuracy_score(y, guesses, sample_weight=sample_weight) for guesses in stages)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.allow_nan = True
        elif isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags
