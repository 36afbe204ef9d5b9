"""The LLVM code that moves vectors to and from arrays, for `simd`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .vector_type import VectorType, call_llvm, coerce, shuffle, type_suffix

INT32 = ir.IntType(32)


def address(context: Any, builder: Any, types_: Any, values: Any, span: Any = None) -> Any:
    """Emit the address of array[index], where `span` elements will be touched."""
    array_type, index_type = types_[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        parts = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    if span is not None and context.enable_boundscheck:
        last = builder.add(index[-1], builder.sub(span, span.type(1)))
        for checked in (index, [*index[:-1], last]):
            cgutils.get_item_pointer(context, builder, array_type, array, checked, boundscheck=True)
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def transfer(context: Any, builder: Any, signature: Any, values: Any, stored: Any = None) -> Any:
    """Emit a load, or a store of `stored`, for arguments (array, index, vector, count)."""
    array, _, vector, count_type = signature.args
    llvm_type = context.get_value_type(VectorType(array.dtype, vector.lanes))
    alignment = array.dtype.bitwidth // 8
    width = context.get_constant(types.intp, vector.lanes)

    def pointer(span: Any) -> Any:
        start = address(context, builder, signature.args, values, span)
        return builder.bitcast(start, llvm_type.as_pointer())

    def whole() -> Any:
        if stored is None:
            return builder.load(pointer(width), align=alignment)
        return builder.store(stored, pointer(width), align=alignment)

    def part(count: Any) -> Any:
        counter = VectorType(types.int32, vector.lanes)
        limit = coerce(context, builder, count, types.intp, counter)
        mask = builder.icmp_signed("<", limit.type(list(range(vector.lanes))), limit)
        where = [pointer(count), INT32(alignment), mask]
        form = f"{type_suffix(llvm_type)}.p0"
        if stored is None:
            return call_llvm(
                builder, f"llvm.masked.load.{form}", llvm_type, [*where, llvm_type(None)]
            )
        return call_llvm(builder, f"llvm.masked.store.{form}", ir.VoidType(), [stored, *where])

    if not isinstance(count_type, types.Integer):
        return whole()
    # Only the last step of a loop pays for the mask, which is slow before AVX-512.
    count = context.cast(builder, values[3], count_type, types.intp)
    outcomes = []
    with builder.if_else(builder.icmp_signed(">=", count, width), likely=True) as (fits, tail):
        with fits:
            outcomes.append((whole(), builder.block))
        with tail:
            outcomes.append((part(count), builder.block))
    if stored is not None:
        return None
    merged = builder.phi(llvm_type)
    for outcome in outcomes:
        merged.add_incoming(*outcome)
    return merged


def unzip(context: Any, builder: Any, signature: Any, values: Any) -> None:
    """Emit `simd.load_columns`, with a case of constant shuffles for each number of columns."""
    array_type, _, most, registers = signature.args
    vector = registers.dtype
    array = context.make_array(array_type)(context, builder, values[0])
    start = address(context, builder, signature.args, values)
    done = builder.append_basic_block()
    cases = builder.switch(builder.extract_value(array.shape, 1), done)
    for n_columns in range(1, most.literal_value + 1):
        builder.position_at_end(builder.append_basic_block())
        cases.add_case(n_columns, builder.block)
        rows_type = context.get_value_type(VectorType(array_type.dtype, n_columns * vector.lanes))
        rows = builder.load(
            builder.bitcast(start, rows_type.as_pointer()), align=array_type.dtype.bitwidth // 8
        )
        for column in range(n_columns):
            picks = list(range(column, rows_type.count, n_columns))
            source = VectorType(array_type.dtype, vector.lanes)
            found = coerce(context, builder, shuffle(builder, rows, rows, picks), source, vector)
            builder.store(found, builder.gep(values[3], [INT32(column)]))
        builder.branch(done)
    builder.position_at_end(done)
