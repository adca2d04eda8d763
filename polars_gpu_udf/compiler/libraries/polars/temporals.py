"""A Series of dates, moments or durations: its arithmetic, and its `dt` namespace."""

from __future__ import annotations

import functools
import operator as op
import re
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars import conversions
from polars_gpu_udf.compiler.libraries.polars.operands import (
    is_vector,
    method,
    named_like,
    series_of,
)
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.elements import INT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

DateTimeNameSpace: type = type(pl.Series(dtype=pl.Date).dt)
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "d": 86_400 * 10**9}
_TOTALS = {"days": _NANOSECONDS["d"], "hours": 3600 * 10**9, "minutes": 60 * 10**9}
_TOTALS |= {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 10**3}
_MICROSECONDS = const("us")
_FAR_DAYS = 100_000  # from 1970, which nanoseconds can still count
_STEPS = {"s": 10**9, "m": _TOTALS["minutes"], "h": _TOTALS["hours"], "d": _NANOSECONDS["d"]}
_PLAIN_FORMAT = re.compile(r"([ -$&-~]|%[YmdHMS])+")
_GETTERS: dict[str, Any] = {
    "year": lambda moment: moment.year,
    "month": lambda moment: moment.month,
    "day": lambda moment: moment.day,
    "hour": lambda moment: moment.hour,
    "minute": lambda moment: moment.minute,
    "second": lambda moment: moment.second,
    "weekday": lambda moment: moment.isoweekday(),
    "week": lambda moment: moment.isocalendar()[1],
    "quarter": lambda moment: (moment.month + 2) // 3,
    "ordinal_day": lambda moment: moment.timetuple().tm_yday,
}


def _dtype(t: Translator, s: Value) -> Any:
    return values.polars_dtype(t, core.dtype_of(s))


def _unit(dtype: Any) -> int:
    return _NANOSECONDS[getattr(dtype, "time_unit", "d" if dtype == pl.Date else "ns")]


def _outcome(operation: Any, what: str, *dtypes: Any) -> Any:
    try:
        return operation(*(pl.Series([0]).cast(dtype) for dtype in dtypes)).dtype
    except (Exception, pl.exceptions.PanicException):
        raise Unsupported(f"{what} for {' and '.join(map(str, dtypes))}") from None


def operand(t: Translator, value: Value, like: Value) -> Value:
    """A Series, or a scalar for each item of one. Polars would round it to another unit."""
    if is_vector(value):
        return series_of(t, value)
    dtype = pl.Series([conversions.sample_of(value.kind)]).dtype
    return conversions.repeated(t, value, core.length(like), dtype)


def require_near(t: Translator, s: Value, limit: int) -> None:
    """Polars' overflows wrap, saturate or raise, as the operation has it."""
    core.each(
        t, s, lambda _, x: t.give_up_if(x.valid & ((x.operand > limit) | (x.operand < -limit)))
    )


def _days(t: Translator, spans: Value) -> Value:
    """A row with a part of a day is given up."""
    day = _NANOSECONDS["d"] // _unit(_dtype(t, spans))
    days = _in_units(t, spans, _NANOSECONDS["d"], floors=True)
    rests = core.mapped(t, INT64, lambda t, ticks, days: ticks - days * day, spans, days)
    require_near(t, rests, 0)
    require_near(t, days, _FAR_DAYS)
    return days


@method()
def to_physical(t: Translator, s: Value) -> Value:
    if (dtype := _dtype(t, s)).is_temporal():
        own = conversions.storage(pl.Int32() if dtype == pl.Date else pl.Int64())
        return core.mapped(t, own, lambda t, x: x, s)
    if core.dtype_of(s).kind == "O" and dtype != pl.String:
        raise Unsupported(f"`Series.to_physical` for the dtype {dtype}")
    return s


def as_moments(t: Translator, dates: Value, dtype: Any) -> Value:
    require_near(t, dates, _FAR_DAYS)
    day = _NANOSECONDS["d"] // _unit(dtype)
    return core.mapped(t, conversions.storage(dtype), lambda t, x: x * day, dates)


def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    """Of two Series."""
    first, second = _dtype(t, a), _dtype(t, b)
    dtype = _outcome(operator, "this arithmetic", first, second)
    if (first, dtype) == (pl.Date, pl.Date) and isinstance(second, pl.Duration):
        return core.mapped(
            t, core.dtype_of(a), lambda t, *xs: t.binary(operator, *xs), a, _days(t, b)
        )
    is_plain = all(each.is_temporal() and each != pl.Time for each in (first, second, dtype))
    are_alike = first == second or (
        _unit(first) == _unit(second) and pl.Duration in (first, second)
    )
    if operator not in (op.add, op.sub) or not (is_plain and are_alike):
        raise Unsupported(f"this arithmetic for {first} and {second}")
    scale = _unit(first) // _unit(dtype)

    def item(t: Translator, x: Operand, y: Operand) -> Operand:
        return t.binary(operator, x, y) * scale

    return core.mapped(t, conversions.storage(dtype), item, a, b)


# The namespace, whose one item is the Series


