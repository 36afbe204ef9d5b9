"""The perceptron's error-correction rule."""

import functools
import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.linear import perceptron as kernels
from ..core.arrays import check_array, csr_parts, stored_values
from ..core.blocks import split_rows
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
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, padded, round_up
from ..core.threads import map_threads

Rule = Literal["online", "batch"]
IS_ONLINE = {"online": True, "batch": False}

# Multiply-adds in a block of the batch rule, and a cap on the blocks' sums in memory.
BLOCK_WORK = 2_000_000
MAX_BLOCKS = 16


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
    trainer = PerceptronTrainer(
        rows,
        check_indices("y", y, max(len(start), 2), n_rows),
        check_sample_weight(sample_weight, n_rows),
        None if offset is None else check_vector("offset", offset, n_features),
        None if scale is None else check_vector("scale", scale, n_features),
    )
    end, errors, mean = trainer.epoch(
        start,
        check_order(order, n_rows),
        check_number("learning_rate", learning_rate, 0, strict=True),
        check_choice("rule", rule, IS_ONLINE),
    )
    return (
        PerceptronEpoch(end[0], errors, mean[0])
        if is_vector
        else PerceptronEpoch(end, errors, mean)
    )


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


class Room(NamedTuple):
    """The arrays that a kernel works in. Making them takes longer than a small pass."""

    weights: Array
    lag: Array
    scores: Array
    z: Array


class PerceptronTrainer:
    """Rows that have passed the checks of `perceptron_epoch`, ready for many passes."""

    def __init__(
        self, X: Any, y: Array, sample_weight: Array, offset: Array | None, scale: Array | None
    ) -> None:
        self._X, self._y, self._sample_weight = X, y, sample_weight
        n_rows, n_features = X.shape
        offset = np.zeros(n_features) if offset is None else offset
        scale = np.ones(n_features) if scale is None else scale
        self._sparse = is_sparse(X)
        if self._sparse:
            # Only a column without zeros can lie far from the origin compared
            # with its spread. Centring it in place avoids the cancellation.
            full = np.bincount(X.indices, minlength=n_features) == n_rows
            self._shift = np.where(full, 0, offset * scale)
            self._columns = np.column_stack([np.where(full, offset, 0), scale, self._shift])
            self._row_work = X.nnz // max(n_rows, 1) + 1
        else:
            self._offset = padded(np.append(offset, -1), DOUBLE_LANES, FLOAT64)
            self._scale = padded(np.append(scale, 1), DOUBLE_LANES, FLOAT64)
            self._row_work = n_features
        self._room: Room | None = None

    @np.errstate(all="ignore")
    def epoch(
        self, weights: Array, order: Array, learning_rate: float, online: bool
    ) -> PerceptronEpoch:
        """Make one pass from finite weights of shape (n_vectors, n_features + 1).

        Every pass of one trainer must have the same shape and dtype of weights.
        """
        width = weights.shape[1]
        rate = float(weights.dtype.type(learning_rate))
        room = self._room = self._room or self._make_room(weights)
        working = room.weights
        working[:, :width] = weights
        if online:
            errors = self._pass(order, rate, working, working, room)
            end = working[:, :width].copy()
            mean = end - room.lag[:, :width] / max(len(order), 1)
        else:

            def add_up(block: slice) -> tuple[float, Array]:
                change = np.zeros(working.shape)
                own_room = self._make_room(weights)
                return self._pass(order[block], rate, working, change, own_room), change

            block_rows = BLOCK_WORK // (len(weights) * (self._row_work + 16))
            parts = map_threads(
                add_up, split_rows(len(order), max(block_rows, len(order) // MAX_BLOCKS))
            )
            errors = sum(part[0] for part in parts)
            change = functools.reduce(np.add, (part[1] for part in parts))
            end = weights + change[:, :width].astype(weights.dtype)
            mean = end.astype(FLOAT64)
        if not (math.isfinite(errors) and all_finite(mean)):
            refuse_non_finite(
                stored_values(self._X), "the weights overflowed: X or learning_rate is too large"
            )
        return PerceptronEpoch(end, errors, mean)

    def _make_room(self, weights: Array) -> Room:
        working = padded(weights, DOUBLE_LANES, weights.dtype)
        scores = np.full((kernels.ROWS_AT_ONCE, round_up(len(weights), DOUBLE_LANES)), -np.inf)
        if self._sparse:
            z = np.empty(self._X.shape[1])
        else:
            z = aligned_empty((kernels.ROWS_AT_ONCE, len(self._offset)), FLOAT64)
            z[:] = -self._offset
        return Room(working, aligned_empty(working.shape, FLOAT64), scores, z)

    def _pass(self, order: Array, rate: float, weights: Array, target: Array, room: Room) -> float:
        _, lag, scores, z = room
        lag.fill(0)
        lesson, learner = (self._y, self._sample_weight, rate), (weights, target, lag, scores)
        if not self._sparse:
            return kernels.dense_pass(self._X, order, lesson, learner, self._offset, self._scale, z)

        bias = self._X.shape[1]
        shift, online = self._shift, target is weights
        drift = np.zeros(len(weights))
        overlap = weights[:, :bias] @ shift
        errors = kernels.sparse_pass(
            csr_parts(self._X),
            order,
            lesson,
            learner,
            self._columns,
            z,
            drift,
            overlap,
            float(shift @ shift),
            online,
        )
        target[:, :bias] -= np.outer(drift if online else target[:, bias], shift)
        lag[:, :bias] -= np.outer(lag[:, bias], shift)
        return errors
