"""The probabilities of an `SVC`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, check_flag
from ..backend.margin import BinaryProblems, probabilities, train_sigmoids
from ..core._attributes import FittedAttribute
from ..core._estimator import Seed, draw_seed
from ._base import MarginClassifier


class ProbabilisticClassifier(MarginClassifier):
    """Machines whose scores become probabilities, if `probability` is set."""

    probability: bool
    random_state: Seed
    probA_, probB_ = FittedAttribute(), FittedAttribute()

    def _wants_probability(self) -> bool:
        # The default of scikit-learn 1.9, which comes along with its `get_params()`.
        is_default = isinstance(self.probability, str) and self.probability == "deprecated"
        return not is_default and check_flag("probability", self.probability)

    def _libsvm_offsets(self, B: Array) -> Array:
        """Convert to LIBSVM's B or back. Of two classes, its positive one is the first."""
        return -B if len(self.classes_) == 2 else B

    def _fit_sigmoids(self, X: Any, problems: BinaryProblems, train: Callable[..., Any]) -> None:
        A, B = np.empty(0), np.empty(0)
        if self._wants_probability():
            A, B = train_sigmoids(X, problems, train, draw_seed(self.random_state))
        self.__dict__.update(probA_=A, probB_=self._libsvm_offsets(B))

    @available_if(_wants_probability)
    def predict_proba(self, X: Any) -> Array:
        """Return each class's probability. It needs ``probability=True``.

        Near a boundary, the likeliest class need not be the one that `predict` gives.

        Parameters
        ----------
        X : array_like or sparse array
            Rows of the form that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        if len(self.probA_) == 0:
            raise NotFittedError("predict_proba needs a fit with probability=True; fit again")
        A, B = self.probA_, self._libsvm_offsets(self.probB_)
        has_rows = self.class_count_ * self.class_weight_ > 0
        return self._scores(
            X, lambda scores: probabilities(scores, A, B, has_rows, one_vs_one=self._one_vs_one)
        )

    @available_if(_wants_probability)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array_like or sparse array
            Rows of the form that `fit` was given.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
