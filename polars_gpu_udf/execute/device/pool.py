"""Pooled host memory, pinned where there is a CUDA context.

The pages are ours and only registered with the driver, so results outlive their context. With the
native runner, the pool is its own (`native/pool.c`), so that both runners share one.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import mmap
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from polars_gpu_udf.errors import DeviceError
from polars_gpu_udf.execute.native import bindings

if TYPE_CHECKING:
    from polars_gpu_udf.execute.device.context import Context

_PAGE, _HUGE_PAGE = 4096, 2 * 2**20


class Memory:
    """Bytes at an address. They go back where they came from when this object dies."""

    def __init__(self, address: int, size: int, release: Callable[..., Any], *args: Any) -> None:
        self.address, self.size = address, size
        weakref.finalize(self, release, *args).atexit = False


def ordinary(size: int) -> Memory:
    """Zeroed memory from outside any pool."""
    buffer = mmap.mmap(-1, size) if size >= 2**20 else bytearray(size + 1)
    return Memory(_address_of(buffer), size, id, buffer)


def _address_of(buffer: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


class Pool(Protocol):
    def take(self, size: int, limit: int, *, working: bool = False) -> Memory | None:
        """None if memory is short or, unless it is `working` memory, past `limit` bytes in use."""

    def trim(self, limit: int) -> None:
        """Free idle blocks until all pools together hold at most `limit` bytes."""

    def abandon(self) -> None:
        """Never call the driver again, because the context is gone."""


class NativePool:
    def __init__(self, context: Context | None, threads: int) -> None:
        self._library = bindings.library()
        self.place = self._library.gu_new_place().contents
        self.place.threads = threads
        if context is not None:
            self.place.context = context.handle
            self.place.driver[:] = context.driver.entry_points()

    def take(self, size: int, limit: int, *, working: bool = False) -> Memory | None:
        block = self._library.gu_take(self.place, size, -1 - limit if working else limit)
        return Memory(block[0].data, block[0].size, self._library.gu_give, block) if block else None

    def trim(self, limit: int) -> None:
        self._library.gu_trim(self.place, limit)

    def abandon(self) -> None:
        self._library.gu_abandon(self.place)


class PythonPool:
    _lock = threading.RLock()
    held = in_use = 0  # over all pools

    def __init__(self, context: Context | None) -> None:
        self._context = context
        self._abandoned = False
        self._idle: dict[int, list[mmap.mmap]] = collections.defaultdict(list)

    def take(self, size: int, limit: int, *, working: bool = False) -> Memory | None:
        step = 1 << max(size, 8 * _PAGE).bit_length() - 4  # so a block wastes at most an eighth
        size = -(-max(size, 1) // step) * step
        with self._lock:
            if PythonPool.in_use + size > limit and not working:
                return None
            pages = self._idle[size].pop() if self._idle[size] else None
            self._account(in_use=size, held=0 if pages else size)
        for allowance in () if pages else (limit, 0):
            self.trim(allowance)
            if (pages := self._map(size)) is not None:
                break
        if pages is None:
            self._account(in_use=-size, held=-size)
            return None
        return Memory(_address_of(pages), size, self._give, pages)

    def _account(self, *, in_use: int = 0, held: int = 0) -> None:
        with self._lock:
            PythonPool.in_use += in_use
            PythonPool.held += held

    def _map(self, size: int) -> mmap.mmap | None:
        try:
            private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
            pages = mmap.mmap(-1, size, **private)
            if size >= _HUGE_PAGE:
                with contextlib.suppress(AttributeError, OSError):
                    pages.madvise(mmap.MADV_HUGEPAGE)
            if self._context is not None:
                with self._context.current():
                    self._context.driver.pin(_address_of(pages), size)
        except (OSError, DeviceError):
            return None
        return pages

    def _give(self, pages: mmap.mmap) -> None:
        with self._lock:
            self._account(in_use=-len(pages), held=-len(pages) * self._abandoned)
            if not self._abandoned:
                self._idle[len(pages)].append(pages)

    def trim(self, limit: int) -> None:
        while True:
            with self._lock:
                size = max((size for size, idle in list(self._idle.items()) if idle), default=0)
                if not size or PythonPool.held <= limit:
                    return
                pages = self._idle[size].pop()
                self._account(held=-size)
            if self._context is not None and not self._abandoned:
                with contextlib.suppress(DeviceError), self._context.current():
                    self._context.driver.unpin(_address_of(pages))

    def abandon(self) -> None:
        self._abandoned = True
        self.trim(0)


def held() -> int:
    """The bytes in all pools, in use or idle."""
    return PythonPool.held + (bindings.library().gu_held() if bindings.library() else 0)
