"""A stream's rows in bounded memory, as weighted means of rows that are alike: micro-clusters."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import float_block
from ..core.checks import FLOAT64, Array, readonly
from ..core.chunks import Chunks
from .batch_som import sums_about, unit_means, unit_sums
from .nearest import distances_among, find_winners
from .som_rows import WILD_FACTOR, Survey, far_origin, training_rows, usable_rows
from .sums import WinnerSums

# With fewer, a map that is trained on the clusters fits their rows visibly worse.
MICRO_CLUSTERS_PER_UNIT, MIN_MICRO_CLUSTERS = 6, 200
# Very wide rows get fewer, down to two a unit.
MAX_MICRO_CLUSTER_VALUES = 2**23
# Merging compares all pairs of clusters, so it waits until there are this many times too many.
MAX_OVERFILL = 1.06
# The rows that stand for a cluster of the mean weight.
COPIES_PER_MICRO_CLUSTER = 2
# This share of the clusters is taken not to be wild.
USUAL_SHARE = 0.98


class MicroClusters(NamedTuple):
    """The rows so far. No cluster is a single row, but a few rows may wait to be added."""

    means: Array  # (n_clusters, n_features): NaN where none of its rows had a value
    weights: Array  # (n_clusters,)
    waiting: Array  # (n_waiting, n_features): at most half as many as the map has units
    merge_cost: float  # the squared error that one cluster fewer would add; 0 until they are full

    @classmethod
    def of(cls, means: Array, weights: Array) -> "MicroClusters":
        """Return those of these clusters that have any weight."""
        means = means[weights > 0].astype(FLOAT64)
        return cls(means, weights[weights > 0].astype(FLOAT64), means[:0], 0.0)

    def add(
        self, chunks: Chunks, survey: Survey, metric: str, n_units: int, seed: list[int]
    ) -> "MicroClusters":
        """Return the clusters with these rows too, of which at least one is not empty."""
        has_missing, n_rows, n_features = survey.has_missing, survey.n_rows, chunks.shape[1]
        if n_rows <= n_units // 2:
            usable = usable_rows(chunks, metric) if n_rows < chunks.shape[0] else np.arange(n_rows)
            rows = chunks.dense(usable)
            rows = training_rows(rows, metric) if metric == "cosine" else rows
            rows = np.concatenate([self.waiting, rows])
            if len(rows) <= n_units // 2:
                return MicroClusters(self.means, self.weights, rows, self.merge_cost)
            chunks, n_rows, has_missing = Chunks(rows), len(rows), bool(np.isnan(rows).any())
            means, weights = self.means, self.weights
        else:
            means, weights = self._with_waiting()
        most = max(MICRO_CLUSTERS_PER_UNIT * n_units, MIN_MICRO_CLUSTERS)
        most = max(min(most, MAX_MICRO_CLUSTER_VALUES // n_features), 2 * n_units)
        metric = "cosine" if metric == "cosine" else "euclidean"
        centres = _centres(chunks, n_rows, means, metric, most, self.merge_cost, seed)
        origin = None if metric == "cosine" else far_origin(centres)
        totals = chunks.reduce(unit_sums(centres, metric, has_missing, origin), WinnerSums.merge)
        # While there is room, new rows stay apart from the old ones, and so split their cluster.
        if has_room := len(means) < most:
            means = np.concatenate([means, unit_means(totals, origin)])
            weights = np.concatenate([weights, totals.weights.max(axis=1)])
        else:
            old = sums_about(origin, means, np.arange(len(means)), len(centres), weights, True)
            totals = totals.merge(old)
            means, weights = unit_means(totals, origin), totals.weights.max(axis=1)
        means, weights = means[weights > 0], weights[weights > 0]
        if (single := weights <= 1).any():
            single[weights.argmax()] = False
            means, weights = _merge(means, weights, single, metric, split=has_room)
        merge_cost = self.merge_cost
        overfull = len(means) > MAX_OVERFILL * most
        while overfull and len(means) > most:
            cheapest, merge_cost = _cheapest_merges(means, weights, len(means) - most, metric)
            means, weights = _merge(means, weights, cheapest, metric)
        return MicroClusters(means, weights, np.empty((0, n_features)), merge_cost)

    def _with_waiting(self) -> tuple[Array, Array]:
        ones = np.ones(len(self.waiting))
        return np.concatenate([self.means, self.waiting]), np.concatenate([self.weights, ones])

    def without_waiting(self, metric: str) -> "MicroClusters":
        """Return the clusters with every waiting row merged, so that they hold no row itself."""
        if len(self.waiting) == 0:
            return self
        means, weights = self._with_waiting()
        leaving = np.arange(len(means)) >= max(len(self.means), 1)
        if leaving.any():
            metric = "cosine" if metric == "cosine" else "euclidean"
            means, weights = _merge(means, weights, leaving, metric, split=len(self.means) > 0)
        return MicroClusters(means, weights, self.waiting[:0].copy(), self.merge_cost)

    def rows(self) -> Array:
        """Return a table that stands for the stream: each mean, as often as its weight asks."""
        means, weights = self._with_waiting()
        copies = weights * min(COPIES_PER_MICRO_CLUSTER / weights.mean(), 1)
        return np.repeat(means, np.maximum(np.rint(copies), 1).astype(np.intp), axis=0)

    def error(self, prototypes: Array, metric: str) -> float:
        """Return a map's quantisation error on the clusters, with no wild one outweighing all."""
        means, weights = self._with_waiting()
        distance = find_winners(float_block(means), prototypes, metric, ignore_nan=True).distance
        usual = np.sort(distance)[int(USUAL_SHARE * (len(distance) - 1))]
        distance = np.minimum(distance, WILD_FACTOR * usual) if usual > 0 else distance
        return float(np.einsum("i,i", distance, weights) / weights.sum())


