"""What a file holds of k-means, LVQ, maps and the image quantiser."""

import math
from typing import Any

from ..backend.competitive import WinnerSums
from ..competitive._grid import Grid
from ..competitive._map_training import Progress
from ._forms import (
    FLAG,
    NUMBER,
    array,
    array_like,
    count,
    each,
    either,
    fields,
    floats,
    indices,
    listed,
    maybe,
    such_that,
)
from .core import CLASSIFIER, FEATURES, ITERATIVE, Layout, State

CENTRE_FORMS = (
    FEATURES
    | ITERATIVE
    | {
        "cluster_centers_": floats("p", "d"),
        "labels_": array_like(indices(None, below="p")),
        "inertia_": NUMBER,
    }
)

MAP_FORMS = FEATURES | {
    "prototypes_": floats("p", "d"),
    "shape_": such_that(
        listed(count(lowest=1), "axes"),
        lambda shape, sizes: math.prod(shape) == sizes["p"],
        "does not match the prototypes",
    ),
    "positions_": floats("p", "axes"),
    **each(FLAG, "hexagonal", "toroidal"),
    **each(count(), "n_iter_", "seed", "n_epochs", "rows_seen"),
    "epoch_rows": count(lowest=1),
    # What the batch rule remembers of earlier batches.
    "unit_sums": maybe(
        fields(sums=floats("p", "d"), counts=either(floats("p", 1), floats("p", "d")))
    ),
}
MAP_SCHEDULE = ("seed", "n_epochs", "epoch_rows", "rows_seen")

LVQ_FORMS = CLASSIFIER | {
    "prototypes_": floats("p", "d"),
    "prototype_labels_": array("p"),
    "prototype_classes": indices("p", below="k"),
    "omega": maybe(floats(None, "d")),
    "prototype_rates": maybe(floats("p")),
    "distance_scale": NUMBER,
    **each(count(), "n_iter_", "seed", "rows_seen", "epoch_rows"),
}


def _dump_map(model: Any) -> State:
    recent = model._recent
    return {
        "hexagonal": model._grid.hexagonal,
        "toroidal": model._grid.toroidal,
        **{name: getattr(model._progress, name) for name in MAP_SCHEDULE},
        "unit_sums": None if recent is None else {"sums": recent.sums, "counts": recent.weights},
    }


def _restore_map(model: Any, state: State) -> None:
    recent = state["unit_sums"]
    model._grid = Grid(tuple(state["shape_"]), state["hexagonal"], state["toroidal"])
    model._progress = Progress(**{name: state[name] for name in MAP_SCHEDULE})
    model._recent = None if recent is None else WinnerSums(recent["sums"], recent["counts"])


def _migrate_map(old: State) -> State:
    return {
        **{name: old["_grid"][name] for name in ("hexagonal", "toroidal")},
        **{name: old["_clock"][name] for name in ("seed", "n_epochs", "epoch_rows", "rows_seen")},
        "unit_sums": old["_recent"],
    }


def _split_lvq_state(state: Any) -> State:
    """Name what a rule keeps between passes: GMLVQ's matrix, or OLVQ1's vector."""
    is_matrix = getattr(state, "ndim", 0) == 2
    return {"omega": state if is_matrix else None, "prototype_rates": None if is_matrix else state}


def _restore_lvq(model: Any, state: State) -> None:
    model._state = state["prototype_rates"] if state["omega"] is None else state["omega"]


def _migrate_lvq(old: State) -> State:
    return _split_lvq_state(old["_state"]) | {
        "prototype_classes": old["_owners"],
        "distance_scale": old["_typical"],
        **{name: old[f"_{name}"] for name in ("seed", "rows_seen", "epoch_rows")},
    }


_SOM = Layout(MAP_FORMS, dump=_dump_map, restore=_restore_map, migrate=_migrate_map)

LAYOUTS = {
    "KMeans": Layout(CENTRE_FORMS),
    "OnlineKMeans": Layout(
        CENTRE_FORMS | {"counts_": floats("p"), "seed": count()},
        private={"seed": "_seed"},
        migrate=lambda old: {"seed": old["_seed"]},
    ),
    "LVQ": Layout(
        LVQ_FORMS,
        private={
            "prototype_classes": "_class_indices",
            "distance_scale": "_distance_scale",
            **{name: f"_{name}" for name in ("seed", "rows_seen", "epoch_rows")},
        },
        dump=lambda model: _split_lvq_state(model._state),
        restore=_restore_lvq,
        migrate=_migrate_lvq,
    ),
    "SOM": _SOM,
    "SOMClassifier": _SOM._replace(
        forms=MAP_FORMS
        | CLASSIFIER
        | {"unit_labels_": array("p"), "unit_shares_": floats("p", "k")}
    ),
    "ImageQuantizer": Layout(
        {
            "codebook_": either(
                array("p", None, None, kinds="fiub"), array("p", None, None, None, kinds="fiub")
            ),
            "image_size": listed(count(lowest=1), 2),
            "n_iter_": count(),
        },
        private={"image_size": "_fitted_size"},
        migrate=lambda old: {"image_size": old["_fitted_size"]},
    ),
}
