"""The likeliest path through each sequence."""

import numpy as np

from ..._kernels.markov.viterbi import DELTA_ROWS, best_paths, trace_back
from ..core.checks import Array
from ..core.threads import check_cancelled
from .emissions import Emissions
from .runs import Run


def decode_runs(
    runs: list[Run],
    emissions: Emissions,
    log_start: Array,
    log_transmat: Array,
    scores: Array,
    states: Array,
) -> None:
    """Fill in the runs' entries of `scores` and `states`, from padded log-probabilities."""
    delta = np.empty((DELTA_ROWS, emissions.n_lanes))
    for run in runs:
        first, stop = run[0].steps.start, run[-1].steps.stop
        backpointers = np.empty((stop - first, emissions.n_lanes), np.int16)
        run_scores = scores[run[0].sequences]
        for block in run:
            check_cancelled()
            logs, index = emissions.block(block.steps)
            best_paths(
                emissions.width,
                log_transmat,
                logs,
                index,
                block.offsets,
                log_start,
                block is not run[0],
                delta,
                backpointers[block.steps.start - first :],
                run_scores,
                states[block.steps],
            )
        offsets = run[0].offsets if len(run) == 1 else np.array([0, stop - first])
        trace_back(backpointers, offsets, run_scores, states[first:stop])
