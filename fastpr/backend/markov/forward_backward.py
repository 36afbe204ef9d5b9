"""Forward and backward passes over one block of steps, in either of two arithmetics.

An object holds one thread's scratch space, and the transitions that it has counted.
"""

import abc
import functools
import math
from typing import Any

import numpy as np

from ..._kernels.markov import extended_range as hmm_extended
from ..._kernels.markov import forward_backward as hmm_scaled
from ..core.checks import FLOAT64, Array
from ..core.layout import DOUBLE_LANES, round_up
from .chain import log_of
from .emissions import Emissions
from .runs import Block

# Forward passes that are kept for the way back. A larger store would not fit in the cache.
KEPT_NUMBERS = 2**21


class Underflow(Exception):
    """Plain floats may have lost a path that matters."""


class Recursion(abc.ABC):
    """What both arithmetics share. Call `reserve`, then `forward`; the rest refer to its block."""

    _kernels: Any
    _parts: tuple[int, ...]  # the leading axes of an array of numbers
    _transmat: Array
    _trail_shape: tuple[int, ...]  # of what `backward` needs beside the weights
    _slots: Array
    _posteriors: Array
    _ratios: Array  # of posteriors to predictions, which only `Scaled` needs

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        self._emissions, self._given = emissions, transmat
        self._converted: tuple[Array, Array] | None = None
        self._shape = (emissions.block_steps + 1, emissions.n_lanes)
        self._kept: list[Any] = []
        table, offsets = self._exponentiate(log_start)
        # Its highest entry is 1, so scores that start from it lack `start_offset`.
        self.start, self.start_offset = table[..., 0, :], offsets.item()

    def _exponentiate(self, logs: Array, room: Array | None = None) -> tuple[Array, Array]:
        table, offsets = np.ndarray(self._parts + logs.shape, FLOAT64, room), np.empty(len(logs))
        self._kernels.exponentiate(self._emissions.width, logs, table, offsets)
        return table, offsets

    def reserve(self, n_blocks: int, *, go_back: bool, partner: "Recursion | None" = None) -> int:
        """Make slots to keep some blocks' forward passes in, and return how many.

        A `partner` of the same kind gets as many, and the two share the limit on memory.
        """
        emissions, members = self._emissions, [self, partner] if partner else [self]
        plane = self._shape[0] * self._shape[1]
        tables = plane * math.prod(self._parts) * (1 if emissions.shares_table else 2)
        size = round_up(tables + math.prod(self._trail_shape), DOUBLE_LANES)
        # A kept block holds on to its index too.
        n_slots = min(n_blocks, KEPT_NUMBERS // (size + self._shape[0]) // len(members) or 1)
        if n_slots > len(self._kept):
            # The allocator reuses one large array, but takes page faults for several.
            end, spare = n_slots * size, round_up(plane, DOUBLE_LANES) * go_back
            memory = emissions.allocate((len(members), end + 2 * spare), FLOAT64)
            for row, member in enumerate(members):
                member._slots = memory[row, :end].reshape(n_slots, size)
                member._kept = [None] * n_slots
                if go_back:
                    member._posteriors = np.ndarray(self._shape, FLOAT64, memory[row, end:])
                    member._ratios = np.ndarray(self._shape, FLOAT64, memory[row, end + spare :])
        return n_slots

    def recall(self, slot: int) -> None:
        """Go back to the block whose forward pass a slot holds."""
        self._weights, self._trail, self._table, self.index = self._kept[slot]

    def forward(self, block: Block, prior: Array, slot: int = 0) -> tuple[Array, Array]:
        """Return the log-likelihood of each piece, and the prior of the step that follows."""
        logs, index = self._emissions.block(block.steps)
        room = self._slots[slot]
        weights = np.ndarray(self._parts + self._shape, FLOAT64, room)
        trail = np.ndarray(self._trail_shape, FLOAT64, room[-math.prod(self._trail_shape) :])
        if self._emissions.shares_table:
            table, offsets = self._converted = self._converted or self._exponentiate(logs)
        else:
            table, offsets = self._exponentiate(logs, room[weights.size :])
        self._kept[slot] = weights, trail, table, index
        self.recall(slot)
        scores, following = np.empty(len(block.edges) - 1), np.empty(prior.shape)
        if not self._kernels.forward(
            self._emissions.width,
            self._transmat,
            self._table,
            offsets,
            self.index,
            block.edges,
            prior,
            self._weights,
            self._trail,
            scores,
            following,
        ):
            raise Underflow
        return scores, following

    @abc.abstractmethod
    def backward(self, block: Block, following: Array | None, count: bool) -> Array:
        """Return padded posteriors, and `count` the moves for `transitions` if asked.

        Give `following` if the last call had the next block.
        """

    @abc.abstractmethod
    def resume(self, posterior: Array, prior: Array) -> None:
        """Let `backward` go on from a step with this padded posterior and this prior."""

    @abc.abstractmethod
    def filtered(self) -> Array:
        """Return weights that are proportional to each step's filtered probabilities."""

    @abc.abstractmethod
    def logarithms(self, prior: Array) -> Array:
        """Return the log-probabilities that a prior stands for."""

    @abc.abstractmethod
    def transitions(self) -> Array:
        """Return the expected number of moves between each pair of states so far."""


class Scaled(Recursion):
    """Plain floats, with one scale for all states: fast, but it may raise `Underflow`."""

    _kernels, _parts = hmm_scaled, ()

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        super().__init__(emissions, transmat, log_start)
        self._transmat = emissions.padded(transmat, emissions.n_rows, 1.0)
        self._trail_shape = self._shape[:1]

    @functools.cached_property
    def _transposed(self) -> Array:
        # A single step makes no move, and transposing would be much of its cost.
        if self._emissions.n_steps == 1:
            return self._transmat
        return self._emissions.padded(self._given, len(self._transmat), 0.0, transposed=True)

    @functools.cached_property
    def _pairs(self) -> Array:
        return self._emissions.padded(self._given[:0], len(self._transmat), 0.0)

    def resume(self, posterior: Array, prior: Array) -> None:
        """Divide by the prior, which `forward` has found to be far from zero."""
        self._ratios[0] = posterior / prior

    def backward(self, block: Block, following: Array | None, count: bool) -> Array:
        """Return padded posteriors."""
        ratios, n_steps = self._ratios, len(self.index)
        if following is not None:
            # The divisor is 1 but for rounding, which would build up over millions of steps.
            ratios[n_steps] = ratios[0] / (ratios[0] * following).sum()
        hmm_scaled.backward(
            self._emissions.width,
            self._transposed,
            self._table,
            self.index,
            block.edges,
            following is not None,
            self._weights,
            self._trail,
            ratios,
            self._posteriors,
            self._pairs if count else ratios[:0],
        )
        return self._posteriors[:n_steps]

    def filtered(self) -> Array:
        """Return the weights as they are."""
        return self._weights[: len(self.index), : len(self._given)]

    def logarithms(self, prior: Array) -> Array:
        """Return the prior's logarithms."""
        return log_of(prior[: len(self._given)])

    def transitions(self) -> Array:
        """Apply the one factor that the kernel leaves out."""
        n_states = len(self._given)
        return self._pairs[:n_states, :n_states] * self._given


class Extended(Recursion):
    """An exponent for each state, so that none is ever lost."""

    _kernels, _parts = hmm_extended, (2,)

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        super().__init__(emissions, transmat, log_start)
        self._transmat, self._trail_shape = self._split(transmat), (2, *self._shape)

    def _split(self, matrix: Array) -> Array:
        mantissas, exponents = np.frexp(matrix)
        parts = self._emissions.allocate((2, len(matrix), self._shape[1]), FLOAT64)
        parts[0], parts[1] = 0, -np.inf
        parts[:, :, : len(matrix)] = mantissas, np.where(matrix > 0, exponents, -np.inf)
        return parts

    @functools.cached_property
    def _backward_space(self) -> tuple[Array, Array]:
        return self._split(self._given.T), np.zeros(self._transmat.shape[1:])

    def resume(self, posterior: Array, prior: Array) -> None:
        """Put the posterior where a later block would have left it."""
        self._posteriors[0] = posterior

    def backward(self, block: Block, following: Array | None, count: bool) -> Array:
        """Return padded posteriors, and count the moves in any case."""
        transposed, counts = self._backward_space
        posteriors, n_steps = self._posteriors, len(self.index)
        if following is not None:
            self._trail[:, n_steps] = following
            posteriors[n_steps] = posteriors[0] / posteriors[0].sum()
        hmm_extended.backward(
            self._emissions.width,
            transposed,
            block.edges,
            following is not None,
            self._weights,
            self._trail,
            posteriors,
            counts,
        )
        return posteriors[:n_steps]

    def filtered(self) -> Array:
        """Return the weights as plain floats."""
        mantissas, exponents = self._weights[:, : len(self.index), : len(self._given)]
        with np.errstate(under="ignore"):
            return mantissas * np.exp2(exponents - exponents.max(axis=1, keepdims=True))

    def logarithms(self, prior: Array) -> Array:
        """Return logarithms, which have the range to hold the prior."""
        mantissas, exponents = prior[:, : len(self._given)]
        return log_of(mantissas) + exponents * hmm_extended.LN2

    def transitions(self) -> Array:
        """Return the kernel's counts, the usual way round."""
        return self._backward_space[1][:, : len(self._given)].T
