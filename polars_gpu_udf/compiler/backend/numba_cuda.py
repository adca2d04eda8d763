"""Starting numba, and numba-cuda, which compiles the routines for the GPU and drives NVVM.

numba-cuda has no release for Python 3.15, and does not import beside every cuda-bindings that
PyTorch pins. numba itself and the bare bindings then do its two jobs.
"""

import contextlib
import warnings
from collections.abc import Iterator

from polars_gpu_udf.compiler.backend import first_use, installed
from polars_gpu_udf.errors import CompileError


@contextlib.contextmanager
def _older_numpy() -> Iterator[None]:
    """It uses what NumPy 2.5 has deprecated, and refers to `np.row_stack`, which it has removed."""
    import numpy as np

    with warnings.catch_warnings(action="ignore"):
        missing = "row_stack" not in vars(np)
        if missing:
            vars(np)["row_stack"] = lambda arrays: np.vstack(arrays)
        try:
            yield
        finally:
            if missing:
                del vars(np)["row_stack"]


@first_use.once
def import_numba() -> None:
    """Before any module of it, so as to wait for a thread of the user's that is importing it."""
    try:
        import numba  # noqa: F401
    except ImportError as error:
        if str(error).startswith("Numba needs NumPy"):
            cure = "install a numba that supports this NumPy"
        else:
            cure = "see that `import numba` works in a new process"
        raise CompileError(f"numba does not import ({error}): {cure}") from error


@first_use.once
def problem() -> str | None:
    """Why it cannot be used. That is remembered, since a second import would fail obscurely."""
    if installed.version("numba-cuda") is None:
        return "it is not installed"
    try:
        import_numba()
        with _older_numpy():
            from numba import cuda
            from numba.cuda.core import config
    except Exception as error:
        return str(error).partition("\n")[0]
    if config.ENABLE_CUDASIM or cuda.implementation != "NVIDIA":
        return "`numba.cuda` is the simulator, or numba's own"
    return None


@first_use.once
def start_compiler() -> None:
    """Load its typing and lowering, which take a second. Driving NVVM needs neither."""
    from numba.cuda.core.compiler_lock import global_compiler_lock
    from numba.cuda.descriptor import cuda_target

    with global_compiler_lock, _older_numpy():
        cuda_target.target_context.refresh()
