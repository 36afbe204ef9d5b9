"""What a file holds of k-means and the image quantiser."""

from .._forms import (
    NUMBER,
    array,
    array_like,
    count,
    either,
    floats,
    indices,
    listed,
    of_type,
    such_that,
)
from ..core import FEATURES, ITERATIVE, Layout

CENTRE_FORMS = (
    FEATURES
    | ITERATIVE
    | {
        "cluster_centers_": floats("p", "d"),
        "labels_": array_like(indices(None, below="p")),
        "inertia_": NUMBER,
    }
)
METRIC = such_that(
    of_type(str), lambda name, _: name in ("euclidean", "cosine"), "is not a metric of k-means"
)

LAYOUTS = {
    "KMeans": Layout(
        CENTRE_FORMS | {"metric": METRIC},
        private={"metric": "_fitted_metric"},
        migrate=lambda old: {"metric": old["metric"]},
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
