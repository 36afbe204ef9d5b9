"""From kernel values to the scores of two-class machines, and on to classes."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from .gram import Compressed

# A winner by the tie rule ends this far above the classes that it tied with.
TIE_LEAD = 1e-3
VOTES, MARGINS = range(2)


@jit
def all_below(indices: Array, stop: int) -> bool:
    """Tell whether all indices lie from 0 up to `stop`."""
    are_inside = True
    for i in range(len(indices)):
        are_inside &= (indices[i] >= 0) & (indices[i] < stop)
    return are_inside


@jit
def weigh(K: Array, terms: Compressed, bias: Array, out: Array) -> bool:
    """Set out[m, j] to bias[m] plus machine m's weighted sum of K[:, j]. Tell if all are finite."""
    coefficients, vectors, starts = terms
    like, size = simd.zeros(out, 2), out.shape[1]
    zero_or_nan = like
    if size == 1:
        for machine in range(len(bias)):
            total = bias[machine]
            for term in range(np.uintp(starts[machine]), np.uintp(starts[machine + 1])):
                total += K[np.uintp(vectors[term]), 0] * coefficients[term]
            out[machine, 0] = total
            zero_or_nan += total * 0.0
        return simd.total(zero_or_nan) == 0
    for at in range(0, size, simd.lanes(like)):
        for machine in range(len(bias)):
            sums = simd.splat(bias[machine], like)
            for term in range(np.uintp(starts[machine]), np.uintp(starts[machine + 1])):
                values = simd.load(K, (vectors[term], at), like, size - at)
                sums = simd.fma(values, coefficients[term], sums)
            simd.store(out, (machine, at), sums, size - at)
            zero_or_nan += sums * 0.0
    return simd.total(zero_or_nan) == 0


@inline
def _add(array: Array, at: tuple[int, ...], vector: simd.Vector) -> simd.Vector:
    total = simd.load(array, at, vector) + vector
    simd.store(array, at, total)
    return total


@jit
def vote(scores: Array, class_sizes: Array, by_size: bool, tallies: Array, out: Array) -> None:
    """Set each class's score to its votes, plus less than 1/3 for its summed margins.

    `scores` and `out` have a column for each row. A positive score is a vote for the first
    class of its pair. If `by_size`, the smallest of the classes with most votes is then
    lifted above the others. `tallies` has room for two vectors a class.
    """
    n_classes, zero = len(class_sizes), simd.zeros(out, 1)
    for at in range(0, out.shape[1], simd.lanes(zero)):
        left, pair = out.shape[1] - at, 0
        for first in range(n_classes):
            simd.store(tallies, (first, VOTES, 0), zero)
            simd.store(tallies, (first, MARGINS, 0), zero)
        winner, most_votes, least_size = zero, zero - 1.0, zero
        for first in range(n_classes):
            votes = margin = zero
            for second in range(first + 1, n_classes):
                score = simd.load(scores, (pair, at), zero, left)
                win = simd.where(score > 0, 1.0, zero)
                votes, margin, pair = votes + win, margin + score, pair + 1
                _add(tallies, (second, VOTES, 0), 1.0 - win)
                _add(tallies, (second, MARGINS, 0), 0.0 - score)
            votes = _add(tallies, (first, VOTES, 0), votes)
            margin = _add(tallies, (first, MARGINS, 0), margin)
            _add(tallies, (first, VOTES, 0), margin / (3.0 * (simd.absolute(margin) + 1.0)))
            # Votes are whole numbers, so half of one settles a tie.
            leads = votes + simd.where(least_size > class_sizes[first], 0.5, zero) > most_votes
            winner, most_votes = simd.where(leads, first, winner), simd.maximum(votes, most_votes)
            least_size = simd.where(leads, class_sizes[first], least_size)
        best_other = zero - 1.0
        for rival in range(n_classes if by_size else 0):
            total = simd.load(tallies, (rival, VOTES, 0), zero)
            best_other = simd.where(winner == rival, best_other, simd.maximum(total, best_other))
        for rival in range(n_classes):
            total = simd.load(tallies, (rival, VOTES, 0), zero)
            lifted = simd.where(total > best_other, total, best_other + TIE_LEAD)
            simd.store(out, (rival, at), simd.where(winner == rival, lifted, total), left)
