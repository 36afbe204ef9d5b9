"""Level 1 BLAS on the first `n` values of float64 vectors."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, inline


@inline
def dot(n: int, x: Array, y: Array) -> float:
    """Return x · y."""
    total = like = simd.zeros(np.float64, 1)
    for at in range(0, n, simd.lanes(like)):
        total = simd.fma(simd.load(x, at, like, n - at), simd.load(y, at, like, n - at), total)
    return simd.total(total)


@inline
def axpy(n: int, a: float, x: Array, y: Array) -> None:
    """Add a * x to y."""
    like = simd.zeros(np.float64, 1)
    for at in range(0, n, simd.lanes(like)):
        change = simd.load(x, at, like, n - at) * a
        simd.store(y, at, simd.load(y, at, like, n - at) + change, n - at)
