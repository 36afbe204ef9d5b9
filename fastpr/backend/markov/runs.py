"""Sequences cut into *runs*: one block of whole sequences, or the blocks of one long sequence."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TypeVar

import numpy as np

from ..core.checks import Array
from ..core.threads import map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each job has statistics of its own, so their number and total size are bounded.
MAX_JOBS = 64
JOB_BYTES = 2**27
# Blocks in a job: enough to pay for its scratch space.
JOB_BLOCKS = 4


@dataclasses.dataclass(slots=True)
class Block:
    """Some whole sequences, or a part of a long one."""

    steps: slice
    sequences: slice
    edges: Array  # counted from the block's first step


Run = list[Block]


def cut_up(steps: range, sequence: int, block_steps: int) -> Run:
    """Cut steps of one sequence into blocks. The short one is first, as that may be run twice."""
    cuts = [0, *range(len(steps), 0, -block_steps)[::-1]]
    parts = (steps[first:stop] for first, stop in itertools.pairwise(cuts))
    sequences = slice(sequence, sequence + 1)
    return [Block(slice(p.start, p.stop, p.step), sequences, np.array([0, len(p)])) for p in parts]


def cut_into_runs(edges: Array, block_steps: int) -> list[Run]:
    """Group short sequences into blocks, and cut long ones up."""
    if (n_steps := edges.item(-1)) <= block_steps:
        return [[Block(slice(0, n_steps), slice(0, len(edges) - 1), edges)]]
    runs, first = [], 0
    while first < len(edges) - 1:
        start = int(edges[first])
        stop = int(edges.searchsorted(start + block_steps, "right")) - 1
        if stop > first:
            local = edges[first : stop + 1] - start
            runs.append([Block(slice(start, int(edges[stop])), slice(first, stop), local)])
        else:
            stop = first + 1
            runs.append(cut_up(range(start, edges[stop]), first, block_steps))
        first = stop
    return runs


class Jobs:
    """Long jobs on several threads. After Ctrl-C or an error, all give up at their next block."""

    _stopped = False

    def share(
        self,
        work: Callable[[list[Run]], Result],
        runs: list[Run],
        block_steps: int,
        job_bytes: Callable[[], int] = lambda: 1,
    ) -> list[Result]:
        """Call `work` on groups of runs that do not depend on the number of threads."""
        if len(runs) == 1:
            return [work(runs)]
        pairs = -(-runs[-1][-1].steps.stop // (2 * JOB_BLOCKS * block_steps))
        n_jobs = min(2 * pairs, MAX_JOBS, max(JOB_BYTES // job_bytes(), 2), len(runs))
        cuts = itertools.pairwise(len(runs) * job // n_jobs for job in range(n_jobs + 1))
        return self.map(work, [runs[first:stop] for first, stop in cuts])

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Do as `map_threads`, for `work` that goes through `blocks`."""

        def job(item: Item) -> Result | None:
            try:
                return work(item)
            except CancelledError:
                return None
            except BaseException:
                self._stopped = True
                raise

        try:
            results = map_threads(job, items)
        except BaseException:
            self._stopped = True
            raise
        return [result for result in results if result is not None]

    def blocks(self, run: Run) -> Iterator[Block]:
        """Yield a run's blocks until another job fails."""
        for block in run:
            if self._stopped:
                raise CancelledError
            yield block
