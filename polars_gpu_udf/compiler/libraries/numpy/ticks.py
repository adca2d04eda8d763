"""`datetime64` and `timedelta64`, alone or in arrays, as the integers that they count.

None is ever NaT, or so large that a sum of two could be: a row with such a one is given up.
"""

from __future__ import annotations

import operator as op
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import INT64, Objects, Temporal, Ticks
from polars_gpu_udf.compiler.values.kinds import Kind, Value, const, describe

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
UNITS |= {"D": 86_400 * 10**9, "W": 7 * 86_400 * 10**9}
_FAR = 2**62 - 1


@dataclass(frozen=True)
class Tick(Kind):
    dtype: Any
    layout = (int,)

    @property
    def cls(self) -> type:  # type: ignore[override]
        return self.dtype.type  # type: ignore[no-any-return]


def dtype_of(value: Value) -> Any:
    """None for anything else."""
    holder = getattr(core.dtype_of(value), "holder", None) if core.is_vector(value) else value.kind
    return holder.dtype if isinstance(holder, Tick | Ticks) else None


def is_known_dtype(dtype: Any) -> bool:
    is_temporal = dtype.kind in "mM" and dtype.isnative
    return is_temporal and np.datetime_data(dtype) in [(unit, 1) for unit in UNITS]


def _size(dtype: Any) -> int:
    return UNITS[np.datetime_data(dtype)[0]]


def _require_within(t: Translator, value: Value, limit: int) -> None:
    def check(count: Any) -> None:
        t.give_up_if((count > limit) | (count < -limit))

    if core.is_vector(value):
        core.each(t, value, lambda _, item: check(item.operand))
    else:
        check(t.materialise(value).operand)


def _retyped(t: Translator, array: Value, dtype: Any) -> Value:
    return core.noting(core.free(core.mapped(t, dtype, lambda t, x: x, array)), read_only=True)


def counts(t: Translator, value: Value, like: Any = None) -> Value:
    """As `int64`, in its own unit or in that of a dtype."""
    own = dtype_of(value)
    if core.is_vector(value):
        plain = _retyped(t, value, INT64)
    else:
        plain = elements.number(t, value.operand, INT64, numpy=True)
    old, new = _size(own), _size(own if like is None else like)
    _require_within(t, plain, _FAR // max(old // new, 1))
    if old == new:
        return plain
    operator, factor = (op.mul, old // new) if old > new else (op.floordiv, new // old)
    return operators.binary(t, operator, plain, const(factor))


def counted(t: Translator, numbers: Value, dtype: Any) -> Value:
    """From `int64`."""
    if core.is_vector(numbers):
        return _retyped(t, numbers, Objects(Ticks(dtype)))
    return Value(Tick(dtype), (t.materialise(numbers).operand,))


def finest(*given: Value) -> Any:
    """A dtype in whose unit all of them can be counted."""
    for value in given:
        if dtype_of(value) is None:
            raise Unsupported(f"computing with {describe(value)} and NumPy's dates or durations")
    return min(map(dtype_of, given), key=_size)


def operate(t: Translator, operator: Any, *given: Value) -> Value:
    unit, is_relation = finest(*given), operator in registry.RELATIONS.values()
    try:
        dtype = operator(*(np.ones(1, "i8").astype(dtype_of(each)) for each in given)).dtype
    except TypeError:
        dtype = None
    is_mixed = is_relation and len({dtype_of(each).kind for each in given}) > 1
    if dtype is None or is_mixed or operator is op.mod:
        raise Unsupported("this arithmetic with NumPy's dates or durations")
    numbers = [counts(t, each, unit) for each in given]
    if operator in (op.truediv, op.floordiv):
        is_zero = operators.compare(t, op.eq, numbers[1], const(0))
        _require_within(t, operators.binary(t, op.mul, is_zero, const(1)), 0)
    apply: Any = operators.compare if is_relation else operators.binary
    result = (apply if given[1:] else operators.unary)(t, operator, *numbers)
    return counted(t, result, dtype) if dtype.kind in "mM" else result


def of_series(t: Translator, s: Value) -> Value:
    dtype = pl.Series(dtype=values.polars_dtype(t, core.dtype_of(s))).to_numpy().dtype
    if not is_known_dtype(dtype):
        raise Unsupported("an array of a Series of times", advice="call `to_list` first")
    values.require_valid(t, s)
    array = core.combined(t, INT64, lambda t, x: elements.Item(x.operand), s, cls=np.ndarray)
    _require_within(t, array, _FAR)
    return counted(t, core.free(array), dtype)


def as_series(t: Translator, array: Value) -> Value:
    own = dtype_of(array)
    if np.datetime_data(own)[0] not in ("ns", "us", "ms") and own != np.dtype("M8[D]"):
        raise Unsupported(f"a Series of an array of `{own}`")
    dtype = pl.Series(np.zeros(1, own)).dtype
    _require_within(t, array, 2**31 - 1 if dtype == pl.Date else _FAR)
    return core.mapped(t, Objects(Temporal(dtype)), lambda t, x: x, array, cls=pl.Series)
