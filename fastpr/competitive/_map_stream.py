"""A map that learns from a stream, however that is cut or sorted.

Small steps cannot undo an order that early rows gave the map. So the stream is summarised,
and from time to time the whole schedule runs again on the summary.
"""

from typing import Any

import numpy as np

from ..backend.competitive import (
    ERROR_GROWTH,
    WILD_FACTOR,
    MapSample,
    Scaling,
    Summary,
    Survey,
    WinnerSums,
    find_winners,
    outlier_reach,
    row_winners,
    survey_rows,
    unit_means,
    widened,
)
from ..backend.core import Array, Chunks, float_block
from ._grid import Grid, automatic_shape
from ._map import Map
from ._map_training import Progress

# With fewer, a map that is trained on the clusters fits their rows visibly worse.
MICRO_CLUSTERS_PER_UNIT, MIN_MAP_MICRO_CLUSTERS = 6, 200
# The rows that stand for a cluster of the mean weight.
COPIES_PER_MICRO_CLUSTER = 2
# The schedule runs again once the rows, or the error on their summary, have grown by this factor.
MAX_ROWS_GROWTH, MAX_ERROR_GROWTH = 1.2, 1.08
# Units keep their places unless a new map's error is less than this share of theirs.
MAX_NEW_ERROR_SHARE = 0.97
# Or unless it is about the same, and the new map's topographic error is lower by this much.
MIN_ORDER_GAIN = 0.03


