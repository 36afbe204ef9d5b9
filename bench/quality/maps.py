"""`SOM` beside the figures of R's kohonen with its defaults, on hexagonal grids.

`SOMClusterer` beside pyFlowSOM's map, whose units are merged by average linkage.
"""

from functools import cache, partial

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from fastpr import SOM, SOMClusterer, backend
from tests.competitive.gating import cytometry, matched_f1
from tests.datasets import data_path, has_data, load_table

from . import Job

# The data, the shape, and kohonen's quantisation and topographic errors.
KOHONEN = [
    ("iris", (1, 3), 0.863, 0.45),
    ("weather", (2, 2), 820, 0.14),
    ("weather", (3, 4), 652, 0.11),
    ("satellite", (3, 4), 2.11, 0.13),
    ("satellite", (10, 10), 1.49, 0.22),
    ("cytometry", (10, 10), 0.762, 0.40),
]


@cache
def rows(name):
    if name == "iris":
        return scale(load_iris().data)
    if name == "satellite":
        return scale(load_table(name, scaled=False)[0])
    with np.load(data_path(f"{name}.npz")) as arrays:
        return arrays["X"].astype(float)


@cache
def errors(name, shape, algorithm, seed):
    X = rows(name)
    som = SOM(shape, algorithm=algorithm, random_state=seed).fit(X)
    return {"quantisation": som.quantization_error(X), "topographic": som.topographic_error(X)}


def error(kind, *settings):
    return errors(*settings)[kind]


def labelled(name):
    return cytometry() if name == "cytometry" else load_table(name)[:2]


def our_f1(name, n_clusters, linkage, seed):
    X, y = labelled(name)
    som = SOMClusterer((10, 10), n_clusters=n_clusters, linkage=linkage, random_state=seed)
    return matched_f1(y, som.fit_predict(X))


def flow_som_f1(name, n_clusters, seed):
    X, y = labelled(name)
    units = pytest.importorskip("pyFlowSOM").som(np.asfortranarray(X, float), 10, 10, seed=seed)
    clusters = hierarchy.cut_tree(hierarchy.linkage(units, "average"), n_clusters).ravel()
    return matched_f1(y, clusters[backend.nearest(X, units)[0]])


JOBS = [
    Job(
        f"`SOM` {algorithm}, {name}, {shape[0]}×{shape[1]}",
        f"{kind} error",
        partial(error, kind, name, shape, algorithm),
        "R kohonen",
        figure,
    )
    for algorithm in ("batch", "online")
    for name, shape, *figures in KOHONEN
    if name == "iris" or has_data()
    for kind, figure in zip(("quantisation", "topographic"), figures, strict=True)
]
JOBS += [
    Job(
        f"`SOMClusterer` {linkage}, {name}, 10×10, {n_clusters} clusters",
        "mean F1",
        partial(our_f1, name, n_clusters, linkage),
        "pyFlowSOM",
        partial(flow_som_f1, name, n_clusters),
        n_seeds=5,
    )
    for name, n_clusters in (("cytometry", 10), ("satellite", 6), ("letter", 26))
    for linkage in ("average", "ward")
    if has_data()
]
