"""An LLVM vector as a Numba type, with its width and its operators."""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, codegen, config, types
from numba.extending import lower_builtin, models, register_model, type_callable

_IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
_SQUARED_BYTES = """
define i32 @squared_length(<16 x i8> %bytes) {
  %wide = sext <16 x i8> %bytes to <16 x i32>
  %squares = mul <16 x i32> %wide, %wide
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
  ret i32 %sum
}"""


def _has_arm_dot(features: str) -> bool:
    """LLVM does not list the dot product among a host's features, so see if it emits one."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    machine = binding.Target.from_default_triple().create_target_machine(name, features)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_SQUARED_BYTES))


def _target_features() -> frozenset[str]:
    features = config.CPU_FEATURES
    if features is None:
        features = codegen.get_host_cpu_features()
    implied = ["+dotprod"] if _IS_ARM and _has_arm_dot(features) else []
    return frozenset(features.split(",") + implied)


FEATURES = _target_features()


def _register_file() -> tuple[int, int]:
    """Return the size in bytes and the number of the target's vector registers."""
    if "+avx512f" in FEATURES:
        return 64, 32
    if "+avx" in FEATURES:
        return 32, 16
    return 16, 32 if _IS_ARM else 16


REGISTER_BYTES, REGISTER_COUNT = _register_file()


class VectorType(types.Type):
    """`lanes` numbers of one type. LLVM spreads wide ones over several registers."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(name=f"Vector({dtype} x {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    """Emit the vector of the given lanes of two vectors laid end to end."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def coerce(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    """Emit `value` as a `target`: a scalar fills every lane, a vector is converted."""
    llvm_type = context.get_value_type(target)
    if not isinstance(source, VectorType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(llvm_type(ir.Undefined), scalar, ir.IntType(32)(0))
        return shuffle(builder, first, first, [0] * target.lanes)
    if source.dtype == target.dtype:
        return value
    widens = source.dtype.bitwidth < target.dtype.bitwidth
    if isinstance(source.dtype, types.Float) and isinstance(target.dtype, types.Float):
        return (builder.fpext if widens else builder.fptrunc)(value, llvm_type)
    if isinstance(target.dtype, types.Float):
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(value, llvm_type)
    if isinstance(source.dtype, types.Float):
        return builder.fptosi(value, llvm_type)
    return (builder.sext if widens else builder.trunc)(value, llvm_type)


def coerce_all(context: Any, builder: Any, values: Any, sources: Any) -> list[Any]:
    """Emit each operand as the type of the first vector among them."""
    target = first_vector(*sources)
    return [coerce(context, builder, *pair, target) for pair in zip(values, sources, strict=True)]


def first_vector(*operands: Any) -> Any:
    """Return the first vector among some Numba types, or None."""
    return next((operand for operand in operands if isinstance(operand, VectorType)), None)


def call_llvm(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    """Emit a call to one of LLVM's own functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def type_suffix(vector: Any) -> str:
    """Return the suffix by which LLVM tells apart a function's vector forms."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _define_operator(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    @type_callable(function)
    def typing(_context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            vector = first_vector(left, right)
            return VectorType(types.boolean, vector.lanes) if vector and compares else vector

        return typer

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, types.Number, VectorType)
    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *coerce_all(context, builder, arguments, signature.args))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        name = on_integers if isinstance(left.type.element, ir.IntType) else on_floats
        return getattr(builder, name)(left, right)

    return emit


for _name, _emit in {
    "add": _arithmetic("fadd", "add"),
    "sub": _arithmetic("fsub", "sub"),
    "mul": _arithmetic("fmul", "mul"),
    "truediv": ir.IRBuilder.fdiv,
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _emit)
    _define_operator(getattr(operator, f"__i{_name}__"), _emit)

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), compares=True)
