"""Sequences cut into *runs*: one block of whole sequences, or the blocks of one long sequence."""

import dataclasses
import itertools

import numpy as np

from ..core.checks import Array
from ..core.layout import ceil_div

# A job is the runs that a thread takes at a time. Each has statistics of its own, so
# their number and total size are bounded.
MAX_HMM_JOBS, MAX_HMM_JOB_BYTES = 64, 2**27
# Blocks in a job: enough to pay for its scratch space.
HMM_JOB_BLOCKS = 4


@dataclasses.dataclass(slots=True)
class Block:
    """Some whole sequences, or a stretch of a long one."""

    steps: slice
    sequences: slice
    offsets: Array  # counted from the block's first step


Run = list[Block]


def split_sequence(steps: range, sequence: int, block_steps: int) -> Run:
    """Cut steps of one sequence into blocks. The short one is first, as that may be run twice."""
    cuts = [0, *range(len(steps), 0, -block_steps)[::-1]]
    blocks = (steps[first:stop] for first, stop in itertools.pairwise(cuts))
    sequences = slice(sequence, sequence + 1)
    return [Block(slice(b.start, b.stop, b.step), sequences, np.array([0, len(b)])) for b in blocks]


def split_into_runs(offsets: Array, block_steps: int) -> list[Run]:
    """Group short sequences into blocks, and cut long ones up."""
    if (n_steps := offsets.item(-1)) <= block_steps:
        return [[Block(slice(0, n_steps), slice(0, len(offsets) - 1), offsets)]]
    runs, first = [], 0
    while first < len(offsets) - 1:
        start = int(offsets[first])
        stop = int(offsets.searchsorted(start + block_steps, "right")) - 1
        if stop > first:
            local = offsets[first : stop + 1] - start
            runs.append([Block(slice(start, int(offsets[stop])), slice(first, stop), local)])
        else:
            stop = first + 1
            runs.append(split_sequence(range(start, offsets[stop]), first, block_steps))
        first = stop
    return runs


def group_runs(runs: list[Run], block_steps: int, job_bytes: int = 1) -> list[list[Run]]:
    """Return jobs for `map_threads`, which do not depend on the number of threads."""
    if len(runs) == 1:
        return [runs]
    n_pairs = ceil_div(runs[-1][-1].steps.stop, 2 * HMM_JOB_BLOCKS * block_steps)
    n_jobs = min(2 * n_pairs, MAX_HMM_JOBS, max(MAX_HMM_JOB_BYTES // job_bytes, 2), len(runs))
    cuts = itertools.pairwise(len(runs) * job // n_jobs for job in range(n_jobs + 1))
    return [runs[first:stop] for first, stop in cuts]
