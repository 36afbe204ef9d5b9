"""What a file holds of online k-means."""

from .._forms import (
    count,
    floats,
)
from ..core import Layout
from .kmeans import CENTRE_FORMS

LAYOUTS = {
    "OnlineKMeans": Layout(
        CENTRE_FORMS | {"counts_": floats("p"), "seed": count()},
        private={"seed": "_seed"},
        migrate=lambda old: {"seed": old["_seed"]},
    ),
}
