"""The winner search. Its one entry point is `find_winners`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import nearest as kernels
from ..._kernels.competitive.codes import Encoding
from ..._kernels.competitive.kd_tree import Tree
from ..._kernels.competitive.metrics import EUCLIDEAN
from ..core.arrays import check_array, float_block
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT64,
    MIN_SCALE,
    Array,
    all_finite,
    check_choice,
    check_indices,
    check_parameters,
    float_type,
    is_sparse,
    readonly,
    refuse_non_finite,
)
from ..core.chunks import Chunk, chunk_slices
from ..core.layout import WIDEST_PANEL
from ..core.threads import map_threads
from ..core.tuning import BLOCK_VALUES, BLOCK_WORK
from .kd_tree import search_tree
from .metrics import DISTANCES_OUT_OF_RANGE, METRICS, Metric
from .pairwise import map_distances
from .prefilter import prepare_prefilter, search_workspace
from .screen import (
    encode_all,
    prepare_screen,
    screen_block,
    screen_blocks,
    screen_workspace,
    unknown_bounds,
)
from .strategy import RANKING_FEATURES, Plan, Strategy

# Each block costs a turn at the GIL, so a short search is cut into the first number of them. A long
# one has enough for 64 threads, and more if one would keep Ctrl-C waiting.
SHORT_SEARCH_BLOCKS, SEARCH_BLOCKS = 16, 128
LONG_SEARCH_BLOCK_WORK, MAX_SEARCH_BLOCK_WORK = 4 * BLOCK_WORK, 1_000_000_000
# A block has a few panels, since its last one repeats some rows.
MIN_SEARCH_BLOCK_ROWS = 4 * WIDEST_PANEL
# Packing and measuring a row cost as much as this many more prototypes. A direct distance has
# an overhead of this many features.
PACKING_PROTOTYPES, DIRECT_OVERHEAD_FEATURES = 32, 32
# Below this many multiply-adds, preparing the prefilter takes longer than searching without it.
MIN_PREFILTERED_WORK = 100_000


class Winners(NamedTuple):
    """What `find_winners` returns."""

    winner: Array  # (n_rows,)
    distance: Array  # (n_rows,): not squared; NaN for a row with no known feature
    runner_up: Array  # (n_rows,), or empty if not asked for


def nearest(
    X: ArrayLike, prototypes: ArrayLike, *, metric: Metric = "euclidean"
) -> tuple[Array, Array]:
    """Find the nearest prototype of each row, exactly.

    The winner is the one that direct float64 differences give, summed feature by
    feature, and a tie goes to the lowest index. That holds for float32 data far
    from the origin too.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows. C-ordered float32 or float64 input is not copied.
    prototypes : array_like of shape (n_prototypes, n_features)
        At least one prototype.
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        The cosine distance is one minus the cosine, and 1 for a vector of zeros.

    Returns
    -------
    index : ndarray of int, shape (n_rows,)
        Each row's winner.
    distance : ndarray of float64, shape (n_rows,)
        Its distance, not squared.

    Examples
    --------
    >>> from fastpr.backend import nearest
    >>> nearest([[3.0, 4.0], [9.0, 9.0]], [[0.0, 0.0], [9.0, 8.0]])
    (array([0, 1]), array([5., 1.]))
    """
    found = find_winners(check_array("X", X, convert=False), prototypes, metric)
    return found.winner, found.distance


def find_winners(
    X: Any,
    prototypes: ArrayLike,
    metric: str,
    *,
    ignore_nan: bool = False,
    runner_up: bool = False,
    summarise: Callable[[Any, Winners], Any] | None = None,
    plan: Plan = None,
) -> Any:
    """Return the `Winners` of checked rows: dense, sparse or a `Chunk`.

    With `ignore_nan`, NaN is a missing value. With `summarise`, return
    ``summarise(rows, winners)`` instead, as `Chunks.reduce` needs. A `plan` stands in for
    the choice of `Strategy`, and changes no result.
    """
    code = check_choice("metric", metric, METRICS)
    X = X.X if isinstance(X, Chunk) else X
    exact = check_parameters("prototypes", prototypes, X.shape[1], FLOAT64)
    n_rows = X.shape[0]
    found = Winners(
        np.empty(n_rows, np.intp), np.empty(n_rows), np.empty(n_rows * runner_up, np.intp)
    )
    if is_sparse(X):
        map_distances(functools.partial(_rank, code, found), X, exact, code)
    elif ignore_nan and not all_finite(X):
        _search_with_missing(float_block(X), exact, metric, found)
    else:
        is_small = not plan and is_small_search(n_rows, exact)
        if not (plan or is_small or runner_up):
            plan = Strategy(code).choose(X, exact)
        if is_small:
            everyone = np.arange(len(exact), dtype=np.int32)
            finite = kernels.search_directly(float_block(X), *found, code, exact, everyone)
        elif isinstance(plan, Tree | Encoding):
            finite = _search_by_plan(code, X, exact, plan, found)
        else:
            prefilter = plan or prepare_prefilter(code, exact, float_type(X.dtype))
            ready = X.dtype == float_type(X.dtype) and X.flags.c_contiguous and X.flags.aligned
            source = float_block(X) if ready else X
            blocks = [
                kernels.SearchBlock(source[rows], *(array[rows] for array in found))
                for rows in search_blocks(n_rows, exact)
            ]
            search = kernels.search_prefiltered if ready else _convert_and_search
            workspace = functools.partial(search_workspace, prefilter)
            finite = all(map_threads(search, blocks, code, exact, prefilter, workspace=workspace))
        if not finite or (code == EUCLIDEAN and _underflows(exact, found.distance)):
            refuse_non_finite(X, DISTANCES_OUT_OF_RANGE)
    return summarise(X, found) if summarise else found


def winner_indices(
    X: Any, prototypes: Array, metric: str, *, ignore_nan: bool = False, dtype: Any = np.intp
) -> Array:
    """Return only each row's winner, working a chunk at a time to bound the memory."""
    index = np.empty(X.shape[0], dtype)
    for rows in chunk_slices(X):
        chunk = X if rows.stop - rows.start == len(index) else X[rows]
        index[rows] = find_winners(chunk, prototypes, metric, ignore_nan=ignore_nan).winner
    return index


