"""Weighted sums, extremes and products of columns, class by class.

`sample_weight` is empty for all ones, and `labels` for a single class.
"""

import math

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import GROUP_SIZE, MAX_LANES, PANEL_REGISTERS
from .sparse import CSR

# Rows that share one trip of the running moments to memory and back.
ROWS_AT_ONCE = 8
# Packing this many rows takes as long as fetching one.
ROWS_AHEAD = 2

ORIGIN, SUMS, SQUARES, LOWEST, HIGHEST, PRESENT = range(6)
# An ORIGIN of NaN becomes the first value met: measured from one of the rows,
# squares do not cancel far from zero.
UNSEEN = (math.nan, 0.0, 0.0, math.inf, -math.inf, 0.0)


@jit
def group_rows(labels: Array, sample_weight: Array, order: Array, ends: Array) -> None:
    """Sort row numbers by class into `order`, each class starting with its heaviest row.

    `ends` comes in as zeros, and leaves with the end of each class in `order`.
    """
    for label in labels:
        ends[label] += 1
    start = 0
    for label in range(len(ends)):
        start, ends[label] = start + ends[label], start
    for row in range(len(labels)):
        order[ends[labels[row]]] = row
        ends[labels[row]] += 1
    if len(labels) == 0:
        for label in range(len(ends)):
            ends[label] = len(order)
        for row in range(len(order)):
            order[row] = row
    start = 0
    for end in ends:
        for at in range(start, end if len(sample_weight) else 0):
            if sample_weight[order[at]] > sample_weight[order[start]]:
                order[at], order[start] = order[start], order[at]
        start = end


@inline
def _centre(weight: float, origin: float, sums: float, squares: float) -> tuple[float, float]:
    """Return the mean and the scatter, from weighted sums about `origin`."""
    if weight == 0:
        return 0.0, 0.0
    diff = sums / weight
    scatter = squares - sums * diff
    return origin + diff, math.inf if math.isnan(scatter) else max(scatter, 0.0)


@jit
def dense_moments(
    X: Array,
    order: Array,
    ends: Array,
    sample_weight: Array,
    skip_missing: bool,
    running: Array,
    totals: Array,
    out: Array,
) -> bool:
    """Set each class's weight in `totals`, and tell whether all sums are finite.

    out[:, class] gets the present weight, mean, scatter, lowest and highest of each feature.
    `running` has a row for each of ORIGIN to PRESENT, padded to whole vectors.
    """
    like = simd.zeros(np.float64, 1)
    n_features, last, finite = X.shape[1], len(order) - 1, True
    for k in range(len(ends)):
        start = ends[k - 1] if k else 0
        for moment in range(len(running)):
            for at in range(0, n_features, simd.lanes(like)):
                simd.store(running, (moment, at), simd.splat(UNSEEN[moment], like))
        total = 0.0 if len(sample_weight) else float(ends[k] - start)
        for step in range(start, ends[k] if len(sample_weight) else 0):
            total += sample_weight[order[step]]
        for first in range(start, ends[k], ROWS_AT_ONCE):
            for at in range(0, n_features, simd.lanes(like)):
                origin = simd.load(running, (ORIGIN, at), like)
                sums = simd.load(running, (SUMS, at), like)
                squares = simd.load(running, (SQUARES, at), like)
                lowest = simd.load(running, (LOWEST, at), like)
                highest = simd.load(running, (HIGHEST, at), like)
                present = simd.load(running, (PRESENT, at), like)
                for step in range(first, min(first + ROWS_AT_ONCE, ends[k])):
                    simd.prefetch(X, (order[min(step + ROWS_AT_ONCE, last)], at))
                    weight = sample_weight[order[step]] if len(sample_weight) else 1.0
                    x = simd.load(X, (order[step], at), like, n_features - at)
                    origin = simd.where(origin == origin, origin, x)
                    deviation = x - origin
                    if skip_missing:
                        deviation = simd.where(x == x, deviation, 0.0)
                        present += simd.where(x == x, simd.splat(weight, like), 0.0)
                    weighted = deviation * weight
                    sums += weighted
                    squares = simd.fma(weighted, deviation, squares)
                    if weight > 0:
                        lowest, highest = simd.minimum(x, lowest), simd.maximum(x, highest)
                simd.store(running, (ORIGIN, at), origin)
                simd.store(running, (SUMS, at), sums)
                simd.store(running, (SQUARES, at), squares)
                simd.store(running, (LOWEST, at), lowest)
                simd.store(running, (HIGHEST, at), highest)
                simd.store(running, (PRESENT, at), present)
        totals[k] = total
        for j in range(n_features):
            finite &= math.isfinite(running[SUMS, j])
            out[0, k, j] = running[PRESENT, j] if skip_missing else total
            out[1, k, j], out[2, k, j] = _centre(
                out[0, k, j], running[ORIGIN, j], running[SUMS, j], running[SQUARES, j]
            )
            out[3, k, j], out[4, k, j] = running[LOWEST, j], running[HIGHEST, j]
    return finite


