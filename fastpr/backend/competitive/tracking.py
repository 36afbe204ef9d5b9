"""The winners of fixed rows among prototypes that move, as in k-means and the batch map."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.competitive import kmeans as kernels
from ..._kernels.competitive.codes import Codes, Encoding
from ..._kernels.competitive.kd_tree import Tree
from ..._kernels.competitive.metrics import COSINE
from ..._kernels.competitive.nearest import Prefilter
from ..._kernels.simd.tiles import GROUP_SIZE
from ..core.blocks import split_rows
from ..core.checks import FLOAT32, Array
from ..core.layout import ceil_div
from ..core.threads import map_threads
from ..core.tuning import CACHE_VALUES
from .codes import coarse_width, empty_codes
from .metrics import METRICS, unit_rows
from .nearest import (
    find_winners,
    is_small_search,
    prepare_prefilter,
    search_blocks,
    search_workspace,
)
from .screen import (
    encode_all,
    prepare_screen,
    rows_of,
    screen_block,
    screen_blocks,
    screen_workspace,
    unknown_bounds,
)
from .strategy import Strategy

# The groups' gaps take at most an eighth of the memory of float32 rows, and a bounded amount.
FEATURES_PER_BOUND_GROUP, MAX_BOUND_GROUPS = 8, 32
# Where prototypes settle, a search bounds the others this far beyond the winner. Most rows whose
# own prototype moves a little then need only the others that moved.
BOUND_SLACK = 1.01
# The strategy is chosen again at these searches, since prototypes change most at first.
PLANNED_SEARCHES = (1, 2, 4, 8)
# How many searches kept codes are taken to serve: at the first, and once there has been a second.
EXPECTED_SEARCHES = (4, 10)


class Tasks(NamedTuple):
    """The arguments of `map_threads`."""

    function: Callable[..., object]
    blocks: Sequence[Any]
    arguments: tuple[Any, ...] = ()
    workspace: Callable[[], Any] | None = None


class Tracker:
    """Keeps dense rows' winners, and what spares most of the next search.

    Unless the caller's iteration `settles`, as k-means does, all prototypes keep moving.
    """

    def __init__(self, n_rows: int, metric: str, *, keep_codes: bool, settles: bool = True) -> None:
        self._metric, self._keep_codes = metric, keep_codes
        self._slack = BOUND_SLACK if settles else 1.0
        self._strategy, self._n_searches = Strategy(METRICS[metric], settles=settles), 0
        self._plan: Tree | Encoding | None = None
        self._search: _Gaps | _Screened | None = None
        self.prototypes = np.empty((0, 0))  # those that the labels are for
        self.labels = np.zeros(n_rows, np.int32)

    def move_to(self, X: Array, prototypes: Array) -> Tasks:
        """Return the tasks that bring the `labels` of finite rows up to date, which must be run.

        The metric is Euclidean or cosine. The float64 prototypes must not change afterwards.
        """
        before, self.prototypes, metric = self.prototypes, prototypes, METRICS[self._metric]
        # The first few nearly always show a change.
        if all(np.array_equal(prototypes[:n], before[:n]) for n in (16, None)):
            return Tasks(id, [])
        if is_small_search(len(X), prototypes):
            return Tasks(self._search_afresh, [X])
        self._n_searches += 1
        if self._n_searches in PLANNED_SEARCHES or isinstance(self._plan, Tree):
            n_searches = EXPECTED_SEARCHES[self._n_searches > 1] if self._keep_codes else 1
            self._plan = self._strategy.choose(X, prototypes, n_searches)
        if isinstance(self._plan, Tree):
            self._search = None
            return Tasks(self._search_afresh, [X])
        if self._plan is None:
            if not isinstance(self._search, _Gaps):
                self._search = _Gaps(X.shape, len(prototypes), self.labels)
        else:
            if not isinstance(self._search, _Screened):
                self._search = _Screened(self._plan, self.labels, self._slack)
            self._search.adopt(metric, X, self._plan, self._keep_codes)
        return self._search.tasks(metric, X, before, prototypes)

    def _search_afresh(self, X: Array) -> None:
        self.labels[:] = find_winners(X, self.prototypes, self._metric, plan=self._plan).winner


@np.errstate(all="ignore")
def _drifts(metric: int, before: Array, after: Array, scale: float) -> Array:
    """Return how far each prototype has moved, rounded up, and 0 if it has not changed."""
    drifts = np.zeros(len(after))

    def measure(rows: slice) -> None:
        old, new = before[rows], after[rows]
        steps = unit_rows(new) - unit_rows(old) if metric == COSINE else new - old
        lengths = np.sqrt(np.einsum("ij,ij->i", steps, steps))
        if metric == COSINE:
            # Zeros are as far from every row as if they lay off all the axes.
            lengths[lengths > 0.99] = 2
        drifts[rows] = (lengths * (scale * kernels.ROUND_UP) + 1e-14) * (old != new).any(axis=1)

    if len(before):
        map_threads(measure, split_rows(len(after), CACHE_VALUES // after.shape[1]))
    return drifts


class _Screened:
    """The rows' codes and bounds, for the integer screen."""

    def __init__(self, encoding: Encoding, labels: Array, slack: float) -> None:
        self._slack = slack
        labels[:] = -1
        self._bounds = unknown_bounds(len(labels))._replace(winner=labels)
        self._encoding = encoding
        self._codes: Codes | None = None

    def adopt(self, metric: int, X: Array, encoding: Encoding, keep_codes: bool) -> None:
        """Change to an encoding, unless it is much the same."""
        ratio = coarse_width(encoding) / coarse_width(self._encoding)
        if not (0.75 < ratio < 1.3 and 1 / 3 < encoding.epsilon / self._encoding.epsilon < 3):
            self._encoding, self._codes = encoding, None
        fits = sum(part.nbytes for part in empty_codes(self._encoding, 1)) <= X[0].nbytes
        if keep_codes and fits and self._codes is None:
            self._codes = encode_all(metric, X, self._encoding)

    def tasks(self, metric: int, X: Array, before: Array, after: Array) -> Tasks:
        """Return the search for prototypes that have moved."""
        encoding, codes, bounds = self._encoding, self._codes, self._bounds
        drifts = _drifts(metric, before, after, encoding.scale)
        screen = prepare_screen(metric, after, encoding, drifts, self._slack)
        blocks = screen_blocks(X, after, encoded=codes is not None)

        def search(rows: slice, workspace: Any) -> None:
            source = rows_of(codes, rows) if codes else encoding
            screen_block(metric, X[rows], source, screen, rows_of(bounds, rows), workspace)

        return Tasks(search, blocks, (), screen_workspace(encoding, screen, blocks))


