"""LVQ's passes over the rows."""

from typing import Any

import numpy as np

from ..backend.competitive import (
    Calibration,
    check_omega_size,
    first_omega,
    lvq_epoch,
    ordinary_rows,
    shuffled_rows,
    typical_distance,
    weighted_order,
)
from ..backend.core import BLOCK_VALUES, Array, linear_scores
from ..core._estimator import iterations
from ._lvq_rows import Batch, without_found_codes
from ._lvq_schedules import (
    GENERALISED_RULES,
    OMEGA_AXES,
    rate_schedule,
    relevance_share,
    steepness_schedule,
)
from ._lvq_start import missing_prototypes

# Rows that show the scale of the distances, and local matrices that show their own.
DISTANCE_SCALE_ROWS, SCALE_MATRICES = 64, 8
# One row in so many steps calibrates the probabilities, within these bounds.
STEPS_PER_CALIBRATION_ROW, CALIBRATION_ROWS = 50, (400, 4000)
# For a few rows that takes as long as their pass, so only one in so many such batches is used.
CALIBRATION_PERIOD = 16


def restart(model: Any, batch: Batch, epoch_rows: int) -> Batch:
    """Forget the prototypes and the metric. Return the batch as the new model reads it."""
    X, labels, *_ = batch = without_found_codes(model, batch)
    model._rows_seen, model._epoch_rows, model._distance_scale = 0, epoch_rows, 0.0
    model.prototypes_, model._class_indices = np.empty((0, X.shape[1])), np.empty(0, np.intp)
    model._calibration = Calibration()
    model._state = first_omega(X, labels, model.n_components) if model.rule in OMEGA_AXES else None
    if model.rule == "lgmlvq":
        model._state = model._state[None]
    return batch


def train(model: Any, batch: Batch, n_passes: int, *, whole: bool) -> None:
    """Make passes over a batch whose weights are visits per row, and calibrate the result."""
    X, labels, _, has_missing = batch
    rates, steepness = rate_schedule(model), steepness_schedule(model, model._epoch_rows)
    n_steps = max(model.n_epochs * model._epoch_rows, 1)
    # A stream that goes on past the schedule is no small table.
    relevance_rate = relevance_share(model, max(n_steps, model._rows_seen))
    if not np.bincount(model._class_indices, minlength=len(model.classes_)).all():
        _add_prototypes(model, batch, whole)
        if model._class_indices.min() == model._class_indices.max():
            return
    # GLVQ's steps shrink with a row's distance, but those of the other rules grow.
    ordinary = None
    if model.rule != "glvq" and len(X) > 1:
        direct = has_missing or model.rule in OMEGA_AXES
        ordinary = ordinary_rows(X, labels, model.prototypes_, direct=direct)
    order = None
    for epoch in iterations(n_passes, model.verbose, "LVQ"):
        order = _order(model, batch)
        first, spacing = model._rows_seen, len(X) / max(len(order), 1)
        rate = rates.at((first + spacing * np.arange(len(order), dtype=float)) / n_steps)
        if ordinary is not None:
            order, rate = order[ordinary[order]], rate[ordinary[order]]
        model.prototypes_, model._state = lvq_epoch(
            X,
            labels,
            model.prototypes_,
            model._class_indices,
            rule=model.rule,
            order=order,
            learning_rate=rate * _rate_unit(model, X, order, epoch == 0),
            steepness=float(steepness.at(first / n_steps)),
            state=model._state,
            relevance_rate=rate * relevance_rate if model.rule in OMEGA_AXES else 0,
            window=model.window,
            epsilon=model.epsilon,
            ignore_nan=has_missing,
        )
        model.n_iter_, model._rows_seen = model.n_iter_ + 1, model._rows_seen + len(X)
    if whole or n_passes * len(X) >= CALIBRATION_ROWS[0] or model.n_iter_ % CALIBRATION_PERIOD == 1:
        _calibrate(model, batch, _order(model, batch) if order is None else order, n_passes)


def _calibrate(model: Any, batch: Batch, order: Array, n_passes: int) -> None:
    fewest, most = CALIBRATION_ROWS
    count = min(max(n_passes * len(order) // STEPS_PER_CALIBRATION_ROW, fewest), most)
    rows = order[: min(count, BLOCK_VALUES // len(model.classes_))]
    if len(rows):
        margins = model._margins(batch.X[rows])
        model._calibration = model._calibration.updated(margins, batch.labels[rows])


def _order(model: Any, batch: Batch) -> Array:
    if batch.weights is None:
        return shuffled_rows(len(batch.X), model._seed, model.n_iter_)
    return weighted_order(batch.weights, model._seed, model.n_iter_)


def _add_prototypes(model: Any, batch: Batch, whole: bool) -> None:
    """Give prototypes to the classes that have rows but none yet."""
    rng = np.random.default_rng([model._seed, model.n_iter_, 1])
    added, indices = missing_prototypes(model, batch, whole, rng)
    count, state = len(model.prototypes_) + len(added), model._state
    if model.rule == "olvq1" and state is not None:
        model._state = np.append(state, np.full(len(added), state.max()))
    elif model.rule == "lgmlvq":
        check_omega_size(count, *state.shape[1:])
        model._state = state[np.arange(count) % len(state)]
    model.prototypes_ = np.concatenate([model.prototypes_, added])
    model._class_indices = np.concatenate([model._class_indices, indices])


def _rate_unit(model: Any, X: Array, order: Array, first_pass: bool) -> float:
    """Return what makes GLVQ's rate about the share of the way that a step goes."""
    if model.rule not in GENERALISED_RULES:
        return 1.0
    omega = model._omega
    if len(order) and (first_pass or omega is not None):
        sample = X[order[:DISTANCE_SCALE_ROWS]]
        found = typical_distance(sample, model.prototypes_, omega)
        if omega is not None:
            # ΩᵀΩ shortens a step by at most its own norm.
            some = omega[:: 1 + len(omega) // SCALE_MATRICES] if omega.ndim == 3 else omega[None]
            squares = [np.square(linear_scores(own, own, np.zeros(1))).sum() for own in some]
            found /= np.sqrt(sum(squares) / len(some))
        model._distance_scale += (found - model._distance_scale) * (
            len(sample) / DISTANCE_SCALE_ROWS if model._distance_scale else 1
        )
    return float(model._distance_scale / 4)
