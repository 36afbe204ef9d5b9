import numpy as np

import fastpr

from ..cases import Case, blobs

FIT_PARAMETERS = {
    "n_clusters": 3,
    "init": "random",
    "n_init": 2,
    "max_iter": 1,
    "tol": 0.5,
    "metric": "cosine",
    "algorithm": "elkan",
    "copy_x": False,
}


def first_rows(X, n_clusters, random_state):
    return X[:n_clusters]


def kmeans(n_clusters=4, *, exempt=None, **parameters):
    model = fastpr.KMeans(n_clusters, random_state=0, **parameters)
    others = FIT_PARAMETERS | ({"metric": "euclidean"} if "metric" in parameters else {})
    return Case(model, fit_parameters=others, reports=("inertia_",), exempt=exempt or {})


CASES = {
    "KMeans": kmeans(),
    "KMeans with bounds": kmeans(20),
    "KMeans random start": kmeans(init="random"),
    "KMeans callable start": kmeans(
        init=first_rows,
        n_init=1,
        exempt=dict.fromkeys(("attributes", "training rows"), "a file cannot hold a function"),
    ),
    "KMeans hierarchical start": kmeans(30, init="hierarchical"),
    "KMeans cosine": kmeans(
        metric="cosine",
        exempt=dict.fromkeys(("constant column", "offset"), "a cosine depends on the origin"),
    ),
    "ImageQuantizer": Case(
        fastpr.ImageQuantizer(8, block=(1, 2), random_state=0),
        data=lambda: (blobs(40, 6)[0],),
        containers={"list": np.ndarray.tolist, "column-major": np.asfortranarray},
        is_table=False,
        fit_parameters={"n_codes": 3, "block": 3, "max_iter": 1},
    ),
}
