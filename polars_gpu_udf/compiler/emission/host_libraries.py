"""Calling the C libraries behind Python's own modules, from a kernel for the CPU.

They choose their instructions by the processor that they run on. A function's address differs from
process to process, so it is among the constants and not in the code.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
from collections.abc import Callable

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.checks import OfThisProcess
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.runtime.core import primitives as p

# Some builds of Python hide the copy that a module links. The system's then serves as well.
_SYSTEM_FILES = {"_hashlib": ("libcrypto.so.3", "libcrypto-3.dll"), "zlib": ("libz.so.1",)}


@functools.cache
def address(module: str, name: str) -> int:
    """Of a function in the library that a module links, or 0. ctypes never unloads a library."""
    files = list(_SYSTEM_FILES[module])
    with contextlib.suppress(ImportError, AttributeError):  # it is missing, or is built in
        files.insert(0, str(importlib.import_module(module).__file__))
    for file in files:
        with contextlib.suppress(OSError, AttributeError):
            return ctypes.cast(ctypes.CDLL(file)[name], ctypes.c_void_p).value or 0
    return 0


def _found(module: str, name: str) -> OfThisProcess:
    return OfThisProcess(address(module, name))


def function(t: Translator, module: str, name: str) -> Callable[..., Word] | None:
    """What emits a call of a function of integers and pointers, if this kernel can have it.

    Only as many bits of the result are right as C's type has.
    """
    if t.options.gpu or not any(t.reads.get(_found, module, name).facts):
        return None
    cells, key = t.outputs.tables, (address, module, name)
    if key not in cells:
        cells[key] = t.constants.local_cell(
            [address(module, name)], t.reads.read(_found, module, name)
        )

    def call(*args: Operand) -> Word:
        target = t.call(p.load, t.slot(Slot.CONSTANTS) + cells[key])
        result: Word = t.call(p.host_function(len(args)), target, *args)
        return result

    return call
