from typing import Any

from numpy.typing import NDArray

def add_up(pairs: NDArray[Any], sums: NDArray[Any]) -> None: ...
def drop_unwanted(pairs: NDArray[Any], starts: NDArray[Any], column_of: NDArray[Any]) -> None: ...
def write_rows(
    pairs: NDArray[Any],
    starts: NDArray[Any],
    column_of: NDArray[Any] | None,
    n_columns: int,
    indices: NDArray[Any],
    data: NDArray[Any],
) -> None: ...
