"""Compiling a kernel to PTX with NVVM. It needs no GPU, and touches no CUDA context.

Import it only after `toolkit.check`.
"""

from collections.abc import Sequence

from numba.cuda.cudadrv import nvvm

from polars_gpu_udf.backend import lowering
from polars_gpu_udf.ir.code import Kernel


def compile_kernel(kernel: Kernel, routines: Sequence[str], arch: str) -> str:
    """The kernel's PTX for an architecture such as `sm_90`."""
    modules = [lowering.lower(kernel, gpu=True), *routines]
    # Fused multiply-add would round differently from the interpreter.
    unit = nvvm.CompilationUnit({"arch": arch.replace("sm_", "compute_"), "opt": 3, "fma": False})
    for module in modules:
        unit.add_module(module.encode())
    if any("__nv_" in module for module in modules):
        unit.lazy_add_module(nvvm.LibDevice().get())
    return str(unit.compile().decode().rstrip("\0"))
