"""How a map starts: a look at the data, and the first prototypes."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..backend._checks import FLOAT32, FLOAT64, Array, check_finite
from ..backend._mapping import pieces
from ..backend._threads import serial_blas
from ._grid import Grid
from ._scale import check_size

SAMPLE_ROWS = 2000
SAMPLE_VALUES = 400_000
# Beyond this ratio of offset to spread, float32 would lose a map's small updates.
FLOAT32_OFFSET = 100


def has_gaps(X: Array) -> bool:
    """Tell whether X holds NaN. Refuse infinity, and sizes whose squares float64 cannot hold."""
    found, size = False, 0.0
    for _, piece in pieces(X):
        ends = np.array([piece.min(), piece.max()])
        if np.isnan(ends[0]):
            found = True
            ends = np.array(
                [extreme.reduce(piece, axis=None, initial=0) for extreme in (np.fmin, np.fmax)]
            )
        check_finite("X", ends)
        size = max(size, float(np.abs(ends).max()))
    check_size(size)
    return found


class Sample(NamedTuple):
    """Some random rows, with their gaps filled by the features' means, and those means."""

    rows: Array
    mean: Array

    @classmethod
    def draw(cls, X: Array, at_least: int, gaps: bool, rng: np.random.Generator) -> "Sample":
        """Return a sample that is large enough to show the data's shape."""
        count = min(len(X), max(min(SAMPLE_ROWS, SAMPLE_VALUES // X.shape[1]), at_least, 50))
        rows = X[rng.choice(len(X), count, replace=False)].astype(FLOAT64)
        if not gaps:
            return cls(rows, rows.mean(axis=0))
        counts = sum((~np.isnan(piece)).sum(axis=0) for _, piece in pieces(X))
        if not np.all(counts):
            raise ValueError(f"X has only NaN in column {np.argmin(counts)}")
        mean = sum(np.nansum(piece, axis=0, dtype=FLOAT64) for _, piece in pieces(X)) / np.asarray(
            counts
        )
        return cls(np.where(np.isnan(rows), mean, rows), mean)

    def precision(self, dtype: np.dtype) -> np.dtype:
        """Return the dtype for a map of data whose own float type is `dtype`."""
        far = np.abs(self.mean).max() > FLOAT32_OFFSET * np.abs(self.rows - self.mean).max()
        return FLOAT32 if dtype == FLOAT32 and not far else FLOAT64

    def principal_plane(self) -> tuple[Array, Array]:
        """Return the two leading deviations and axes. A missing second one is zero."""
        centred = self.rows - self.mean
        n_rows, n_features = centred.shape
        with serial_blas():
            _, singular, axes = randomized_svd(
                centred, 2, n_oversamples=6, n_iter=4, random_state=0
            )
        deviations, plane = np.zeros(2), np.zeros((2, n_features))
        deviations[: len(singular)], plane[: len(axes)] = singular[:2] / math.sqrt(n_rows), axes[:2]
        signs = np.sign(plane[[0, 1], np.abs(plane).argmax(axis=1)])
        return deviations, plane * signs[:, None]

    def sheet(self, grid: Grid, plane: tuple[Array, Array]) -> Array:
        """Lay the grid on the principal plane, its longer side along the first axis."""
        places = grid.positions()
        spans = np.ptp(places, axis=0)
        longest_first = np.argsort(-spans, kind="stable")
        coordinates = ((places - places.mean(axis=0)) / np.maximum(spans, 1))[:, longest_first]
        deviations, axes = (part[: len(spans)] for part in plane)
        return self.mean + np.einsum("ua,af->uf", 3 * coordinates * deviations, axes)
