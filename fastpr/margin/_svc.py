"""The support vector classifier."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import (
    Array,
    Moments,
    check_array,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    float_block,
    is_sparse,
)
from ..backend.margin import (
    LINEAR,
    PRECOMPUTED,
    Contests,
    Kernel,
    Machines,
    SparseColumns,
    check_cache_size,
    check_kernel,
    matrix_within_tol,
    shifted,
    survey_rows,
    train_machines,
)
from ..backend.margin import predict as expansion
from ..core._estimator import Seed, atomic
from ..core._validation import validate_X
from ._base import MarginClassifier

IS_PAIRED = {"ovo": True, "ovr": False}


class SVC(MarginClassifier):
    """The soft-margin support vector classifier, with scikit-learn's parameters.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        exp(-gamma |a - b|²), a·b, (gamma a·b + coef0)^degree or tanh(gamma a·b + coef0).
        A callable takes two matrices of rows and returns their kernel matrix.
    degree : int, default=3
        The degree of a polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features * X.var()), and "auto" is 1 / n_features.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    tol : float, default=1e-3
        The largest violation of optimality to accept, as in LIBSVM.
    cache_size : float, default=200
        Mebibytes of working memory, for all threads together.
    class_weight : dict, "balanced" or None, default=None
        Multiplies C for each class. "balanced" gives every class the same total.
    max_iter : int, default=-1
        The most SMO steps for a machine. -1 is 100 a row, and at least five million.
    multiclass : {"ovo", "ovr"}, default="ovo"
        Train a machine for each pair of classes, or for each class against the rest.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        "ovo" makes `decision_function` return each machine's own score.
    break_ties : bool, default=False
        Give a tied vote to the class with the widest margins, not to the smallest.
    probability : False
        For probabilities, wrap the model in scikit-learn's `CalibratedClassifierCV`.
    shrinking, random_state, verbose
        Accepted for scikit-learn's sake. The solver has no use for them.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_, class_weight_ : ndarray of shape (n_classes,)
        Each class's total sample weight, and its factor on C.
    support_ : ndarray of shape (n_vectors,)
        The training rows that are support vectors, class by class.
    n_support_ : ndarray of shape (n_classes,)
        How many each class has.
    intercept_, objective_, n_iter_ : ndarray of shape (n_machines,)
        Each machine's bias, value of the dual, and number of SMO steps.
    coef_ : ndarray of shape (n_machines, n_features)
        The weights, if the kernel is linear.
    gamma_ : float
        The value that `gamma` stood for.
    converged_ : bool
        False if `max_iter` stopped any machine.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import SVC
    >>> model = SVC(C=10).fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "odd", "odd"])
    >>> model.predict([[0.9, 0.1]]).tolist()
    ['odd']
    """

    _vectors: Array | SparseColumns

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel | Callable[[Any, Any], ArrayLike] = "rbf",
        degree: int = 3,
        gamma: Literal["scale", "auto"] | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        max_iter: int = -1,
        multiclass: Literal["ovo", "ovr"] = "ovo",
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        probability: Literal[False] = False,
        shrinking: bool = True,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.multiclass = multiclass
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.probability = probability
        self.shrinking = shrinking
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the machines.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows, or their symmetric kernel matrix if that is precomputed.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            Multiplies C for each row. A row of weight 0 is left out.

        Returns
        -------
        SVC
            This estimator.
        """
        tol = check_number("tol", self.tol, 0, strict=True)
        max_iter = check_integer("max_iter", self.max_iter, -1)
        cache_bytes = check_cache_size(self.cache_size)
        self._paired = check_choice("multiclass", self.multiclass, IS_PAIRED)
        check_choice("decision_function_shape", self.decision_function_shape, IS_PAIRED)
        check_flag("break_ties", self.break_ties)
        if check_flag("probability", self.probability):
            raise ValueError("for probabilities, use CalibratedClassifierCV(SVC(), ensemble=False)")
        kernel = "precomputed" if callable(self.kernel) else self.kernel

        given = validate_X(self, X, reset=True, sparse=True)
        labels, _, costs = self._weigh_rows(y, sample_weight, given.shape[0])
        contests = Contests(labels, len(self.classes_), costs, paired=self._paired)
        X = self._call_kernel(given, given) if callable(self.kernel) else given
        X, moments = survey_rows(X, kernel == "precomputed")
        self.gamma_ = (
            self._choose_gamma(moments) if kernel not in ("linear", "precomputed") else 0.0
        )
        self._function = check_kernel(kernel, self.gamma_, self.coef0, self.degree)
        matrix = matrix_within_tol(X, self._function, moments, costs, tol)
        most_steps = None if max_iter == -1 else max_iter
        machines = train_machines(matrix, contests, tol, most_steps, cache_bytes)

        self._keep_machines(machines, labels)
        self._keep_vectors(given if callable(self.kernel) else X, matrix.centre, matrix.is_single)
        self.__dict__.pop("coef_", None)
        if self._function[0] == LINEAR:
            self.coef_, self.intercept_ = matrix.hyperplanes(*machines[:4])
        if not self.converged_:
            message = (
                f"SVC stopped unconverged after {self.n_iter_.max():,} steps; "
                "scale the features, lower C or raise max_iter"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    @np.errstate(all="ignore")
    def _choose_gamma(self, moments: Moments) -> float:
        if not isinstance(self.gamma, str):
            return check_number("gamma", self.gamma, 0)
        if not check_choice("gamma", self.gamma, {"scale": True, "auto": False}):
            return 1 / len(moments.mean)
        if moments.lowest.min() == moments.highest.max():
            return 1.0
        between = np.square(moments.mean - moments.mean.mean()).sum()
        gamma = float(1 / (moments.scatter.sum() / moments.weight + between))
        if not 0 < gamma < math.inf:
            raise ValueError("the variance of X is beyond the range of float64; scale X")
        return gamma

    def _call_kernel(self, rows: Any, others: Any) -> Any:
        K = check_array("the kernel's result", self.kernel(rows, others), sparse=True)  # type: ignore[operator]
        if K.shape != (shape := (rows.shape[0], others.shape[0])):
            raise ValueError(f"the kernel must return the shape {shape}, not {K.shape}")
        return K

    def _keep_machines(self, machines: Machines, labels: Array) -> None:
        rows, self._beta, self._beta_starts, self.intercept_ = machines[:4]
        self.objective_, self.n_iter_ = machines.objective, machines.n_iter
        self.converged_ = bool(machines.converged.all())
        used = np.flatnonzero(np.bincount(rows))
        self.support_ = used[np.argsort(labels[used], kind="stable")]
        self.n_support_ = np.bincount(labels[used], minlength=len(self.classes_))
        vector_of = np.empty(len(labels), np.int32)
        vector_of[self.support_] = np.arange(len(used))
        self._beta_vector = vector_of[rows]

    def _keep_vectors(self, X: Any, centre: Array, is_single: bool) -> None:
        if self.kernel == "precomputed":
            self._vectors, self._centre = np.empty((0, 0)), np.empty(0)
        elif is_sparse(X):
            self._centre = np.zeros(X.shape[1]) if callable(self.kernel) else centre
            self._vectors = SparseColumns.of(shifted(X[self.support_], self._centre))
        else:
            self._vectors, self._centre = X[self.support_], centre if is_single else np.empty(0)

    @property
    def support_vectors_(self) -> Any:
        """The support vectors, of shape (n_vectors, n_features); none if precomputed."""
        if not isinstance(self._vectors, SparseColumns):
            return self._vectors
        shape = (len(self.support_), self.n_features_in_)
        return shifted(sparse.csc_array(self._vectors[:3], shape).tocsr(), -self._centre)

    @property
    def dual_coef_(self) -> Array:
        """Each support vector's alpha * y.

        One against one, it has LIBSVM's layout: a row for each of the other classes.
        One against the rest, it has a row for each machine.
        """
        n_classes = len(self.classes_)
        row = np.repeat(np.arange(len(self.intercept_)), np.diff(self._beta_starts))
        if self._paired:
            first, second = np.triu_indices(n_classes, 1)
            own = np.repeat(np.arange(n_classes), self.n_support_)[self._beta_vector]
            row = np.where(own == first[row], second[row] - 1, first[row])
        n_rows = n_classes - 1 if self._paired else len(self.intercept_)
        coefficients = np.zeros((n_rows, len(self.support_)))
        coefficients[row, self._beta_vector] = self._beta
        return coefficients

    def _scores(self, X: Any, finish: expansion.Finish) -> Array:
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        if self._function[0] == LINEAR:
            return expansion.hyperplane_scores(X, self.coef_, self.intercept_, finish)
        X = X if is_sparse(X) else float_block(X)
        terms = expansion.Terms(self._beta, self._beta_vector, self._beta_starts, self.intercept_)
        if self._function[0] == PRECOMPUTED:
            if not callable(self.kernel):
                return expansion.precomputed_scores(X, self.support_, terms, finish)
            K = self._call_kernel(X, self.support_vectors_)
            return expansion.precomputed_scores(K, np.arange(K.shape[1]), terms, finish)
        if isinstance(self._vectors, SparseColumns):
            return expansion.sparse_scores(
                X, self._function, self._vectors, self._centre, terms, finish
            )
        by_sign = finish == self._winners and self._paired and self._ties_go_by_size
        return expansion.dense_scores(
            X, self._function, self._vectors, self._centre, terms, finish, by_sign=by_sign
        )

    @property
    def _ties_go_by_size(self) -> bool:
        return not self.break_ties

    def decision_function(self, X: Any) -> Array:
        """Score rows. By default the highest score is the class that `predict` gives.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows or, if the kernel is precomputed, its values with the training rows.

        Returns
        -------
        ndarray of shape (n_rows,), (n_rows, n_classes) or (n_rows, n_machines)
            With two classes, a positive score means the second. One against one, a
            score is the class's votes, give or take a third for its margins. With
            ``decision_function_shape="ovo"``, a positive one favours its pair's first class.
        """
        if self.decision_function_shape == "ovr":
            return super().decision_function(X)
        scores = self._scores(X, np.ascontiguousarray)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