class _Gaps:
    """The rows' gaps, for the float32 prefilter."""

    def __init__(self, shape: tuple[int, ...], n_centres: int, labels: Array) -> None:
        self._labels = labels
        (n_rows, n_features), n_tiles = shape, ceil_div(n_centres, GROUP_SIZE)
        n_groups = min(max(n_features // FEATURES_PER_BOUND_GROUP, 1), n_tiles, MAX_BOUND_GROUPS)
        self._group_starts = np.arange(n_groups) * n_tiles // n_groups * GROUP_SIZE
        self._gaps = np.zeros((n_groups, n_rows), FLOAT32)
        self._scale = 0.0  # of gaps and drifts: that of the first prefilter

    @np.errstate(all="ignore")
    def tasks(self, metric: int, X: Array, before: Array, after: Array) -> Tasks:
        """Return the search for prototypes that have moved."""
        prefilter = prepare_prefilter(metric, after, X.dtype)
        self._scale = self._scale or prefilter.scale
        drifts = _drifts(metric, before, after, self._scale).astype(FLOAT32)
        group_drifts = np.maximum.reduceat(drifts, self._group_starts)
        bounds = kernels.Bounds(self._gaps, drifts, group_drifts, self._scale / prefilter.scale)
        spans = [(rows.start, rows.stop) for rows in search_blocks(len(X), after)]
        arguments = metric, X, after, prefilter, bounds, self._labels
        workspace = functools.partial(_workspace, X, prefilter)
        return Tasks(kernels.assign_bounded, spans, arguments, workspace)


def _workspace(X: Array, prefilter: Prefilter) -> kernels.AssignWorkspace:
    search = search_workspace(prefilter)
    lanes = search.panel.shape[1]
    return kernels.AssignWorkspace(
        search,
        gathered=X[:lanes].copy(),
        winners=np.empty(lanes, np.intp),
        min_gaps=np.zeros(kernels.BOUND_RUN_ROWS, FLOAT32),
        queue=np.empty(kernels.BOUND_RUN_ROWS + lanes, np.intp),
    )
