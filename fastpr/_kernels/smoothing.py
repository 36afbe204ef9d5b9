"""The batch form of the self-organising map: sums for each unit, and their weighted means."""

import math
from typing import Any

import numpy as np

from . import simd
from .competitive import Grid, neighbourhood
from .jit import Array, inline, jit
from .tiles import GROUP_SIZE, PANEL_REGISTERS


@jit
def add_rows(X: Array, winners: Array, first: int, stop: int, sums: Array, counts: Array) -> None:
    """Add each row to its winner, if that lies from `first` up to `stop`.

    With a count for each feature, NaN is left out.
    """
    for row in range(len(X)):
        if first <= winners[row] < stop:
            x, unit = X[row], np.uintp(winners[row])
            own_sums, own_counts = sums[unit], counts[unit]
            if len(own_counts) < len(x):
                own_counts[0] += 1
                for feature in range(len(x)):
                    own_sums[feature] += x[feature]
                continue
            for feature in range(len(x)):
                if not math.isnan(x[feature]):
                    own_counts[feature] += 1
                    own_sums[feature] += x[feature]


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
