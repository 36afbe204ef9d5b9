from typing import Any

from numpy.typing import NDArray

def write_rows(
    pairs: NDArray[Any],
    starts: NDArray[Any],
    column_of: NDArray[Any],
    n_columns: int,
    indices: NDArray[Any],
    data: NDArray[Any],
) -> None: ...
