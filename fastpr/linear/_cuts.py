"""Sequential learning: hyperplanes that each cut off rows of only one class.

The largest such group is NP-hard to find, so it is searched for: along the last unit's
direction, at a corner of the rows, and by growing a group for as long as a linear
machine can separate it. Only a cut's true scores decide what it removes.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..backend.boosting import halfway
from ..backend.core import BLOCK_VALUES, FLOAT64, Array, all_finite, split_rows
from ..backend.linear import Separator, leading_group, unit_scores

# The most times that a group is enlarged, and that a machine is trained for one group.
MAX_ATTEMPTS = MAX_ROUNDS = 24
# A group takes in at least so many rows at a time, and may drop so many that do not fit.
MIN_EXTRA, MAX_DROPPED = 6, 8
# A group stops growing at this margin, as a share of the rows' diagonal. Thinner cuts
# need fewer units, but generalise worse.
MIN_MARGIN = 0.004
# A class is tried whole again if a soft machine ranks this share of it above most rivals.
NEARLY_ALL = 0.8
# A whole class's machine is final when its margin on all rows is this share of its own.
WIDE_ENOUGH = 0.5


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
    weights = rng.uniform(0.25, 0.5, X.shape[1]) / X.shape[1]
    keys = unit_scores(X, rows, X[0].astype(FLOAT64), weights)
    if not all_finite(keys):
        raise ValueError("X has values too large to subtract in float64")
    # Equal rows have equal keys, so only rows that differ from their key's first need sorting.
    _, firsts, point_of = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(X):
        return rows, 0
    blocks = split_rows(len(X), BLOCK_VALUES // X.shape[1])
    odd = np.concatenate([(X[part] != X[firsts[point_of[part]]]).any(axis=1) for part in blocks])
    point_of[odd] = len(firsts) + np.unique(X[odd], axis=0, return_inverse=True)[1].ravel()
    pairs = point_of * (labels.max() + 1) + labels
    _, firsts, votes = np.unique(pairs, return_index=True, return_counts=True)
    ranked = np.argsort(-votes, kind="stable")
    winners = ranked[np.unique(point_of[firsts[ranked]], return_index=True)[1]]
    return np.sort(firsts[winners]), len(X) - int(votes[winners].sum())


def _largest(*cuts: Cut | None) -> Cut | None:
    """Return the first of the largest cuts."""
    best = None
    for cut in cuts:
        if cut and not (best and best.size >= cut.size):
            best = cut
    return best


class Cutter:
    """The distinct rows that no unit has cut off yet, and the search for the next unit."""

    def __init__(self, X: Array, labels: Array, rows: Array, rng: np.random.Generator) -> None:
        self._X, self._rng = X, rng
        self._rows, self.labels = rows, labels[rows]
        self._separator = Separator(X)

    def cuts(self) -> Iterator[Cut]:
        """Yield units, removing the rows of each, until one class is left."""
        counts = np.bincount(self.labels).tolist()
        # For each class that is left, the size of its last group and the turn that found it.
        promise = {label: math.inf for label, count in enumerate(counts) if count}
        tried, cut = dict.fromkeys(promise, 0), None
        for turn in itertools.count(1):
            if len(promise) < 2:
                return
            corner = self._either_end(*self._separator.corner(self._rows))
            plain = _largest(cut and self._either_end(cut.origin, cut.weights), corner)
            promising = max(promise, key=promise.__getitem__)
            overdue = min((label for label in promise if label != promising), key=tried.__getitem__)
            grown = []
            for label in (promising, overdue):
                grown.append(found := self._class_cut(label, plain, is_new=not tried[label]))
                promise[label], tried[label] = found.size if found else 0, turn
            # A trained unit wins a tie, for its wider margin, unless it is for one row.
            cut = _largest(*grown, plain) or self._extreme_row()
            cut = plain if plain and cut.size == 1 else cut
            stay = cut.scores <= cut.threshold
            self._rows, self.labels = self._rows[stay], self.labels[stay]
            counts[cut.label] -= cut.size
            if counts[cut.label] == 0:
                del promise[cut.label]
            yield cut

    def _scores(self, origin: Array, weights: Array) -> Array:
        return unit_scores(self._X, self._rows, origin, weights)

    def _cut(self, origin: Array, weights: Array, scores: Array) -> Cut | None:
        """Return the cut of the rows that outscore all other classes, if there are any."""
        size, label, rival, lowest = leading_group(scores, self.labels)
        return Cut(size, label, origin, weights, halfway(rival, lowest), scores) if size else None

    def _either_end(self, origin: Array, weights: Array) -> Cut | None:
        scores = self._scores(origin, weights)
        return _largest(self._cut(origin, weights, scores), self._cut(origin, -weights, -scores))

    def _extreme_row(self) -> Cut:
        """Cut off the top row in a random direction, which works however close the rows are."""
        origin = self._X[self._rows[0]].astype(FLOAT64)
        for attempt in range(200):
            if attempt % 10 == 0:
                weights = self._rng.uniform(-4, 4, len(origin))
            scores = self._scores(origin, weights)
            if cut := self._cut(origin, weights, scores):
                return cut
            # Scores measured from the top row are small near it, so rounding keeps them apart.
            origin = self._X[self._rows[scores.argmax()]].astype(FLOAT64)
        raise ValueError("X has values too large to score in float64")

    def _class_cut(self, label: int, start: Cut | None, is_new: bool) -> Cut | None:
        """Cut off a whole class if that can be done, and else as much of it as is found."""
        is_own = self.labels == label
        own, rivals = is_own.nonzero()[0], (~is_own).nonzero()[0]
        unit = self._separator.soft(self._rows, own, rivals, is_own)
        scores, whole = self._scores(*unit), None

        ranked, rank = scores[rivals], int(NEARLY_ALL * len(rivals))
        ranked.partition(rank)
        if is_new or np.count_nonzero(scores[own] > ranked[rank]) >= NEARLY_ALL * len(own):
            whole = self._separate(own, rivals, scores, growing=False)
            if whole and whole.size == len(own):
                return whole
        found = whole, self._cut(*unit, scores), start
        best = _largest(*(cut for cut in found if cut and cut.label == label))
        return self._grow(own, rivals, best, best.scores if best else scores)

    def _grow(self, own: Array, rivals: Array, best: Cut | None, scores: Array) -> Cut | None:
        """Try to take in a class's next rows: more after a success, and fewer after a failure."""
        count = best.size if best else 0
        extra = max(count, MIN_EXTRA)
        for _attempt in range(MAX_ATTEMPTS):
            extra = min(extra, len(own) - count)
            group = own[scores[own].argpartition(-count - extra)[-count - extra :]]
            cut = self._separate(group, rivals, scores, growing=True)
            gain = cut.size - count if cut else -1
            if cut and gain >= 0:
                best, scores, count = cut, cut.scores, cut.size
            extra = 2 * extra if 2 * gain >= extra else extra // 4 if gain <= 0 else 0
            if count == len(own) or extra < MIN_EXTRA:
                break
        return best

    def _separate(self, group: Array, rivals: Array, scores: Array, growing: bool) -> Cut | None:
        """Train on the rows that the last machine found hardest, until one parts them all."""
        label, best = self.labels[group[0]], None
        limits = (MIN_MARGIN, MAX_DROPPED) if growing else (0.0, 0)
        machines = self._separator.hard(self._rows, group, rivals, scores, *limits)
        for unit, scores, support, n_wanted in itertools.islice(machines, MAX_ROUNDS):
            cut = self._cut(*unit, scores)
            if not cut or cut.label != label:
                continue
            best = _largest(cut, best)
            if cut.size >= n_wanted and (
                growing
                or 2 * np.abs(scores - cut.threshold).min() >= WIDE_ENOUGH * np.ptp(scores[support])
            ):
                break
        return best
