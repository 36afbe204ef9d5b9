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
from ..._kernels.competitive.prefilter import fill_squared_moves
from ..._kernels.simd.tiles import GROUP_SIZE
from ..core.blocks import split_rows
from ..core.checks import FLOAT32, Array
from ..core.layout import ceil_div
from ..core.threads import map_threads
from ..core.tuning import BLOCK_VALUES
from .codes import coarse_width, empty_codes
from .metrics import METRICS, unit_rows
from .nearest import find_winners, is_small_search, search_blocks
from .prefilter import prepare_prefilter, search_workspace
from .screen import (
    encode_again,
    encode_all,
    prepare_screen,
    rows_of,
    screen_block,
    screen_blocks,
    screen_workspace,
    unknown_bounds,
)
from .strategy import Plan, Strategy

# The groups' gaps take at most an eighth of the memory of float32 rows, and a bounded amount.
FEATURES_PER_BOUND_GROUP, MAX_BOUND_GROUPS = 8, 32
# Where prototypes settle, a search bounds the others this far beyond the winner. Most rows whose
# own prototype moves a little then need only the others that moved.
BOUND_SLACK = 1.01
# The strategy is chosen again at these searches, since prototypes change most at first, and
# at every fourth if they do not settle.
PLANNED_SEARCHES, REPLANNED_EVERY = (1, 2, 4, 8), 4
# How many searches kept codes are taken to serve: at the first, and once there has been a second.
EXPECTED_SEARCHES = (4, 10)
# If more than this share of the prototypes has moved, it is quicker to encode them all.
MAX_RENEWED = 0.7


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
        self._metric, self._keep_codes, self._settles = metric, keep_codes, settles
        self._slack = BOUND_SLACK if settles else 1.0
        self._strategy, self._n_searches = Strategy(METRICS[metric], settles=settles), 0
        self._plan: Plan = None
        self._search: _Gaps | _Screened | None = None
        self.prototypes = np.empty((0, 0))  # those that the labels are for
        self.labels = np.zeros(n_rows, np.int32)

    def move_to(self, X: Array, prototypes: Array) -> Tasks:
        """Return the tasks that bring the `labels` of finite rows up to date, which must be run.

        The metric is Euclidean or cosine. The float64 prototypes must not change afterwards.
        """
        before, self.prototypes, metric = self.prototypes, prototypes, METRICS[self._metric]
        # The first few nearly always show a change.
        if all(np.array_equal(prototypes[:n], before[:n]) for n in (16, 256, None)):
            return Tasks(id, [])
        if is_small_search(len(X), prototypes):
            return Tasks(self._search_afresh, [X])
        self._n_searches += 1
        is_due = not (self._settles or self._n_searches % REPLANNED_EVERY)
        if is_due or self._n_searches in PLANNED_SEARCHES or self._starts_afresh():
            n_searches = EXPECTED_SEARCHES[self._n_searches > 1] if self._keep_codes else 1
            self._plan = self._strategy.choose(X, prototypes, n_searches)
        if self._starts_afresh():
            self._search = None
            return Tasks(self._search_afresh, [X])
        if not isinstance(self._plan, Encoding):
            if not isinstance(self._search, _Gaps):
                self._search = _Gaps(X.shape, len(prototypes), self.labels)
        else:
            if not isinstance(self._search, _Screened):
                self._search = _Screened(self._plan, self.labels, self._slack)
            self._search.adopt(metric, X, self._plan, self._keep_codes)
        return self._search.tasks(metric, X, before, prototypes)

    def _starts_afresh(self) -> bool:
        """Tell whether the plan keeps nothing between searches. Gaps need prototypes to settle."""
        return isinstance(self._plan, Tree | Prefilter) if self._plan else not self._settles

    def _search_afresh(self, X: Array) -> None:
        self.labels[:] = find_winners(X, self.prototypes, self._metric, plan=self._plan).winner


def squared_moves(before: Array, after: Array) -> Array:
    """Return how far each float64 prototype has moved, squared: 0 only if it has not changed."""
    squares = np.empty(len(after))
    map_threads(
        lambda rows: fill_squared_moves(before[rows], after[rows], squares[rows]),
        split_rows(len(after), BLOCK_VALUES // 4 // after.shape[1]),
    )
    return squares


@np.errstate(all="ignore")
def _drifts(metric: int, before: Array, after: Array, scale: float) -> Array:
    """Return how far each prototype has moved, rounded up, and 0 if it has not changed."""
    if not len(before):
        return np.zeros(len(after))
    squares = squared_moves(before, after)
    if metric == COSINE:
        lengths = np.sqrt(squared_moves(unit_rows(before), unit_rows(after)))
        # Zeros are as far from every row as if they lay off all the axes.
        lengths[lengths > 0.99] = 2
    else:
        lengths = np.sqrt(squares)
    drifts: Array = (lengths * (scale * kernels.ROUND_UP) + 1e-14) * (squares > 0)
    return drifts


class _Screened:
    """The rows' codes and bounds, for the integer screen."""

    def __init__(self, encoding: Encoding, labels: Array, slack: float) -> None:
        self._slack = slack
        labels[:] = -1
        self._bounds = unknown_bounds(len(labels))._replace(winner=labels)
        self._encoding = encoding
        self._codes: Codes | None = None
        self._prototype_codes: Codes | None = None

    def adopt(self, metric: int, X: Array, encoding: Encoding, keep_codes: bool) -> None:
        """Change to an encoding, unless it is much the same."""
        held = self._encoding
        ratio = coarse_width(encoding) / coarse_width(held)
        is_alike = 0.75 < ratio < 1.3 and 1 / 3 < encoding.epsilon / held.epsilon < 3
        if not is_alike or encoding.by_lengths != held.by_lengths:
            self._encoding, self._codes, self._prototype_codes = encoding, None, None
        fits = sum(part.nbytes for part in empty_codes(self._encoding, 1)) <= X[0].nbytes
        if keep_codes and fits and self._codes is None:
            self._codes = encode_all(metric, X, self._encoding)

    def tasks(self, metric: int, X: Array, before: Array, after: Array) -> Tasks:
        """Return the search for prototypes that have moved."""
        encoding, codes, bounds = self._encoding, self._codes, self._bounds
        drifts = _drifts(metric, before, after, encoding.scale)
        if self._prototype_codes is None or np.count_nonzero(drifts) > MAX_RENEWED * len(after):
            self._prototype_codes = encode_all(metric, after, encoding)
        else:
            encode_again(metric, after, np.flatnonzero(drifts), encoding, self._prototype_codes)
        screen = prepare_screen(after, self._prototype_codes, encoding, drifts, self._slack)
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
