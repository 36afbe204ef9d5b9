"""Generative replay: what keeps a perceptron from forgetting when its stream is sorted.

The stream's past is remembered as a Gaussian for each class, and never as rows. While the
recent classes are not in their usual proportions, each batch is mixed with draws from those.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import dense_rows
from ..core.blas import serial_blas
from ..core.checks import Array, all_finite, readonly
from ..core.moments import ClassMoments, class_moments
from ..core.tuning import BLOCK_VALUES
from .class_means import moments_by_class
from .scaling import Scaling

# Up to these sizes each class has a covariance matrix, and up to the next only variances.
MAX_FULL_FEATURES, MAX_FULL_VALUES = 64, 250_000
MAX_REPLAY_FEATURES, MAX_REPLAY_MEANS = 2048, 100_000
# The recent rows are about so many for each class.
RECENT_ROWS_PER_CLASS = 25
# They are out of proportion if that is beyond chance by a G-test, and large in nats a row.
MIN_G_PER_CLASS, MIN_G, MIN_DIVERGENCE = 2, 25, 0.1
# The steps of a replayed pass, which the average of the weights then spans. Fewer for wide rows.
REPLAY_ROWS = 10_000
# While the stream doubles it gets about so many passes, since the average must keep up with
# its latest class. One batch gets at most a few.
PASSES_PER_CLASS, MIN_PASSES, MAX_BATCH_PASSES = 4, 80, 3
# Keeps the covariance of scaled features positive definite.
RIDGE = 1e-9


class StreamMemory(NamedTuple):
    """The moments of each class, and the number of its rows: in all, and of late."""

    moments: ClassMoments
    counts: Array
    recent: Array

    @classmethod
    def of(cls, X: Any, y: Array, sample_weight: Array, n_classes: int) -> "StreamMemory | None":
        """Summarise checked rows, unless they are too wide to replay."""
        n_features, weights = X.shape[1], sample_weight if len(sample_weight) else None
        if n_features > MAX_REPLAY_FEATURES or n_classes * n_features > MAX_REPLAY_MEANS:
            return None
        if n_features <= MAX_FULL_FEATURES and n_classes * n_features**2 <= MAX_FULL_VALUES:
            try:
                rows = dense_rows(X, slice(None))
                moments = class_moments(rows, y, weights, n_classes=n_classes, products="each")
            except ValueError:  # the perceptron itself takes values too large to square
                return None
        else:
            moments = moments_by_class(X, y, weights, n_classes)
        counts = np.bincount(y, None if weights is None else weights > 0, n_classes).astype(float)
        return cls(moments, counts, counts)

    def merge(self, later: "StreamMemory") -> "StreamMemory":
        """Return the memory of these rows followed by the later ones."""
        left = math.exp(-later.counts.sum() / (RECENT_ROWS_PER_CLASS * len(self.counts)))
        recent = self.recent * left + later.recent
        return StreamMemory(self.moments.merge(later.moments), self.counts + later.counts, recent)

    def is_sorted(self) -> bool:
        """Tell whether the recent rows' classes are out of proportion."""
        n_recent, seen = self.recent.sum(), self.recent > 1e-6
        shares, usual = self.recent[seen] / n_recent, self.counts[seen] / self.counts.sum()
        divergence = (shares * np.log(shares / usual)).sum()
        beyond_chance = 2 * n_recent * divergence > MIN_G + MIN_G_PER_CLASS * len(self.counts)
        return bool(beyond_chance and divergence > MIN_DIVERGENCE)

    def passes(
        self, Z: Array, y: Array, weights: Array, scaling: Scaling, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array, Array, float]]:
        """Yield mixtures of a scaled batch and draws, in which it has its share of the weight.

        Each has rows, labels, weights of mean 1, and the share that it leaves of the average.
        """
        past, n_classes = self.moments.weight, len(self.counts)
        with np.errstate(all="ignore"):
            means = (self.moments.mean - scaling.offset) * scaling.scale
            roots = self._roots(scaling.scale)
        if not (all_finite(means) and all_finite(roots)):
            roots = np.zeros_like(means)
        span = min(REPLAY_ROWS, 2 * BLOCK_VALUES // Z.shape[1])
        share = weights.sum() / (weights.sum() + past.sum())
        n_passes = min(max(PASSES_PER_CLASS * n_classes, MIN_PASSES) * share, MAX_BATCH_PASSES)
        n_steps = max(span * min(n_passes, 1), 2 * len(Z))
        for _ in range(max(round(n_passes), 1)):
            # The batch is repeated or lightened, so that its rows weigh no more than a draw.
            n_copies = math.ceil(share * n_steps / len(Z))
            own = np.tile(weights * (share * n_steps / n_copies / weights.sum()), n_copies)
            sizes = rng.multinomial(math.ceil((1 - share) * n_steps), past / past.sum())
            draws = [_draw(*gaussian, rng) for gaussian in zip(means, roots, sizes, strict=True)]
            yield (
                readonly(np.concatenate([*[Z] * n_copies, *draws])),
                readonly(np.concatenate([*[y] * n_copies, np.arange(n_classes).repeat(sizes)])),
                readonly(np.append(own, np.ones(sizes.sum()))),
                math.exp(-n_steps / span),
            )

    def _roots(self, scale: Array) -> Array:
        """Return each class's scaled deviations, or the Cholesky factor of its covariance."""
        moments = self.moments
        deviations = np.sqrt(moments.variance) * scale
        if len(moments.products) == 0 or not all_finite(deviations):
            return deviations
        weight = np.where(moments.weight > 0, moments.weight, 1)[:, None, None]
        covariances = moments.products / weight * scale * scale[:, None]
        with serial_blas():
            roots = np.linalg.cholesky(
                covariances + RIDGE * np.diag(1 + deviations.max(axis=0) ** 2)
            )
        # The ridge must not give weight to a feature that is always 0.
        return roots * (deviations.max(axis=0) > 0)[:, None]


def _draw(mean: Array, root: Array, size: int, rng: np.random.Generator) -> Array:
    noise = rng.standard_normal((size, len(mean)))
    return mean + (noise * root if root.ndim == 1 else np.einsum("ij,kj->ik", noise, root))
