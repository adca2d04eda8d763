"""The CUDA driver, with plain integers for handles and exceptions for errors."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from polars_gpu_udf.errors import INSTALL_HINT, DeviceError, NoGpu, OutOfMemory, UnusableGpu

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_OUT_OF_MEMORY, _STUB_LIBRARY, _NO_DEVICE = 2, 34, 100
_FAULTS = {700, 702, 710, 714, 715, 716, 717, 718, 719}  # these leave the process's CUDA unusable
_NATIVE_CALLS = (
    *("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "cuStreamCreate", "cuStreamSynchronize"),
    *("cuLaunchKernel", "cuMemHostRegister_v2", "cuMemHostUnregister"),
)


class Driver:
    def __init__(self, library: ctypes.CDLL, bindings: Any) -> None:
        self._library, self._cuda = library, bindings
        self.process = os.getpid()

    def error(self, status: int, action: str) -> DeviceError:
        name = self._cuda.CUresult(status).name
        if status == _OUT_OF_MEMORY:
            return OutOfMemory(f"the GPU ran out of memory in {action}; free some and try again")
        if status in _FAULTS:
            return DeviceError(
                f"a kernel faulted on the GPU ({name}), most likely in external device code. "
                "CUDA cannot recover from that: the process must restart"
            )
        return DeviceError(f"{action} failed with {name}")

    def _call(self, name: str, *args: Any) -> Any:
        status, *results = getattr(self._cuda, name)(*args)
        if status:
            raise self.error(int(status), name)
        return results[0] if results else None

    def entry_points(self) -> list[int | None]:
        """The addresses for the native runner's `Driver`."""
        return [ctypes.cast(self._library[name], ctypes.c_void_p).value for name in _NATIVE_CALLS]

    # Devices and contexts

    def version(self) -> int:
        return int(self._call("cuDriverGetVersion"))

    def device_count(self) -> int:
        return int(self._call("cuDeviceGetCount"))

    def device_name(self, device: int) -> str:
        return str(self._call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode())

    def attribute(self, device: int, name: str) -> int:
        attribute = getattr(self._cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self._call("cuDeviceGetAttribute", attribute, device))

    def retain_primary(self, device: int) -> int:
        return int(self._call("cuDevicePrimaryCtxRetain", device))

    def current_context(self) -> int:
        return int(self._call("cuCtxGetCurrent"))

    def current_device(self) -> int:
        return int(self._call("cuCtxGetDevice"))

    def context_setter(self, context: int) -> Callable[[], Any]:
        return functools.partial(self._cuda.cuCtxSetCurrent, self._cuda.CUcontext(context))

    def context_id(self, context: int) -> int | None:
        """A number that no other context of this process ever has, or None once it is destroyed."""
        status, number = self._cuda.cuCtxGetId(context)
        if int(status) in _FAULTS:
            raise self.error(int(status), "cuCtxGetId")
        return None if status else int(number)

    # These need a current context

    def load_module(self, cubin: bytes, name: str) -> tuple[int, int]:
        module = self._call("cuModuleLoadData", cubin)
        return int(module), int(self._call("cuModuleGetFunction", module, name.encode()))

    def unload_module(self, module: int) -> None:
        self._call("cuModuleUnload", module)

    def blocks_per_multiprocessor(self, function: int, threads: int) -> int:
        return int(self._call("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, threads, 0))

    def allocate(self, size: int) -> int:
        return int(self._call("cuMemAlloc", size))

    def free(self, address: int) -> None:
        self._call("cuMemFree", address)

    def pin(self, address: int, size: int) -> None:
        flags = self._cuda.CU_MEMHOSTREGISTER_PORTABLE | self._cuda.CU_MEMHOSTREGISTER_DEVICEMAP
        self._call("cuMemHostRegister", address, size, flags)

    def unpin(self, address: int) -> None:
        self._call("cuMemHostUnregister", address)

    def create_stream(self) -> int:
        return int(self._call("cuStreamCreate", self._cuda.CUstream_flags.CU_STREAM_NON_BLOCKING))

    def destroy_stream(self, stream: int) -> None:
        self._call("cuStreamDestroy", stream)

    def upload(self, device: int, host: int, size: int, stream: int) -> None:
        self._call("cuMemcpyHtoDAsync", device, host, size, stream)

    def download(self, host: int, device: int, size: int, stream: int) -> None:
        self._call("cuMemcpyDtoHAsync", host, device, size, stream)

    def zero(self, device: int, size: int, stream: int) -> None:
        self._call("cuMemsetD8Async", device, 0, size, stream)

    def launch(
        self,
        function: int,
        shape: tuple[int, int],
        words: Sequence[int],
        stream: int,
        *,
        cooperative: bool,
    ) -> None:
        """`shape` is the blocks, and the threads of each."""
        values = (ctypes.c_int64 * len(words))(*words)
        start = ctypes.addressof(values)
        pointers = (ctypes.c_void_p * len(words))(*range(start, start + 8 * len(words), 8))
        args = function, shape[0], 1, 1, shape[1], 1, 1, 0, stream, ctypes.addressof(pointers)
        if cooperative:
            self._call("cuLaunchCooperativeKernel", *args)
        else:
            self._call("cuLaunchKernel", *args, 0)

    def synchronize(self, stream: int) -> None:
        self._call("cuStreamSynchronize", stream)


@functools.cache
def _start() -> Driver | DeviceError:
    try:
        library = ctypes.CDLL(_LIBRARY)
    except OSError:
        return NoGpu("there is no GPU: no NVIDIA driver is installed")
    status = library.cuInit(0)
    if status in (_NO_DEVICE, _STUB_LIBRARY):
        return NoGpu("there is no GPU: the NVIDIA driver finds none")
    if status:
        return UnusableGpu(
            f"the NVIDIA driver does not start (CUDA error {status}). If this process was forked "
            "after CUDA started, use the `spawn` start method; otherwise check `nvidia-smi`"
        )
    try:
        from cuda import bindings
        from cuda.bindings import driver
    except ImportError as error:
        return UnusableGpu(f"the CUDA packages are missing ({error}): {INSTALL_HINT}")
    started = Driver(library, driver)
    have, need = started.version() // 1000, int(bindings.__version__.partition(".")[0])
    if have < need:
        return UnusableGpu(
            f"the NVIDIA driver supports CUDA {have}, but the installed packages are for CUDA "
            f"{need}: update the driver, or install this package with its `cu{have}` extra"
        )
    return started


def get() -> Driver:
    """The driver, started on first use. Raises `NoGpu` or `UnusableGpu` if there is none to use."""
    driver = _start()
    if isinstance(driver, DeviceError):
        raise type(driver)(*driver.args)
    if driver.process != os.getpid():
        raise DeviceError(
            "CUDA cannot be used in a process that was forked after it started: use "
            "`multiprocessing.get_context('spawn')`"
        )
    return driver
