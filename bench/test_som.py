from functools import cache, partial

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_classification
from sklearn.preprocessing import minmax_scale

from fastpr import SOM, SOMClusterer, backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

SIDE = 20
RATES, RADII = (0.05, 0.01), (10, 0)
BATCH_EPOCHS, BATCH_RADII = 10, (5, 0.5)


def quantisation_error(X):
    return lambda units: f"error {backend.nearest(X, units)[1].mean():.3f}"


def ours(data, shape=(SIDE, SIDE), **settings):
    X = data[0]
    som = SOM(shape, topology="rectangular", init=X[: np.prod(shape)], random_state=0, **settings)
    return lambda: som.fit(X).prototypes_, quantisation_error(X)


def flow_som(data, shape=(SIDE, SIDE)):
    som = pytest.importorskip("pyFlowSOM").som
    X = np.asfortranarray(data[0], float)

    def train():
        start = X[: np.prod(shape)].copy(order="F")
        return som(X, *shape, rlen=1, alpha_range=RATES, radius_range=RADII, nodes=start)

    return train, quantisation_error(X)


def xpysom(data):
    X = data[0]
    som = pytest.importorskip("xpysom").XPySom(
        SIDE, SIDE, X.shape[1], *BATCH_RADII, std_coeff=1, xp=np, n_parallel=1000
    )

    def train():
        som._weights = X[: SIDE**2].reshape(SIDE, SIDE, -1).copy()
        som.train(X, BATCH_EPOCHS)
        return som.get_weights().reshape(SIDE**2, -1)

    return train, quantisation_error(X)


@cache
def narrow_rows():
    X, _ = make_classification(58_000, 9, n_informative=7, n_classes=7, random_state=0)
    return (minmax_scale(X),)


@cache
def cells():
    """A million cells of 30 markers, in 20 populations of 0.2% to 25%."""
    sizes = np.geomspace(1, 120, 20)
    sizes = np.diff(np.rint(1e6 * sizes.cumsum() / sizes.sum()), prepend=0).astype(int)
    return make_blobs(sizes, 30, cluster_std=0.5, center_box=(0, 3), random_state=0)


def our_clusters(data):
    X, som = data[0], SOMClusterer((10, 10), n_clusters=20, random_state=0)
    return lambda: som.fit(X).prototypes_, quantisation_error(X)


def flow_som_defaults(data):
    som, X = pytest.importorskip("pyFlowSOM").som, np.asfortranarray(data[0])
    return lambda: som(X, 10, 10, seed=0), quantisation_error(data[0])


# Each peer's own schedule. XPySom's radius stops one epoch short of its last value.
FLOW = {"neighborhood": "square", "radius": RADII, "learning_rate": RATES, "decay": "linear"}
ONLINE = {OURS: partial(ours, algorithm="online", n_epochs=1, **FLOW), "pyFlowSOM": flow_som}
BUBBLE = {
    OURS: partial(ONLINE[OURS], shape=(18, 22), neighborhood="bubble"),
    "pyFlowSOM": partial(flow_som, shape=(18, 22)),
}
REACHED = tuple(np.geomspace(*BATCH_RADII, BATCH_EPOCHS + 1)[[0, -2]])
BATCH = {
    OURS: partial(ours, n_epochs=BATCH_EPOCHS, radius=REACHED, decay="exponential"),
    "XPySom": xpysom,
}


def races(dtype):
    for part, name, n_rows, target in (
        ("", "letter", None, 10),
        ("10k of ", "fashion", 10_000, 3.5),
    ):
        data, workload = partial(table, name, dtype, n_rows), f"20×20, {part}{title(name)}, {dtype}"
        yield Race(f"`SOM` online, 1 epoch, {workload}", 10, data, ONLINE)
        yield Race(f"`SOM` batch, 10 epochs, {workload}", target, data, BATCH)


test_som = as_test(
    *(race for dtype in DTYPES for race in races(dtype)),
    Race("`SOM` online, 1 epoch, 18×22, bubble, 58,000×9, float64", 10, narrow_rows, BUBBLE),
    Race(
        "`SOMClusterer` 10×10, 1M×30, float64; the peer only trains",
        10,
        cells,
        {OURS: our_clusters, "pyFlowSOM": flow_som_defaults},
    ),
)
