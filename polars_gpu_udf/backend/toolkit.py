"""Finding the CUDA toolkit, and getting numba-cuda started."""

import functools
import threading
import warnings

from polars_gpu_udf.errors import INSTALL_HINT, UnusableGpu

_lock = threading.Lock()


def _start_numba_cuda() -> None:
    """It uses what NumPy 2.5 has deprecated, and refers to `np.row_stack`, which it has removed."""
    import numpy as np

    missing = "row_stack" not in vars(np)
    if missing:
        vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
    try:
        with warnings.catch_warnings(action="ignore"):
            from numba.cuda.core.compiler_lock import global_compiler_lock
            from numba.cuda.cudadrv import nvvm
            from numba.cuda.descriptor import cuda_target

            nvvm.LibDevice()
            with global_compiler_lock:
                cuda_target.target_context.refresh()
    finally:
        if missing:
            del vars(np)["row_stack"]


@functools.cache
def check() -> dict[str, str]:
    """The paths of the CUDA libraries that compiling needs. Raises `UnusableGpu` without them."""
    try:
        from cuda import pathfinder

        names = ("nvvm", "nvrtc", "nvJitLink")
        paths = {name: str(pathfinder.load_nvidia_dynamic_lib(name).abs_path) for name in names}
        with _lock:
            _start_numba_cuda()
    except (ImportError, RuntimeError, OSError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise UnusableGpu(f"the CUDA toolkit is missing ({reason}): {INSTALL_HINT}") from None
    return paths
