"""What a file holds of SVC, LinearSVC and STM. Here p counts the support vectors."""

import math
from typing import Any

from scipy import sparse

from ..backend.core import check_array, is_sparse
from ..backend.margin import SVMModel, check_kernel, shifted
from ._forms import (
    FLAG,
    NUMBER,
    TEXT,
    Form,
    count,
    each,
    either,
    fields,
    floats,
    indices,
    listed,
    such_that,
)
from .core import CLASSIFIER, ITERATIVE, Layout, State, n_scores

CSR_NAMES = ("data", "indices", "indptr")
FORMAT_1_KERNELS = {0: "linear", 1: "poly", 2: "rbf", 3: "sigmoid", -1: "precomputed"}


def _csr(n_rows: str, n_columns: str, n_stored: str) -> Form:
    """The arrays of SciPy's CSR format."""
    indptr = such_that(
        indices(lambda sizes: sizes[n_rows] + 1, below=None),
        lambda ends, sizes: (
            ends[0] == 0 and ends[-1] == sizes[n_stored] and (ends[1:] >= ends[:-1]).all()
        ),
        "does not divide its values into rows",
    )
    return fields(data=floats(n_stored), indices=indices(n_stored, below=n_columns), indptr=indptr)


def _csr_state(matrix: Any) -> State:
    return {name: getattr(matrix, name) for name in CSR_NAMES}


def _matrix_state(matrix: Any) -> Any:
    return _csr_state(matrix.tocsr()) if is_sparse(matrix) else matrix


def _restore_matrix(state: Any, n_rows: int, n_columns: int) -> Any:
    if not isinstance(state, dict):
        return state
    return sparse.csr_array(tuple(state[name] for name in CSR_NAMES), (n_rows, n_columns))


def _dump_linear_svc(model: Any) -> State:
    return {"coef": _matrix_state(model.coef_)}


def _restore_linear_svc(model: Any, state: State) -> None:
    model.coef_ = _restore_matrix(state["coef"], len(state["intercept_"]), state["n_features_in_"])


def _dump_svc(svc: Any) -> State:
    if hasattr(svc, "_called_kernel"):
        raise TypeError("an SVC that was fitted with a function as its kernel cannot be saved")
    kernel, (_, gamma, coef0, degree), _, vectors, centre, dual_coef, _ = svc._model
    return {
        "kernel": {"name": kernel, "gamma": gamma, "coef0": coef0, "degree": degree},
        "support_vectors": _matrix_state(vectors),
        "centre": centre,
        "dual_coef": _csr_state(dual_coef),
    }


def _restore_svc(svc: Any, state: State) -> None:
    kernel, vectors, support = state["kernel"], state["support_vectors"], state["support_"]
    function = check_kernel(kernel["name"], kernel["gamma"], kernel["coef0"], kernel["degree"])
    vectors = _restore_matrix(vectors, len(support), state["n_features_in_"])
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
        vectors = _csr_state(shifted(check_array("_vectors", columns, sparse=True), -centre))
    return {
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
SVC_FORMS = MACHINES | {
    "one_vs_one": FLAG,
    "kernel": fields(name=TEXT, gamma=NUMBER, coef0=NUMBER, degree=count()),
    "gamma_": NUMBER,
    "objective_": floats("m"),
    "support_": indices("p", below=None),
    "n_support_": indices("k", below=None),
    "dual_coef": _csr("m", "p", "n_coefficients"),
    "support_vectors": either(floats("p", "d"), floats(0, 0), _csr("p", "d", "n_stored")),
    # Rows are scored around this. Dense vectors have one only if float32 is exact enough.
    "centre": either(floats("d"), floats(0)),
    "coef_?": floats("m", "d"),
}
STM_FORMS = MACHINES | {
    "shape_": listed(count(lowest=1), "order"),
    "cells_": indices("m", "d", below=None, lowest=-1),
    "coef_": floats("m", "d"),
    "factors_": listed(listed(floats(None), "order"), "m"),
    "objective_history_": listed(floats(None), "m"),
}
LINEAR_SVC_FORMS = (
    CLASSIFIER
    | ITERATIVE
    | {
        **each(floats("k"), "class_count_", "class_weight_"),
        "intercept_": such_that(
            floats("m"),
            lambda _, sizes: sizes["m"] == n_scores(sizes),
            "does not match the classes",
        ),
        "coef": either(floats("m", "d"), _csr("m", "d", "n_stored")),
    }
)

LAYOUTS = {
    "LinearSVC": Layout(LINEAR_SVC_FORMS, {}, _dump_linear_svc, _restore_linear_svc),
    "SVC": Layout(SVC_FORMS, {"one_vs_one": "_one_vs_one"}, _dump_svc, _restore_svc, _migrate_svc),
    "STM": Layout(STM_FORMS),
}
