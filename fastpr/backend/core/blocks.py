"""Work on a table a block of rows at a time, so that it is never converted whole."""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .checks import Array
from .layout import WIDEST_PANEL, ceil_div
from .threads import map_threads, thread_count
from .tuning import CALL_WORK

Statistics = TypeVar("Statistics")


def split_rows(n_rows: int, max_rows: int, multiple: int = WIDEST_PANEL) -> list[slice]:
    """Cut rows into about equal blocks of at most about `max_rows`, whatever the thread count.

    Each starts at a `multiple`, and has that many rows if the whole does.
    """
    max_rows = max(max_rows, 2 * multiple)
    if n_rows <= max_rows:
        return [slice(0, n_rows)]
    n_blocks, n_units = 2 * ceil_div(n_rows, 2 * max_rows), n_rows // multiple
    edges = [block * n_units // n_blocks * multiple for block in range(n_blocks)]
    return [slice(*pair) for pair in itertools.pairwise([*edges, n_rows]) if pair[0] < pair[1]]


def split_steps(n_steps: int, step_work: int, multiple: int = 1) -> list[slice]:
    """Return `split_rows` for a serial pass, given the multiply-adds of a step. None is empty."""
    # Fetching a row costs something too.
    return split_rows(n_steps, CALL_WORK // (step_work + 200), multiple) if n_steps else []


def slice_schedule(schedule: Array, steps: slice) -> Array:
    """Return what applies to some steps, of a schedule from `check_schedule`."""
    return schedule if len(schedule) == 1 else schedule[steps]


def fold_blocks(
    summarise: Callable[[slice], Statistics],
    blocks: Sequence[slice],
    merge: Callable[[Statistics, Statistics], Statistics],
) -> Statistics:
    """Summarise blocks on several threads, and merge the results in block order.

    Each is merged as soon as its turn comes, so only a few exist at a time.
    """
    if len(blocks) == 1:
        return summarise(blocks[0])
    lock = threading.Lock()
    waiting: dict[int, Statistics] = {}
    total: Any = None
    n_merged = 0

    def work(index: int) -> None:
        nonlocal total, n_merged
        waiting[index] = summarise(blocks[index])
        with lock:
            while n_merged in waiting:
                total = merge(total, waiting.pop(n_merged)) if n_merged else waiting.pop(0)
                n_merged += 1

    # No thread gets further ahead of a stalled one than the end of its wave.
    wave = 8 * thread_count()
    for first in range(0, len(blocks), wave):
        map_threads(work, range(len(blocks))[first : first + wave])
    return total


def map_blocks(function: Callable[[slice], Array], n_rows: int, block_rows: int) -> Array:
    """Return the results for each block of rows, end to end in one array."""
    blocks = split_rows(n_rows, block_rows, 1)
    if len(blocks) == 1:
        return function(blocks[0])
    like = function(slice(0, 1))
    result = np.empty((n_rows, *like.shape[1:]), like.dtype)
    map_threads(lambda rows: np.copyto(result[rows], function(rows)), blocks)
    return result
