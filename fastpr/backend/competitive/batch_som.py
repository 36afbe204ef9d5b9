"""The batch form of the self-organising map."""

from typing import NamedTuple

import numpy as np

from ..._kernels.competitive import batch_som as kernels
from ..._kernels.simd.tiles import GROUP_SIZE, PANEL_BYTES
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, float_type, readonly
from ..core.chunks import Chunk
from ..core.layout import round_up
from ..core.threads import map_threads, thread_count
from .assign import winners_of

# Multiply-adds worth a thread, and the most neighbourhood weights that one block holds.
BLOCK_WORK = 20_000_000
TABLE_ENTRIES = 50_000
# Values that are worth a second thread to add up.
SHARED_VALUES = 500_000
LANES = PANEL_BYTES // FLOAT64.itemsize


class UnitSums(NamedTuple):
    """The sum of each unit's rows, and their count: for each feature, if any row has gaps."""

    sums: Array
    counts: Array

    def merge(self, other: "UnitSums") -> "UnitSums":
        """Return the sums of both sets of rows."""
        return UnitSums(self.sums + other.sums, self.counts + other.counts)


def unit_sums(part: Chunk, metric: int, prototypes: Array, has_gaps: bool) -> UnitSums:
    """Add up the rows that each unit wins. They are finite, but for NaN if `has_gaps`."""
    X, n_units = part.floats(), len(prototypes)
    totals = UnitSums(
        np.zeros(prototypes.shape), np.zeros((n_units, X.shape[1] if has_gaps else 1))
    )
    winners = winners_of(metric, X, prototypes, ignore_nan=has_gaps)
    # Each unit's rows are added in order by one thread, whichever that is.
    span = -(-n_units // thread_count()) if X.size > SHARED_VALUES else n_units
    map_threads(
        lambda first: kernels.add_rows(X, winners, first, first + span, *totals),
        range(0, n_units, span),
    )
    return totals


def smoothed_means(
    totals: UnitSums,
    prototypes: Array,
    positions: Array,
    period: Array,
    neighborhood: int,
    radius: float,
) -> Array:
    """Return each unit's neighbourhood-weighted mean of the rows. Units that none reaches stay."""
    (n_units, n_features), (sums, counts) = prototypes.shape, totals
    if (
        positions.shape != (n_units, len(period))
        or sums.shape != prototypes.shape
        or counts.shape not in (sums.shape, (n_units, 1))
    ):
        raise ValueError("prototypes_ does not match the map's positions_ and earlier batches")
    # Units without rows add nothing, so the cost is never more than that of a search.
    sources = np.logical_or.reduce(counts, axis=1).nonzero()[0]
    result = np.array(prototypes, float_type(prototypes.dtype), order="C")
    places, n_columns = readonly(positions, FLOAT64), round_up(len(sources), LANES)

    def smooth(units: slice) -> None:
        n_rows = round_up(units.stop - units.start, GROUP_SIZE)
        grid = neighborhood, np.empty((len(period), n_columns)), period
        scratch = np.empty((n_rows, n_columns)), np.empty((n_rows, LANES))
        kernels.smooth(
            grid, places, units.start, radius, sources, sums, counts, *scratch, result[units]
        )

    unit_work = (n_columns + 1) * (n_features + 64)
    most_units = min(BLOCK_WORK // unit_work, TABLE_ENTRIES // (n_columns + LANES))
    map_threads(smooth, split_rows(n_units, most_units))
    return result
