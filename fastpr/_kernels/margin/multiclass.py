"""The vote of one-against-one machines."""

from .. import simd
from ..compiler.jit import Array, inline, jit

# A winner by the tie rule ends this far above the classes that it tied with.
TIE_LEAD = 1e-3
VOTE_TALLY, MARGIN_TALLY = range(2)


@inline
def _add(array: Array, at: tuple[int, ...], vector: simd.Vector) -> simd.Vector:
    total = simd.load(array, at, vector) + vector
    simd.store(array, at, total)
    return total


@jit
def vote(scores: Array, class_sizes: Array, by_size: bool, tallies: Array, out: Array) -> None:
    """Set each class's score to its votes, plus less than 1/3 for its summed margins.

    A positive one of `scores` (n_pairs, n_rows) is a vote for the first class of its pair.
    If `by_size`, the smallest of the classes with most votes is then lifted above the others.
    Write `out` (n_classes, n_rows). `tallies` (n_classes, 2, lanes) is scratch space.
    """
    n_classes, zero = len(class_sizes), simd.zeros(out, 1)
    for at in range(0, out.shape[1], simd.lanes(zero)):
        left, pair = out.shape[1] - at, 0
        for first in range(n_classes):
            simd.store(tallies, (first, VOTE_TALLY, 0), zero)
            simd.store(tallies, (first, MARGIN_TALLY, 0), zero)
        winner, max_votes, min_size = zero, zero - 1.0, zero
        for first in range(n_classes):
            votes = margin = zero
            for second in range(first + 1, n_classes):
                score = simd.load(scores, (pair, at), zero, left)
                win = simd.where(score > 0, 1.0, zero)
                votes, margin, pair = votes + win, margin + score, pair + 1
                _add(tallies, (second, VOTE_TALLY, 0), 1.0 - win)
                _add(tallies, (second, MARGIN_TALLY, 0), 0.0 - score)
            votes = _add(tallies, (first, VOTE_TALLY, 0), votes)
            margin = _add(tallies, (first, MARGIN_TALLY, 0), margin)
            _add(tallies, (first, VOTE_TALLY, 0), margin / (3.0 * (simd.absolute(margin) + 1.0)))
            # Votes are whole numbers, so half of one settles a tie.
            leads = votes + simd.where(min_size > class_sizes[first], 0.5, zero) > max_votes
            winner, max_votes = simd.where(leads, first, winner), simd.maximum(votes, max_votes)
            min_size = simd.where(leads, class_sizes[first], min_size)
        best_other = zero - 1.0
        for label in range(n_classes if by_size else 0):
            total = simd.load(tallies, (label, VOTE_TALLY, 0), zero)
            best_other = simd.where(winner == label, best_other, simd.maximum(total, best_other))
        for label in range(n_classes):
            total = simd.load(tallies, (label, VOTE_TALLY, 0), zero)
            lifted = simd.where(total > best_other, total, best_other + TIE_LEAD)
            simd.store(out, (label, at), simd.where(winner == label, lifted, total), left)
