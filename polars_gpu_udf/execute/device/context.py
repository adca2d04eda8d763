"""CUDA contexts, and everything that belongs to one: loaded kernels, streams and device memory."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from polars_gpu_udf.errors import DeviceError, UnusableGpu
from polars_gpu_udf.execute.device import driver
from polars_gpu_udf.execute.device.place import Loaded, Place
from polars_gpu_udf.execute.device.pool import Memory
from polars_gpu_udf.ir.abi import KERNEL_NAME
from polars_gpu_udf.ir.constants import Constants

BLOCK_THREADS = 256
MAX_LANES = 16  # more threads than this do not fill the link any better

_lock = threading.RLock()
_contexts: dict[int, Context] = {}  # by the driver's id, since a handle may be used again
_primary: dict[int, int] = {}  # the handle for each device, retained once


class Context(Place):
    engine = "gpu"

    def __init__(self, cuda: driver.Driver, handle: int, number: int) -> None:
        self.driver, self.handle, self.id = cuda, handle, number
        self.make_current = cuda.context_setter(handle)
        self.idle_lanes: collections.deque[Any] = collections.deque()  # see `engines.gpu`
        # Freeing waits for the device, so it is never done from a finaliser.
        self._garbage: collections.deque[tuple[Callable[[int], None], int]] = collections.deque()
        self.lane_permits = threading.Semaphore(MAX_LANES)
        self.cooperative_lock = threading.Lock()
        with self.current():
            self.device = cuda.current_device()
        major, minor = (self.attribute(f"COMPUTE_CAPABILITY_{n}") for n in ("MAJOR", "MINOR"))
        self.arch = f"sm_{major}{minor}"
        if not self.attribute("CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM"):
            raise UnusableGpu(
                f"GPU {self.device} cannot address pinned host memory directly; use Linux"
            )
        super().__init__()

    @property
    def threads(self) -> int:
        return min(super().threads, MAX_LANES)

    def _context(self) -> Context:
        return self

    @property
    def target(self) -> str:
        return self.arch

    def attribute(self, name: str) -> int:
        return self.driver.attribute(self.device, name)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Be this thread's context for a while, and then leave the thread as it was."""
        previous = self.driver.current_context()
        self.make_current()
        try:
            yield
        finally:
            if previous != self.handle:
                self.driver.context_setter(previous)()

    def free_with(self, owner: object, release: Callable[[int], None], handle: int) -> None:
        weakref.finalize(owner, self._garbage.append, (release, handle)).atexit = False

    def collect_garbage(self) -> None:
        while self._garbage:
            with contextlib.suppress(IndexError, DeviceError), self.current():
                release, handle = self._garbage.popleft()
                release(handle)

    def allocate(self, size: int) -> Memory:
        """Device memory."""
        self.collect_garbage()
        with self.current():
            address = self.driver.allocate(max(size, 1))
        return Memory(address, size, self._garbage.append, (self.driver.free, address))

    def load(self, binary: bytes) -> Loaded:
        with self.current():
            module, function = self.driver.load_module(binary, KERNEL_NAME)
            resident = self.driver.blocks_per_multiprocessor(function, BLOCK_THREADS)
        loaded = Loaded(function, None, resident * self.attribute("MULTIPROCESSOR_COUNT"))
        self.free_with(loaded, self.driver.unload_module, module)
        return loaded

    def upload(self, constants: Constants) -> Memory:
        memory = self.allocate(len(constants.data))
        data = ctypes.create_string_buffer(bytes(constants.placed_at(memory.address)))
        with self.current():
            stream = self.driver.create_stream()
            self.free_with(data, self.driver.destroy_stream, stream)
            self.driver.upload(memory.address, ctypes.addressof(data), memory.size, stream)
            self.driver.synchronize(stream)
        return memory

    def release_idle(self) -> None:
        self.idle_lanes.clear()
        self.collect_garbage()
        super().release_idle()


def living() -> list[Context]:
    """The contexts in use. Any that were destroyed are forgotten, and not touched."""
    with _lock:
        for number, context in list(_contexts.items()):
            cuda = context.driver
            if cuda.process == os.getpid() and cuda.context_id(context.handle) != number:
                del _contexts[number]
                context.idle_lanes.clear()
                for pool in context.pools():
                    pool.abandon()
        return [context for context in _contexts.values() if context.driver.process == os.getpid()]


def acquire(device: int | None) -> Context:
    """The caller's current context if it suits `device`, else that device's primary context."""
    cuda = driver.get()
    handle = cuda.current_context()
    number = cuda.context_id(handle) if handle else None
    with _lock:
        if number is None or device not in (None, cuda.current_device()):
            handle, number = _primary_context(cuda, device or 0)
        if number not in _contexts or len(_contexts) > 1:
            living()
        if number not in _contexts:
            _contexts[number] = Context(cuda, handle, number)
        context = _contexts[number]
    context.collect_garbage()
    return context


def _primary_context(cuda: driver.Driver, device: int) -> tuple[int, int]:
    number = cuda.context_id(_primary[device]) if device in _primary else None
    if number is None:  # it is new, or someone has reset the device
        if device >= (count := cuda.device_count()):
            raise DeviceError(
                f"there is no GPU {device}: this process sees {count}, numbered from 0. "
                "Change `Config(device=...)` or POLARS_GPU_UDF_DEVICE"
            )
        _primary[device] = cuda.retain_primary(device)
        number = cuda.context_id(_primary[device])
        assert number is not None
    return _primary[device], number
