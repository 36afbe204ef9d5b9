"""From kernel values to the scores of two-class machines, and on to classes."""

import numpy as np

from . import simd
from .gram import Compressed
from .jit import Array, jit

# A winner by the tie rule ends this far above the classes that it tied with.
TIE_LEAD = 1e-3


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


@jit
def vote(scores: Array, class_sizes: Array, by_size: bool, margins: Array, out: Array) -> None:
    """Set each class's score to its votes, plus less than 1/3 for its summed margins.

    A positive score is a vote for the first class of its pair. If `by_size`, the
    smallest of the classes with most votes is then lifted above the others.
    """
    n_classes = len(class_sizes)
    for row in range(len(scores)):
        votes, pair = out[row], 0
        for first in range(n_classes):
            votes[first] = margins[first] = 0.0
        for first in range(n_classes):
            wins = margin = 0.0
            for second in range(first + 1, n_classes):
                score = scores[row, pair]
                wins += np.float64(score > 0)
                margin += score
                votes[second] += np.float64(score <= 0)
                margins[second] -= score
                pair += 1
            votes[first] += wins
            margins[first] += margin
        winner = 0
        for rival in range(1, n_classes):
            is_smaller = class_sizes[rival] < class_sizes[winner]
            if votes[rival] > votes[winner] or (votes[rival] == votes[winner] and is_smaller):
                winner = rival
        best_other = -1.0
        for rival in range(n_classes):
            votes[rival] += margins[rival] / (3.0 * (abs(margins[rival]) + 1.0))
            if rival != winner:
                best_other = max(best_other, votes[rival])
        if by_size and votes[winner] <= best_other:
            votes[winner] = best_other + TIE_LEAD
