"""What a file holds of online k-means."""

from .._forms import (
    count,
    floats,
)
from ..core import Layout
from .kmeans import CENTRE_FORMS
from .micro_clusters import dump_summary, restore_summary, summary_form

# A stream need not label its rows.
FORMS = {
    name + "?" * (name in ("labels_", "inertia_")): form for name, form in CENTRE_FORMS.items()
}

LAYOUTS = {
    "OnlineKMeans": Layout(
        FORMS | {"counts_": floats("p"), "seed": count(), "summary": summary_form(1, 0)},
        private={"seed": "_seed"},
        dump=dump_summary,
        restore=restore_summary,
        migrate=lambda old: {"seed": old["_seed"], "summary": None},
    ),
}
