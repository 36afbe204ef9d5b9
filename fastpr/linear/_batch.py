"""The rows of one call of the perceptron's `fit` or `partial_fit`, made ready for its passes."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array, Moments, column_moments, readonly
from ..backend.linear import Outliers, PerceptronTrainer, Rule, Scaling, UsedFeatures


class Totals(NamedTuple):
    """What the scaling of the features and of the sample weights follows: all rows so far."""

    moments: Moments
    n_rows: float
    features: UsedFeatures

    def scaling(self, standardize: bool, fit_intercept: bool) -> Scaling:
        """Return the scaling of the features that are used."""
        moments = self.features.select_fields(self.moments)
        if standardize:
            return Scaling.standard(moments, fit_intercept)
        return Scaling.identity(len(moments.mean), fit_intercept)


class Batch(NamedTuple):
    """What one call learns from."""

    trainer: PerceptronTrainer
    order: Array  # the rows whose weight is not 0, which are shuffled in place
    moments: Moments  # theirs, with the weights that the trainer has
    tame_weights: Array  # as given, but 0 for outliers; empty for all ones

    def tame_rows(self) -> tuple[Array, Array, Array]:
        """Return the scaled rows that are no outliers, with their labels and weights."""
        trainer = self.trainer
        weights = self.tame_weights if len(self.tame_weights) else np.ones(len(trainer.y))
        rows = np.flatnonzero(weights)
        return trainer.scaling.transform(trainer.X, rows), trainer.y[rows], weights[rows]


def prepare_batch(
    X: Any,
    labels: Array,
    weights: Array,
    earlier: Totals | None,
    *,
    n_units: int,
    standardize: bool,
    fit_intercept: bool,
    has_start: bool,
    rate: float,
    rule: Rule,
) -> tuple[Batch, Totals]:
    """Return checked rows as a batch, and the totals with them.

    If it `has_start`, features that are always 0 may have weights too.
    """
    order = np.flatnonzero(weights) if len(weights) else np.arange(X.shape[0])
    moments = column_moments(X, weights)
    outliers = Outliers.find(X, order, moments) if standardize else Outliers()
    tame_weights, moments = outliers.left_out(X, weights, moments)
    merged = earlier.moments.merge(moments) if earlier else moments
    n_rows = len(order) - len(outliers.rows) + (earlier.n_rows if earlier else 0.0)
    skip_zeros = standardize and (earlier is None or earlier.features.indices is not None)
    features = UsedFeatures.find(X, merged, n_units, skip_zeros=skip_zeros and not has_start)
    totals = Totals(merged, n_rows, features)

    if len(outliers.rows):
        whole = Scaling.standard(merged)
        weights = outliers.shortened(X, weights, whole, whole.radius(merged))
    if standardize and rule == "online" and (mean_weight := merged.weight / n_rows) != 1:
        weights = readonly((weights if len(weights) else np.ones(X.shape[0])) / mean_weight)
        weight, scatter = moments.weight / mean_weight, moments.scatter / mean_weight
        moments = moments._replace(weight=weight, scatter=scatter)
    scaling = totals.scaling(standardize, fit_intercept)
    trainer = PerceptronTrainer(features.select(X), labels, weights, scaling, rate, rule)
    return Batch(trainer, order, features.select_fields(moments), tame_weights), totals
