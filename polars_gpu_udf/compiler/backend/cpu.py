"""Compiling a kernel to an object file for this machine's processor."""

from collections.abc import Sequence

import llvmlite.binding as llvm

from polars_gpu_udf.compiler.backend import host_code, lowering
from polars_gpu_udf.compiler.ir.abi import KERNEL_NAME
from polars_gpu_udf.compiler.ir.code import Kernel
from polars_gpu_udf.errors import CompileError


def compile_kernel(kernel: Kernel, routines: Sequence[str]) -> bytes:
    """An object file that exports the kernel and needs nothing but the C library."""
    text = lowering.lower(kernel, gpu=False)
    # The global context never frees its types and constants. A module must go before its context.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        for routine in routines:
            module.link_in(llvm.parse_assembly(routine, context))
        for symbol in (*module.functions, *module.global_variables):
            if not symbol.is_declaration and symbol.name != KERNEL_NAME:
                symbol.linkage = "internal"
            elif symbol.name.startswith(("_ZN", "numba_", "NRT_")):  # it would be a null pointer
                raise CompileError(f"a runtime routine needs {symbol.name}; please report this")
        machine = host_code.target_machine()
        tuning = llvm.create_pipeline_tuning_options(host_code.OPTIMISATION_LEVEL)
        with llvm.create_pass_builder(machine, tuning) as builder:
            passes = builder.getModulePassManager()
            passes.run(module, builder)
            llvm.newpassmanagers.NewPassManager._dispose(passes)  # llvmlite would leak it
            passes.detach()
        return bytes(machine.emit_object(module))
