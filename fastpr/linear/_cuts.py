"""Sequential learning: hyperplanes that each cut off rows of only one class.

The largest such group is NP-hard to find, so it is searched for: along the last unit's
direction, at a corner of the rows, and by growing a group for as long as a linear
machine can still separate it. Only a cut's true scores decide what it removes.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ..backend._checks import FLOAT64, Array
from ..backend._linear import BLOCK_ELEMENTS
from ..backend._stumps import halfway
from ..backend._svm import solve_svm
from ..backend._threads import split_rows
from ..backend._threshold_units import unit_scores

# Rows of each side that a linear machine is trained on: more where there are more features.
ROWS_PER_FEATURE, FEWEST_ROWS, MOST_ROWS = 4, 48, 384
# With more features, an exact solve is slow, and margins are wide enough for SMO.
MOST_FEATURES_EXACT = 128
MOST_ATTEMPTS, MOST_FAILURES = 24, 3
# A class may be separable whole if a soft machine ranks this share of it above most rivals.
NEARLY_ALL = 0.8
# The smallest range that is divided by.
LEAST_SPAN = 1e-300


# Takes rows and their signs, and returns the multipliers of a linear machine.
Solver = Callable[[Array, Array], Array]


class Cut(NamedTuple):
    """A unit that fires for `size` of the remaining rows, all of class `label`."""

    size: int
    label: int
    origin: Array
    weights: Array
    threshold: float
    scores: Array


def majority_rows(X: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, int]:
    """Return one of each set of equal rows, with its commonest label, and the number outvoted."""
    rows = np.arange(len(X))
    keys = unit_scores(X, rows, X[0], rng.uniform(0.25, 0.5, X.shape[1]) / X.shape[1])
    if not np.isfinite(keys).all():
        raise ValueError("X has values too large to subtract in float64")
    # Equal rows have equal keys, so only rows that differ from their key's first need sorting.
    _, firsts, point_of = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(X):
        return rows, 0
    blocks = split_rows(len(X), BLOCK_ELEMENTS // X.shape[1])
    odd = np.concatenate([(X[part] != X[firsts[point_of[part]]]).any(axis=1) for part in blocks])
    point_of[odd] = len(firsts) + np.unique(X[odd], axis=0, return_inverse=True)[1].ravel()
    pairs = point_of * (labels.max() + 1) + labels
    _, firsts, votes = np.unique(pairs, return_index=True, return_counts=True)
    ranked = np.argsort(-votes, kind="stable")
    winners = ranked[np.unique(point_of[firsts[ranked]], return_index=True)[1]]
    return np.sort(firsts[winners]), len(X) - int(votes[winners].sum())


def _spread(count: int, size: int) -> Array:
    """Return at most `size` of `count` positions, evenly spaced."""
    return np.arange(min(count, size)) * max(count, size) // size


def _hardest(positions: Array, hardness: Array, size: int) -> Array:
    """Return about `size` positions: the hardest ones, and a sample of all."""
    if len(positions) <= size:
        return positions
    hardest = np.argpartition(-hardness[positions], size // 2)[: size // 2]
    return positions[np.concatenate([hardest, _spread(len(positions), size // 2)])]


def _smo(rows: Array, signs: Array, cost: float, steps_per_row: int = 10) -> Array:
    return solve_svm(rows, signs, cost, tol=0.05, max_iter=steps_per_row * len(rows)).alpha


_soft, _hard = partial(_smo, cost=1.0), partial(_smo, cost=1e4)


def _exact(rows: Array, signs: Array) -> Array:
    """Find the closest points of the two classes' hulls. SMO crawls where they nearly touch."""
    if rows.shape[1] <= MOST_FEATURES_EXACT:
        system = np.vstack([rows.T * signs, signs > 0, signs < 0])
        with contextlib.suppress(RuntimeError):  # at its limit of iterations
            return nnls(system, np.append(np.zeros(rows.shape[1]), [1, 1]))[0]
    return _smo(rows, signs, 1e8, 100)


def _largest(*cuts: Cut | None) -> Cut | None:
    return max(filter(None, cuts), key=lambda cut: cut.size, default=None)


