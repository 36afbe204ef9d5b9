"""k-means++ and Lloyd's iteration within one cell of a coarse clustering.

The cell's rows are centred and packed once, and then stay in the cache. Distances come from
float32 products, which is accurate enough for a start.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import GROUP_SIZE, PANEL_REGISTERS, PRODUCT, accumulate_tile, pack_panel
from .codes import centre_row
from .kmeans_plus_plus import Seeding, best_trial, draw_rows, try_seeds

# A pass over the cell measures a few trials, and the best so many of them become seeds.
SEEDS_PER_DRAW = 2


class Cell(NamedTuple):
    """Some rows in float32, filled up with zeros to whole panels."""

    rows: Array  # (padded rows + 1, padded features)
    panels: Array  # (n_panels, padded features, lanes)
    squares: Array  # (padded rows,): their squared lengths


@jit
def pack_cell(
    metric: int, X: Array, members: Array, centre: Array, scale: float, rows: Array, cell: Cell
) -> None:
    """Write the `cell` of some rows of X, taken as `centre_row` does. The last row stays 0.

    `rows` is the cell's own, but writable.
    """
    _, panels, squares = cell
    for at in range(len(rows)):
        for feature in range(X.shape[1] if at < len(members) else 0, rows.shape[1]):
            rows[at, feature] = 0
    for at in range(len(members)):
        later = members[min(at + 2, len(members) - 1)]
        for feature in range(0, X.shape[1], simd.line_length(X)):
            simd.prefetch(X, (later, feature))
        squares[at] = max(centre_row(metric, X[members[at]], centre, scale, rows[at]), 0.0) ** 2
    for panel in range(len(panels)):
        pack_panel(cell.rows, panel * panels.shape[2], rows[-1], 1.0, panels[panel])


@inline
def _products(panel: Array, groups: Array, group: int, sums: Any) -> None:
    for member in range(GROUP_SIZE):
        sums[member] = simd.zeros(panel, PANEL_REGISTERS)
    accumulate_tile(PRODUCT, panel, groups, group, sums)


@jit
def seed_cell(
    cell: Cell, state: Seeding, uniforms: Array, workspace: tuple[Array, Array, Array], seeds: Array
) -> int:
    """Pick rows by greedy k-means++, until none has any cost, and count them.

    `uniforms` is (most seeds, n_trials), with at most GROUP_SIZE trials. `workspace` is
    (1, padded features, GROUP_SIZE) zeros, room for the trials' rows, and their numbers.
    """
    (rows, panels, squares), (group, drawn, trials) = cell, workspace
    zero = simd.zeros(panels, PANEL_REGISTERS)
    sums, finished = simd.registers(GROUP_SIZE, zero), simd.registers(GROUP_SIZE, zero)
    runs, count = (0, len(state.run_ends)), 0
    while count < len(seeds) and state.run_ends[-1] > 0:
        draw_rows(state.costs, state.run_ends, uniforms[count], drawn)
        for row in range(len(state.costs) if count == 0 else 0):
            state.costs[row] = np.inf if state.costs[row] else 0
        for trial in range(len(drawn)):
            x, member = rows[drawn[trial]], group[0, :, trial]
            for feature in range(len(x)):
                member[feature] = x[feature]
        for panel in range(len(panels)):
            _products(panels[panel], group, 0, sums)
            for trial in range(GROUP_SIZE):
                finished[trial] = sums[trial]
            first = panel * simd.lanes(zero)
            for trial in range(len(drawn)):
                both = simd.load(squares, first, zero) + squares[drawn[trial]]
                found = simd.fma(finished[trial], -2.0, both)
                # A row that equals a trial leaves only rounding, of either sign.
                simd.store(
                    state.distances, (trial, first), simd.where(found < both * 1e-6, 0.0, found)
                )
        for trial in range(len(drawn)):
            state.distances[trial, drawn[trial]] = 0
        for turn in range(min(SEEDS_PER_DRAW, len(seeds) - count)):
            # Plain constants would each compile the kernel anew.
            try_seeds(runs, state, trials, np.bool_(False))
            best = best_trial(state.trial_costs, len(trials), state.run_ends)
            if turn == 0 or state.costs[drawn[best]] > 0:
                seeds[count] = drawn[best]
                count += 1
            try_seeds(runs, state, trials[best : best + 1], np.bool_(True))
    return count


@jit
def move_centres(
    cell: Cell, weights: Array, centres: Array, workspace: tuple[Array, Array, Array, Array]
) -> None:
    """Do one iteration of Lloyd's on float32 `centres`, which is (n_centres, padded features).

    `workspace` is room for the centres in groups, their totals, the rows' labels, and the sums.
    """
    (rows, panels, _), (groups, totals, labels, sums) = cell, workspace
    zero, like = simd.zeros(panels, PANEL_REGISTERS), simd.zeros(rows, 1)
    products = simd.registers(GROUP_SIZE, zero)
    for centre in range(len(totals)):
        totals[centre] = np.inf
    for centre in range(len(centres)):
        w, member, square = (
            centres[centre],
            groups[centre // GROUP_SIZE, :, centre % GROUP_SIZE],
            like,
        )
        for feature in range(len(w)):
            member[feature] = w[feature]
        for at in range(0, len(w), simd.lanes(like)):
            square += simd.load(w, at, like) * simd.load(w, at, like)
            simd.store(sums, (centre, at), like)
        totals[centre] = simd.total(square) / 2
    for panel in range(len(panels)):
        least, winner = simd.splat(np.inf, zero), simd.convert(zero, np.int32)
        for group in range(len(groups)):
            _products(panels[panel], groups, group, products)
            for place in range(GROUP_SIZE):
                score = totals[group * GROUP_SIZE + place] - products[place]
                winner = simd.where(score < least, group * GROUP_SIZE + place, winner)
                least = simd.minimum(score, least)
        simd.store(labels, panel * simd.lanes(zero), winner)
    for centre in range(len(centres)):
        totals[centre] = 0
    for row in range(len(weights)):
        label = np.uintp(labels[row])
        totals[label] += weights[row]
        for at in range(0, rows.shape[1], simd.lanes(like)):
            total = simd.load(sums, (label, at), like)
            simd.store(
                sums, (label, at), simd.fma(simd.load(rows, (row, at), like), weights[row], total)
            )
    for centre in range(len(centres)):
        for at in range(0, rows.shape[1] if totals[centre] else 0, simd.lanes(like)):
            simd.store(centres, (centre, at), simd.load(sums, (centre, at), like) / totals[centre])
