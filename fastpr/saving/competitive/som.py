"""What a file holds of maps."""

import math
from typing import Any, get_args

from ...backend.competitive import Metric, WinnerSums
from ...competitive._grid import Grid
from ...competitive._map_training import Progress
from .._forms import (
    FLAG,
    TEXT,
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
from .micro_clusters import dump_summary, restore_summary, summary_form

MAP_FORMS = FEATURES | {
    "prototypes_": floats("p", "d"),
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
        fields(sums=floats("p", "d"), counts=either(floats("p", 1), floats("p", "d")))
    ),
    "origin": maybe(floats("d")),
}
MAP_SCHEDULE = ("seed", "n_epochs", "epoch_rows", "rows_seen")


def _dump_map(model: Any) -> State:
    recent = model.__getstate__()["_recent"]
    return {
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


def _migrate_map(old: State) -> State:
    return {
        **{name: old["_grid"][name] for name in ("hexagonal", "toroidal")},
        **{name: old["_clock"][name] for name in ("seed", "n_epochs", "epoch_rows", "rows_seen")},
        "unit_sums": old["_recent"],
        "metric": old["metric"],
        "origin": None,
    }


def _restore_som(model: Any, state: State) -> None:
    _restore_map(model, state)
    restore_summary(model, state)


_PRIVATE = {"metric": "_metric", "origin": "_origin"}

LAYOUTS = {
    "SOM": Layout(
        MAP_FORMS | {"summary": summary_form(1, 0), "grows": FLAG},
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
}
