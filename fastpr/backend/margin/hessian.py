"""Newton's equations for a linear machine: (diag(ridge) + scale * Aᵀ diag(C) A) step = target.

A is the *active* rows of the design matrix: those whose loss is curved at the present point.
"""

import contextlib

import numpy as np

from ..core.checks import Array, all_finite
from ..core.threads import check_cancelled
from .design import Design

# Up to this many columns the matrix is built and factored, which no scaling of them can slow.
MAX_FACTORED_COLUMNS = 2048
# Below this share of its diagonal value, a pivot has too few digits left.
MIN_PIVOT_SHARE = 1e-11
# So has a sum from which all but this share was taken off again.
MIN_REMAINING_SHARE = 1e-3
MAX_CONJUGATE_STEPS = 500
# By how much conjugate gradients cut the residual, for a rough step and for an exact one.
ROUGH_RESIDUAL, EXACT_RESIDUAL = 0.1, 1e-6
PRODUCTS_OVERFLOW = "the products of X's values overflow: scale X, or lower C"


class FactoredHessian:
    """Keeps the active rows' products, and adds or takes off those of the rows that change."""

    def __init__(self, design: Design, C: Array) -> None:
        self._design, self._C = design, C
        self._is_active = np.zeros(len(C), bool)
        self._products = np.zeros((design.n_columns,) * 2)
        self._peak = np.zeros(design.n_columns)

    def _products_of(self, mask: Array) -> Array | float:
        places = np.flatnonzero(mask)
        return self._design.subset(places).products(self._C[places]) if len(places) else 0.0

    def _update(self, is_active: Array) -> None:
        changed, self._is_active = is_active != self._is_active, is_active
        if np.count_nonzero(changed) < np.count_nonzero(is_active):
            self._products += self._products_of(changed & is_active)
            self._peak = np.maximum(self._peak, self._products.diagonal())
            self._products -= self._products_of(changed & ~is_active)
            # A column that no active row has is left with rounding, which the ridge outweighs.
            if (self._products.diagonal() + self._floor >= MIN_REMAINING_SHARE * self._peak).all():
                return
        self._products[:] = self._products_of(is_active)
        self._peak = self._products.diagonal().copy()

    def _factor(self, scale: float, ridge: Array) -> Array:
        """Return the lower triangle L for which the matrix is L Lᵀ."""
        matrix = scale * self._products
        matrix.flat[:: len(matrix) + 1] += ridge
        if not all_finite(matrix.diagonal()):
            raise ValueError(PRODUCTS_OVERFLOW)
        with contextlib.suppress(np.linalg.LinAlgError):
            lower = np.linalg.cholesky(matrix)
            if (np.square(lower.diagonal()) > MIN_PIVOT_SHARE * matrix.diagonal()).all():
                return lower
        # A QR decomposition of the rows themselves loses only half as many digits.
        places = np.flatnonzero(self._is_active)
        active, upper = self._design.subset(places), np.diag(np.sqrt(ridge))
        for block in active.product_blocks():
            rows = active.scaled(block, scale * self._C[places])
            upper = np.asarray(np.linalg.qr(np.vstack([rows, upper]), "r"))
        return upper.T

    def solve(
        self, is_active: Array, scale: float, ridge: Array, target: Array, exactly: bool
    ) -> tuple[Array, bool]:
        """Return the step, and whether it is exact."""
        from scipy.linalg.lapack import dpotrs

        self._floor = 1e6 * ridge / scale
        self._update(is_active)
        return dpotrs(self._factor(scale, ridge).T, target)[0], True


class ImplicitHessian:
    """Solves by conjugate gradients, with the diagonal as the preconditioner."""

    def __init__(self, design: Design, C: Array) -> None:
        self._design, self._C = design, C

    def solve(
        self, is_active: Array, scale: float, ridge: Array, target: Array, exactly: bool
    ) -> tuple[Array, bool]:
        """Return the step, and whether it is exact, which is tried only if asked for."""
        places = np.flatnonzero(is_active)
        active, factors = self._design.subset(places), scale * self._C[places]
        diagonal = active.column_squares(factors) + ridge
        if not all_finite(diagonal):
            raise ValueError(PRODUCTS_OVERFLOW)
        step, residual, direction = np.zeros(len(target)), target.copy(), target / diagonal
        size = residual @ direction
        enough = size * (EXACT_RESIDUAL if exactly else ROUGH_RESIDUAL) ** 2
        for _ in range(MAX_CONJUGATE_STEPS):
            if not size > enough:
                return step, exactly
            check_cancelled()
            product = active.transposed_times(factors * active.times(direction))
            product += ridge * direction
            length = size / (direction @ product)
            step += length * direction
            residual -= length * product
            scaled, previous = residual / diagonal, size
            size = residual @ scaled
            direction *= size / previous
            direction += scaled
        return step, False
