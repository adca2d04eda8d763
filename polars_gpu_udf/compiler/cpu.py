"""Compiling a kernel to an object file for this machine's processor."""

import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering, NopythonTypeInference

from polars_gpu_udf.abi import KERNEL_NAME
from polars_gpu_udf.compiler.lowering import Dialect
from polars_gpu_udf.device.host_code import target_machine
from polars_gpu_udf.frontend.ir import Kernel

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


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("gpu_udf")
        passes.add_pass(NopythonTypeInference)
        passes.add_pass(NativeLowering)
        passes.finalize()
        return [passes]


@functools.cache
def _dialect() -> Dialect:
    return Dialect(gpu=False)


def compile_kernel(kernel: Kernel) -> bytes:
    """An object file that exports the kernel and needs nothing but the C library."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"  # the front end has made every check already
    with global_compiler_lock:
        contexts = cpu_target.typing_context, cpu_target.target_context
        function = _dialect().function_ir(kernel)  # before the pipeline reads the registries
        pipeline = _Pipeline(*contexts, None, (types.int64,), types.none, flags, {})
        pipeline.compile_ir(function)
        library, inner = pipeline.state.library, pipeline.state.cr.fndesc.llvm_func_name

        module = llvm.parse_assembly(library.get_llvm_str())
        for routine in dict.fromkeys(library._linking_libraries):
            module.link_in(routine._get_module_for_linking(), preserve=True)
        module.link_in(llvm.parse_assembly(_ENTRY.format(inner=inner, name=KERNEL_NAME)))
        for symbol in (*module.functions, *module.global_variables):
            if not symbol.is_declaration and symbol.name != KERNEL_NAME:
                symbol.linkage = "internal"
        machine = target_machine()
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        builder.getModulePassManager().run(module, builder)
        return bytes(machine.emit_object(module))
