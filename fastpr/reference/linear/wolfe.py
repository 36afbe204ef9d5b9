"""The point of least norm in a convex hull, by coordinate descent in place of Wolfe's method."""

import math
from typing import Any

import numpy as np

from ..core.lists import add_up, as_lists
from .working_set import box_minimum

N_EPOCHS = 300


def min_norm_point(
    gram: Any, ids: Any, start: Any, max_support: int, min_norm: float, max_dropped: int
) -> tuple[Any, Any, bool]:
    """Minimise αᵀ(G + 1)α / 2 - Σα over α ≥ 0, dropping heavy points until 1 - Σα > min_norm².

    The optimum does not depend on `start`, and this method needs no `max_support`.

    Examples
    --------
    >>> alpha, dropped, _ = min_norm_point(np.eye(2), [-1, -1], [], 2, 0.0, 0)
    >>> alpha / alpha.sum()
    array([0.5, 0.5])
    """
    Q, dropped = [[g + 1 for g in row] for row in as_lists(gram)], set[int]()
    while True:
        alpha = box_minimum(Q, [0.0 if id_ in dropped else math.inf for id_ in ids], N_EPOCHS)
        converged = 1 - add_up(alpha) > min_norm**2
        droppable = [(a, id_) for a, id_ in zip(alpha, ids, strict=True) if a > 0 and id_ >= 0]
        if converged or not droppable or len(dropped) == max_dropped:
            return np.array(alpha), np.array([id_ in dropped for id_ in ids]), converged
        dropped.add(max(droppable)[1])
