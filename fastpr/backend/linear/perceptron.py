"""The perceptron's error-correction rule."""

import functools
import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.linear import perceptron as kernels
from ..core.arrays import check_array, csr_parts, sparse_centre, stored_values
from ..core.blocks import fold_blocks, split_rows, split_steps
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    as_array,
    check_choice,
    check_indices,
    check_number,
    check_order,
    check_parameters,
    check_sample_weight,
    check_vector,
    is_sparse,
    readonly,
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, padded, round_up
from ..core.threads import check_cancelled
from ..core.tuning import BLOCK_WORK
from .scaling import Scaling

Rule = Literal["online", "batch"]

# Multiply-adds that are worth a thread in float64 dot products, which are slower than a tile.
DOT_BLOCK_WORK = BLOCK_WORK // 8
# Adding up a dot product's lanes, and comparing it, take as long as so many multiply-adds.
DOT_OVERHEAD = 16
# Each block of the batch rule has a sum as large as the weights, to clear and to add.
MAX_BATCH_RULE_BLOCKS = 16
# A weight that a sparse row meets may miss the cache, which costs so many multiply-adds.
SPARSE_WEIGHT_WORK = 16
# A sparse column this many scaled units from 0 would lose six digits if it were centred lazily.
MAX_LAZY_SHIFT = 1e3
WEIGHTS_OVERFLOWED = "the weights overflowed: X or learning_rate is too large"


class PerceptronEpoch(NamedTuple):
    """What `perceptron_epoch` returns.

    Attributes
    ----------
    weights : ndarray
        The weights after the pass.
    errors : float
        The number of misclassified rows, each counted by its sample weight.
    mean_weights : ndarray of float64
        The mean of the weights after each step. The batch rule has one step.

    Examples
    --------
    >>> from fastpr.backend import perceptron_epoch
    >>> perceptron_epoch([[1.0], [-1.0]], [1, 0], [0.0, 0.0]).mean_weights
    array([1.5, 0.5])
    """

    weights: Array
    errors: float
    mean_weights: Array


def perceptron_epoch(
    X: Any,
    y: ArrayLike,
    weights: ArrayLike,
    *,
    learning_rate: float = 1.0,
    rule: Rule = "online",
    order: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    scale: ArrayLike | None = None,
) -> PerceptronEpoch:
    """Make one pass of error correction, for all classes at once.

    With two classes, one weight vector scores D = w·x + b, and a row whose D is 0
    or of the wrong sign moves it by ``±learning_rate * (x, 1)``. With more, each
    class has a vector. Unless a row's own class scores highest, that vector moves
    toward the row and the highest rival's (the first, in a tie) moves away.

    Parameters
    ----------
    X : array_like or sparse array of shape (n_rows, n_features)
        The rows.
    y : array_like of int, shape (n_rows,)
        Each row's class, counted from 0.
    weights : array_like of shape (n_features + 1,) or (n_classes, n_features + 1)
        The start, with the bias last; it is not changed. A single row means two
        classes. Updates are rounded to float32 if it is float32. Scores are
        always summed in float64.
    learning_rate : float, default=1.0
        The size of a correction.
    rule : {"online", "batch"}, default="online"
        Correct after each row, or once, by the sum over the misclassified rows.
    order : array_like of int, optional
        The rows to visit, in turn. By default, all of them.
    sample_weight : array_like of shape (n_rows,), optional
        Multiplies each row's correction.
    offset, scale : array_like of shape (n_features,), optional
        Train as if on ``(X - offset) * scale``, without forming it.

    Returns
    -------
    PerceptronEpoch
        The new `weights`, the number of `errors`, and the `mean_weights`.

    Examples
    --------
    >>> from fastpr.backend import perceptron_epoch
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1]
    >>> weights, errors, _ = perceptron_epoch(X, y, [1, 1, -1.5], learning_rate=0.2)
    >>> weights, errors
    (array([ 1.2,  1.2, -1.1]), 2.0)
    """
    rows = check_array("X", X, sparse=True)
    n_rows, n_features = rows.shape
    start, is_vector = check_weights("weights", weights, n_features)
    labels = check_indices("y", y, max(len(start), 2), n_rows)
    row_weights = check_sample_weight(sample_weight, n_rows)
    scaling = Scaling(
        np.zeros(n_features) if offset is None else check_vector("offset", offset, n_features),
        np.ones(n_features) if scale is None else check_vector("scale", scale, n_features),
    )
    trainer = PerceptronTrainer(rows, labels, row_weights, scaling, learning_rate, rule)
    result = trainer.epoch(start, check_order(order, n_rows))
    end, errors, mean = result
    return PerceptronEpoch(end[0], errors, mean[0]) if is_vector else result


def check_weights(name: str, value: ArrayLike, n_features: int) -> tuple[Array, bool]:
    """Return weights as a matrix, and whether they were given as one vector."""
    array = as_array(name, value, None)
    is_vector = array.ndim == 1
    if array.ndim and array.shape[-1] != n_features + 1:
        raise ValueError(
            f"{name} must have {n_features + 1} entries in a row, one for each feature "
            f"and then the bias, but has shape {array.shape}"
        )
    return check_parameters(name, array[None] if is_vector else array, n_features + 1), is_vector


def _store_zeros(X: Any, columns: Array) -> Any:
    """Return a CSR array that stores every row of the columns in this mask."""
    if not columns.any():
        return X
    lacking = np.flatnonzero(columns & (np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]))
    if len(lacking) == 0:
        return X
    rows, places = np.nonzero(X[:, lacking].toarray() == 0)
    stored, zeros = X.tocoo(), np.zeros(len(rows), X.dtype)
    cells = np.append(stored.row, rows), np.append(stored.col, lacking[places])
    indices = tuple(index.astype(stored.row.dtype) for index in cells)
    return type(X)((np.append(stored.data, zeros), indices), X.shape)


