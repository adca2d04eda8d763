"""A constant `timedelta64`, as the unit that a `timedelta` is divided by."""

from __future__ import annotations

from datetime import timedelta

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.times import durations
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, known

_UNITS = "W", "D", "h", "m", "s", "ms", "us"


class Unit:
    """It stands for the `timedelta64`. Its item is the `timedelta` that it equals."""


@function(np.timedelta64, folds=False)
def timedelta64(t: Translator, count: Value, unit: Value, /) -> Value:
    number, name = known(count), known(unit)
    if type(number) is not int or not 0 < number < 10**6 or name not in _UNITS:
        raise Unsupported("this `timedelta64`", Reason.CALL_OPTIONS, advice="use a `timedelta`")
    return kinds.unrolled(Unit, [kinds.const(np.timedelta64(number, name).item())])


@special_method(Unit, "__rtruediv__")
def _divide(t: Translator, unit: Value, span: Value) -> Value:
    """NumPy rounds each to a float first."""
    t.give_up_if(span.is_(kinds.NONE))
    if span.cls is not timedelta:
        raise Unsupported(f"dividing {kinds.describe(span)} by a `timedelta64`")
    above, below = (floats.of(t, durations.ticks(t, each)) for each in (span, *unit.items))
    return dispatch.invoke(t, np.float64, kinds.real(above / below))


def _refuse(t: Translator, unit: Value, *others: Value) -> Value:
    raise Unsupported("this use of a `timedelta64`", advice="use a `timedelta`")


for _name in "add", "sub", "mul", "truediv", "floordiv", "mod":
    special_method(Unit, f"__{_name}__", *[f"__r{_name}__"] * (_name != "truediv"))(_refuse)
special_method(Unit, "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")(_refuse)
