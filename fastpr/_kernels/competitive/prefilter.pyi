from typing import Any

from numpy.typing import NDArray

def find_centre(prototypes: NDArray[Any], float32: bool, centre: NDArray[Any]) -> float: ...
def fill_groups(
    prototypes: NDArray[Any],
    centre: NDArray[Any],
    factor: float,
    manhattan: bool,
    biased: bool,
    groups: NDArray[Any],
    bias: NDArray[Any],
) -> float: ...
def fill_squared_moves(before: NDArray[Any], after: NDArray[Any], out: NDArray[Any]) -> None: ...
