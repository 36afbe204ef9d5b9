"""What a file holds of maps."""

import math
from typing import Any

from ...backend.competitive import WinnerSums
from ...competitive._grid import Grid
from ...competitive._map_training import Progress
from .._forms import (
    FLAG,
    array,
    count,
    each,
    either,
    fields,
    floats,
    listed,
    maybe,
    such_that,
)
from ..core import CLASSIFIER, FEATURES, Layout, State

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


_SOM = Layout(MAP_FORMS, dump=_dump_map, restore=_restore_map, migrate=_migrate_map)

LAYOUTS = {
    "SOM": _SOM,
    "SOMClassifier": _SOM._replace(
        forms=MAP_FORMS
        | CLASSIFIER
        | {"unit_labels_": array("p"), "unit_shares_": floats("p", "k")}
    ),
}
