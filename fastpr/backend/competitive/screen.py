"""The search by integer codes."""

import functools
from typing import Any, TypeVar

import numpy as np

from ..._kernels.competitive import screen as kernels
from ..._kernels.competitive.codes import CODE_REST, Codes, Encoding
from ..._kernels.competitive.screen import RowBounds, Screen
from ..._kernels.simd.integers import BYTE_GROUP_SIZE, BYTE_OFFSET, BYTE_RUN_WORDS
from ..core.arrays import float_block
from ..core.blocks import split_rows
from ..core.checks import FLOAT32, Array, readonly
from ..core.layout import aligned_empty, empty_panel, in_groups, round_up
from ..core.threads import map_threads
from ..core.tuning import CACHE_VALUES
from .codes import coarse_width, empty_codes, encode

Arrays = TypeVar("Arrays", Codes, RowBounds)

# Rows are sorted among so many shares of the prototypes that moved.
N_MOVED_STOPS = 12
# A block's codes about fill the second-level cache, and its rows several panels for each stop.
ENCODED_BLOCK_VALUES, MIN_SCREEN_ROWS, MAX_SCREEN_BLOCK_WORK = 350_000, 256, 4_000_000_000
SCREEN_BLOCKS = 64


def rows_of(arrays: Arrays, rows: slice) -> Arrays:
    """Return some rows of each array."""
    return type(arrays)(*(array[rows] for array in arrays))


def encode_all(metric: int, X: Array, encoding: Encoding) -> Codes:
    """Return the codes of all rows."""
    codes = empty_codes(encoding, len(X))
    map_threads(
        lambda rows: encode(metric, X[rows], encoding, rows_of(codes, rows)),
        split_rows(len(X), ENCODED_BLOCK_VALUES // X.shape[1]),
    )
    return codes


def encode_again(metric: int, X: Array, changed: Array, encoding: Encoding, codes: Codes) -> None:
    """Write the codes of the rows that have changed."""

    def renew(block: slice) -> None:
        rows = changed[block]
        encode(metric, readonly(X[rows]), encoding, new := empty_codes(encoding, len(rows)))
        for part, values in zip(codes, new, strict=True):
            part[rows] = values

    map_threads(renew, split_rows(len(changed), CACHE_VALUES // X.shape[1]))


def prepare_screen(
    prototypes: Array,
    codes: Codes,
    encoding: Encoding,
    drifts: Array | None = None,
    slack: float = 1.0,
) -> Screen:
    """Lay out encoded prototypes. `drifts` is for rows that keep their bounds between searches."""
    count = len(prototypes)
    drifts = np.zeros(count) if drifts is None else drifts
    order = np.argsort(-drifts)
    shares = np.arange(N_MOVED_STOPS + 1) * np.count_nonzero(drifts) // N_MOVED_STOPS
    stops = np.append(np.minimum(shares + -shares % BYTE_GROUP_SIZE, count), count)
    coarse, sizes = codes.coarse[order], np.zeros((round_up(count, BYTE_GROUP_SIZE), 3), FLOAT32)
    coarse.view(np.uint8)[:] += BYTE_OFFSET
    sizes[:count] = codes.sizes[order, : CODE_REST + 1]
    return Screen(
        groups=in_groups(coarse, np.int32, BYTE_GROUP_SIZE),
        sizes=sizes,
        order=order,
        codes=codes,
        exact=prototypes,
        drifts=drifts,
        stops=stops,
        later_drifts=np.append(drifts[order], 0)[stops],
        floor=2 * encoding.floor,
        slack=slack,
    )


def unknown_bounds(n_rows: int) -> RowBounds:
    """Return the bounds of rows that have not been searched."""
    return RowBounds(np.full(n_rows, -1, np.int32), np.empty(n_rows), np.empty(n_rows))


def screen_blocks(X: Array, prototypes: Array, *, encoded: bool) -> list[slice]:
    """Cut rows into blocks. Unless they are `encoded`, each makes its own codes."""
    wanted = len(X) // SCREEN_BLOCKS if encoded else ENCODED_BLOCK_VALUES // X.shape[1]
    most = MAX_SCREEN_BLOCK_WORK // prototypes.size
    return split_rows(len(X), min(max(wanted, MIN_SCREEN_ROWS), most))


def screen_workspace(encoding: Encoding, screen: Screen, blocks: list[slice]) -> Any:
    """Return a function that makes what one thread needs."""
    return functools.partial(_workspace, encoding, screen, max(b.stop - b.start for b in blocks))


def _workspace(encoding: Encoding, screen: Screen, n_rows: int) -> kernels.ScreenWorkspace:
    panel = empty_panel(coarse_width(encoding) // 4, np.int32)
    lanes, run = panel.shape[1], min(kernels.SCREEN_RUN_PROTOTYPES, len(screen.sizes))
    return kernels.ScreenWorkspace(
        panel,
        starts=aligned_empty((len(panel) // BYTE_RUN_WORDS, lanes), np.int32),
        lanes=np.zeros((4, lanes), FLOAT32),
        scores=aligned_empty((run, lanes), FLOAT32),
        masks=np.empty(run + 1, np.int64),
        pairs=np.empty((2, run * lanes), np.int32),
        queue=np.empty((2, n_rows), np.int32),
        ends=np.empty(len(screen.stops), np.intp),
        rivals=np.empty(2, np.int32),
    )


def screen_block(
    metric: int,
    X: Array,
    codes: Codes | Encoding,
    screen: Screen,
    bounds: RowBounds,
    workspace: kernels.ScreenWorkspace,
) -> None:
    """Bring the bounds of a block up to date, from its codes or the way to make them."""
    X = float_block(X)
    if isinstance(codes, Encoding):
        encode(metric, X, codes, codes := empty_codes(codes, len(X)))
    kernels.screen_rows(metric, X, codes, screen, bounds, workspace)
