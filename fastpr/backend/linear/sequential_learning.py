"""Sequential learning (Marchand, Golea and Ruján, 1990): hyperplanes that cut off one class each.

The largest such cut is NP-hard to find, so it is searched for: along the last unit's
direction, at a corner of the rows, and by growing a group for as long as a linear
SVM can separate it. Only a cut's true scores decide what it removes.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._kernels.linear import sequential_learning as kernels
from ..core.blocks import split_rows
from ..core.checks import FLOAT64, Array, all_finite, readonly
from ..core.tuning import BLOCK_VALUES
from .two_layer import unit_scores
from .working_set import corner_hyperplane, hard_margin_svms, soft_margin_svm

# The most times that a group is enlarged, and that an SVM is trained for one group.
MAX_ENLARGEMENTS = MAX_WORKING_SETS = 24
# A group takes in at least so many rows at a time, and may drop so many that do not fit.
MIN_ADDED_ROWS, MAX_DROPPED_ROWS = 6, 8
# A group stops growing at this margin, as a share of the rows' diagonal. Thinner cuts
# need fewer units, but generalise worse.
MIN_CUT_MARGIN = 0.004
# A class is tried whole again if a soft-margin SVM ranks this share of it above as many others.
MIN_RANKED_SHARE = 0.8
# A whole class's SVM is final when its margin on all rows is this share of its working set's.
MIN_MARGIN_SHARE = 0.5
# Only overflow defeats a random direction this often. Each gets some tries from new origins.
MAX_RANDOM_DIRECTIONS, MAX_ORIGINS = 20, 10
# A margin of this share of the terms in a score is safe from rounding, in any order of addition.
MIN_GAP_SHARE = 1e-10


class Cut(NamedTuple):
    """A hidden unit that fires for `size` of the remaining rows, all of class `label`."""

    size: int
    label: int
    threshold: float
    origin: Array  # (n_features,)
    weights: Array  # (n_features,)
    scores: Array  # (n_remaining,), during the search


def best_cut(scores: Array, labels: Array) -> tuple[int, int, float]:
    """Return the number and class of the rows that outscore all other classes, and a threshold.

    That lies halfway to the next row. The number is 0 if a score is not finite.
    """
    return kernels.best_cut(readonly(scores), readonly(labels))


def _distinct_rows(X: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, int]:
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
    odd = np.concatenate([(X[block] != X[firsts[point_of[block]]]).any(axis=1) for block in blocks])
    point_of[odd] = len(firsts) + np.unique(X[odd], axis=0, return_inverse=True)[1].ravel()
    pairs = point_of * (labels.max() + 1) + labels
    _, firsts, votes = np.unique(pairs, return_index=True, return_counts=True)
    ranked = np.argsort(-votes, kind="stable")
    winners = ranked[np.unique(point_of[firsts[ranked]], return_index=True)[1]]
    return np.sort(firsts[winners]), len(X) - int(votes[winners].sum())


def _largest(*cuts: Cut | None) -> Cut | None:
    """Return the first of the largest cuts."""
    return max(filter(None, cuts), key=lambda cut: cut.size, default=None)


class HyperplaneSearch:
    """The distinct rows of checked X that no unit has cut off yet, and the search for the next.

    `labels` are those rows' classes. `n_outvoted` counts the rows that were left out
    because more rows equal to them have another label.
    """

    def __init__(self, X: Array, labels: Array, rng: np.random.Generator) -> None:
        # Constant columns would change the sizes of working sets, and so the units.
        lowest, highest = X.min(axis=0), X.max(axis=0)
        self._varies = lowest < highest if (lowest < highest).any() else np.ones(len(lowest), bool)
        self._middle = lowest.astype(FLOAT64) / 2 + highest.astype(FLOAT64) / 2
        X = X if self._varies.all() else readonly(X[:, self._varies])
        self._X, self._rng = X, rng
        self._rows, self.n_outvoted = _distinct_rows(X, labels, rng)
        self.labels = labels[self._rows]

    def cuts(self) -> Iterator[Cut]:
        """Yield hidden units, removing the rows of each, until one class is left."""
        counts = np.bincount(self.labels).tolist()
        # For each class that is left, the size of its last cut and the turn that found it.
        last_size = {label: math.inf for label, count in enumerate(counts) if count}
        last_turn, cut = dict.fromkeys(last_size, 0), None
        for turn in itertools.count(1):
            if len(last_size) < 2:
                return
            corner = self._either_end(*corner_hyperplane(self._X, self._rows))
            untrained = _largest(cut and self._either_end(cut.origin, cut.weights), corner)
            promising = max(last_size, key=last_size.__getitem__)
            overdue = min((k for k in last_size if k != promising), key=last_turn.__getitem__)
            trained = []
            for label in (promising, overdue):
                trained.append(found := self._class_cut(label, untrained, not last_turn[label]))
                last_size[label], last_turn[label] = found.size if found else 0, turn
            # A trained unit wins a tie, for its wider margin, unless it is for one row.
            cut = _largest(*trained, untrained) or self._extreme_row()
            cut = untrained if untrained and cut.size == 1 else cut
            unit = self._from_middle(cut) or self._from_middle(self._extreme_row()) or cut
            stay = unit.scores <= unit.threshold
            self._rows, self.labels = self._rows[stay], self.labels[stay]
            counts[unit.label] -= unit.size
            if counts[unit.label] == 0:
                del last_size[unit.label]
            origin, weights = self._middle.copy(), np.zeros(len(self._middle))
            origin[self._varies], weights[self._varies] = unit.origin, unit.weights
            yield unit._replace(origin=origin, weights=weights, scores=np.empty(0))

    def _from_middle(self, cut: Cut) -> Cut | None:
        """Return the part of a cut that no rounding can undo, measured from no training row."""
        middle = self._middle[self._varies]
        min_gap = MIN_GAP_SHARE * (np.abs(cut.weights) @ np.abs(middle - cut.origin))
        clear = cut.scores > cut.threshold + min_gap
        scores = unit_scores(self._X, self._rows, middle, cut.weights)
        lowest, rival = scores.min(where=clear, initial=np.inf), scores[~clear].max()
        if not min_gap < lowest - rival < np.inf:
            return None
        size = int(np.count_nonzero(clear))
        return Cut(size, cut.label, rival / 2 + lowest / 2, middle, cut.weights, scores)

    def _cut(self, origin: Array, weights: Array, scores: Array) -> Cut | None:
        """Return the cut of the rows that outscore all other classes, if there are any."""
        size, label, threshold = best_cut(scores, self.labels)
        return Cut(size, label, threshold, origin, weights, scores) if size else None

    def _either_end(self, origin: Array, weights: Array) -> Cut | None:
        scores = unit_scores(self._X, self._rows, origin, weights)
        return _largest(self._cut(origin, weights, scores), self._cut(origin, -weights, -scores))

    def _extreme_row(self) -> Cut:
        """Cut off the top row in a random direction, which works however close the rows are."""
        origin = self._X[self._rows[0]].astype(FLOAT64)
        for _direction in range(MAX_RANDOM_DIRECTIONS):
            weights = self._rng.uniform(-4, 4, len(origin))
            for _origin in range(MAX_ORIGINS):
                scores = unit_scores(self._X, self._rows, origin, weights)
                if cut := self._cut(origin, weights, scores):
                    return cut
                # Scores measured from the top row are small near it, so rounding keeps them apart.
                origin = self._X[self._rows[scores.argmax()]].astype(FLOAT64)
        raise ValueError("X has values too large to score in float64")

    def _class_cut(self, label: int, start: Cut | None, is_new: bool) -> Cut | None:
        """Cut off a whole class if that can be done, and else as much of it as is found."""
        is_own = self.labels == label
        own, others = is_own.nonzero()[0], (~is_own).nonzero()[0]
        hyperplane = soft_margin_svm(self._X, self._rows, is_own)
        scores, whole = unit_scores(self._X, self._rows, *hyperplane), None

        ranked, rank = scores[others], int(MIN_RANKED_SHARE * len(others))
        ranked.partition(rank)
        if is_new or np.count_nonzero(scores[own] > ranked[rank]) >= MIN_RANKED_SHARE * len(own):
            whole = self._separate(own, others, scores, growing=False)
            if whole and whole.size == len(own):
                return whole
        found = whole, self._cut(*hyperplane, scores), start
        best = _largest(*(cut for cut in found if cut and cut.label == label))
        return self._grow(own, others, best, best.scores if best else scores)

    def _grow(self, own: Array, others: Array, best: Cut | None, scores: Array) -> Cut | None:
        """Try to take in a class's next rows: more after a success, and fewer after a failure."""
        count = best.size if best else 0
        extra = max(count, MIN_ADDED_ROWS)
        for _attempt in range(MAX_ENLARGEMENTS):
            extra = min(extra, len(own) - count)
            group = own[scores[own].argpartition(-count - extra)[-count - extra :]]
            cut = self._separate(group, others, scores, growing=True)
            gain = cut.size - count if cut else -1
            if cut and gain >= 0:
                best, scores, count = cut, cut.scores, cut.size
            extra = 2 * extra if 2 * gain >= extra else extra // 4 if gain <= 0 else 0
            if count == len(own) or extra < MIN_ADDED_ROWS:
                break
        return best

    def _separate(self, group: Array, others: Array, scores: Array, growing: bool) -> Cut | None:
        """Train on the last SVM's worst violators, until one separates the group."""
        label, best = self.labels[group[0]], None
        limits = (MIN_CUT_MARGIN, MAX_DROPPED_ROWS) if growing else (0.0, 0)
        svms = hard_margin_svms(self._X, self._rows, group, others, scores, *limits)
        for hyperplane, scores, support, n_wanted in itertools.islice(svms, MAX_WORKING_SETS):
            cut = self._cut(*hyperplane, scores)
            if not cut or cut.label != label:
                continue
            best = _largest(cut, best)
            if cut.size >= n_wanted and (growing or _has_wide_margin(cut, support)):
                break
        return best


def _has_wide_margin(cut: Cut, support: Array) -> bool:
    margin = np.abs(cut.scores - cut.threshold).min()
    return bool(2 * margin >= MIN_MARGIN_SHARE * np.ptp(cut.scores[support]))
