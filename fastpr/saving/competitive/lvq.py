"""What a file holds of LVQ."""

from typing import Any

from .._forms import (
    NUMBER,
    count,
    each,
    floats,
    indices,
    maybe,
)
from ..core import CLASSIFIER, Layout, State
from .micro_clusters import dump_summary, restore_summary, summary_form

LVQ_FORMS = CLASSIFIER | {
    "prototypes_": floats("p", "d"),
    "prototype_classes": indices("p", below="k"),
    "omega": maybe(floats(None, "d")),
    "prototype_rates": maybe(floats("p")),
    "distance_scale": NUMBER,
    "summary": summary_form("k", "d"),
    **each(count(), "n_iter_", "seed", "rows_seen", "epoch_rows"),
}


def _split_lvq_state(state: Any) -> State:
    """Name what a rule keeps between passes: GMLVQ's matrix, or OLVQ1's vector."""
    is_matrix = getattr(state, "ndim", 0) == 2
    return {"omega": state if is_matrix else None, "prototype_rates": None if is_matrix else state}


def _restore_lvq(model: Any, state: State) -> None:
    model._state = state["prototype_rates"] if state["omega"] is None else state["omega"]
    restore_summary(model, state)


def _migrate_lvq(old: State) -> State:
    return _split_lvq_state(old["_state"]) | {
        "prototype_classes": old["_owners"],
        "distance_scale": old["_typical"],
        "summary": None,
        **{name: old[f"_{name}"] for name in ("seed", "rows_seen", "epoch_rows")},
    }


LAYOUTS = {
    "LVQ": Layout(
        LVQ_FORMS,
        private={
            "prototype_classes": "_class_indices",
            "distance_scale": "_distance_scale",
            **{name: f"_{name}" for name in ("seed", "rows_seen", "epoch_rows")},
        },
        dump=lambda model: _split_lvq_state(model._state) | dump_summary(model),
        restore=_restore_lvq,
        migrate=_migrate_lvq,
    ),
}
