"""Starting numba-cuda, which compiles the runtime routines for the GPU and drives NVVM.

It has no release for Python 3.15, and does not import beside every cuda-bindings that PyTorch pins.
numba itself and the bare bindings then do its two jobs.
"""

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator

from polars_gpu_udf.backend import installed

_lock = threading.RLock()


@contextlib.contextmanager
def _older_numpy() -> Iterator[None]:
    """It uses what NumPy 2.5 has deprecated, and refers to `np.row_stack`, which it has removed."""
    import numpy as np

    with _lock, warnings.catch_warnings(action="ignore"):
        missing = "row_stack" not in vars(np)
        if missing:
            vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
        try:
            yield
        finally:
            if missing:
                del vars(np)["row_stack"]


@functools.cache
def problem() -> str | None:
    """Why it cannot be used. That is remembered, since a second import would fail obscurely."""
    if installed.version("numba-cuda") is None:
        return "it is not installed"
    try:
        with _older_numpy():
            from numba import cuda
            from numba.cuda.core import config
    except Exception as error:
        return str(error).partition("\n")[0]
    if config.ENABLE_CUDASIM or cuda.implementation != "NVIDIA":
        return "`numba.cuda` is the simulator, or numba's own"
    return None


@functools.cache
def start_compiler() -> None:
    """Load its typing and lowering, which take a second. Driving NVVM needs neither."""
    from numba.cuda.core.compiler_lock import global_compiler_lock
    from numba.cuda.descriptor import cuda_target

    with global_compiler_lock, _older_numpy():
        cuda_target.target_context.refresh()
