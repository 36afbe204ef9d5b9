"""The one rule that picks how dense rows are searched, from their shape and a few of them."""

import numpy as np

from ..._kernels.competitive.codes import Encoding
from ..._kernels.competitive.kd_tree import Tree
from ..._kernels.competitive.metrics import COSINE, MANHATTAN
from ..._kernels.competitive.nearest import Prefilter
from ..._kernels.simd.tiles import MAX_LANES
from ..core.checks import Array
from .codes import Pilot
from .kd_tree import build_tree, points_measured
from .prefilter import choose_axes

# None stands for the plain float32 prefilter.
Plan = Tree | Encoding | Prefilter | None

# Work is counted in multiply-adds of the float32 tile, where ranking a score costs as much as
# this many more features.
RANKING_FEATURES = 4
# A tree is tried only where building it costs under a tenth of a plain search.
MAX_TREE_FEATURES, MIN_TREE_ROWS = 16, 20_000
# The cost of a multiply-add in the tree, where the lanes are half as many, and a panel visits what
# any of its rows needs.
TREE_FEATURE_WORK = 20
# No search measures fewer boxes and points than about this.
MIN_TREE_POINTS = 35
# Past the most features, int32 could overflow.
MIN_SCREEN_FEATURES, MAX_SCREEN_FEATURES = 32, 2**15
# What the screen spends on a row beside its pairs.
SCREEN_ROW_WORK = 250 * MAX_LANES
# The pilot costs about this much, beside as much as a search of so many rows.
PILOT_WORK, PILOT_SEARCH_ROWS = 30_000_000, 500
# Finding the prototypes' own axes costs about a tenth of scoring so many pairs.
MIN_AXES_PAIRS = 20_000_000


def may_screen(metric: int, prototypes: Array) -> bool:
    """Tell whether the integer screen could pay for prototypes of this shape."""
    return (
        MIN_SCREEN_FEATURES <= prototypes.shape[1] <= MAX_SCREEN_FEATURES
        and metric != MANHATTAN
        and prototypes.size > 4 * SCREEN_ROW_WORK
    )


class Strategy:
    """Picks the search for some rows, and keeps what it has learned about them."""

    def __init__(self, metric: int, *, settles: bool = True) -> None:
        self._metric, self._settles = metric, settles
        self._pilot: Pilot | None = None

    def choose(self, X: Array, prototypes: Array, n_searches: int = 1) -> Plan:
        """Return a k-d tree, an encoding for the screen, a prefilter along a few axes, or None.

        An encoding may serve `n_searches` of these rows. The others are for these prototypes only.
        """
        (n_rows, n_features), metric = X.shape, self._metric
        pair_work = n_features + RANKING_FEATURES
        row_work = len(prototypes) * pair_work
        # The prefilter's gaps spare it about half of a repeated search, if prototypes settle.
        to_beat = row_work / (1 + (n_searches > 1 and self._settles))
        if n_features <= MAX_TREE_FEATURES and metric != COSINE:
            affordable = to_beat / (TREE_FEATURE_WORK * pair_work)
            if n_rows >= MIN_TREE_ROWS and affordable > MIN_TREE_POINTS:
                tree = build_tree(prototypes)
                return tree if points_measured(metric, X, tree) < affordable else None
        elif may_screen(metric, prototypes) and n_searches * n_rows * row_work > 10 * (
            PILOT_WORK + PILOT_SEARCH_ROWS * row_work
        ):
            self._pilot = self._pilot or Pilot(metric, X)
            return _screen_or_axes(metric, X, prototypes, self._pilot, n_searches, to_beat)
        return None


@np.errstate(all="ignore")
def _screen_or_axes(
    metric: int, X: Array, prototypes: Array, pilot: Pilot, n_searches: int, to_beat: float
) -> Plan:
    encoding, work = pilot.choose(X, prototypes, n_searches)
    screen_work = SCREEN_ROW_WORK + work * len(prototypes)
    # Prototypes that are so alike that the screen fails, or needs every feature, may span few axes.
    are_alike = screen_work >= to_beat or (encoding.by_lengths and not len(encoding.axes))
    if are_alike and len(X) * len(prototypes) >= MIN_AXES_PAIRS:
        prefilter, work = choose_axes(metric, X, prototypes)
        if (work + RANKING_FEATURES) * len(prototypes) < min(screen_work, to_beat / 2):
            return prefilter
    return encoding if screen_work < to_beat else None
