"""The linear support vector classifier."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import Array, check_choice, check_flag, check_number
from ..backend.margin import (
    Finish,
    Loss,
    Penalty,
    check_limits,
    check_objective,
    linear_decision_values,
    train_crammer_singer,
    train_linear_svc,
)
from ..core._estimator import Seed, atomic, draw_seed
from ..core._sparse import SparseCoef, dense_coef
from ..core._validation import validate_X
from ._base import MarginClassifier, progress_bar


class LinearSVC(SparseCoef, MarginClassifier):
    """A linear support vector classifier for large tables, with scikit-learn's parameters.

    It minimises LIBLINEAR's objective: the penalty on the weights and the intercept, plus C
    times the sum of the rows' losses.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        Half the sum of the weights' squares, or the sum of their magnitudes, which leaves
        many at 0. "l1" needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The hinge is max(0, 1 - margin).
    dual : "auto" or bool, default="auto"
        Accepted for scikit-learn's sake. The method is chosen from the data.
    tol : float, default=1e-4
        The largest violation of optimality to accept.
    C : float, default=1.0
        The cost of a margin error.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        Train each class against the rest, or one joint machine, which ignores `penalty`
        and `loss`.
    fit_intercept : bool, default=True
        Whether the scores have a constant term.
    intercept_scaling : float, default=1
        The intercept is penalised as the weight of a feature with this constant value.
    class_weight : dict, "balanced" or None, default=None
        Multiplies C for each class. Where a class is among the rest, it does not.
    verbose : int, default=0
        Show a progress bar.
    random_state : int, Generator, RandomState or None, default=None
        Orders the rows for coordinate descent. It moves the result only within `tol`.
    max_iter : int, default=1000
        The most passes of coordinate descent and steps of Newton's method for a machine.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_, class_weight_ : ndarray of shape (n_classes,)
        Each class's total sample weight, and its factor on C.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The weights.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The constant terms of the scores.
    n_iter_ : int
        The most passes and steps that any machine took.
    converged_ : bool
        False if `max_iter` stopped any machine.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import LinearSVC
    >>> model = LinearSVC().fit([[-2, 0], [-1, 1], [1, 0], [2, 1]], ["low", "low", "high", "high"])
    >>> model.predict([[3, 0]]).tolist()
    ['high']
    """

    _one_vs_one = False

    def __init__(
        self,
        penalty: Penalty = "l2",
        loss: Loss = "squared_hinge",
        *,
        dual: Literal["auto"] | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: Literal["ovr", "crammer_singer"] = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the machines.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            Multiplies C for each row. A row of weight 0 is left out.

        Returns
        -------
        LinearSVC
            This estimator.
        """
        if not (isinstance(self.dual, bool | np.bool_) or self.dual == "auto"):
            raise ValueError(f"dual must be 'auto', True or False, not {self.dual!r}")
        is_joint = check_choice(
            "multi_class", self.multi_class, {"ovr": False, "crammer_singer": True}
        )
        scaling = check_number("intercept_scaling", self.intercept_scaling, 0, strict=True)
        scaling *= check_flag("fit_intercept", self.fit_intercept)
        limits = check_limits(self.tol, self.max_iter, draw_seed(self.random_state))

        X = validate_X(self, X, reset=True, sparse=True)
        problems = self._problems(y, sample_weight, X.shape[0])
        with progress_bar(self) as progress:
            limits = limits._replace(progress=progress)
            if is_joint:
                fitted = train_crammer_singer(X, problems, scaling, limits)
            else:
                objective = check_objective(self.loss, self.penalty, scaling)
                fitted = train_linear_svc(X, problems, objective, limits)
        self.coef_, self.intercept_, self.n_iter_, self.converged_ = fitted
        if not self.converged_:
            message = "LinearSVC stopped unconverged; raise max_iter, lower C or scale the features"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _scores(self, X: Any, finish: Finish) -> Array:
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        return linear_decision_values(X, dense_coef(self.coef_), self.intercept_, finish)
