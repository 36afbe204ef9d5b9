"""The support vector classifier."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import REAL, Array, check_choice, check_flag, check_integer, is_sparse, readonly
from ..backend.margin import Finish, Kernel, decision_values, linear_decision_values, train_svc
from ..core._attributes import FittedAttribute
from ..core._estimator import Seed, atomic
from ..core._sparse import csr_type
from ..core._validation import validate_X
from ._base import progress_bar
from ._kernel_function import CalledKernel
from ._probability import ProbabilisticClassifier

IS_ONE_VS_ONE = {"ovo": True, "ovr": False}


class SVC(ProbabilisticClassifier):
    """The soft-margin support vector classifier, with scikit-learn's parameters.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error. Infinity gives the hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        exp(-gamma |a - b|²), a·b, (gamma a·b + coef0)^degree or tanh(gamma a·b + coef0).
        A callable takes two matrices of rows and returns their kernel matrix. If X is no
        table of numbers, such as a list of texts, it gets X as it is.
    degree : int, default=3
        The degree of a polynomial kernel.
    gamma : {"scale", "auto"}, float or None, default=None
        None is one over the sum of the features' weighted variances, without far outliers.
        For "poly" and "sigmoid" it is "scale" on those same rows and weights.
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
        The linear solver's far longer steps count as one each, and -1 allows 2,000.
    multiclass : {"ovo", "ovr"}, default="ovo"
        Train a machine for each pair of classes, or for each class against the rest.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        "ovo" makes `decision_function` return each machine's own score.
    break_ties : bool, default=False
        Give a tied vote to the class with the widest margins, not to the smallest.
    probability : bool, default=False
        Also fit what `predict_proba` needs, by training five more times.
    shrinking : bool, default=True
        Set aside rows that are far from the margin, once the support vectors outgrow the cache.
    random_state : int, Generator, RandomState or None, default=None
        Draws the folds for the probabilities. Nothing else depends on it.
    verbose : bool, default=False
        Show a progress bar, with the violation that is left.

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
    probA_, probB_ : ndarray of shape (n_machines,), or (0,) without `probability`
        A score f gives a pair's first class the probability 1 / (1 + exp(A f + B)).
        With two classes, f is minus `decision_function`, as in LIBSVM.
    gamma_ : float
        The value that `gamma` stood for.
    converged_ : bool
        False if `max_iter` stopped any machine, or an infinite C found no margin.
    shape_fit_ : tuple of int
        The shape of X.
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

    _called_kernel: CalledKernel | None = None
    gamma_, support_, n_support_ = FittedAttribute(), FittedAttribute(), FittedAttribute()

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel | Callable[[Any, Any], ArrayLike] = "rbf",
        degree: int = 3,
        gamma: Literal["scale", "auto"] | float | None = None,
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        max_iter: int = -1,
        multiclass: Literal["ovo", "ovr"] = "ovo",
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        probability: bool = False,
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
        max_iter = check_integer("max_iter", self.max_iter, -1)
        self._one_vs_one = check_choice("multiclass", self.multiclass, IS_ONE_VS_ONE)
        check_choice("decision_function_shape", self.decision_function_shape, IS_ONE_VS_ONE)
        check_flag("break_ties", self.break_ties)
        self._wants_probability()

        for name in ("_coef", "_called_kernel"):
            self.__dict__.pop(name, None)
        if callable(self.kernel):
            called = CalledKernel.of(self, X)
            rows = called.matrix(called.others)
        else:
            called, rows = None, validate_X(self, X, reset=True, sparse=True)
        is_hard = isinstance(self.C, REAL) and math.inf == self.C
        problems = self._problems(y, sample_weight, rows.shape[0], is_hard=is_hard)
        with progress_bar(self) as progress:
            train = functools.partial(
                train_svc,
                kernel="precomputed" if called else self.kernel,
                coef0=self.coef0,
                degree=self.degree,
                tol=self.tol,
                max_iter=None if max_iter == -1 else max_iter,
                cache_size=self.cache_size,
                shrinking=check_flag("shrinking", self.shrinking),
                progress=progress,
            )
            model, coef, self.intercept_, self.objective_, self.n_iter_, converged = train(
                rows, problems, gamma=self.gamma
            )
            self._fit_sigmoids(rows, problems, functools.partial(train, gamma=model.function.gamma))
        n_support = np.bincount(problems.labels[model.support], minlength=len(self.classes_))
        self.__dict__.update(
            gamma_=model.function.gamma, support_=model.support, n_support_=n_support
        )
        self._model, self._sparse_input = model, is_sparse(rows) and model.kernel != "precomputed"
        self.shape_fit_, self.converged_ = rows.shape, bool(converged.all())
        if called:
            self._keep_kernel(called)
        if coef is not None:
            self._coef = coef
        if is_hard and self.converged_:
            # Where there is no hard margin, rounding may end the search.
            is_wrong = self._scores(X, self._winners) != problems.labels
            self.converged_ = not is_wrong[problems.C > 0].any()
        if not self.converged_:
            message = (
                f"SVC stopped unconverged after {self.n_iter_.max():,} steps; "
                "scale the features, lower C or raise max_iter"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _keep_kernel(self, called: CalledKernel) -> None:
        """Keep the function, and of a table only the support vectors."""
        self.shape_fit_ = getattr(called.others, "shape", self.shape_fit_[:1])
        if called.is_table:
            called = called._replace(others=called.others[self.support_])
            support = np.arange(len(self.support_))
            self._model = self._model._replace(vectors=called.others, support=support)
        self._called_kernel = called

    def _shown(self, matrix: Any) -> Any:
        """Return a part of the model read-only, and sparse if the training rows were."""
        if not (self._sparse_input or is_sparse(matrix)):
            return readonly(matrix.T).T if matrix.flags.f_contiguous else readonly(matrix)
        csr = sparse.csr_array(matrix)
        parts = tuple(map(readonly, (csr.data, csr.indices, csr.indptr)))
        return csr_type()(parts, csr.shape)

    @property
    def fit_status_(self) -> int:
        """0 if the fit converged, and 1 if not."""
        return int(not self.converged_)

    @property
    def coef_(self) -> Any:
        """A linear kernel's weights, of shape (n_machines, n_features). Sparse if X was."""
        if "_coef" not in self.__dict__:
            raise AttributeError("SVC has coef_ only after a fit with the linear kernel")
        return self._shown(self._coef)

    @property
    def support_vectors_(self) -> Any:
        """The support vectors (n_vectors, n_features); none if precomputed. Sparse if X was."""
        return self._shown(self._model.vectors)

    @property
    def dual_coef_(self) -> Any:
        """Each support vector's alpha * y. Sparse if X was.

        One against one, it has LIBSVM's layout: a row for each of the other classes.
        One against the rest, it has a row for each machine.
        """
        n_classes, (beta, vectors, indptr) = len(self.classes_), self._model.dual_coef
        row = np.repeat(np.arange(len(self.intercept_)), np.diff(indptr))
        if self._one_vs_one:
            first, second = np.triu_indices(n_classes, 1)
            own = np.repeat(np.arange(n_classes), self.n_support_)[vectors]
            row = np.where(own == first[row], second[row] - 1, first[row])
        n_rows = n_classes - 1 if self._one_vs_one else len(self.intercept_)
        coefficients = np.zeros((n_rows, len(self.support_)))
        coefficients[row, vectors] = beta
        return self._shown(coefficients)

    def _scores(self, X: Any, finish: Finish) -> Array:
        called = self._called_kernel
        if called is None or called.is_table:
            X = validate_X(self, X, reset=False, sparse=True, convert=False)
        model = self._model
        if model.kernel == "linear":
            return linear_decision_values(X, self._coef, self.intercept_, finish)
        if called:
            X = called.matrix(X)
        by_sign = finish == self._winners and self._one_vs_one and self._ties_go_by_size
        return decision_values(X, model, self.intercept_, finish, by_sign=by_sign)

    @property
    def _ties_go_by_size(self) -> bool:
        return not check_flag("break_ties", self.break_ties)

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
        if not check_choice("decision_function_shape", self.decision_function_shape, IS_ONE_VS_ONE):
            return super().decision_function(X)
        scores = self._scores(X, np.ascontiguousarray)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
