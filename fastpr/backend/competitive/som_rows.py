"""What a map makes of its rows: empty ones, directions, far columns and wild values."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import stored_values
from ..core.checks import (
    FLOAT64,
    MAX_SCALE,
    MIN_SCALE,
    Array,
    check_size,
    extremes,
    is_sparse,
    readonly,
)
from ..core.chunks import UNWEIGHTED, Chunk, Chunks
from .outliers import known_medians

# A column this many of its spans from zero would lose digits in sums.
MAX_UNSHIFTED_SPANS = 1e4
# A value is wild if it lies this many times farther from the median than all but a few rows do.
WILD_FACTOR, FENCE_SAMPLE_ROWS, MAX_WILD_SAMPLE_ROWS = 100, 200, 2
# Counts of rows must stay far inside int64.
MAX_COUNTED_ROWS = 2**40


class Survey(NamedTuple):
    """What one look at every value tells."""

    has_missing: bool
    size: float  # the largest magnitude
    n_rows: int  # those that are not empty, and have some weight
    usable: Any = slice(None)  # an index of those rows
    weights: Array = UNWEIGHTED  # theirs

    @property
    def n_counted(self) -> int:
        """The rows that these stand for: more, if the weights are whole and the least is 1."""
        weights = self.weights
        if len(weights) and weights.min() == 1 and not (weights % 1).any():
            return int(min(weights.sum(), MAX_COUNTED_ROWS))
        return self.n_rows

    @property
    def weight(self) -> float:
        """The total weight."""
        return float(self.weights.sum()) if len(self.weights) else self.n_rows

    def weighted_counts(self, labels: Array, n_labels: int) -> Array:
        """Return the weight of each label's usable rows, given the labels of all rows."""
        return np.bincount(
            labels[self.usable], self.weights if len(self.weights) else None, n_labels
        )

    def merge(self, other: "Survey") -> "Survey":
        """Return the survey of both chunks."""
        return Survey(
            self.has_missing or other.has_missing,
            max(self.size, other.size),
            self.n_rows + other.n_rows,
        )


def survey_rows(chunks: Chunks, metric: str) -> Survey:
    """Survey X. Refuse infinity, and sizes whose squares float64 cannot hold."""
    survey = chunks.reduce(_survey, Survey.merge, metric)
    if math.isinf(survey.size):
        raise ValueError("X contains infinity")
    check_size(survey.size)
    weights = chunks.weights()
    if len(weights) and not MIN_SCALE < weights.max() < MAX_SCALE:
        raise ValueError("sample_weight is too large or too small to add up in float64")
    if survey.n_rows == chunks.shape[0] and weights.all():
        return survey._replace(weights=weights) if len(weights) else survey
    usable = np.flatnonzero(np.asarray(chunks.join(is_usable, bool, metric)))
    return survey._replace(
        n_rows=len(usable), usable=usable, weights=weights[usable] if len(weights) else weights
    )


def _survey(chunk: Chunk, metric: str) -> Survey:
    values, n_rows = stored_values(chunk.X), chunk.X.shape[0]
    lowest, highest = map(float, extremes(values)) if values.size else (0.0, 0.0)
    if has_missing := math.isnan(lowest):
        if is_sparse(chunk.X):
            raise ValueError("a sparse X must not contain NaN; missing values need a dense X")
        lowest, highest = (float(end.reduce(values, None, initial=0)) for end in (np.fmin, np.fmax))
    if has_missing or metric == "cosine":
        n_rows -= np.count_nonzero(empty_rows(chunk.X, metric))
    return Survey(has_missing, max(-lowest, highest), int(n_rows))


def empty_rows(X: Any, metric: str) -> Array:
    """Tell which rows say nothing: those of only NaN and, for a cosine, those of no direction."""
    if metric == "cosine":
        return direction_scales(X) == 0
    return np.zeros(X.shape[0], bool) if is_sparse(X) else np.isnan(X).all(axis=1)


def is_usable(chunk: Chunk, metric: str) -> Array:
    """Tell which rows are not empty, and have some weight."""
    known = ~empty_rows(chunk.X, metric)
    return known & (chunk.weights > 0) if len(chunk.weights) else known


@np.errstate(over="ignore")
def direction_scales(X: Any) -> Array:
    """Return what brings each row to length 1, or 0. NaN counts as a value of the usual size."""
    if is_sparse(X):
        squares = X.astype(FLOAT64, copy=False).power(2).sum(axis=1)
    else:
        squares = np.einsum("ij,ij->i", X, X, dtype=FLOAT64, casting="unsafe")
        if len(gappy := np.flatnonzero(np.isnan(squares))):
            rows = np.square(X[gappy], dtype=FLOAT64)
            n_known = np.maximum(np.count_nonzero(rows == rows, axis=1), 1)
            squares[gappy] = np.nansum(rows, axis=1) * X.shape[1] / n_known
    return readonly(np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0))


def training_rows(X: Array, metric: str, fence: Array | None = None) -> Array:
    """Return the dense rows that are not empty, as directions for a cosine, inside a fence."""
    X = X[~empty_rows(X, metric)]
    return X * direction_scales(X)[:, None] if metric == "cosine" else clipped(X, fence)


def far_origin(rows: Array) -> Array | None:
    """Return the middle of each column that is constant or far from zero, and 0 for the others.

    Sums about this point keep their digits, and a constant's mean is exact. None is all zeros.
    """
    lowest, highest = np.fmin.reduce(rows), np.fmax.reduce(rows)
    far = np.abs(lowest) > MAX_UNSHIFTED_SPANS * (highest - lowest)
    return np.where(far, lowest + (highest - lowest) / 2, 0).astype(FLOAT64) if far.any() else None


def find_fence(chunks: Chunks, size: float, sample: Array) -> Array | None:
    """Return each column's bounds, as (2, n_features), if X has wild values beyond them.

    Through the neighbourhood, one such value would drag every unit away from the other rows.
    """
    rows = sample[:FENCE_SAMPLE_ROWS]
    if len(rows) <= 2 * MAX_WILD_SAMPLE_ROWS:
        return None
    median = known_medians(rows[: FENCE_SAMPLE_ROWS // 8])
    farthest = np.fmax.reduce(np.abs(rows - median), axis=1, initial=0)
    reach = WILD_FACTOR * np.sort(farthest)[-1 - MAX_WILD_SAMPLE_ROWS]
    if reach == 0 or size + np.fmax.reduce(np.abs(median)) <= reach:
        return None
    fence = np.where(np.isnan(median), [[-2 * size], [2 * size]], [median - reach, median + reach])
    return fence if chunks.reduce(_crosses, max, fence) else None


def _crosses(chunk: Chunk, fence: Array) -> bool:
    X = chunk.X if chunk.weights.all() else chunk.X[chunk.weights > 0]
    if X.shape[0] == 0:
        return False
    if is_sparse(X):
        return bool((clipped(X, fence).data != X.data).any())
    return bool((np.fmin.reduce(X) < fence[0]).any() or (np.fmax.reduce(X) > fence[1]).any())


def clipped(X: Any, fence: Array | None) -> Any:
    """Return X, or a copy whose stored values lie inside the fence."""
    if fence is None:
        return X
    if is_sparse(X):
        return type(X)((np.clip(X.data, *fence[:, X.indices]), X.indices, X.indptr), X.shape)
    return np.clip(X, *fence)
