"""Machine code for each architecture: in memory, on disk, or from the back end."""

from __future__ import annotations

import functools
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from polars_gpu_udf import backend, counters
from polars_gpu_udf.cache import disk
from polars_gpu_udf.cache.memory import Memo
from polars_gpu_udf.config import Settings
from polars_gpu_udf.ir.program import Program

_CPU_COMPILERS = ("polars-gpu-udf", "numba", "llvmlite")
_GPU_COMPILERS = (
    *("numba-cuda", "cuda-core", "nvidia-nvvm", "nvidia-nvjitlink", "nvidia-cuda-nvrtc"),
    *("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12", "nvidia-cuda-nvrtc-cu12"),
)


class Binary(NamedTuple):
    code: bytes  # a cubin, or an object file for the host
    ptx: str = ""

    def packed(self) -> bytes:
        return len(self.code).to_bytes(8, "little") + self.code + self.ptx.encode()

    @classmethod
    def unpacked(cls, data: bytes) -> Binary:
        end = 8 + int.from_bytes(data[:8], "little")
        return cls(data[8:end], data[end:].decode())


_binaries: Memo[Binary] = Memo(256)


@functools.cache
def toolchain(*, gpu: bool) -> str:
    """The versions of all that turns a program into machine code, found without importing it."""
    from importlib import metadata

    def version(name: str) -> str:
        try:
            return f"{name} {metadata.version(name)}"
        except metadata.PackageNotFoundError:
            return ""

    parts = list(map(version, _CPU_COMPILERS + _GPU_COMPILERS * gpu))
    if gpu:  # a system toolkit serves where no package does, and its folder names its version
        home = os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME") or "/usr/local/cuda"
        parts.append(os.path.realpath(home))
    package = Path(__file__).parents[1]  # a checkout changes without a new version number
    for source in sorted([*package.glob("runtime/*.py"), *package.glob("backend/*.py")]):
        parts.append(hashlib.sha256(source.read_bytes()).hexdigest())
    return "\n".join(parts)


def _compile(program: Program, target: str) -> Binary:
    if not target.startswith("sm_"):
        from polars_gpu_udf.backend import cpu

        return Binary(cpu.compile_kernel(program.kernel))
    from polars_gpu_udf.backend import link

    return Binary(*link.build(program, target))


def binary_for(program: Program, target: str, settings: Settings, context: int | None) -> Binary:
    """From memory, else from disk, else from the compiler. The work counts for `context`."""
    source = "memory_hits"

    def compile_now() -> Binary:
        nonlocal source
        source = "compiles"
        if not settings.cache:
            backend.forget_routines()
        with counters.timing(context, "compile_seconds"):
            return _compile(program, target)

    def fetch() -> Binary:
        nonlocal source
        identity = "\n".join((program.digest, target, toolchain(gpu=target.startswith("sm_"))))
        key, folder = hashlib.sha256(identity.encode()).hexdigest(), settings.cache_folder
        with counters.timing(context, "load_seconds"):
            stored = disk.read(folder, key)
        if stored is not None:
            source = "disk_hits"
            return Binary.unpacked(stored)
        made = compile_now()
        disk.write(folder, key, made.packed(), settings.cache_limit)
        return made

    binary = _binaries.get((program.digest, target), fetch) if settings.cache else compile_now()
    counters.add(context, **{source: 1})
    return binary


def clear() -> None:
    backend.forget_routines()
    _binaries.clear()
