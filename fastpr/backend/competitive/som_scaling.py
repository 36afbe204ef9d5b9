"""From the user's columns to those in which a map measures distances, and back.

A column of categories comes as their numbers, and becomes a 0/1 indicator for each.
Every column is then shifted and multiplied.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import dense_rows, float_block
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, float_type, is_sparse
from ..core.chunks import (
    CHUNK_VALUES,
    CONVERTED_VALUES,
    Chunk,
    ChunkCache,
    Chunks,
    Result,
    is_mapped,
)
from ..core.layout import ceil_div
from ..core.moments import ClassMoments, class_moments, column_moments
from .outliers import known_medians
from .som_rows import (
    FENCE_SAMPLE_ROWS,
    MAX_WILD_SAMPLE_ROWS,
    direction_scales,
    empty_rows,
)

# A column whose mean is more deviations than this from zero is centred, to keep its digits.
MAX_UNCENTRED_DEVIATIONS = 100
# A column of weight 0 gets this share of the others' spread: it is trained, but picks no winner.
UNHEEDED_SPREAD = 2.0**-40
# A stream is scaled anew when some column's factor is off by this ratio.
MAX_FACTOR_DRIFT = 1.1
# A value this many times farther from its median than all but a few would flatten its column.
FLATTENING_FACTOR = 10


def with_indicators(X: Any, n_categories: Array) -> Any:
    """Replace each column of categories by indicators. They are NaN unless it names one."""
    if not n_categories.any():
        return X
    widths = np.maximum(n_categories, 1)
    wide = np.repeat(dense_rows(X, slice(None)).astype(float_type(X.dtype)), widths, axis=1)
    for stop, count in zip(widths.cumsum(), n_categories, strict=True):
        block = wide[:, stop - count : stop]
        block[:] = np.where(block >= 0, block == np.arange(count), np.nan)
    return wide


def known_moments(chunk: Chunk) -> ClassMoments:
    """Return the moments of the values that are not missing, as those of one class."""
    if not is_sparse(chunk.X):
        weights = chunk.weights if len(chunk.weights) else None
        return class_moments(chunk.X, None, weights, skip_missing=True)
    weight, *columns = column_moments(chunk.X, chunk.weights)
    return _moments(np.array([np.full(chunk.X.shape[1], weight), *columns])[:, None], weight)


def usual_moments(chunks: Chunks) -> ClassMoments:
    """Return the `known_moments` of a table, without the wild values of each dense column."""
    moments, weights = chunks.reduce(known_moments, ClassMoments.merge), chunks.weights()
    usable = np.flatnonzero(weights) if len(weights) else range(chunks.shape[0])
    if is_sparse(chunks.X) or len(usable) <= 4 * MAX_WILD_SAMPLE_ROWS:
        return moments
    sample = chunks.dense(np.asarray(usable[:: ceil_div(len(usable), FENCE_SAMPLE_ROWS)]))
    median = known_medians(sample)
    away = np.nan_to_num(np.abs(sample - median))
    reach = FLATTENING_FACTOR * np.sort(away, axis=0)[-1 - MAX_WILD_SAMPLE_ROWS]
    # Where most rows agree, the others are the signal.
    reach[(4 * np.count_nonzero(away, axis=0) < len(away)) | (reach == 0)] = np.inf
    if not (np.maximum(moments.highest[0] - median, median - moments.lowest[0]) > reach).any():
        return moments
    return chunks.reduce(_moments_within, ClassMoments.merge, median, reach)


def _moments_within(chunk: Chunk, median: Array, reach: Array) -> ClassMoments:
    X = np.where(np.abs(chunk.X - median) > reach, np.nan, chunk.X)
    return known_moments(chunk._replace(X=X))


def _moments(columns: Any, weight: float) -> ClassMoments:
    width = columns[0].shape[1]
    return ClassMoments._make([np.array([weight], FLOAT64), *columns, np.empty((0, width, width))])


class Scaling(NamedTuple):
    """What is done to the columns of a table: (indicators - centre) * factor."""

    n_categories: Array  # (n_features,): 0 for a column of numbers
    centre: Array  # (n_columns,)
    factor: Array  # (n_columns,)

    @classmethod
    def of(
        cls,
        moments: ClassMoments,
        n_categories: Array,
        weights: Array,
        standardize: bool,
        metric: str,
    ) -> "Scaling":
        """Return the scaling under which each feature counts in a distance by its weight.

        The indicators of a feature are standardised together, to a total variance of 1.
        """
        moments.check_squares()
        feature = np.repeat(np.arange(len(weights)), np.maximum(n_categories, 1))
        mean, spread = moments.mean[0], np.sqrt(np.bincount(feature, moments.variance[0]))
        divisor = np.where(spread > 0, spread, 1)
        factor = weights if metric == "manhattan" else np.sqrt(weights)
        factor = factor / divisor if standardize else factor
        total = np.hypot.reduce(factor * spread) or 1
        if metric == "cosine" and standardize:
            # A usual row then has a prototype's length, which so comes back at a usual size.
            factor, total = factor / total, 1
        factor = np.where(weights > 0, factor, UNHEEDED_SPREAD * total / divisor)
        far = np.abs(mean) > MAX_UNCENTRED_DEVIATIONS * spread[feature]
        far &= n_categories[feature] == 0
        centred = (standardize | (weights[feature] == 0)) if metric == "cosine" else far
        return cls(n_categories, np.where(centred, mean, 0), factor[feature])

    def rows(self, X: Any) -> Any:
        """Return checked rows in the map's scale."""
        return self.apply(with_indicators(X, self.n_categories))

    @np.errstate(over="ignore")
    def apply(self, X: Any) -> Any:
        """Shift and multiply rows that have their indicators. Sparse ones stay sparse."""
        dtype = float_type(X.dtype)
        if is_sparse(X):
            X = (X - type(X)(np.ones((X.shape[0], 1))) @ type(X)(self.centre[None])).tocsr()
            X.sort_indices()
            data = (X.data * self.factor[X.indices]).astype(dtype)
            return type(X)((data, X.indices, X.indptr), X.shape)
        out = np.empty(X.shape, dtype)
        if self.centre.any():
            X = np.subtract(X, self.centre, out=out, casting="unsafe")
        return float_block(np.multiply(X, self.factor, out=out, casting="unsafe"))

    def undo(self, points: Array) -> Array:
        """Return points of the map in the user's units: as float64, if that keeps more digits."""
        dtype = FLOAT64 if self.centre.any() else points.dtype
        return np.asarray(points / self.factor + self.centre, dtype)

    def is_near(self, other: "Scaling") -> bool:
        """Tell whether a map may go on with this scaling, where the other is the right one."""
        if not np.array_equal(self.n_categories, other.n_categories):
            return False
        drifts = np.abs(np.log(self.factor / other.factor)) > np.log(MAX_FACTOR_DRIFT)
        return not (drifts | ((self.centre == 0) != (other.centre == 0))).any()


