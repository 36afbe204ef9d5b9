"""The parameters and the training of a self-organising map."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import (
    ConvertedChunks,
    EpochSums,
    MapSample,
    Metric,
    Neighborhood,
    Survey,
    WinnerSums,
    epoch_order,
    known_means,
    neighbourhood_means,
    online_epoch,
    survey_rows,
    training_rows,
    unit_means,
    unit_sums,
)
from ..backend.core import (
    Array,
    Chunks,
    as_array,
    ceil_div,
    check_choice,
    check_integer,
    check_number,
    check_parameters,
    chunk_slices,
    float_type,
    is_mapped,
    is_sparse,
    readonly,
    split_rows,
)
from ..core._estimator import Seed, draw_seed, iterations, warn_ignored
from ..core._validation import is_dask
from ._grid import Grid, automatic_last_radius, automatic_shape
from ._map_table import TableMap
from ._schedule import Schedule, split_ends

Ends = float | tuple[float, float]

_METRICS = {name: name for name in get_args(Metric)}
_NEIGHBORHOODS = dict.fromkeys(get_args(Neighborhood))

BATCH_MAP_EPOCHS = 30
# Kohonen's rule of thumb is 500 steps a unit; a start on the principal plane needs fewer.
ONLINE_STEPS_PER_UNIT = 200
# The online rule lags behind its radius, so it ends at this share of the batch rule's.
ONLINE_LAST_RADIUS_SHARE = 0.82
# Where a Gaussian would end below the first, a patch ends at the second: the winner alone.
MAX_SHARP_RADIUS, LAST_PATCH_RADIUS = 0.55, 0.85
# Fewer wild rows than this are anomalies, which a unit of their own would hide.
MIN_WILD_CLUSTER_ROWS = 5
# The values that the online rule copies at a time, where it cannot read X in place.
GATHERED_VALUES = 2**20

# A stream asks for the same one in every call.
_last_radius = functools.lru_cache(automatic_last_radius)


class Progress(NamedTuple):
    """How far training has come."""

    seed: int
    n_epochs: int
    epoch_rows: int
    rows_seen: int
    # Of the rows' weights: the mean in the first epoch, and the largest so far.
    mean_weight: float = 1.0
    max_weight: float = 1.0


class MapTraining(TableMap):
    """What all maps share of fitting. `SOM` describes the parameters."""

    history_: Array
    _grid: Grid
    _progress: Progress
    _recent: WinnerSums | None  # the batch rule's sums, for `partial_fit` to fade
    _origin: Array | None  # the point that those sums are about
    _positions: Array

    def __init__(
        self,
        shape: int | tuple[int, ...] | None = None,
        *,
        topology: Literal["hexagonal", "rectangular"] = "hexagonal",
        toroidal: bool = False,
        neighborhood: Neighborhood = "gaussian",
        algorithm: Literal["batch", "online"] = "batch",
        n_epochs: int | None = None,
        radius: float | tuple[float | None, float | None] | None = None,
        learning_rate: Ends = (0.5, 0.02),
        decay: Literal["inverse", "exponential", "linear"] = "inverse",
        metric: Metric = "euclidean",
        init: Literal["pca", "random"] | ArrayLike = "pca",
        standardize: bool = False,
        feature_weights: ArrayLike | dict[Any, float] | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.toroidal = toroidal
        self.neighborhood = neighborhood
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.radius = radius
        self.learning_rate = learning_rate
        self.decay = decay
        self.metric = metric
        self.init = init
        self.standardize = standardize
        self.feature_weights = feature_weights
        self.random_state = random_state
        self.verbose = verbose

    @property
    def positions_(self) -> Array:
        """Each unit's (row, column) coordinates, which follow from the grid."""
        return readonly(self._positions)

    def _is_online(self) -> bool:
        return check_choice("algorithm", self.algorithm, {"batch": False, "online": True})

    def _training_table(self, X: Any, sample_weight: Any, *, restart: bool) -> Chunks:
        """Check the parameters that every pass reads, and return the rows in the user's units."""
        metric = check_choice("metric", self.metric, _METRICS)
        self._metric = metric if restart else self._metric
        check_choice("neighborhood", self.neighborhood, _NEIGHBORHOODS)
        online = self._is_online()
        if restart and not online:
            warn_ignored(self, ["learning_rate"], "unless algorithm='online'", stacklevel=5)
        if online and is_dask(X):
            raise ValueError(
                "a Dask array needs algorithm='batch'; or pass its blocks to partial_fit"
            )
        if online and is_sparse(X):
            raise TypeError(
                "sparse rows need algorithm='batch'; or reduce them with PCA or TruncatedSVD first"
            )
        how = {"reset": restart, "sparse": not online, "revisited": True, "learning": True}
        table = self._table(X, sample_weight, **how)
        if restart:
            self._learn_scaling(X, table)
        return table

    def _whole_table(self, X: Any, sample_weight: Any) -> tuple[Chunks, Survey]:
        """Return the rows for `fit`, in the map's scale. Every column must have some value."""
        table = self._training_table(X, sample_weight, restart=True)
        chunks = self._scaled(table, hold=True)
        survey = survey_rows(chunks, self._metric)
        if survey.has_missing and (unknown := np.isnan(known_means(table))).any():
            names = self._feature_names() or range(len(unknown))
            raise ValueError(f"X has only NaN in column {names[int(unknown.argmax())]!r}")
        if survey.n_rows == 0:
            raise ValueError("X has only rows of zeros, which have no direction for a cosine")
        return chunks, survey

    def _start(self, chunks: Chunks, survey: Survey, n_labels: int = 0) -> Array | None:
        """Set the grid, the first prototypes and the schedule. Return a fence for wild values.

        A given start does not have the last `n_labels` columns.
        """
        n_features, seed = chunks.shape[1], draw_seed(self.random_state)
        n_rows = max(survey.n_counted, 1)
        rng = np.random.default_rng(seed)
        shape: Any = self.shape
        given = None if isinstance(self.init, str) else as_array("init", self.init, None)
        if shape is None and given is not None:
            if given.ndim != 3:
                raise ValueError(
                    "a given init needs a shape, unless it is (rows, columns, features)"
                )
            shape = given.shape[:2]
        on_plane = given is None and check_choice("init", self.init, {"pca": True, "random": False})
        sample = MapSample.draw(chunks, 0, survey, self._metric, rng)
        if on_plane or shape is None:
            plane = sample.principal_plane()
            shape = automatic_shape(n_rows, plane[0]) if shape is None else shape
        grid = Grid.checked(shape, self.topology, self.toroidal, n_features)

        if given is not None:
            width = n_features - n_labels
            if given.shape not in ((grid.n_units, width), (*grid.shape, width)):
                raise ValueError(f"init must have shape {(grid.n_units, width)}, not {given.shape}")
            start = check_parameters("init", given.reshape(-1, width), width)
            start = np.pad(start, ((0, 0), (0, n_labels))) if n_labels else start
            start = start if self._scaling is None else self._scaling.apply(start)
        elif on_plane:
            start = sample.sheet(grid.positions(), plane)
        else:
            rows = MapSample.draw(chunks, grid.n_units, survey, self._metric, rng).rows
            start = np.resize(rows, (grid.n_units, n_features))
        self._place(grid, start.astype(sample.precision(chunks.dtype)), sample.origin)
        n_epochs = self._automatic_epochs(n_rows) if self.n_epochs is None else self.n_epochs
        n_epochs = check_integer("n_epochs", n_epochs, 0)
        self._progress = Progress(seed, n_epochs, n_rows, 0, survey.weight / n_rows or 1.0, 0.0)
        self.n_iter_, self.history_ = 0, np.empty(0)
        return sample.fence

    def _place(self, grid: Grid, prototypes: Array, origin: Array | None) -> None:
        self._grid, self.shape_, self._positions = grid, grid.shape, grid.positions()
        self._units, self._origin, self._recent = prototypes, origin, None

    def _automatic_epochs(self, n_rows: int) -> int:
        if self._is_online():
            return ceil_div(ONLINE_STEPS_PER_UNIT * self._grid.n_units, n_rows)
        return BATCH_MAP_EPOCHS

    def _last_radius(self, n_rows: int) -> float:
        return _last_radius(n_rows, self._grid.n_units)

    def _schedules(self, n_rows: int) -> tuple[Schedule, Schedule]:
        """Return the rates and the radii of a map of so many rows."""
        first, last = (None, None) if self.radius is None else split_ends("radius", self.radius)
        if last is None:
            last = self._last_radius(n_rows)
            if self.neighborhood != "gaussian":
                last = LAST_PATCH_RADIUS if last < MAX_SHARP_RADIUS else 1.0
            elif self._is_online():
                last *= ONLINE_LAST_RADIUS_SHARE
            last = last if first is None else min(last, check_number("radius", first, 0))
        if first is None:
            first = max(max(self._grid.shape) / 2, 1, check_number("radius", last, 0))
        return (
            Schedule.checked("learning_rate", self.learning_rate, self.decay),
            Schedule.checked("radius", (first, last), self.decay),
        )

    def _train(
        self,
        chunks: Chunks,
        survey: Survey,
        fence: Array | None = None,
        *,
        whole: bool = True,
        n_rows: int = 0,
        verbose: bool = False,
    ) -> None:
        """Run the `whole` schedule, or one more pass, for a map of `n_rows` or of one epoch."""
        seed, n_epochs, epoch_rows, rows_seen, mean_weight, max_weight = self._progress
        rates, radii = self._schedules(n_rows or epoch_rows)
        n_counted, weight, history = survey.n_counted, survey.weight, self.history_.tolist()
        max_weight = max(max_weight, float(survey.weights.max()) if len(survey.weights) else 1.0)
        for _ in iterations(n_epochs if whole else 1, verbose, type(self).__name__):
            if self._is_online():
                error = self._online_pass(chunks, survey, fence, rates, radii)
            else:
                totals = chunks.reduce(self._unit_sums(survey, fence), EpochSums.merge)
                self._batch_pass(WinnerSums(totals.sums, totals.weights), n_counted, radii)
                error = totals.error / (weight or 1)
            if len(history) <= rows_seen // epoch_rows < n_epochs:
                history.append(error)
            rows_seen += n_counted
            self._progress = Progress(
                seed, n_epochs, epoch_rows, rows_seen, mean_weight, max_weight
            )
            self.n_iter_ += 1
        self.history_ = np.array(history)
        if fence is not None and n_epochs:
            self._reach_wild_rows(chunks, survey, fence, n_rows or n_counted)
        if whole:
            self._recent = self._recent_without_rows()

    def _recent_without_rows(self) -> WinnerSums | None:
        """Return the recent sums, with its prototype in place of what may be a unit's only row."""
        if self._recent is None or self._recent.sums.shape != np.shape(self.prototypes_):
            return self._recent
        sums, counts = self._recent
        places = self._units if self._origin is None else self._units - self._origin
        lone = counts <= self._progress.max_weight
        return WinnerSums(np.where(lone, counts * places, sums), counts)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_recent": self._recent_without_rows()} if "_recent" in state else state

    def _reach_wild_rows(self, chunks: Chunks, survey: Survey, fence: Array, n_rows: int) -> None:
        """Move each unit of a wild cluster to its rows' true mean, without its neighbours."""
        sums = [chunks.reduce(self._unit_sums(survey, by), EpochSums.merge) for by in (fence, None)]
        inside, means = (unit_means(totals, self._origin) for totals in sums)
        far = np.abs(inside - fence.mean(axis=0)) > (fence[1] - fence[0]) / 4
        far &= np.rint(sums[1].weights / survey.weight * n_rows) >= MIN_WILD_CLUSTER_ROWS
        moves, units = far.any(axis=1, keepdims=True) & ~np.isnan(means), self._units
        self._units = np.where(moves, means, units).astype(units.dtype)

    def _online_pass(
        self, chunks: Chunks, survey: Survey, fence: Array | None, rates: Schedule, radii: Schedule
    ) -> float:
        """Make one pass, and return the mean distance from a row to its winner."""
        (seed, n_epochs, epoch_rows, rows_seen, *_), X = self._progress, chunks.X
        order, n_counted, error = epoch_order(survey, seed, self.n_iter_), survey.n_counted, 0.0
        as_stored = not (is_mapped(X) or isinstance(chunks, ConvertedChunks))
        in_place = as_stored and fence is None and self._metric != "cosine"
        most = chunk_slices(X)[0].stop if in_place else GATHERED_VALUES // chunks.shape[1]
        layout = self._positions, self._grid.period(), self.neighborhood
        for steps in split_rows(len(order), most):
            progress = np.arange(steps.start, steps.stop) * (n_counted / len(order)) + rows_seen
            progress /= max(n_epochs * epoch_rows - 1, 1)
            self._units, errors = online_epoch(
                X if in_place else training_rows(chunks.dense(order[steps]), self._metric, fence),
                self._units,
                order[steps] if in_place else None,
                rates.at(progress),
                radii.at(progress),
                layout,
                self._metric,
                survey.has_missing,
            )
            error += errors / len(order)
        self._recent = None
        return error

    def _unit_sums(self, survey: Survey, fence: Array | None) -> Callable[..., EpochSums]:
        settings = self._metric, survey.has_missing, self._origin, fence
        return unit_sums(self._units, *settings, weighted=len(survey.weights) > 0)

    def _batch_pass(self, totals: WinnerSums, n_rows: int, radii: Schedule) -> None:
        (n_epochs, epoch_rows, rows_seen), units = self._progress[1:4], self._units
        # The sums remember about one epoch, and ever more once the schedule has ended.
        memory = epoch_rows + max(rows_seen - n_epochs * epoch_rows, 0) / 2
        if self._recent is not None and n_rows < memory:
            kept = 1 - n_rows / memory
            totals = totals.merge(WinnerSums(self._recent.sums * kept, self._recent.weights * kept))
        progress = rows_seen / ((n_epochs - 1) * epoch_rows) if n_epochs > 1 else 1
        settings = (
            self._positions,
            self._grid.period(),
            self.neighborhood,
            float(radii.at(progress)),
        )
        if (origin := self._origin) is None:
            self._units = neighbourhood_means(totals, units, *settings)
        else:
            moved = neighbourhood_means(totals, units - origin, *settings)
            self._units = (moved + origin).astype(float_type(units.dtype))
        self._recent = totals

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.algorithm != "online"
        return tags
