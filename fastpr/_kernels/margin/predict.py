"""From kernel values to the decision values of two-class machines."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from ..core.sparse import CSR


@jit
def decision_values(K: Array, dual_coef: CSR, bias: Array, out: Array) -> bool:
    """Write dual_coef @ K + bias to `out` (n_machines, n_rows), and tell whether all is finite.

    K is (n_vectors, at least n_rows), and `dual_coef` is (n_machines, n_vectors).
    """
    beta, vectors, indptr = dual_coef
    like, size = simd.zeros(out, 2), out.shape[1]
    zero_or_nan = like
    for at in range(0, size, simd.lanes(like)):
        for machine in range(len(bias)):
            sums = simd.splat(bias[machine], like)
            for term in range(np.uintp(indptr[machine]), np.uintp(indptr[machine + 1])):
                values = simd.load(K, (vectors[term], at), like, size - at)
                sums = simd.fma(values, beta[term], sums)
            simd.store(out, (machine, at), sums, size - at)
            zero_or_nan += sums * 0.0
    return simd.total(zero_or_nan) == 0
