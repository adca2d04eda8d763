"""What the host and a CUDA context have in common, as devices where kernels run."""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.cache import toolchain
from polars_gpu_udf.compiler.backend import first_use, object_files
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.execute.native import interface
from polars_gpu_udf.execute.native.library import runner


@functools.cache
def cores() -> int:
    """As many threads as Polars uses, so that `POLARS_MAX_THREADS` limits both."""
    return min(pl.thread_pool_size(), 4 * (os.cpu_count() or 1))


@first_use.once
def _host_code() -> ModuleType:
    from polars_gpu_udf.compiler.backend import host_code

    return host_code


@dataclass(frozen=True, eq=False)
class Loaded:
    """A kernel that can be launched for as long as this object lives."""

    address: int
    owner: Any
    blocks: int = 0  # on a GPU, how many blocks fit on the device at once


class Memory:
    """Bytes at an address. They go back where they came from when this object dies."""

    def __init__(self, address: int, size: int, release: Callable[..., Any], *args: Any) -> None:
        self.address, self.size = address, size
        weakref.finalize(self, release, *args).atexit = False


class Device:
    """The host. `Context` is its counterpart on a GPU. `native` is the runner's twin of it."""

    id: int | None = None
    engine = "cpu"
    has_cooperative_launch = False

    def __init__(self, hardware: interface.Hardware) -> None:
        self.native: int = runner.gu_new_device(hardware)

    @functools.cached_property
    def target(self) -> str:
        """What its machine code is specific to."""
        with counters.timing(None, "load_seconds"):
            listed = toolchain.processor()  # which takes no LLVM
            return listed if "flags" in listed else " ".join(_host_code().processor())

    def load(self, binary: bytes) -> Loaded:
        kernel = object_files.load(binary) or _host_code().HostKernel(binary)
        return Loaded(kernel.address, kernel)

    def upload(self, constants: Constants) -> Memory:
        size = len(constants.data)
        buffer = ctypes.create_string_buffer(size + 1)
        address = ctypes.addressof(buffer)
        ctypes.memmove(address, bytes(constants.placed_at(address)), size)
        return Memory(address, size, id, buffer)

    def release_unused(self, seconds: float) -> bool:
        """Free the memory that has been idle for that long. True if there may be more later."""
        return bool(runner.gu_release_idle(self.native, int(seconds * 1e9)))

    def release_idle(self) -> None:
        """Free all that no query or result is using."""
        self.release_unused(0)


@first_use.once
def host() -> Device:
    return Device(interface.Hardware(threads=cores()))
