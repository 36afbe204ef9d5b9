"""The support tensor machine."""

import math
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import Array, check_choice, check_finite, check_number
from ..backend.margin import (
    ORDERS,
    Finish,
    Layout,
    check_shape,
    dense_if_faster,
    fold,
    linear_decision_values,
    train_stm,
)
from ..core._attributes import FittedAttribute
from ..core._estimator import atomic
from ..core._frames import is_frame
from ..core._validation import validate_X
from ._base import MarginClassifier


class STM(MarginClassifier):
    """The support tensor machine: a linear SVM whose weights are an outer product.

    A matrix X scores ``u @ X @ v + b``, with n1 + n2 weights in place of n1 * n2. Tensors
    of any order are taken as they are. Flat rows are folded anew for each pair of classes,
    with the features sorted by how well they tell the two apart.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error.
    shape : tuple of int, optional
        What flat rows are folded into, padded with zeros. By default the squarest matrix.
    layout : {"vertical", "diagonal", "hilbert", "none"}, default="vertical"
        Fill in the sorted features by columns, by anti-diagonals or along a Hilbert
        curve (matrices only). "none" fills by columns, without sorting.
    smoothing : float, default=1.0
        The b of a feature's relevance (f - g) / (f + g + b), for class means f and g
        that are measured from the feature's lowest value.
    tol : float, default=1e-3
        Stop after a sweep over the modes that lowers the objective by less than this share.
    max_iter : int, default=100
        The most sweeps for a machine.
    class_weight : dict, "balanced" or None, default=None
        Multiplies C for each class. "balanced" gives every class the same total.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_, class_weight_ : ndarray of shape (n_classes,)
        Each class's total sample weight, and its factor on C.
    shape_ : tuple of int
        The shape of the tensors.
    factors_ : list of list of ndarray
        For each machine, a vector for each mode. The machines are those of the pairs
        (0, 1), (0, 2), ..., and favour the first class; a lone machine favours the second.
    cells_ : ndarray of shape (n_machines, n_features)
        Where each feature lies in each machine's tensor, as an index in C order.
        A constant feature of flat rows has -1, and no weight.
    coef_ : ndarray of shape (n_machines, n_features)
        The weight that the factors give each feature.
    intercept_, n_iter_ : ndarray of shape (n_machines,)
        Each machine's bias and number of sweeps.
    objective_history_ : list of ndarray
        For each machine, the objective after each solve. It never rises.
    converged_ : bool
        Whether every machine's objective settled.
    n_features_in_ : int
        The number of features, or of cells in a given tensor.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import STM
    >>> images = [[[1, 1], [0, 0]], [[0, 0], [1, 1]]]
    >>> STM().fit(images, ["top", "bottom"]).predict([[[0.8, 0.7], [0.1, 0]]]).tolist()
    ['top']
    """

    _one_vs_one = True
    shape_, cells_, factors_ = FittedAttribute(), FittedAttribute(), FittedAttribute()

    def __init__(
        self,
        *,
        C: float = 1.0,
        shape: tuple[int, ...] | None = None,
        layout: Layout = "vertical",
        smoothing: float = 1.0,
        tol: float = 1e-3,
        max_iter: int = 100,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
    ) -> None:
        self.C = C
        self.shape = shape
        self.layout = layout
        self.smoothing = smoothing
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a machine for each pair of classes.

        Parameters
        ----------
        X : array_like of shape (n_rows, n1, ..., nk), or sparse array
            Tensors, or flat rows to fold.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            Multiplies C for each row, and weighs the class means.

        Returns
        -------
        STM
            This estimator.
        """
        smoothing = check_number("smoothing", self.smoothing, 0)
        X, given_shape = _flattened(X)
        X = dense_if_faster(validate_X(self, X, reset=True, sparse=True))
        n_rows, n_features = X.shape
        problems = self._problems(y, sample_weight, n_rows)
        problems.check_linear(n_features)
        if given_shape is None:
            shape, cells = fold(X, problems, self.shape, self.layout, smoothing)
        else:
            check_finite("X", X)
            shape = check_shape(given_shape, n_features)
            if self.shape is not None and check_shape(self.shape, n_features) != shape:
                raise ValueError(f"shape is {self.shape}, but X holds tensors of shape {shape}")
            check_choice("layout", self.layout, ORDERS)
            cells = np.tile(np.arange(n_features, dtype=np.int32), (len(problems), 1))

        solutions, self.coef_ = train_stm(X, problems, shape, cells, self.tol, self.max_iter)
        factors = [solution.factors for solution in solutions]
        self.__dict__.update(shape_=shape, cells_=cells, factors_=factors)
        self.objective_history_ = [solution.objectives for solution in solutions]
        self.intercept_ = np.array([solution.bias for solution in solutions])
        self.n_iter_ = np.array([solution.n_iter for solution in solutions])
        self.converged_ = all(solution.converged for solution in solutions)
        if not self.converged_:
            message = "STM stopped unconverged; scale the features, lower C or raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _scores(self, X: Any, finish: Finish) -> Array:
        X, given_shape = _flattened(X)
        if given_shape is not None and given_shape != getattr(self, "shape_", given_shape):
            raise ValueError(f"X holds tensors of shape {given_shape}, but STM has {self.shape_}")
        X = validate_X(self, X, reset=False, sparse=True, convert=False)
        return linear_decision_values(X, self.coef_, self.intercept_, finish)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _flattened(X: Any) -> tuple[Any, tuple[int, ...] | None]:
    """Return tensors as flat rows, and their shape. Rows that are flat already have None."""
    if is_frame(X):
        return X, None
    if not hasattr(X, "ndim"):
        X = np.asarray(X)
    if X.ndim <= 2:
        return X, None
    shape = tuple(X.shape[1:])
    return np.asanyarray(X).reshape(X.shape[0], math.prod(shape)), shape
