"""Two-level k-means: a coarse clustering into cells, and then a few centres in each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import cells as kernels
from ..._kernels.simd.tiles import GROUP_SIZE, PANEL_BYTES
from ..core.arrays import check_array, float_block
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    check_choice,
    check_integer,
    check_number,
    check_some_weight,
    check_values,
    float_type,
    readonly,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, ceil_div, padded, round_up
from ..core.threads import check_cancelled, map_threads
from .codes import CODE_MULTIPLE
from .kmeans_plus_plus import SEEDING_HEADROOM, start_seeding
from .means import RunningMeans
from .metrics import CLUSTER_METRICS, MAX_PROTOTYPES, inverse_power_of_two, unit_rows
from .nearest import find_winners
from .ward import merge_centres

CENTRES_PER_CELL = 24
# The coarse clustering makes a few iterations on a sample.
COARSE_ROWS_PER_CELL, COARSE_ITERATIONS = 64, 3
# In each cell: the trials for a seed, and the iterations.
CELL_TRIALS = 6
CELL_ITERATIONS = 3
MAX_CELL_ROUNDS = 4


def hierarchical_kmeans(
    X: ArrayLike,
    n_clusters: int,
    *,
    seed: int = 0,
    metric: str = "euclidean",
    sample_weight: ArrayLike | None = None,
    surplus: float = 1.2,
) -> Array:
    """Find many centres quickly, at a few percent more inertia than k-means reaches.

    A coarse k-means cuts the rows into cells. Greedy k-means++ and a few of Lloyd's iterations
    find a surplus of centres within the cells, and the closest are merged by Ward's criterion.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows. A memory map is read a cell at a time.
    n_clusters : int
        The number of centres. With fewer distinct rows than that, some repeat.
    seed : int, default=0
        Seeds the draws.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" clusters by direction, and gives centres of unit length.
    sample_weight : array_like of shape (n_rows,), optional
        Each row's weight.
    surplus : float, default=1.2
        The multiple of `n_clusters` to find before merging, from 1 up. More is slower and better.

    Returns
    -------
    ndarray of shape (n_clusters, n_features)
        The centres, in float32 if that holds the values of X.

    Examples
    --------
    >>> from fastpr.backend import hierarchical_kmeans
    >>> sorted(hierarchical_kmeans([[0.0], [2.0], [10.0], [12.0]], 2).ravel().tolist())
    [1.0, 11.0]
    """
    code, rows = check_choice("metric", metric, CLUSTER_METRICS), check_array("X", X, convert=False)
    n_clusters = check_integer("n_clusters", n_clusters, 1, min(len(rows), MAX_PROTOTYPES))
    weights = check_some_weight(sample_weight, len(rows))
    rng = np.random.default_rng(check_integer("seed", seed, 0))
    wanted = min(check_number("surplus", surplus, 1) * n_clusters, len(rows))
    weights = weights / weights.max() if len(weights) else np.ones(len(rows))
    centres = _coarse_centres(rows, weights, ceil_div(n_clusters, CENTRES_PER_CELL), metric, rng)
    # Float32 may not see what lies within far clusters. They are then the cells of another round.
    for _ in range(MAX_CELL_ROUNDS):
        cells = _find_cells(rows, weights, centres, metric)
        draws = [rng.random((count, CELL_TRIALS)) for count in _most_seeds(cells, wanted)]
        found = map_threads(_cluster_cell, list(zip(cells, draws, strict=True)), code, rows)
        centres, totals = map(np.concatenate, zip(*found, strict=True))
        centres, totals = centres[totals > 0], totals[totals > 0]
        if not len(cells) < len(centres) < n_clusters:
            break
    centres = merge_centres(centres.astype(float_type(rows.dtype)), totals, n_clusters)
    centres = unit_rows(centres) if metric == "cosine" else centres
    return np.resize(centres.astype(float_type(rows.dtype)), (n_clusters, rows.shape[1]))


class _Cell(NamedTuple):
    members: Array  # rows of X
    weights: Array
    centre: Array
    scale: float  # brings the rows into the range of float32
    cost: float


def _coarse_centres(
    X: Array, weights: Array, n_cells: int, metric: str, rng: np.random.Generator
) -> Array:
    eligible = np.flatnonzero(weights.astype(FLOAT32))
    drawn = rng.choice(eligible, min(COARSE_ROWS_PER_CELL * n_cells, len(eligible)), replace=False)
    sample, weights = check_array("X", X[drawn]), readonly(weights[drawn])
    check_values(sample)
    sample = readonly(unit_rows(sample), sample.dtype) if metric == "cosine" else sample
    # These few iterations would gain nothing from the bounds of `lloyd`, which are slow to compile.
    centres = sample[:n_cells]
    means = RunningMeans(sample.shape, len(centres), centred=True)
    for _ in range(COARSE_ITERATIONS):
        labels, distances, _ = find_winners(sample, centres, metric)
        centres, totals = means.update(sample, labels.astype(np.int32), weights)
        empty = np.flatnonzero(totals == 0)
        centres[empty] = sample[np.argsort(-distances, kind="stable")[: len(empty)]]
    return unit_rows(centres) if metric == "cosine" else centres


def _find_cells(X: Array, weights: Array, centres: Array, metric: str) -> list[_Cell]:
    """Give the rows to their nearest centres, leaving out those of no weight."""
    eligible = np.flatnonzero(weights.astype(FLOAT32))
    labels, distances, _ = find_winners(X, centres, metric)
    distances = np.sqrt(2 * distances) if metric == "cosine" else distances
    labels = labels[eligible].astype(np.min_scalar_type(len(centres)))
    order, ends = eligible[np.argsort(labels, kind="stable")], np.bincount(labels).cumsum()
    cells = []
    for centre, members in zip(centres, np.split(order, ends[:-1]), strict=False):
        if len(members):
            own, lengths = weights[members], distances[members]
            scale = inverse_power_of_two(lengths.max() / SEEDING_HEADROOM, -500, 500)
            cost = float(np.einsum("i,i,i", own, lengths, lengths))
            cells.append(_Cell(members, own, padded(centre, CODE_MULTIPLE, FLOAT64), scale, cost))
    return cells


def _most_seeds(cells: list[_Cell], wanted: float) -> Array:
    """Return how many seeds each cell may draw, by its rows and its cost."""
    sizes = np.array([len(cell.members) for cell in cells])
    costs = np.array([cell.cost for cell in cells])
    shares = (1 / len(cells) + sizes / sizes.sum() + costs / (costs.sum() or 1)) / 3
    # A cell of equal rows needs only one.
    limits, factor = np.where(costs > 0, sizes, 1), wanted
    while (counts := np.minimum(np.ceil(shares * factor), limits)).sum() < min(
        wanted, limits.sum()
    ):
        factor *= 1.1
    return counts.astype(np.intp)


def _pack(metric: int, X: Array, cell: _Cell) -> kernels.Cell:
    lanes, members = PANEL_BYTES // FLOAT32.itemsize, cell.members
    n_panels = ceil_div(len(members), lanes)
    width = round_up(X.shape[1], 2 * DOUBLE_LANES)
    rows = aligned_empty((n_panels * lanes + 1, width), FLOAT32)
    packed = kernels.Cell(
        readonly(rows),
        aligned_empty((n_panels, width, lanes), FLOAT32),
        np.zeros(n_panels * lanes, FLOAT32),
    )
    if not (X.dtype in (FLOAT32, FLOAT64) and X.flags.c_contiguous and X.flags.aligned):
        X, members = X[members], np.arange(len(members))
    kernels.pack_cell(metric, float_block(X), members, cell.centre, cell.scale, rows, packed)
    return packed


def _cluster_cell(task: tuple[_Cell, Array], metric: int, X: Array) -> tuple[Array, Array]:
    """Return a cell's centres, and the weight of each one's rows."""
    cell, uniforms = task
    packed = _pack(metric, X, cell)
    state = start_seeding(len(cell.members), cell.weights, CELL_TRIALS, CELL_TRIALS)
    group, trials = np.zeros((1, packed.rows.shape[1], GROUP_SIZE), FLOAT32), np.arange(CELL_TRIALS)
    seeds, n_features = np.empty(len(uniforms), np.intp), X.shape[1]
    count = kernels.seed_cell(packed, state, uniforms, (group, trials.copy(), trials), seeds)
    centres, n_groups = packed.rows[seeds[:count]], ceil_div(count, GROUP_SIZE)
    workspace = (
        np.zeros((n_groups, centres.shape[1], GROUP_SIZE), FLOAT32),
        np.empty(n_groups * GROUP_SIZE, FLOAT32),
        np.empty(len(packed.squares), np.int32),
        np.empty_like(centres),
    )
    for _ in range(CELL_ITERATIONS):
        check_cancelled()
        kernels.move_centres(packed, cell.weights, centres, workspace)
    steps = centres[:, :n_features].astype(FLOAT64) / cell.scale
    return cell.centre[:n_features] + steps, workspace[1][:count].astype(FLOAT64)
