"""A chain and its observations: the one core of every hidden Markov model.

Sequences are cut into runs of blocks. Runs are independent, so threads share them.

A lone long sequence is worked from both ends instead. The backward recursion is the
forward one on reversed steps and transposed transitions, so one code serves both halves.
"""

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._kernels.markov import viterbi as hmm_paths
from ..core.checks import Array, readonly
from .chain import log_of
from .emissions import Emissions
from .forward_backward import Extended, Recursion, Scaled, Underflow
from .runs import Block, Jobs, Run, cut_into_runs, cut_up

Statistics = tuple[Array, ...]

# Blocks in a lone sequence that pay for waking a second thread.
MIN_HALVED = 4


class Expectations(NamedTuple):
    """What one pass over all sequences gives to an update of the parameters."""

    scores: Array
    starts: Array
    transitions: Array
    statistics: tuple[Array, ...]


class Pass(NamedTuple):
    """A forward pass over a run: how many blocks it keeps, and the prior of each and the next."""

    recursion: Recursion
    run: Run
    n_kept: int
    priors: deque[Array]


def _highest(logs: Array) -> float:
    """Return the largest logarithm, or 0 if all are -inf."""
    return top if (top := logs.max()) > -np.inf else 0.0


def _added(left: list[Array], right: list[Array]) -> list[Array]:
    return list(map(np.add, left, right))


def refuse_impossible(scores: Array, first: int = 0) -> None:
    """Raise if a sequence has no state probabilities. `first` numbers the first one."""
    if scores.item(worst := scores.argmin()) == -np.inf:
        raise ValueError(
            f"sequence {first + worst} is impossible under the model (it scores -inf): "
            "it needs a start, transition or emission whose probability is zero"
        )


