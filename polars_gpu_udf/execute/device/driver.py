"""The CUDA driver, with plain integers for handles and exceptions for errors."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.backend import first_use
from polars_gpu_udf.errors import INSTALL_HINT, DeviceError, NoGpu, OutOfMemory, UnusableGpu
from polars_gpu_udf.execute.device.builders import LIBRARY
from polars_gpu_udf.execute.native import interface

_OUT_OF_MEMORY, _STUB_LIBRARY, _NO_DEVICE = 2, 34, 100
_WATCHDOG, _OLDEST_CUDA = 702, 12
_INVALID_CONTEXT, _CONTEXT_IS_DESTROYED = 201, 709
# These leave the process's CUDA unusable: faults of a kernel, and the loss of a device
_FAULTS = {700, 710, 714, 715, 716, 717, 718, 719, 721}
_LOSSES = {_WATCHDOG, 214, 220, 226, 810, 911}
_CURES = {
    46: "another process has the GPU to itself; choose another with `Config(device=...)`",
    209: "the toolkit built code that this GPU cannot run; check `python -m polars_gpu_udf`",
    222: "the driver is older than the toolkit; update the driver",
    801: "this GPU or system cannot pin memory; use the CPU engine",
    802: "the system is not ready; check that the fabric manager is running",
    803: "the driver's kernel module and its library differ; restart the machine",
    804: "this GPU cannot use a forward-compatible driver; remove the `cuda-compat` package",
}


def _cure(status: int) -> str:
    return _CURES.get(status, "check `nvidia-smi`")


class Driver:
    def __init__(self, library: ctypes.CDLL, bindings: Any) -> None:
        self._library, self._cuda = library, bindings
        self.process = os.getpid()

    def error(self, status: int, action: str) -> DeviceError:
        names = {int(known): known.name for known in self._cuda.CUresult}
        name = names.get(status, f"CUDA error {status}")
        if status == _OUT_OF_MEMORY:
            return OutOfMemory(f"the GPU ran out of memory in {action}; free some and try again")
        if status in _FAULTS:
            return DeviceError(
                f"a kernel faulted on the GPU ({name}), most likely in external device code. "
                "CUDA cannot recover from that: the process must restart"
            )
        if status == _WATCHDOG:
            return DeviceError(
                f"a display's watchdog ended a kernel that ran for too long ({name}), and the "
                'process must restart. Use engine="auto", or a GPU that drives no display'
            )
        if status in _LOSSES:
            return DeviceError(
                f"the GPU was lost ({name}): check `nvidia-smi`. The process must restart"
            )
        return DeviceError(f"{action} failed with {name}: {_cure(status)}")

    def _call(self, name: str, *args: Any) -> Any:
        status, *results = getattr(self._cuda, name)(*args)
        if status:
            raise self.error(int(status), name)
        return results[0] if results else None

    def entry_points(self) -> interface.Driver:
        fields: Any = interface.Driver._fields_
        return interface.Driver(
            *(ctypes.cast(self._library[name], type_) for name, type_ in fields)
        )

    # Devices and contexts

    def version(self) -> int:
        return int(self._call("cuDriverGetVersion"))

    def device_count(self) -> int:
        return int(self._call("cuDeviceGetCount"))

    def device_name(self, device: int) -> str:
        return str(self._call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode())

    def device_memory(self, device: int) -> int:
        return int(self._call("cuDeviceTotalMem", device))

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
        if int(status) in (_INVALID_CONTEXT, _CONTEXT_IS_DESTROYED):
            return None
        if status:
            raise self.error(int(status), "cuCtxGetId")
        return int(number)

    def relax_capture_mode(self) -> None:
        """Let this thread free memory without breaking a graph that another one is capturing."""
        relaxed = self._cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        self._call("cuThreadExchangeStreamCaptureMode", relaxed)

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

    def create_stream(self) -> int:
        return int(self._call("cuStreamCreate", self._cuda.CUstream_flags.CU_STREAM_NON_BLOCKING))

    def destroy_stream(self, stream: int) -> None:
        self._call("cuStreamDestroy", stream)

    def upload(self, device: int, host: int, size: int, stream: int) -> None:
        self._call("cuMemcpyHtoDAsync", device, host, size, stream)

    def download(self, host: int, device: int, size: int, stream: int) -> None:
        self._call("cuMemcpyDtoHAsync", host, device, size, stream)

    def synchronize_context(self) -> None:
        self._call("cuCtxSynchronize")

    def context_of(self, address: int) -> int:
        """The one that allocated it, or 0 if it is bound to none."""
        attribute = self._cuda.CUpointer_attribute.CU_POINTER_ATTRIBUTE_CONTEXT
        status, context = self._cuda.cuPointerGetAttribute(attribute, address)
        return 0 if status else int(context)

    def synchronize(self, stream: int) -> None:
        self._call("cuStreamSynchronize", stream)


def _has_kernel_module() -> bool:
    return os.path.exists("/proc/driver/nvidia")


@first_use.once
@counters.timing(None, "load_seconds")
def _start() -> Driver | DeviceError:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError:
        return NoGpu("there is no GPU: no NVIDIA driver is installed")
    status = library.cuInit(0)
    if status == _STUB_LIBRARY and _has_kernel_module():
        return UnusableGpu(
            f"{LIBRARY} is the toolkit's stub and hides the driver: take its `stubs` folder out "
            "of LD_LIBRARY_PATH"
        )
    if status in (_NO_DEVICE, _STUB_LIBRARY):
        return NoGpu("there is no GPU: the NVIDIA driver finds none")
    if status:
        return UnusableGpu(
            f"the NVIDIA driver does not start (CUDA error {status}). If this process was forked "
            f"after CUDA started, use the `spawn` start method; otherwise {_cure(status)}"
        )
    try:
        from cuda import bindings
        from cuda.bindings import driver
    except ImportError as error:
        return UnusableGpu(f"the CUDA packages are missing ({error}): {INSTALL_HINT}")
    started = Driver(library, driver)
    have, need = started.version() // 1000, int(bindings.__version__.partition(".")[0])
    if have < _OLDEST_CUDA:
        return UnusableGpu(f"the NVIDIA driver is too old, with CUDA {have}: update the driver")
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
