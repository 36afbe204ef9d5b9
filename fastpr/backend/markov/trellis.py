"""A chain and its observations: the one core of every hidden Markov model.

Sequences are cut into runs of blocks. Runs are independent, so threads share them.
Each is tried in plain floats, and again with exponents if those will not do.
"""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from ..core.checks import Array
from ..core.threads import map_threads
from .emissions import Emissions
from .forward_backward import (
    Expectations,
    Extended,
    Recursion,
    Scaled,
    Underflow,
    refuse_impossible,
)
from .runs import Run, group_runs, split_into_runs
from .two_ended import TwoEndedPass
from .viterbi import decode_runs

# Blocks in a lone sequence that pay for waking a second thread.
MIN_TWO_ENDED_BLOCKS = 4


class Trellis:
    """Checked parameters and sequences, and all that can be inferred from them.

    `start` and `transmat` are read-only, and `start` may hold logarithms.
    """

    def __init__(
        self,
        emissions: Emissions,
        start: Array,
        transmat: Array,
        offsets: Array,
        *,
        is_log: bool = False,
    ) -> None:
        self.emissions, self._transmat, self._n_sequences = emissions, transmat, len(offsets) - 1
        self._log_start = emissions.padded(start[None], 1, -np.inf, logs=not is_log)
        self._runs = split_into_runs(offsets, emissions.block_steps)

    @functools.cached_property
    def _arithmetics(self) -> tuple[type[Recursion], ...]:
        """Those to try. If the second step cannot reach some state, every scaled run fails."""
        reaches_all = self._transmat[np.flatnonzero(self._log_start > -np.inf)].any(axis=0).all()
        return (Scaled, Extended) if reaches_all else (Extended,)

    def _recursions(self, made: list[Recursion]) -> Iterator[Recursion]:
        """Yield a recursion in each arithmetic. A job's list keeps those that it has `made`."""
        for position, arithmetic in enumerate(self._arithmetics):
            if position == len(made):
                made.append(arithmetic(self.emissions, self._transmat, self._log_start))
            yield made[position]

    def _two_ended(self) -> TwoEndedPass | None:
        if len(self._runs) > 1 or len(self._runs[0]) < MIN_TWO_ENDED_BLOCKS:
            return None
        return TwoEndedPass(self.emissions, self._transmat, self._log_start)

    def score(self) -> Array:
        """Return each sequence's log-likelihood."""
        if two_ended := self._two_ended():
            return two_ended.forward(self._arithmetics)
        return self.filter(None)[0]

    def filter(self, filtered: Array | None) -> tuple[Array, Array]:
        """Fill in `filtered`. Return `score`, and log P(state) after the very last step."""
        scores = np.empty(self._n_sequences)
        jobs = group_runs(self._runs, self.emissions.block_steps)
        return scores, map_threads(self._filter_runs, jobs, scores, filtered)[-1]

    def _filter_runs(self, runs: list[Run], scores: Array, filtered: Array | None) -> Array:
        made: list[Recursion] = []
        for run in runs:
            for recursion in self._recursions(made):
                recursion.begin(run)
                with contextlib.suppress(Underflow):
                    scores[run[0].sequences] = recursion.forward(filtered)
                    break
        return recursion.log_following()

    def expect(self, posteriors: Array | None = None) -> tuple[Array, Expectations]:
        """Run forward and backward. Return `score`, and the expectations of all sequences."""
        if two_ended := self._two_ended():
            halves = [Expectations(self.emissions, posteriors) for _ in range(2)]
            refuse_impossible(scores := two_ended.forward(self._arithmetics, halves))
            return scores, two_ended.backward()
        scores = np.empty(self._n_sequences)
        job_bytes = sum(array.nbytes for array in Expectations(self.emissions, posteriors).arrays)
        jobs = group_runs(self._runs, self.emissions.block_steps, job_bytes)
        results = map_threads(self._expect_runs, jobs, scores, posteriors)
        return scores, functools.reduce(Expectations.merge, results)

    def _expect_runs(
        self, runs: list[Run], scores: Array, posteriors: Array | None
    ) -> Expectations:
        expectations = Expectations(self.emissions, posteriors)
        made: list[Recursion] = []
        for run in runs:
            sequences = run[0].sequences
            for recursion in self._recursions(made):
                recursion.expectations = expectations
                recursion.begin(run)
                with contextlib.suppress(Underflow):
                    scores[sequences] = recursion.forward()
                    break
            refuse_impossible(scores[sequences], sequences.start)
            recursion.backward()
        for recursion in made:
            expectations.transition_counts += recursion.transition_counts()
        return expectations

    def decode(self) -> tuple[Array, Array]:
        """Return each sequence's best log-probability, and the states: -1 if it is impossible."""
        emissions = self.emissions
        log_transmat = emissions.padded(self._transmat, emissions.n_rows, -np.inf, logs=True)
        scores, states = np.empty(self._n_sequences), np.empty(emissions.n_steps, np.intp)
        jobs = group_runs(self._runs, emissions.block_steps)
        map_threads(decode_runs, jobs, emissions, self._log_start, log_transmat, scores, states)
        return scores, states
