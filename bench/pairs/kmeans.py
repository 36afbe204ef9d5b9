"""k-means and image quantisation, beside their peers."""

from sklearn import cluster

import fastpr

from .pair import Pair

PAIRS = {
    "KMeans": Pair(
        lambda: fastpr.KMeans(random_state=0),
        lambda: cluster.KMeans(random_state=0),
        "fit predict transform score",
        sparse=True,
    )
}