class StreamedMap(Map):
    """The work of `SOM.partial_fit`."""

    _summary: Summary | None
    _grows: bool  # whether the shape follows the number of rows

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if (summary := state.get("_summary")) is None:
            return state
        return state | {"_summary": summary.without_rows(self._units)}

    def _learn_batch(self, X: Any, sample_weight: Any) -> None:
        restart = not hasattr(self, "prototypes_")
        table = self._training_table(X, sample_weight, restart=restart)
        if old := None if restart else self._update_scaling(table):
            self._rescale(old)
        chunks = self._scaled(table, hold=True)
        survey = survey_rows(chunks, self._metric)
        if restart:
            fence, self._summary, self._grows = self._start(chunks, survey), None, False
            if self.n_epochs is None:
                self._begin_stream(chunks, survey, fence)
                return
            # A stream of tiny batches must not use up the schedule before the map is ordered.
            epoch_rows = max(survey.n_counted, self._grid.n_units)
            self._progress = self._progress._replace(epoch_rows=epoch_rows)
        n_epochs, epoch_rows, rows_seen = self._progress[1:4]
        if survey.n_rows == 0:
            return
        if self._summary is None and rows_seen < n_epochs * epoch_rows:
            self._train(chunks, survey, whole=False)
        else:
            before = self._summary or self._summary_of_units()
            self._continue_stream(before, chunks, survey, rescaled=old is not None)

    def _rescale(self, old: Scaling) -> None:
        """Bring what is remembered of earlier batches from an earlier scale to the present one."""
        new: Any = self._scaling
        counts = old.n_categories, new.n_categories

        def moved(points: Array) -> Array:
            return new.apply(widened(old.undo(points), *counts))

        if self._recent is not None:
            means, weights = moved(unit_means(self._recent, self._origin)), self._recent.weights
            weights = widened(weights, *counts, 1) if weights.shape[1] > 1 else weights
            self._recent = WinnerSums(np.nan_to_num(means) * weights, weights)
        if self._summary is not None:
            clusters, used = self._summary.clusters, self._summary.clusters.weights[0] > 0
            means = np.where(used[:, None], moved(clusters.means[0]), 0)
            # The costs of merging are squared distances.
            before, after = (
                np.nansum(np.diff(points[used], axis=0) ** 2)
                for points in (clusters.means[0], means)
            )
            costs = clusters.merge_costs * (after / before if before and after else 1)
            clusters = clusters._replace(means=means[None], merge_costs=costs)
            self._summary = self._summary._replace(clusters=clusters)
        self._origin = None

    def _begin_stream(self, chunks: Chunks, survey: Survey, fence: Array | None) -> None:
        summary = self._with_room(Summary.empty(1, chunks.shape[1], scatter=False))
        if survey.n_rows:
            self._train(chunks, survey, fence)
            summary = self._with_rows(summary, chunks, survey)
            summary = summary.refitted(self._error(summary) * survey.n_counted)
        self._summary, self.n_iter_ = summary, 1
        self._grows = self.shape is None and isinstance(self.init, str)

    def _summary_of_units(self) -> Summary:
        """Let the units stand for the rows of a schedule that has ended."""
        n_rows, means = self._progress.epoch_rows, self._units
        weights = np.full(len(means), n_rows * self._progress.mean_weight / len(means))
        counts = np.ones(len(means))
        if self._recent is not None and self._recent.weights.any():
            weights = self._recent.weights.max(axis=1)
            means = unit_means(self._recent, self._origin)[weights > 0]
            weights = weights[weights > 0]
            counts = weights / self._progress.max_weight
        summary = self._with_room(Summary.empty(1, means.shape[1], scatter=False))
        summary = summary.merge(means, weights, np.zeros(len(means), np.intp), counts)
        return summary._replace(n_rows=np.array([n_rows, 0])).refitted(
            self._error(summary) * n_rows
        )

    def _with_room(self, summary: Summary) -> Summary:
        n_units = self._grid.n_units
        most = max(MICRO_CLUSTERS_PER_UNIT * n_units, MIN_MAP_MICRO_CLUSTERS)
        return summary.with_room(2 * n_units, most)

    def _with_rows(self, summary: Summary, chunks: Chunks, survey: Survey) -> Summary:
        rng, metric = np.random.default_rng([self._progress.seed, self.n_iter_]), self._metric
        winners, errors, _ = row_winners(chunks, self._units, metric, survey.has_missing)
        weights, n_counted = np.zeros(len(winners)), survey.n_counted
        weights[survey.usable] = survey.weights if len(survey.weights) else 1
        # The summary's errors and its number of rows do not follow the scale of the weights.
        errors = errors * (n_counted / survey.weight)
        n_rows = summary.n_rows + np.array([0, n_counted])
        summary = self._with_room(summary).add(
            chunks, weights, errors, rng, winners=winners, metric=metric
        )
        return summary._replace(n_rows=n_rows)

    def _error(self, summary: Summary) -> float:
        """Return the quantisation error on the clusters, with no wild one outweighing all."""
        means, weights = summary.points()
        distances = find_winners(means, self._units, self._metric, ignore_nan=True).distance
        distances = np.minimum(distances, outlier_reach(distances, WILD_FACTOR))
        return float(np.einsum("i,i", distances, weights) / weights.sum())

    def _disorder(self, summary: Summary) -> float:
        """Return the topographic error on the clusters."""
        if self._grid.n_units == 1:
            return 0.0
        means, weights = summary.points()
        found = find_winners(means, self._units, self._metric, ignore_nan=True, runner_up=True)
        apart = ~self._grid.adjacent(found.winner, found.runner_up)
        return float(weights[apart].sum() / weights.sum())

    def _continue_stream(
        self, before: Summary, chunks: Chunks, survey: Survey, *, rescaled: bool
    ) -> None:
        trained_rows, error = int(before.n_rows[0]), before.errors[0]
        self._train(chunks, survey, whole=False, n_rows=trained_rows)
        summary = self._with_rows(before, chunks, survey)
        n_rows, step = int(summary.n_rows.sum()), ERROR_GROWTH * error
        # The error on the clusters is measured only when the batches' errors could have moved it.
        if (
            rescaled
            or n_rows >= MAX_ROWS_GROWTH * trained_rows
            or (
                summary.errors[1] >= before.errors[1] + (step and step - before.errors[1] % step)
                and self._error(summary) * trained_rows > MAX_ERROR_GROWTH * error
            )
        ):
            summary = summary.refitted(self._retrain(summary, n_rows) * n_rows)
        self._summary = summary

    def _retrain(self, summary: Summary, n_rows: int) -> float:
        """Train a new map on the clusters, keep the better one, and return its error."""
        means, weights = summary.points()
        copies = np.rint(
            weights * min(COPIES_PER_MICRO_CLUSTER * len(weights), n_rows) / weights.sum()
        )
        chunks = Chunks(float_block(np.repeat(means, np.maximum(copies, 1).astype(np.intp), 0)))
        grid, seed = self._grid, self._progress.seed
        survey = survey_rows(chunks, self._metric)
        sample = MapSample.draw(chunks, 0, survey, self._metric, np.random.default_rng(seed))
        plane = sample.principal_plane()
        if self._grows:
            shape = automatic_shape(n_rows, plane[0])
            grid = Grid.checked(shape, self.topology, self.toroidal, chunks.shape[1])
        new: StreamedMap = object.__new__(type(self))
        new.__dict__ = dict(vars(self))  # `copy` would prepare the summary for storing
        start, n_standing = sample.sheet(grid.positions(), plane), max(survey.n_rows, 1)
        new._place(grid, start.astype(sample.precision(self.prototypes_.dtype)), sample.origin)
        n_epochs = new._automatic_epochs(n_standing)
        new._progress, new.history_ = Progress(seed, n_epochs, n_standing, 0), np.empty(0)
        new._train(chunks, survey, sample.fence, n_rows=n_rows)

        error, new_error = self._error(summary), new._error(summary)
        if (
            grid == self._grid
            and new_error >= MAX_NEW_ERROR_SHARE * error
            and (
                MAX_NEW_ERROR_SHARE * new_error >= error
                or self._disorder(summary) - new._disorder(summary) < MIN_ORDER_GAIN
            )
        ):
            return error
        self._place(grid, new._units, sample.origin)
        self.history_, weight = new.history_, float(weights.sum())
        if new._recent is not None:
            self._recent = WinnerSums(*(array * (weight / n_standing) for array in new._recent))
        scale = weight / n_rows, self._progress.max_weight
        self._progress = Progress(seed, n_epochs, n_rows, n_epochs * n_rows, *scale)
        return new_error
