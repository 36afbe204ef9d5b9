"""Copies of some of a table's columns. Values come as their bits, so any type will do."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit

# Rows that share one reading of the column numbers.
ROWS_AT_ONCE = 8
# Values that are still in the first-level cache when their check is done.
CHECKED_AT_ONCE = 1024


@inline
def _all_finite(values: Array, start: int, stop: int, exponent: Array) -> bool:
    """Test the bits of floats against a full `exponent`, which is empty for integers."""
    found = False
    if len(exponent):
        full = exponent[0]
        for at in range(start, stop):
            found |= values[np.uintp(at)] & full == full
    return not found


@inline
def _move_lines(values: Array, exponent: Array, sources: Array, targets: Array, out: Array) -> bool:
    n_rows, n_moved, finite = out.shape[1], 0, True
    for column in range(len(values) // n_rows):
        is_moved, first = n_moved < len(sources) and sources[n_moved] == column, column * n_rows
        for start in range(0, n_rows, CHECKED_AT_ONCE):
            stop = min(start + CHECKED_AT_ONCE, n_rows)
            if is_moved:
                line = out[targets[n_moved]]
                for row in range(start, stop):
                    line[np.uintp(row)] = values[np.uintp(first + row)]
            finite &= _all_finite(values, first + start, first + stop, exponent)
        n_moved += is_moved
    return finite


@inline
def _move_run(values: Array, source: int, step: int, length: int, out: Array, target: int) -> None:
    """Copy `length` neighbouring columns to each row of `out`, from rows `step` apart."""
    like = simd.convert(simd.zeros(np.float64, 1), out)
    width = simd.lanes(like)
    if length < width:
        for at in range(length):
            for row in range(len(out)):
                out[row, np.uintp(target + at)] = values[np.uintp(source + row * step + at)]
        return
    for start in range(0, length, width):
        # The last vector overlaps the one before.
        at = min(start, length - width)
        for row in range(len(out)):
            simd.store(out, (row, target + at), simd.load(values, source + row * step + at, like))


@jit
def move_columns(
    values: Array, by_columns: bool, exponent: Array, sources: Array, targets: Array, out: Array
) -> bool:
    """Set out[:, targets] to the columns `sources`, and tell whether all `values` are finite.

    Both sets of numbers rise. `values` has as many rows as `out`, end to end. If
    `by_columns`, it has whole columns instead, and `out` is transposed.
    """
    if by_columns:
        return _move_lines(values, exponent, sources, targets, out)
    n_features, finite = len(values) // len(out), True
    n_rows = max(CHECKED_AT_ONCE // n_features, ROWS_AT_ONCE)
    for first in range(0, len(out), n_rows):
        rows, start, run = out[first : first + n_rows], first * n_features, 0
        finite &= _all_finite(values, start, start + len(rows) * n_features, exponent)
        for end in range(1, len(sources) + 1):
            length = end - run
            if (
                end == len(sources)
                or sources[end] - sources[run] > length
                or targets[end] - targets[run] > length
            ):
                _move_run(values, start + sources[run], n_features, length, rows, targets[run])
                run = end
    return finite
