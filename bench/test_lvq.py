"""No LVQ package runs unpatched on current scikit-learn, so the rival is a NumPy loop over rows."""

from functools import partial

import numpy as np

from fastpr import LVQ, OnlineKMeans, backend

from .numpy_lvq import NumPyLVQ
from .race import OURS, Race, as_test
from .workloads import DTYPES, table, title

PER_CLASS, N_EPOCHS, RATE = 10, 5, 0.05


def problem(dtype):
    X, y, X_test, y_test = table("satellite", dtype)
    rows = np.concatenate([np.flatnonzero(y == label)[:PER_CLASS] for label in np.unique(y)])
    return X, y, X_test, y_test, X[rows], y[rows]


def quality(rule, data):
    _, _, X_test, y_test, _, owners = data

    def describe(model):
        omega = getattr(model, "omega_", np.eye(X_test.shape[1]))
        prototypes = model.prototypes_ if hasattr(model, "prototypes_") else model.cluster_centers_
        if omega.ndim == 3:
            images = (X_test - prototypes[:, None]) @ omega.mT
            return f"{np.mean(owners[np.square(images).sum(axis=2).argmin(axis=0)] == y_test):.1%}"
        winners, distances = backend.nearest(X_test @ omega.T, prototypes @ omega.T)
        if rule == "means":
            return f"inertia {np.square(distances).sum():.0f}"
        return f"{np.mean(owners[winners] == y_test):.1%}"

    return describe


def ours(rule, data):
    X, y, _, _, start, _ = data
    shared = {"init": start, "learning_rate": RATE, "random_state": 0}
    if rule == "means":
        model = OnlineKMeans(len(start), max_iter=N_EPOCHS, tol=0, **shared)
        return lambda: model.fit(X), quality(rule, data)
    cost = {"steepness": 0} if rule.startswith(("g", "lg")) else {}
    model = LVQ(rule=rule, n_epochs=N_EPOCHS, **cost, **shared)
    return lambda: model.fit(X, y), quality(rule, data)


def numpy_loop(rule, data):
    X, y, _, _, start, owners = data
    return lambda: NumPyLVQ(rule, N_EPOCHS, RATE).start(X, start, owners).train(X, y), quality(
        rule, data
    )


test_online = as_test(
    *(
        Race(
            f"{name}, {title('satellite')}, 60 prototypes, 5 epochs, {dtype}",
            25 if rule in ("lvq3", "lgmlvq") else 30,
            partial(problem, dtype),
            {OURS: partial(ours, rule), "NumPy loop": partial(numpy_loop, rule)},
        )
        for dtype in DTYPES
        for name, rule in (
            ("`LVQ` LVQ1", "lvq1"),
            ("`LVQ` OLVQ1", "olvq1"),
            ("`LVQ` LVQ3", "lvq3"),
            ("`LVQ` GLVQ", "glvq"),
            ("`LVQ` GMLVQ", "gmlvq"),
            ("`LVQ` LGMLVQ", "lgmlvq"),
            ("`OnlineKMeans`", "means"),
        )
    )
)
