"""The parameters and the training of a self-organising map."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..backend.competitive import (
    MapSample,
    Metric,
    Neighborhood,
    Survey,
    WinnerSums,
    competitive_epoch,
    known_means,
    neighbourhood_means,
    shuffled_rows,
    survey_rows,
    training_rows,
    unit_means,
    unit_sums,
    usable_rows,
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
from ..core._estimator import Seed, draw_seed, iterations
from ..core._validation import is_dask, validate_chunks
from ._grid import Grid, automatic_last_radius, automatic_shape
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


class MapTraining(BaseEstimator):
    """What `SOM` and `SOMClassifier` share of fitting. `SOM` describes the parameters."""

    prototypes_: Array
    _grid: Grid
    _progress: Progress
    _recent: WinnerSums | None  # the batch rule's sums, for `partial_fit` to fade
    _origin: Array | None  # the point that those sums are about
    _positions: Array
    _metric: Any
    _max_last_radius = 1.0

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
        self.random_state = random_state
        self.verbose = verbose

    @property
    def positions_(self) -> Array:
        """Each unit's (row, column) coordinates, which follow from the grid."""
        return readonly(self._positions)

    def _is_online(self) -> bool:
        return check_choice("algorithm", self.algorithm, {"batch": False, "online": True})

    def _training_chunks(self, X: Any, *, restart: bool) -> tuple[Chunks, Survey]:
        """Check the parameters that every pass reads, and the rows."""
        metric = check_choice("metric", self.metric, _METRICS)
        self._metric = metric if restart else self._metric
        check_choice("neighborhood", self.neighborhood, _NEIGHBORHOODS)
        online = self._is_online()
        if online and is_dask(X):
            raise ValueError(
                "a Dask array needs algorithm='batch'; or pass its blocks to partial_fit"
            )
        if online and is_sparse(X):
            raise TypeError(
                "sparse rows need algorithm='batch'; or reduce them with PCA or TruncatedSVD first"
            )
        chunks = validate_chunks(
            self, X, reset=restart, sparse=not online, revisited=True, learning=True
        )
        return chunks, survey_rows(chunks, self._metric)

    def _check_learnable(self, chunks: Chunks, survey: Survey) -> None:
        """Refuse a whole table that leaves some of the weights nothing to learn from."""
        if survey.has_missing and (unknown := np.isnan(known_means(chunks))).any():
            names = getattr(self, "feature_names_in_", range(len(unknown)))
            raise ValueError(f"X has only NaN in column {names[int(unknown.argmax())]!r}")
        if survey.n_rows == 0:
            raise ValueError("X has only rows of zeros, which have no direction for a cosine")

    def _start(self, chunks: Chunks, survey: Survey) -> Array | None:
        """Set the grid, the first prototypes and the schedule. Return a fence for wild values."""
        n_features, seed = chunks.shape[1], draw_seed(self.random_state)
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
            shape = automatic_shape(max(survey.n_rows, 1), plane[0]) if shape is None else shape
        grid = Grid.checked(shape, self.topology, self.toroidal, n_features)

        if given is not None:
            if given.shape not in ((grid.n_units, n_features), (*grid.shape, n_features)):
                raise ValueError(
                    f"init must have shape {(grid.n_units, n_features)}, not {given.shape}"
                )
            start = check_parameters("init", given.reshape(-1, n_features), n_features)
        elif on_plane:
            start = sample.sheet(grid.positions(), plane)
        else:
            rows = MapSample.draw(chunks, grid.n_units, survey, self._metric, rng).rows
            start = np.resize(rows, (grid.n_units, n_features))
        self._place(grid, start.astype(sample.precision(chunks.dtype)), sample.origin)
        n_rows = max(survey.n_rows, 1)
        n_epochs = self._automatic_epochs(n_rows) if self.n_epochs is None else self.n_epochs
        n_epochs = check_integer("n_epochs", n_epochs, 0)
        self._progress, self.n_iter_ = Progress(seed, n_epochs, n_rows, 0), 0
        return sample.fence

    def _place(self, grid: Grid, prototypes: Array, origin: Array | None) -> None:
        self._grid, self.shape_, self._positions = grid, grid.shape, grid.positions()
        self.prototypes_, self._origin, self._recent = prototypes, origin, None

    def _automatic_epochs(self, n_rows: int) -> int:
        if self._is_online():
            return ceil_div(ONLINE_STEPS_PER_UNIT * self._grid.n_units, n_rows)
        return BATCH_MAP_EPOCHS

    def _schedules(self, n_rows: int) -> tuple[Schedule, Schedule]:
        """Return the rates and the radii of a map of so many rows."""
        first, last = (None, None) if self.radius is None else split_ends("radius", self.radius)
        if last is None:
            last = min(_last_radius(n_rows, self._grid.n_units), self._max_last_radius)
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
        seed, n_epochs, epoch_rows, rows_seen = self._progress
        rates, radii = self._schedules(n_rows or epoch_rows)
        for _ in iterations(n_epochs if whole else 1, verbose, type(self).__name__):
            if self._is_online():
                self._online_pass(chunks, survey, fence, rates, radii)
            else:
                totals = chunks.reduce(self._unit_sums(survey, fence), WinnerSums.merge)
                self._batch_pass(totals, survey.n_rows, radii)
            rows_seen += survey.n_rows
            self._progress = Progress(seed, n_epochs, epoch_rows, rows_seen)
            self.n_iter_ += 1
        if fence is not None and n_epochs:
            self._reach_wild_rows(chunks, survey, fence)
        if whole:
            self._recent = self._recent_without_rows()

    def _recent_without_rows(self) -> WinnerSums | None:
        """Return the recent sums, with its prototype in place of any unit's only row."""
        if self._recent is None or self._recent.sums.shape != np.shape(self.prototypes_):
            return self._recent
        sums, counts = self._recent
        places = self.prototypes_ if self._origin is None else self.prototypes_ - self._origin
        return WinnerSums(np.where(counts <= 1, counts * places, sums), counts)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_recent": self._recent_without_rows()} if "_recent" in state else state

    def _reach_wild_rows(self, chunks: Chunks, survey: Survey, fence: Array) -> None:
        """Move each unit whose rows are mostly wild to their true mean, without its neighbours."""
        inside, means = (
            unit_means(
                chunks.reduce(self._unit_sums(survey, bounds), WinnerSums.merge), self._origin
            )
            for bounds in (fence, None)
        )
        far = np.abs(inside - fence.mean(axis=0)) > (fence[1] - fence[0]) / 4
        moves = far.any(axis=1, keepdims=True) & ~np.isnan(means)
        self.prototypes_ = np.where(moves, means, self.prototypes_).astype(self.prototypes_.dtype)

    def _online_pass(
        self, chunks: Chunks, survey: Survey, fence: Array | None, rates: Schedule, radii: Schedule
    ) -> None:
        (seed, n_epochs, epoch_rows, rows_seen), X = self._progress, chunks.X
        order = shuffled_rows(survey.n_rows, seed, self.n_iter_)
        if survey.n_rows < len(X):
            order = usable_rows(chunks, self._metric)[order]
        in_place = fence is None and self._metric != "cosine" and not is_mapped(X)
        parts = (
            chunk_slices(X[: len(order)])
            if in_place
            else split_rows(len(order), GATHERED_VALUES // X.shape[1])
        )
        for steps in parts:
            progress = np.arange(rows_seen + steps.start, rows_seen + steps.stop) / max(
                n_epochs * epoch_rows - 1, 1
            )
            self.prototypes_ = competitive_epoch(
                X if in_place else training_rows(chunks.dense(order[steps]), self._metric, fence),
                self.prototypes_,
                order=order[steps] if in_place else None,
                learning_rate=rates.at(progress),
                radius=radii.at(progress),
                positions=self._positions,
                period=self._grid.period(),
                neighborhood=self.neighborhood,
                metric=self._metric,
                ignore_nan=survey.has_missing,
            )
        self._recent = None

    def _unit_sums(self, survey: Survey, fence: Array | None) -> Callable[..., WinnerSums]:
        return unit_sums(self.prototypes_, self._metric, survey.has_missing, self._origin, fence)

    def _batch_pass(self, totals: WinnerSums, n_rows: int, radii: Schedule) -> None:
        _, n_epochs, epoch_rows, rows_seen = self._progress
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
            self.prototypes_ = neighbourhood_means(totals, self.prototypes_, *settings)
        else:
            moved = neighbourhood_means(totals, self.prototypes_ - origin, *settings)
            self.prototypes_ = (moved + origin).astype(float_type(self.prototypes_.dtype))
        self._recent = totals

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.algorithm != "online"
        return tags
