"""The versions of all that turns a function into machine code, found without importing it."""

import contextlib
import functools
import hashlib
import importlib.util
import locale
import os
import sys
import time
import zoneinfo
from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_BACKEND = _PACKAGE / "compiler" / "backend"
_PACKAGES = "numpy", "polars", "tzdata", "pytz", "dateutil"  # they work constants out
_PROCESSOR = "model", "cpu family", "flags", "Features", "CPU part"


def stamp(path: str) -> tuple[int, int] | None:
    """It changes when a file is installed again. A container's layers keep whole seconds only."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, int(status.st_mtime)


def _file_of(package: str, name: str) -> str:
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):  # something else has its place in `sys.modules`
        return ""
    return os.path.join(os.path.dirname(spec.origin), name) if spec and spec.origin else ""


def _release(package: str) -> str:
    """`importlib.metadata` would take longer to import than all else that a cached call needs."""
    with contextlib.suppress(OSError):
        return hashlib.sha256(Path(_file_of(package, "_version.py")).read_bytes()).hexdigest()
    return f"no {package}"


def _sources(*patterns: str) -> list[str]:
    """A checkout changes without a new version number."""
    files = sorted(file for each in patterns for file in _BACKEND.glob(each))
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


@functools.cache
def of_routines(*, gpu: bool) -> str:
    machine = os.uname().machine if hasattr(os, "uname") else sys.version
    parts = [sys.platform, machine, _release("numba"), _release("llvmlite")]
    if gpu:
        from polars_gpu_udf.compiler.backend import installed

        parts.append(f"numba-cuda {installed.version('numba-cuda')}")
    return "\n".join(parts + _sources("*intrinsics.py", "lowering.py", "routines.py"))


@functools.cache
def of_kernels(*, gpu: bool) -> str:
    parts = [of_routines(gpu=gpu), *_sources("*.py", "../../__init__.py")]  # with the version
    if gpu:
        from polars_gpu_udf.compiler.backend import installed

        parts += installed.identity()
    return "\n".join(parts)


def _own_files(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.endswith(".py"):
                yield entry.name, (status := entry.stat()).st_size, status.st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from _own_files(entry.path)


@functools.cache
def processor() -> str:
    """Its model and features as Linux lists them, or nothing."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo", "rb") as file:
        first = file.read(8192).decode(errors="replace").partition("\n\n")[0]
        return " ".join(line for line in first.split("\n") if line.startswith(_PROCESSOR))
    return ""


@functools.cache
def _installation() -> str:
    """NumPy and the C library choose their code by the processor, and so their last bits."""
    packages = [stamp(_file_of(name, "__init__.py")) for name in _PACKAGES]
    packages += map(stamp, zoneinfo.TZPATH)
    libc = (
        os.confstr("CS_GNU_LIBC_VERSION")
        if "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
        else ""
    )
    facts = sys.version, sys.hash_info, libc, processor(), packages, [*_own_files(str(_PACKAGE))]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def of_translations() -> str:
    """With the settings of the process that a function on constants may have gone by."""
    variables = [os.environ.get(name) for name in ("TZ", "NPY_DISABLE_CPU_FEATURES")]
    settings = time.tzname, locale.setlocale(locale.LC_ALL), sys.get_int_max_str_digits()
    return ascii((_installation(), variables, settings, stamp("/etc/localtime")))
