"""Linear machines on a few of many rows, as candidates for a threshold unit."""

import math
from collections.abc import Iterator

import numpy as np

from ..._kernels.linear import two_layer as kernels
from ..core.checks import FLOAT64, Array
from ..core.layout import DOUBLE_LANES, round_up
from .threshold_units import unit_scores

# Rows of each side that a machine is trained on: more where there are more features.
ROWS_PER_FEATURE, MIN_ROWS, MAX_ROWS = 4, 16, 256
SOFT_SWEEPS = 8
# Ctrl-C waits for one product of the pool with itself.
PRODUCT_COLUMNS = 8192

# A training row from which to measure, and weights.
Unit = tuple[Array, Array]


def leading_group(scores: Array, labels: Array) -> tuple[int, int, float, float]:
    """Return the number and class of the rows that outscore all others, and the gap's ends."""
    return kernels.leading_group(scores, labels)


def _gram(pool: Array) -> Array:
    part = pool[:, :PRODUCT_COLUMNS]
    gram = part.dot(part.T)
    for first in range(PRODUCT_COLUMNS, pool.shape[1], PRODUCT_COLUMNS):
        part = pool[:, first : first + PRODUCT_COLUMNS]
        gram += part @ part.T
    return gram


def _scratch(n_support: int, size: int) -> tuple[Array, Array, Array]:
    return np.empty(n_support, np.intp), np.empty((n_support, n_support)), np.empty(size)


def shortest_mean(pool: Array) -> Array:
    """Return each row's share in their shortest weighted mean, or as near as rounding allows."""
    size, gram = len(pool), _gram(pool)
    gram *= size / gram.trace()
    # As rivals, all rows must stay.
    sides = np.full(size, -1.0), np.arange(size), np.zeros(size, bool)
    alpha, scratch = np.zeros(size), _scratch(min(pool.shape) + 2, size)
    kernels.separate(gram, *sides, 0, 0.0, 0, *scratch, alpha)
    shares = np.maximum(alpha, 0)
    return shares / shares.sum()


class Separator:
    """Room to train machines on checked X.

    In each method `rows` are the rows of X in question, and `group` and `rivals` are
    positions among those. `is_own` marks the group's.
    """

    def __init__(self, X: Array) -> None:
        self._X, n_features = X, X.shape[1]
        side = min(max(ROWS_PER_FEATURE * n_features, MIN_ROWS), MAX_ROWS, 2 * len(X))
        n_support = min(n_features + 2, 2 * side) + 1
        size, width = 2 * side + n_support, round_up(n_features + 1, DOUBLE_LANES)
        self._n_buckets, self._members = side // 2, np.empty(size, np.intp)
        self._pool, self._factors = np.zeros((size, width)), np.empty(width)
        self._scratch = _scratch(n_support, size)

    def corner(self, rows: Array) -> Unit:
        """Return the line from the middle of the rows to a far one."""
        size = min(len(rows), len(self._pool))
        members = np.arange(size) * len(rows) // size
        pool = self._fill(rows, members, np.ones(len(rows), bool), by_mean=False)
        far = np.einsum("ij,ij->i", pool, pool).argmax()
        return self._unit(rows[members[far]], pool[far])

    def soft(self, rows: Array, group: Array, rivals: Array, is_own: Array) -> Unit:
        """Return a rough soft-margin machine for a sample of the rows."""
        members = self._choose(group, rivals, np.zeros(len(rows)), 0)
        pool = self._fill(rows, members, is_own)
        alpha, direction = np.zeros(len(pool)), np.zeros(pool.shape[1])
        kernels.descend(pool, SOFT_SWEEPS, alpha, direction)
        return self._unit(rows[members[alpha.argmax()]], direction)

    def hard(
        self,
        rows: Array,
        group: Array,
        rivals: Array,
        scores: Array,
        least_margin: float,
        most_dropped: int,
    ) -> Iterator[tuple[Unit, Array, Array, int]]:
        """Yield hard-margin machines, each for the last one's support and hardest rows.

        Each comes with its scores, its support, and the size of the group, which drops rows
        that narrow the margin below `least_margin` of the diagonal. If that is not enough,
        the machines end.
        """
        n_features, held, fewest = self._X.shape[1], np.empty(0), max(len(group) - most_dropped, 1)
        is_own, margin = np.zeros(len(rows), bool), least_margin * math.sqrt(n_features)
        is_own[group] = True
        while True:
            members = self._choose(group, rivals, scores, len(held))
            pool = self._fill(rows, members, is_own)
            alpha, signs = np.zeros(len(pool)), pool[:, n_features].copy()
            alpha[: len(held)] = held
            limits = len(held), margin, len(group) - fewest
            n_dropped = kernels.separate(
                _gram(pool), signs, members, is_own, *limits, *self._scratch, alpha
            )
            if n_dropped < 0:
                return
            unit = self._unit(rows[members[alpha.argmax()]], alpha.dot(pool))
            scores, kept = unit_scores(self._X, rows, *unit), alpha.nonzero()
            support, held = members[kept], alpha[kept]
            group = group[is_own[group]] if n_dropped else group
            yield unit, scores, support, len(group)
            members[: len(support)] = support

    def _choose(self, group: Array, rivals: Array, scores: Array, n_held: int) -> Array:
        members = self._members
        return members[
            : kernels.choose_members(group, rivals, scores, self._n_buckets, members, n_held)
        ]

    def _fill(self, rows: Array, members: Array, is_own: Array, by_mean: bool = True) -> Array:
        pool = self._pool[: len(members)]
        kernels.fill_pool(self._X, rows, members, is_own, by_mean, pool, self._factors)
        return pool

    def _unit(self, row: int, direction: Array) -> Unit:
        weights = np.empty(self._X.shape[1])
        kernels.unscale(direction, self._factors, weights)
        return self._X[row].astype(FLOAT64), weights
