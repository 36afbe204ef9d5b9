"""How a map starts: a look at the data, and the first prototypes."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.blas import serial_blas
from ..core.checks import FLOAT32, FLOAT64, Array, check_size, extremes
from ..core.chunks import Chunk, Chunks
from ..core.moments import ClassMoments, class_moments

# A sample of this size shows the data's shape, at a small share of an epoch's cost.
MIN_MAP_SAMPLE_ROWS, MAX_MAP_SAMPLE_ROWS, MAX_MAP_SAMPLE_VALUES = 50, 2000, 400_000
# Beyond this ratio of offset to spread, float32 would lose a map's small updates.
MAX_FLOAT32_MAP_OFFSET = 100
# Up to here the exact principal axes are quicker than estimates.
MAX_EXACT_PLANE_FEATURES = 64
# The estimates' random directions and power iterations: a start need only be roughly right.
PLANE_SKETCH_SIZE, PLANE_POWER_ITERATIONS = 8, 4


def has_missing_values(chunks: Chunks) -> bool:
    """Tell whether X holds NaN. Refuse infinity, and sizes whose squares float64 cannot hold."""
    found, size = chunks.reduce(_missing_and_size, np.maximum).tolist()
    if math.isinf(size):
        raise ValueError("X contains infinity")
    check_size(size)
    return bool(found)


def _missing_and_size(chunk: Chunk) -> Any:
    lowest, highest = map(float, extremes(chunk.X))
    if found := math.isnan(lowest):
        lowest, highest = (
            float(end.reduce(chunk.X, None, initial=0)) for end in (np.fmin, np.fmax)
        )
    return np.array([found, max(-lowest, highest)])


def _known_moments(chunk: Chunk) -> ClassMoments:
    return class_moments(chunk.X, skip_missing=True)


class MapSample(NamedTuple):
    """Some random rows, with each NaN filled by its feature's mean, and those means."""

    rows: Array
    mean: Array

    @classmethod
    def draw(
        cls, chunks: Chunks, min_rows: int, has_missing: bool, rng: np.random.Generator
    ) -> "MapSample":
        """Return a sample that is large enough to show the data's shape."""
        n_rows, n_features = chunks.shape
        usual = min(MAX_MAP_SAMPLE_ROWS, MAX_MAP_SAMPLE_VALUES // n_features)
        count = min(n_rows, max(usual, min_rows, MIN_MAP_SAMPLE_ROWS))
        rows = chunks.dense(rng.choice(n_rows, count, replace=False)).astype(FLOAT64)
        if not has_missing:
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
        far = np.abs(self.mean).max() > MAX_FLOAT32_MAP_OFFSET * np.abs(self.rows - self.mean).max()
        return FLOAT64 if far else FLOAT32

    def principal_plane(self) -> tuple[Array, Array]:
        """Return the two leading deviations and axes. A missing second one is zero."""
        centred = self.rows - self.mean
        n_rows, n_features = centred.shape
        with serial_blas():
            if n_features > MAX_EXACT_PLANE_FEATURES:
                singular, axes = _randomized_svd(centred)
            else:
                axes, squares, _ = np.linalg.svd(centred.T @ centred, hermitian=True)
                singular, axes = np.sqrt(squares[:2]), axes.T[:2]
        deviations, plane = np.zeros(2), np.zeros((2, n_features))
        deviations[: len(singular)], plane[: len(axes)] = singular / math.sqrt(n_rows), axes
        signs = np.sign(plane[[0, 1], np.abs(plane).argmax(axis=1)])
        return deviations, plane * signs[:, None]

    def sheet(self, places: Array, plane: tuple[Array, Array]) -> Array:
        """Lay a grid's places on the principal plane, its longer side along the first axis."""
        spans = np.ptp(places, axis=0)
        longest_first = np.argsort(-spans, kind="stable")
        coordinates = ((places - places.mean(axis=0)) / np.maximum(spans, 1))[:, longest_first]
        deviations, axes = (array[: len(spans)] for array in plane)
        return self.mean + np.einsum("ua,af->uf", 3 * coordinates * deviations, axes)


def _randomized_svd(matrix: Array) -> tuple[Array, Array]:
    """Estimate the two leading singular values and right vectors (Halko and others, 2011)."""
    from scipy import linalg  # too slow to import for those who only search

    is_wide = len(matrix) < matrix.shape[1]
    tall = matrix.T if is_wide else matrix
    basis = np.random.RandomState(0).normal(size=(tall.shape[1], PLANE_SKETCH_SIZE))
    for factor in (tall, tall.T) * PLANE_POWER_ITERATIONS:
        basis = linalg.lu(factor @ basis, permute_l=True, check_finite=False)[0]
    basis = linalg.qr(tall @ basis, mode="economic", check_finite=False)[0]
    left, singular, right = linalg.svd(basis.T @ tall, full_matrices=False)
    return singular[:2], ((basis @ left).T if is_wide else right)[:2]
