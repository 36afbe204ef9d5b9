"""What a file holds of maps."""

import math
from typing import Any, get_args

import numpy as np

from ...backend.competitive import Metric, Scaling, WinnerSums
from ...competitive._grid import Grid
from ...competitive._map_table import ScalingBasis
from ...competitive._map_training import Progress
from .._forms import (
    FLAG,
    NOTHING,
    NUMBER,
    TEXT,
    Sizes,
    array_like,
    count,
    each,
    either,
    fields,
    floats,
    indices,
    listed,
    maybe,
    of_type,
    such_that,
)
from ..core import CLASSIFIER, FEATURES, Layout, State, class_moments, dump_moments, restore_moments
from .micro_clusters import dump_summary, restore_summary, summary_form


def _has_width(categories: list[Any], sizes: Sizes) -> bool:
    return sum(len(values or [None]) for values in categories) == sizes["c"]


# Here c counts the prototypes' columns: one for a feature of numbers, and one for each category.
MAP_FORMS = FEATURES | {
    "prototypes_": floats("p", "c"),
    # A DataFrame's labels as text, if they are neither strings nor positions.
    "column_labels": maybe(listed(TEXT, "d")),
    # For each feature its categories, or None for numbers. None stands for all numbers.
    "categories": either(
        such_that(
            listed(maybe(listed(of_type(str, int, float))), "d"),
            _has_width,
            "do not match the prototypes",
        ),
        such_that(NOTHING, lambda _, sizes: sizes["c"] == sizes["d"], "are missing"),
    ),
    "scaling": such_that(
        maybe(
            fields(
                centre=floats("c"),
                factor=such_that(
                    floats("c"), lambda factor, _: (factor > 0).all(), "must be positive"
                ),
                standardize=FLAG,
                feature_weights=floats("d"),
                moments=class_moments(1, "c"),
            )
        ),
        lambda scaling, sizes: scaling or sizes["c"] == sizes["d"],
        "is missing",
    ),
    "history_": floats(None),
    "shape_": such_that(
        listed(count(lowest=1), "axes"),
        lambda shape, sizes: len(shape) in (1, 2) and math.prod(shape) == sizes["p"],
        "does not match the prototypes",
    ),
    "metric": such_that(TEXT, lambda name, _: name in get_args(Metric), "is not a metric"),
    **each(FLAG, "hexagonal", "toroidal"),
    **each(count(), "n_iter_", "seed", "n_epochs", "rows_seen"),
    "epoch_rows": count(lowest=1),
    # What the batch rule remembers of earlier batches.
    "unit_sums": maybe(
        fields(sums=floats("p", "c"), counts=either(floats("p", 1), floats("p", "c")))
    ),
    "origin": maybe(floats("c")),
    **each(NUMBER, "mean_weight", "max_weight"),
}
MAP_SCHEDULE = ("seed", "n_epochs", "epoch_rows", "rows_seen", "mean_weight", "max_weight")


def _dump_map(model: Any) -> State:
    recent = model.__getstate__()["_recent"]
    scaling, basis, categories = model._scaling, model._basis, model._categories
    return {
        "categories": list(map(categories.get, range(model.n_features_in_)))
        if categories
        else None,
        "scaling": scaling
        and {
            "centre": scaling.centre,
            "factor": scaling.factor,
            "standardize": basis.standardize,
            "feature_weights": basis.feature_weights,
            "moments": dump_moments(basis.moments),
        },
        "hexagonal": model._grid.hexagonal,
        "toroidal": model._grid.toroidal,
        **{name: getattr(model._progress, name) for name in MAP_SCHEDULE},
        "unit_sums": None if recent is None else {"sums": recent.sums, "counts": recent.weights},
    }


def _restore_map(model: Any, state: State) -> None:
    recent = state["unit_sums"]
    model._grid = Grid(tuple(state["shape_"]), state["hexagonal"], state["toroidal"])
    model._positions = model._grid.positions()
    model._progress = Progress(**{name: state[name] for name in MAP_SCHEDULE})
    model._recent = None if recent is None else WinnerSums(recent["sums"], recent["counts"])
    features = enumerate(state["categories"] or ())
    model._categories = {index: values for index, values in features if values is not None}
    model._scaling = model._basis = None
    if held := state["scaling"]:
        moments = restore_moments(held["moments"])
        model._scaling = Scaling(model._n_categories(), held["centre"], held["factor"])
        model._basis = ScalingBasis(held["standardize"], held["feature_weights"], moments)


def _migrate_map(old: State) -> State:
    return {
        **{name: old["_grid"][name] for name in ("hexagonal", "toroidal")},
        **{name: old["_clock"][name] for name in ("seed", "n_epochs", "epoch_rows", "rows_seen")},
        "unit_sums": old["_recent"],
        "metric": old["metric"],
        **dict.fromkeys(("origin", "categories", "scaling", "column_labels")),
        **dict.fromkeys(("mean_weight", "max_weight"), 1.0),
        "history_": np.empty(0),
    }


def _restore_som(model: Any, state: State) -> None:
    _restore_map(model, state)
    restore_summary(model, state)


_PRIVATE = {"metric": "_metric", "origin": "_origin", "column_labels": "_column_labels"}

LAYOUTS = {
    "SOM": Layout(
        MAP_FORMS | {"summary": summary_form(1, 0, "c"), "grows": FLAG},
        _PRIVATE | {"grows": "_grows"},
        lambda model: _dump_map(model) | dump_summary(model),
        _restore_som,
        lambda old: _migrate_map(old) | {"summary": None, "grows": False},
    ),
    "SOMClassifier": Layout(
        MAP_FORMS | CLASSIFIER | {"unit_shares_": floats("p", "k")},
        _PRIVATE,
        _dump_map,
        _restore_map,
        _migrate_map,
    ),
    "SOMClusterer": Layout(
        MAP_FORMS
        | {
            "n_clusters_": count("k", lowest=1),
            "unit_labels_": indices("p", below="k"),
            "labels_": array_like(indices(None, below="k")),
            "hits_": floats("p"),
        },
        _PRIVATE,
        _dump_map,
        _restore_map,
    ),
}
