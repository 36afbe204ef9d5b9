"""Products of 8- and 16-bit integers, which int32 lanes hold four or two at a time.

The products of bytes have a form for each kind of CPU. All are exact, for bytes of a magnitude
up to BYTE_LEVELS. Without a dot product instruction, each lane keeps two 16-bit sums through a run
of bytes, which takes a third fewer multiplications than widening as they come. The sums may wrap on
the way, and end right if the bytes that go into each are no longer, as a vector, than BYTE_LENGTH.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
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


def _vnni(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return call_llvm(builder, name, sums.type, [sums, w, x])


def _arm_dot(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    operands = [sums, _cast(builder, x, 8), _cast(builder, w, 8)]
    return call_llvm(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, operands)


def _multiply_add(builder: Any, name: str, left: Any, right: Any) -> Any:
    """Emit an x86 instruction that adds neighbouring products into lanes twice as wide."""
    count, bits = left.type.count, left.type.element.width
    family = {128: "sse2.{}", 256: "avx2.{}", 512: "avx512.{}.512"}[count * bits]
    name = {"pmadd.ub.sw": "pmaddubs.w", "pmadd.wd": "pmaddw.d"}[name] if "512" in family else name
    result = ir.VectorType(ir.IntType(2 * bits), count // 2)
    return call_llvm(builder, f"llvm.x86.{family.format(name)}", result, [left, right])


def _avx2(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    products = _multiply_add(builder, "pmadd.ub.sw", _cast(builder, w, 8), _cast(builder, x, 8))
    return _cast(builder, builder.add(_cast(builder, sums, 16), products), 32)


def _generic(builder: Any, sums: Any, x: Any, w: Any) -> Any:
    halves = (_halves(builder, _cast(builder, operand, 16)) for operand in (x, w))
    products = builder.add(*map(builder.mul, *halves))
    return _cast(builder, builder.add(_cast(builder, sums, 16), products), 32)


class ByteForm(NamedTuple):
    """One way to multiply bytes."""

    emit: Callable[..., Any]
    lanes: int  # of one instruction
    levels: int
    offset: int  # makes the right bytes unsigned, where they must be
    sum_bits: int
    speed: float  # as a multiple of the float32 tile's


def _byte_form() -> ByteForm:
    if "+avx512vnni" in FEATURES and REGISTER_BYTES == 64:
        return ByteForm(_vnni, 16, 127, 128, 32, 4)
    if "+avxvnni" in FEATURES:
        return ByteForm(_vnni, 8, 127, 128, 32, 4)
    if "+avx2" in FEATURES:
        return ByteForm(_avx2, 16 if "+avx512bw" in FEATURES else 8, 63, 64, 16, 3.3)
    if "+dotprod" in FEATURES:
        return ByteForm(_arm_dot, 4, 127, 0, 32, 4)
    return ByteForm(_generic, 4, 63, 0, 16, 1.2)


BYTE_FORM = _byte_form()
BYTE_LEVELS, BYTE_OFFSET = BYTE_FORM.levels, BYTE_FORM.offset
# The int32 that 16-bit sums run through. Of their bytes, each sum takes half.
SHORT_SUMS, BYTE_RUN_WORDS, BYTE_LENGTH = BYTE_FORM.sum_bits == 16, 8, 181
_OFFSET_WORD = int(np.full(4, BYTE_OFFSET, np.uint8).view(np.int32)[0])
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
def _dot_bytes(_typing: Any, sums: Any, x: Any, w: Any) -> Any:
    """The sums of each lane plus the products of its four bytes in x and w."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = coerce_all(context, builder, values, signature.args)
        return _by_instruction(builder, BYTE_FORM.emit, operands)

    return sums(sums, x, w), emit


@intrinsic
def _negated(_typing: Any, sums: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        own = _cast(builder, values[0], BYTE_FORM.sum_bits)
        return _cast(builder, builder.sub(_filled(own, 0), own), 32)

    return sums(sums), emit


def _word_products(builder: Any, x: Any, w: Any) -> Any:
    if "+avx2" in FEATURES:
        return _multiply_add(builder, "pmadd.wd", _cast(builder, x, 16), _cast(builder, w, 16))
    return builder.add(*map(builder.mul, _halves(builder, x), _halves(builder, w)))


@intrinsic
def dot_words(_typing: Any, x: Any, w: Any) -> Any:
    """The sum of the products of each lane's two 16-bit integers."""
    return x(x, w), lambda _c, b, _s, values: _by_instruction(b, _word_products, list(values))


@inline
def _runs(groups: Array) -> tuple[int, int]:
    """Return the number and the length of the runs."""
    n_words = groups.shape[1]
    return (n_words // BYTE_RUN_WORDS, BYTE_RUN_WORDS) if SHORT_SUMS else (1, n_words)


@inline
def write_starts(panel: Array, groups: Array, starts: Array) -> None:
    """Write for each run of the panel the sums that cancel the groups' BYTE_OFFSET."""
    zero, (n_runs, length) = simd.zeros(panel, PANEL_REGISTERS), _runs(groups)
    for run in range(n_runs):
        sums = zero
        for word in range(length):
            sums = _dot_bytes(sums, simd.load(panel, (run * length + word, 0), zero), _OFFSET_WORD)
        simd.store(starts, (run, 0), _negated(sums))


@inline
def byte_tile(panel: Array, starts: Array, groups: Array, group: int, sums: Any) -> None:
    """Set each of BYTE_GROUP_SIZE `sums` to the products of the panel with one member.

    Both hold four features in each int32, and the members' have BYTE_OFFSET added.
    `groups` has the shape (n_groups, a multiple of BYTE_RUN_WORDS, BYTE_GROUP_SIZE).
    """
    zero, (n_runs, length) = simd.zeros(panel, PANEL_REGISTERS), _runs(groups)
    members, parts = groups[group], simd.registers(BYTE_GROUP_SIZE, zero)
    ones = simd.splat(0x10001, zero)
    for member in range(BYTE_GROUP_SIZE):
        sums[member] = zero
    for run in range(n_runs):
        for member in range(BYTE_GROUP_SIZE):
            parts[member] = simd.load(starts, (run, 0), zero)
        for word in range(length):
            at = np.uintp(run * length + word)
            x = simd.load(panel, (at, 0), zero)
            for member in range(BYTE_GROUP_SIZE):
                parts[member] = _dot_bytes(parts[member], x, members[at, member])
        for member in range(BYTE_GROUP_SIZE):
            sums[member] += dot_words(parts[member], ones) if SHORT_SUMS else parts[member]