class Trellis:
    """Checked parameters and sequences, and all that can be inferred from them.

    `start` and `transmat` are readonly, and `start` may hold logarithms.
    """

    def __init__(
        self,
        emissions: Emissions,
        start: Array,
        transmat: Array,
        edges: Array,
        *,
        is_log: bool = False,
    ) -> None:
        self.emissions, self.edges, self._transmat = emissions, edges, transmat
        self._log_start = emissions.padded(start[None], 1, -np.inf, logs=not is_log)
        self._runs = cut_into_runs(edges, emissions.block_steps)
        self._jobs = Jobs()

    def _needs_exponents(self) -> bool:
        """Tell whether the second step cannot reach some state, which fails every scaled run."""
        if np.count_nonzero(self._transmat[self._log_start.argmax()]) == len(self._transmat):
            return False
        return not self._transmat[np.flatnonzero(self._log_start > -np.inf)].any(0).all()

    def _safely(self, runs: list[Run], visit: Callable[[Recursion, Run], None]) -> list[Recursion]:
        """Visit each run in plain floats, and again with exponents if those will not do."""
        parameters = self.emissions, self._transmat, self._log_start
        scaled, extended = None if self._needs_exponents() else Scaled(*parameters), None
        for run in runs:
            if scaled:
                try:
                    visit(scaled, run)
                    continue
                except Underflow:
                    pass
            extended = extended or Extended(*parameters)
            visit(extended, run)
        return [recursion for recursion in (scaled, extended) if recursion]

    def _forward(
        self, recursion: Recursion, run: Run, scores: Array, n_kept: int = 1
    ) -> Iterator[tuple[Block, Array]]:
        """Score a run, yielding each block when it is done, and the next one's prior."""
        prior, sums = recursion.start, scores[run[0].sequences]
        sums[:] = recursion.start_offset
        for slot, block in enumerate(self._jobs.blocks(run), n_kept - len(run)):
            part, prior = recursion.forward(block, prior, max(slot, 0))
            sums += part
            yield block, prior

    def _advance(self, work: Pass, scores: Array) -> Array:
        """Make a pass, and return the prior of the step after it."""
        recursion, run, n_kept, priors = work
        for _, prior in self._forward(recursion, run, scores, n_kept):
            priors.append(prior)
        return priors[-1]

    @property
    def _middle(self) -> slice:
        return slice(self.emissions.n_steps // 2, self.emissions.n_steps // 2 + 1)

    def _meet(self, *, keep: bool) -> tuple[Array, list[Pass], Array] | None:
        """Run a lone long sequence from both ends, and `keep` what the way back needs.

        Return its score, the halves and the middle step's padded posterior; or None if
        the sequences are of another kind.
        """
        if len(self._runs) > 1 or len(self._runs[0]) < MIN_HALVED:
            return None
        if not self._needs_exponents():
            with contextlib.suppress(Underflow):
                return self._meet_in(Scaled, keep)
            self._jobs = Jobs()
        return self._meet_in(Extended, keep)

    def _meet_in(self, kind: type[Recursion], keep: bool) -> tuple[Array, list[Pass], Array]:
        emissions, n_states = self.emissions, len(self._transmat)
        middle, scores = self._middle.start, np.empty((2, 1))
        log_end = emissions.padded(readonly(np.zeros((1, n_states))), 1, -np.inf)
        early = kind(emissions, self._transmat, self._log_start)
        late = kind(emissions, readonly(self._transmat.T), log_end)
        n_blocks = -(-middle // emissions.block_steps) if keep else 1
        n_kept = early.reserve(n_blocks, go_back=keep, partner=late)
        halves = [
            Pass(
                recursion,
                cut_up(steps, 0, emissions.block_steps),
                n_kept,
                deque([recursion.start], None if keep else 1),
            )
            for recursion, steps in (
                (early, range(middle)),
                (late, range(emissions.n_steps - 1, middle, -1)),
            )
        ]

        def advance(side: int) -> Array:
            return halves[side].recursion.logarithms(self._advance(halves[side], scores[side]))

        log_before, log_after = self._jobs.map(advance, range(2))
        table, index = emissions.block(self._middle)
        score, logs = scores.sum(axis=0), np.zeros(n_states)
        # Each term is centred first, so that an outlier does not round the others away.
        for term in (table[index[0], :n_states], log_before, log_after):
            logs = logs + (term - _highest(term))
            score += _highest(term)
        posterior = np.zeros((1, emissions.n_lanes))
        with np.errstate(under="ignore"):
            posterior[0, :n_states] = np.exp(logs - _highest(logs))
        total = posterior.sum(axis=1)
        return score + _highest(logs) + log_of(total), halves, posterior / max(total[0], 1)

    def score(self) -> Array:
        """Return each sequence's log-likelihood."""
        return (self._meet(keep=False) or self.filter(None, predict=False))[0]

    def filter(self, filtered: Array | None, *, predict: bool = True) -> tuple[Array, Array]:
        """Fill in `filtered`. Return `score`, and log P(state) after the very last step."""
        scores, log_next = np.empty(len(self.edges) - 1), np.empty(len(self._transmat))

        def visit(recursion: Recursion, run: Run) -> None:
            recursion.reserve(1, go_back=False)
            for block, prior in self._forward(recursion, run, scores):
                if filtered is not None:
                    refuse_impossible(scores[block.sequences], block.sequences.start)
                    weights = recursion.filtered()
                    np.divide(weights, np.einsum("ts->t", weights)[:, None], filtered[block.steps])
                if predict and block is self._runs[-1][-1]:
                    log_next[:] = recursion.logarithms(prior)

        def work(runs: list[Run]) -> None:
            self._safely(runs, visit)

        self._jobs.share(work, self._runs, self.emissions.block_steps)
        return scores, log_next

    def expect(self, posteriors: Array | None = None, *, count: bool = True) -> Expectations:
        """Run forward and backward. Fill in `posteriors` if given, else gather statistics.

        A long sequence keeps the weights of its last blocks only. The others keep their
        priors, and are run forward again on the way back. Unless asked to `count` the
        transitions, it gives none.
        """
        emissions, n_states = self.emissions, len(self._transmat)
        scores = np.empty(len(self.edges) - 1)
        empty_statistics = emissions.empty_statistics if posteriors is None else tuple

        def record(statistics: Statistics, steps: slice, index: Array, found: Array) -> None:
            if posteriors is None:
                emissions.add_statistics(statistics, steps, index, found)
            else:
                posteriors[steps] = found[:, :n_states]

        def go_back(done: Pass, following: Array | None, statistics: Statistics) -> Array:
            """Return the summed posteriors of the run's first steps."""
            recursion, run, slot, priors = done
            priors.pop()
            for block in self._jobs.blocks(run[::-1]):
                prior, slot = priors.pop(), slot - 1
                if slot >= 0:
                    recursion.recall(slot)
                else:
                    recursion.forward(block, prior)
                found, following = recursion.backward(block, following, count), prior
                record(statistics, block.steps, recursion.index, found)
            return np.add.reduce(found.take(run[0].edges[:-1], 0))[:n_states]

        def transitions_of(recursion: Recursion) -> Array:
            return recursion.transitions() if count else np.empty(0)

        def work(runs: list[Run]) -> list[Array]:
            starts, statistics = np.zeros(n_states), empty_statistics()

            def visit(recursion: Recursion, run: Run) -> None:
                n_kept = recursion.reserve(len(run), go_back=True)
                done = Pass(recursion, run, n_kept, deque([recursion.start]))
                self._advance(done, scores)
                refuse_impossible(scores[run[0].sequences], run[0].sequences.start)
                starts[:] += go_back(done, None, statistics)

            moves = map(transitions_of, self._safely(runs, visit))
            return [starts, functools.reduce(np.add, moves), *statistics]

        def leave_middle(half: Pass) -> list[Array]:
            statistics = empty_statistics()
            half.recursion.resume(middle[0], half.priors[-1])
            starts = go_back(half, half.priors[-1], statistics)
            moves = transitions_of(half.recursion)
            if half is not halves[0]:
                return [np.zeros(n_states), moves.T, *statistics]
            record(statistics, self._middle, emissions.block(self._middle)[1], middle)
            return [starts, moves, *statistics]

        def job_bytes() -> int:
            return self._transmat.nbytes + sum(part.nbytes for part in empty_statistics())

        if met := self._meet(keep=True):
            scores, halves, middle = met
            refuse_impossible(scores)
            results = self._jobs.map(leave_middle, halves)
        else:
            results = self._jobs.share(work, self._runs, emissions.block_steps, job_bytes)
        starts, transitions, *statistics = functools.reduce(_added, results)
        return Expectations(scores, starts, transitions, tuple(statistics))

    def decode(self) -> tuple[Array, Array]:
        """Return each sequence's best log-probability, and the states: -1 if it is impossible."""
        emissions = self.emissions
        # Sequences of one step make no move, and the logarithms would be most of their cost.
        moves = len(self.edges) <= emissions.n_steps
        log_transmat = emissions.padded(self._transmat, emissions.n_rows, -np.inf, logs=moves)
        scores, states = np.empty(len(self.edges) - 1), np.empty(emissions.n_steps, np.intp)

        def work(runs: list[Run]) -> None:
            best = np.empty((4, emissions.n_lanes))
            for run in runs:
                first, stop = run[0].steps.start, run[-1].steps.stop
                origins = np.empty((stop - first, emissions.n_lanes), np.int16)
                own_scores = scores[run[0].sequences]
                for block in self._jobs.blocks(run):
                    logs, index = emissions.block(block.steps)
                    hmm_paths.best_paths(
                        emissions.width,
                        log_transmat,
                        logs,
                        index,
                        block.edges,
                        self._log_start,
                        block is not run[0],
                        best,
                        origins[block.steps.start - first :],
                        own_scores,
                        states[block.steps],
                    )
                edges = run[0].edges if len(run) == 1 else np.array([0, stop - first])
                hmm_paths.trace_back(origins, edges, own_scores, states[first:stop])

        self._jobs.share(work, self._runs, emissions.block_steps)
        return scores, states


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