def widened(values: Array, before: Array, after: Array, factor: int = 0) -> Array:
    """Insert columns for new categories: the last of the same feature, times `factor`."""
    stops = np.maximum(before, 1).cumsum().repeat(after - before)
    return np.insert(values, stops, values[..., stops - 1] * factor, axis=-1)


def widened_moments(moments: ClassMoments, before: Array, after: Array) -> ClassMoments:
    """Return the moments with room for more categories, which no row so far has had."""
    with np.errstate(invalid="ignore"):  # the extremes of no values are infinite
        columns = [widened(part, before, after, part is moments.present) for part in moments[1:6]]
    return _moments([np.where(np.isnan(part), 0, part) for part in columns], moments.weight[0])


def with_labels(n_classes: int, size: float, metric: str, X: Any, y: Array) -> Any:
    """Append an indicator of this size for each class. An empty row stays empty."""
    from scipy import sparse

    dtype, is_empty = float_type(X.dtype), empty_rows(X, metric)
    # A cosine map shortens the whole row, so a long row gets a long label.
    lengths = 1 / np.where(is_empty, np.inf, direction_scales(X)) if metric == "cosine" else 1
    values = (np.ones(len(y)) * size * lengths).astype(dtype)
    labels = sparse.csr_array((values, y, np.arange(len(y) + 1)), (len(y), n_classes))
    if is_sparse(X):
        return sparse.csr_array(sparse.hstack([X, labels], "csr"))
    both = np.hstack([X, labels.toarray()], dtype=dtype)
    both[is_empty] = 0 if metric == "cosine" else np.nan
    return float_block(both)


class ConvertedChunks(Chunks):
    """The chunks of another table, which ``convert(X, y)`` changes as they are read."""

    def __init__(
        self, source: Chunks, convert: Callable[[Any, Any], Any], width: int, y: Any = None
    ) -> None:
        self._source, self._convert, self._y = source, convert, y
        self.X, self.shape = source.X, (source.shape[0], width)

    def held(self) -> Chunks:
        """Return the same chunks, converted once and for all if that takes little more memory."""
        X = self.X
        if not is_sparse(X) and (
            is_mapped(X)
            or not isinstance(X, np.ndarray)
            or math.prod(self.shape) > max(2 * X.size, CHUNK_VALUES)
        ):
            return self
        return Chunks(*self.take(), self._y)

    def _visitor(self, function: Callable[..., Any], merge: Callable[..., Any]) -> Any:
        return functools.partial(_visit_parts, self._convert, self.shape[1], function, merge)

    def reduce(
        self, function: Callable[..., Result], merge: Callable[[Result, Result], Result], *args: Any
    ) -> Result:
        """Merge ``function(chunk, *args)`` over the chunks, in order."""
        return self._source.reduce(self._visitor(function, merge), merge, *args)

    def join(self, function: Callable[..., Array], dtype: Any, *args: Any) -> Any:
        """Return ``function(chunk, *args)``, a number for each row, for all rows."""
        return self._source.join(self._visitor(function, np.append), dtype, *args)

    def take(self, rows: Any = slice(None)) -> tuple[Any, Array]:
        """Return some rows and their weights."""
        X, weights = self._source.take(rows)
        return self._convert(X, None if self._y is None else self._y[rows]), weights

    def weights(self) -> Array:
        """Return all the rows' weights."""
        return self._source.weights()


def _visit_parts(
    convert: Callable[[Any, Any], Any],
    width: int,
    function: Callable[..., Result],
    merge: Callable[[Result, Result], Result],
    chunk: Chunk,
    *args: Any,
) -> Result:
    X, weights, y, cache = chunk
    parts = split_rows(X.shape[0], X.shape[0] if is_sparse(X) else CONVERTED_VALUES // width)

    def visit(rows: slice) -> Result:
        labels, own = None if y is None else y[rows], cache if len(parts) == 1 else ChunkCache()
        return function(Chunk(convert(X[rows], labels), weights[rows], labels, own), *args)

    return functools.reduce(merge, map(visit, parts))
