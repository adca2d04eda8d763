"""Dates, datetimes, times and durations: constructors, fields, arithmetic and comparison."""

from __future__ import annotations

import functools
import operator as op
import zoneinfo
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.kinds import (
    NONE,
    OWN_OFFSET,
    Date,
    DateTime,
    Duration,
    Time,
    Value,
    const,
    known,
)
from polars_gpu_udf.frontend.library import floats, integers, numeric, prelude, zones
from polars_gpu_udf.frontend.library.integers import Operator
from polars_gpu_udf.frontend.library.registry import attribute, function, method, wrong_type
from polars_gpu_udf.frontend.library.zones import DAY, SECOND
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import calendar, numbers
from polars_gpu_udf.runtime import primitives as p

CLASSES = (date, datetime, time, timedelta)
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # of the years 1 and 9999
_ORDINAL = 1 - FIRST_DAY
_CLOCK = {"hour": (3600 * SECOND, 24), "minute": (60 * SECOND, 60), "second": (SECOND, 60)}
_CLOCK["microsecond"] = 1, SECOND
_CALENDAR = ("year", "month", "day")
_ZERO = const(0)


def _atom(t: Translator, value: Value, cls: type) -> Atom:
    if value.cls is not cls:
        wrong_type(t, value, f"a `{cls.__name__}`")
    value = t.materialise(value)
    if not value.parts:
        raise Unsupported(f"a `{cls.__name__}` with this `tzinfo`")
    return value.atom


def _divide(t: Translator, number: Atom, unit: int) -> tuple[Atom, Atom]:
    whole = t.call(numbers.floor_divide, number, unit)
    return whole, number - whole * unit


def ticks(t: Translator, value: Value) -> Value:
    """A duration's microseconds."""
    return integers.of(t, kinds.integer(_atom(t, value, timedelta)))


def duration(t: Translator, microseconds: Value) -> Value:
    return Value(Duration(), (integers.word(t, microseconds),))


def zone_of(value: Value) -> Any:
    return getattr(kinds.runtime_kind(value.kind), "zone", None)


def _days(t: Translator, value: Value) -> Atom:
    if value.cls is datetime:
        return _divide(t, _atom(t, value, datetime), DAY)[0]
    return _atom(t, value, date)


def _time_of_day(t: Translator, value: Value) -> Atom:
    if value.cls is datetime:
        return _divide(t, _atom(t, value, datetime), DAY)[1]
    return _atom(t, value, time)


def offset_of(t: Translator, value: Value) -> Atom:
    if zone_of(value) is OWN_OFFSET:
        return value.parts[2]
    return zones.offset_at_wall(t, zone_of(value), *t.materialise(value).parts)


def with_own_offset(t: Translator, naive: Value, offset: Atom) -> Value:
    return Value(DateTime(OWN_OFFSET), (*t.materialise(naive).parts, offset))


def utc_of(t: Translator, value: Value) -> Atom:
    wall = _atom(t, value, datetime)
    return wall if zone_of(value) is None else wall - offset_of(t, value)


def out_of_range(moment: Atom, unit: int = DAY) -> Atom:
    return (moment < FIRST_DAY * unit) | (moment >= (LAST_DAY + 1) * unit)


def from_utc(t: Translator, zone: Any, utc: Atom) -> Value:
    wall, fold = (utc, False) if zone is None else zones.wall_clock(t, zone, utc)
    t.give_up_if(out_of_range(utc) | (wall is not utc and out_of_range(wall)))
    return Value(DateTime(zone), (wall, fold))


def _zone(value: Value) -> Any:
    zone = known(value, "a time zone")
    if zone is not None and not kinds.is_zone(zone):
        raise Unsupported(f"{kinds.describe(value)} as a time zone")
    return zone


# Constructors


def _fields(t: Translator, *values: Value) -> list[Atom]:
    atoms = [integers.word(t, value) for value in values]
    huge = (integers.outside(t, integers.of(t, value), -(2**31), 2**31 - 1) for value in values)
    t.throw_if(functools.reduce(op.or_, huge), OverflowError)
    return atoms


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
    total: Atom = 0
    atoms = _fields(t, hour, minute, second, microsecond)
    for atom, (unit, limit) in zip(atoms, _CLOCK.values(), strict=True):
        t.throw_if((atom < 0) | (atom >= limit), ValueError)
        total += atom * unit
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
    return Value(DateTime(_zone(tzinfo)), (days.atom * DAY + clock.atom, t.eq(folded, 1)))


@function(datetime.combine)
def combine(t: Translator, date: Value, time: Value, tzinfo: Value = NONE) -> Value:
    clock = _atom(t, time, CLASSES[2])
    return Value(DateTime(_zone(tzinfo)), (_days(t, date) * DAY + clock, False))


@function(timedelta)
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
    if any(kinds.numpy_name(amount) not in (None, "float64") for amount in amounts):
        raise Unsupported("a NumPy scalar in `timedelta`")
    terms = [kinds.pack(a, const(u)) for a, u in zip(amounts, units, strict=True) if a is not _ZERO]
    return duration(t, calls.invoke(t, prelude.total_microseconds, kinds.pack(*terms)))