class Cutter:
    """The distinct rows that no unit has cut off yet, and the search for the next unit."""

    def __init__(self, X: Array, labels: Array, rows: Array, rng: np.random.Generator) -> None:
        self._X, self._rng = X, rng
        self._rows, self.labels = rows, labels[rows]
        self._side = min(max(ROWS_PER_FEATURE * X.shape[1], FEWEST_ROWS), MOST_ROWS)
        # The size of each class's last group, and the turn on which it was found.
        self._promise = np.full(labels.max() + 1, np.inf)
        self._tried = np.zeros(len(self._promise))

    def cuts(self) -> Iterator[Cut]:
        """Yield units, removing the rows of each, until one class is left."""
        cut = None
        for turn in itertools.count(1):
            present = np.flatnonzero(np.bincount(self.labels))
            if len(present) < 2:
                return
            plain = _largest(cut and self._either_end(cut.origin, cut.weights), self._corner())
            promising = present[self._promise[present].argmax()]
            others = present[present != promising]
            grown = []
            for label in (promising, others[self._tried[others].argmin()]):
                grown.append(found := self._class_cut(label, plain))
                self._promise[label], self._tried[label] = found.size if found else 0, turn
            # A trained unit wins a tie, for its wider margin, unless it is for one row.
            cut = _largest(*grown, plain) or self._extreme_row()
            cut = plain if plain and cut.size == 1 else cut
            stay = cut.scores <= cut.threshold
            self._rows, self.labels = self._rows[stay], self.labels[stay]
            yield cut

    def _scores(self, origin: Array, weights: Array) -> Array:
        return unit_scores(self._X, self._rows, origin, weights)

    def _cut(self, origin: Array, weights: Array, scores: Array) -> Cut | None:
        """Return the cut of the rows that outscore all other classes, if there are any."""
        if not np.isfinite(scores).all():
            return None
        label = self.labels[scores.argmax()]
        rival = scores[self.labels != label].max()
        group = scores[scores > rival]
        if not len(group):
            return None
        return Cut(len(group), label, origin, weights, halfway(rival, group.min()), scores)

    def _either_end(self, origin: Array, weights: Array) -> Cut | None:
        scores = self._scores(origin, weights)
        return _largest(self._cut(origin, weights, scores), self._cut(origin, -weights, -scores))

    def _scaled(self, positions: Array) -> tuple[Array, Array, Array]:
        """Return some rows, the same within [-1/2, 1/2], and factors for weights on those."""
        rows = self._X[self._rows[positions]].astype(FLOAT64, copy=False)
        scaled = rows / 2 - rows.min(axis=0) / 2
        spans = scaled.max(axis=0)
        factors = np.where(spans > 0, 1 / np.maximum(spans, LEAST_SPAN), 0)
        return rows, (scaled - spans / 2) * factors, factors / (factors.max() or 1)

    def _corner(self) -> Cut | None:
        """Look along the line from the middle of the rows to a far one."""
        rows, scaled, factors = self._scaled(_spread(len(self._rows), 2 * self._side))
        far = (scaled * scaled).sum(axis=1).argmax()
        return self._either_end(rows[far].copy(), scaled[far] * factors)

    def _extreme_row(self) -> Cut:
        """Cut off the top row in a random direction, which works however close the rows are."""
        origin = self._X[self._rows[0]].astype(FLOAT64)
        for attempt in range(200):
            if attempt % 10 == 0:
                weights = self._rng.uniform(-4, 4, len(origin))
            scores = self._scores(origin, weights)
            if cut := self._cut(origin, weights, scores):
                return cut
            # Measured from the top row, its neighbours no longer round to the same score.
            origin = self._X[self._rows[scores.argmax()]].astype(FLOAT64)
        raise ValueError("X has values too large to score in float64")

    def _train(self, positions: Array, label: int, solve: Solver) -> tuple[Array, Array, Array]:
        """Return the origin and weights of a linear machine for one class, and its support."""
        rows, scaled, factors = self._scaled(positions)
        signs = np.where(self.labels[positions] == label, 1.0, -1.0)
        alpha = solve(scaled, signs)
        weights = ((alpha * signs)[:, None] * scaled).sum(axis=0)
        weights *= factors / (np.abs(weights).max() or 1)
        support = np.argsort(-alpha, kind="stable")[: min(np.count_nonzero(alpha), self._side)]
        return rows[alpha.argmax()].copy(), weights, positions[support]

    def _retrain(
        self, group: Array, rivals: Array, scores: Array, support: Array, solve: Solver
    ) -> tuple[Cut | None, Array, Array, bool]:
        """Train on the rows that `scores` finds hardest and on an earlier `support`.

        Returns the group's class's cut, the scores, the support, and whether those rows came apart.
        """
        label = self.labels[group[0]]
        sides = _hardest(group, -scores, self._side), _hardest(rivals, scores, self._side)
        sample = np.unique(np.concatenate([*sides, support]))
        origin, weights, support = self._train(sample, label, solve)
        scores, own = self._scores(origin, weights), self.labels[sample] == label
        cut = self._cut(origin, weights, scores)
        apart = scores[sample[own]].min() > scores[sample[~own]].max()
        return cut if cut and cut.label == label else None, scores, support, apart

    def _class_cut(self, label: int, start: Cut | None) -> Cut | None:
        """Cut off a whole class if that can be done, and else as much of it as is found."""
        is_own = self.labels == label
        own, rivals = np.flatnonzero(is_own), np.flatnonzero(~is_own)
        sample = np.concatenate([side[_spread(len(side), self._side)] for side in (own, rivals)])
        origin, weights, support = self._train(sample, label, _soft)
        scores = self._scores(origin, weights)
        found = [self._cut(origin, weights, scores), start]

        rank = int(NEARLY_ALL * len(rivals))
        if np.mean(scores[own] > np.partition(scores[rivals], rank)[rank]) >= NEARLY_ALL:
            latest = scores
            for _attempt in range(MOST_ATTEMPTS):
                cut, latest, support, apart = self._retrain(own, rivals, latest, support, _exact)
                if cut and cut.size == len(own):
                    return cut
                found.append(cut)
                if not apart:
                    break
        best = _largest(*(cut for cut in found if cut and cut.label == label))
        return self._grow(own, rivals, best, best.scores if best else scores)

    def _grow(self, own: Array, rivals: Array, best: Cut | None, scores: Array) -> Cut | None:
        """Try to take in a class's next rows: more after a success, and fewer after a failure."""
        count, support = best.size if best else 0, own[:0]
        extra, n_failures = max(count, 2), 0
        for _attempt in range(MOST_ATTEMPTS):
            wanted = min(count + extra, len(own))
            group = own[np.argpartition(-scores[own], wanted - 1)[:wanted]]
            cut, _, held, _ = self._retrain(group, rivals, scores, support, _hard)
            if cut and cut.size >= count:
                best, scores, support = cut, cut.scores, held
            if cut and cut.size > count:
                count, extra = cut.size, 2 * extra
            else:
                extra, n_failures = (wanted - count) // 4, n_failures + 1
            if count == len(own) or n_failures == MOST_FAILURES or extra == 0:
                break
        return best
