"""Series to and from the runner, as Arrow streams. Nothing is copied."""

from __future__ import annotations

import ctypes
import weakref
from typing import Any

import polars as pl

from polars_gpu_udf.errors import GpuUdfError
from polars_gpu_udf.execute.native.library import runner
from polars_gpu_udf.polars_compat import series as cores

_NAME = ctypes.c_char_p(b"arrow_array_stream")  # a capsule does not copy its name
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


def broken(what: str = "a column") -> GpuUdfError:
    return GpuUdfError(
        f'Polars could not pass {what} through Arrow. Use engine="python", and please report it'
    )


class Exported:
    """A Series' stream, which is at `address` for as long as this object lives.

    It has no name, since a name may hold a NUL, which Arrow cannot carry.
    """

    def __init__(self, series: pl.Series) -> None:
        self._capsule = series.alias("").__arrow_c_stream__()
        self.address: int = _open_capsule(self._capsule, _NAME)


class _Offer:
    def __init__(self, address: int) -> None:
        self._address = address

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return _new_capsule(self._address, _NAME, None)


def imported(address: int) -> pl.Series:
    """The stream's content. Its structure stays the caller's to free."""
    return cores.from_stream(_Offer(address))


class Schema:
    """A dtype as Polars describes it to Arrow."""

    def __init__(self, dtype: Any) -> None:
        stream = Exported(pl.Series(dtype=dtype))
        self.address: int = runner.gu_schema_of(stream.address)
        if not self.address:
            raise broken(f"a column of dtype {dtype}")
        weakref.finalize(self, runner.gu_free_schema, self.address).atexit = False

    @property
    def format(self) -> bytes:
        return ctypes.c_char_p.from_address(self.address).value or b""
