"""A map that learns from a stream, however that is cut or sorted.

Small steps cannot undo an order that early rows gave the map. So the stream is summarised,
and from time to time the whole schedule runs again on the summary.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from ..backend.competitive import (
    MapSample,
    MicroClusters,
    Survey,
    WinnerSums,
    survey_rows,
    unit_means,
)
from ..backend.core import Array, Chunks, float_block
from ._grid import Grid, automatic_shape
from ._map import Map
from ._map_training import Progress

# The schedule runs again once the rows, or the error on their summary, have grown by this factor.
MAX_ROWS_GROWTH, MAX_ERROR_GROWTH = 1.2, 1.08
# Units keep their places unless a new map's error is less than this share of theirs.
MAX_NEW_ERROR_SHARE = 0.97


class Stream(NamedTuple):
    """What a map knows of the rows that it has been given."""

    clusters: MicroClusters
    n_rows: int
    trained_rows: int  # the rows when the schedule last ran
    error: float  # the map's error on the clusters then
    grows: bool  # whether the shape follows the number of rows


class StreamedMap(Map):
    """The work of `SOM.partial_fit`."""

    _stream: Stream | None

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if stream := state.get("_stream"):
            # A stored model holds no training rows.
            state["_stream"] = stream._replace(
                clusters=stream.clusters.without_waiting(self._metric)
            )
        return state

    def _learn_batch(self, X: Any) -> None:
        restart = not hasattr(self, "prototypes_")
        chunks, survey = self._training_chunks(X, restart=restart)
        if restart:
            fence, self._stream = self._start(chunks, survey), None
            if self.n_epochs is None:
                self._begin_stream(chunks, survey, fence)
                return
            # A stream of tiny batches must not use up the schedule before the map is ordered.
            epoch_rows = max(survey.n_rows, self._grid.n_units)
            self._progress = self._progress._replace(epoch_rows=epoch_rows)
        _, n_epochs, epoch_rows, rows_seen = self._progress
        if survey.n_rows == 0:
            return
        if self._stream is None and rows_seen < n_epochs * epoch_rows:
            self._train(chunks, survey, whole=False)
        else:
            self._continue_stream(self._stream or self._stream_of_units(), chunks, survey)

    def _begin_stream(self, chunks: Chunks, survey: Survey, fence: Array | None) -> None:
        clusters, error = MicroClusters.of(self.prototypes_[:0], np.empty(0)), 0.0
        if survey.n_rows:
            self._train(chunks, survey, fence)
            clusters = self._with_rows(clusters, chunks, survey)
            error = clusters.error(self.prototypes_, self._metric)
        self._stream = Stream(
            clusters,
            survey.n_rows,
            survey.n_rows,
            error,
            self.shape is None and isinstance(self.init, str),
        )
        self.n_iter_ = 1

    def _stream_of_units(self) -> Stream:
        """Let the units stand for the rows of a schedule that has ended."""
        n_rows, means = self._progress.epoch_rows, self.prototypes_
        weights = np.full(len(means), n_rows / len(means))
        if self._recent is not None and self._recent.weights.any():
            means, weights = unit_means(self._recent, self._origin), self._recent.weights.max(1)
        clusters = MicroClusters.of(means, weights)
        return Stream(
            clusters, n_rows, n_rows, clusters.error(self.prototypes_, self._metric), False
        )

    def _with_rows(self, clusters: MicroClusters, chunks: Chunks, survey: Survey) -> MicroClusters:
        seed = [self._progress.seed, self.n_iter_]
        return clusters.add(chunks, survey, self._metric, self._grid.n_units, seed)

    def _continue_stream(self, stream: Stream, chunks: Chunks, survey: Survey) -> None:
        n_rows = stream.n_rows + survey.n_rows
        clusters = self._with_rows(stream.clusters, chunks, survey)
        self._train(chunks, survey, whole=False, n_rows=stream.trained_rows)
        trained_rows, error = stream.trained_rows, stream.error
        if n_rows >= MAX_ROWS_GROWTH * trained_rows or (
            not len(clusters.waiting)
            and clusters.error(self.prototypes_, self._metric) > MAX_ERROR_GROWTH * error
        ):
            trained_rows, error = n_rows, self._retrain(clusters, n_rows, stream.grows)
        self._stream = Stream(clusters, n_rows, trained_rows, error, stream.grows)

    def _retrain(self, clusters: MicroClusters, n_rows: int, grows: bool) -> float:
        """Train a new map on the clusters, keep the better one, and return its error."""
        chunks, grid, seed = Chunks(float_block(clusters.rows())), self._grid, self._progress.seed
        survey = survey_rows(chunks, self._metric)
        sample = MapSample.draw(chunks, 0, survey, self._metric, np.random.default_rng(seed))
        plane = sample.principal_plane()
        if grows:
            shape = automatic_shape(n_rows, plane[0])
            grid = Grid.checked(shape, self.topology, self.toroidal, chunks.shape[1])
        new, n_standing = copy.copy(self), max(survey.n_rows, 1)
        start = sample.sheet(grid.positions(), plane)
        new._place(grid, start.astype(sample.precision(self.prototypes_.dtype)), sample.origin)
        n_epochs = new._automatic_epochs(n_standing)
        new._progress = Progress(seed, n_epochs, n_standing, 0)
        new._train(chunks, survey, sample.fence, n_rows=n_rows)

        error, new_error = (clusters.error(som.prototypes_, self._metric) for som in (self, new))
        if grid == self._grid and new_error >= MAX_NEW_ERROR_SHARE * error:
            return error
        self._place(grid, new.prototypes_, sample.origin)
        if new._recent is not None:
            self._recent = WinnerSums(*(array * (n_rows / n_standing) for array in new._recent))
        self._progress = Progress(seed, n_epochs, n_rows, n_epochs * n_rows)
        return new_error
