"""`timedelta`: its constructor, fields and arithmetic."""

from __future__ import annotations

import functools
import math
import operator as op
from datetime import timedelta
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    special_method,
)
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers, numeric
from polars_gpu_udf.compiler.types.times.temporal import Duration, operand_of
from polars_gpu_udf.compiler.types.times.zones import DAY, SECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, boolean, const, is_lookalike

_ZERO = const(0)


def ticks(t: Translator, value: Value) -> Value:
    """A duration's microseconds."""
    return integers.of(t, kinds.integer(operand_of(t, value, timedelta)))


def duration(t: Translator, microseconds: Value) -> Value:
    return Value(Duration(), (integers.word(t, microseconds),))


@function(timedelta, splits=False)
def timedelta_(
    t: Translator,
    days: Value = _ZERO,
    seconds: Value = _ZERO,
    microseconds: Value = _ZERO,
    milliseconds: Value = _ZERO,
    minutes: Value = _ZERO,
    hours: Value = _ZERO,
    weeks: Value = _ZERO,
) -> Value:
    amounts = microseconds, milliseconds, seconds, minutes, hours, days, weeks
    units = 1, 1000, SECOND, 60 * SECOND, 3600 * SECOND, DAY, 7 * DAY
    variants = (variant for amount in amounts for variant in amount.variants)
    if any(is_lookalike(amount) and not issubclass(amount.actual, float) for amount in variants):
        raise Unsupported("such a scalar in `timedelta`")
    terms = [kinds.pack(a, const(u)) for a, u in zip(amounts, units, strict=True) if a is not _ZERO]
    return duration(t, dispatch.invoke(t, total_microseconds, kinds.pack(*terms)))


_UNITS = "days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks"


@hooks.from_keywords.register(timedelta)
def _from_keywords(amounts: Any) -> Any:
    if any(name not in _UNITS for name in amounts):
        raise TypeError
    return timedelta(*(amounts.get(name, 0) for name in _UNITS))


def total_microseconds(terms: Any) -> Any:
    """The sum of amounts times their units, rounded as `timedelta` does it."""
    total, leftover = 0, 0.0
    for amount, unit in terms:
        if isinstance(amount, float):
            fraction, whole = math.modf(amount)
            fraction, more = math.modf(fraction * unit)
            total += int(whole) * unit + int(more)
            leftover += fraction
        else:
            total += kernel.whole(amount) * unit
    if not leftover:
        return total
    nearest, odd = round(leftover), total & 1
    return total + (round(leftover + odd) - odd if abs(nearest - leftover) == 0.5 else nearest)


def scale_ticks(ticks: Any, factor: Any, divide: bool) -> Any:
    """`ticks * factor` or `ticks / factor`, exact and then rounded half to even."""
    below = 1
    if isinstance(factor, float):
        while factor != math.floor(factor):
            factor, below = factor * 2, below * 2
    above, below = (below, int(factor)) if divide else (int(factor), below)
    if below < 0:
        above, below = -above, -below
    whole, rest = divmod(ticks * above, below)
    return whole + (rest > below - rest or (rest == below - rest and whole & 1 == 1))


def _duration_field(outer: int | None, unit: int, t: Translator, value: Value) -> Value:
    part = (
        ticks(t, value)
        if outer is None
        else numeric.binary(t, op.mod, ticks(t, value), const(outer))
    )
    return numeric.binary(t, op.floordiv, part, const(unit))


@method(timedelta)
def total_seconds(t: Translator, value: Value, /) -> Value:
    return numeric.binary(t, op.truediv, ticks(t, value), const(SECOND))


for _name, _units in (
    ("days", (None, DAY)),
    ("seconds", (DAY, SECOND)),
    ("microseconds", (SECOND, 1)),
):
    attribute(timedelta, _name, functools.partial(_duration_field, *_units))
special_method(timedelta, "__bool__")(lambda t, value: boolean(t.ne(value.operand, 0)))


@registration.unary(timedelta, op.neg, op.pos, abs)
def _unary(t: Translator, operator: Any, value: Value) -> Value:
    return duration(t, numeric.unary(t, operator, ticks(t, value)))


@registration.binary(timedelta, op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if (operator, b.cls) == (op.mul, timedelta):
        a, b = b, a
    if a.cls is not timedelta or is_lookalike(b):
        return None
    if b.cls is timedelta and operator is not op.mul:
        result = numeric.binary(t, operator, ticks(t, a), ticks(t, b))
        return result if operator in (op.floordiv, op.truediv) else duration(t, result)
    if b.cls in (int, bool) and operator in (op.mul, op.floordiv):
        return duration(t, numeric.binary(t, operator, ticks(t, a), b))
    if b.cls in numeric.CLASSES and operator in (op.mul, op.truediv):
        return duration(
            t, dispatch.invoke(t, scale_ticks, ticks(t, a), b, const(operator is op.truediv))
        )
    return None


@registration.comparisons(timedelta)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    return numeric.compare(t, relation, ticks(t, a), ticks(t, b)) if b.cls is timedelta else None


@special_method(timedelta, "__str__", inlined=True)
def _text(span: Any) -> Any:
    text = f"{span.seconds // 3600}:{span.seconds // 60 % 60:02}:{span.seconds % 60:02}"
    if span.days:
        text = f"{span.days} day{'' if abs(span.days) == 1 else 's'}, {text}"
    return f"{text}.{span.microseconds:06}" if span.microseconds else text
