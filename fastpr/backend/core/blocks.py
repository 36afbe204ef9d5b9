"""Work on a table a block of rows at a time, so that it is never converted whole."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .checks import Array, check_indices, check_integer, frozen
from .threads import WIDEST_PANEL, map_threads, split_rows, thread_count

Statistics = TypeVar("Statistics")

BLOCK_ELEMENTS = 1_000_000
# The most numbers in a table of classes by features or categories: 2 GB of float64.
MOST_CELLS = 250_000_000

NO_LABELS = frozen(np.empty(0, np.intp))


def check_cells(what: str, count: int) -> None:
    """Refuse a table that would not fit in memory."""
    if count > MOST_CELLS:
        raise ValueError(f"{what} make a table of {count:,} numbers; the limit is {MOST_CELLS:,}")


def check_class_numbers(
    y: ArrayLike | None, n_rows: int, n_classes: int | None, n_features: int
) -> tuple[Array, int]:
    """Return class numbers, which are empty if all rows are in class 0, and their count."""
    stop = MOST_CELLS if n_classes is None else check_integer("n_classes", n_classes, 1)
    labels = NO_LABELS if y is None else check_indices("y", y, stop, n_rows)
    count = int(labels.max(initial=0)) + 1 if n_classes is None else stop
    check_cells("the classes and features", 8 * count * n_features)
    return labels, count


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


def even_blocks(n_rows: int, most_rows: int) -> list[slice]:
    """Cut rows as `split_rows` does, but into blocks as small as very wide rows need."""
    if most_rows >= 2 * WIDEST_PANEL or n_rows <= 1:
        return split_rows(n_rows, most_rows)
    step = max(most_rows, 1)
    return [slice(first, first + step) for first in range(0, n_rows, step)]


def map_blocks(function: Callable[[slice], Array], n_rows: int, block_rows: int) -> Array:
    """Return the results for each block of rows, end to end in one array."""
    blocks = even_blocks(n_rows, block_rows)
    if len(blocks) == 1:
        return function(blocks[0])
    like = function(slice(0, 1))
    result = np.empty((n_rows, *like.shape[1:]), like.dtype)
    map_threads(lambda rows: np.copyto(result[rows], function(rows)), blocks)
    return result
