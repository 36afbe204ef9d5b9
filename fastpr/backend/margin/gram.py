"""A support vector machine's kernel matrix, a few rows at a time."""

import math
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ..._kernels.margin import gram as kernels
from ..._kernels.margin import multiclass as machines
from ..._kernels.simd.tiles import GROUP_SIZE, MAX_LANES, PANEL_BYTES
from ..core.arrays import csr_parts, dense_if_cheap
from ..core.blocks import split_rows
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    check_choice,
    check_integer,
    check_number,
    is_sparse,
    readonly,
)
from ..core.layout import WIDEST_PANEL, aligned_empty, padded, round_up
from ..core.moments import Moments
from ..core.threads import map_threads

Kernel = Literal["linear", "poly", "rbf", "sigmoid", "precomputed"]
KernelFunction = kernels.KernelFunction
LINEAR, GAUSSIAN, PRECOMPUTED = kernels.LINEAR, kernels.GAUSSIAN, -1
KERNELS = {
    "linear": LINEAR,
    "poly": kernels.POLYNOMIAL,
    "rbf": GAUSSIAN,
    "sigmoid": kernels.SIGMOID,
    "precomputed": PRECOMPUTED,
}

# Multiply-adds in a block that is worth waking a thread for.
BLOCK_WORK = 15_000_000
# A block of rows that is copied on its way stays in the second-level cache.
BLOCK_ELEMENTS = 60_000
# Smaller kernel matrices take no time in float64 either.
MIN_SINGLE_ROWS = 500
# Sparse rows that are at least this full are faster dense. Past a modest size, they
# are made so only if that takes little more memory than storing them by column would.
DENSE_ENOUGH, MODEST_CELLS = 0.08, 2**24


def check_kernel(kernel: object, gamma: object, coef0: object, degree: object) -> KernelFunction:
    """Return a kernel function as the compiled code takes it."""
    return (
        check_choice("kernel", kernel, KERNELS),
        check_number("gamma", gamma, 0),
        check_number("coef0", coef0),
        check_integer("degree", degree, 0),
    )


def dense_if_faster(X: Any) -> Any:
    """Return checked rows, made dense if they are sparse only in name."""
    if not is_sparse(X):
        return X
    return dense_if_cheap(X, max(min(X.nnz / DENSE_ENOUGH, MODEST_CELLS), 3 * X.nnz))


class Gram(Protocol):
    """The kernel matrix of one two-class problem."""

    dtype: np.dtype
    n_bytes: int  # of the memory that it holds

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        """Write the given rows to ``out[slots]``, which is a whole number of panels wide."""


class Frame(NamedTuple):
    """A kernel function, and how rows are laid out for it: (x - centre) * scale."""

    function: KernelFunction
    centre: Array
    scale: float
    dtype: np.dtype

    @classmethod
    def around(cls, function: KernelFunction, centre: Array, *, single: bool) -> "Frame":
        """Return a float64 frame, or a float32 one whose scale stands in for gamma."""
        scale, dtype = (math.sqrt(function[1]), FLOAT32) if single else (1.0, FLOAT64)
        return cls(function, padded(centre, MAX_LANES, FLOAT64), scale, dtype)

    def empty_panels(self, n_rows: int) -> Array:
        """Return room for some rows, across the lanes."""
        lanes = PANEL_BYTES // self.dtype.itemsize
        return aligned_empty((-(-n_rows // lanes), len(self.centre), lanes), self.dtype)

    def pack(self, X: Array, rows: Array, panels: Array) -> None:
        """Fill panels with X[rows], and any spare lanes with the last of them."""
        lanes = panels.shape[2]
        rows = rows.take(np.arange(len(panels) * lanes), mode="clip")
        step = BLOCK_ELEMENTS // (lanes * X.shape[1]) + 1
        for first in range(0, len(panels), step):
            block = X.take(rows[first * lanes : (first + step) * lanes], axis=0)
            kernels.pack_rows(block, self.centre, self.scale, panels[first : first + step])

    def groups(self, X: Array, rows: Array) -> Array:
        """Return X[rows] as the side of a tile that is broadcast."""
        groups = np.empty((-(-len(rows) // GROUP_SIZE), X.shape[1], GROUP_SIZE), self.dtype)
        step = 4 * BLOCK_ELEMENTS // (GROUP_SIZE * X.shape[1]) + 1

        def gather(first: int) -> None:
            members = rows[first * GROUP_SIZE : (first + step) * GROUP_SIZE]
            kernels.gather_groups(X, members, self.centre, self.scale, groups[first : first + step])

        map_threads(gather, range(0, len(groups), step))
        return groups


class DenseGram:
    """Keeps its rows packed if `spare_bytes` allows, and packs them for each use if not."""

    def __init__(self, X: Array, members: Array, frame: Frame, spare_bytes: float) -> None:
        self._X, self._members, self._frame, self.dtype = X, members, frame, frame.dtype
        self._panels, self.n_bytes = None, 0
        self._longest_block = int(min(spare_bytes / 64, BLOCK_ELEMENTS)) // X.shape[1]
        if len(members) * len(frame.centre) * self.dtype.itemsize <= spare_bytes:
            self._panels = frame.empty_panels(len(members))
            self.n_bytes, self._longest_block = self._panels.nbytes, len(members)
            blocks = split_rows(len(members), 10 * BLOCK_ELEMENTS // X.shape[1])
            map_threads(lambda block: frame.pack(X, members[block], self._part(block)), blocks)

    def _part(self, block: slice) -> Array:
        assert self._panels is not None
        lanes = self._panels.shape[2]
        return self._panels[block.start // lanes : -(-block.stop // lanes)]

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        frame, n_features = self._frame, self._X.shape[1]
        groups = frame.groups(self._X, self._members[rows])

        def fill_columns(block: slice) -> None:
            if self._panels is None:
                panels = frame.empty_panels(block.stop - block.start)
                frame.pack(self._X, self._members[block], panels)
            else:
                panels = self._part(block)
            kernels.gram_rows(frame.function, panels, groups, slots, out, block.start)

        block_rows = min(BLOCK_WORK // ((len(rows) + 8) * (n_features + 24)), self._longest_block)
        map_threads(fill_columns, split_rows(len(self._members), block_rows))


class SparseColumns(NamedTuple):
    """Sparse rows stored by column, and their squared lengths."""

    data: Array
    indices: Array
    indptr: Array
    squares: Array

    @classmethod
    @np.errstate(over="ignore")
    def of(cls, X: Any) -> "SparseColumns":
        """Turn a CSR array."""
        data, indices, indptr = csr_parts(X.tocsc())
        squares = np.bincount(indices, np.square(data, dtype=FLOAT64), X.shape[0])
        return cls(data, indices, indptr, readonly(squares, FLOAT64))

    def fill(self, function: KernelFunction, X: Any, rows: Array, out: Array, slots: Array) -> None:
        """Write K(X[rows], each of these rows) to out[slots]."""
        parts = (self.data, self.indices, self.indptr)
        kernels.sparse_rows(function, csr_parts(X), rows, parts, self.squares, slots, out)


class SparseGram:
    """Multiplies each wanted row with the columns in which it has entries."""

    dtype = FLOAT64

    def __init__(self, X: Any, members: Array, function: KernelFunction) -> None:
        self._X, self._members, self._function = X, members, function
        self._columns = SparseColumns.of(X if len(members) == X.shape[0] else X[members])
        self.n_bytes = sum(part.nbytes for part in self._columns)

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        def fill_rows(block: slice) -> None:
            self._columns.fill(
                self._function, self._X, self._members[rows[block]], out, slots[block]
            )

        step = BLOCK_WORK // (self.n_bytes + 1) + 4
        map_threads(fill_rows, [slice(first, first + step) for first in range(0, len(rows), step)])


class StoredGram:
    """Chunk of a matrix that is known whole."""

    dtype, n_bytes = FLOAT64, 0

    def __init__(self, K: Array, members: Array) -> None:
        self._K, self._members = K, members

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        kernels.stored_rows(self._K, self._members, readonly(rows), slots, out)


def shifted(X: Any, centre: Array) -> Any:
    """Return X - centre. Sparse rows stay sparse where the centre is 0."""
    if not centre.any():
        return X
    if not is_sparse(X):
        return X - centre
    return X - type(X)(centre[None])[np.zeros(X.shape[0], np.intp)]


class KernelMatrix:
    """The kernel matrix of checked, finite rows, which hands out its submatrices.

    The dual does not notice a shift of a linear kernel's rows, as sum(beta) = 0, and a
    Gaussian kernel does not change. So rows are centred wherever products would cancel.
    `allowed_error` is how far a kernel value may be off.
    """

    def __init__(
        self, X: Any, function: KernelFunction, moments: Moments, allowed_error: float
    ) -> None:
        if function[0] == PRECOMPUTED and X.shape[0] != X.shape[1]:
            raise ValueError(f"X must be square for a precomputed kernel, but has shape {X.shape}")
        self.X, self.function, self.n_bytes = X, function, 0
        self.whole = X if function[0] == PRECOMPUTED else None
        self.is_single = (
            function[0] == GAUSSIAN
            and not is_sparse(X)
            and len(X) >= MIN_SINGLE_ROWS
            and _single_error(function[1], moments) <= allowed_error
        )
        if is_sparse(X):
            is_full = (moments.lowest > 0) | (moments.highest < 0)
            self.centre = moments.mean * (is_full & (function[0] in (LINEAR, GAUSSIAN)))
            self._shifted = shifted(X, self.centre)
        else:
            self.centre = moments.mean * (function[0] == LINEAR or self.is_single)
            self._frame = Frame.around(function, self.centre, single=self.is_single)

    def part(self, members: Array, spare_bytes: float) -> Gram:
        """Return the matrix of some rows, given in rising order."""
        if self.whole is not None:
            return StoredGram(self.whole, members)
        if is_sparse(self.X):
            return SparseGram(self._shifted, members, self.function)
        return DenseGram(self.X, members, self._frame, spare_bytes)

    def keep_whole(self, spare_bytes: float) -> None:
        """Compute every value once, if they all fit."""
        rows = np.arange(self.X.shape[0])
        shape = (len(rows), round_up(len(rows), WIDEST_PANEL))
        if self.whole is None and math.prod(shape) * (4 if self.is_single else 8) <= spare_bytes:
            gram = self.part(rows, spare_bytes)
            whole = aligned_empty(shape, gram.dtype)
            for block in split_rows(len(rows), 256):
                gram.fill(rows[block], whole, rows[block])
            self.whole, self.n_bytes = readonly(whole), whole.nbytes

    @np.errstate(all="ignore")
    def hyperplanes(
        self, rows: Array, beta: Array, starts: Array, bias: Array
    ) -> tuple[Array, Array]:
        """Return the weights and biases of linear machines, for rows as they were given.

        Machine m has the entries of `rows` and `beta` from starts[m] on.
        """
        n_rows, n_features = self.X.shape
        weights = np.empty((len(bias), n_features), order="F")
        if is_sparse(self.X):
            combinations = type(self.X)((beta, rows, starts), (len(bias), n_rows))
            weights[:] = (combinations @ self._shifted).toarray()
        else:
            used = np.flatnonzero(np.bincount(rows))
            terms = (readonly(beta), readonly(used.searchsorted(rows), np.int32), readonly(starts))
            step = max(4 * BLOCK_ELEMENTS // (len(used) + 1), 16)
            for first in range(0, n_features, step):
                columns = slice(first, first + step)
                centred = self.X[used, columns] - self.centre[columns]
                part = np.empty((len(bias), centred.shape[1]))
                machines.weigh(centred, terms, readonly(np.zeros(len(bias))), part)
                weights[:, columns] = part
        return weights, bias - np.einsum("mj,j->m", weights, self.centre)


@np.errstate(all="ignore")
def _single_error(gamma: float, moments: Moments) -> float:
    """Return the typical error of a Gaussian kernel's values in float32.

    The sum and the exponential add a few roundings to those of the rows, which grow
    with their distance from the centre, measured in widths of the kernel.
    """
    reach = np.maximum(moments.highest - moments.mean, moments.mean - moments.lowest)
    return 2.0**-25 * (4 + math.sqrt(gamma * np.square(reach).sum()))
