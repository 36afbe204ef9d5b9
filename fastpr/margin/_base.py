"""What classifiers made of two-class machines have in common."""

import abc
import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..backend.core import Array, check_number, check_vector
from ..backend.margin import BinaryProblems, Finish, Progress, vote
from ..core._attributes import FittedAttribute
from ..core._estimator import Classifier, validate_weights
from ..core._labels import class_weights, encode_labels


@contextlib.contextmanager
def progress_bar(model: Any) -> Iterator[Progress | None]:
    """Give the backend a way to show its progress, if the model is `verbose`."""
    if not model.verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=type(model).__name__, unit=" steps", unit_scale=True) as bar:

        def show(n_steps: int, violation: float) -> None:
            bar.set_postfix_str(f"violation {violation:.1e}, tol {model.tol:g}", refresh=False)
            bar.update(n_steps)

        yield show


class MarginClassifier(Classifier, BaseEstimator, abc.ABC):
    """One machine for two classes; for more, one for each pair or for each class."""

    C: float
    class_weight: Any
    classes_: Array
    _one_vs_one: bool
    class_count_, class_weight_ = FittedAttribute(), FittedAttribute()

    @abc.abstractmethod
    def _scores(self, X: Any, finish: Finish) -> Array:
        """Check X, and return what `finish` makes of the machines' scores."""

    @property
    def _ties_go_by_size(self) -> bool:
        return True

    def _class_scores(self, scores: Array) -> Array:
        if scores.shape[1] == 1:
            return scores[:, 0]
        if not self._one_vs_one:
            return scores
        return vote(scores, self.class_count_, by_size=self._ties_go_by_size)

    def _winners(self, scores: Array) -> Array:
        scores = self._class_scores(scores)
        return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)

    def _machine_of(self, one: int, other: int) -> int:
        """Return the machine of two classes, which are given by their indices."""
        first, second = sorted((one, other))
        return first * (2 * len(self.classes_) - first - 3) // 2 + second - 1

    def _problems(
        self, y: ArrayLike, sample_weight: Any, n_rows: int, *, is_hard: bool = False
    ) -> BinaryProblems:
        """Record the classes, and return their machines' problems. A hard margin's C is inf."""
        C = 1.0 if is_hard else check_number("C", self.C, 0, strict=True)
        self.classes_, labels = encode_labels(y, n_rows)
        weights = validate_weights(sample_weight, n_rows)
        weights = weights if len(weights) else np.ones(n_rows)
        self.__dict__["class_count_"] = np.bincount(labels, weights)
        self.__dict__["class_weight_"] = class_weights(
            self.class_weight, self.classes_, self.class_count_
        )
        with np.errstate(over="ignore"):
            costs = C * weights * self.class_weight_[labels]
        if np.count_nonzero(self.class_count_ * self.class_weight_) < 2:
            raise ValueError(
                f"{type(self).__name__} needs at least 2 classes with weights above zero, "
                "but got 1 class or none"
            )
        costs = check_vector("C times the weights", costs, n_rows)
        if is_hard:
            costs = np.where(costs > 0, np.inf, 0)
        return BinaryProblems(
            labels, len(self.classes_), costs, one_vs_one=self._one_vs_one, base_C=C * weights
        )

    def decision_function(self, X: Any) -> Array:
        """Score rows. The highest score is always the class that `predict` gives.

        Parameters
        ----------
        X : array_like or sparse array
            Rows of the form that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, a positive score means the second. One against one, a
            score is the class's votes, give or take a third for its margins.
        """
        return self._scores(X, self._class_scores)

    def predict(self, X: Any) -> Array:
        """Classify rows. A tied vote goes to the class with the fewest training rows.

        Parameters
        ----------
        X : array_like or sparse array
            Rows of the form that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        winners = self._scores(X, self._winners)
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
