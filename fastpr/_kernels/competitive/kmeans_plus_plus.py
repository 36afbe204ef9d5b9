"""The bookkeeping of greedy k-means++ (Arthur and Vassilvitskii, 2007).

A row's *cost* is its weight times its distance, squared if Euclidean, from the
nearest seed so far. Arrays over rows are padded with zeros to whole runs.
"""

from typing import NamedTuple

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit

# A draw finds its run by bisection, and then its row by a scan.
COST_RUN_ROWS = 256


class Seeding(NamedTuple):
    """The state of k-means++."""

    costs: Array  # (padded rows,)
    weights: Array  # (padded rows,), or empty for all ones
    run_ends: Array  # (n_runs,): the running total of the costs after each run
    distances: Array  # (n_candidates, padded rows)
    trial_costs: Array  # (n_runs, n_trials): each run's cost if that trial were a seed


@jit
def draw_rows(costs: Array, run_ends: Array, uniforms: Array, drawn: Array) -> None:
    """Draw rows into `drawn` in proportion to their cost, one for each of `uniforms`."""
    for draw in range(len(drawn)):
        left = uniforms[draw] * run_ends[-1]
        low, high = 0, len(run_ends) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if run_ends[middle] <= left else (low, middle)
        left -= run_ends[low - 1] if low else 0.0
        drawn[draw] = low * COST_RUN_ROWS
        for row in range(low * COST_RUN_ROWS, (low + 1) * COST_RUN_ROWS):
            if costs[row] > 0:
                drawn[draw] = row
                left -= costs[row]
                if left < 0:
                    break


@jit
def try_seeds(runs: tuple[int, int], state: Seeding, trials: Array, keep: bool | np.bool_) -> None:
    """Write the `trial_costs` of a span of runs and, if the trials are to be kept, the `costs`.

    `trials` (n_trials,) numbers some candidates.
    """
    costs, weights, like = state.costs, state.weights, simd.zeros(state.costs, 2)
    for run in range(runs[0], runs[1]):
        for trial in range(len(trials)):
            distances, total = state.distances[trials[trial]], like
            for at in range(run * COST_RUN_ROWS, (run + 1) * COST_RUN_ROWS, simd.lanes(like)):
                offer = simd.load(distances, at, like)
                if len(weights):
                    offer *= simd.load(weights, at, like)
                cost = simd.minimum(offer, simd.load(costs, at, like))
                if keep:
                    simd.store(costs, at, cost)
                total += cost
            state.trial_costs[run, trial] = simd.total(total)


@jit
def best_trial(trial_costs: Array, n_trials: int, run_ends: Array) -> int:
    """Return which of the first trials leaves the least cost, and write the `run_ends` for it."""
    best, least = 0, np.inf
    for trial in range(n_trials):
        total = 0.0
        for run in range(len(run_ends)):
            total += trial_costs[run, trial]
        if total < least:
            best, least = trial, total
    total = 0.0
    for run in range(len(run_ends)):
        total += trial_costs[run, best]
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
