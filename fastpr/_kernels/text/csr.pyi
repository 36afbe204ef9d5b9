from typing import Any

from numpy.typing import NDArray

def add_frequencies(pairs: NDArray[Any], tf: NDArray[Any], df: NDArray[Any]) -> None: ...
def drop_columns(pairs: NDArray[Any], indptr: NDArray[Any], column_of: NDArray[Any]) -> None: ...
def write_rows(
    pairs: NDArray[Any],
    indptr: NDArray[Any],
    column_of: NDArray[Any] | None,
    n_columns: int,
    indices: NDArray[Any],
    data: NDArray[Any],
) -> None: ...
