"""Observations as the hidden Markov recursions see them: log-likelihoods, a block at a time."""

import abc
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._kernels.markov.forward_backward import UNROLL, add_rows
from ..._kernels.markov.state_vector import WIDEST, Width
from ..._kernels.markov.tables import all_below, pad
from ..core.checks import FLOAT64, Array, as_array, check_integer, readonly
from ..core.layout import aligned_empty, round_up
from .chain import log_of

# The transition matrix is dense: this many states take 128 MB for each copy.
MAX_STATES = 4096
# The HMM kernels compile once for each of these numbers of states. Others are padded.
STATE_WIDTHS = [UNROLL << k for k in range((WIDEST // UNROLL).bit_length())]
# Keeps a block's arrays, of this many numbers each, near the second-level cache.
BLOCK_NUMBERS = 2**16
# Multiply-adds in a block: a few hundredths of a second.
BLOCK_WORK = 2**26
# A table of this many symbols costs no more than picking some out.
SMALL_ALPHABET = 64
# Fewer multiply-adds than this do not win back the time that aligning an array takes.
ALIGNED_WORK = 2**14

# The index of a block that has a row of its table for each step.
OWN_ROWS = readonly(np.arange(BLOCK_NUMBERS // UNROLL))


@functools.cache
def _padding(n_states: int) -> tuple[Width, int, int]:
    """Return the kernels' width, and the columns and rows of a padded transition matrix."""
    check_integer("the number of states", n_states, 1, MAX_STATES)
    lanes = min(max(1 << (n_states - 1).bit_length(), UNROLL), WIDEST)
    # Kernels unroll over all lanes of a narrow width.
    n_rows = lanes if lanes < WIDEST else round_up(n_states, UNROLL)
    return (0,) * lanes, round_up(n_states, lanes), n_rows


class Emissions(abc.ABC):
    """The observations of `n_steps` steps, and each state's likelihood of them."""

    # Whether `block` always gives the same table. If not, a table has a row for each step.
    shares_table = False

    def __init__(self, n_steps: int, n_states: int, step_work: int = 0) -> None:
        self.n_steps, self.n_states = n_steps, n_states
        self.width, self.n_lanes, self.n_rows = _padding(n_states)
        step_work += n_states * self.n_lanes
        affordable = max(BLOCK_WORK // step_work, 8)
        self.block_steps = min(BLOCK_NUMBERS // self.n_lanes, affordable, n_steps)
        self.allocate: Callable[[tuple[int, ...], DTypeLike], Array] = (
            np.empty if n_steps * step_work < ALIGNED_WORK else aligned_empty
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
        """Pad a float64 table, or its transpose or logarithms, to a lane for each state."""
        rows = self.allocate((n_rows, self.n_lanes), FLOAT64)
        pad(values, transposed, logs, fill, rows)
        return rows

    @abc.abstractmethod
    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return a table of log-likelihoods, padded with -inf, and each step's row in it.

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


class SymbolEmissions(Emissions):
    """Symbols, of which NaN is a missing one, under checked emission probabilities."""

    def __init__(self, symbols: Array, emissionprob: Array) -> None:
        super().__init__(len(symbols), len(emissionprob))
        self._symbols, self.n_symbols = symbols, emissionprob.shape[1]
        self._emissionprob = emissionprob
        # A few steps of a large alphabet are not worth a table of every symbol.
        self.shares_table = self.n_symbols <= SMALL_ALPHABET or self.n_symbols <= len(symbols)
        if self.shares_table:
            # The last row serves missing symbols, which every state explains alike.
            self._logs = self._log_table(emissionprob, self.n_symbols + 1)
            self._logs[-1, : self.n_states] = 0

    def _log_table(self, columns: Array, n_rows: int) -> Array:
        # NumPy's logarithm is several times as fast as the kernel's on a large alphabet.
        return self.padded(readonly(log_of(columns)), n_rows, -np.inf, transposed=True)

    def _checked(self, steps: slice) -> Array:
        """Return some steps' symbols, with `n_symbols` for a missing one."""
        symbols = self._symbols[steps]
        if symbols.dtype.kind != "f":
            index = readonly(symbols, np.intp)
            if all_below(index, self.n_symbols):
                return index
        highest, any_missing = symbol_range(symbols)
        if highest >= self.n_symbols:
            raise ValueError(
                f"X holds the symbol {highest}, but the model has only 0 to {self.n_symbols - 1}; "
                "set n_features to the size of the alphabet"
            )
        if any_missing:
            symbols = np.where(symbols == symbols, symbols, np.intp(self.n_symbols))
        return readonly(symbols, np.intp)

    def block(self, steps: slice) -> tuple[Array, Array]:
        """Return the one table of all symbols, or else the block's own rows."""
        symbols = self._checked(steps)
        if self.shares_table:
            return self._logs, symbols
        chances = self._emissionprob.take(symbols, 1, mode="clip")
        if self._symbols.dtype.kind == "f":
            chances[:, symbols == self.n_symbols] = 1
        return self._log_table(chances, len(symbols)), OWN_ROWS[: len(symbols)]

    def empty_statistics(self) -> tuple[Array, ...]:
        """Return room for counts by symbol and state, padded as the table is."""
        return (np.zeros((self.n_symbols + 1, self.n_lanes)),)

    def add_statistics(
        self, statistics: tuple[Array, ...], steps: slice, index: Array, posteriors: Array
    ) -> None:
        """Count the block's symbols."""
        add_rows(
            self.width,
            posteriors,
            index if self.shares_table else self._checked(steps),
            statistics[0],
        )
