"""What the host and a CUDA context have in common, as places where kernels run."""

from __future__ import annotations

import ctypes
import functools
import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.execute.device import pool
from polars_gpu_udf.execute.device.pool import Memory, NativePool, Pool, PythonPool
from polars_gpu_udf.execute.native import bindings
from polars_gpu_udf.ir.constants import Constants


@functools.cache
def cores() -> int:
    """As many threads as Polars uses, so that `POLARS_MAX_THREADS` limits both."""
    return min(pl.thread_pool_size(), 4 * (os.cpu_count() or 1))


@dataclass(frozen=True, eq=False)
class Loaded:
    """A kernel that can be launched for as long as this object lives."""

    address: int
    owner: Any
    blocks: int = 0  # on a GPU, how many blocks fit on the device at once


class Place:
    """The host. `Context` is its counterpart on a GPU."""

    id: int | None = None
    engine = "cpu"

    def __init__(self) -> None:
        self._python_pool = PythonPool(self._context())
        self.native_pool = NativePool(self._context(), self.threads) if bindings.library() else None
        self._counted = (0, 0, 0, 0)
        if self.native_pool is not None:
            counters.add_source(self._flush_counters)

    @property
    def threads(self) -> int:
        return cores()

    def _context(self) -> Any:
        return None

    def _flush_counters(self) -> None:
        assert self.native_pool is not None
        place = self.native_pool.place
        now = place.rows, place.bytes_to_device, place.bytes_from_device, place.nanoseconds
        if now != self._counted:
            rows, up, down, time = (a - b for a, b in zip(now, self._counted, strict=True))
            self._counted = now
            counters.add(
                self.id, bytes_to_device=up, bytes_from_device=down, run_seconds=time / 1e9
            )
            counters.add(self.id, **{f"rows_{self.engine}": rows})

    @property
    def target(self) -> str:
        """What its machine code is specific to."""
        from polars_gpu_udf.backend.host_code import processor

        return " ".join(processor())

    def pool(self, *, native: bool) -> Pool:
        return self.native_pool if native and self.native_pool else self._python_pool

    def pools(self) -> list[Pool]:
        return [self._python_pool, *filter(None, [self.native_pool])]

    def load(self, binary: bytes) -> Loaded:
        from polars_gpu_udf.backend.host_code import HostKernel

        kernel = HostKernel(binary)
        return Loaded(kernel.address, kernel)

    def upload(self, constants: Constants) -> Memory:
        memory = pool.ordinary(len(constants.data))
        ctypes.memmove(memory.address, bytes(constants.placed_at(memory.address)), memory.size)
        return memory

    def release_idle(self) -> None:
        for each in self.pools():
            each.trim(0)


@functools.cache
def host() -> Place:
    return Place()
