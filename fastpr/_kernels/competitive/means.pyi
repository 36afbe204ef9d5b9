from typing import Any

from numpy.typing import NDArray

def update_means(
    span: tuple[int, int],
    X: NDArray[Any],
    sample_weight: NDArray[Any],
    before: NDArray[Any],
    labels: NDArray[Any],
    vectors: NDArray[Any],
    tallies: NDArray[Any],
    centred: bool,
    means: NDArray[Any],
    weights: NDArray[Any],
    inaccurate: NDArray[Any],
    afresh: bool,
) -> None: ...
