"""Explicit SIMD for kernels, as wide as the CPU that compiles them.

A kernel makes a vector with `zeros` and hands it to `load` as the pattern to
follow, so one source serves every width and dtype. Float vectors have
``+ - * /`` and comparisons; a scalar operand stands for itself in every lane.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic as numba_intrinsic

from .vector_memory import INT32, address, transfer, unzip
from .vector_type import (
    REGISTER_BYTES,
    VectorType,
    call_llvm,
    coerce,
    coerce_all,
    first_vector,
    shuffle,
    type_suffix,
)

Vector = Any
CACHE_LINE_BYTES = 64


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Define a primitive whose first argument, the typing context, callers omit."""
    return numba_intrinsic(prefer_literal=True)(definition)


def _dtype(source: Any) -> Any:
    return source.instance_type if isinstance(source, types.NumberClass) else source.dtype


@intrinsic
def zeros(_typing: Any, dtype: Any, registers: Any) -> Any:
    """Zeros that fill a constant number of registers. `dtype` may be an array."""
    if not isinstance(registers, types.IntegerLiteral):
        return None
    element = _dtype(dtype)
    vector = VectorType(element, registers.literal_value * REGISTER_BYTES * 8 // element.bitwidth)
    return vector(dtype, registers), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def convert(_typing: Any, vector: Any, dtype: Any) -> Any:
    """The same lanes in another dtype, which may be given as an array or a vector."""
    result = VectorType(_dtype(dtype), vector.lanes)
    return result(vector, dtype), lambda c, b, _, values: coerce(c, b, values[0], vector, result)


@intrinsic
def splat(_typing: Any, scalar: Any, like: Any) -> Any:
    """A vector like `like` with `scalar` in every lane."""
    return like(scalar, like), lambda c, b, _, values: coerce(c, b, values[0], scalar, like)


@intrinsic
def lanes(_typing: Any, vector: Any) -> Any:
    """The number of lanes, a constant."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def lane_numbers(_typing: Any, like: Any) -> Any:
    """The vector 0, 1, 2, ..."""
    numbers = list(range(like.lanes))
    return like(like), lambda context, *_: context.get_value_type(like)(numbers)


@intrinsic
def load(_typing: Any, array: Any, index: Any, like: Any, count: Any = None) -> Any:
    """The elements from array[index] on, converted to a vector like `like`.

    Given a positive `count`, no more are read, and the other lanes are zero.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = transfer(context, builder, signature, values)
        return coerce(context, builder, loaded, VectorType(array.dtype, like.lanes), like)

    return like(array, index, like, count or types.none), emit


@intrinsic
def load_columns(_typing: Any, matrix: Any, index: Any, most: Any, columns: Any) -> Any:
    """Give `registers` a column each of the rows from matrix[index] on, a row to a lane.

    The matrix is C-ordered, and has no more columns than the constant `most`.
    """
    if not isinstance(most, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unzip(context, builder, signature, values)
        return context.get_dummy_value()

    return types.none(matrix, index, most, columns), emit


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any, count: Any = None) -> Any:
    """Write the lanes, or at most a positive `count` of them, from array[index] on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = coerce(context, builder, values[2], vector, VectorType(array.dtype, vector.lanes))
        transfer(context, builder, signature, values, stored)
        return context.get_dummy_value()

    return types.none(array, index, vector, count or types.none), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache. Harmless out of bounds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        line = builder.bitcast(address(context, builder, signature.args, values), cgutils.voidptr_t)
        for_reading, keep_close, as_data = INT32(0), INT32(3), INT32(1)
        call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), [line, for_reading, keep_close, as_data]
        )
        return context.get_dummy_value()

    return types.none(array, index), emit


@intrinsic
def line_length(_typing: Any, array: Any) -> Any:
    """The elements in a cache line. Unlike one found from `itemsize`, it is a constant."""
    count = CACHE_LINE_BYTES * 8 // array.dtype.bitwidth
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def registers(_typing: Any, count: Any, like: Any) -> Any:
    """Room for a constant number of vectors, to index like a list.

    They stay in registers if every loop over them has a constant length.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_value_type(like)
        room = cgutils.alloca_once(builder, ir.ArrayType(element, count.literal_value))
        return builder.bitcast(room, element.as_pointer())

    return types.CPointer(like)(count, like), emit


@intrinsic
def transpose(_typing: Any, square: Any) -> Any:
    """Transpose in place as many `registers` as they have lanes."""
    size = square.dtype.lanes
    half = size // 2

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        slots = [builder.gep(values[0], [INT32(row)]) for row in range(size)]
        rows = [builder.load(slot) for slot in slots]
        # log2(size) perfect shuffles of the rows make a transpose.
        weave = [lane // 2 + lane % 2 * size for lane in range(2 * size)]
        for _ in range(size.bit_length() - 1):
            rows = [
                shuffle(builder, rows[row], rows[row + half], picks)
                for row in range(half)
                for picks in (weave[:size], weave[size:])
            ]
        for row, slot in zip(rows, slots, strict=True):
            builder.store(row, slot)
        return context.get_dummy_value()

    return types.none(square), emit


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """Type and emit an operation on operands that are vectors or scalars."""
    signature = first_vector(*operands)(*operands)
    return signature, lambda c, b, _, values: emit(b, *coerce_all(c, b, values, operands))


def _llvm_math(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        vector = operands[0].type
        return call_llvm(builder, f"llvm.{name}.{type_suffix(vector)}", vector, list(operands))

    return emit


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def fma(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Left * right + addend, in one instruction where the CPU has it."""
    return _lanewise(_llvm_math("fmuladd"), left, right, addend)


@intrinsic
def absolute(_typing: Any, vector: Any) -> Any:
    """The magnitude of each lane."""
    return _lanewise(_llvm_math("fabs"), vector)


@intrinsic
def sqrt(_typing: Any, vector: Any) -> Any:
    """The square root of each lane."""
    return _lanewise(_llvm_math("sqrt"), vector)


@intrinsic
def minimum(_typing: Any, left: Any, right: Any) -> Any:
    """The smaller of each pair of lanes; `right` if either is NaN."""
    return _lanewise(_smaller, left, right)


@intrinsic
def maximum(_typing: Any, left: Any, right: Any) -> Any:
    """The larger of each pair of lanes; `right` if either is NaN."""
    return _lanewise(_larger, left, right)


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `mask` holds, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = coerce_all(context, builder, values[1:], signature.args[1:])
        return builder.select(values[0], *options)

    return first_vector(chosen, otherwise)(mask, chosen, otherwise), emit


@intrinsic
def shift_into_exponent(_typing: Any, vector: Any) -> Any:
    """The floats whose exponent bits are the lowest bits of these floats."""
    bits = vector.dtype.bitwidth
    integers = ir.VectorType(ir.IntType(bits), vector.lanes)
    mantissa_bits = integers([{32: 23, 64: 52}[bits]] * vector.lanes)

    def emit(builder: Any, value: Any) -> Any:
        return builder.bitcast(
            builder.shl(builder.bitcast(value, integers), mantissa_bits), value.type
        )

    return _lanewise(emit, vector)


def _reduction(combine: Callable[..., Any], vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            low = shuffle(builder, value, value, list(range(half)))
            high = shuffle(builder, value, value, list(range(half, 2 * half)))
            value = combine(builder, low, high)
        return builder.extract_element(value, INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _reduction(
        ir.IRBuilder.add if vector.dtype in types.integer_domain else ir.IRBuilder.fadd, vector
    )


@intrinsic
def totals(_typing: Any, square: Any) -> Any:
    """The vector of the `total` of each of as many `registers` as they have lanes."""
    size = square.dtype.lanes
    evens, odds = list(range(0, 2 * size, 2)), list(range(1, 2 * size, 2))

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        rows = [builder.load(builder.gep(values[0], [INT32(row)])) for row in range(size)]
        while len(rows) > 1:
            rows = [
                builder.fadd(shuffle(builder, *pair, evens), shuffle(builder, *pair, odds))
                for pair in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows[0]

    return square.dtype(square), emit


@intrinsic
def smallest(_typing: Any, vector: Any) -> Any:
    """The smallest lane."""
    return _reduction(_smaller, vector)


@intrinsic
def largest(_typing: Any, vector: Any) -> Any:
    """The largest lane."""
    return _reduction(_larger, vector)


def _mask_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@intrinsic
def count_true(_typing: Any, mask: Any) -> Any:
    """The number of lanes in which a comparison holds."""
    return types.int64(mask), lambda _c, b, _s, values: b.ctpop(_mask_bits(b, values[0]))


@intrinsic
def bits(_typing: Any, mask: Any) -> Any:
    """An integer with a bit set for each lane in which a comparison holds."""
    return types.int64(mask), lambda _c, b, _s, values: _mask_bits(b, values[0])


@intrinsic
def lowest_bit(_typing: Any, integer: Any) -> Any:
    """The place of the lowest bit that is set."""
    return integer(integer), lambda _c, b, _s, values: b.cttz(values[0], cgutils.false_bit)
