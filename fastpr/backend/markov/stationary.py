"""The stationary distribution of a chain, by Grassmann, Taksar and Heyman's elimination."""

import numpy as np

from ..core.blas import serial_blas
from ..core.checks import Array
from .chain import log_of

# States whose removal reaches the rest of the chain in one matrix product.
PANEL_STATES = 64


def _remove_states(matrix: Array, last_resorts: Array) -> Array:
    """Remove the first states in turn, passing the transitions into each on to where it leads.

    Return each one's probability of leaving for a later state. The elimination
    never subtracts, so the rarest transition still counts.
    If all ways out of a state underflow, it leads to its entry of `last_resorts`.
    """
    leaving = np.empty(len(last_resorts))
    for first in range(0, len(leaving), PANEL_STATES):
        stop = min(first + PANEL_STATES, len(leaving))
        for state in range(first, stop):
            done, later = slice(first, state), slice(state + 1, None)
            matrix[state, later] += matrix[state, done] @ matrix[done, later]
            matrix[later, state] += matrix[later, done] @ matrix[done, state]
            if not matrix[state, later].any():
                matrix[state, last_resorts[state]] = np.finfo(float).smallest_subnormal
            leaving[state] = matrix[state, later].sum()
            matrix[state, later] /= leaving[state]
        matrix[stop:, stop:] += matrix[stop:, first:stop] @ matrix[first:stop, stop:]
    return leaving


@np.errstate(under="ignore")
def stationary_distribution(startprob: Array, transmat: Array) -> Array:
    """Return the stationary distribution that a chain reaches, on average, from its start."""
    from scipy.sparse.csgraph import connected_components

    n_states, possible = len(transmat), transmat > 0
    n_groups, group = connected_components(possible, connection="strong")
    transient = np.isin(group, group[(possible & (group[:, None] != group)).any(axis=1)])
    # Its last state stands for each group that is never left, and all others are removed.
    recurrent = np.flatnonzero(~transient)[::-1]
    kept = recurrent[np.unique(group[recurrent], return_index=True)[1]]
    removed = np.delete(np.arange(n_states), kept)
    order = np.concatenate([removed, kept])
    keeper = np.full(n_groups, n_states - 1)
    keeper[group[kept]] = np.arange(len(removed), n_states)
    # The start is one more row, which ends with the probability of reaching each group.
    matrix = np.vstack([transmat[order], startprob]).take(order, axis=1)
    with serial_blas():
        leaving = _remove_states(matrix, keeper[group[removed]])

    # Visits for each visit to the group's kept state, which may be beyond a float's range.
    log_visits = np.zeros(n_states)
    for state in reversed(range(len(removed))):
        log_entries = log_visits[state + 1 :] + log_of(matrix[state + 1 : -1, state])
        log_visits[state] = np.logaddexp.reduce(log_entries) - np.log(leaving[state])
    log_visits = log_visits[order.argsort()[recurrent]]
    log_totals, shares = np.full(n_groups, -np.inf), np.zeros(n_states)
    np.logaddexp.at(log_totals, group[recurrent], log_visits)
    arrivals = matrix[-1, keeper[group[recurrent]]]
    shares[recurrent] = arrivals * np.exp(log_visits - log_totals[group[recurrent]])
    return shares / shares.sum()
