"""The batch form of the self-organising map."""

import copy
from typing import NamedTuple

import numpy as np

from .._kernels import competitive as kernels
from ._assignment import Assignment
from ._checks import FLOAT64, Array, frozen
from ._competitive import check_grid
from ._layout import DOUBLE_LANES, padded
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


class Smoother:
    """Takes neighbourhood-weighted means over a grid."""

    def __init__(self, neighborhood: int, positions: Array, period: Array) -> None:
        self._grid = (neighborhood, *check_grid(positions, period, len(positions), DOUBLE_LANES))

    def means(self, totals: UnitSums, radius: float, prototypes: Array) -> Array:
        """Return each unit's weighted mean of the rows. Units that none reaches stay."""
        hit = np.flatnonzero(totals.counts.any(axis=1))
        shape, positions, period = self._grid
        sums, counts = totals if len(hit) == len(prototypes) else (part[hit] for part in totals)
        # Units without rows add nothing, so the cost is never more than that of a search.
        sources = padded(positions[:, hit], DOUBLE_LANES, FLOAT64, np.nan)
        result = prototypes.astype(FLOAT64)

        def smooth(units: slice) -> None:
            table = np.empty((units.stop - units.start, sources.shape[1]))
            kernels.neighbourhood_table(
                (shape, sources, period), positions, units.start, radius, table
            )
            shares = table[:, : len(hit)]
            reach = shares @ counts
            np.divide(shares @ sums, reach, out=result[units], where=reach > 0)

        unit_work = (len(hit) + 1) * (prototypes.shape[1] + 64)
        most_units = min(BLOCK_WORK // unit_work, TABLE_ENTRIES // (len(hit) + 1))
        with serial_blas():
            map_threads(smooth, split_rows(len(result), most_units))
        return result
