"""k-means beside scikit-learn's."""

from functools import partial

from sklearn import cluster

import fastpr

from ..workloads import table, title
from . import Job


def inertia(kind, name, n_clusters, seed):
    return kind(n_clusters, random_state=seed).fit(table(name, "float32", 10_000)[0]).inertia_


JOBS = [
    Job(
        f"`KMeans({n_clusters})`, {title(name)}",
        "inertia",
        partial(inertia, fastpr.KMeans, name, n_clusters),
        "scikit-learn",
        partial(inertia, cluster.KMeans, name, n_clusters),
    )
    for name, n_clusters in (("satellite", 8), ("letter", 26), ("letter", 1000), ("fashion", 10))
]
