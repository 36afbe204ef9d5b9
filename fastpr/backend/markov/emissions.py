"""Observations as the hidden Markov recursions see them: log-likelihoods, a block at a time."""

import abc
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._kernels.markov.forward_backward import STATE_UNROLL, count_symbols
from ..._kernels.markov.state_vector import MAX_STATE_LANES, Width, pad
from ..core.checks import FLOAT64, Array, all_below, as_array, check_integer, readonly
from ..core.layout import aligned_empty, round_up
from ..core.tuning import CALL_WORK
from .chain import log_of

# The transition matrix is dense: this many states take 128 MB for each copy.
MAX_HIDDEN_STATES = 4096
# The HMM kernels compile once for each of these numbers of states. Others are padded.
STATE_WIDTHS = [STATE_UNROLL << k for k in range((MAX_STATE_LANES // STATE_UNROLL).bit_length())]
# Keeps a block's arrays, of this many numbers each, near the second-level cache.
LATTICE_VALUES = 2**16
# Multiply-adds of one pass over a block, which has three: forward, backward and the counts.
MAX_LATTICE_WORK = CALL_WORK // 3
# However costly a step is, these few share the Python around a block.
MIN_LATTICE_STEPS = 8
# Fewer multiply-adds than this do not win back the time that aligning an array takes.
MIN_ALIGNED_WORK = 2**14

# The index of a block that has a row of log-likelihoods for each step.
OWN_ROWS = readonly(np.arange(LATTICE_VALUES // STATE_UNROLL))


def check_n_states(name: str, value: object) -> int:
    """Return a number of hidden states."""
    return check_integer(name, value, 1, MAX_HIDDEN_STATES)


@functools.cache
def _padding(n_states: int) -> tuple[Width, int, int]:
    """Return the kernels' width, and the columns and rows of a padded transition matrix."""
    check_n_states("the number of states", n_states)
    lanes = min(max(1 << (n_states - 1).bit_length(), STATE_UNROLL), MAX_STATE_LANES)
    # Kernels unroll over all lanes of a narrow width.
    n_rows = lanes if lanes < MAX_STATE_LANES else round_up(n_states, STATE_UNROLL)
    return (0,) * lanes, round_up(n_states, lanes), n_rows


class Emissions(abc.ABC):
    """The observations of `n_steps` steps, and each state's likelihood of them."""

    # Whether `block` always gives the same log-likelihoods. If not, they have a row for each step.
    shares_rows = False

    def __init__(self, n_steps: int, n_states: int, step_work: int = 0) -> None:
        self.n_steps, self.n_states = n_steps, n_states
        self.width, self.n_lanes, self.n_rows = _padding(n_states)
        step_work += n_states * self.n_lanes
        affordable = max(MAX_LATTICE_WORK // step_work, MIN_LATTICE_STEPS)
        self.block_steps = min(LATTICE_VALUES // self.n_lanes, affordable, n_steps)
        self.allocate: Callable[[tuple[int, ...], DTypeLike], Array] = (
            np.empty if n_steps * step_work < MIN_ALIGNED_WORK else aligned_empty
        )

    def padded(
        self,
        values: Array,
        n_rows: int,
        fill: float,
        *,
        transposed: bool = False,
        logs: bool = False,
    ) -> Array:
        """Pad a float64 matrix, or its transpose or logarithms, to a lane for each state."""
        rows = self.allocate((n_rows, self.n_lanes), FLOAT64)
        pad(values, transposed, logs, fill, rows)
        return rows

    @abc.abstractmethod
    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return log-likelihoods, padded with -inf, and each step's row of them.

        The steps may run backward.
        """

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return zeros for `add_statistics`. Those of different blocks add up."""
        return ()

    def add_statistics(  # noqa: B027
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Add what a block says about the parameters, given its padded posteriors."""


class GivenEmissions(Emissions):
    """Log-likelihoods that the caller has worked out, for any kind of observation."""

    def __init__(self, log_emissions: ArrayLike) -> None:
        self._logs = as_array("log_emissions", log_emissions, 2)
        super().__init__(*self._logs.shape)

    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return the block's own rows."""
        logs = readonly(self._logs[steps], FLOAT64)
        if not logs.max() < np.inf:
            raise ValueError("log_emissions contains NaN or +infinity")
        return self.padded(logs, len(logs), -np.inf), OWN_ROWS[: len(logs)]


def symbol_range(symbols: Array) -> tuple[int, bool]:
    """Check symbols. Return the highest, or -1 if there is none, and whether any is NaN."""
    known: Any = symbols
    if symbols.dtype.kind == "f":
        known = symbols[symbols == symbols]
        if len(known) == 0:
            return -1, True
        if (odd := (known != np.floor(known)) | np.isinf(known)).any():
            raise ValueError(f"symbols must be whole numbers, but X holds {known[odd][0]}")
    if (lowest := np.minimum.reduce(known)) < 0:
        raise ValueError(
            f"symbols must not be negative, but X holds {int(lowest)}; mark a missing one with NaN"
        )
    return int(np.maximum.reduce(known)), len(known) < len(symbols)


class CategoricalEmissions(Emissions):
    """Symbols, of which NaN is a missing one, under checked emission probabilities."""

    shares_rows = True

    def __init__(self, symbols: Array, emissionprob: Array) -> None:
        super().__init__(len(symbols), len(emissionprob))
        self._symbols, self.n_symbols = symbols, emissionprob.shape[1]
        # NumPy's logarithm is several times as fast as the kernel's on a large alphabet.
        logs = readonly(log_of(emissionprob))
        self._logs = self.padded(logs, self.n_symbols + 1, -np.inf, transposed=True)
        # The last row serves missing symbols, which every state explains alike.
        self._logs[-1, : self.n_states] = 0

    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return a row for each symbol, and the steps' symbols: `n_symbols` for a missing one."""
        symbols = self._symbols[steps]
        if symbols.dtype.kind != "f":
            index = readonly(symbols, np.intp)
            if all_below(index, self.n_symbols):
                return self._logs, index
        highest, any_missing = symbol_range(symbols)
        if highest >= self.n_symbols:
            raise ValueError(
                f"X holds the symbol {highest}, but the model has only 0 to {self.n_symbols - 1}; "
                "set n_features to the size of the alphabet"
            )
        if any_missing:
            symbols = np.where(symbols == symbols, symbols, np.intp(self.n_symbols))
        return self._logs, readonly(symbols, np.intp)

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return room for counts by symbol and state, padded as the log-likelihoods are."""
        return (np.zeros((self.n_symbols + 1, self.n_lanes)),)

    def add_statistics(
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Count the block's symbols."""
        count_symbols(self.width, posteriors, index, statistics[0])


def symbol_counts(statistics: tuple[Array, ...], n_states: int) -> Array:
    """Return the counts (n_states, n_symbols) in the statistics of `CategoricalEmissions`."""
    return statistics[0][:-1, :n_states].T


def labelled_statistics(emissions: Emissions, states: Array) -> tuple[Array, ...]:
    """Return the emissions' statistics when each step's state is known, and checked."""
    statistics = emissions.empty_statistics()
    for first in range(0, len(states), emissions.block_steps):
        steps = slice(first, first + emissions.block_steps)
        index = emissions.block(steps)[1]
        posteriors = np.zeros((len(index), emissions.n_lanes))
        posteriors[np.arange(len(index)), states[steps]] = 1
        emissions.add_statistics(statistics, steps, index, posteriors)
    return statistics


def labelled_score(emissions: Emissions, states: Array) -> float:
    """Return the log-likelihood of the observations when each step's state is known."""
    score = 0.0
    for first in range(0, len(states), emissions.block_steps):
        steps = slice(first, first + emissions.block_steps)
        logs, index = emissions.block(steps)
        score += float(logs[index, states[steps]].sum())
    return score
