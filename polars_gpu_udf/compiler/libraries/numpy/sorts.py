"""Calling NumPy's own sorts, on the CPU. They are fast, and only they order equal items as it does.

Their addresses are in the table of functions that each dtype has, which is part of NumPy's binary
interface. As with a ufunc's loop, they are among the constants and not in the code.
"""

from __future__ import annotations

import ctypes
import functools

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.checks import OfThisProcess
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import core, selection
from polars_gpu_udf.compiler.types.vectors.elements import INT64
from polars_gpu_udf.compiler.values.kinds import Value

_GET_FUNCTIONS = 365  # `PyDataType_GetArrFuncs`, in NumPy's table for C
_POSITIONS = {"sort": 33, "argsort": 36}  # of the default kind, in `PyArray_ArrFuncs`
_Table = ctypes.POINTER(ctypes.c_ssize_t)


@functools.cache
def _address(name: str, code: str) -> int:
    """Zero if this NumPy's own call takes another way, as it then gives other answers."""
    pointer = ctypes.PYFUNCTYPE(_Table, ctypes.py_object, ctypes.c_char_p)
    table = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(
        np._core._multiarray_umath._ARRAY_API,  # type: ignore[attr-defined]
        None,
    )
    functions = ctypes.PYFUNCTYPE(_Table, ctypes.py_object)(table[_GET_FUNCTIONS])(np.dtype(code))
    if not (address := functions[_POSITIONS[name]]):
        return 0
    for count in 7, 40, 700:
        items = np.random.default_rng(0).integers(0, 3, count).astype(code)
        buffers = [items.copy(), *[np.arange(count)] * (name == "argsort")]
        call = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * (len(buffers) + 2))(address)
        call(*(buffer.ctypes.data for buffer in buffers), count, 0)
        if not np.array_equal(buffers[-1], getattr(np, name)(items)):
            return 0
    return int(address)


def _place(name: str, code: str) -> OfThisProcess:
    return OfThisProcess(_address(name, code))


def _function(t: Translator, name: str, a: Value) -> Operand | None:
    dtype, cells = core.dtype_of(a), t.outputs.tables
    if t.options.gpu or dtype.kind == "O":
        return None
    address = t.reads.objects[read := t.reads.read(_place, name, dtype.char)].facts
    if not address[0]:
        return None
    if (name, dtype) not in cells:
        cells[name, dtype] = t.constants.local_cell(address, read)
    return t.call(p.load, t.slot(Slot.CONSTANTS) + cells[name, dtype])


def _run(t: Translator, function: Operand, *buffers: Value) -> None:
    count = t.variable(core.length(buffers[0]))
    words = function, *map(core.address_of, buffers), count, 0
    t.when(count > 1, lambda: t.call(p.c_function(len(words) - 1), *words))


def in_order(t: Translator, a: Value) -> Value:
    if (function := _function(t, "sort", a)) is None:
        return selection.in_order(t, a)
    result = core.noting(core.stored(t, a), adding=core.Adding.USUAL)
    _run(t, function, result)
    return result


def order(t: Translator, a: Value) -> Value:
    """As the default `argsort`. Without NumPy's own, a row with equal items is given up."""
    if (function := _function(t, "argsort", a)) is None:
        positions = selection.order(t, a)
        starts = selection.starts_of_runs(t, selection.taken(t, a, positions))
        core.each(t, starts, lambda _, differs: t.give_up_if(t.not_(differs.operand)))
        return positions
    positions = core.allocate(t, np.ndarray, INT64, core.length(a))
    core.fill(t, positions, selection.positions(t, np.ndarray, core.length(a)))
    _run(t, function, core.stored(t, a), positions)
    return positions