def distances_among(prototypes: Array, others: Array, metric: str) -> Array:
    """Return the distance from each prototype to those that its column of `others` names."""
    exact = check_parameters("prototypes", prototypes, prototypes.shape[-1], FLOAT64)
    lengths = np.empty(others.shape)
    for index, out in zip(others, lengths, strict=True):
        named = check_indices("others", index, len(exact), len(exact))
        out[:] = paired_distances(metric, exact, exact, named)
    if not all_finite(lengths):
        raise ValueError(DISTANCES_OUT_OF_RANGE)
    return lengths


def paired_distances(metric: str, X: Array, prototypes: Array, index: Array) -> Array:
    """Return each checked row's distance from the float64 prototype that `index` names."""
    X, prototypes, distance = readonly(X), readonly(prototypes), np.empty(len(X))
    map_threads(
        lambda rows: kernels.paired_distances(
            METRICS[metric], X[rows], prototypes, index[rows].astype(np.intp), distance[rows]
        ),
        split_rows(len(X), BLOCK_VALUES // (X.shape[1] + RANKING_FEATURES)),
    )
    return distance


def _search_by_plan(
    metric: int, X: Array, prototypes: Array, plan: Tree | Encoding, found: Winners
) -> bool:
    """Write the winners and their distances. Tell whether all are finite."""
    if isinstance(plan, Tree):
        search_tree(metric, X, plan, found.winner, found.distance)
        return all_finite(found.distance)
    screen = prepare_screen(prototypes, encode_all(metric, prototypes, plan), plan)
    blocks = screen_blocks(X, prototypes, encoded=False)

    def search(rows: slice, workspace: Any) -> bool:
        block, bounds = float_block(X[rows]), unknown_bounds(rows.stop - rows.start)
        screen_block(metric, block, plan, screen, bounds, workspace)
        winner, distance = found.winner[rows], found.distance[rows]
        winner[:] = bounds.winner
        return kernels.paired_distances(metric, block, prototypes, winner, distance)

    return all(map_threads(search, blocks, workspace=screen_workspace(plan, screen, blocks)))


def _convert_and_search(block: kernels.SearchBlock, *args: Any) -> bool:
    return kernels.search_prefiltered(block._replace(X=float_block(block.X)), *args)


def _rank(metric: int, found: Winners, rows: Any, matrix: Array) -> None:
    """Write the results of some rows, from their distances as (prototypes, rows)."""
    winners = found.winner[rows] = matrix.argmin(axis=0)
    cells = winners, np.arange(len(winners))
    found.distance[rows] = np.sqrt(matrix[cells]) if metric == EUCLIDEAN else matrix[cells]
    if len(found.runner_up):
        matrix[cells] = np.inf
        found.runner_up[rows] = matrix.argmin(axis=0)


def _search_with_missing(X: Array, prototypes: Array, metric: str, found: Winners) -> None:
    """Write the results of rows with NaN. One of only NaN goes to the most central prototype."""
    has_nan, code, runner_up = np.isnan(X).any(axis=1), METRICS[metric], bool(len(found.runner_up))
    results = find_winners(X[~has_nan], prototypes, metric, runner_up=runner_up)
    for array, values in zip(found[: 2 + runner_up], results, strict=False):
        array[~has_nan] = values
    rows = np.flatnonzero(has_nan)
    incomplete = X[rows]
    blank = np.isnan(incomplete).all(axis=1)
    incomplete[blank] = prototypes.mean(axis=0)
    map_distances(
        lambda block, matrix: _rank(code, found, rows[block], matrix),
        incomplete,
        prototypes,
        code,
        ignore_nan=True,
    )
    found.distance[rows[blank]] = np.nan


def _underflows(prototypes: Array, distance: Array) -> bool:
    if len(distance) == 0 or abs(prototypes[0, -1]) >= MIN_SCALE:
        return False
    return bool(0 < np.abs(prototypes).max() < MIN_SCALE and distance.min() < MIN_SCALE)


def is_small_search(n_rows: int, prototypes: Array) -> bool:
    """Tell whether a search is quicker without the prefilter."""
    direct_work = n_rows * len(prototypes) * (prototypes.shape[1] + DIRECT_OVERHEAD_FEATURES)
    return n_rows < WIDEST_PANEL or direct_work < MIN_PREFILTERED_WORK


def search_blocks(n_rows: int, prototypes: Array, slowness: int = 1) -> list[slice]:
    """Cut rows into blocks that are each worth a thread, for a kernel so many times slower."""
    row_work = (len(prototypes) + PACKING_PROTOTYPES) * (prototypes.shape[1] + RANKING_FEATURES)
    row_work *= slowness
    large = min(n_rows // SEARCH_BLOCKS, MAX_SEARCH_BLOCK_WORK // row_work)
    short = min(n_rows // SHORT_SEARCH_BLOCKS, LONG_SEARCH_BLOCK_WORK // row_work)
    return split_rows(n_rows, max(BLOCK_WORK // row_work, short, large, MIN_SEARCH_BLOCK_ROWS))
