"""No LVQ package runs on current scikit-learn, so the rival is a NumPy loop over rows."""

from functools import partial

import numpy as np

from fastpr import LVQ, OnlineKMeans, backend

from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

PER_CLASS, N_EPOCHS, RATE = 10, 5, 0.05


def problem(dtype):
    X, y, X_test, y_test = table("satellite", dtype)
    rows = np.concatenate([np.flatnonzero(y == label)[:PER_CLASS] for label in np.unique(y)])
    return X, y, X_test, y_test, X[rows], y[rows]


def quality(rule, data):
    _, _, X_test, y_test, _, owners = data

    def describe(prototypes):
        winners, distances = backend.nearest(X_test, prototypes)
        if rule == "means":
            return f"inertia {np.square(distances).sum():.0f}"
        return f"{np.mean(owners[winners] == y_test):.1%}"

    return describe


def ours(rule, data):
    X, y, _, _, start, _ = data
    shared = {"init": start, "learning_rate": RATE, "random_state": 0}
    if rule == "means":
        model = OnlineKMeans(len(start), max_iter=N_EPOCHS, tol=0, **shared)
        return lambda: model.fit(X).cluster_centers_, quality(rule, data)
    model = LVQ(rule=rule, n_epochs=N_EPOCHS, steepness=0, **shared)
    return lambda: model.fit(X, y).prototypes_, quality(rule, data)


def numpy_loop(rule, data):
    X, y, _, _, start, owners = data
    members = {
        label: (np.flatnonzero(owners == label), np.flatnonzero(owners != label))
        for label in set(owners)
    }
    typical = np.median(np.sort(np.square(X[:64, None] - start).sum(axis=2))[:, 1])

    def train():
        W, rng = start.copy(), np.random.default_rng(0)
        for row in np.concatenate([rng.permutation(len(X)) for _ in range(N_EPOCHS)]):
            gaps = X[row] - W
            d = np.einsum("ij,ij->i", gaps, gaps)
            if rule == "glvq":
                right, wrong = (group[d[group].argmin()] for group in members[y[row]])
                slope = RATE * typical / (d[right] + d[wrong]) ** 2
                W[right] += min(slope * d[wrong], 0.5) * gaps[right]
                W[wrong] -= min(slope * d[right], 0.5) * gaps[wrong]
            else:
                m = d.argmin()
                W[m] += (RATE if rule == "means" or owners[m] == y[row] else -RATE) * gaps[m]
        return W

    return train, quality(rule, data)


test_online = as_test(
    *(
        Race(
            f"{name}, {title('satellite')}, 60 prototypes, 5 epochs, {dtype}",
            30,
            partial(problem, dtype),
            {OURS: partial(ours, rule), "NumPy loop": partial(numpy_loop, rule)},
        )
        for dtype in DTYPES
        for name, rule in (
            ("`LVQ` LVQ1", "lvq1"),
            ("`LVQ` GLVQ", "glvq"),
            ("`OnlineKMeans`", "means"),
        )
    )
)
