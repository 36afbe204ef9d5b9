from functools import partial

import numpy as np
from sklearn.decomposition import IncrementalPCA

from fastpr import HebbianPCA, backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

N_COMPONENTS = 16


def captured_variance(X):
    def quality(components):
        covariance, axes = np.cov(X.T), np.linalg.qr(components.T.astype(float))[0]
        best = np.linalg.eigvalsh(covariance)[-N_COMPONENTS:].sum()
        return f"{np.trace(axes.T @ covariance @ axes) / best:.2%} of the best variance"

    return quality


def one_epoch(data):
    X = data[0]

    def train():
        rng = np.random.default_rng(0)
        mean = X.mean(axis=0)
        first_rate = 0.5 / X[:500].var(axis=0).sum()
        start = rng.normal(0, 0.01, (N_COMPONENTS, X.shape[1])).astype(X.dtype)
        rates = np.geomspace(first_rate, first_rate / 100, len(X))
        return backend.hebbian_epoch(
            X, start, learning_rate=rates, mean=mean, order=rng.permutation(len(X))
        )

    return train, captured_variance(X)


def fitting(model, data):
    return lambda: model.fit(data[0]).components_, captured_variance(data[0])


OUR_ENTRANTS = {
    "`hebbian_epoch`": one_epoch,
    "`HebbianPCA`": partial(fitting, HebbianPCA(N_COMPONENTS)),
    "`HebbianPCA` one epoch,": partial(fitting, HebbianPCA(N_COMPONENTS, n_epochs=1)),
}
test_hebbian = as_test(
    *(
        Race(
            f"{name} {title('fashion')}, 16 components, {dtype}",
            20,
            partial(table, "fashion", dtype),
            {OURS: ours, "IncrementalPCA": partial(fitting, IncrementalPCA(N_COMPONENTS))},
        )
        for name, ours in OUR_ENTRANTS.items()
        for dtype in DTYPES
    )
)
