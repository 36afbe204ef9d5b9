"""`SOM` beside the figures of R's kohonen with its defaults, on hexagonal grids."""

from functools import cache, partial

import numpy as np
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from fastpr import SOM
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
