"""What a file holds of k-means, LVQ, maps and the image quantiser."""

from ._forms import NUMBER, array_like, count, floats, indices
from .core import FEATURES, ITERATIVE, Layout

CENTRES = (
    FEATURES
    | ITERATIVE
    | {
        "cluster_centers_": floats("p", "d"),
        "labels_": array_like(indices(None, below="p")),
        "inertia_": NUMBER,
    }
)

LAYOUTS = {
    "KMeans": Layout(CENTRES),
    "OnlineKMeans": Layout(
        CENTRES | {"counts_": floats("p"), "seed": count()},
        private={"seed": "_seed"},
        migrate=lambda old: {"seed": old["_seed"]},
    ),
}
