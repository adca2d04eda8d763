"""Arrays on a GPU, to and from other libraries, as DLPack describes them."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13  # the types of devices
DEFAULT_STREAM = 1
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}  # NumPy's letters for the codes of types
_LEGACY, _VERSIONED = b"dltensor", b"dltensor_versioned"
_VERSIONED_HEADER = 32  # the bytes before the tensor


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_uint64),
        *[(name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")],
        *[("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16)],
        *[(name, ctypes.POINTER(ctypes.c_int64)) for name in ("shape", "strides")],
        ("byte_offset", ctypes.c_uint64),
    ]


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: Any) -> _Tensor:
    name = _name_of(capsule)
    return _Tensor.from_address(_pointer_of(capsule, name) + _VERSIONED_HEADER * (name != _LEGACY))


@dataclass(frozen=True)
class Array:
    """It is at `address` for as long as `owner` lives. `strides` count items."""

    address: int
    dtype: np.dtype[Any] | None  # None for one that NumPy lacks
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    owner: Any


def contiguous(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))


def borrow(thing: Any) -> Array:
    """Whoever reads it must first wait for `DEFAULT_STREAM`.

    The capsule is never marked as used, so it gives the array back when it is dropped itself.
    """
    try:
        capsule = thing.__dlpack__(stream=DEFAULT_STREAM, max_version=(1, 0))
    except TypeError:  # as the standard says to treat an older library
        capsule = thing.__dlpack__(stream=DEFAULT_STREAM)
    tensor = _tensor_in(capsule)
    shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = tuple(tensor.strides[: tensor.ndim]) if tensor.strides else contiguous(shape)
    is_known = tensor.code in _KINDS and tensor.lanes == 1 and tensor.bits in (8, 16, 32, 64)
    dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}") if is_known else None
    return Array(tensor.data + tensor.byte_offset, dtype, shape, strides, capsule)


def interface(array: Array) -> dict[str, Any]:
    """For a contiguous one, as both NumPy's array interface and CUDA's have it."""
    assert array.dtype is not None
    data = array.address, False
    return {"version": 3, "data": data, "shape": array.shape, "typestr": array.dtype.str}


class _Loan:
    def __init__(self, array: Array) -> None:
        self.array, self.__array_interface__ = array, interface(array)


def lend(array: Array, ordinal: int, max_version: tuple[int, int] | None) -> Any:
    """A capsule. NumPy makes it, for an array that it never reads, and so manages its life."""
    options: dict[str, Any] = {"max_version": max_version}
    takes_version = max_version is not None and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    capsule = np.asarray(_Loan(array)).__dlpack__(**(options if takes_version else {}))
    tensor = _tensor_in(capsule)
    tensor.device_type, tensor.device_id = CUDA, ordinal
    return capsule
