"""Sparse rows as kernels take them."""

from typing import NamedTuple

from ..compiler.jit import Array, jit


class CSR(NamedTuple):
    """The arrays of SciPy's CSR format, or of CSC with rows and columns exchanged."""

    data: Array  # (n_stored,)
    indices: Array  # (n_stored,)
    indptr: Array  # (n_rows + 1,)


@jit
def is_canonical(indices: Array, indptr: Array, n_columns: int) -> bool:
    """Tell whether each row's indices rise strictly and are in range. This trusts nothing."""
    n_faults = int(indptr[0] != 0) + int(indptr[-1] != len(indices))
    for row in range(1, len(indptr)):
        n_faults += indptr[row] < indptr[row - 1]
    if n_faults:
        return False
    # Counting falls everywhere, and then those at the starts of rows, takes no branches.
    n_falls = 0
    for at in range(len(indices)):
        n_faults += (indices[at] < 0) | (indices[at] >= n_columns)
    for at in range(1, len(indices)):
        n_falls += indices[at] <= indices[at - 1]
    for row in range(1, len(indptr) if len(indices) > 1 else 0):
        at = max(min(indptr[row], len(indices) - 1), 1)
        n_falls -= (
            (at == indptr[row]) & (indptr[row] > indptr[row - 1]) & (indices[at] <= indices[at - 1])
        )
    return n_faults == 0 and n_falls == 0
