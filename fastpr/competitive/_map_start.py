"""How a map starts: a look at the data, and the first prototypes."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..backend.core import (
    FLOAT32,
    FLOAT64,
    Array,
    Chunk,
    Chunks,
    ClassMoments,
    check_size,
    class_moments,
    extremes,
    serial_blas,
)
from ._grid import Grid

SAMPLE_ROWS = 2000
SAMPLE_VALUES = 400_000
# Beyond this ratio of offset to spread, float32 would lose a map's small updates.
FLOAT32_OFFSET = 100
# Up to here the exact principal axes are quicker than estimates.
EXACT_PLANE_FEATURES = 64


def has_gaps(chunks: Chunks) -> bool:
    """Tell whether X holds NaN. Refuse infinity, and sizes whose squares float64 cannot hold."""
    found, size = chunks.reduce(_gaps_and_size, _larger).tolist()
    if math.isinf(size):
        raise ValueError("X contains infinity")
    check_size(size)
    return bool(found)


def _larger(first: Array, second: Array) -> Array:
    return np.maximum(first, second)


def _gaps_and_size(chunk: Chunk) -> Array:
    lowest, highest = map(float, extremes(chunk.X))
    if found := math.isnan(lowest):
        lowest, highest = (
            float(end.reduce(chunk.X, None, initial=0)) for end in (np.fmin, np.fmax)
        )
    return np.array([found, max(-lowest, highest)])


def _known_moments(chunk: Chunk) -> ClassMoments:
    return class_moments(chunk.X, skip_missing=True)


class Sample(NamedTuple):
    """Some random rows, with their gaps filled by the features' means, and those means."""

    rows: Array
    mean: Array

    @classmethod
    def draw(cls, chunks: Chunks, at_least: int, gaps: bool, rng: np.random.Generator) -> "Sample":
        """Return a sample that is large enough to show the data's shape."""
        n_rows, n_features = chunks.shape
        count = min(n_rows, max(min(SAMPLE_ROWS, SAMPLE_VALUES // n_features), at_least, 50))
        rows = chunks.dense(rng.choice(n_rows, count, replace=False)).astype(FLOAT64)
        if not gaps:
            return cls(rows, rows.mean(axis=0))
        moments = chunks.reduce(_known_moments, ClassMoments.merge)
        if not moments.present.all():
            raise ValueError(f"X has only NaN in column {moments.present.argmin()}")
        mean = moments.mean[0]
        return cls(np.where(np.isnan(rows), mean, rows), mean)

    def precision(self, dtype: np.dtype) -> np.dtype:
        """Return the dtype for a map of data whose own float type is `dtype`."""
        if dtype != FLOAT32:
            return FLOAT64
        far = np.abs(self.mean).max() > FLOAT32_OFFSET * np.abs(self.rows - self.mean).max()
        return FLOAT64 if far else FLOAT32

    def principal_plane(self) -> tuple[Array, Array]:
        """Return the two leading deviations and axes. A missing second one is zero."""
        centred = self.rows - self.mean
        n_rows, n_features = centred.shape
        with serial_blas():
            if n_features > EXACT_PLANE_FEATURES:
                _, singular, axes = randomized_svd(
                    centred, 2, n_oversamples=6, n_iter=4, random_state=0
                )
            else:
                axes, squares, _ = np.linalg.svd(centred.T @ centred, hermitian=True)
                singular, axes = np.sqrt(squares[:2]), axes.T[:2]
        deviations, plane = np.zeros(2), np.zeros((2, n_features))
        deviations[: len(singular)], plane[: len(axes)] = singular / math.sqrt(n_rows), axes
        signs = np.sign(plane[[0, 1], np.abs(plane).argmax(axis=1)])
        return deviations, plane * signs[:, None]

    def sheet(self, grid: Grid, plane: tuple[Array, Array]) -> Array:
        """Lay the grid on the principal plane, its longer side along the first axis."""
        places = grid.positions()
        spans = np.ptp(places, axis=0)
        longest_first = np.argsort(-spans, kind="stable")
        coordinates = ((places - places.mean(axis=0)) / np.maximum(spans, 1))[:, longest_first]
        deviations, axes = (chunk[: len(spans)] for chunk in plane)
        return self.mean + np.einsum("ua,af->uf", 3 * coordinates * deviations, axes)
