"""What a file holds of online k-means."""

from .._forms import (
    count,
    floats,
)
from ..core import Layout
from .kmeans import CENTRE_FORMS
from .sketch import dump_sketch, restore_sketch, sketch_form

LAYOUTS = {
    "OnlineKMeans": Layout(
        CENTRE_FORMS | {"counts_": floats("p"), "seed": count(), "sketch": sketch_form(1, 0)},
        private={"seed": "_seed"},
        dump=dump_sketch,
        restore=restore_sketch,
        migrate=lambda old: {"seed": old["_seed"], "sketch": None},
    ),
}
