"""The runtime routines as LLVM IR, compiled once for an installation.

They are kept beside the package's bytecode. Where that is read-only, the disk cache takes them.
"""

import contextlib
import functools
import hashlib
import types
from pathlib import Path
from typing import Any

from polars_gpu_udf import config
from polars_gpu_udf.cache import disk, toolchain
from polars_gpu_udf.cache.memory import Memo
from polars_gpu_udf.compiler import runtime
from polars_gpu_udf.compiler.backend import first_use, inlining, numba_cuda
from polars_gpu_udf.compiler.ir.code import Kernel
from polars_gpu_udf.compiler.runtime.core.routines import Routine, reachable

INSTALLED = Path(runtime.__file__).parent / "__pycache__" / "routines"
_LIMIT = 32 * 2**20  # bytes in one folder, which is room for several versions of every routine

_modules: Memo[str] = Memo(4096)


def _calls(kernel: Kernel) -> list[Routine]:
    return [action for action in kernel.actions() if action.body]


def used_by(kernel: Kernel) -> list[Routine]:
    return reachable(_calls(kernel))


def _describe(value: Any, attributes: tuple[str, ...]) -> Any:
    """All that a routine's code can depend on, of a global or constant that it reads."""
    if isinstance(value, Routine):
        return value.name, value.parameters, value.results
    if isinstance(value, types.ModuleType | type):
        return [_describe(getattr(value, name, None), ()) for name in attributes]
    return value.tobytes() if hasattr(value, "tobytes") else value


@functools.cache
def fingerprint(routine: Routine) -> str:
    """A digest of the routine's own code. Of those that it calls, only the signatures count."""
    assert routine.body is not None
    code = routine.body.__code__
    reads = [_describe(value, code.co_names) for value in (routine, *routine.scope().values())]
    facts = code.co_code, code.co_consts, code.co_names, reads, routine.inline, routine.unroll
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _fetch(routine: Routine, *, gpu: bool) -> str:
    key = disk.key_of(fingerprint(routine), str(gpu), toolchain.of_routines(gpu=gpu))
    settings = config.current()
    folders = [INSTALLED, settings.cache_folder / "routines"] if settings.cache else [INSTALLED]
    for folder in folders:
        with contextlib.suppress(OSError):
            return disk.load(folder, key).decode()
    with first_use.lock:  # numba goes on importing as it compiles, and takes turns there anyway
        numba_cuda.import_numba()
        from polars_gpu_udf.compiler.backend import routines

        module = routines.lower(routine, gpu=gpu)
    for folder in folders:
        with contextlib.suppress(OSError):
            disk.store(folder, key, module.encode(), _LIMIT, private=folder != INSTALLED)
            break
    return module


def modules_for(kernel: Kernel, *, gpu: bool) -> list[str]:
    """The LLVM modules that define what the kernel calls."""
    modules, whole = [], inlining.kept_whole(_calls(kernel), gpu=gpu)
    for routine in used_by(kernel):
        module = _modules.get((routine, gpu), functools.partial(_fetch, routine, gpu=gpu))
        modules.append(
            inlining.allow(module) if routine.inline and routine not in whole else module
        )
    return modules
