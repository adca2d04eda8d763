"""`hash`, as this process has it. Its secret travels with a kernel, and is no part of the code."""

from __future__ import annotations

import ctypes
import sys
from datetime import date
from types import NoneType
from typing import Any

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.checks import OfThisProcess
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import python_hashes as rt
from polars_gpu_udf.compiler.types.collections import containers, keys
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, describe

_KEY, _OTHER_KEY, _OF_NONE = range(3)


def _secret() -> OfThisProcess:
    key = (ctypes.c_int64 * 2).in_dll(ctypes.pythonapi, "_Py_HashSecret")
    return OfThisProcess(*key, hash(None))


def _of_this_process(t: Translator, which: int) -> Operand:
    if (sys.hash_info.algorithm, sys.hash_info.cutoff) != ("siphash13", 0):
        raise Unsupported("`hash`, or a set's order, on this build of Python", Reason.SET_ORDER)
    if hash not in t.outputs.tables:
        read = t.reads.read(_secret)
        t.outputs.tables[hash] = t.constants.local_cell(t.reads.objects[read].facts, read)
    return t.call(p.load, t.slot(Slot.CONSTANTS) + t.outputs.tables[hash] + 8 * which)


def _of_date(day: Any) -> int:
    return hash((day.year << 16 | day.month << 8 | day.day).to_bytes(4))


def _of_tuple(t: Translator, items: Value) -> Operand:
    total = t.variable(rt.TUPLE_START)
    iteration.iterate(t, items, lambda x: t.assign(total, t.call(rt.with_item, total, of(t, x))))
    return t.call(rt.of_tuple, total, logic.length(t, items))


def _of_variant(t: Translator, value: Value) -> Operand:
    if value.cls in (bool, int):
        return t.call(rt.of_integer, *integers.halves(integers.of(t, value)))
    if value.cls is float:
        t.give_up_if(floats.is_nan(t, x := floats.of(t, value)))
        return t.call(rt.of_float, x)
    if value.cls in (str, bytes):
        at, size, *length = t.materialise(value).parts
        t.count_work(size)
        secret = (_of_this_process(t, which) for which in (_KEY, _OTHER_KEY))
        return t.call(rt.of_text, at, size, *(length or [size]), *secret)
    if value.cls is NoneType:
        return _of_this_process(t, _OF_NONE)
    if value.cls is date:
        return dispatch.invoke(t, _of_date, value).operand
    if containers.builtin_class(value) is tuple:
        return _of_tuple(t, value)
    if instances.hashed_fields(value.cls) is not None:
        return of(t, keys.hashed_as(t, value))
    raise Unsupported(f"`hash`, or a set's order, for {describe(value)}", Reason.SET_ORDER)


def of(t: Translator, value: Value) -> Operand:
    code = t.cases(
        lambda variant: kinds.integer(t.variable(_of_variant(t, variant))), value
    ).operand
    return t.select(t.eq(code, -1), -2, code)


function(hash, splits=False, folds=False)(lambda t, value, /: kinds.integer(of(t, value)))