def _namespace(t: Translator, s: Value) -> Value:
    if not _dtype(t, s := series_of(t, s)).is_temporal():
        raise Unsupported(f"`Series.dt` for the dtype {_dtype(t, s)}")
    return kinds.unrolled(DateTimeNameSpace, [s])


def _series(namespace: Value) -> Value:
    if not isinstance(namespace.kind, kinds.Unrolled):
        raise Unsupported("the `dt` of a captured Series")
    return namespace.items[0]


def _constant(text: Value) -> str:
    if text.actual is not str:
        raise Unsupported(f"{kinds.describe(text)} in place of a string")
    return str(kinds.known(text, "an option of `Series.dt`"))


def _receiver(t: Translator, namespace: Value, name: str) -> tuple[Value, Any]:
    """The Series, and the dtype of that method's result."""
    s = _series(namespace)
    return s, _outcome(lambda x: getattr(x.dt, name)(), f"`Series.dt.{name}`", _dtype(t, s))


def _part(name: str, t: Translator, namespace: Value) -> Value:
    s, dtype = _receiver(t, namespace, name)
    if _dtype(t, s) == pl.Date and name in ("hour", "minute", "second"):
        raise Unsupported(f"`Series.dt.{name}` for dates")
    return conversions.each_item(t, s, conversions.storage(dtype), _GETTERS[name])


def _date(t: Translator, namespace: Value) -> Value:
    s, dtype = _receiver(t, namespace, "date")
    if _dtype(t, s) == dtype:
        return s
    return conversions.each_item(t, s, conversions.storage(dtype), lambda moment: moment.date())


def _in_units(t: Translator, s: Value, nanoseconds: int, *, floors: bool) -> Value:
    own = _unit(_dtype(t, s))

    def item(t: Translator, x: Operand) -> Operand:
        if own >= nanoseconds:
            return x * (own // nanoseconds)
        nudged = x if floors else x + t.select(x < 0, nanoseconds // own - 1, 0)
        return t.call(numbers.floor_divide, nudged, nanoseconds // own)

    return core.noting(core.mapped(t, INT64, item, s), name=core.kind_of(s).name)


def _total(name: str, t: Translator, namespace: Value) -> Value:
    s, _ = _receiver(t, namespace, f"total_{name}")
    return _in_units(t, s, _TOTALS[name], floors=False)


def _epoch(t: Translator, namespace: Value, time_unit: Value = _MICROSECONDS) -> Value:
    s, _ = _receiver(t, namespace, "epoch")
    unit = values.option(time_unit, "time_unit", "s", "ms", "us")
    if not isinstance(_dtype(t, s), pl.Date | pl.Datetime):
        raise Unsupported(f"`Series.dt.epoch` for the dtype {_dtype(t, s)}")
    return _in_units(t, s, _NANOSECONDS[unit], floors=True)


@registration.method(DateTimeNameSpace, folds=False)
def truncate(t: Translator, namespace: Value, every: Value) -> Value:
    s, found = _series(namespace), re.fullmatch(r"([1-9]\d{0,3})([smhd])", _constant(every))
    if not found or not isinstance(dtype := _dtype(t, s), pl.Datetime) or dtype.time_zone:
        raise Unsupported("`dt.truncate`, other than of naive moments to seconds up to days,")
    step = int(found[1]) * _STEPS[found[2]] // _unit(dtype)

    def item(t: Translator, x: Operand) -> Operand:
        return t.call(numbers.floor_divide, x, step) * step

    require_near(t, s, 2**62)
    return named_like(core.mapped(t, core.dtype_of(s), item, s), s)


@registration.method(DateTimeNameSpace, folds=False)
def convert_time_zone(t: Translator, namespace: Value, time_zone: Value) -> Value:
    s, zone = _series(namespace), _constant(time_zone)
    dtype = _outcome(lambda x: x.dt.convert_time_zone(zone), "this time zone", _dtype(t, s))
    return named_like(core.mapped(t, conversions.storage(dtype), lambda t, x: x, s), s)


def _formatted(moment: Any, pattern: Any) -> Any:
    return moment.strftime(pattern) if moment.year >= 1000 else kernel.give_up()


def as_text(t: Translator, s: Value, pattern: str) -> Value:
    _outcome(lambda x: x.dt.to_string(pattern), "this format", dtype := _dtype(t, s))
    if (
        not _PLAIN_FORMAT.fullmatch(pattern)
        or "%" not in pattern
        or dtype in (pl.Time, pl.Duration)
    ):
        raise Unsupported(f"formatting a Series of {dtype} with {pattern!r}")
    return conversions.each_item(t, s, conversions.TEXT, _formatted, const(pattern))


registration.method(DateTimeNameSpace, "strftime", "to_string", folds=False)(
    lambda t, namespace, format: as_text(t, _series(namespace), _constant(format))
)
registration.attribute(pl.Series, "dt", _namespace)
registration.method(DateTimeNameSpace, "date", folds=False)(_date)
registration.method(DateTimeNameSpace, "epoch", folds=False)(_epoch)
for _name in _GETTERS:
    registration.method(DateTimeNameSpace, _name, folds=False)(functools.partial(_part, _name))
for _name in _TOTALS:
    _call = functools.partial(_total, _name)
    registration.method(DateTimeNameSpace, f"total_{_name}", folds=False)(_call)
