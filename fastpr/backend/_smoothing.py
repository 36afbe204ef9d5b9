"""The batch form of the self-organising map."""

import copy
from typing import NamedTuple

import numpy as np

from .._kernels import competitive as kernels
from .._kernels.tiles import PANEL_BYTES
from ._assignment import Assignment
from ._checks import FLOAT64, Array, frozen
from ._layout import round_up
from ._mapping import rows_with_gaps, winners_of
from ._parts import UNWEIGHTED, Part
from ._threads import map_threads, serial_blas, split_rows

# Multiply-adds worth a thread, and the most neighbourhood weights that one block holds.
BLOCK_WORK = 20_000_000
TABLE_ENTRIES = 250_000


class UnitSums(NamedTuple):
    """The sum of each unit's rows, and their count: for each feature, if any row has gaps."""

    sums: Array
    counts: Array

    def merge(self, other: "UnitSums") -> "UnitSums":
        """Return the sums of both sets of rows."""
        return UnitSums(self.sums + other.sums, self.counts + other.counts)


def unit_sums(part: Part, metric: int, prototypes: Array, has_gaps: bool) -> UnitSums:
    """Add up the rows that each unit wins. They are finite, but for NaN if `has_gaps`."""
    X = part.floats()
    assignment = Assignment(metric, len(X), prototypes.shape, bounded=False)
    if not (has_gaps and len(rows_with_gaps(X))):
        sums, counts = assignment.update(X, UNWEIGHTED, prototypes)
        return UnitSums(sums, counts[:, None])
    assignment.labels[:] = winners_of(metric, X, prototypes, ignore_nan=True)
    counting, known = copy.deepcopy(assignment), ~np.isnan(X)
    return UnitSums(
        assignment.add_up(frozen(np.where(known, X, 0)), UNWEIGHTED).sums,
        counting.add_up(frozen(known, X.dtype), UNWEIGHTED).sums,
    )


def smoothed_means(
    totals: UnitSums,
    prototypes: Array,
    positions: Array,
    period: Array,
    neighborhood: int,
    radius: float,
) -> Array:
    """Return each unit's neighbourhood-weighted mean of the rows. Units that none reaches stay."""
    if positions.shape != (len(totals.counts), len(period)):
        raise ValueError("positions_ must have a row for each prototype")
    # Units without rows add nothing, so the cost is never more than that of a search.
    sums, counts = totals
    sources = counts.any(axis=1).nonzero()[0]
    if 4 * len(sources) < 3 * len(counts):
        sums, counts = sums.take(sources, axis=0), counts.take(sources, axis=0)
    else:
        sources = np.arange(len(counts))
    result, places = prototypes.copy(), frozen(positions, FLOAT64)

    def smooth(units: slice) -> None:
        table = np.empty((units.stop - units.start, round_up(len(sources), PANEL_BYTES // 8)))
        grid = neighborhood, np.empty((len(period), table.shape[1])), period
        kernels.neighbourhood_table(grid, places, sources, units.start, radius, table)
        shares = table[:, : len(sources)]
        reach = shares @ counts
        np.divide(shares @ sums, reach, out=result[units], where=reach > 0)

    unit_work = (len(sources) + 1) * (prototypes.shape[1] + 64)
    most_units = min(BLOCK_WORK // unit_work, TABLE_ENTRIES // (len(sources) + 1))
    with serial_blas():
        map_threads(smooth, split_rows(len(result), most_units))
    return result
