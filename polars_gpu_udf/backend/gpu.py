"""Compiling a kernel to PTX with numba-cuda. It needs no GPU, and touches no CUDA context.

Import it only after `toolkit.check`.
"""

import functools
from typing import Any

from numba.cuda import compiler, utils
from numba.cuda.core.callconv import CUDACallConv
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import nvvm
from numba.cuda.descriptor import cuda_target
from numba.cuda.flags import CUDAFlags

from polars_gpu_udf.backend.lowering import Dialect
from polars_gpu_udf.ir.abi import KERNEL_NAME
from polars_gpu_udf.ir.code import Kernel


class _Device(Dialect):
    gpu = True

    def pipeline(self, passes: list[Any], signature: Any) -> Any:
        typing, target = cuda_target.typing_context, cuda_target.target_context
        passes = [*passes, compiler.CreateLibrary, compiler.CUDANativeLowering]
        return self.compiler(compiler.CUDACompiler, passes)(
            typing,
            target,
            None,
            signature.args,
            signature.return_type,
            self.flags(CUDAFlags()),
            {},
            CUDACallConv(target),
            {},
        )


_dialect = functools.cache(_Device)


def compile_kernel(kernel: Kernel, arch: str) -> str:
    """The kernel's PTX for an architecture such as `sm_90`."""
    with global_compiler_lock, utils.numba_target_override():
        main, routines = _dialect().kernel(kernel)
        name = main.descriptor.llvm_func_name
        compiler.kernel_fixup(main.module.get_global(name), debug=False)
        # Without this the routines stay in the PTX, though every call of them is inlined.
        modules = [str(main.module).replace(name, KERNEL_NAME)]
        modules += [text.replace("\ndefine ", "\ndefine linkonce_odr ") for text in routines]
    # Fused multiply-add would round differently from the interpreter.
    ptx = nvvm.compile_ir(modules, arch=arch.replace("sm_", "compute_"), opt=3, fma=False)
    return str(ptx.decode().rstrip("\0"))
