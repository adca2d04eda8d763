"""Machine code for each architecture: in memory, on disk, or from the back end."""

from __future__ import annotations

import contextlib
import logging

from polars_gpu_udf import counters
from polars_gpu_udf.cache import building, disk
from polars_gpu_udf.cache.building import Binary, is_gpu
from polars_gpu_udf.cache.memory import Memo
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.config import Settings

_binaries: Memo[Binary] = Memo(256)
_log = logging.getLogger("polars_gpu_udf")


def _compile(program: Program, target: str) -> Binary:
    return building.build(program.kernel, target, program.externals)


def key_of(program: Program, target: str) -> str:
    # One from the disk knows it, and so need not import the routines.
    routines = getattr(program, "routines_digest", None) or building.routines_digest(program.kernel)
    return building.key_of(program.digest, routines, target)


def binary_for(program: Program, target: str, settings: Settings, context: int | None) -> Binary:
    """From memory, else from disk, else from the compiler. The work counts for `context`."""
    source = "memory_hits"

    def compile_now(reason: str) -> Binary:
        nonlocal source
        source = "compiles"
        engine = target if is_gpu(target) else "the CPU"
        _log.info("compiling %s for %s: %s", counters.planning.get(), engine, reason)
        with counters.timing(context, "compile_seconds"):
            return _compile(program, target)

    def fetch() -> Binary:
        nonlocal source
        with counters.timing(context, "load_seconds"):
            key, folder = key_of(program, target), settings.cache_folder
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
        return bool(in_memory or disk.load(settings.cache_folder, key_of(program, target)))
    except OSError:
        return False


def keep(program: Program, target: str, key: str, packed: bytes, settings: Settings) -> None:
    """Take in what a worker has built."""
    _binaries.get((program.digest, target), lambda: Binary.unpacked(packed))
    with contextlib.suppress(Warning):  # where warnings are errors, no query is here to fail
        disk.write(settings.cache_folder, key, packed, settings.cache_limit)


def clear() -> None:
    _binaries.clear()
