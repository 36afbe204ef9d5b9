"""Products of 8- and 16-bit integers, which int32 lanes hold four or two at a time.

The products of bytes have a form for each kind of CPU. All are exact, for bytes of a magnitude
up to BYTE_LEVELS.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from .. import simd
from ..compiler.jit import Array, inline
from . import intrinsic
from .tiles import PANEL_REGISTERS
from .vector_type import FEATURES, REGISTER_BYTES, REGISTER_COUNT, call_llvm, coerce_all, shuffle


def _cast(builder: Any, vector: Any, bits: int) -> Any:
    count = vector.type.count * vector.type.element.width // bits
    return builder.bitcast(vector, ir.VectorType(ir.IntType(bits), count))


def _filled(like: Any, value: int) -> Any:
    return like.type([value] * like.type.count)


def _halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    """Emit the low and the high half of each lane, with their signs."""
    half = _filled(vector, vector.type.element.width // 2)
    return builder.ashr(builder.shl(vector, half), half), builder.ashr(vector, half)


def _vnni(builder: Any, sums: Any, *pairs: Any) -> Any:
    for pair in zip(pairs[::2], pairs[1::2], strict=True):
        name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
        sums = call_llvm(builder, name, sums.type, [sums, *pair])
    return sums


def _arm_dot(builder: Any, sums: Any, *pairs: Any) -> Any:
    for x, w in zip(pairs[::2], pairs[1::2], strict=True):
        operands = [sums, _cast(builder, x, 8), _cast(builder, w, 8)]
        sums = call_llvm(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, operands)
    return sums


def _multiply_add(builder: Any, name: str, left: Any, right: Any) -> Any:
    """Emit an x86 instruction that adds neighbouring products into lanes twice as wide."""
    count, bits = left.type.count, left.type.element.width
    family = {128: "sse2.{}", 256: "avx2.{}", 512: "avx512.{}.512"}[count * bits]
    name = {"pmadd.ub.sw": "pmaddubs.w", "pmadd.wd": "pmaddw.d"}[name] if "512" in family else name
    result = ir.VectorType(ir.IntType(2 * bits), count // 2)
    return call_llvm(builder, f"llvm.x86.{family.format(name)}", result, [left, right])


def _avx2(builder: Any, sums: Any, *pairs: Any) -> Any:
    # Four products of 7-bit numbers fit in 16 bits, so two steps share one widening.
    x0, w0, x1, w1 = (_cast(builder, operand, 8) for operand in pairs)
    both = builder.add(*(_multiply_add(builder, "pmadd.ub.sw", *p) for p in ((x0, w0), (x1, w1))))
    return builder.add(sums, _multiply_add(builder, "pmadd.wd", both, _filled(both, 1)))


def _generic(builder: Any, sums: Any, *pairs: Any) -> Any:
    x0, w0, x1, w1 = (_halves(builder, _cast(builder, operand, 16)) for operand in pairs)
    products = [builder.mul(x, w) for x, w in zip(x0 + x1, w0 + w1, strict=True)]
    low, high = _halves(builder, _cast(builder, functools.reduce(builder.add, products), 32))
    return builder.add(sums, builder.add(low, high))


class ByteForm(NamedTuple):
    """One way to multiply bytes."""

    emit: Callable[..., Any]
    lanes: int  # of one instruction
    levels: int
    offset: int  # makes the left bytes unsigned, where they must be
    speed: float  # as a multiple of the float32 tile's


def _byte_form() -> ByteForm:
    if "+avx512vnni" in FEATURES and REGISTER_BYTES == 64:
        return ByteForm(_vnni, 16, 127, 128, 4)
    if "+avxvnni" in FEATURES:
        return ByteForm(_vnni, 8, 127, 128, 4)
    if "+avx2" in FEATURES:
        return ByteForm(_avx2, 16 if "+avx512bw" in FEATURES else 8, 63, 64, 2.4)
    if "+dotprod" in FEATURES:
        return ByteForm(_arm_dot, 4, 127, 0, 4)
    return ByteForm(_generic, 4, 63, 0, 1)


BYTE_FORM = _byte_form()
BYTE_LEVELS, BYTE_OFFSET = BYTE_FORM.levels, BYTE_FORM.offset
# A step holds twice the panel's vectors and broadcasts of the float tile.
BYTE_GROUP_SIZE = 8 if REGISTER_COUNT == 32 else 4


def _by_instruction(builder: Any, emit: Callable[..., Any], operands: list[Any]) -> Any:
    """Emit an operation on vectors that may be wider than its instruction."""
    count = operands[0].type.count
    if count == BYTE_FORM.lanes:
        return emit(builder, *operands)
    low, high = (
        _by_instruction(builder, emit, [shuffle(builder, v, v, list(part)) for v in operands])
        for part in (range(count // 2), range(count // 2, count))
    )
    return shuffle(builder, low, high, list(range(count)))


@intrinsic
def offset_bytes(_typing: Any, vector: Any) -> Any:
    """Each byte plus BYTE_OFFSET, as `dot_bytes` wants its left operands."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        signed = _cast(builder, values[0], 8)
        return _cast(builder, builder.sub(signed, _filled(signed, -BYTE_OFFSET)), 32)

    return vector(vector), emit


@intrinsic
def dot_bytes(_typing: Any, sums: Any, x0: Any, w0: Any, x1: Any, w1: Any) -> Any:
    """Each lane of `sums` plus the products of its four bytes in x0 and w0, and in x1 and w1."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = coerce_all(context, builder, values, signature.args)
        return _by_instruction(builder, BYTE_FORM.emit, operands)

    return sums(sums, x0, w0, x1, w1), emit


def _word_products(builder: Any, x: Any, w: Any) -> Any:
    if "+avx2" in FEATURES:
        return _multiply_add(builder, "pmadd.wd", _cast(builder, x, 16), _cast(builder, w, 16))
    return builder.add(*map(builder.mul, _halves(builder, x), _halves(builder, w)))


@intrinsic
def dot_words(_typing: Any, x: Any, w: Any) -> Any:
    """The sum of the products of each lane's two 16-bit integers."""
    return x(x, w), lambda _c, b, _s, values: _by_instruction(b, _word_products, list(values))


@inline
def accumulate_byte_tile(panel: Array, groups: Array, group: int, sums: Any) -> None:
    """Add to each of BYTE_GROUP_SIZE `sums` the products of the panel with one member.

    Both hold four features in each int32, and the panel's come from `offset_bytes`.
    `groups` has the shape (n_groups, an even number of int32, BYTE_GROUP_SIZE).
    """
    like = simd.zeros(panel, PANEL_REGISTERS)
    members = groups[group]
    for pair in range(members.shape[0] // 2):
        at = 2 * pair
        x0, x1 = simd.load(panel, (at, 0), like), simd.load(panel, (at + 1, 0), like)
        for member in range(BYTE_GROUP_SIZE):
            w0, w1 = members[at, member], members[at + 1, member]
            sums[member] = dot_bytes(sums[member], x0, w0, x1, w1)