def _filled(means: Array) -> Array:
    """Return the means as prototypes, with each NaN halfway along its column's span."""
    if not (missing := np.isnan(means)).any():
        return readonly(means)
    middle = np.nan_to_num(np.fmin.reduce(means) / 2 + np.fmax.reduce(means) / 2)
    return readonly(np.where(missing, middle, means))


def _squared(distance: Array, metric: str) -> Array:
    return 2 * distance if metric == "cosine" else distance**2


def _centres(
    chunks: Chunks,
    n_rows: int,
    means: Array,
    metric: str,
    most: int,
    merge_cost: float,
    seed: list[int],
) -> Array:
    """Return the means, and some rows to start new clusters (Meyerson, 2001).

    A row's chance is in proportion to the error that it would add to an old cluster.
    """
    rng = np.random.default_rng(seed)
    usable = usable_rows(chunks, metric) if n_rows < chunks.shape[0] else n_rows
    drawn = rng.choice(usable, min((n_rows + 1) // 2, most), replace=False)
    rows = training_rows(chunks.dense(drawn).astype(FLOAT64), metric)
    if len(means):
        distance = find_winners(float_block(rows), _filled(means), metric, ignore_nan=True).distance
        costs = _squared(distance, metric) * n_rows / len(drawn)
        rows = rows[costs > merge_cost * rng.random(len(rows))]
    return _filled(np.concatenate([means, rows]))


def _cheapest_merges(means: Array, weights: Array, count: int, metric: str) -> tuple[Array, float]:
    """Mark up to `count` clusters that their neighbours can take in cheaply, by Ward's cost."""
    points, own = _filled(means), np.arange(len(means))
    found = find_winners(points, points, metric, runner_up=True)
    other = np.where(found.winner == own, found.runner_up, found.winner)
    costs = _squared(distances_among(points, other[None], metric)[0], metric)
    costs *= weights * weights[other] / (weights + weights[other])
    marked, takes = np.zeros((2, len(means)), bool)
    for cluster in np.argsort(costs, kind="stable")[: min(2 * count, len(means) // 2)].tolist():
        if count and not (takes[cluster] or marked[other[cluster]]):
            marked[cluster] = takes[other[cluster]] = True
            count -= 1
    return marked, float(np.median(costs))


def _merge(
    means: Array, weights: Array, leaving: Array, metric: str, *, split: bool = False
) -> tuple[Array, Array]:
    """Add each cluster that is `leaving` to the nearest one that stays.

    With `split`, several that would go to the same one make a cluster of their own.
    """
    points, labels = _filled(means), np.cumsum(~leaving) - 1
    labels[leaving] = find_winners(readonly(points[leaving]), points[~leaving], metric).winner
    if split:
        labels[leaving & (np.bincount(labels, leaving)[labels] > 1)] += len(means)
        labels = np.unique(labels, return_inverse=True)[1]
    origin = far_origin(means)
    totals = sums_about(origin, means, labels, int(labels.max()) + 1, weights, True)
    return unit_means(totals, origin), np.bincount(labels, weights)
