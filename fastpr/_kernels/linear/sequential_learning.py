"""The rows that a hidden unit can cut off."""

import numpy as np

from ..compiler.jit import Array, jit


@jit
def best_cut(scores: Array, labels: Array) -> tuple[int, int, float]:
    """Return the size, class and threshold of the cut. Both arguments are (n_rows,)."""
    label, top, rival = -1, -np.inf, -np.inf
    for at in range(len(scores)):
        if scores[at] > rival:
            if labels[at] != label:
                rival = min(top, scores[at])
            if scores[at] > top:
                label, top = labels[at], scores[at]
    size, lowest, is_finite = 0, top, True
    for score in scores:
        is_finite &= abs(score) < np.inf
        if score > rival:
            size, lowest = size + 1, min(lowest, score)
    # Halfway between neighbouring floats may round up to the higher.
    middle = rival / 2 + lowest / 2
    return size * is_finite, label, middle if rival <= middle < lowest else rival
