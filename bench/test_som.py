from functools import partial

import numpy as np
import pytest

from fastpr import SOM, backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

SIDE = 20
RATES, RADII = (0.05, 0.01), (10, 0)
BATCH_EPOCHS, BATCH_RADII = 10, (5, 0.5)


def quantisation_error(X):
    return lambda units: f"error {backend.nearest(X, units)[1].mean():.3f}"


def ours(data, **settings):
    X = data[0]
    som = SOM((SIDE, SIDE), topology="rectangular", init=X[: SIDE**2], random_state=0, **settings)
    return lambda: som.fit(X).prototypes_, quantisation_error(X)


def flow_som(data):
    som = pytest.importorskip("pyFlowSOM").som
    X = np.asfortranarray(data[0], float)

    def train():
        start = X[: SIDE**2].copy(order="F")
        return som(X, SIDE, SIDE, rlen=1, alpha_range=RATES, radius_range=RADII, nodes=start)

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


# Each peer's own schedule. XPySom's radius stops one epoch short of its last value.
FLOW = {"neighborhood": "square", "radius": RADII, "learning_rate": RATES, "decay": "linear"}
ONLINE = {OURS: partial(ours, algorithm="online", n_epochs=1, **FLOW), "pyFlowSOM": flow_som}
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


test_som = as_test(*(race for dtype in DTYPES for race in races(dtype)))
