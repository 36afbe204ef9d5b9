"""Block Lanczos iteration: the leading eigenvectors of a matrix that is known by its products."""

from collections.abc import Callable

import numpy as np

from ..core.blocks import fold_blocks, split_rows
from ..core.checks import MIN_SCALE, Array
from ..core.threads import map_threads

EPSILON = float(np.finfo(np.float64).eps)
# Columns of the basis that a thread takes at a time.
BASIS_COLUMNS = 4096
# Among rows of length 1, a direction with a smaller square than this is lost in their products.
MIN_SQUARE = 1e-10


class Lanczos:
    """An orthonormal basis of a block Krylov space of A, and A within it.

    A is symmetric and has no negative eigenvalue, and `multiply` returns its argument's rows
    times A. With Q the first `size` rows of the basis and N the block after them,
    Q A = T Q + Cᵀ N. So the eigenpairs of T give those of A (Rayleigh and Ritz), and C gives
    their residuals at no cost. A full basis shrinks to its leading Ritz vectors, which is
    Wu and Simon's thick restart. The search is orthogonal to any `locked` rows.

    A block of b rows finds at most b eigenvectors of one eigenvalue. Hold BLAS to one thread.
    """

    def __init__(
        self,
        multiply: Callable[[Array], Array],
        start: Array,
        n_kept: int,
        max_size: int,
        locked: Array | None = None,
    ) -> None:
        self._multiply, self._n_kept, self._rng = multiply, n_kept, np.random.default_rng(0)
        self._locked = start[:0].copy() if locked is None else locked
        self._dimension = start.shape[1] - len(self._locked)
        self._basis = np.empty((min(max_size + len(start), self._dimension), start.shape[1]))
        self._max_size = max_size if len(self._basis) < self._dimension else self._dimension
        # The lower triangle of T, with C below it.
        self._projected = np.zeros((len(self._basis),) * 2)
        # The rows of the basis before this one are not coupled with N.
        self._first_coupled = self.size = 0
        self._width = self._append(start)
        self._pairs: tuple[Array, Array] | None = None

    @property
    def is_complete(self) -> bool:
        """Whether the basis spans everything, so that the Ritz pairs are exact."""
        return self._width == 0

    def step(self) -> None:
        """Multiply the next block, and add it to the basis."""
        if self.size + self._width > self._max_size:
            self._restart()
        block = slice(self.size, self.size + self._width)
        products = self._multiply(self._basis[block])
        if len(self._locked):
            remove_span(products, self._locked)
        terms = remove_span(products, self._basis[self._first_coupled : block.stop])
        self._projected[block, block] = terms[:, -self._width :]
        self._first_coupled, self.size, self._pairs = block.start, block.stop, None
        self._width = self._append(products)
        after = slice(self.size, self.size + self._width)
        self._projected[after, block] = inner_products(self._basis[after], products)

    def ritz_values(self) -> tuple[Array, Array]:
        """Return the Ritz values, falling, and the lengths of their vectors' residuals."""
        values, rotation = self._ritz_pairs()
        return np.maximum(values, 0), np.linalg.norm(self._coupling() @ rotation.T, axis=0)

    def ritz_vectors(self, count: int) -> Array:
        """Return the leading Ritz vectors, as rows."""
        return combine(self._ritz_pairs()[1][:count], self._basis[: self.size])

    def _ritz_pairs(self) -> tuple[Array, Array]:
        if self._pairs is None:
            values, vectors = np.linalg.eigh(self._projected[: self.size, : self.size])
            self._pairs = values[::-1], vectors.T[::-1].copy()
        return self._pairs

    def _coupling(self) -> Array:
        return self._projected[self.size : self.size + self._width, : self.size]

    def _restart(self) -> None:
        (values, rotation), kept = self._ritz_pairs(), self._n_kept
        basis, after = self._basis, slice(kept, kept + self._width)
        coupling = self._coupling() @ rotation[:kept].T
        combine(rotation[:kept], basis[: self.size], out=basis[:kept])
        basis[after] = basis[self.size : self.size + self._width]
        self._projected[:] = 0
        self._projected[:kept, :kept] = np.diag(values[:kept])
        self._projected[after, :kept] = coupling
        self._first_coupled, self.size = 0, kept

    def _append(self, directions: Array) -> int:
        """Put after the basis an orthonormal block that spans what these add. Return its width.

        Random directions make up for any that add nothing.
        """
        width = min(len(directions), self._dimension - self.size)
        if width == 0:
            return 0
        if width < len(directions):  # any will span the rest
            directions = self._rng.standard_normal((width, directions.shape[1]))
        block, least_square = _orthonormal(directions), 0.0
        # Where much cancels, another round removes the rounding errors that this magnifies.
        while least_square < 0.25:
            for earlier in (self._locked, self._basis[: self.size]):
                remove_span(block, earlier)
            squares, axes = np.linalg.eigh(inner_products(block, block))
            block = combine((axes / np.sqrt(np.maximum(squares, MIN_SQUARE))).T, block)
            n_lost, least_square = np.count_nonzero(squares < MIN_SQUARE), squares[0]
            if n_lost:
                block[:n_lost] = self._rng.standard_normal((n_lost, block.shape[1]))
                block = _orthonormal(block)
        self._basis[self.size : self.size + width] = block
        return width


def _strips(rows: Array) -> list[slice]:
    return split_rows(rows.shape[1], BASIS_COLUMNS)


def inner_products(rows: Array, others: Array) -> Array:
    """Return ``rows @ others.T`` for long rows."""
    return fold_blocks(lambda at: rows[:, at] @ others[:, at].T, _strips(rows), np.add)


def combine(coefficients: Array, rows: Array, out: Array | None = None) -> Array:
    """Return ``coefficients @ rows`` for long rows, which `out` may overwrite."""
    result = np.empty((len(coefficients), rows.shape[1])) if out is None else out
    map_threads(lambda at: np.matmul(coefficients, rows[:, at], out=result[:, at]), _strips(rows))
    return result


def remove_span(rows: Array, basis: Array) -> Array:
    """Subtract from `rows` their parts along an orthonormal basis, and return the coefficients."""
    if len(basis) == 0:
        return np.empty((len(rows), 0))
    terms = inner_products(rows, basis)

    def subtract(at: slice) -> None:
        rows[:, at] -= terms @ basis[:, at]

    map_threads(subtract, _strips(rows))
    return terms


def _orthonormal(rows: Array) -> Array:
    """Return as many nearly orthonormal rows, whose span holds these."""
    gram = inner_products(rows, rows)
    scale = 1 / np.sqrt(np.maximum(gram.diagonal(), MIN_SCALE))
    squares, axes = np.linalg.eigh(gram * scale * scale[:, None])
    if squares[0] > MIN_SQUARE:
        return combine((axes / np.sqrt(squares)).T * scale, rows)
    # Householder's reflections are slower, but lose no direction, however weak.
    return np.ascontiguousarray(np.linalg.qr(rows.T)[0].T)
