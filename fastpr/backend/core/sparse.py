"""Checks on sparse input, whose indices SciPy and the kernels both trust."""

from typing import Any

import numpy as np

from ..._kernels.competitive.sparse_rows import is_canonical
from .checks import Array, check_rows, float_type, frozen, is_sparse

# Sparse input with no more entries than this is faster dense.
SMALL_SPARSE = 100_000
# So are rows this short, which are made dense if that takes no more than 8 MB.
SHORT_ROW, MOST_SHORT_ENTRIES = 32, 1_000_000


def check_csr(name: str, matrix: Any) -> Any:
    """Return a sound float CSR array without duplicates, leaving `matrix` as it is."""
    from scipy import sparse

    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, but has shape {matrix.shape}")
    if matrix.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {matrix.dtype}")
    if matrix.format == "csr" and matrix.dtype == float_type(matrix.dtype) and _is_sound(matrix):
        csr = sparse.csr_array(matrix)
        csr.has_canonical_format = True
        return csr
    # A new wrapper runs SciPy's checks again, and trusts no flag cached on the old.
    try:
        if matrix.format == "coo":
            matrix = sparse.coo_array((matrix.data, (matrix.row, matrix.col)), matrix.shape)
        elif matrix.format in ("csr", "csc", "bsr"):
            parts = (matrix.data, matrix.indices, matrix.indptr)
            matrix = getattr(sparse, f"{matrix.format}_array")(parts, matrix.shape)
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
                raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
    csr = sparse.csr_array(matrix, dtype=float_type(matrix.dtype))
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr


def _is_sound(csr: Any) -> bool:
    """Pass the usual, canonical matrix more quickly than SciPy's checks would."""
    data, indices, indptr = csr.data, csr.indices, csr.indptr
    return (
        indices.dtype == indptr.dtype
        and indices.dtype in (np.int32, np.int64)
        and (data.shape, indptr.shape) == ((indices.size,), (csr.shape[0] + 1,))
        and indices.ndim == 1
        and is_canonical(frozen(indices), frozen(indptr), csr.shape[1])
    )


def check_matrix(name: str, value: Any) -> Any:
    """Return dense rows as `check_rows` does, and sparse ones as `check_csr` does."""
    return check_csr(name, value) if is_sparse(value) else check_rows(name, value)


def csr_parts(csr: Any) -> tuple[Array, Array, Array]:
    """Return the three arrays that kernels take in place of a CSR array."""
    return frozen(csr.data), frozen(csr.indices), frozen(csr.indptr)


def stored_values(matrix: Any) -> Array:
    """Return the numbers that a dense or CSR matrix holds."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def dense_rows(X: Any, rows: Any) -> Array:
    """Return some rows of a dense or sparse matrix as a dense array."""
    return X[rows].toarray() if is_sparse(X) else X[rows]


def dense_if_cheap(X: Any, affordable: float = 0) -> Any:
    """Make sparse rows dense if they are few, short, mostly filled or `affordable` entries."""
    if not is_sparse(X):
        return X
    most = MOST_SHORT_ENTRIES if X.shape[1] <= SHORT_ROW else SMALL_SPARSE
    return frozen(X.toarray()) if X.shape[0] * X.shape[1] <= max(most, 2 * X.nnz, affordable) else X
