"""Sequences cut into *runs*: one block of whole sequences, or the blocks of one long sequence."""

import dataclasses
import itertools

import numpy as np

from ._checks import Array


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
