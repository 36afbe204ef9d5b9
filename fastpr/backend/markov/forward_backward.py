"""Forward and backward passes over a run of blocks, in either of two arithmetics."""

import abc
import functools
import math
from typing import Any, Self

import numpy as np

from ..._kernels.markov import extended_range, forward_backward
from ..core.checks import FLOAT64, Array
from ..core.layout import DOUBLE_LANES, round_up
from ..core.threads import check_cancelled
from .chain import log_of
from .emissions import Emissions
from .runs import Block, Run

# Numbers in the lattices that are kept for the way back. More would not fit in the cache.
MAX_KEPT_VALUES = 2**21


class Underflow(Exception):
    """Plain floats may have lost a path that matters."""


def refuse_impossible(scores: Array, first: int = 0) -> None:
    """Raise if a sequence has no state probabilities. `first` numbers the first one."""
    if scores.item(worst := scores.argmin()) == -np.inf:
        raise ValueError(
            f"sequence {first + worst} is impossible under the model (it scores -inf): "
            "it needs a start, transition or emission whose probability is zero"
        )


class Expectations:
    """What some steps give to Baum-Welch's update: expected counts, and emission statistics.

    If `posteriors` (n_steps, n_states) is given, it is filled in instead of the statistics.
    """

    def __init__(self, emissions: Emissions, posteriors: Array | None) -> None:
        self._emissions, self._posteriors = emissions, posteriors
        self.start_counts = np.zeros(emissions.n_states)
        self.transition_counts = np.zeros((emissions.n_states, emissions.n_states))
        self.statistics = emissions.empty_statistics() if posteriors is None else ()

    @property
    def arrays(self) -> tuple[Array, ...]:
        """All that adds up over steps."""
        return self.start_counts, self.transition_counts, *self.statistics

    def add_block(self, steps: slice, index: Array, posteriors: Array) -> None:
        """Take in a block's padded posteriors."""
        if self._posteriors is None:
            self._emissions.add_statistics(self.statistics, steps, index, posteriors)
        else:
            self._posteriors[steps] = posteriors[:, : self._emissions.n_states]

    def merge(self, other: Self) -> Self:
        """Add those of other steps, in place."""
        for total, more in zip(self.arrays, other.arrays, strict=True):
            total += more
        return self


