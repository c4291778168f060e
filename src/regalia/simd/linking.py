"""Optimising each kernel once, as a whole.

Numba optimises every function by itself, with a copy of all that it calls, and makes machine code of it. A function at
the bottom of a kernel so goes through LLVM once for each level above it. Here routines stay as plain IR instead.
"""

from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core import cgutils, codegen, compiler, compiler_machinery, typed_passes, untyped_passes

from regalia.simd.lowering import Ir

#: Those of Numba's passes that kernels need. The rest are for closures, `with`, array expressions and the like.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _NoEngine:
    def set_env(self, name: str, environment: object) -> None:
        """A routine calls nothing of Python's, so its environment is never read."""


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Ir) -> None:
        """Numba would verify and optimise each function's module. A kernel's gets both once, when it is whole."""
        self.add_llvm_module(llvm.parse_assembly(cgutils.normalize_ir_text(str(module))))

    def add_llvm_module(self, module: Ir) -> None:
        module.data_layout = self._codegen._data_layout
        self._final_module.link_in(module)


class _RoutineLibrary(_Library):
    """The IR of one function, which is never optimised or run by itself."""

    codegen = _NoEngine()

    def add_ir_module(self, module: Ir) -> None:
        """Only what is marked `inline` is inlined. Larger functions take longer to compile, and run no faster."""
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


def _below(library: Ir, seen: set[Ir]) -> Iterator[Ir]:
    for each in library._linking_libraries:
        if each not in seen:
            seen.add(each)
            yield each
            yield from _below(each, seen) if isinstance(each, _RoutineLibrary) else ()


def _link_all(module: Ir, library: Ir) -> None:
    """Add all that a library calls to a module, as functions that only the module can see."""
    own = {value.name for value in (*module.functions, *module.global_variables) if not value.is_declaration}
    # Of Numba's own libraries only what is called by then is taken, so they come last.
    for each in sorted(_below(library, set()), key=lambda each: not isinstance(each, _RoutineLibrary)):
        is_routine = isinstance(each, _RoutineLibrary)
        module.link_in(each._final_module if is_routine else each._get_module_for_linking(), preserve=True)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in own:
            value.linkage = llvm.Linkage.internal


def linked(routine: Ir) -> Ir:
    """The module of a routine's library with all that it calls, not yet optimised."""
    _link_all(module := routine._final_module.clone(), routine)
    return module


class _KernelLibrary(_Library):
    def finalize(self) -> None:
        _link_all(self._final_module, self)
        self._final_module.verify()
        self._optimize_final_module()
        self._finalize_final_module()

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager(opt=2)  # Level 3 takes longer, and gains nothing.
        manager.run(self._final_module, builder)


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    library: type

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        manager = compiler_machinery.PassManager("kernel")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


class RoutineCompiler(_Compiler):
    library = _RoutineLibrary


class KernelCompiler(_Compiler):
    library = _KernelLibrary
