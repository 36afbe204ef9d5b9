import numpy as np

import fastpr

from ..cases import TABLES, Case

PARAMETERS = {
    "shape": (2, 3),
    "topology": "rectangular",
    "toroidal": True,
    "neighborhood": "bubble",
    "algorithm": "online",
    "n_epochs": 2,
    "radius": 3,
    "learning_rate": 0.9,
    "decay": "linear",
    "metric": "manhattan",
    "init": "random",
    "standardize": True,
    "feature_weights": [1, 2, 3, 4, 5],
}
# The online rule visits single rows at random, so it refuses an array that comes in blocks.
IN_MEMORY = TABLES | {"dask": np.asarray, "xarray of dask": TABLES["xarray"]}
ANGLES = {
    "constant column": "a constant column changes every angle",
    "offset": "an angle depends on the origin",
}


def case(kind, shape=(4, 5), **settings):
    own = {
        fastpr.SOMClassifier: {"label_weight": 9},
        fastpr.SOMClusterer: {"n_clusters": 9, "linkage": "ward", "connected": True},
    }
    return Case(
        kind(shape, random_state=0, **settings),
        containers=IN_MEMORY if settings.get("algorithm") == "online" else TABLES,
        error=lambda som, X, _: som.quantization_error(X),
        fit_parameters=PARAMETERS | own.get(kind, {}),
        reports=("history_", "hits_"),
        exempt=ANGLES if settings.get("metric") == "cosine" else {},
    )


CASES = {
    "SOM": case(fastpr.SOM),
    "SOM online": case(fastpr.SOM, algorithm="online"),
    "SOM cosine": case(fastpr.SOM, metric="cosine"),
    "SOM online cosine": case(fastpr.SOM, algorithm="online", metric="cosine"),
    "SOM standardised": case(fastpr.SOM, standardize=True),
    "SOMClusterer": case(fastpr.SOMClusterer),
    "SOMClassifier with labels": case(fastpr.SOMClassifier, label_weight=1, standardize=True),
    "SOMClassifier": case(fastpr.SOMClassifier, None),
    "SOMClassifier online": case(fastpr.SOMClassifier, algorithm="online"),
}
