"""What a file holds of feature selection, PCA and LDA.

Further sizes: n training rows.
"""

from typing import Any

from ..backend.features import Scatter, Units
from ._forms import (
    FLAG,
    NUMBER,
    Forms,
    array,
    count,
    each,
    floats,
    indices,
    maybe,
    of_type,
    such_that,
)
from .core import (
    CLASSIFIER,
    FEATURES,
    ITERATIVE,
    LINEAR,
    MOMENTS,
    Layout,
    State,
    class_moments,
    dump_moments,
    restore_moments,
)

PROJECTION: Forms = {
    "components_": floats("c", "d"),
    "mean_": floats("d"),
    "explained_variance_ratio_": floats("c"),
}
PRINCIPAL: Forms = PROJECTION | {"n_components_": count("c"), "explained_variance_": floats("c")}


def _scatter(classes: str) -> Forms:
    """What `partial_fit` goes on from. With few rows, they stand in for the scatter matrix."""
    return {
        "moments": class_moments(classes, "d"),
        "rows": maybe(array("n", "d", kinds="fiub")),
        "labels": maybe(indices("n", below=classes)),
        "weights": maybe(floats("n")),
    }


def _dump_scatter(model: Any) -> State:
    moments, rows, labels, weights = model._statistics
    return {"moments": dump_moments(moments), "rows": rows, "labels": labels, "weights": weights}


def _restore_scatter(model: Any, state: State) -> None:
    moments = restore_moments(state["moments"])
    model._statistics = Scatter(moments, state["rows"], state["labels"], state["weights"])


def _migrate_scatter(old: State) -> State:
    return {name: old["_statistics"][name] for name in ("moments", "rows", "labels", "weights")}


def _restore_units(model: Any, state: State) -> None:
    model._units = Units(state["weights"], state["variance_ratio"])
    model._moments = restore_moments(state["moments"])


LAYOUTS = {
    "FeatureSelector": Layout(
        CLASSIFIER
        | each(floats("d"), "stability_", "separability_")
        | each(array("d"), "stability_groups_", "verdicts_")
        | {"similarity_": maybe(floats("d", "d")), "reasons_": of_type(dict)}
    ),
    "PCA": Layout(
        FEATURES
        | PRINCIPAL
        | {"n_samples_": count(), "singular_values_": floats("c"), "noise_variance_": NUMBER}
        | {"whitened": FLAG, **_scatter("one")},
        private={"whitened": "_whitened"},
        dump=_dump_scatter,
        restore=_restore_scatter,
        migrate=lambda old: _migrate_scatter(old) | {"whitened": old["_output_units"] is not None},
    ),
    "LDA": Layout(
        CLASSIFIER
        | LINEAR
        | PROJECTION
        | {"priors_": floats("k"), "means_": floats("k", "d"), "shrinkage_": NUMBER}
        | {"more_classes": FLAG, **_scatter("k")},
        private={"more_classes": "_more_classes"},
        dump=_dump_scatter,
        restore=_restore_scatter,
        migrate=lambda old: _migrate_scatter(old) | {"more_classes": old["_more_classes"]},
    ),
    "HebbianPCA": Layout(
        FEATURES
        | ITERATIVE
        | PRINCIPAL
        | {"n_samples_seen_": count(), "auto_rate": FLAG, "moments": MOMENTS}
        | {
            "weights": such_that(floats("p", "d"), lambda _, n: n["p"] >= n["c"], "are too few"),
            "variance_ratio": floats("p"),
        },
        private={"auto_rate": "_auto_rate"},
        dump=lambda model: {
            "weights": model._units.weights,
            "variance_ratio": model._units.variance_ratio,
            "moments": dump_moments(model._moments),
        },
        restore=_restore_units,
        migrate=lambda old: {
            "weights": old["_units"]["weights"],
            "variance_ratio": old["_units"]["shares"],
            "moments": old["_moments"],
            "auto_rate": old["_auto"],
        },
    ),
}
