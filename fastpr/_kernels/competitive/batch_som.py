"""The batch form of the self-organising map: sums for each unit, and their weighted means."""

from typing import Any

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import GROUP_SIZE, PANEL_REGISTERS
from .som import Grid, neighbourhood


@inline
def _add(table: Array, row: Any, at: int, terms: simd.Vector) -> None:
    left = table.shape[1] - at
    simd.store(table, (row, at), simd.load(table, (row, at), terms, left) + terms, left)


@jit
def add_rows(X: Array, winners: Array, first: int, stop: int, sums: Array, counts: Array) -> None:
    """Add each row to its winner, if that lies from `first` up to `stop`.

    With a count for each feature, NaN is left out.
    """
    like, later = simd.zeros(sums, 1), 0
    for row in range(len(X)):
        if not first <= winners[row] < stop:
            continue
        while later < len(X) - 1 and (later <= row or not first <= winners[later] < stop):
            later += 1
        unit = np.uintp(winners[row])
        if counts.shape[1] < X.shape[1]:
            counts[unit, 0] += 1
        for at in range(0, X.shape[1], simd.lanes(like)):
            simd.prefetch(X, (later, at))
            x = simd.load(X, (row, at), like, X.shape[1] - at)
            _add(sums, unit, at, simd.where(x == x, x, 0.0))
            if counts.shape[1] == X.shape[1]:
                _add(counts, unit, at, simd.where(x == x, simd.splat(1.0, x), 0.0))


@inline
def _blend(shares: Array, sources: Array, values: Array, at: int, out: Any) -> None:
    """Weigh some columns of the sources' `values` by each of a group's rows of `shares`."""
    zero = simd.zeros(values, PANEL_REGISTERS)
    for member in range(GROUP_SIZE):
        out[member] = zero
    for source in range(len(sources)):
        part = simd.load(values, (sources[source], at), zero, values.shape[1] - at)
        for member in range(GROUP_SIZE):
            out[member] = simd.fma(part, shares[member, source], out[member])


@jit
def smooth(
    grid: Grid,
    positions: Array,
    first: int,
    radius: float,
    sources: Array,
    sums: Array,
    counts: Array,
    shares: Array,
    reaches: Array,
    out: Array,
) -> None:
    """Set `out` to the means of the units from `first` on, where any of `sources` reaches them.

    The grid's own positions are scratch space, with a column for each source. So is
    `shares`, which like `reaches` has a row for each unit, in whole groups.
    """
    gathered, n_features = grid[1], out.shape[1]
    for axis in range(len(gathered)):
        for column in range(gathered.shape[1]):
            gathered[axis, column] = positions[sources[min(column, len(sources) - 1)], axis]
    for unit in range(len(shares)):
        neighbourhood(grid, positions[first + min(unit, len(out) - 1)], radius, 1.0, shares[unit])
    like = simd.zeros(sums, PANEL_REGISTERS)
    blends = simd.registers(GROUP_SIZE, like)
    for at in range(0, n_features, simd.lanes(like)):
        for group in range(0, len(out), GROUP_SIZE):
            if at < counts.shape[1]:
                _blend(shares[group:], sources, counts, at, blends)
                for member in range(GROUP_SIZE):
                    reach = blends[member]
                    reach = reach if counts.shape[1] > 1 else simd.splat(simd.total(reach), like)
                    simd.store(reaches, (group + member, 0), reach)
            _blend(shares[group:], sources, sums, at, blends)
            for member in range(GROUP_SIZE):
                unit = group + member
                if unit < len(out):
                    reach = simd.load(reaches, (unit, 0), like)
                    old = simd.load(out, (unit, at), like, n_features - at)
                    mean = simd.where(reach > 0, blends[member] / reach, old)
                    simd.store(out, (unit, at), mean, n_features - at)
