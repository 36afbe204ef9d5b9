"""The parameters and the training of a self-organising map."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..backend.competitive import (
    MapSample,
    Metric,
    Neighborhood,
    WinnerSums,
    competitive_epoch,
    has_missing_values,
    neighbourhood_means,
    shuffled_rows,
    unit_sums,
)
from ..backend.core import (
    Array,
    Chunks,
    as_array,
    ceil_div,
    check_array,
    check_choice,
    check_integer,
    check_parameters,
    chunk_slices,
)
from ..core._estimator import Seed, draw_seed, iterations
from ..core._validation import is_dask
from ._grid import Grid, automatic_shape
from ._schedule import Schedule

Ends = float | tuple[float, float]

_METRICS = {name: name for name in get_args(Metric)}

BATCH_MAP_EPOCHS = 30
# Kohonen's rule of thumb is 500 steps a unit; a start on the principal plane needs fewer.
ONLINE_STEPS_PER_UNIT = 200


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
    _last_radius = 1.0

    def __init__(
        self,
        shape: int | tuple[int, ...] | None = None,
        *,
        topology: Literal["hexagonal", "rectangular"] = "hexagonal",
        toroidal: bool = False,
        neighborhood: Neighborhood = "gaussian",
        algorithm: Literal["batch", "online"] = "batch",
        n_epochs: int | None = None,
        radius: Ends | None = None,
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

    def _metric(self) -> str:
        return check_choice("metric", self.metric, _METRICS)

    def _is_online(self) -> bool:
        return check_choice("algorithm", self.algorithm, {"batch": False, "online": True})

    def _train(self, chunks: Chunks, *, restart: bool, whole: bool) -> None:
        """Run the `whole` schedule, or one more pass of it."""
        metric, online = self._metric(), self._is_online()
        check_choice("neighborhood", self.neighborhood, dict.fromkeys(get_args(Neighborhood)))
        rates = Schedule.checked("learning_rate", self.learning_rate, self.decay)
        if online and is_dask(chunks.X):
            raise ValueError(
                "a Dask array needs algorithm='batch'; or pass its blocks to partial_fit"
            )
        has_missing = has_missing_values(chunks)
        if restart:
            self._start(chunks, has_missing, whole)
        widest = max(max(self._grid.shape) / 2, self._last_radius)
        ends = (widest, self._last_radius) if self.radius is None else self.radius
        radii = Schedule.checked("radius", ends, self.decay)
        for _ in iterations(
            self._progress.n_epochs if whole else 1, self.verbose, type(self).__name__
        ):
            if online:
                self._online_pass(check_array("X", chunks.X), has_missing, rates, radii)
            else:
                totals = chunks.reduce(
                    unit_sums(self.prototypes_, metric, has_missing), WinnerSums.merge
                )
                self._batch_pass(totals, chunks.shape[0], radii)
            self.n_iter_ += 1

    def _start(self, chunks: Chunks, has_missing: bool, whole: bool) -> None:
        n_rows, n_features = chunks.shape
        seed = draw_seed(self.random_state)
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
        sample = MapSample.draw(chunks, 0, has_missing, rng)
        if on_plane or shape is None:
            plane = sample.principal_plane()
            shape = automatic_shape(n_rows, plane[0]) if shape is None else shape
        grid = self._grid = Grid.checked(shape, self.topology, self.toroidal, n_features)

        if given is not None:
            if given.shape not in ((grid.n_units, n_features), (*grid.shape, n_features)):
                raise ValueError(
                    f"init must have shape {(grid.n_units, n_features)}, not {given.shape}"
                )
            start = check_parameters("init", given.reshape(-1, n_features), n_features)
        elif on_plane:
            start = sample.sheet(grid.positions(), plane)
        else:
            start = np.resize(
                MapSample.draw(chunks, grid.n_units, has_missing, rng).rows,
                (grid.n_units, n_features),
            )
        self.prototypes_ = start.astype(sample.precision(chunks.dtype))
        self.shape_, self.positions_ = grid.shape, grid.positions()

        # A stream of tiny batches must not use up the schedule before the map is ordered.
        epoch_rows = n_rows if whole else max(n_rows, grid.n_units)
        automatic = (
            ceil_div(ONLINE_STEPS_PER_UNIT * grid.n_units, epoch_rows)
            if self._is_online()
            else BATCH_MAP_EPOCHS
        )
        n_epochs = (
            automatic if self.n_epochs is None else check_integer("n_epochs", self.n_epochs, 0)
        )
        self._progress, self._recent, self.n_iter_ = (
            Progress(seed, n_epochs, epoch_rows, 0),
            None,
            0,
        )

    def _online_pass(self, X: Array, has_missing: bool, rates: Schedule, radii: Schedule) -> None:
        seed, n_epochs, epoch_rows, rows_seen = self._progress
        order = shuffled_rows(len(X), seed, self.n_iter_)
        for steps in chunk_slices(X):
            progress = np.arange(rows_seen + steps.start, rows_seen + steps.stop) / max(
                n_epochs * epoch_rows - 1, 1
            )
            self.prototypes_ = competitive_epoch(
                X,
                self.prototypes_,
                order=order[steps],
                learning_rate=rates.at(progress),
                radius=radii.at(progress),
                positions=self.positions_,
                period=self._grid.period(),
                neighborhood=self.neighborhood,
                metric=self.metric,
                ignore_nan=has_missing,
            )
        self._progress = self._progress._replace(rows_seen=rows_seen + len(X))

    def _batch_pass(self, totals: WinnerSums, n_rows: int, radii: Schedule) -> None:
        seed, n_epochs, epoch_rows, rows_seen = self._progress
        # The sums remember about one epoch, and ever more once the schedule has ended.
        memory = epoch_rows + max(rows_seen - n_epochs * epoch_rows, 0) / 2
        if self._recent is not None and n_rows < memory:
            kept = 1 - n_rows / memory
            totals = totals.merge(WinnerSums(self._recent.sums * kept, self._recent.weights * kept))
        progress = rows_seen / ((n_epochs - 1) * epoch_rows) if n_epochs > 1 else 1
        grid = self.positions_, self._grid.period(), self.neighborhood
        self.prototypes_ = neighbourhood_means(
            totals, self.prototypes_, *grid, float(radii.at(progress))
        )
        self._recent, self._progress = (
            totals,
            Progress(seed, n_epochs, epoch_rows, rows_seen + n_rows),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
