"""Rows with a wild value, such as a code for "missing", which must not set a feature's scale.

They are left out of the moments. Their corrections are shortened to a typical row's length,
which changes no sign, so that separable rows are still separated.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import dense_rows
from ..core.blocks import map_blocks
from ..core.checks import FLOAT64, Array, is_sparse, readonly
from ..core.moments import Moments, column_moments
from ..core.tuning import BLOCK_VALUES
from .scaling import Scaling

# A value is wild this many interdecile ranges beyond the deciles: 77 deviations of a Gaussian.
WILD_RANGES = 30
# The deciles are those of a sample of the rows.
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 5, 100
# More wild rows than this share are the nature of the data.
MAX_WILD_SHARE = 0.25

NONE = readonly(np.empty(0, np.intp))


class Outliers(NamedTuple):
    """The rows that have wild values, and the columns that do."""

    rows: Array = NONE
    columns: Array = NONE

    @classmethod
    @np.errstate(all="ignore")
    def find(cls, X: Any, rows: Array, moments: Moments) -> "Outliers":
        """Search some rows of checked X, whose moments these are."""
        size = min(len(rows), MAX_SAMPLE_ROWS)
        if size < MIN_SAMPLE_ROWS:
            return cls()
        sample, columns = X[rows[np.arange(size) * len(rows) // size]], np.arange(X.shape[1])
        if is_sparse(X):
            columns = np.flatnonzero(np.bincount(sample.indices, minlength=1) >= size // 4)
            sample = sample[:, columns].toarray()
        tenth, quarter = max(size // 10, 1), size // 4
        ranks = [tenth, quarter, -1 - quarter, -1 - tenth]
        low, first_quartile, third_quartile, high = np.sort(sample, axis=0)[ranks].astype(FLOAT64)
        low, high = low - WILD_RANGES * (high - low), high + WILD_RANGES * (high - low)
        beyond = (moments.lowest[columns] < low) | (moments.highest[columns] > high)
        # Where most rows agree, as in a dark pixel, the others are the signal.
        wild = beyond & (first_quartile < third_quartile)
        if not wild.any():
            return cls()
        columns, low, high = columns[wild], low[wild], high[wild]

        def is_wild(block: slice) -> Array:
            values = _cells(X, rows[block], columns)
            return ((values < low) | (values > high)).any(axis=1)

        found = rows[map_blocks(is_wild, len(rows), BLOCK_VALUES // len(columns))]
        return cls(found, columns) if len(found) <= MAX_WILD_SHARE * len(rows) else cls()

    def left_out(self, X: Any, sample_weight: Array, moments: Moments) -> tuple[Array, Moments]:
        """Return the weights and the moments without these rows."""
        weights = self._scaled(sample_weight, X.shape[0], 0.0)
        return weights, column_moments(X, weights) if len(self.rows) else moments

    @np.errstate(all="ignore")
    def shortened(self, X: Any, sample_weight: Array, scaling: Scaling, radius: float) -> Array:
        """Return weights that bring these rows, once scaled, to a length of about `radius`."""
        if len(self.rows) == 0:
            return sample_weight
        offset, scale = scaling.offset[self.columns], scaling.scale[self.columns]
        lengths = np.abs((_cells(X, self.rows, self.columns) - offset) * scale).max(axis=1)
        return self._scaled(sample_weight, X.shape[0], radius / (radius + lengths))

    def _scaled(self, sample_weight: Array, n_rows: int, factors: Array | float) -> Array:
        if len(self.rows) == 0:
            return sample_weight
        weights = sample_weight.copy() if len(sample_weight) else np.ones(n_rows)
        weights[self.rows] *= factors
        return readonly(weights)


def _cells(X: Any, rows: Array, columns: Array) -> Array:
    return (
        dense_rows(X[rows][:, columns], slice(None)) if is_sparse(X) else X[np.ix_(rows, columns)]
    )
