"""The versions of all that turns a program into machine code, found without importing it."""

import functools
import hashlib
import platform
import sys
from pathlib import Path

from polars_gpu_udf.compiler.backend import installed


def _versions(*names: str) -> list[str]:
    return [f"{name} {installed.version(name)}" for name in names]


def _sources(*patterns: str) -> list[str]:
    """A checkout changes without a new version number."""
    files = sorted(f for each in patterns for f in Path(installed.__file__).parent.glob(each))
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]


@functools.cache
def of_routines(*, gpu: bool) -> str:
    versions = _versions("numba", "llvmlite", *["numba-cuda"] * gpu)
    sources = _sources("*intrinsics.py", "lowering.py", "routines.py")
    return "\n".join([sys.platform, platform.machine(), *versions, *sources])


@functools.cache
def of_kernels(*, gpu: bool) -> str:
    parts = [of_routines(gpu=gpu), *_sources("*.py"), *_versions("polars-gpu-udf")]
    return "\n".join(parts + (installed.identity() if gpu else []))
