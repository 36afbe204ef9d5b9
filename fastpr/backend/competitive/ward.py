"""Merging the neighbouring centres that add least to the inertia (Ward, 1963)."""

import numpy as np

from ..core.blocks import split_rows
from ..core.checks import FLOAT32, FLOAT64, Array, readonly
from ..core.layout import WIDEST_PANEL
from ..core.threads import map_threads
from ..core.tuning import CACHE_VALUES
from .nearest import find_winners, paired_distances

# Neighbours are sought within parts of at most this many centres.
MAX_PART_CENTRES = 1024


def merge_centres(centres: Array, weights: Array, count: int) -> Array:
    """Return no more than `count` centres. Both arguments are overwritten."""
    n_centres, live = len(centres), np.ones(len(centres), bool)
    neighbours, gaps, stale = np.arange(n_centres), np.empty(n_centres), live.copy()

    def find_neighbours(part: Array) -> None:
        others, due = part[live[part]], part[stale[part]]
        if len(due):
            # Repeated to fill a panel, a few rows are searched as quickly as many.
            due = np.resize(due, max(len(due), WIDEST_PANEL))
            rows, prototypes = readonly(centres[due]), readonly(centres[others], FLOAT64)
            found = find_winners(rows, prototypes, "euclidean", runner_up=True)
            nearest = np.where(others[found.winner] == due, found.runner_up, found.winner)
            neighbours[due] = others[nearest]
            gaps[due] = paired_distances("euclidean", rows, prototypes, nearest)

    def merge(pairs: Array) -> None:
        gone, kept = pairs.T
        weights[kept] += weights[gone]
        shares = (weights[gone] / weights[kept])[:, None]
        centres[kept] += np.subtract(centres[gone], centres[kept], dtype=FLOAT64) * shares

    parts: list[Array] = []
    block_rows = CACHE_VALUES // centres.shape[1]
    next_cut, off_centre = n_centres, False
    while (excess := int(live.sum()) - count) > 0:
        if excess <= next_cut or min(np.count_nonzero(live[part]) for part in parts) < 2:
            # Neighbours that earlier cuts parted get another chance before the last merges.
            next_cut, stale = excess // 4 if 16 * excess > count else 0, live.copy()
            parts, off_centre = _parts(centres, np.flatnonzero(live), off_centre), not off_centre
        map_threads(find_neighbours, parts)
        left = np.flatnonzero(live)
        ours, theirs = weights[left], weights[neighbours[left]]
        costs = np.square(gaps[left]) * (ours * (theirs / (ours + theirs)))
        cheapest = left[np.argsort(costs, kind="stable")[:excess]]
        merged = np.zeros_like(live)
        pairs = _disjoint(np.c_[cheapest, neighbours[cheapest]], n_centres)
        map_threads(merge, [pairs[rows] for rows in split_rows(len(pairs), block_rows, 1)])
        merged[pairs], live[pairs[:, 0]] = True, False
        stale = live & (merged | merged[neighbours])
    return centres[live]


def _disjoint(pairs: Array, n_centres: int) -> Array:
    """Return the pairs that share no centre with one taken before."""
    taken, chosen = bytearray(n_centres), []
    for at, (one, other) in enumerate(pairs.tolist()):
        if not (taken[one] or taken[other]):
            taken[one] = taken[other] = True
            chosen.append(at)
    return pairs[chosen]


def _parts(centres: Array, members: Array, off_centre: bool) -> list[Array]:
    """Halve some centres again and again, until every part is small."""
    parts = [members]
    while max(map(len, parts)) > MAX_PART_CENTRES:
        parts = [half for cut in map_threads(_bisect, parts, centres, off_centre) for half in cut]
    return parts


def _bisect(part: Array, centres: Array, off_centre: bool) -> list[Array]:
    """Halve a large part across about its principal axis."""
    if len(part) <= MAX_PART_CENTRES:
        return [part]
    sample = centres[part[:: len(part) // 256]].astype(FLOAT64)
    sample -= sample.mean(axis=0)
    sample = (sample / (np.abs(sample).max() or 1)).astype(FLOAT32)
    axis = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(3):
        axis = np.einsum("i,ij->j", np.einsum("ij,j->i", sample, axis), sample)
        axis /= np.abs(axis).max() or 1
    order = part[np.argsort(np.einsum("ij,j->i", centres[part], axis), kind="stable")]
    return np.split(order, [len(order) * (4 if off_centre else 5) // 10])
