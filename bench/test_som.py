from functools import partial

import numpy as np
import pytest

from fastpr import backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

SIDE = 20
RATES, RADII = (0.05, 0.01), (10, 0)


def quantisation_error(X):
    return lambda units: f"error {backend.nearest(X, units)[1].mean():.3f}"


def ours(data):
    X = data[0]
    positions = np.indices((SIDE, SIDE)).reshape(2, -1).T

    def train():
        # pyFlowSOM's schedule: square patches, and rows drawn with replacement.
        return backend.competitive_epoch(
            X,
            X[: SIDE**2],
            order=np.random.default_rng(0).integers(len(X), size=len(X)),
            positions=positions,
            neighborhood="square",
            learning_rate=np.linspace(*RATES, len(X)),
            radius=np.linspace(*RADII, len(X)),
        )

    return train, quantisation_error(X)


def flow_som(data):
    som = pytest.importorskip("pyFlowSOM").som
    X = np.asfortranarray(data[0], float)

    def train():
        start = X[: SIDE**2].copy(order="F")
        return som(X, SIDE, SIDE, rlen=1, alpha_range=RATES, radius_range=RADII, nodes=start)

    return train, quantisation_error(X)


test_online = as_test(
    *(
        Race(
            f"`competitive_epoch` 20×20 map, {part}{title(name)}, {dtype}",
            10,
            partial(table, name, dtype, n_rows),
            {OURS: ours, "pyFlowSOM": flow_som},
        )
        for part, name, n_rows in (("", "letter", None), ("10k of ", "fashion", 10_000))
        for dtype in DTYPES
    )
)
