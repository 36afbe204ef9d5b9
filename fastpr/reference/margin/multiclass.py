"""Many two-class machines as one classifier."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.lists import as_lists


def binary_problems(problems: Any) -> Iterator[tuple[list[int], list[int]]]:
    """Yield each machine's rows, and their classes as +1 and -1."""
    labels, classes = problems.labels, range(problems.n_classes)
    if len(classes) == 2:
        sides = [(1, [0])]
    elif problems.one_vs_one:
        sides = [(first, [second]) for first, second in itertools.combinations(classes, 2)]
    else:
        sides = [(first, list(classes)) for first in classes]
    for positive, others in sides:
        rows = [i for i, k in enumerate(labels) if k in (positive, *others) and problems.C[i] > 0]
        yield rows, [1 if labels[i] == positive else -1 for i in rows]


def vote(scores: Any, class_sizes: Any, *, by_size: bool = True) -> Any:
    """Give each class its votes, plus m / (3 (|m| + 1)) for the sum m of its margins.

    If `by_size`, the smallest class with most votes ends a little above any that would beat it.

    Examples
    --------
    >>> from fastpr.reference.margin import vote
    >>> vote([[1.0, 1.0, -1.0]], [5, 5, 5]).round(2)
    array([[ 2.22, -0.22,  1.  ]])
    """
    classes, results = range(len(class_sizes)), []
    for row in as_lists(scores):
        votes, margins = [0] * len(classes), [0.0] * len(classes)
        for (first, second), score in zip(itertools.combinations(classes, 2), row, strict=True):
            votes[first if score > 0 else second] += 1
            margins[first] += score
            margins[second] -= score
        totals = [votes[k] + margins[k] / (3 * (abs(margins[k]) + 1)) for k in classes]
        winner = max(classes, key=lambda k: (votes[k], -class_sizes[k]))
        best_other = max(totals[k] for k in classes if k != winner)
        if by_size and totals[winner] <= best_other:
            totals[winner] = best_other + 1e-3
        results.append(totals)
    return np.array(results)
