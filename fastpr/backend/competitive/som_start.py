"""How a map starts: a look at the data, and the first prototypes."""

import math
from typing import NamedTuple

import numpy as np

from ..core.blas import serial_blas
from ..core.checks import FLOAT32, FLOAT64, Array
from ..core.chunks import Chunks
from ..core.moments import ClassMoments
from .som_rows import Survey, clipped, far_origin, find_fence, training_rows
from .som_scaling import known_moments

# A sample of this size shows the data's shape, at a small share of an epoch's cost.
MIN_MAP_SAMPLE_ROWS, MAX_MAP_SAMPLE_ROWS, MAX_MAP_SAMPLE_VALUES = 50, 2000, 400_000
# Beyond this ratio of offset to spread, float32 would lose a map's small updates.
MAX_FLOAT32_MAP_OFFSET = 100
# Up to here the exact principal axes are quicker than estimates.
MAX_EXACT_PLANE_FEATURES = 64
# The estimates' random directions and power iterations: a start need only be roughly right.
PLANE_SKETCH_SIZE, PLANE_POWER_ITERATIONS = 8, 4


def known_means(chunks: Chunks) -> Array:
    """Return each column's mean, or NaN for one with no value."""
    moments = chunks.reduce(known_moments, ClassMoments.merge)
    return np.where(moments.present[0] > 0, moments.mean[0], np.nan)


class MapSample(NamedTuple):
    """Some random training rows, with each NaN filled by its feature's mean, and those means."""

    rows: Array
    mean: Array
    origin: Array | None = None  # see `far_origin`
    fence: Array | None = None  # see `find_fence`
    weights: Array | None = None  # with a mean of 1

    @classmethod
    def draw(
        cls, chunks: Chunks, min_rows: int, survey: Survey, metric: str, rng: np.random.Generator
    ) -> "MapSample":
        """Return a sample that is large enough to show the data's shape."""
        n_rows, n_features = chunks.shape
        usual = min(MAX_MAP_SAMPLE_ROWS, MAX_MAP_SAMPLE_VALUES // n_features)
        count = min(n_rows, max(usual, min_rows, MIN_MAP_SAMPLE_ROWS))
        if survey.n_rows < n_rows:
            if survey.n_rows == 0:
                return cls(np.zeros((1, n_features)), np.zeros(n_features))
            drawn = rng.choice(survey.usable, min(count, survey.n_rows), replace=False)
        else:
            drawn = rng.choice(n_rows, count, replace=False)
        rows, fence = chunks.dense(drawn).astype(FLOAT64, copy=False), None
        weights = chunks.weights()[drawn] if len(survey.weights) else None
        if metric == "cosine":
            rows = training_rows(rows, metric)
        else:
            rows = clipped(rows, fence := find_fence(chunks, survey.size, rows))
        origin = far_origin(rows)
        about = rows if origin is None else rows - origin
        mean = (
            np.ma.filled(np.ma.average(np.ma.masked_invalid(about), 0, weights), np.nan)
            if survey.has_missing
            else np.average(about, 0, weights)
        )
        mean += 0 if origin is None else origin
        if survey.has_missing:
            if np.isnan(mean).any() and metric != "cosine":
                mean = np.where(np.isnan(mean), known_means(chunks), mean)
            mean = np.nan_to_num(mean)
            rows = np.where(np.isnan(rows), mean, rows)
            origin = far_origin(rows)
        weights = None if weights is None else weights / weights.mean()
        return cls(rows, mean, None if metric == "cosine" else origin, fence, weights)

    def precision(self, dtype: np.dtype) -> np.dtype:
        """Return the dtype for a map of data whose own float type is `dtype`."""
        if dtype != FLOAT32:
            return FLOAT64
        far = np.abs(self.mean).max() > MAX_FLOAT32_MAP_OFFSET * np.abs(self.rows - self.mean).max()
        return FLOAT64 if far else FLOAT32

    def principal_plane(self) -> tuple[Array, Array]:
        """Return the two leading deviations and axes. A missing second one is zero."""
        centred = self.rows - self.mean
        if self.weights is not None:
            centred *= np.sqrt(self.weights)[:, None]
        deviations, plane = np.zeros(2), np.zeros((2, len(self.mean)))
        if not (varying := centred.any(axis=0)).all():
            centred = centred[:, varying]
        n_rows, n_features = centred.shape
        if n_features == 0:
            return deviations, plane
        with serial_blas():
            if n_features > MAX_EXACT_PLANE_FEATURES:
                singular, axes = _randomized_svd(centred)
            else:
                axes, squares, _ = np.linalg.svd(centred.T @ centred, hermitian=True)
                singular, axes = np.sqrt(squares[:2]), axes.T[:2]
        deviations[: len(singular)] = singular / math.sqrt(n_rows)
        plane[: len(axes), varying] = axes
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