@function(date.fromordinal)
def fromordinal(t: Translator, ordinal: Value, /) -> Value:
    days = _fields(t, ordinal)[0] - _ORDINAL
    t.throw_if(out_of_range(days, 1), ValueError)
    return Value(Date(), (days,))


@function(datetime.fromtimestamp, folds=False)
def fromtimestamp(t: Translator, timestamp: Value, tz: Value = NONE) -> Value:
    if tz.is_(NONE):
        raise Unsupported("`fromtimestamp` in the machine's own time zone")
    if timestamp.cls is not float:
        utc = numeric.binary(t, op.mul, integers.of(t, timestamp), const(SECOND))
        return from_utc(t, _zone(tz), integers.word(t, utc))
    x = floats.of(t, timestamp)
    t.give_up_if(t.not_(floats.magnitude(t, x) < 1e12))
    whole = t.call(p.trunc, x)
    fraction = t.call(p.rint, (x - whole) * 1e6)
    return from_utc(t, _zone(tz), t.call(p.to_int, whole) * SECOND + t.call(p.to_int, fraction))


@function(timezone, zoneinfo.ZoneInfo)
def zone_(t: Translator, *args: Value) -> Value:
    raise Unsupported("a time zone that is not a constant")


# Fields and methods


def field(name: str, t: Translator, value: Value) -> Value:
    if name in _CALENDAR:
        atom = t.call(calendar.fields_from_days, _days(t, value))[_CALENDAR.index(name)]
        return kinds.integer(atom, 1, 9999)
    unit, limit = _CLOCK[name]
    count = t.call(p.divide_unsigned, _time_of_day(t, value), unit)
    return kinds.integer(count - t.call(p.divide_unsigned, count, limit) * limit, 0, limit - 1)


def _fold(t: Translator, value: Value) -> Value:
    return kinds.integer(t.widen(t.materialise(value).parts[1]), 0, 1)


def _tzinfo(t: Translator, value: Value) -> Value:
    if zone_of(value) is OWN_OFFSET:
        raise Unsupported("the `tzinfo` of a datetime parsed with %z")
    return const(zone_of(value))


def _duration_field(outer: int | None, unit: int, t: Translator, value: Value) -> Value:
    part = (
        ticks(t, value)
        if outer is None
        else numeric.binary(t, op.mod, ticks(t, value), const(outer))
    )
    return numeric.binary(t, op.floordiv, part, const(unit))


for _name in _CALENDAR:
    attribute([date, datetime], _name, functools.partial(field, _name))
for _name in _CLOCK:
    attribute([time, datetime], _name, functools.partial(field, _name))
for _name, _units in (
    ("days", (None, DAY)),
    ("seconds", (DAY, SECOND)),
    ("microseconds", (SECOND, 1)),
):
    attribute([timedelta], _name, functools.partial(_duration_field, *_units))
attribute([datetime], "fold", _fold)
attribute([time, datetime], "tzinfo", _tzinfo)


@method([date, datetime])
def weekday(t: Translator, value: Value, /) -> Value:
    return kinds.integer(_divide(t, _days(t, value) + 3, 7)[1], 0, 6)


@method([date, datetime])
def isoweekday(t: Translator, value: Value, /) -> Value:
    return kinds.integer(weekday(t, value).atom + 1, 1, 7)


@method([date, datetime])
def toordinal(t: Translator, value: Value, /) -> Value:
    return kinds.integer(_days(t, value) + _ORDINAL, 1, LAST_DAY + _ORDINAL)


def _year_and_day(t: Translator, days: Atom) -> tuple[Atom, Atom]:
    year = t.call(calendar.fields_from_days, days)[0]
    return year, days - t.call(calendar.days_from_fields, year, 1, 1)


def _day_of_year(t: Translator, value: Value) -> Value:
    return kinds.integer(_year_and_day(t, _days(t, value))[1] + 1, 1, 366)


@method([date, datetime], folds=False)
def isocalendar(t: Translator, value: Value, /) -> Value:
    day = isoweekday(t, value)
    year, thursday = _year_and_day(t, _days(t, value) + 4 - day.atom)
    week = kinds.integer(_divide(t, thursday, 7)[0] + 1, 1, 53)
    return kinds.fixed(prelude.IsoCalendarDate, [kinds.integer(year, 0, 10_000), week, day])


@method([date, datetime, time], "replace")
def replace(t: Translator, value: Value, /, **changes: Value) -> Value:
    names = [
        *(_CALENDAR if value.cls is not time else ()),
        *(_CLOCK if value.cls is not date else ()),
    ]
    current = {name: field(name, t, value) for name in names}
    keeps_offset = zone_of(value) is OWN_OFFSET and "tzinfo" not in changes
    if value.cls is datetime:
        zone = NONE if keeps_offset else const(zone_of(value))
        current |= {"tzinfo": zone, "fold": _fold(t, value)}
    result = calls.apply(t, const(value.cls), [], current | changes)
    return with_own_offset(t, result, offset_of(t, value)) if keeps_offset else result


@method([date, datetime], folds=False)
def timetuple(t: Translator, value: Value, /) -> Value:
    moment = value if value.cls is datetime else combine(t, value, const(time()))
    fields = [field(name, t, moment) for name in (*_CALENDAR, "hour", "minute", "second")]
    fields += [weekday(t, value), _day_of_year(t, value), Value(kinds.Foreign("`tm_isdst`"))]
    return kinds.fixed(prelude.TimeTuple, fields)


method(datetime, "date")(lambda t, value, /: Value(Date(), (_days(t, value),)))


@method(datetime, "time")
def clock_part(t: Translator, value: Value) -> Value:
    t.give_up_if(t.materialise(value).parts[1])  # a kernel's times have no `fold`
    return Value(Time(), (_time_of_day(t, value),))


@method(timedelta)
def total_seconds(t: Translator, value: Value, /) -> Value:
    return numeric.binary(t, op.truediv, ticks(t, value), const(SECOND))


def _aware(value: Value, name: str) -> Value:
    if zone_of(value) is None:
        raise Unsupported(f"`{name}` of a naive datetime, which depends on the machine's zone,")
    return value


@method(datetime, folds=False)
def timestamp(t: Translator, value: Value, /) -> Value:
    return total_seconds(t, Value(Duration(), (utc_of(t, _aware(value, "timestamp")),)))


@method(datetime, folds=False)
def astimezone(t: Translator, value: Value, /, tz: Value) -> Value:
    zone = _zone(tz)
    if zone is None:
        raise Unsupported("`astimezone` to the machine's own time zone")
    if zone is zone_of(value):
        return value
    return from_utc(t, zone, utc_of(t, _aware(value, "astimezone")))


@method(datetime)
def utcoffset(t: Translator, value: Value, /) -> Value:
    return NONE if zone_of(value) is None else Value(Duration(), (offset_of(t, value),))


# Operators


def _moments(t: Translator, a: Value, b: Value) -> tuple[Atom, Atom]:
    """Numbers to compare or subtract. In one zone, Python goes by the wall clock."""
    if a.cls is not datetime or zone_of(a) == zone_of(b) != OWN_OFFSET:
        return _atom(t, a, a.cls), _atom(t, b, b.cls)
    if None in (zone_of(a), zone_of(b)):
        t.throw(TypeError)
    return utc_of(t, a), utc_of(t, b)


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Atom:
    if relation not in (op.eq, op.ne):
        return relation(*_moments(t, a, b))
    if zone_of(a) != zone_of(b):
        if None in (zone_of(a), zone_of(b)):
            return relation is op.ne
        # A time that is skipped or repeated equals none in another zone.
        for value in (value for value in (a, b) if zone_of(value) is not OWN_OFFSET):
            wall = _atom(t, value, datetime)
            offsets = (zones.offset_at_wall(t, zone_of(value), wall, f) for f in (False, True))
            t.give_up_if(t.ne(*offsets))
    return (t.eq if relation is op.eq else t.ne)(*_moments(t, a, b))


def _shift(t: Translator, operator: Operator, moment: Value, by: Value) -> Value:
    amount = ticks(t, by)
    t.throw_if(integers.outside(t, amount, -(2**62), 2**62), OverflowError)
    if moment.cls is date:
        days = operator(_days(t, moment), _divide(t, amount.atom, DAY)[0])
        t.throw_if(out_of_range(days, 1), OverflowError)
        return Value(Date(), (days,))
    wall = operator(_atom(t, moment, datetime), amount.atom)
    t.throw_if(out_of_range(wall), OverflowError)
    return Value(DateTime(zone_of(moment)), (wall, False, *moment.parts[2:]))


def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    """The result, or None if these are not operands that dates and durations take."""
    if (operator, b.cls) in ((op.add, date), (op.add, datetime), (op.mul, timedelta)):
        a, b = b, a
    if a.cls in (date, datetime):
        if b.cls is timedelta and operator in (op.add, op.sub):
            return _shift(t, operator, a, b)
        if b.cls is a.cls and operator is op.sub:
            first, second = _moments(t, a, b)
            return Value(Duration(), ((first - second) * (DAY if a.cls is date else 1),))
    if a.cls is not timedelta or kinds.numpy_name(b):
        return None
    if b.cls is timedelta and operator in (op.add, op.sub, op.mod, op.floordiv, op.truediv):
        result = numeric.binary(t, operator, ticks(t, a), ticks(t, b))
        return result if operator in (op.floordiv, op.truediv) else duration(t, result)
    if b.cls in (int, bool) and operator in (op.mul, op.floordiv):
        return duration(t, numeric.binary(t, operator, ticks(t, a), b))
    if b.cls in numeric.CLASSES and operator in (op.mul, op.truediv):
        scale = prelude.scale_ticks, ticks(t, a), b, const(operator is op.truediv)
        return duration(t, calls.invoke(t, *scale))
    return None
