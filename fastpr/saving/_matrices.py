"""Matrices that may be dense or sparse."""

from typing import Any

from scipy import sparse

from ..backend.core import is_sparse
from ..core._sparse import csr_type
from ._forms import Form, either, fields, floats, indices, such_that
from .core import State, n_scores

CSR_NAMES = ("data", "indices", "indptr")


def csr(n_rows: str, n_columns: str, n_stored: str) -> Form:
    """The arrays of SciPy's CSR format."""
    indptr = such_that(
        indices(lambda sizes: sizes[n_rows] + 1, below=None),
        lambda ends, sizes: (
            ends[0] == 0 and ends[-1] == sizes[n_stored] and (ends[1:] >= ends[:-1]).all()
        ),
        "does not divide its values into rows",
    )
    return fields(data=floats(n_stored), indices=indices(n_stored, below=n_columns), indptr=indptr)


def csr_state(matrix: Any) -> State:
    """Return those arrays."""
    return {name: getattr(matrix, name) for name in CSR_NAMES}


def matrix_state(matrix: Any) -> Any:
    """Return a matrix as a file holds it."""
    return csr_state(matrix.tocsr()) if is_sparse(matrix) else matrix


def restore_matrix(state: Any, n_rows: int, n_columns: int) -> Any:
    """Return the matrix that `matrix_state` was given."""
    if not isinstance(state, dict):
        return state
    return sparse.csr_array(tuple(state[name] for name in CSR_NAMES), (n_rows, n_columns))


# Of a linear classifier that has `sparsify`.
COEF = {
    "intercept_": such_that(
        floats("m"), lambda _, sizes: sizes["m"] == n_scores(sizes), "does not match the classes"
    ),
    "coef": either(floats("m", "d"), csr("m", "d", "n_stored")),
}


def dump_coef(model: Any) -> State:
    """Return the part of a state that `COEF` describes."""
    return {"coef": matrix_state(model.coef_)}


def restore_coef(model: Any, state: State) -> None:
    """Set the `coef_` that `dump_coef` was given."""
    coef = restore_matrix(state["coef"], len(state["intercept_"]), state["n_features_in_"])
    model.coef_ = csr_type()(coef) if is_sparse(coef) else coef
