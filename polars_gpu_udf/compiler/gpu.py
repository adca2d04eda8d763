"""Compiling a kernel to PTX with numba-cuda. It needs no GPU, and touches no CUDA context."""

import functools
from typing import Any

import numpy as np
from numba.cuda import compiler, types, utils
from numba.cuda.core.callconv import CUDACallConv
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.core.compiler_machinery import PassManager
from numba.cuda.core.typed_passes import NopythonTypeInference
from numba.cuda.cudadrv import nvvm
from numba.cuda.descriptor import cuda_target
from numba.cuda.flags import CUDAFlags

from polars_gpu_udf.abi import KERNEL_NAME
from polars_gpu_udf.compiler.lowering import Dialect
from polars_gpu_udf.frontend.ir import Kernel


class _Pipeline(compiler.CUDACompiler):
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("gpu_udf")
        passes.add_pass(NopythonTypeInference)
        passes.add_pass(compiler.CreateLibrary)
        passes.add_pass(compiler.CUDANativeLowering)
        passes.finalize()
        return [passes]


def load_registries() -> None:
    """Let numba-cuda start. It refers to `np.row_stack`, which NumPy 2.5 removed."""
    missing = "row_stack" not in vars(np)
    if missing:
        vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
    try:
        with global_compiler_lock:
            cuda_target.target_context.refresh()
    finally:
        if missing:
            del vars(np)["row_stack"]


@functools.cache
def _dialect() -> Dialect:
    load_registries()
    return Dialect(gpu=True)


def compile_kernel(kernel: Kernel, arch: str) -> str:
    """The kernel's PTX for an architecture such as `sm_90`."""
    flags = CUDAFlags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"  # the front end has made every check already
    with global_compiler_lock, utils.numba_target_override():
        function = _dialect().function_ir(kernel)
        typing, target = cuda_target.typing_context, cuda_target.target_context
        arguments = (types.int64,) * len(kernel.slots)
        pipeline = _Pipeline(
            typing, target, None, arguments, types.none, flags, {}, CUDACallConv(target), {}
        )
        pipeline.compile_ir(function)
        library, inner = pipeline.state.library, pipeline.state.cr.fndesc.llvm_func_name
        library.finalize()
        compiler.kernel_fixup(library.get_function(inner), debug=False)
        modules = library.llvm_strs
    # Fused multiply-add would round differently from the interpreter.
    ptx = nvvm.compile_ir(modules, arch=arch.replace("sm_", "compute_"), opt=3, fma=False)
    return str(ptx.decode().rstrip("\0").replace(inner, KERNEL_NAME))
