"""Numba's compiler, arranged so that LLVM optimises each kernel once.

Left to itself, numba optimises every function and emits its machine code, then does both again in each caller.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only shrinks what is about to be copied, and drops reference counts that cancel."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())


class _SubroutineLibrary(_Library):
    """It stays LLVM IR, with no address of its own."""

    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        # Numba would tell the machine code where its Python objects are. There is neither.
        return SimpleNamespace(set_env=lambda name, environment: None)


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        # This also reaches numba's own functions, such as np.empty. Its lock keeps other threads from compiling.
        usual, codegen._library_class = codegen._library_class, _SubroutineLibrary
        try:
            return super().compile_extra(function)
        finally:
            codegen._library_class = usual


class SubroutineDispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile a version for each constant that a caller passes."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)
