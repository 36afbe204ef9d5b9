"""Which prototypes LVQ's parameters ask for."""

import numbers
from typing import Any

import numpy as np

from ..backend.competitive import first_prototypes
from ..backend.core import Array, check_choice, check_integer, check_parameters
from ._lvq_rows import Batch

# By default a class gets a prototype for each so many rows, up to a few.
ROWS_PER_PROTOTYPE = 25
MAX_AUTOMATIC_PROTOTYPES = 3
# A fit holds several copies of the prototypes, of which some are padded.
MAX_LVQ_PROTOTYPES, MAX_LVQ_WEIGHTS = 2**22, 2**26


def missing_prototypes(
    model: Any, batch: Batch, whole: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return new prototypes, and their classes' indices, for the classes that have none."""
    (X, labels, weights, _), served = batch, model._class_indices
    nothing = np.empty((0, X.shape[1])), np.empty(0, np.intp)
    if not isinstance(model.init, str):
        return nothing if len(served) else _given(model, X.shape[1])
    clustered = check_choice("init", model.init, {"kmeans": True, "random": False})
    sizes = np.bincount(labels, minlength=len(model.classes_))
    automatic = (
        np.clip(sizes // ROWS_PER_PROTOTYPE, 1, MAX_AUTOMATIC_PROTOTYPES)
        if whole
        else MAX_AUTOMATIC_PROTOTYPES
    )
    counts = _counts(model, automatic, X.shape[1])
    new = np.setdiff1d(np.flatnonzero(sizes), served)
    if len(new) == 0:
        return nothing
    wanted = np.where(np.isin(np.arange(len(counts)), new), counts, 0)
    start = first_prototypes(X, labels, weights, wanted, clustered, rng)
    return start, np.repeat(new, counts[new])


def _counts(model: Any, automatic: Any, n_features: int) -> Array:
    name, n_classes = "prototypes_per_class", len(model.classes_)
    counts = model.prototypes_per_class
    if isinstance(counts, str):
        counts = check_choice(name, counts, {"auto": automatic})
    if isinstance(counts, numbers.Number):
        counts = [counts] * n_classes
    if np.ndim(counts) != 1 or len(counts) != n_classes:
        raise ValueError(f"{name} must be a number, or one for each of the {n_classes} classes")
    counts = [check_integer(name, count, 1) for count in counts]
    _check_size(name, sum(counts), n_features)
    return np.array(counts)


def _check_size(name: str, n_prototypes: int, n_features: int) -> None:
    if n_prototypes > min(MAX_LVQ_PROTOTYPES, MAX_LVQ_WEIGHTS // n_features):
        raise ValueError(
            f"{name} gives {n_prototypes:,} prototypes of {n_features:,} features; "
            f"the limit is {MAX_LVQ_PROTOTYPES:,} prototypes and {MAX_LVQ_WEIGHTS:,} weights"
        )


def _given(model: Any, n_features: int) -> tuple[Array, Array]:
    start, classes = check_parameters("init", model.init, n_features), model.classes_
    _check_size("init", *start.shape)
    if model.prototype_labels is None:
        indices = np.repeat(
            np.arange(len(classes)), _counts(model, max(len(start) // len(classes), 1), n_features)
        )
    else:
        named = np.asarray(model.prototype_labels)
        if named.ndim != 1 or set(named.tolist()) != set(classes.tolist()):
            raise ValueError(
                f"prototype_labels must hold each of the classes {classes}, and no other"
            )
        indices = np.searchsorted(classes, named)
    if len(indices) != len(start):
        raise ValueError(
            f"init has {len(start)} rows, but "
            f"prototypes_per_class or prototype_labels gives {len(indices)}"
        )
    return start, indices
