"""Numba's pipeline without the steps that serve only code that allocates."""

from typing import Any

from numba.core import codegen, compiler, typed_passes, untyped_passes

# For closures, `with` blocks and array expressions.
_UNUSED_PASSES = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.WithLifting,
    typed_passes.NopythonRewrites,
)


class KernelLibrary(codegen.JITCodeLibrary):
    """LLVM code that is optimised once. Numba's two earlier rounds prune reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class KernelCompiler(compiler.CompilerBase):
    """Compiles kernels and their helpers."""

    def define_pipelines(self) -> list[Any]:
        """Return the one pipeline, and give it its library."""
        state = self.state
        if state.library is None:
            state.library = KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        manager.passes = [step for step in manager.passes if step[0] not in _UNUSED_PASSES]
        manager.finalize()
        return [manager]
