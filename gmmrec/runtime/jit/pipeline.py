"""Numba's compiler, arranged so that LLVM optimises each kernel once.

Left to itself, numba optimises every function and emits its machine code, then does both again in each caller.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

_WRAPPER_PREFIX = "_ZN7cpython"  # Of the mangled name of the function through which Python calls a kernel.


class _Library(JITCodeLibrary):
    """A function that Python cannot call stays LLVM IR, until it is linked into one that Python can."""

    _has_machine_code = False

    def finalize(self) -> None:
        if any(function.name.startswith(_WRAPPER_PREFIX) for function in self._final_module.functions):
            super().finalize()
            return
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True

    @property
    def codegen(self) -> Any:
        # Through this, numba writes the address of a function's Python objects into its machine code.
        return self._codegen if self._has_machine_code else SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        """Just enough for reference counts that cancel to be found and dropped."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _finalize_specific(self) -> None:
        super()._finalize_specific()
        self._has_machine_code = True


class KernelCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        # Kernels are plain loops, with no closures to inline and no array expressions to fuse.
        pipeline.passes = [step for step in pipeline.passes if step[0] not in (InlineClosureLikes, NopythonRewrites)]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        # This also reaches numba's own functions, such as np.empty. Its lock keeps other threads from compiling.
        codegen = self.state.targetctx.codegen()
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            return super().compile_extra(function)
        finally:
            codegen._library_class = usual


class SubroutineDispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile a version for each constant that a caller passes."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, compiled: Any) -> None:
        """Numba lets it return an argument or a slice of one, which the caller would then free too early."""
        if self.targetctx.data_model_manager[compiled.signature.return_type].contains_nrt_meminfo():
            raise TypingError("a subroutine counts no references, so it cannot return an array")
        super().add_overload(compiled)
