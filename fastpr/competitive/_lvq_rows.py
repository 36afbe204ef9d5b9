"""Which rows LVQ learns from, and how much each one counts."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from ..backend.competitive import empty_rows, has_gaps, missing_codes, without_codes
from ..backend.core import Array, as_array, check_choice, check_values, readonly
from ..core._labels import class_weights

# However heavy a batch is, a pass visits at most so many rows, or twice as many as it has.
MAX_SMALL_BATCH_VISITS = 1000
# A class that a pass visits less often than this would keep its prototypes wherever they start.
MIN_CLASS_VISITS = 0.01


class Batch(NamedTuple):
    """Checked rows, each with a known value and a weight above zero."""

    X: Array
    labels: Array  # indices into `classes_`
    weights: Array | None  # None is all ones
    has_missing: bool

    def only(self, kept: Array) -> "Batch":
        """Return the rows that a mask keeps."""
        if kept.all():
            return self
        weights = None if self.weights is None else self.weights[kept]
        return Batch(readonly(self.X[kept]), self.labels[kept], weights, self.has_missing)


def given_codes(missing_values: Any) -> Array:
    """Return the codes that the parameter names."""
    if isinstance(missing_values, str):
        return check_choice("missing_values", missing_values, {"auto": np.empty(0)})
    codes = as_array("missing_values", missing_values, None).astype(float).ravel()
    return np.unique(codes[~np.isnan(codes)])


def usable_batch(model: Any, X: Array, labels: Array, weights: Array) -> Batch:
    """Return the rows that say something, and add them to the model's totals."""
    X, n_classes = without_codes(X, model._missing_codes), len(model.classes_)
    has_missing = has_gaps(X)
    check_values(np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)]) if has_missing else X)
    batch = Batch(X, labels, weights if len(weights) else None, has_missing)
    if len(weights):
        batch = batch.only(weights > 0)
    if has_missing:
        batch = batch.only(~empty_rows(batch.X, "euclidean"))
    if model.class_weight is not None:
        factors = class_weights(model.class_weight, model.classes_, np.ones(n_classes))
        batch = batch.only(factors[batch.labels] > 0)
    model._class_totals = model._class_totals + np.bincount(batch.labels, batch.weights, n_classes)
    model._n_rows += len(batch.X)
    return batch


def without_found_codes(model: Any, batch: Batch) -> Batch:
    """Look for codes for missing values, if that is asked for, and return the batch without."""
    X = without_codes(batch.X, model._missing_codes)
    if isinstance(model.missing_values, str) and len(found := missing_codes(X, batch.labels)):
        model._missing_codes = np.union1d(model._missing_codes, found)
        warnings.warn(
            f"LVQ takes {found.tolist()} in X for missing values, since they recur far outside "
            "all the others. Set missing_values to them, or to np.nan if they are measurements",
            stacklevel=5 if model._summary is None else 6,
        )
        X = without_codes(X, found)
    return batch if X is batch.X else batch._replace(X=X, has_missing=True)


@np.errstate(all="ignore")
def class_scales(model: Any) -> Array:
    """Return what each class's weights are multiplied by, so that all so far have a mean of 1."""
    factors = class_weights(model.class_weight, model.classes_, model._class_totals)
    scales = factors / ((factors * model._class_totals).sum() / model._n_rows)
    if not 0 < scales.max() < np.inf:
        raise ValueError("sample_weight or class_weight is too large or too small; rescale it")
    return scales


def without_light_classes(batch: Batch) -> Batch:
    """Leave out the classes that weigh next to nothing, given the visits per row."""
    if batch.weights is None:
        return batch
    return batch.only((np.bincount(batch.labels, batch.weights) >= MIN_CLASS_VISITS)[batch.labels])


def visits_per_row(model: Any, batch: Batch) -> Array | None:
    """Return how often a pass visits each row on average, or None for once.

    A heavy row is visited more often, since longer steps would throw the prototypes about.
    """
    is_plain = batch.weights is None and model.class_weight is None
    if len(batch.X) == 0 or (is_plain and model._class_totals.sum() == model._n_rows):
        return None
    visits = class_scales(model)[batch.labels] * (1 if batch.weights is None else batch.weights)
    visits /= max(visits.sum() / max(2 * len(visits), MAX_SMALL_BATCH_VISITS), 1)
    return None if np.allclose(visits, 1, 1e-9) else visits
