"""Machine code for each architecture: in memory, on disk, or from the back end."""

from __future__ import annotations

import logging
from typing import NamedTuple

from polars_gpu_udf import counters
from polars_gpu_udf.cache import disk, routines, toolchain
from polars_gpu_udf.cache.memory import Memo
from polars_gpu_udf.compiler.backend import first_use
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.config import Settings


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
_log = logging.getLogger("polars_gpu_udf")


def _is_gpu(target: str) -> bool:
    return target.startswith("sm_")


def _compile(program: Program, target: str) -> Binary:
    if not _is_gpu(target):
        with first_use.lock:
            from polars_gpu_udf.compiler.backend import cpu

        library = routines.modules_for(program.kernel, gpu=False)
        return Binary(cpu.compile_kernel(program.kernel, library))
    with first_use.lock:
        from polars_gpu_udf.compiler.backend import toolkit

        toolkit.load()
        from polars_gpu_udf.compiler.backend import cubin

    return Binary(*cubin.build(program, routines.modules_for(program.kernel, gpu=True), target))


def _key(program: Program, target: str) -> str:
    called = map(routines.fingerprint, routines.used_by(program.kernel))
    return disk.key_of(program.digest, target, toolchain.of_kernels(gpu=_is_gpu(target)), *called)


def binary_for(program: Program, target: str, settings: Settings, context: int | None) -> Binary:
    """From memory, else from disk, else from the compiler. The work counts for `context`."""
    source = "memory_hits"

    def compile_now(reason: str) -> Binary:
        nonlocal source
        source = "compiles"
        engine = target if _is_gpu(target) else "the CPU"
        _log.info("compiling %s for %s: %s", counters.planning.get(), engine, reason)
        with counters.timing(context, "compile_seconds"):
            return _compile(program, target)

    def fetch() -> Binary:
        nonlocal source
        with counters.timing(context, "load_seconds"):
            key, folder = _key(program, target), settings.cache_folder
            stored = disk.read(folder, key)
        if stored is not None:
            source = "disk_hits"
            return Binary.unpacked(stored)
        made = compile_now("it is neither in memory nor on disk")
        with counters.timing(context, "compile_seconds"):
            disk.write(folder, key, made.packed(), settings.cache_limit)
        return made

    if settings.cache:
        binary = _binaries.get((program.digest, target), fetch)
    else:
        binary = compile_now("the cache is off")
    counters.add(context, None, **{source: 1})
    return binary


def is_cached(program: Program, target: str, settings: Settings) -> bool:
    """Whether `binary_for` would compile nothing."""
    if not settings.cache:
        return False
    try:
        in_memory = _binaries.peek((program.digest, target))
        return bool(in_memory or disk.load(settings.cache_folder, _key(program, target)))
    except OSError:
        return False


def clear() -> None:
    _binaries.clear()
