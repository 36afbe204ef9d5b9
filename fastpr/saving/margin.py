"""What a file holds of SVC, LinearSVC and STM. Here p counts the support vectors."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ..backend.core import check_array
from ..backend.margin import SVMModel, check_kernel, shifted
from ._forms import (
    FLAG,
    NUMBER,
    TEXT,
    count,
    each,
    either,
    fields,
    floats,
    indices,
    listed,
    such_that,
)
from ._matrices import (
    COEF,
    CSR_NAMES,
    csr,
    csr_state,
    dump_coef,
    matrix_state,
    restore_coef,
    restore_matrix,
)
from .core import CLASSIFIER, ITERATIVE, Layout, State

FORMAT_1_KERNELS = {0: "linear", 1: "poly", 2: "rbf", 3: "sigmoid", -1: "precomputed"}


def _dump_svc(svc: Any) -> State:
    if svc._called_kernel:
        raise TypeError("an SVC that was fitted with a function as its kernel cannot be saved")
    kernel, (_, gamma, coef0, degree), _, vectors, centre, dual_coef, _ = svc._model
    return {
        "kernel": {"name": kernel, "gamma": gamma, "coef0": coef0, "degree": degree},
        "support_vectors": matrix_state(vectors),
        "centre": centre,
        "dual_coef": csr_state(dual_coef),
    }


def _restore_svc(svc: Any, state: State) -> None:
    kernel, vectors, support = state["kernel"], state["support_vectors"], state["support_"]
    function = check_kernel(kernel["name"], kernel["gamma"], kernel["coef0"], kernel["degree"])
    vectors = restore_matrix(vectors, len(support), state["n_features_in_"])
    dual_coef = [state["dual_coef"][name] for name in CSR_NAMES]
    svc._model = SVMModel.of(kernel["name"], function, support, vectors, state["centre"], dual_coef)


def _migrate_svc(old: State) -> State:
    (kind, gamma, coef0, degree), vectors, centre = (
        old["_function"],
        old["_vectors"],
        old["_centre"],
    )
    if isinstance(vectors, dict):  # by column, and less the centre
        parts = tuple(vectors[name] for name in CSR_NAMES)
        columns = sparse.csc_array(parts, (len(vectors["squares"]), len(centre)))
        vectors = csr_state(shifted(check_array("_vectors", columns, sparse=True), -centre))
    return ({"coef": old["coef_"]} if "coef_" in old else {}) | {
        **dict.fromkeys(("probA_", "probB_"), np.empty(0)),
        "sparse_input": isinstance(vectors, dict),
        "one_vs_one": old["_paired"],
        "kernel": {
            "name": FORMAT_1_KERNELS[kind],
            "gamma": gamma,
            "coef0": coef0,
            "degree": degree,
        },
        "support_vectors": vectors,
        "centre": centre,
        "dual_coef": {
            "data": old["_beta"],
            "indices": old["_beta_vector"],
            "indptr": old["_beta_starts"],
        },
    }


MACHINES = CLASSIFIER | {
    **each(floats("k"), "class_count_", "class_weight_"),
    "intercept_": such_that(
        floats("m"),
        lambda _, sizes: sizes["m"] in (sizes["k"], math.comb(sizes["k"], 2)),
        "does not match the classes",
    ),
    "n_iter_": indices("m", below=None),
    "converged_": FLAG,
}
SIGMOIDS = such_that(
    floats("n_sigmoids"),
    lambda _, sizes: sizes["n_sigmoids"] in (0, sizes["m"]),
    "does not match the machines",
)
SVC_FORMS = MACHINES | {
    "one_vs_one": FLAG,
    "kernel": fields(name=TEXT, gamma=NUMBER, coef0=NUMBER, degree=count()),
    "gamma_": NUMBER,
    "objective_": floats("m"),
    "support_": indices("p", below=None),
    "n_support_": indices("k", below=None),
    "dual_coef": csr("m", "p", "n_coefficients"),
    "support_vectors": either(floats("p", "d"), floats(0, 0), csr("p", "d", "n_stored")),
    # Rows are scored around this. Dense vectors have one only if float32 is exact enough.
    "centre": either(floats("d"), floats(0)),
    "coef?": floats("m", "d"),
    "sparse_input": FLAG,
    "shape_fit_?": listed(count(), 2),
    **each(SIGMOIDS, "probA_", "probB_"),
}
STM_FORMS = MACHINES | {
    "shape_": listed(count(lowest=1), "order"),
    "cells_": indices("m", "d", below=None, lowest=-1),
    "coef_": floats("m", "d"),
    "factors_": listed(listed(floats(None), "order"), "m"),
    "objective_history_": listed(floats(None), "m"),
}
LINEAR_SVC_FORMS = (
    CLASSIFIER | ITERATIVE | COEF | each(floats("k"), "class_count_", "class_weight_")
)

LAYOUTS = {
    "LinearSVC": Layout(LINEAR_SVC_FORMS, {}, dump_coef, restore_coef),
    "SVC": Layout(
        SVC_FORMS,
        {"one_vs_one": "_one_vs_one", "coef": "_coef", "sparse_input": "_sparse_input"},
        _dump_svc,
        _restore_svc,
        _migrate_svc,
    ),
    "STM": Layout(STM_FORMS),
}
