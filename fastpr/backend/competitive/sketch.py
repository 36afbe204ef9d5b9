"""A summary of a stream, of bounded size, from which a model can be fitted again."""

from typing import NamedTuple

import numpy as np

from ..._kernels.competitive.sketch import MicroClusters, ward_pass
from ..core.blocks import split_steps
from ..core.checks import FLOAT64, Array, readonly

# Micro-clusters have this many rows on average, so that they are no copy of the rows.
ROWS_PER_MICRO_CLUSTER = 8
# Until they have this many, they are light enough to take new rows themselves.
MAX_LIGHT_ROWS = 20
# Very wide rows get fewer micro-clusters, whose means then take 16 MB.
MAX_SKETCH_VALUES = 2**21
# A model is due to be fitted again when the rows have grown by the first share, or its error
# by the second more than that.
ROW_GROWTH, ERROR_GROWTH = 1 / 2, 1 / 32
# Multiply-adds that a row costs for each value of the means, with the merges that it prompts.
WARD_WORK = 16


def merge_rows(
    clusters: MicroClusters,
    X: Array,
    scatter: Array | None,
    weights: Array,
    labels: Array,
    limits: Array,
) -> MicroClusters:
    """Return the clusters after `ward_pass` on checked rows, which may have a `scatter`."""
    merged = MicroClusters(*(np.array(part, FLOAT64, order="C") for part in clusters))
    _, capacity, width = merged.scatter.shape
    sizes, limits = (merged.weights > 0).sum(axis=1), readonly(limits.clip(1, capacity), np.intp)
    for rows in split_steps(len(X), WARD_WORK * merged.means[0].size):
        own = np.zeros((rows.stop - rows.start, width)) if scatter is None else scatter[rows]
        block, own, masses = (readonly(part, FLOAT64) for part in (X[rows], own, weights[rows]))
        ward_pass(block, own, masses, readonly(labels[rows], np.intp), limits, sizes, merged)
    return merged


def _no_clusters(shape: tuple[int, ...], scatter_width: int) -> MicroClusters:
    scatter = np.zeros((*shape[:2], scatter_width))
    return MicroClusters(np.zeros(shape), scatter, np.zeros(shape[:2]), np.zeros(shape[:2]))


class Sketch(NamedTuple):
    """Micro-clusters of the rows before a model's last fit, and of those since.

    They are apart because single rows of a new region would only drag a heavy cluster along.
    While a class's settled clusters are light, they take its new rows too.
    """

    settled: MicroClusters
    recent: MicroClusters
    n_rows: Array  # (2, n_classes): before that fit, and since
    errors: Array  # (2,): the model's, on those rows
    min_clusters: int  # that a class may have, however few its rows

    @classmethod
    def empty(
        cls, n_classes: int, least: int, most: int, n_features: int, *, scatter: bool
    ) -> "Sketch":
        """Return a sketch with room for `least` to `most` clusters in each class."""
        capacity = max(min(most, MAX_SKETCH_VALUES // (n_classes * n_features)), least)
        clusters = _no_clusters((n_classes, capacity, n_features), n_features * scatter)
        return cls(clusters, clusters, np.zeros((2, n_classes), np.int64), np.zeros(2), least)

    def _limits(self, n_rows: Array) -> Array:
        return np.maximum(n_rows // ROWS_PER_MICRO_CLUSTER, self.min_clusters)

    def add(self, X: Array, weights: Array, labels: Array, n_rows: Array | int) -> "Sketch":
        """Take in dense rows of positive weight, which stand for `n_rows` of each class."""
        counts = self.n_rows.copy()
        counts[1] += n_rows
        total = counts.sum(axis=0)
        is_light = (total <= MAX_LIGHT_ROWS * self.settled.weights.shape[1])[labels]

        def merge(clusters: MicroClusters, rows: Array, n_rows: Array) -> MicroClusters:
            if not rows.any():
                return clusters
            limits = self._limits(n_rows)
            return merge_rows(clusters, X[rows], None, weights[rows], labels[rows], limits)

        settled = merge(self.settled, is_light, total)
        recent = merge(self.recent, ~is_light, counts[1])
        return self._replace(settled=settled, recent=recent, n_rows=counts)

    def charge(self, error: float) -> "Sketch":
        """Add to the model's error on the recent rows."""
        return self._replace(errors=self.errors + np.array([0, error]))

    def is_due(self) -> bool:
        """Tell whether enough has changed to fit the model again."""
        settled, recent = self.n_rows.sum(axis=1)
        if recent > ROW_GROWTH * settled:
            return True
        return bool(self.errors[1] > (ERROR_GROWTH + recent / settled) * self.errors[0])

    def settle(self, error: float) -> "Sketch":
        """Merge the recent clusters into the others, on all of which the model has this error."""
        means, scatter, weights, _ = self.recent
        used, total = weights.nonzero(), self.n_rows.sum(axis=0)
        settled = merge_rows(
            self.settled, means[used], scatter[used], weights[used], used[0], self._limits(total)
        )
        recent = _no_clusters(means.shape, scatter.shape[2])
        n_rows, errors = np.array([total, 0 * total]), np.array([error, 0.0])
        return Sketch(settled, recent, n_rows, errors, self.min_clusters)

    def draw(self, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return rows and their classes, a `share` as many as were seen, from normal clusters."""
        means, scatter, weights = (
            np.concatenate(pair, axis=1)
            for pair in zip(self.settled[:3], self.recent[:3], strict=True)
        )
        ends = np.ceil(share * weights.cumsum(axis=1)).astype(np.intp)
        drawn = np.repeat(np.arange(weights.size), np.diff(ends, prepend=0).ravel())
        labels, members = np.divmod(drawn, weights.shape[1])
        deviations = np.sqrt(scatter[labels, members] / weights[labels, members, None])
        # A constant feature takes no random numbers, and so changes no other.
        varies = scatter.any(axis=(0, 1))
        deviations[:, varies] *= rng.standard_normal((len(drawn), np.count_nonzero(varies)))
        return means[labels, members] + deviations, labels
