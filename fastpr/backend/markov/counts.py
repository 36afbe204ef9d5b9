"""Rows of counts, of which any may be missing: Poisson and multinomial emissions."""

import abc
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.markov.counts import MAX_COUNT, add_counts, count_log_likelihoods
from ..core.checks import FLOAT64, Array, as_array, check_finite, extremes, readonly
from ..core.layout import DOUBLE_LANES
from .chain import MIN_CHANCE, check_prior, log_of
from .emissions import OWN_ROWS, Emissions, labelled_statistics

# A count takes as long as this many multiply-adds, for each state and once more.
COUNT_WORK = 16
# NumPy cannot draw from much higher rates.
MAX_RATE = 1e18


def check_lambdas(value: Any, n_states: int) -> Array:
    """Return Poisson rates (n_states, n_features)."""
    rates = readonly(as_array("lambdas", value, 2), FLOAT64)
    if len(rates) != n_states or rates.size == 0:
        raise ValueError(f"lambdas must have shape ({n_states}, n_features), not {rates.shape}")
    lowest, highest = extremes(rates)
    if not 0 <= lowest <= highest <= MAX_RATE:
        check_finite("lambdas", rates)
        raise ValueError(
            f"lambdas must lie between 0 and {MAX_RATE:g}, but span {lowest:g} to {highest:g}"
        )
    return rates


def _check_counts(X: Array) -> None:
    wrong = (X < 0) | (X > MAX_COUNT) | (np.floor(X) < X)
    if wrong.any():
        raise ValueError(
            f"X must hold counts, which are whole numbers from 0 to {MAX_COUNT:g}, but has "
            f"{X[wrong][0]} in column {np.nonzero(wrong)[1][0]}; mark a missing one with NaN"
        )


class CountEmissions(Emissions):
    """Read-only rows, under checked `rates` (n_states, n_features) whose logarithms they weigh."""

    _is_multinomial: bool

    def __init__(self, X: Array, rates: Array) -> None:
        n_states, n_features = rates.shape
        if X.shape[1] != n_features:
            raise ValueError(f"X has {X.shape[1]} column(s), but the model has {n_features}")
        super().__init__(len(X), n_states, COUNT_WORK * (rates.size + n_features))
        self._X, self._rates = X, rates
        self._log_rates = np.zeros((n_features, max(self.n_lanes, DOUBLE_LANES)))
        self._log_rates[:, :n_states] = log_of(rates).T
        self._base = np.full(self._log_rates.shape[1], -np.inf)
        self._base[:n_states] = 0 if self._is_multinomial else -rates.sum(axis=1)

    def _rows(self, steps: slice) -> tuple[Array, Array]:
        """Return the rows, and the kernels' scratch."""
        return readonly(self._X[steps]), np.empty(self._X.shape[1], np.intp)

    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return the log-probability of each row's observed counts."""
        X, columns = self._rows(steps)
        logs = np.empty((len(X), self.n_lanes))
        parameters = self._log_rates, self._base, self._is_multinomial
        if not count_log_likelihoods(X, *parameters, columns, logs):
            _check_counts(X)
            logs[:, : self.n_states] += self._allowance(X)
        return logs, OWN_ROWS[: len(X)]

    @abc.abstractmethod
    def _allowance(self, X: Array) -> Array:
        """Return what the missing counts add to the log-likelihoods that zeros would have."""


class PoissonEmissions(CountEmissions):
    """Independent counts."""

    _is_multinomial = False

    def _allowance(self, X: Array) -> Array:
        return np.einsum("tf,sf->ts", np.isnan(X).astype(FLOAT64), self._rates)

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return room for the sums of the counts, and of the steps that show each."""
        return np.zeros(self._log_rates.shape), np.zeros((len(self._log_rates), self.n_lanes))

    def add_statistics(
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Add the block's counts and steps."""
        (X, columns), (sums, exposures) = self._rows(steps), statistics
        if add_counts(X, posteriors, columns, sums):
            exposures += np.einsum("ts->s", posteriors)
        else:
            exposures += np.einsum("tf,ts->fs", (X == X).astype(FLOAT64), posteriors)


class MultinomialEmissions(CountEmissions):
    """Counts that share out a total. If some are missing, the others share out their own."""

    _is_multinomial = True

    def _observed(self, X: Array) -> tuple[Array, Array]:
        """Return each row's total, and each state's probability of the row's observed columns."""
        chances = np.einsum("tf,sf->ts", (X == X).astype(FLOAT64), self._rates)
        return np.nan_to_num(X).sum(1, FLOAT64)[:, None], np.maximum(chances, MIN_CHANCE)

    def _allowance(self, X: Array) -> Array:
        totals, chances = self._observed(X)
        return -totals * np.log(chances)

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return room for the sums of the counts."""
        return (np.zeros(self._log_rates.shape),)

    def add_statistics(
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Add the block's counts, with the expected value for a missing one."""
        (X, columns), (sums,) = self._rows(steps), statistics
        if not add_counts(X, posteriors, columns, sums):
            totals, chances = self._observed(X)
            trials = posteriors[:, : self.n_states] * totals / chances
            missing = np.einsum("tf,ts->fs", np.isnan(X).astype(FLOAT64), trials)
            sums[:, : self.n_states] += missing * self._rates.T


def by_state(statistics: tuple[Array, ...], n_states: int) -> list[Array]:
    """Return the statistics of `CountEmissions` in the shape (n_states, n_features)."""
    return [table[:, :n_states].T for table in statistics]


def labelled_counts(X: Array, states: Array, n_states: int) -> list[Array]:
    """Return the sums of the counts in each known state, and the steps that show each count."""
    emissions = PoissonEmissions(X, np.ones((n_states, X.shape[1])))
    return by_state(labelled_statistics(emissions, states), n_states)


def poisson_rates(statistics: tuple[Array, ...], old: Array, prior: Any, weight: Any) -> Array:
    """Return the rates that fit best. One that no step shows stays `old`.

    As in hmmlearn, the gamma prior is weighed against all the steps, not only the state's.
    """
    sums, exposures = by_state(statistics, len(old))
    rates = np.divide(sums, exposures, old.copy(), where=exposures > 0)
    if type(prior) is type(weight) is float and prior == weight == 0:
        return rates
    n_steps = exposures.sum(axis=0)
    counts = check_prior("lambdas_prior", prior, old.shape) + n_steps * rates
    steps = check_prior("lambdas_weight", weight, old.shape) + n_steps
    return np.divide(counts, steps, rates, where=exposures > 0)


class CountStats(NamedTuple):
    """What starts and updates need to know of rows of counts."""

    mean: Array
    total: float
    floor: float = 0  # the least rate or probability
    n_trials: int | None = None  # the total of every row, if they have one in common


def count_stats(X: Array, pooled: CountStats | None) -> CountStats:
    """Check and summarise counts. A column that shows none has the mean of the `pooled` rows."""
    (sums,), (n_steps,) = labelled_counts(X, np.broadcast_to(np.intp(0), len(X)), 1)
    if not n_steps.any():
        raise ValueError("X has no value that is not missing")
    mean = np.zeros(len(sums)) if pooled is None else pooled.mean.copy()
    return CountStats(np.divide(sums, n_steps, mean, where=n_steps > 0), float(sums.sum()))
