"""The CUDA context of the thread that builds an expression.

A context is current for one thread, and Polars plans `collect_async` and `collect_batches` on its
own threads.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
import threading
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.errors import DeviceError

if TYPE_CHECKING:
    from polars_gpu_udf.execute.device.context import Context

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


@functools.cache
def _driver() -> ctypes.CDLL | None:
    """Loading it does not start CUDA."""
    try:
        return ctypes.CDLL(LIBRARY)
    except OSError:
        return None


def _has_context() -> bool:
    handle, driver = ctypes.c_void_p(), _driver()
    return bool(driver and not driver.cuCtxGetCurrent(ctypes.byref(handle)) and handle)


class BuildersContext:
    """Whichever is current when this is made. It stays behind when an expression is pickled."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()
        self._context: Context | None = None
        if _has_context():
            from polars_gpu_udf.execute.device import context

            with contextlib.suppress(DeviceError):  # a query will tell of it
                self._context = context.acquire(None)

    def __getstate__(self) -> dict[str, Any]:
        return {"_thread": None, "_context": None}

    def lent(self) -> contextlib.AbstractContextManager[None]:
        """Make it current for another thread, unless that has one of its own."""
        if self._context is None or threading.get_ident() == self._thread or _has_context():
            return contextlib.nullcontext()
        from polars_gpu_udf.execute.device import context

        is_usable = not self._context.is_released and self._context in context.living()
        return self._context.current() if is_usable else contextlib.nullcontext()
