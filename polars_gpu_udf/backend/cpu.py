"""Compiling a kernel to an object file for this machine's processor."""

import functools
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering

from polars_gpu_udf.backend.host_code import target_machine
from polars_gpu_udf.backend.lowering import Dialect
from polars_gpu_udf.errors import CompileError
from polars_gpu_udf.ir.abi import KERNEL_NAME
from polars_gpu_udf.ir.code import Kernel

# numba's convention adds a result pointer and an exception pointer; runners pass just the table.
_ENTRY = """
declare i32 @"{inner}"(ptr, ptr, i64)
define void @{name}(i64 %table) {{
  %result = alloca ptr
  %exception = alloca ptr
  call i32 @"{inner}"(ptr %result, ptr %exception, i64 %table)
  ret void
}}
"""


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    """numba would optimise each routine by itself, and then compile it, to no purpose."""

    def add_ir_module(self, module: Any) -> None:
        self.modules = [module]


class _Host(Dialect):
    gpu = False

    def pipeline(self, passes: list[Any], signature: Any) -> Any:
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Unoptimised(target.codegen(), "gpu_udf")
        return self.compiler(compiler.CompilerBase, [*passes, NativeLowering])(
            typing,
            target,
            library,
            signature.args,
            signature.return_type,
            self.flags(compiler.Flags()),
            {},
        )


_dialect = functools.cache(_Host)


def _keep_conditions_whole(module: Any) -> str:
    """LLVM would split `rare and common` into two branches, one of which it cannot predict."""
    hint = module.add_metadata([])
    for function in module.functions:
        for block in function.blocks:
            if isinstance(block.terminator, ir.ConditionalBranch):
                block.terminator.set_metadata("unpredictable", hint)
    return str(module)


def compile_kernel(kernel: Kernel) -> bytes:
    """An object file that exports the kernel and needs nothing but the C library."""
    with global_compiler_lock:
        main, routines = _dialect().kernel(kernel)
        context = llvm.create_context()  # the global one never frees its types and constants
        module = llvm.parse_assembly(_keep_conditions_whole(main.module), context)
        for text in (
            *routines,
            _ENTRY.format(inner=main.descriptor.llvm_func_name, name=KERNEL_NAME),
        ):
            module.link_in(llvm.parse_assembly(text, context))
        for symbol in (*module.functions, *module.global_variables):
            if not symbol.is_declaration and symbol.name != KERNEL_NAME:
                symbol.linkage = "internal"
            elif symbol.name.startswith(("_ZN", "numba_", "NRT_")):  # it would be a null pointer
                raise CompileError(f"a runtime routine needs {symbol.name}; please report this")
        machine = target_machine()
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        passes = builder.getModulePassManager()
        passes.run(module, builder)
        llvm.newpassmanagers.NewPassManager._dispose(passes)  # llvmlite would leak it
        passes.detach()
        return bytes(machine.emit_object(module))
