import numpy as np
import pytest

from fastpr import SOM

from .race import OURS, Race, as_test
from .test_som import quantisation_error
from .workloads import embeddings, table, title


def ours(data):
    X, side, n_epochs = data
    som = SOM((side, side), n_epochs=n_epochs, random_state=0)
    return lambda: som.fit(X).prototypes_, quantisation_error(X)


def xpysom(data):
    X, side, n_epochs = data
    kind, rng = pytest.importorskip("xpysom").XPySom, np.random.default_rng(1)
    som = kind(side, side, X.shape[1], xp=np, n_parallel=1000)

    def train():
        som._weights = rng.choice(X, side**2, replace=False).reshape(side, side, -1)
        som.train(X, n_epochs)
        return som.get_weights().reshape(side**2, -1)

    return train, quantisation_error(X)


def narrow_rows():
    """Return 58,000 rows of 9 features: those of letter, drawn again with a little noise."""
    X, rng = table("letter", "float32")[0][:, :9], np.random.default_rng(0)
    return rng.choice(X, 58_000) + rng.standard_normal((58_000, 9), np.float32) / 50


test_large_maps = as_test(
    Race(
        f"`SOM` batch 50×50, {title('embeddings')}, 10 epochs",
        12,
        lambda: (embeddings(), 50, 10),
        {OURS: ours, "XPySom": xpysom},
    ),
    # XPySom would take many minutes.
    Race(
        "`SOM` batch 200×200, 58,000×9, 30 epochs",
        None,
        lambda: (narrow_rows(), 200, 30),
        {OURS: ours},
    ),
)
