"""A summary of a stream, of bounded size, from which a model can be fitted again."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.competitive.micro_clusters import MicroClusters, ward_pass
from ..core.arrays import dense_rows
from ..core.blocks import split_rows, split_steps
from ..core.checks import FLOAT64, Array, check_order, is_sparse, readonly
from ..core.chunks import CONVERTED_VALUES, Chunks
from .kmeans_plus_plus import kmeans_plus_plus
from .metrics import unit_rows
from .nearest import Winners, distances_among, find_winners
from .online_kmeans import online_kmeans_epoch
from .outliers import OUTLIER_REACH, outlier_reach
from .som_rows import direction_scales

# Past so many rows for each micro-cluster, a stream is sampled ever more thinly. That bounds the
# work, and keeps a row heavy enough to start a cluster, where it would only drag an old one along.
SAMPLED_ROWS_PER_CLUSTER = 20
# Very wide rows get fewer micro-clusters, whose means then take 32 MB.
MAX_MICRO_CLUSTER_VALUES = 2**22
# A model is due to be fitted again when its error has grown by this share more than the rows.
ERROR_GROWTH = 1 / 32
# Multiply-adds that a row costs for each value of the means, with the merges that it prompts.
WARD_WORK = 16


def merge_rows(
    clusters: MicroClusters, rows: MicroClusters, labels: Array, limits: Array
) -> MicroClusters:
    """Return the clusters after `ward_pass` on checked rows, which have no axis of classes."""
    merged = MicroClusters(*(np.array(part, FLOAT64, order="C") for part in clusters))
    sizes, limits = (merged.weights > 0).sum(axis=1), readonly(limits, np.intp)
    for steps in split_steps(len(labels), WARD_WORK * merged.means[0].size):
        block = MicroClusters(*(readonly(part[steps], FLOAT64) for part in rows))
        ward_pass(block, readonly(labels[steps], np.intp), limits, sizes, merged)
    return merged


def row_winners(chunks: Chunks, prototypes: Array, metric: str, ignore_nan: bool) -> Winners:
    """Return the winners of all the rows."""
    search = functools.partial(find_winners, ignore_nan=ignore_nan)
    return chunks.reduce(search, _both, prototypes, metric)


def _both(first: Winners, second: Winners) -> Winners:
    return Winners(*map(np.concatenate, zip(first, second, strict=True)))


class Summary(NamedTuple):
    """Micro-clusters of each class's rows, and how a model has fared on those rows."""

    clusters: MicroClusters
    n_rows: Array  # (2,): before the model's last fit, and since
    errors: Array  # (2,): the model's total, on those rows

    @classmethod
    def empty(cls, n_classes: int, n_features: int, *, scatter: bool) -> "Summary":
        """Return the summary of no rows, which has no room yet."""
        shape = (n_classes, 0)
        parts = (*shape, n_features), (*shape, n_features * scatter), shape, shape, shape
        return cls(MicroClusters(*map(np.zeros, parts)), np.zeros(2, np.int64), np.zeros(2))

    def with_room(self, least: int, most: int) -> "Summary":
        """Make room for `least` to `most` clusters in each class."""
        n_classes, capacity, n_features = self.clusters.means.shape
        wanted = max(min(most, MAX_MICRO_CLUSTER_VALUES // (n_classes * n_features)), least)
        if wanted <= capacity:
            return self
        pads = (0, 0), (0, wanted - capacity), (0, 0)
        parts = (np.pad(part, pads[: part.ndim]) for part in self.clusters)
        return self._replace(clusters=MicroClusters(*parts))

    def points(self) -> tuple[Array, Array]:
        """Return the means in use, and their weights."""
        used = self.clusters.weights > 0
        return readonly(self.clusters.means[used]), readonly(self.clusters.weights[used])

    def add(
        self,
        chunks: Chunks,
        weights: Array,
        errors: Array,
        rng: np.random.Generator,
        *,
        labels: Array | None = None,
        winners: Array | None = None,
        metric: str = "euclidean",
    ) -> "Summary":
        """Take in checked rows, on which the model has these errors. Sparse ones have no labels.

        Given `winners`, the sample favours rows with a large error or a rare winner, lest it
        lose a small, far group (Bachem, Lucic and Krause, 2017).
        """
        n_classes, capacity = self.clusters.weights.shape
        labels = np.zeros(len(weights), np.intp) if labels is None else labels
        used = np.flatnonzero(weights)
        weights, errors, classes = weights[used], errors[used] * weights[used], labels[used]
        totals = self.clusters.weights.sum(axis=1) + np.bincount(classes, weights, n_classes)
        shares, all_errors = weights / totals[classes], self.errors + np.array([0, errors.sum()])
        if winners is not None:
            won = np.bincount(winners[used], weights)
            rarity = weights.sum() / np.count_nonzero(won) / won[winners[used]]
            shares = np.maximum(shares * np.maximum(rarity, 1), errors / (all_errors.sum() or 1))
        chances = np.minimum(SAMPLED_ROWS_PER_CLUSTER * capacity * shares, 1)
        drawn = rng.permutation(np.flatnonzero(rng.random(len(used)) < chances))
        rows, weights = used[drawn], weights[drawn] / chances[drawn]
        grown = self._replace(n_rows=self.n_rows + np.array([0, len(used)]), errors=all_errors)
        if len(rows) == 0:
            return grown
        X, labels = chunks.take(rows)[0], labels[rows]
        if is_sparse(X) and len(rows) > capacity:
            X, weights = _condensed(X, readonly(weights), capacity, metric, rng)
            return grown.merge(X, weights, labels[: len(X)], np.ones(len(X)))
        for part in split_rows(len(weights), CONVERTED_VALUES // X.shape[1]):
            block = dense_rows(X, part)
            block = block * direction_scales(block)[:, None] if metric == "cosine" else block
            grown = grown.merge(block, weights[part], labels[part], np.ones(len(block)))
        return grown

    def merge(self, X: Array, weights: Array, labels: Array, counts: Array) -> "Summary":
        """Take in dense rows of positive weight, each the mean of `counts` distinct rows."""
        n_classes, capacity, width = self.clusters.scatter.shape
        rows = MicroClusters(X, np.zeros((len(X), width)), weights, weights, counts)
        limits = np.full(n_classes, capacity)
        return self._replace(clusters=merge_rows(self.clusters, rows, labels, limits))

    def is_due(self, growth: float) -> bool:
        """Tell whether, since the last fit, the rows have grown by this share, or errors more."""
        before, since = self.n_rows
        if since >= growth * before:
            return True
        return bool(self.errors[1] > (ERROR_GROWTH + since / before) * self.errors[0])

    def refitted(self, error: float) -> "Summary":
        """Note a new fit, which has this total error on all the rows."""
        return self._replace(n_rows=np.array([self.n_rows.sum(), 0]), errors=np.array([error, 0.0]))

    def draw(self, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return rows and their classes, a `share` as many as were seen, from normal clusters."""
        means, scatter, weights = self.clusters[:3]
        ends = np.ceil(share * weights.cumsum(axis=1)).astype(np.intp)
        drawn = np.repeat(np.arange(weights.size), np.diff(ends, prepend=0).ravel())
        labels, members = np.divmod(drawn, weights.shape[1])
        deviations = np.sqrt(scatter[labels, members] / weights[labels, members, None])
        # A constant feature takes no random numbers, and so changes no other.
        varies = scatter.any(axis=(0, 1))
        deviations[:, varies] *= rng.standard_normal((len(drawn), np.count_nonzero(varies)))
        return means[labels, members] + deviations, labels

    def without_rows(self, prototypes: Array, classes: Array | None = None) -> "Summary":
        """Return a summary to store, in which no cluster is a training row but for a prototype."""
        clusters = MicroClusters(*(part.copy() for part in self.clusters))
        for label in np.flatnonzero(_lone(clusters).any(axis=1)):
            own = MicroClusters(*(part[label] for part in clusters))
            _hide_rows(own, prototypes if classes is None else prototypes[classes == label])
        return self._replace(clusters=clusters)


def stored_state(state: dict[str, Any], prototypes: str, classes: str = "") -> dict[str, Any]:
    """Return a model's attributes, given the names of two, with its `_summary` fit to store."""
    if (summary := state.get("_summary")) is None:
        return state
    return state | {"_summary": summary.without_rows(state[prototypes], state.get(classes))}


def _condensed(
    X: Any, weights: Array, count: int, metric: str, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return so many means of sparse rows, and their weights: a dense row costs far more."""
    seed = int(rng.integers(2**31))
    start = dense_rows(
        X, kmeans_plus_plus(X, count, seed=seed, metric=metric, sample_weight=weights)
    )
    start, order = unit_rows(start) if metric == "cosine" else start, check_order(None, X.shape[0])
    means, weights = online_kmeans_epoch(X, start, np.zeros(count), order, weights, None, metric)
    return means[weights > 0], weights[weights > 0]


def _lone(clusters: MicroClusters) -> Array:
    """Mark the clusters that give their rows away. With a scatter, a pair does too."""
    return (clusters.weights > 0) & (clusters.counts < (3 if clusters.scatter.size else 2))


def _hide_rows(clusters: MicroClusters, prototypes: Array) -> None:
    """Merge one class's lone clusters, in place, until none is left.

    One that lies far from the others would spoil any that it joined, so it moves to its winner.
    """
    reach = None
    while len(lone := np.flatnonzero(_lone(clusters))):
        size = np.count_nonzero(clusters.weights)
        gaps = _gaps(clusters.means[:size])
        reach = outlier_reach(gaps) if reach is None else reach
        found = find_winners(clusters.means[lone], prototypes, "euclidean", ignore_nan=True)
        is_far = gaps[lone] >= np.minimum(reach, OUTLIER_REACH * found.distance)
        far, lone = lone[is_far], lone[~is_far]
        clusters.means[far] = prototypes[found.winner[is_far]]
        clusters.scatter[far], clusters.counts[far] = 0, np.inf
        kept, rows = (
            np.setdiff1d(np.arange(size), lone),
            MicroClusters(*(p[lone] for p in clusters)),
        )
        rest = MicroClusters(*(np.zeros_like(part[None]) for part in clusters))
        for part, whole in zip(rest, clusters, strict=True):
            part[0, : len(kept)] = whole[kept]
        # The others are not to be merged with each other.
        costs, rest.merge_costs[0, : len(kept)] = clusters.merge_costs[kept], np.inf
        limits = np.array([max(len(kept) + len(lone) // 2, 1)])
        merged = merge_rows(rest, rows, np.zeros(len(lone), np.intp), limits)
        merged.merge_costs[0, : len(kept)] = costs
        for whole, part in zip(clusters, merged, strict=True):
            whole[:] = part[0]
    # A prototype may be a row, and may move on from it before the model is next stored.
    clusters.counts[np.isinf(clusters.counts)] = 1


def _gaps(means: Array) -> Array:
    """Return each mean's distance from the next. A NaN lies halfway along its column's span."""
    if len(means) == 1:
        return np.array([np.inf])
    middle = np.nan_to_num(np.fmin.reduce(means) / 2 + np.fmax.reduce(means) / 2)
    points = readonly(np.where(np.isnan(means), middle, means))
    found = find_winners(points, points, "euclidean", runner_up=True)
    other = np.where(found.winner == np.arange(len(means)), found.runner_up, found.winner)
    return distances_among(points, other[None], "euclidean")[0]
