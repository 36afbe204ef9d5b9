"""Merging the neighbouring centres that add least to the inertia (Ward, 1963)."""

import numpy as np

from ..core.checks import FLOAT32, Array
from ..core.threads import map_threads
from .nearest import find_winners

# Neighbours are sought within parts of at most this many centres.
MAX_PART_CENTRES = 1024


def merge_centres(centres: Array, weights: Array, count: int) -> Array:
    """Return no more than `count` centres. Both arguments are overwritten."""
    n_centres, live = len(centres), np.ones(len(centres), bool)
    neighbours, squares, stale = np.arange(n_centres), np.empty(n_centres), live.copy()

    def find_neighbours(part: Array) -> None:
        others, due = part[live[part]], part[stale[part]]
        if len(due):
            found = find_winners(rows := centres[due], centres[others], "euclidean", runner_up=True)
            is_self = others[found.winner] == due
            neighbours[due] = others[np.where(is_self, found.runner_up, found.winner)]
            rows -= centres[neighbours[due]]
            squares[due] = np.einsum("ij,ij->i", rows, rows)

    parts: list[Array] = []
    next_cut = n_centres
    while (excess := int(live.sum()) - count) > 0:
        if excess <= next_cut or min(np.count_nonzero(live[part]) for part in parts) < 2:
            # Neighbours that the first cuts parted get another chance before the last merges.
            next_cut, stale = 0 if parts else excess // 4, live.copy()
            parts = _bisect(centres, np.flatnonzero(live), len(parts) > 0)
        map_threads(find_neighbours, parts)
        left = np.flatnonzero(live)
        ours, theirs = weights[left], weights[neighbours[left]]
        costs, merged = squares[left] * (ours * (theirs / (ours + theirs))), np.zeros_like(live)
        for one in left[np.argsort(costs, kind="stable")[:excess]].tolist():
            if not (merged[one] or merged[other := neighbours[one]]):
                merged[one] = merged[other] = True
                weights[other] += weights[one]
                centres[other] += (centres[one] - centres[other]) * (weights[one] / weights[other])
                live[one] = False
        stale = live & (merged | merged[neighbours])
    return centres[live]


def _bisect(centres: Array, part: Array, off_centre: bool) -> list[Array]:
    """Halve some centres across about their principal axis, again and again."""
    if len(part) <= MAX_PART_CENTRES:
        return [part]
    sample = centres[part[:: len(part) // 256]]
    sample -= sample.mean(axis=0)
    sample = (sample / (np.abs(sample).max() or 1)).astype(FLOAT32)
    axis = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(3):
        axis = np.einsum("i,ij->j", np.einsum("ij,j->i", sample, axis), sample)
        axis /= np.abs(axis).max() or 1
    order = part[np.argsort(np.einsum("ij,j->i", centres[part], axis), kind="stable")]
    halves = np.split(order, [len(order) * (4 if off_centre else 5) // 10])
    return [small for half in halves for small in _bisect(centres, half, off_centre)]
