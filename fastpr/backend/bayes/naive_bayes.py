"""What naive Bayes needs to know of a table, in a form that adds up over blocks of rows."""

from typing import Any, NamedTuple

import numpy as np

from ..core.blocks import fold_blocks, split_rows
from ..core.checks import FLOAT64, Array
from ..core.moments import ClassMoments, class_moments, moment_rows, spread_out
from .categories import CategoryCounts, count_categories
from .columns import Columns


class BayesStatistics(NamedTuple):
    """The weight of each class, the counts of categories and the moments of numbers."""

    weight: Array
    counts: CategoryCounts
    moments: ClassMoments | None
    fading: float  # what these rows leave of the weight of earlier ones

    @np.errstate(over="ignore")
    def merge(self, later: "BayesStatistics") -> "BayesStatistics":
        """Return the statistics of these rows followed by the later ones."""
        weight, counts, moments, _ = self
        if (factor := later.fading) < 1:
            weight, moments = weight * factor, moments and moments.faded(factor)
            counts = counts._replace(counts=[table * factor for table in counts.counts])
        return BayesStatistics(
            weight + later.weight,
            counts.merge(later.counts),
            moments and later.moments and moments.merge(later.moments),
            self.fading * factor,
        )

    def relabelled(self, places: Array, n_classes: int) -> "BayesStatistics":
        """Return the statistics with class k at places[k] among more."""
        counts = [spread_out(table.T, 0, places, n_classes).T for table in self.counts.counts]
        return BayesStatistics(
            spread_out(self.weight, 0, places, n_classes),
            self.counts._replace(counts=counts),
            self.moments and self.moments.relabelled(places, n_classes),
            self.fading,
        )


def bayes_statistics(
    X: Any,
    y: Array,
    sample_weight: Array | None,
    *,
    n_classes: int,
    columns: tuple[list[int], list[int]],
    forgetting: float = 1.0,
) -> BayesStatistics:
    """Summarise a block of rows. Each row multiplies the weight of those before by `forgetting`.

    `columns` lists those that hold categories, and those that hold numbers.
    """
    table, weights = Columns.of(X), sample_weight
    n_rows = table.shape[0]
    if forgetting < 1:
        with np.errstate(under="ignore"):
            weights = forgetting ** np.arange(n_rows - 1.0, -1, -1)
            weights *= 1 if sample_weight is None else sample_weight
    named, measured = map(table.select, columns)

    def measure(rows: slice) -> ClassMoments:
        part = None if weights is None else weights[rows]
        block = measured.numbers(rows)
        return class_moments(block, y[rows], part, n_classes=n_classes, skip_missing=True)

    counts, moments = CategoryCounts([], []), None
    if named.which:
        counts = count_categories(named, y, weights, n_classes=n_classes)
    if measured.which:
        blocks = split_rows(n_rows, moment_rows(measured.shape[1], n_classes))
        moments = fold_blocks(measure, blocks, ClassMoments.merge)
    weight = moments.weight if moments else np.bincount(y, weights, n_classes).astype(FLOAT64)
    return BayesStatistics(weight, counts, moments, forgetting**n_rows)
