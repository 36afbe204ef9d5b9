"""The distances that pick a winner."""

import math
from typing import Literal

import numpy as np

from ..._kernels.competitive.metrics import COSINE, EUCLIDEAN, MANHATTAN
from ..core.checks import FLOAT64, Array

Metric = Literal["euclidean", "cosine", "manhattan"]
METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE, "manhattan": MANHATTAN}
# A mean is the best centre only for these.
CLUSTER_METRICS = {"euclidean": EUCLIDEAN, "cosine": COSINE}

# Kernels number prototypes in float32 lanes.
MAX_PROTOTYPES = 2**24

DISTANCES_OUT_OF_RANGE = (
    "X or prototypes has values too large or too small for float64 distances; rescale them"
)


def check_prototype_count(count: int) -> None:
    """Refuse more prototypes than kernels can number."""
    if count > MAX_PROTOTYPES:
        raise ValueError(f"prototypes may have at most {MAX_PROTOTYPES:,} rows, not {count:,}")


def unit_rows(rows: Array) -> Array:
    """Return the rows scaled to length 1 in float64. Rows of zeros stay so."""
    largest = np.abs(rows).max(axis=1, keepdims=True).astype(FLOAT64)
    scaled = rows / np.where(largest > 0, largest, 1)
    return scaled / np.sqrt(np.maximum(np.einsum("ij,ij->i", scaled, scaled), 1))[:, None]


def inverse_power_of_two(size: float, lowest: int = -1000, highest: int = 1000) -> float:
    """Return a factor that brings `size` near 1 and rounds nothing. Its exponent is clipped."""
    return 2.0 ** -min(max(math.frexp(size)[1], lowest), highest)
