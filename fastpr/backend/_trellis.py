"""A chain and its observations: the one core of every hidden Markov model.

Sequences are cut into *runs*, each a list of blocks: one block of whole sequences,
or the blocks of one long sequence. Runs are independent, so threads share them.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import NamedTuple, TypeVar

import numpy as np

from .._kernels import hmm_paths
from ._chain import log_of
from ._checks import Array
from ._emissions import Emissions
from ._recursions import Block, Extended, Recursion, Scaled, Underflow
from ._threads import map_threads

Run = list[Block]
Result = TypeVar("Result")

# Each job has statistics of its own, so their number and total size are bounded.
MOST_JOBS = 64
JOB_BYTES = 2**27
# Runs in a job: enough to pay for its scratch space.
JOB_RUNS = 4


class Expectations(NamedTuple):
    """What one pass over all sequences gives to an update of the parameters."""

    scores: Array
    starts: Array
    transitions: Array
    statistics: tuple[Array, ...]


def cut_into_runs(edges: Array, block_steps: int) -> list[Run]:
    """Group short sequences into blocks, and cut long ones up."""
    if edges[-1] <= block_steps:
        return [[Block(slice(0, edges[-1]), slice(0, len(edges) - 1), edges)]]
    runs, first = [], 0
    while first < len(edges) - 1:
        start = int(edges[first])
        stop = int(edges.searchsorted(start + block_steps, "right")) - 1
        if stop > first:
            local = edges[first : stop + 1] - start
            runs.append([Block(slice(start, int(edges[stop])), slice(first, stop), local)])
        else:
            stop, end = first + 1, int(edges[first + 1])
            cuts = itertools.pairwise([*range(start, end, block_steps), end])
            runs.append(
                [Block(slice(a, b), slice(first, stop), np.array([0, b - a])) for a, b in cuts]
            )
        first = stop
    return runs


def refuse_impossible(scores: Array, first: int = 0) -> None:
    """Raise if a sequence has no state probabilities. `first` numbers the first one."""
    if scores.min() == -np.inf:
        raise ValueError(
            f"sequence {first + scores.argmin()} is impossible under the model (it scores -inf): "
            "it needs a start, transition or emission whose probability is zero"
        )


class Trellis:
    """Checked parameters and sequences, and all that can be inferred from them."""

    def __init__(
        self, emissions: Emissions, log_start: Array, transmat: Array, edges: Array
    ) -> None:
        self.emissions, self.edges, self._transmat = emissions, edges, transmat
        self._log_start = np.full(emissions.n_lanes, -np.inf)
        self._log_start[: len(log_start)] = log_start
        self._runs = cut_into_runs(edges, emissions.block_steps)
        self._stopped = False

    def _share(self, work: Callable[[list[Run]], Result], job_bytes: int = 1) -> list[Result]:
        """Call `work` on groups of runs that do not depend on the number of threads."""
        runs = self._runs
        if len(runs) == 1:
            return [work(runs)]
        pairs = -(-self.emissions.n_steps // (2 * JOB_RUNS * self.emissions.block_steps))
        n_jobs = min(2 * pairs, MOST_JOBS, max(JOB_BYTES // job_bytes, 2), len(runs))
        cuts = itertools.pairwise(len(runs) * job // n_jobs for job in range(n_jobs + 1))

        # A job may be long, so after Ctrl-C or an error the others give up at their next block.
        def job(group: list[Run]) -> Result | None:
            try:
                return work(group)
            except CancelledError:
                return None
            except BaseException:
                self._stopped = True
                raise

        try:
            results = map_threads(job, [runs[first:stop] for first, stop in cuts])
        except BaseException:
            self._stopped = True
            raise
        return [result for result in results if result is not None]

    def _blocks(self, run: Run) -> Iterator[Block]:
        for block in run:
            if self._stopped:
                raise CancelledError
            yield block

    def _safely(self, runs: list[Run], visit: Callable[[Recursion, Run], None]) -> list[Recursion]:
        """Visit each run in plain floats, and again with exponents if those will not do."""
        parameters = self.emissions, self._transmat, self._log_start
        # A state that the second step cannot reach would fail every run.
        hopeless = not self._transmat[self._log_start[: len(self._transmat)] > -np.inf].any(0).all()
        scaled, extended = None if hopeless else Scaled(*parameters), None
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
        for slot, block in enumerate(self._blocks(run), n_kept - len(run)):
            part, prior = recursion.forward(block, prior, max(slot, 0))
            sums += part
            yield block, prior

    def score(self) -> Array:
        """Return each sequence's log-likelihood."""
        return self.filter(None, predict=False)[0]

    def filter(self, filtered: Array | None, *, predict: bool = True) -> tuple[Array, Array]:
        """Fill in `filtered`. Return `score`, and log P(state) after the very last step."""
        scores, log_next = np.empty(len(self.edges) - 1), np.empty(len(self._transmat))

        def visit(recursion: Recursion, run: Run) -> None:
            recursion.reserve(1)
            for block, prior in self._forward(recursion, run, scores):
                if filtered is not None:
                    refuse_impossible(scores[block.sequences], block.sequences.start)
                    weights = recursion.filtered()
                    np.divide(weights, np.einsum("ts->t", weights)[:, None], filtered[block.steps])
                if predict and block is self._runs[-1][-1]:
                    log_next[:] = recursion.logarithms(prior)

        def work(runs: list[Run]) -> None:
            self._safely(runs, visit)

        self._share(work)
        return scores, log_next

    def expect(self, posteriors: Array | None = None) -> Expectations:
        """Run forward and backward. Fill in `posteriors` if given, else gather statistics.

        A long sequence keeps the weights of its last blocks only. The others keep their
        priors, and are run forward again on the way back.
        """
        emissions, n_states = self.emissions, len(self._transmat)
        scores = np.empty(len(self.edges) - 1)
        empty_statistics = emissions.empty_statistics if posteriors is None else tuple

        def work(runs: list[Run]) -> list[Array]:
            starts, statistics = np.zeros(n_states), empty_statistics()

            def visit(recursion: Recursion, run: Run) -> None:
                slot, priors = recursion.reserve(len(run)), [recursion.start]
                priors += [prior for _, prior in self._forward(recursion, run, scores, slot)]
                refuse_impossible(scores[run[0].sequences], run[0].sequences.start)
                priors.pop()
                following = None
                for block in self._blocks(run[::-1]):
                    prior, slot = priors.pop(), slot - 1
                    if slot >= 0:
                        recursion.recall(slot)
                    else:
                        recursion.forward(block, prior)
                    found, following = recursion.backward(block, following), prior
                    if posteriors is None:
                        emissions.add_statistics(statistics, block.steps, recursion.index, found)
                    else:
                        posteriors[block.steps] = found[:, :n_states]
                starts[:] += found[run[0].edges[:-1], :n_states].sum(axis=0)

            moves = [recursion.transitions() for recursion in self._safely(runs, visit)]
            return [starts, functools.reduce(np.add, moves), *statistics]

        job_bytes = self._transmat.nbytes + sum(part.nbytes for part in empty_statistics())
        parts = zip(*self._share(work, job_bytes), strict=True)
        starts, transitions, *statistics = (functools.reduce(np.add, part) for part in parts)
        return Expectations(scores, starts, transitions, tuple(statistics))

    def decode(self) -> tuple[Array, Array]:
        """Return each sequence's best log-probability, and the states: -1 if it is impossible."""
        emissions = self.emissions
        log_transmat = emissions.pad_matrix(log_of(self._transmat), -np.inf)
        scores, states = np.empty(len(self.edges) - 1), np.empty(emissions.n_steps, np.intp)

        def work(runs: list[Run]) -> None:
            best = np.empty((3, emissions.n_lanes))
            for run in runs:
                first, stop, sequences = run[0].steps.start, run[-1].steps.stop, run[0].sequences
                origins = np.empty((stop - first, emissions.n_lanes), np.int16)
                parts = np.zeros((2, sequences.stop - sequences.start))
                for block in self._blocks(run):
                    hmm_paths.best_paths(
                        emissions.width,
                        log_transmat,
                        *emissions.block(block.steps),
                        block.edges,
                        self._log_start,
                        block is not run[0],
                        best,
                        origins[block.steps.start - first :],
                        parts,
                        states[block.steps],
                    )
                edges = run[0].edges if len(run) == 1 else np.array([0, stop - first])
                hmm_paths.trace_back(origins, edges, states[first:stop])
                np.add(parts[0], parts[1], scores[sequences])

        self._share(work)
        if scores[scores.argmin()] == -np.inf:
            states[np.repeat(scores == -np.inf, np.diff(self.edges))] = -1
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
