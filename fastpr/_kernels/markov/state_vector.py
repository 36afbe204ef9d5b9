"""Vectors with a hidden state in each lane, and the padding of arrays to whole vectors."""

import math
from typing import Any

from llvmlite import ir
from numba.core import types

from ..compiler.jit import Array, inline, jit
from ..simd import Vector, intrinsic
from ..simd.vector_memory import address
from ..simd.vector_type import REGISTER_BYTES, REGISTER_COUNT, VectorType

MANTISSA_BITS = 52
EXPONENT_BIAS = 1023

# A tuple's length is part of its type, so each length compiles a kernel of that many lanes.
Width = tuple[int, ...]
# Four sums of this many lanes fill half of the registers. Any narrower width holds all states.
MAX_STATE_LANES = max(REGISTER_BYTES // 8 * REGISTER_COUNT // 8, 8)


@intrinsic
def doubles(_typing: Any, width: Any) -> Any:
    """Float64 zeros, in as many lanes as the tuple `width` has items."""
    vector = VectorType(types.float64, len(width))
    return vector(width), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def element(_typing: Any, array: Any, index: Any) -> Any:
    """The value of array[index], without the test for a negative index that Numba adds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        one = context.get_constant(types.intp, 1)
        return builder.load(address(context, builder, signature.args, values, one))

    return array.dtype(array, index), emit


@intrinsic
def lane(_typing: Any, vector: Any, index: Any) -> Any:
    """The value of one lane. It is fast if unrolling makes `index` a constant."""
    return vector.dtype(vector, index), lambda _, builder, __, v: builder.extract_element(*v)


@inline
def known(width: Width, count: int) -> int:
    """Return a padded count of states, as a constant if one vector holds them all."""
    return len(width) if len(width) < MAX_STATE_LANES else count


@inline
def state_value(width: Width, rows: Array, row: int, held: Vector, state: int) -> float:
    """Return rows[row, state], from the vector last stored there if that is the whole row.

    A trip through memory would lengthen the chain of dependent steps by half.
    """
    return lane(held, state) if len(width) < MAX_STATE_LANES else element(rows, (row, state))


@intrinsic
def split_exponent(_typing: Any, vector: Any) -> Any:
    """Mantissas in [1, 2) and exponents of float64 lanes. Zero gives (1, -1023)."""
    integers = ir.VectorType(ir.IntType(64), vector.lanes)
    pair = types.UniTuple(vector, 2)

    def each(number: int) -> Any:
        return integers([number] * vector.lanes)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        floats, bits = values[0].type, builder.bitcast(values[0], integers)
        fraction = builder.and_(bits, each(2**MANTISSA_BITS - 1))
        mantissa = builder.or_(fraction, each(EXPONENT_BIAS << MANTISSA_BITS))
        exponent = builder.sub(builder.lshr(bits, each(MANTISSA_BITS)), each(EXPONENT_BIAS))
        # Before AVX-512 only 32-bit integers convert in one instruction.
        narrow = builder.trunc(exponent, ir.VectorType(ir.IntType(32), vector.lanes))
        halves = [builder.bitcast(mantissa, floats), builder.sitofp(narrow, floats)]
        return context.make_tuple(builder, pair, halves)

    return pair(vector), emit


@jit
def pad(values: Array, transposed: bool, logs: bool, fill: float, out: Array) -> None:
    """Set the top left of `out` to a matrix, or its transpose or `logs`, and `fill` the rest."""
    n_rows = values.shape[1] if transposed else len(values)
    n_columns = len(values) if transposed else values.shape[1]
    for row in range(len(out)):
        for column in range(out.shape[1]):
            value = fill
            if row < n_rows and column < n_columns:
                value = element(values, (column, row) if transposed else (row, column))
                value = math.log(value) if logs else value
            out[row, column] = value