class Recursion(abc.ABC):
    """One thread's passes and scratch space. For each run: `begin`, `forward`, `backward`.

    A long run keeps the lattices of its last blocks only. The other blocks keep their
    priors, and are run forward again on the way back.
    """

    # Where `backward` adds its results. Without them, nothing is kept for it.
    expectations: Any = None

    _kernels: Any
    _number_shape: tuple[int, ...]  # the leading axes of an array of probabilities
    _padded_transmat: Array
    _extra_shape: tuple[int, ...]  # of the lattice's last field
    _run: Run
    _first_kept: int  # the position in the run of the block that stays in slot 0
    _continues: bool  # whether the sequence goes on after the run
    _slots: Array  # a row of memory for each kept lattice
    _posteriors: Array
    _ratios: Array  # of posteriors to predictions, which only `Scaled` needs

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        self._emissions, self._transmat, self._width = emissions, transmat, emissions.width
        self._shape = (emissions.block_steps + 1, emissions.n_lanes)
        self._shared: tuple[Array, Array] | None = None
        self._lattices: list[Any] = []
        start, log_maximum = self._exponentiate(log_start)
        # Its highest entry is 1, so scores that start from it lack `_log_start_maximum`.
        self._start, self._log_start_maximum = start[..., 0, :], log_maximum.item()

    def _exponentiate(self, logs: Array, memory: Array | None = None) -> tuple[Array, Array]:
        likelihoods = np.ndarray(self._number_shape + logs.shape, FLOAT64, memory)
        rest = None if memory is None else memory[likelihoods.size :]
        log_maxima = np.ndarray(len(logs), FLOAT64, rest)
        self._kernels.exponentiate(self._width, logs, likelihoods, log_maxima)
        return likelihoods, log_maxima

    def begin(self, run: Run, partner: tuple[Self, Run] | None = None) -> None:
        """Take on a run, and make room for its lattices.

        A `partner` takes on a run that is no longer, and the two share the limit on memory.
        """
        members = [(self, run), partner] if partner else [(self, run)]
        keep = self.expectations is not None
        plane = math.prod(self._shape)
        size = plane * math.prod(self._number_shape)
        if not self._emissions.shares_rows:
            size += size + self._shape[0]  # the likelihoods and their maxima
        size = round_up(size + math.prod(self._extra_shape), DOUBLE_LANES)
        # A kept lattice holds on to its index too.
        affordable = MAX_KEPT_VALUES // (size + self._shape[0]) // len(members)
        n_slots = max(min(len(run), affordable), 1) if keep else 1
        for member, own in members:
            member._run, member._first_kept = own, len(own) - n_slots
            member._continues = False
        if n_slots > len(self._lattices):
            # The allocator reuses one large array, but takes page faults for several.
            end, spare = n_slots * size, round_up(plane, DOUBLE_LANES) * keep
            memory = self._emissions.allocate((len(members), end + 2 * spare), FLOAT64)
            for (member, _), row in zip(members, memory, strict=True):
                member._slots, member._lattices = row[:end].reshape(n_slots, size), [None] * n_slots
                if keep:
                    member._posteriors = np.ndarray(self._shape, FLOAT64, row[end:])
                    member._ratios = np.ndarray(self._shape, FLOAT64, row[end + spare :])

    def _new_lattice(self, block: Block, slot: int) -> Any:
        """Return a lattice with the block's emissions, in the memory of a slot."""
        logs, index = self._emissions.block(block.steps)
        memory = self._slots[slot]
        alpha = np.ndarray(self._number_shape + self._shape, FLOAT64, memory)
        extra = np.ndarray(self._extra_shape, FLOAT64, memory[-math.prod(self._extra_shape) :])
        if self._emissions.shares_rows:
            likelihoods = self._shared = self._shared or self._exponentiate(logs)
        else:
            likelihoods = self._exponentiate(logs, memory[alpha.size :])
        return self._kernels.Lattice(*likelihoods, index, block.offsets, alpha, extra)

    def forward(self, filtered: Array | None = None) -> Array:
        """Return the log-likelihood of each of the run's sequences, and fill in `filtered`."""
        scores = np.full(len(self._run[0].offsets) - 1, self._log_start_maximum)
        prior, gains, self._priors = self._start, np.empty(len(scores)), []
        for position, block in enumerate(self._run):
            check_cancelled()
            slot, following = max(position - self._first_kept, 0), np.empty(prior.shape)
            lattice = self._lattices[slot] = self._new_lattice(block, slot)
            if not self._kernels.forward(
                self._width, self._padded_transmat, lattice, prior, gains, following
            ):
                raise Underflow
            scores += gains
            if self.expectations is not None:
                self._priors.append(prior)
            if filtered is not None:
                refuse_impossible(scores, block.sequences.start)
                alpha = self._plain(lattice.alpha[..., : len(lattice.rows), : len(self._transmat)])
                np.divide(alpha, np.einsum("ts->t", alpha)[:, None], filtered[block.steps])
            prior = self._following = following
        return scores

    def backward(self) -> None:
        """Add the run's starts and emissions to `expectations`, and count its transitions."""
        following = self._following if self._continues else None
        for position, block in reversed(list(enumerate(self._run))):
            check_cancelled()
            prior = self._priors[position]
            if position >= self._first_kept:
                lattice = self._lattices[position - self._first_kept]
            else:
                lattice, unused = self._new_lattice(block, 0), (np.empty(1), np.empty(prior.shape))
                self._kernels.forward(self._width, self._padded_transmat, lattice, prior, *unused)
            self._backward_block(lattice, following)
            posteriors, following = self._posteriors[: len(lattice.rows)], prior
            self.expectations.add_block(block.steps, lattice.rows, posteriors)
        first_steps = posteriors.take(self._run[0].offsets[:-1], 0)
        self.expectations.start_counts += first_steps.sum(axis=0)[: len(self._transmat)]

    @abc.abstractmethod
    def _backward_block(self, lattice: Any, following: Array | None) -> None:
        """Set `_posteriors`. If the last call had the next block, `following` is its prior."""

    @abc.abstractmethod
    def _plain(self, alpha: Array) -> Array:
        """Return plain floats that are proportional to each row of alpha."""

    @abc.abstractmethod
    def resume(self, posterior: Array) -> None:
        """Let `backward` go on from the padded posterior of the step after the run."""

    @abc.abstractmethod
    def log_following(self) -> Array:
        """Return the log-probabilities that `forward` predicts for the step after the run."""

    @abc.abstractmethod
    def transition_counts(self) -> Array:
        """Return the expected number of transitions between each pair of states, in all runs."""


