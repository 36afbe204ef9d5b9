"""A lone long sequence, worked from both ends by two threads.

The backward recursion is the forward one on reversed steps and transposed transitions,
so one code serves both halves. They meet at the middle step, and then go back from it.
"""

import contextlib
from collections.abc import Sequence

import numpy as np

from ..core.checks import Array, readonly
from ..core.threads import map_threads
from .chain import log_of
from .emissions import Emissions
from .forward_backward import Expectations, Recursion, Underflow
from .runs import split_sequence


def _highest(logs: Array) -> float:
    """Return the largest logarithm, or 0 if all are -inf."""
    return top if (top := logs.max()) > -np.inf else 0.0


class TwoEndedPass:
    """Call `forward`, and then, if it was given `expectations`, `backward`."""

    def __init__(self, emissions: Emissions, transmat: Array, log_start: Array) -> None:
        self._emissions, self._transmat, self._log_start = emissions, transmat, log_start
        self._middle = slice(emissions.n_steps // 2, emissions.n_steps // 2 + 1)

    def forward(
        self, arithmetics: Sequence[type[Recursion]], expectations: Sequence[Expectations] = ()
    ) -> Array:
        """Return the score, in the first arithmetic that holds it. Each half has `expectations`."""
        emissions, middle = self._emissions, self._middle.start
        log_end = emissions.padded(readonly(np.zeros((1, emissions.n_states))), 1, -np.inf)
        early_run, late_run = (
            split_sequence(steps, 0, emissions.block_steps)
            for steps in (range(middle), range(emissions.n_steps - 1, middle, -1))
        )
        for arithmetic in arithmetics:
            early = arithmetic(emissions, self._transmat, self._log_start)
            late = arithmetic(emissions, readonly(self._transmat.T), log_end)
            early.expectations, late.expectations = expectations or (None, None)
            early.begin(early_run, (late, late_run))
            self._halves = early, late
            with contextlib.suppress(Underflow):
                early_score, late_score = map_threads(Recursion.forward, self._halves)
                break
        return self._meet(early_score + late_score)

    def _meet(self, score: Array) -> Array:
        """Set the middle step's padded posterior, and complete the halves' score."""
        n_states = self._emissions.n_states
        log_emissions, self._index = self._emissions.block(self._middle)
        logs, predictions = np.zeros(n_states), [half.log_following() for half in self._halves]
        # Each term is centred first, so that an outlier does not round the others away.
        for term in (log_emissions[self._index[0], :n_states], *predictions):
            logs = logs + (term - _highest(term))
            score += _highest(term)
        posterior = np.zeros((1, self._emissions.n_lanes))
        with np.errstate(under="ignore"):
            posterior[0, :n_states] = np.exp(logs - _highest(logs))
        total = posterior.sum(axis=1)
        self._posterior = posterior / max(total[0], 1)
        return score + _highest(logs) + log_of(total)

    def backward(self) -> Expectations:
        """Go back from the middle to both ends, and return the whole sequence's expectations."""
        early, late = self._halves
        for half in self._halves:
            half.resume(self._posterior[0])
        map_threads(Recursion.backward, self._halves)
        early.expectations.add_block(self._middle, self._index, self._posterior)
        early.expectations.transition_counts = early.transition_counts()
        late.expectations.transition_counts = late.transition_counts().T
        # What the late half took for a start is the sequence's end.
        late.expectations.start_counts[:] = 0
        return early.expectations.merge(late.expectations)
