"""Sums over the components of mixtures, with a state in each lane."""

import numpy as np

from .. import simd
from ..compiler.jit import Array, jit
from ..simd.vector_math import exp


@jit
def mix_components(
    logs: Array, log_weights: Array, posteriors: Array, shares: Array, maxima: Array, totals: Array
) -> None:
    """Set `maxima` and `totals` (n_steps, n_lanes): a state's density is exp(maximum) * total.

    `log_weights` is (n_mix, n_states). Column m * n_states + s of `logs` has the log-densities
    of component m of state s, and `shares` is scratch of the same shape. Given any states'
    `posteriors` (n_steps, n_lanes), those of the components replace `logs`.
    """
    n_mix, n_states = log_weights.shape
    zero = simd.zeros(np.float64, 1)
    for t in range(len(logs)):
        for at in range(0, n_states, simd.lanes(zero)):
            left, top, total = n_states - at, zero - np.inf, zero
            for m in range(n_mix):
                value = simd.load(logs, (t, m * n_states + at), zero, left)
                top = simd.maximum(value + simd.load(log_weights, (m, at), zero, left), top)
            origin = simd.where(top > -np.inf, top, 0.0)
            for m in range(n_mix):
                value = simd.load(logs, (t, m * n_states + at), zero, left)
                share = exp(value + simd.load(log_weights, (m, at), zero, left) - origin)
                simd.store(shares, (t, m * n_states + at), share, left)
                total += share
            simd.store(maxima, (t, at), top, left)
            simd.store(totals, (t, at), simd.maximum(total, 1.0), left)
    for t in range(len(posteriors)):
        for at in range(0, n_states, simd.lanes(zero)):
            left = n_states - at
            total = simd.maximum(simd.load(totals, (t, at), zero, left), 1.0)
            scale = simd.load(posteriors, (t, at), zero, left) / total
            for m in range(n_mix):
                share = simd.load(shares, (t, m * n_states + at), zero, left)
                simd.store(logs, (t, m * n_states + at), share * scale, left)