@inline
def _pack_residuals(x: Array, mean: Array, root: float, step: int, panels: Array) -> None:
    """Spread (x - mean) * root over panels[:, step], with zeros in the last one's padding."""
    like = simd.convert(simd.zeros(panels, PANEL_REGISTERS), np.float64)
    for panel in range(len(panels)):
        at = panel * simd.lanes(like)
        residual = simd.load(x, at, like, len(x) - at) - simd.load(mean, at, like, len(x) - at)
        simd.store(panels, (panel, step, 0), residual * root)


@inline
def _add_tile(panels: Array, panel: int, top: int, stop: int, out: Array) -> None:
    """Add the products of a panel's features with a group, from feature `top` on."""
    zero = simd.zeros(panels, PANEL_REGISTERS)
    sums, width = simd.registers(GROUP_SIZE, zero), np.uintp(simd.lanes(zero))
    at = panel * simd.lanes(zero)
    for member in range(GROUP_SIZE):
        for lane in range(0, simd.lanes(zero) + 1, simd.CACHE_LINE_BYTES // 8):
            simd.prefetch(out, (top + member, at + lane))
        sums[member] = zero
    for step in range(panels.shape[1]):
        x = simd.load(panels, (panel, step, 0), zero)
        for member in range(GROUP_SIZE):
            feature = np.uintp(min(top + member, stop - 1))
            sums[member] = simd.fma(
                x, panels[feature // width, step, feature % width], sums[member]
            )
    for member in range(GROUP_SIZE):
        if top + member < stop:
            total = simd.convert(sums[member], out)
            total += simd.load(out, (top + member, at), total, stop - at)
            simd.store(out, (top + member, at), total, stop - at)


@inline
def _mirror(out: Array, start: int, stop: int) -> None:
    """Copy rows `start` to `stop` of the lower triangle to the upper one."""
    like = simd.zeros(np.float64, 1)
    square, width = simd.registers(MAX_LANES, like), simd.lanes(like)
    whole = stop - (stop - start) % width
    for column in range(0, whole, width):
        for row in range(max(column + width, start), whole, width):
            for offset in range(width):
                square[offset] = simd.load(out, (row + offset, column), like)
            simd.transpose(square)
            for offset in range(width):
                simd.store(out, (column + offset, row), square[offset])
    for row in range(start, stop):
        for column in range(row - row % width if row < whole else 0, row):
            out[column, row] = out[row, column]


@jit
def add_products(
    X: Array,
    rows: Array,
    labels: Array,
    sample_weight: Array,
    means: Array,
    band: tuple[int, int],
    panels: Array,
    out: Array,
) -> None:
    """Add w (x - mean)(x - mean)ᵀ for each of `rows` to a band of the symmetric matrix `out`.

    The band is the cells whose larger index lies in that range. It starts at a whole
    number of vectors.

    `panels` holds a few centred rows up to the band's end, cut into strips of features:
    (n_strips, n_rows_at_once, lanes). Its dtype is that of the products; `out` is float64.
    """
    (start, stop), depth = band, panels.shape[1]
    for first in range(0, len(rows), depth):
        for step in range(depth):
            # The last rows are filled up with weightless copies.
            row = rows[min(first + step, len(rows) - 1)]
            root = math.sqrt(sample_weight[row]) if len(sample_weight) else 1.0
            root = root if first + step < len(rows) else 0.0
            mean = means[labels[row] if len(labels) else 0]
            row_next = rows[min(first + step + ROWS_AHEAD, len(rows) - 1)]
            for at in range(0, stop, simd.line_length(X)):
                simd.prefetch(X, (row_next, at))
            _pack_residuals(X[row, :stop], mean, root, step, panels)
        for panel in range(len(panels)):
            for top in range(max(panel * panels.shape[2], start), stop, GROUP_SIZE):
                _add_tile(panels, panel, top, stop, out)
    _mirror(out, start, stop)


@jit
def sparse_moments(X: CSR, sample_weight: Array, origin: Array, out: Array) -> None:
    """Update a row of `out` for each column, from its stored values.

    A row has the sums of w * (x - origin) and of its square, the minimum, the
    maximum, and the weight and the number of those values.
    """
    data, indices, indptr = X
    for row in range(len(indptr) - 1):
        weight = sample_weight[row] if len(sample_weight) else 1.0
        for at in range(indptr[row], indptr[row + 1]):
            x, moments = np.float64(data[at]), out[indices[at]]
            deviation = x - origin[indices[at]]
            moments[0] += weight * deviation
            moments[1] += weight * deviation * deviation
            if weight > 0:
                moments[2], moments[3] = min(moments[2], x), max(moments[3], x)
                moments[4] += weight
                moments[5] += 1


@jit
def centre_sums(weight: float, origin: Array, moments: Array) -> None:
    """Turn the sums and squares of `sparse_moments` into means and scatter."""
    for j in range(len(origin)):
        moments[j, 0], moments[j, 1] = _centre(weight, origin[j], moments[j, 0], moments[j, 1])
