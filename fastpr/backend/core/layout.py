"""Arrays laid out as the vector kernels want them."""

import ctypes
import math

import numpy as np
from numpy.typing import DTypeLike

from ..._kernels.simd import CACHE_LINE_BYTES
from ..._kernels.simd.tiles import GROUP_SIZE, MAX_LANES, PANEL_BYTES
from ..._kernels.simd.vector_math import ceil_div
from ..._kernels.simd.vector_type import REGISTER_BYTES
from .checks import Array

DOUBLE_LANES = REGISTER_BYTES // 8
# Rows in a panel of `simd.tiles`, on the CPU with the most.
WIDEST_PANEL = 32


def round_up(count: int, multiple: int) -> int:
    """Return the least multiple of `multiple` that is at least `count`."""
    return ceil_div(count, multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + CACHE_LINE_BYTES, np.uint8)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))  # quicker than memory.ctypes
    return np.ndarray(shape, dtype, memory, -start % CACHE_LINE_BYTES)


def padded(values: Array, multiple: int, dtype: DTypeLike, fill: float = 0.0) -> Array:
    """Return an aligned copy whose last axis is filled up to a multiple."""
    length = values.shape[-1]
    copy = aligned_empty((*values.shape[:-1], round_up(length, multiple)), dtype)
    copy[..., :length] = values
    copy[..., length:] = fill
    return copy


def in_groups(rows: Array, dtype: DTypeLike, size: int = GROUP_SIZE) -> Array:
    """Return rows as (n_groups, n_features, size), the last padded with zeros."""
    n_full, n_left = divmod(len(rows), size)
    n_features = rows.shape[1]
    groups = aligned_empty((n_full + bool(n_left), n_features, size), dtype)
    members = groups.transpose(0, 2, 1)
    members[:n_full] = rows[: n_full * size].reshape(n_full, size, n_features)
    if n_left:
        groups[-1] = 0
        members[-1, :n_left] = rows[n_full * size :]
    return groups


def empty_panel(n_features: int, dtype: DTypeLike) -> Array:
    """Return the scratch space of `tiles.pack_panel`."""
    lanes = PANEL_BYTES // np.dtype(dtype).itemsize
    return aligned_empty((round_up(n_features, MAX_LANES), lanes), dtype)
