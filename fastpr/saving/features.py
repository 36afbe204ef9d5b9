"""What a file holds of feature selection, PCA and LDA.

Further sizes: r rows of a factor of the scatter, and in format 1, n training rows.
"""

from typing import Any

import numpy as np

from ..backend.features import Rows, Scatter, Units
from ._forms import (
    FLAG,
    NUMBER,
    Forms,
    array,
    check_fields,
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
    """What `partial_fit` goes on from. With few rows, a factor stands in for the matrix."""
    return {
        "moments": class_moments(classes, "d"),
        "n_rows": count(),
        "factor": maybe(floats("r", "d")),
    }


def _scatter_state(scatter: Scatter) -> State:
    moments, n_rows, factor, *_ = scatter.without_rows()
    return {"moments": dump_moments(moments), "n_rows": n_rows, "factor": factor}


def _dump_scatter(model: Any) -> State:
    return _scatter_state(model._statistics)


def _restore_scatter(model: Any, state: State) -> None:
    model._statistics = Scatter(restore_moments(state["moments"]), state["n_rows"], state["factor"])


def _migrate_scatter(old: State) -> State:
    """Format 1 held the rows of a wide table, and did not count those of a tall one."""
    state = old["_statistics"]
    forms = {"moments": class_moments("k", "d")}
    if state["rows"] is not None:
        forms |= {"rows": array("n", "d", kinds="fiub"), "labels": indices("n", below="k")}
        forms |= {"weights": such_that(floats("n"), lambda w, _: w.any(), "are all zero")}
    check_fields(state, forms, {})
    moments = restore_moments(state["moments"])
    scatter = Scatter(moments, 0, np.empty((0, moments.mean.shape[1])))
    if state["rows"] is not None:
        rows = Rows(state["rows"], state["labels"], state["weights"])
        n_rows = int(np.count_nonzero(rows.weights))
        scatter = scatter._replace(n_rows=n_rows, blocks=(rows,), n_waiting=len(rows.X))
    elif scatter.is_wide:
        scatter = scatter._replace(factor=None)
    return _scatter_state(scatter)


def _restore_pca(model: Any, state: State) -> None:
    _restore_scatter(model, state)
    # In format 1, the answers followed `whiten` as it was at the fit.
    model.whiten = state.get("whitened", model.whiten)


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
        | {"whitened?": FLAG, **_scatter("one")},
        dump=_dump_scatter,
        restore=_restore_pca,
        migrate=lambda old: _migrate_scatter(old) | {"whitened": old["_output_units"] is not None},
    ),
    "LDA": Layout(
        CLASSIFIER
        | LINEAR
        | PROJECTION
        | {"priors": floats("k"), "shrinkage_": NUMBER, "covariance_?": floats("d", "d")}
        | {"more_classes": FLAG, **_scatter("k")},
        private={"more_classes": "_more_classes", "priors": "_priors"},
        dump=_dump_scatter,
        restore=_restore_scatter,
        migrate=lambda old: (
            _migrate_scatter(old) | {"more_classes": old["_more_classes"], "priors": old["priors_"]}
        ),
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
