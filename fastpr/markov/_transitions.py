"""What hidden and plain chains share: estimates from counts, forecasts and the long run."""

from typing import Any

import numpy as np

from ..backend._chain import normalized
from ..backend._checks import FLOAT64, Array, as_array, check_finite, check_integer, check_number

# Numbers in a sample or a forecast: 8 GB.
MOST_NUMBERS = 10**9


def check_steps(name: str, value: object, numbers_each: int) -> int:
    """Return a number of steps whose result has a bounded size."""
    return check_integer(name, value, 1, MOST_NUMBERS // numbers_each)


def check_prior(name: str, value: Any, shape: tuple[int, ...], lowest: float = 0) -> Array:
    """Return a prior: a number, or an array that broadcasts to `shape`."""
    if type(value) in (int, float):
        return np.asarray(check_number(name, value, lowest))
    prior = np.asarray(as_array(name, value, None), FLOAT64)
    check_finite(name, prior)
    if (prior < lowest).any():
        raise ValueError(f"{name} must be at least {lowest:g}, but holds {prior.min():g}")
    if prior.ndim > len(shape) or any(
        given not in (1, size) for given, size in zip(prior.shape[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"{name} must be a number or have shape {shape}, not {prior.shape}")
    return prior


def reestimate(name: str, prior: Any, counts: Array, old: Array, *, keep_zeros: bool) -> Array:
    """Return the mode of a Dirichlet posterior.

    With `keep_zeros`, the prior adds nothing to a probability that is zero in `old`.
    """
    if type(prior) is not float or prior != 1:
        counts = np.maximum(counts + (check_prior(name, prior, counts.shape) - 1), 0)
        counts *= old > 0 if keep_zeros else 1
    return normalized(counts, old)


def propagate(first: Array, transmat: Array, n_steps: int) -> Array:
    """Return the state probabilities of `n_steps` steps, of which the first is given."""
    forecast = np.empty((check_steps("n_steps", n_steps, len(first)), len(first)))
    forecast[0] = first / first.sum()
    for step in range(1, len(forecast)):
        following = forecast[step - 1] @ transmat
        forecast[step] = following / following.sum()
    return forecast


def long_run(startprob: Array, transmat: Array) -> Array:
    """Return the stationary distribution that a chain reaches, on average, from its start."""
    from scipy.sparse.csgraph import connected_components

    possible = transmat > 0
    _, group = connected_components(possible, connection="strong")
    passing = np.isin(group, group[(possible & (group[:, None] != group)).any(axis=1)])
    # I - A, with a diagonal that does not cancel when a state is rarely left.
    outflow = -transmat
    np.fill_diagonal(outflow, 0)
    leaving = -outflow.sum(axis=1)
    np.fill_diagonal(outflow, leaving)
    leaving[leaving == 0] = 1
    outflow /= leaving[:, None]

    exits = np.linalg.solve(outflow[np.ix_(passing, passing)].T, startprob[passing])
    arrivals = startprob - exits @ outflow[passing]
    shares = np.zeros(len(transmat))
    for closed in np.unique(group[~passing]):
        members = np.flatnonzero(group == closed)
        balance = outflow[np.ix_(members, members)].T
        # One balance equation follows from the others; the total takes its place.
        balance[0] = 1
        entries = np.linalg.solve(balance, np.eye(1, len(members))[0])
        time = np.maximum(entries, 0) * (leaving[members].min() / leaving[members])
        shares[members] = time / time.sum() * arrivals[members].sum()
    return shares / shares.sum()
