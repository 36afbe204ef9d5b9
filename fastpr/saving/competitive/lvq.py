"""What a file holds of LVQ."""

from typing import Any

import numpy as np

from ...backend.competitive import Calibration
from .._forms import (
    NUMBER,
    count,
    each,
    either,
    fields,
    floats,
    indices,
    maybe,
    such_that,
)
from ..core import CLASSIFIER, Layout, State
from .micro_clusters import dump_summary, restore_summary, summary_form

LVQ_FORMS = CLASSIFIER | {
    "prototypes_": floats("p", "d"),
    "prototype_classes": indices("p", below="k"),
    "omega": maybe(either(floats(None, "d"), floats("p", None, "d"))),
    "prototype_rates": maybe(floats("p")),
    "distance_scale": NUMBER,
    "calibration": such_that(
        fields(sharpness=NUMBER, precision=NUMBER),
        lambda held, _: all(0 < value < np.inf for value in held.values()),
        "must be positive",
    ),
    "missing_codes": floats(None),
    "class_totals": floats("k"),
    "summary": summary_form("k", "d"),
    **each(count(), "n_iter_", "seed", "rows_seen", "epoch_rows", "n_rows"),
}


def _split_lvq_state(state: Any) -> State:
    """Name what a rule keeps between passes: one or many matrices, or OLVQ1's vector."""
    is_matrix = getattr(state, "ndim", 0) > 1
    return {"omega": state if is_matrix else None, "prototype_rates": None if is_matrix else state}


def _dump_lvq(model: Any) -> State:
    calibration = {"calibration": model._calibration._asdict()}
    return _split_lvq_state(model._state) | calibration | dump_summary(model)


def _restore_lvq(model: Any, state: State) -> None:
    model._state = state["prototype_rates"] if state["omega"] is None else state["omega"]
    model._calibration = Calibration(**state["calibration"])
    restore_summary(model, state)


def _migrate_lvq(old: State) -> State:
    return _split_lvq_state(old["_state"]) | {
        "prototype_classes": old["_owners"],
        "distance_scale": old["_typical"],
        "summary": None,
        "calibration": Calibration()._asdict(),
        "missing_codes": np.empty(0),
        "class_totals": np.zeros(len(old["classes_"])),
        "n_rows": 0,
        **{name: old[f"_{name}"] for name in ("seed", "rows_seen", "epoch_rows")},
    }


LAYOUTS = {
    "LVQ": Layout(
        LVQ_FORMS,
        private={
            "prototype_classes": "_class_indices",
            **{name: f"_{name}" for name in ("distance_scale", "missing_codes", "class_totals")},
            **{name: f"_{name}" for name in ("seed", "rows_seen", "epoch_rows", "n_rows")},
        },
        dump=_dump_lvq,
        restore=_restore_lvq,
        migrate=_migrate_lvq,
    ),
}
