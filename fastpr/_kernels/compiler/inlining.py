"""Helpers that exist only inside the kernels that call them.

As a function of its own, each helper would also be turned into machine code that
never runs, and once more for each constant that it is given.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import compiler, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from .pipeline import KernelCompiler, KernelLibrary


class _UnrunLibrary(KernelLibrary):
    """LLVM code to link into other libraries."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def _optimize_final_module(self) -> None:
        """Leave that to the kernel, where the helper's constant arguments are known."""


def define_inlined(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let kernels call a Python function, with positional arguments."""

    @functools.cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, options)
        flags.no_compile = flags.no_cpython_wrapper = flags.forceinline = True
        flags.enable_pyobject = False
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _UnrunLibrary(target.codegen(), function.__name__)
        return compiler.compile_extra(
            typing, target, function, arguments, None, flags, {}, library, KernelCompiler
        )

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else compiled(tuple(arguments)).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = compiled(signature.args)
        context.add_linking_libs([helper.library])
        return context.call_internal(builder, helper.fndesc, signature, values)
