"""What a function can do with a `datetime64` or a `timedelta64`, beside what `ticks` has."""

from __future__ import annotations

import operator as op
from datetime import timedelta
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.libraries.numpy import ticks
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.times import durations
from polars_gpu_udf.compiler.types.vectors import elements, values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Static, Value

_CLASSES = np.datetime64, np.timedelta64


@function(np.timedelta64, folds=False)
def timedelta64(t: Translator, count: Value, unit: Value, /) -> Value:
    if count.actual is not int or (name := kinds.known(unit, "a unit")) not in ticks.UNITS:
        raise Unsupported("this `timedelta64`", Reason.CALL_OPTIONS, advice="use a `timedelta`")
    return Value(ticks.Tick(np.dtype(f"m8[{name}]")), (values.whole(t, count),))


def converted(t: Translator, value: Value, dtype: Value) -> Value:
    """As `astype` does. A coarser unit rounds down."""
    name = dtype.kind.value if isinstance(dtype.kind, Static) else None
    if not (type(name) is str and name.startswith(("datetime64[", "timedelta64[", "m8[", "M8["))):
        is_wide = any(name is x or name == x.__name__ for x in (int, float, np.int64, np.float64))
        if not is_wide:
            raise Unsupported("converting NumPy's dates or durations to this `dtype`")
        return dispatch.method(t, ticks.counts(t, value), "astype", dtype)
    own = ticks.dtype_of(value)
    known = (np.dtype(f"{own.kind}8[{unit}]") for unit in ticks.UNITS)
    wanted = next((x for x in known if name in (x.name, x.str[1:])), None)
    if wanted is None:
        raise Unsupported(f"converting `{own}` to {name!r}")
    return ticks.counted(t, ticks.counts(t, value, wanted), wanted)


method(_CLASSES, "astype", folds=False)(lambda t, value, dtype, /: converted(t, value, dtype))


def _of_timedelta(t: Translator, span: Value, unit: Value) -> Value:
    """NumPy takes it for a `timedelta64` of microseconds, and rounds each to a float."""
    below = ticks.counts(t, unit, np.dtype("m8[us]"))
    t.give_up_if(t.eq(below.operand, 0))
    above = floats.of(t, durations.ticks(t, span))
    return elements.number(t, above / floats.of(t, below), elements.FLOAT64, numpy=True)


def _operator(t: Translator, operator: Any, *given: Value) -> Value:
    t.give_up_if(any(value.is_(NONE) for value in given))
    is_coarse = ticks.dtype_of(given[-1]) in [f"m8[{unit}]" for unit in ticks.UNITS if unit != "ns"]
    if operator is op.truediv and given[0].cls is timedelta and is_coarse:
        return _of_timedelta(t, *given)
    return ticks.operate(t, operator, *given)


registration.binary(_CLASSES)(_operator)
registration.comparisons(_CLASSES)(_operator)
registration.unary(np.timedelta64, op.neg, abs)(_operator)
