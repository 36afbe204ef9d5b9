"""Principal components, from the scatter matrix or from the rows' Gram matrix."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..core.blas import serial_blas
from ..core.checks import Array
from .eigen import (
    EIGENVALUE_ROUNDING,
    WEAK_EIGENVALUE,
    clear_constant_features,
    flip_signs,
    leading_eigenpairs,
)
from .ppca import likeliest_count
from .scatter import Scatter

# Float32 products serve if each component keeps this fraction of the variance around it.
MIN_FLOAT32_VARIANCE_RATIO = 1e-3


class PrincipalComponents(NamedTuple):
    """The attributes of `PCA` that come from its decomposition."""

    components_: Array
    n_components_: int
    singular_values_: Array
    explained_variance_: Array
    explained_variance_ratio_: Array
    noise_variance_: float


def principal_components(
    scatter: Scatter, n_components: float | Literal["mle"] | None
) -> PrincipalComponents:
    """Decompose the scatter of one class. Eigenvalues that are mere rounding become 0.

    `n_components` is a count, a fraction of the variance to exceed, "mle", or None for all.
    """
    scatter, moments = scatter.joined(), scatter.moments
    n_rows, total = int(moments.weight[0]), float(moments.scatter.sum())
    rank = min(n_rows, moments.mean.shape[1])
    count = max(n_components, 1) if isinstance(n_components, int) else rank
    with serial_blas():
        matrix = scatter.gram()
        values, vectors = leading_eigenpairs(matrix, count)
        values = np.append(values, np.zeros(max(count - len(values), 0)))
        if isinstance(n_components, float):
            count = count_for_share(values[:count], n_components * total) if total else 1
        n_strong = int(np.count_nonzero(values > WEAK_EIGENVALUE * values[0]))
        if scatter.is_wide:
            values, axes = _wide_axes(scatter, values, vectors, count, n_strong)
        else:
            values, axes = _tall_axes(matrix, values, vectors, count, n_strong)
    if n_components == "mle":
        # A constant feature would pass for a direction without noise.
        n_varying = np.count_nonzero(moments.scatter)
        n_components = likeliest_count(np.sort(values)[::-1][:n_varying], n_rows)
    if isinstance(n_components, int) and n_components < len(values):
        kept = np.argsort(-values, kind="stable")[:n_components]
        values, axes = values[kept], axes[kept]
    return described(values, axes, moments.scatter[0], n_rows)


def count_for_share(values: Array, wanted: float) -> int:
    """Return how many of these add up to more than `wanted`, or else how many there are."""
    return min(int(np.searchsorted(np.cumsum(values), wanted, "right")) + 1, len(values))


def described(values: Array, axes: Array, scatter: Array, n_rows: int) -> PrincipalComponents:
    """Return the attributes for some eigenpairs of ZᵀZ, whose diagonal is `scatter`."""
    count, total, divisor = len(values), float(scatter.sum()), max(n_rows - 1, 1)
    # The weak eigenvalues were found again, so their order may have changed.
    if (np.diff(values) > 0).any():
        order = np.argsort(-values, kind="stable")
        values, axes = values[order], axes[order]
    clear_constant_features(axes, values, scatter > 0)
    n_left, left = min(n_rows, len(scatter)) - count, max(total - float(values.sum()), 0)
    return PrincipalComponents(
        components_=flip_signs(axes),
        n_components_=count,
        singular_values_=np.sqrt(values),
        explained_variance_=values / divisor,
        explained_variance_ratio_=values / (total or 1),
        noise_variance_=left / divisor / n_left if n_left > 0 else 0.0,
    )


def _tall_axes(
    matrix: Array, values: Array, vectors: Array, count: int, n_strong: int
) -> tuple[Array, Array]:
    """Return `count` eigenpairs of ZᵀZ, with the weak ones found again in their own subspace.

    Features of very different scales then keep their digits.
    """
    floor, n_accurate = EIGENVALUE_ROUNDING**2 * len(matrix) * values[0], n_strong
    while n_accurate < count:
        weak = np.ascontiguousarray(vectors[n_accurate:])
        weak_values, rotation = leading_eigenpairs(weak @ matrix @ weak.T, len(weak))
        values[n_accurate:], vectors[n_accurate:] = weak_values, rotation @ weak
        # What is left at the size of rounding needs no more rotations.
        if weak_values[0] <= floor:
            break
        n_accurate += int(np.count_nonzero(weak_values > WEAK_EIGENVALUE * weak_values[0]))
    values, axes = values[:count].copy(), vectors[:count].copy()
    if count > n_strong:
        noise = EIGENVALUE_ROUNDING * (np.abs(axes) @ np.sqrt(matrix.diagonal())) ** 2
        values[values <= noise + floor] = 0
    return values, axes


def _wide_axes(
    scatter: Scatter, values: Array, vectors: Array, count: int, n_strong: int
) -> tuple[Array, Array]:
    """Return `count` eigenpairs of ZᵀZ, from those of ZZᵀ."""
    if count <= n_strong:
        return values[:count], scatter.times_z(vectors[:count] / np.sqrt(values[:count, None]))
    n_rows = len(vectors)
    coefficients = np.zeros((max(count, n_rows), n_rows))
    coefficients[:n_rows] = vectors
    coefficients[:n_strong] /= np.sqrt(values[:n_strong, None])
    axes = scatter.times_z(coefficients)
    strong, weak = axes[:n_strong], axes[n_strong:]
    # What the strong axes leave of the rows, without squaring it.
    weak -= (weak @ strong.T) @ strong
    _, singular, weak[:] = np.linalg.svd(weak, full_matrices=False)
    is_null = singular <= EIGENVALUE_ROUNDING * math.sqrt(n_rows * values[0])
    values[n_strong:] = np.where(is_null, 0, singular**2)
    # Any directions will do for no variance, if they are orthogonal to the others.
    weak[is_null] = np.random.default_rng(0).normal(size=(is_null.sum(), axes.shape[1]))
    for _ in range(2):
        weak -= (weak @ strong.T) @ strong
    weak[:] = np.linalg.qr(weak.T)[0].T
    return values[:count], axes if count == len(axes) else axes[:count].copy()