class Scaled(Recursion):
    """Plain floats, with one scale for all states: fast, but it may raise `Underflow`."""

    _kernels, _number_shape = forward_backward, ()

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        super().__init__(emissions, transmat, log_start)
        self._padded_transmat = emissions.padded(transmat, emissions.n_rows, 1.0)
        self._extra_shape = self._shape[:1]

    @functools.cached_property
    def _backward_space(self) -> tuple[Array, Array]:
        padded, n_rows = self._emissions.padded, self._emissions.n_rows
        xi_sums = padded(self._transmat[:0], n_rows, 0.0)
        return padded(self._transmat, n_rows, 0.0, transposed=True), xi_sums

    def _backward_block(self, lattice: Any, following: Array | None) -> None:
        (transposed, xi_sums), ratios = self._backward_space, self._ratios
        if continues := following is not None:
            # The divisor is 1 but for rounding, which would build up over millions of steps.
            ratios[len(lattice.rows)] = ratios[0] / (ratios[0] * following).sum()
        forward_backward.backward(
            self._width, transposed, lattice, continues, ratios, self._posteriors, xi_sums
        )

    def _plain(self, alpha: Array) -> Array:
        return alpha

    def resume(self, posterior: Array) -> None:
        """Divide by the prediction, which `forward` has found to be far from zero."""
        self._ratios[0], self._continues = posterior / self._following, True

    def log_following(self) -> Array:
        """Return the prediction's logarithms."""
        return log_of(self._following[: len(self._transmat)])

    def transition_counts(self) -> Array:
        """Apply the one factor that the kernel leaves out."""
        n_states = len(self._transmat)
        return self._backward_space[1][:n_states, :n_states] * self._transmat


class Extended(Recursion):
    """An exponent for each state, so that none is ever lost."""

    _kernels, _number_shape = extended_range, (2,)

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        super().__init__(emissions, transmat, log_start)
        self._padded_transmat, self._extra_shape = self._split(transmat), (2, *self._shape)

    def _split(self, matrix: Array) -> Array:
        mantissas, exponents = np.frexp(matrix)
        split = self._emissions.allocate((2, len(matrix), self._shape[1]), FLOAT64)
        split[0], split[1] = 0, -np.inf
        split[:, :, : len(matrix)] = mantissas, np.where(matrix > 0, exponents, -np.inf)
        return split

    @functools.cached_property
    def _backward_space(self) -> tuple[Array, Array]:
        return self._split(self._transmat.T), np.zeros(self._padded_transmat.shape[1:])

    def _backward_block(self, lattice: Any, following: Array | None) -> None:
        (transposed, counts), posteriors = self._backward_space, self._posteriors
        if continues := following is not None:
            lattice.predictions[:, len(lattice.rows)] = following
            posteriors[len(lattice.rows)] = posteriors[0] / posteriors[0].sum()
        extended_range.backward(self._width, transposed, lattice, continues, posteriors, counts)

    @np.errstate(under="ignore")
    def _plain(self, alpha: Array) -> Array:
        mantissas, exponents = alpha
        return mantissas * np.exp2(exponents - exponents.max(axis=1, keepdims=True))

    def resume(self, posterior: Array) -> None:
        """Put the posterior where a later block would have left it."""
        self._posteriors[0], self._continues = posterior, True

    def log_following(self) -> Array:
        """Return logarithms, which have the range to hold the prediction."""
        mantissas, exponents = self._following[:, : len(self._transmat)]
        return log_of(mantissas) + exponents * extended_range.LOG_OF_2

    def transition_counts(self) -> Array:
        """Return the kernel's counts, the usual way round."""
        return self._backward_space[1][:, : len(self._transmat)].T
