"""The native library and its structures, through ctypes. They mirror `runner.h` and `job.h`."""

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

Settle = ctypes.CFUNCTYPE(c_int, c_int64, POINTER(c_int64), c_int64)


def _words(names: str) -> list[tuple[str, Any]]:
    return [(name, c_int64) for name in names.split()]


class Block(ctypes.Structure):
    _fields_ = _words("data size")


class Place(ctypes.Structure):
    _fields_ = [
        ("context", c_void_p),
        ("driver", c_void_p * 7),
        *_words("threads rows bytes_to_device bytes_from_device nanoseconds"),
    ]


class Node(ctypes.Structure):
    _fields_ = [
        *_words("shape width slot children uses_validity uses_data skips"),
        ("format", c_char_p),
        ("name", c_char_p),
    ]


class Job(ctypes.Structure):
    _fields_ = [
        *_words("token place kernel table table_size parameters parameter_count nodes"),
        *_words("input_count input_nodes node_count"),
        *_words("makes_nulls memory_limit piece_bytes grid_blocks min_blocks"),
        ("settle", Settle),
        *_words("error active rows busy_since next"),
    ]


_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "gu_new_place": (POINTER(Place),),
    "gu_take": (POINTER(Block), POINTER(Place), c_int64, c_int64),
    "gu_give": (None, POINTER(Block)),
    "gu_trim": (None, POINTER(Place), c_int64),
    "gu_abandon": (None, POINTER(Place)),
    "gu_held": (c_int64,),
    "gu_open": (None, POINTER(Job)),
    "gu_fail": (None, POINTER(Job), c_int64),
    "gu_close": (c_int64, POINTER(Job)),
    "gu_count_interrupts": (None,),
}


@functools.cache
def path() -> Path | None:
    candidates = (Path(__file__).with_name(f"_runner{suffix}") for suffix in EXTENSION_SUFFIXES)
    return next((candidate for candidate in candidates if candidate.exists()), None)


@functools.cache
def library() -> Any:
    if path() is None:
        return None
    loaded = ctypes.CDLL(str(path()))
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded
