"""`date`, `datetime` and `time`: constructors, fields, methods and operators."""

from __future__ import annotations

import datetime as dt
import functools
import operator as op
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import attribute, function, method, operation
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import calendar
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.times.durations import ticks
from polars_gpu_udf.compiler.types.times.temporal import (
    FIRST_DAY,
    LAST_DAY,
    Date,
    DateTime,
    Duration,
    Time,
    days_of,
    divide,
    is_same_zone,
    offset_of,
    operand_of,
    out_of_range,
    time_of_day,
    tzinfo_of,
    utc_of,
    with_fold,
    zone_in,
    zone_of,
)
from polars_gpu_udf.compiler.types.times.zones import DAY, SECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, boolean, const

_ORDINAL = 1 - FIRST_DAY
_CLOCK = {"hour": (3600 * SECOND, 24), "minute": (60 * SECOND, 60), "second": (SECOND, 60)}
_CLOCK["microsecond"] = 1, SECOND
_CALENDAR = ("year", "month", "day")
_ZERO, _UNKNOWN_DST = const(0), Value(kinds.Foreign("`tm_isdst`"))


class IsoCalendarDate(NamedTuple):
    year: int
    week: int
    weekday: int


class TimeTuple(NamedTuple):
    tm_year: int
    tm_mon: int
    tm_mday: int
    tm_hour: int
    tm_min: int
    tm_sec: int
    tm_wday: int
    tm_yday: int
    tm_isdst: int


def _not_a_field(t: Translator, value: Value) -> Value:
    raise Unsupported("a named tuple's attribute on a `struct_time` or an `IsoCalendarDate`")


for _stand_in in IsoCalendarDate, TimeTuple:  # CPython's are tuples, but not made by `namedtuple`
    for _name in vars(_stand_in).keys() - {*_stand_in._fields}:
        attribute(_stand_in, _name, _not_a_field)


# Constructors


def _fields(t: Translator, *values: Value) -> list[Word]:
    operands = [integers.word(t, value) for value in values]
    huge = (integers.outside(t, integers.of(t, value), -(2**31), 2**31 - 1) for value in values)
    t.throw_if(functools.reduce(op.or_, huge), OverflowError)
    return operands


@function(date)
def date_(t: Translator, year: Value, month: Value, day: Value) -> Value:
    y, m, d = _fields(t, year, month, day)
    invalid = (y < 1) | (y > 9999) | (m < 1) | (m > 12) | (d < 1)
    t.throw_if(invalid | (t.call(calendar.days_in_month, y, m) < d), ValueError)
    return Value(Date(), (t.call(calendar.days_from_fields, y, m, d),))


@function(time)
def time_(
    t: Translator,
    hour: Value = _ZERO,
    minute: Value = _ZERO,
    second: Value = _ZERO,
    microsecond: Value = _ZERO,
) -> Value:
    total: Operand = 0
    operands = _fields(t, hour, minute, second, microsecond)
    for operand, (unit, limit) in zip(operands, _CLOCK.values(), strict=True):
        t.throw_if((operand < 0) | (operand >= limit), ValueError)
        total += operand * unit
    return Value(Time(), (total,))


@function(datetime)
def datetime_(
    t: Translator,
    year: Value,
    month: Value,
    day: Value,
    hour: Value = _ZERO,
    minute: Value = _ZERO,
    second: Value = _ZERO,
    microsecond: Value = _ZERO,
    tzinfo: Value = NONE,
    *,
    fold: Value = _ZERO,
) -> Value:
    folded = _fields(t, year, month, day, hour, minute, second, microsecond, fold)[-1]
    days, clock = date_(t, year, month, day), time_(t, hour, minute, second, microsecond)
    t.throw_if((folded < 0) | (folded > 1), ValueError)
    return _in_zone(t, days.operand * DAY + clock.operand, t.eq(folded, 1), tzinfo)


def _in_zone(t: Translator, wall: Operand, fold: Operand, tzinfo: Value) -> Value:
    zone, word = zone_in(t, tzinfo)
    return Value(DateTime(zone), (wall, fold, *word))


@function(datetime.combine)
def combine(t: Translator, date: Value, time: Value, tzinfo: Value = NONE) -> Value:
    clock = operand_of(t, time, dt.time)
    return _in_zone(t, days_of(t, date) * DAY + clock, False, tzinfo)


@function(date.fromordinal)
def fromordinal(t: Translator, ordinal: Value, /) -> Value:
    days = _fields(t, ordinal)[0] - _ORDINAL
    t.throw_if(out_of_range(days, 1), ValueError)
    return Value(Date(), (days,))


@function(date.fromisocalendar, inlined=True)
def fromisocalendar(year: Any, week: Any, day: Any) -> Any:
    year, week, day = kernel.whole(year), kernel.whole(week), kernel.whole(day)
    if max(abs(year), abs(week), abs(day)) >= 2**31:
        kernel.give_up()
    if not (1 <= week <= date(year, 12, 28).isocalendar().week and 1 <= day <= 7):
        raise ValueError
    fourth = date(year, 1, 4)  # it is always in the first week
    return date.fromordinal(fourth.toordinal() - fourth.isoweekday() + 7 * (week - 1) + day)


function(datetime.fromordinal, inlined=True)(
    lambda n, /: datetime.combine(date.fromordinal(n), time())
)


@function(datetime.fromisocalendar, inlined=True)
def midnight_in_week(year: Any, week: Any, day: Any) -> Any:
    return datetime.combine(date.fromisocalendar(year, week, day), time())


# Fields and methods


def field(name: str, t: Translator, value: Value) -> Value:
    if name in _CALENDAR:
        operand = t.call(calendar.fields_from_days, days_of(t, value))[_CALENDAR.index(name)]
        return kinds.integer(operand, 1, 9999)
    unit, limit = _CLOCK[name]
    count = t.call(p.divide_unsigned, time_of_day(t, value), unit)
    return kinds.integer(count - t.call(p.divide_unsigned, count, limit) * limit, 0, limit - 1)


def _fold(t: Translator, value: Value) -> Value:
    return kinds.integer(t.widen(t.materialise(value).parts[1]), 0, 1)


for _name in _CALENDAR:
    attribute([date, datetime], _name, functools.partial(field, _name))
for _name in _CLOCK:
    attribute([time, datetime], _name, functools.partial(field, _name))
attribute(datetime, "fold", _fold)
attribute([time, datetime], "tzinfo", tzinfo_of)
hooks.constructor_counts.register(date)(lambda: (3,))
hooks.constructor_counts.register(time)(lambda: (2, 3))
hooks.constructor_counts.register(datetime)(lambda: (3, 5, 6))


@method([date, datetime])
def weekday(t: Translator, value: Value, /) -> Value:
    return kinds.integer(divide(t, days_of(t, value) + 3, 7)[1], 0, 6)


@method([date, datetime])
def isoweekday(t: Translator, value: Value, /) -> Value:
    return kinds.integer(weekday(t, value).operand + 1, 1, 7)


@method([date, datetime])
def toordinal(t: Translator, value: Value, /) -> Value:
    return kinds.integer(days_of(t, value) + _ORDINAL, 1, LAST_DAY + _ORDINAL)


def _year_and_day(t: Translator, days: Operand) -> tuple[Operand, Operand]:
    year = t.call(calendar.fields_from_days, days)[0]
    return year, days - t.call(calendar.days_from_fields, year, 1, 1)


def _day_of_year(t: Translator, value: Value) -> Value:
    return kinds.integer(_year_and_day(t, days_of(t, value))[1] + 1, 1, 366)


@method([date, datetime], folds=False)
def isocalendar(t: Translator, value: Value, /) -> Value:
    day = isoweekday(t, value)
    year, thursday = _year_and_day(t, days_of(t, value) + 4 - day.operand)
    week = kinds.integer(divide(t, thursday, 7)[0] + 1, 1, 53)
    return kinds.unrolled(IsoCalendarDate, [kinds.integer(year, 0, 10_000), week, day])


@method([date, datetime, time], "replace")
def replace(t: Translator, value: Value, /, **changes: Value) -> Value:
    if value.cls is datetime and changes.keys() == {"tzinfo"}:
        wall, fold, *_ = t.materialise(value).parts
        return _in_zone(t, wall, fold, changes["tzinfo"])
    names = [
        *(_CALENDAR if value.cls is not time else ()),
        *(_CLOCK if value.cls is not date else ()),
    ]
    current = {name: field(name, t, value) for name in names}
    if value.cls is datetime:
        current |= {"tzinfo": tzinfo_of(t, value), "fold": _fold(t, value)}
    return dispatch.apply(t, const(value.cls), [], current | changes)


@method([date, datetime], folds=False)
def timetuple(t: Translator, value: Value, /) -> Value:
    moment = value if value.cls is datetime else combine(t, value, const(time()))
    fields = [field(name, t, moment) for name in (*_CALENDAR, "hour", "minute", "second")]
    fields += [weekday(t, value), _day_of_year(t, value)]
    return kinds.unrolled(TimeTuple, [*fields, _UNKNOWN_DST if zone_of(value) else const(-1)])


hooks.dtype.register(TimeTuple)(lambda t, fields: pl.List(pl.Int64))


@operation(kernel.with_summer_time)
def with_summer_time(t: Translator, fields: Value, flag: Value, /) -> Value:
    return kinds.unrolled(TimeTuple, [*fields.items[:-1], _UNKNOWN_DST if flag.is_(NONE) else flag])


method(datetime, "date")(lambda t, value, /: Value(Date(), (days_of(t, value),)))


@method(datetime, "time")
def clock_part(t: Translator, value: Value) -> Value:
    t.give_up_if(t.materialise(value).parts[1])  # a kernel's times have no `fold`
    return Value(Time(), (time_of_day(t, value),))


# Operators


def _in_same_zone(t: Translator, a: Value, b: Value) -> Word:
    return is_same_zone(t, tzinfo_of(t, a), tzinfo_of(t, b))


def _moments(t: Translator, a: Value, b: Value) -> tuple[Operand, Operand]:
    """Numbers to compare or subtract. In one zone, Python goes by the wall clock."""
    walls = operand_of(t, a, a.cls), operand_of(t, b, b.cls)
    if (is_same := _in_same_zone(t, a, b)) is True:
        return walls
    if None in (zone_of(a), zone_of(b)):
        t.throw(TypeError)
    return t.select(is_same, walls[0], utc_of(t, a)), t.select(is_same, walls[1], utc_of(t, b))


def _relation(t: Translator, relation: Operator, a: Value, b: Value) -> Part:
    if relation not in (op.eq, op.ne):
        return relation(*_moments(t, a, b))
    if (is_same := _in_same_zone(t, a, b)) is not True:
        if None in (zone_of(a), zone_of(b)):
            return relation is op.ne
        # A time that is skipped or repeated equals none in another zone.
        for value in a, b:
            offsets = (offset_of(t, with_fold(t, value, fold)) for fold in (False, True))
            t.give_up_if(t.not_(is_same) & t.ne(*offsets))
    return (t.eq if relation is op.eq else t.ne)(*_moments(t, a, b))


def _shift(t: Translator, operator: Operator, moment: Value, by: Value) -> Value:
    amount = ticks(t, by)
    t.throw_if(integers.outside(t, amount, -(2**62), 2**62), OverflowError)
    if moment.cls is date:
        days = operator(days_of(t, moment), divide(t, amount.operand, DAY)[0])
        t.throw_if(out_of_range(days, 1), OverflowError)
        return Value(Date(), (days,))
    wall = operator(operand_of(t, moment, datetime), amount.operand)
    t.throw_if(out_of_range(wall), OverflowError)
    return Value(DateTime(zone_of(moment)), (wall, False, *t.materialise(moment).parts[2:]))


@registration.comparisons([date, datetime, time])
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    return boolean(_relation(t, relation, a, b)) if a.cls is b.cls else None


@registration.binary([date, datetime], op.add, op.sub)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if (operator, a.cls) == (op.add, timedelta):
        a, b = b, a
    if a.cls in (date, datetime) and b.cls is timedelta:
        return _shift(t, operator, a, b)
    if a.cls is b.cls and operator is op.sub:
        first, second = _moments(t, a, b)
        return Value(Duration(), ((first - second) * (DAY if a.cls is date else 1),))
    return None