class PerceptronTrainer:
    """Rows that have passed the checks of `perceptron_epoch`, ready for many epochs."""

    def __init__(
        self, X: Any, y: Array, sample_weight: Array, scaling: Scaling, rate: float, rule: Rule
    ) -> None:
        self.X, self.y, self._sample_weight, self.scaling = X, y, sample_weight, scaling
        self.rate = check_number("learning_rate", rate, 0, strict=True)
        self.online = check_choice("rule", rule, {"online": True, "batch": False})
        offset, scale, fit_intercept = scaling
        if is_sparse(X):
            self.X = X = _store_zeros(X, np.abs(offset * scale) > MAX_LAZY_SHIFT)
            centre = sparse_centre(X, offset)
            self._shift = (offset - centre) * scale
            self._columns = np.column_stack([centre, scale, self._shift])
            self._row_work = X.nnz // max(X.shape[0], 1) + 1
        else:
            self._offset = padded(np.append(offset, -int(fit_intercept)), DOUBLE_LANES, FLOAT64)
            self._scale = padded(np.append(scale, 1), DOUBLE_LANES, FLOAT64)
            self._row_work = X.shape[1]

    def bisector(self, rows: Array, n_classes: int, rng: np.random.Generator) -> Array:
        """Draw one of `rows` for each class, and return weights that pick the nearest.

        With two classes, that is the hyperplane halfway between the two. A class
        without rows, as in a first small batch, starts at zero.
        """
        shuffled = rng.permutation(rows)
        present, first = np.unique(self.y[shuffled], return_index=True)
        patterns = np.zeros((n_classes, self.X.shape[1]))
        patterns[present] = self.scaling.transform(self.X, shuffled[first])
        biases = -np.square(patterns).sum(axis=1) / 2 * self.scaling.fit_intercept
        weights = np.column_stack([patterns, biases])
        return weights[1:] - weights[:1] if n_classes == 2 else weights

    @np.errstate(all="ignore")
    def epoch(self, weights: Array, order: Array) -> PerceptronEpoch:
        """Make one pass from finite weights of shape (n_units, n_features + 1)."""
        width, working = weights.shape[1], padded(weights, DOUBLE_LANES, weights.dtype)
        if self.online:
            errors, step_sum = self._correct(order, working, working)
            end = working[:, :width].copy()
            mean = end - step_sum[:, :width] / max(len(order), 1)
        else:

            def add_up(block: slice) -> tuple[float, Array]:
                change = np.zeros(working.shape)
                return self._correct(order[block], working, change)[0], change

            block_rows = DOT_BLOCK_WORK // (len(weights) * (self._row_work + DOT_OVERHEAD))
            blocks = split_rows(len(order), max(block_rows, len(order) // MAX_BATCH_RULE_BLOCKS))
            errors, change = fold_blocks(add_up, blocks, lambda a, b: (a[0] + b[0], a[1] + b[1]))
            end = weights + change[:, :width].astype(weights.dtype)
            mean = end.astype(FLOAT64)
        if not (math.isfinite(errors) and all_finite(mean)):
            refuse_non_finite(stored_values(self.X), WEIGHTS_OVERFLOWED)
        return PerceptronEpoch(end, errors, mean)

    def _correct(self, order: Array, weights: Array, target: Array) -> tuple[float, Array]:
        """Add the corrections of `weights` to `target`. Return the errors and the `step_sum`."""
        n_units, n_features = len(weights), self.X.shape[1]
        rate = float(weights.dtype.type(self.rate))
        scores = np.full((kernels.ROWS_SCORED, round_up(n_units, DOUBLE_LANES)), -np.inf)
        step_sum = aligned_empty(weights.shape, FLOAT64)
        step_sum.fill(0)

        def run(kernel: Any, row_work: int, *arguments: Any) -> float:
            errors, unit_work = 0.0, row_work + DOT_OVERHEAD
            for steps in split_steps(len(order), n_units * unit_work, kernels.ROWS_SCORED):
                check_cancelled()
                rows = self.y, self._sample_weight, readonly(order[steps]), steps.start
                errors += kernel(*rows, rate, *arguments)
            return errors

        if not is_sparse(self.X):
            z = aligned_empty((kernels.ROWS_SCORED, len(self._offset)), FLOAT64)
            z[:] = -self._offset
            state = kernels.State(weights, target, step_sum, scores, z)
            dense = functools.partial(kernels.dense_epoch, self.X)
            return run(dense, self._row_work, state, self._offset, self._scale), step_sum

        state = kernels.State(weights, target, step_sum, scores, np.empty(n_features))
        # BLAS would add these up in an order that depends on its threads.
        shift, products = self._shift, np.einsum("kj,j->k", weights[:, :n_features], self._shift)
        square_norm = float(np.einsum("j,j", shift, shift))
        lazy = kernels.LazyShift(self._columns, square_norm, np.zeros(n_units), products)
        sparse = functools.partial(kernels.sparse_epoch, csr_parts(self.X))
        flags = self.online, self.scaling.fit_intercept
        errors = run(sparse, SPARSE_WEIGHT_WORK * self._row_work, state, lazy, *flags)
        # In a sum that began at 0, the bias has counted the corrections.
        multiples = lazy.multiples if self.online else target[:, n_features]
        target[:, :n_features] -= np.outer(multiples, shift)
        step_sum[:, :n_features] -= np.outer(step_sum[:, n_features], shift)
        return errors, step_sum
