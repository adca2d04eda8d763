"""CUDA contexts, and everything that belongs to one: loaded kernels and their tables."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.ir.abi import BLOCK_THREADS, KERNEL_NAME
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.errors import DeviceError, UnusableGpu
from polars_gpu_udf.execute.device import driver
from polars_gpu_udf.execute.device.devices import Device, Loaded, Memory, cores
from polars_gpu_udf.execute.native import interface
from polars_gpu_udf.execute.native.library import runner

MAX_GPU_WORKERS = 16  # more threads than this do not fill the link any better
_DEFAULT_STREAM = 1  # the legacy one, which waits for other libraries' blocking streams

_lock = threading.RLock()
_contexts: dict[int, Context] = {}  # by the driver's id, since a handle may be used again
_primary: dict[int, int] = {}  # the handle for each device, retained once


class NoSuchGpu(DeviceError):
    """The settings name one that the machine lacks."""


@dataclass(eq=False)
class ColumnMemory:
    """It goes back to the pool when this object dies."""

    address: int
    is_exported: bool = False


class Context(Device):
    engine = "gpu"

    def __init__(self, cuda: driver.Driver, handle: int, number: int) -> None:
        self.driver, self.handle, self.id = cuda, handle, number
        self.make_current = cuda.context_setter(handle)
        # Freeing waits for the device, so it is never done from a finaliser.
        self._garbage: collections.deque[tuple[Callable[[int], None], int]] = collections.deque()
        with self.current():
            self.ordinal = cuda.current_device()
        major, minor = (self.attribute(f"COMPUTE_CAPABILITY_{n}") for n in ("MAJOR", "MINOR"))
        self.arch = self.target = f"sm_{major}{minor}"
        if not self.attribute("HOST_REGISTER_SUPPORTED"):
            raise UnusableGpu(f"GPU {self.ordinal} cannot pin host memory; use the CPU engine")
        self.has_cooperative_launch = bool(self.attribute("COOPERATIVE_LAUNCH"))
        self.is_released = False  # by `reset`, so that its owner may destroy it
        hardware = interface.Hardware(
            context=handle,
            driver=cuda.entry_points(),
            threads=min(cores(), MAX_GPU_WORKERS),
            # WSL2 maps pinned memory too, but elsewhere and slowly.
            maps_columns=self.attribute("CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM"),
            has_independent_threads=major >= 7,
            has_watchdog=self.attribute("KERNEL_EXEC_TIMEOUT"),
            launch_scratch=cuda.device_memory(self.ordinal) // (2 * MAX_GPU_WORKERS),
        )
        super().__init__(hardware)
        self._resident = 0
        self._columns: dict[int, int] = {}  # the bytes of each block that a column has
        counters.add_source(self._count_resident_bytes)

    def _count_resident_bytes(self) -> None:
        held = runner.gu_resident_bytes(self.native) + sum(list(self._columns.values()))
        before, self._resident = self._resident, held
        if self._resident != before:
            counters.add(self.id, None, bytes_resident=self._resident - before)

    def attribute(self, name: str) -> int:
        return self.driver.attribute(self.ordinal, name)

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
        """What the driver refuses to free stays for the next time."""
        for _ in range(len(self._garbage)):
            with contextlib.suppress(IndexError, DeviceError), self.current():
                release, handle = self._garbage.popleft()
                try:
                    release(handle)
                except DeviceError:
                    self._garbage.append((release, handle))

    def allocate(self, size: int) -> Memory:
        """Device memory."""
        self.collect_garbage()
        with self.current():
            address = self.driver.allocate(max(size, 1))
        return Memory(address, size, self._garbage.append, (self.driver.free, address))

    def allocate_column(self, size: int) -> ColumnMemory:
        """Device memory from the runner's pool."""
        address, error = ctypes.c_int64(), ctypes.c_int()
        if not (block := runner.gu_take_gpu_memory(self.native, size, address, error)):
            raise self.driver.error(error.value, f"allocating a column of {size:,} bytes")
        self._columns[block], memory = size, ColumnMemory(address.value)
        weakref.finalize(memory, self._return_column, block, vars(memory)).atexit = False
        return memory

    def _return_column(self, block: int, facts: dict[str, Any]) -> None:
        del self._columns[block]
        if facts["is_exported"]:
            self._garbage.append((self._return_when_idle, block))
        else:
            runner.gu_return_gpu_memory(block)

    def _return_when_idle(self, block: int) -> None:
        """Another library may drop an array while its kernels are still to read it."""
        self.driver.synchronize_context()
        runner.gu_return_gpu_memory(block)

    def owns(self, address: int) -> bool:
        return self.driver.context_of(address) in (0, self.handle)

    def wait_for(self, stream: int) -> None:
        with self.current():
            self.driver.synchronize(stream)

    def copy_to_device(self, address: int, array: Any) -> None:
        """From a contiguous array of NumPy's."""
        if array.nbytes:
            with self.current():
                self.driver.upload(address, array.ctypes.data, array.nbytes, _DEFAULT_STREAM)
                self.driver.synchronize(_DEFAULT_STREAM)
            counters.add(self.id, bytes_to_device=array.nbytes)

    def copy_to_host(self, array: Any, address: int) -> None:
        if array.nbytes:
            with self.current():
                self.driver.download(array.ctypes.data, address, array.nbytes, _DEFAULT_STREAM)
                self.driver.synchronize(_DEFAULT_STREAM)
            counters.add(self.id, bytes_from_device=array.nbytes)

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

    def release_unused(self, seconds: float) -> bool:
        if seconds and self.is_in_use():
            self.collect_garbage()
        is_held = bool(runner.gu_resident_bytes(self.native) or self._columns)
        return super().release_unused(seconds) or is_held

    def release_idle(self) -> None:
        """A context that is not ours is also let go of, since it may be about to be destroyed."""
        runner.gu_evict(self.native)
        if self.is_in_use():
            self.collect_garbage()
        if self.handle not in _primary.values():
            runner.gu_unpin_results(self.native)
            self.is_released = True
        super().release_idle()

    def is_in_use(self) -> bool:
        """If not, its handle may be that of a destroyed context, which no call may be given."""
        return not self.is_released or bool(runner.gu_needs_context(self.native))


def living() -> list[Context]:
    """The contexts whose memory can be freed now. Any that were destroyed are forgotten."""
    found = []
    with _lock:
        for number, context in list(_contexts.items()):
            cuda = context.driver
            if cuda.process != os.getpid():
                continue
            with contextlib.suppress(DeviceError):  # it may still be there, and so may its memory
                if not context.is_in_use() or cuda.context_id(context.handle) == number:
                    found.append(context)
                else:
                    del _contexts[number]
                    runner.gu_abandon(context.native)
    return found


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
            with counters.timing(None, "load_seconds"):
                _contexts[number] = Context(cuda, handle, number)
        context = _contexts[number]
        context.is_released = False
    context.collect_garbage()
    return context


def _primary_context(cuda: driver.Driver, device: int) -> tuple[int, int]:
    number = cuda.context_id(_primary[device]) if device in _primary else None
    if number is None:  # it is new, or someone has reset the device
        if device >= (count := cuda.device_count()):
            raise NoSuchGpu(
                f"there is no GPU {device}: this process sees {count}, numbered from 0. "
                "Change `Config(device=...)` or POLARS_GPU_UDF_DEVICE"
            )
        with counters.timing(None, "load_seconds"):
            _primary[device] = cuda.retain_primary(device)
        number = cuda.context_id(_primary[device])
        assert number is not None
    return _primary[device], number
