"""The rows that a hidden unit can cut off."""

import math
from typing import Any


def best_cut(scores: Any, labels: Any) -> tuple[int, int, float]:
    """Return the number and class of the rows that outscore all other classes, and a threshold.

    Examples
    --------
    >>> best_cut([5.0, 1.0, 4.0, 2.0], [7, 7, 7, 3])
    (2, 7, 3.0)
    """
    label = labels[max(range(len(scores)), key=lambda i: scores[i])]
    rival = max(score for score, k in zip(scores, labels, strict=True) if k != label)
    above = [score for score in scores if score > rival]
    if not above or not all(map(math.isfinite, scores)):
        return 0, label, rival
    return len(above), label, min((rival + min(above)) / 2, math.nextafter(min(above), rival))
