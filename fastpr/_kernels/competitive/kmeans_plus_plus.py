"""The bookkeeping of greedy k-means++ (Arthur and Vassilvitskii, 2007).

A row's *cost* is its weight times its distance, squared if Euclidean, from the
nearest seed so far. Arrays over rows are padded with zeros to whole runs.
"""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline, jit

RUN_ROWS = 256


@inline
def _run_cost(costs: Array, weights: Array, distances: Array, first: int, keep: bool) -> float:
    total = like = simd.zeros(costs, 2)
    for at in range(first, first + RUN_ROWS, simd.lanes(like)):
        offer = simd.load(distances, at, like)
        if len(weights):
            offer *= simd.load(weights, at, like)
        cost = simd.minimum(offer, simd.load(costs, at, like))
        if keep:
            simd.store(costs, at, cost)
        total += cost
    return np.float64(simd.total(total))


@jit
def draw_rows(costs: Array, run_ends: Array, uniforms: Array, drawn: Array) -> None:
    """Draw rows in proportion to their cost, given the running total after each run."""
    for draw in range(len(drawn)):
        left = uniforms[draw] * run_ends[-1]
        low, high = 0, len(run_ends) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if run_ends[middle] <= left else (low, middle)
        left -= run_ends[low - 1] if low else 0.0
        drawn[draw] = low * RUN_ROWS
        for row in range(low * RUN_ROWS, (low + 1) * RUN_ROWS):
            if costs[row] > 0:
                drawn[draw] = row
                left -= costs[row]
                if left < 0:
                    break


@jit
def try_seeds(
    costs: Array, weights: Array, table: Array, trials: Array, first: int, stop: int, totals: Array
) -> None:
    """Give totals[run, trial] the cost of some runs if that row of `table` were a seed."""
    for run in range(first, stop):
        for trial in range(len(trials)):
            totals[run, trial] = _run_cost(
                costs, weights, table[trials[trial]], run * RUN_ROWS, False
            )


@jit
def adopt_best(
    costs: Array, weights: Array, table: Array, trials: Array, totals: Array, run_ends: Array
) -> int:
    """Adopt as a seed the row of `table`, among `trials`, that leaves the least cost."""
    best, least = trials[0], np.inf
    for trial in range(len(trials)):
        total = 0.0
        for run in range(len(totals)):
            total += totals[run, trial]
        if total < least:
            best, least = trials[trial], total
    total = 0.0
    for run in range(len(run_ends)):
        total += _run_cost(costs, weights, table[best], run * RUN_ROWS, True)
        run_ends[run] = total
    return best


@jit
def next_trials(
    costs: Array, candidates: Array, thresholds: Array, first: int, trials: Array
) -> int:
    """Fill `trials` with candidates from `first` on that cost over their threshold; count them."""
    count = 0
    for at in range(first, len(candidates)):
        if count < len(trials) and costs[candidates[at]] > thresholds[at]:
            trials[count] = at
            count += 1
    return count
