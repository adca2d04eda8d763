"""The fields, methods and operators of a `Timestamp`. In a zone, it counts by UTC."""

from __future__ import annotations

import calendar
import functools
import operator as op
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import pandas as pd

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.libraries.others.pandas import times
from polars_gpu_udf.compiler.libraries.others.pandas.times import plain, wrapped
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.times import written_dates
from polars_gpu_udf.compiler.types.times.zones import EPOCH, MICROSECOND
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, known

_serves = functools.partial(times.serves, pd.Timestamp)
_MONTHS = tuple(written_dates.MONTHS.title().split())
_WEEKDAYS = tuple(written_dates.WEEKDAYS.title().split())
_TWO_DAYS = timedelta(2)


def _instant(moment: Any) -> Any:
    """Naive, and in UTC if it had a zone."""
    return moment if moment.tzinfo is None else moment.replace(tzinfo=None) - moment.utcoffset()


def _microseconds(moment: Any) -> Any:
    return (_instant(moment) - EPOCH) // MICROSECOND


def _days_in_month(moment: Any) -> Any:
    if moment.month == 2:
        return 28 + calendar.isleap(moment.year)
    return 30 if moment.month in (4, 6, 9, 11) else 31


def _field(name: str) -> Any:
    return lambda moment: getattr(moment, name)


_FIELDS = "year", "month", "day", "hour", "minute", "second", "microsecond", "fold", "tzinfo"
times.serve_attributes(
    pd.Timestamp,
    **{name: _field(name) for name in _FIELDS},
    **dict.fromkeys(["dayofweek", "day_of_week"], lambda m: m.weekday()),
    **dict.fromkeys(["dayofyear", "day_of_year"], lambda m: m.timetuple().tm_yday),
    **dict.fromkeys(["week", "weekofyear"], lambda m: m.isocalendar().week),
    **dict.fromkeys(["daysinmonth", "days_in_month"], _days_in_month),
    tz=_field("tzinfo"),
    nanosecond=lambda m: 0,
    value=lambda m: _microseconds(m) * 1000,
    quarter=lambda m: (m.month + 2) // 3,
    is_leap_year=lambda m: calendar.isleap(m.year),
    is_month_start=lambda m: m.day == 1,
    is_month_end=lambda m: m.day == _days_in_month(m),
    is_quarter_start=lambda m: m.day == 1 and m.month % 3 == 1,
    is_quarter_end=lambda m: m.day == _days_in_month(m) and m.month % 3 == 0,
    is_year_start=lambda m: m.day == 1 and m.month == 1,
    is_year_end=lambda m: m.day == 31 and m.month == 12,
)


def _of_datetime(name: str) -> Any:
    return lambda stamp, /: getattr(plain(stamp), name)()


for _name in "date", "time", "weekday", "isoweekday", "isocalendar", "toordinal", "ctime":
    _serves(_name)(_of_datetime(_name))
for _name in "timetuple", "utctimetuple", "utcoffset", "dst", "tzname":
    _serves(_name)(_of_datetime(_name))
_serves("__str__")(lambda stamp: str(plain(stamp)))
_serves("__format__")(lambda stamp, template: format(plain(stamp), template))
_serves("to_pydatetime")(lambda stamp, /: plain(stamp))
_serves("day_name")(lambda stamp, /: _WEEKDAYS[stamp.weekday()])
_serves("month_name")(lambda stamp, /: _MONTHS[stamp.month - 1])


@_serves()
def strftime(stamp: Any, /, format: Any) -> Any:
    return plain(stamp).strftime(format)


@_serves()
def isoformat(stamp: Any, /, sep: Any = "T", timespec: Any = "auto") -> Any:
    return plain(stamp).isoformat(sep, timespec)


@_serves()
def timestamp(stamp: Any, /) -> Any:
    if (microseconds := _microseconds(plain(stamp))) % 10**6 == 0:
        return float(microseconds // 10**6)
    return round(microseconds / 10**6, 6)


# Zones


def _zone_named(name: str) -> Any:
    try:
        return None if "local" in name else pd.Timestamp(0, tz=name).tzinfo
    except Exception:
        return None


@operation()
def zone_for(t: Translator, tz: Value, /) -> Value:
    """pandas has changed the library that it takes named zones from, so it is asked."""
    if tz.cls is not str:
        return tz
    if kinds.is_known(tz):
        zone = t.capture(_zone_named, known(tz))
        return t.give_up() if zone.is_(kinds.NONE) else zone
    if (library := type(_zone_named("Europe/Oslo"))).__name__ != "ZoneInfo":
        raise Unsupported("a time zone that is not a constant, in this version of pandas")
    with t.errors_give_up():
        return dispatch.invoke(t, library, tz)


def converted(moment: Any, zone: Any) -> Any:
    return _instant(moment).replace(tzinfo=UTC).astimezone(zone)


def localised(naive: Any, zone: Any) -> Any:
    """The interpreter deals with a time that clocks skip or repeat."""
    before = converted(naive - _TWO_DAYS, zone).utcoffset()
    after = converted(naive + _TWO_DAYS, zone).utcoffset()
    moment = converted(naive - before, zone)
    if before == after and moment.utcoffset() == before:
        return moment
    other = converted(naive - after, zone)
    if (moment.utcoffset() == before) == (other.utcoffset() == after):
        kernel.give_up()
    return moment if moment.utcoffset() == before else other


def _like(naive: Any, model: Any) -> Any:
    return wrapped(naive if model.tzinfo is None else localised(naive, model.tzinfo))


@_serves()
def tz_localize(stamp: Any, /, tz: Any) -> Any:
    moment = plain(stamp)
    if tz is None:
        return stamp if moment.tzinfo is None else wrapped(moment.replace(tzinfo=None, fold=0))
    if moment.tzinfo is not None:
        raise TypeError
    return wrapped(localised(moment, zone_for(tz)))


@_serves("tz_convert", "astimezone")
def tz_convert(stamp: Any, /, tz: Any) -> Any:
    if (moment := plain(stamp)).tzinfo is None:
        raise TypeError
    return wrapped(_instant(moment) if tz is None else converted(moment, zone_for(tz)))


# Other times on the same clock


@_serves()
def replace(stamp: Any, /, **changes: Any) -> Any:
    moment = plain(stamp)
    if "fold" in changes or "nanosecond" in changes:
        kernel.refuse("`Timestamp.replace` of `fold` or `nanosecond`")
    if moment.fold or any(name != "tzinfo" and new is None for name, new in changes.items()):
        kernel.give_up()
    moment = moment.replace(**changes)
    return _like(moment.replace(tzinfo=None), moment)


@_serves()
def normalize(stamp: Any, /) -> Any:
    return _like(datetime(stamp.year, stamp.month, stamp.day), stamp)


def _step_of(freq: str) -> int | None:
    try:
        whole, rest = divmod(pd.tseries.frequencies.to_offset(freq).nanos, 1000)
    except Exception:
        return None
    # A step is first cut to the value's unit, which may be seconds.
    return int(whole) if whole > 0 and not rest and (whole % 10**6 == 0) else None


@operation()
def step_of(t: Translator, freq: Value, /) -> Value:
    if freq.cls is not str or (step := t.reads.get(_step_of, known(freq, "`freq`"))) is None:
        raise Unsupported("rounding to this frequency")
    return const(step)


def _on_grid(stamp: Any, step: Any, steps: Any) -> Any:
    return _like(EPOCH + timedelta(microseconds=steps * step), stamp)


def _wall(stamp: Any) -> Any:
    return _microseconds(plain(stamp).replace(tzinfo=None))


@_serves()
def floor(stamp: Any, /, freq: Any) -> Any:
    return _on_grid(stamp, step := step_of(freq), _wall(stamp) // step)


@_serves()
def ceil(stamp: Any, /, freq: Any) -> Any:
    return _on_grid(stamp, step := step_of(freq), -(-_wall(stamp) // step))


@_serves()
def round_(stamp: Any, /, freq: Any) -> Any:
    steps, rest = divmod(_wall(stamp), step := step_of(freq))
    return _on_grid(stamp, step, steps + (2 * rest + steps % 2 > step))


# Operators


def shifted(moment: Any, span: Any) -> Any:
    if moment.tzinfo is None:
        return wrapped(plain(wrapped(moment)) + span)
    return wrapped(converted(_instant(plain(wrapped(moment))) + span, moment.tzinfo))


def _between(end: Any, start: Any) -> Any:
    if (end.tzinfo is None) != (start.tzinfo is None):
        raise TypeError
    return wrapped(_instant(plain(wrapped(end))) - _instant(plain(wrapped(start))))


def unserved(other: Any) -> Any:
    """For an operand that has no stand-in."""
    if other is None:
        raise TypeError
    return kernel.refuse("this arithmetic on a `Timestamp` or `Timedelta`")


@_serves("__add__", "__radd__")
def _add(stamp: Any, other: Any) -> Any:
    if kernel.is_exactly(other, pd.DateOffset):
        return _offset_by(stamp, other, 1)
    if isinstance(other := plain(other), timedelta):
        return shifted(plain(stamp), plain(wrapped(other)))
    return unserved(other)


@_serves("__sub__")
def _subtract(stamp: Any, other: Any) -> Any:
    if kernel.is_exactly(other, pd.DateOffset):
        return _offset_by(stamp, other, -1)
    if isinstance(other := plain(other), timedelta):
        return shifted(plain(stamp), -plain(wrapped(other)))
    return _between(plain(stamp), other) if isinstance(other, datetime) else unserved(other)


@_serves("__rsub__")
def _subtract_from(stamp: Any, other: Any) -> Any:
    return (
        _between(other, plain(stamp))
        if isinstance(other := plain(other), datetime)
        else unserved(other)
    )


def _compare(relation: Any, a: Any, b: Any) -> Any:
    if not isinstance(b, datetime):
        return kernel.refuse("comparing a `Timestamp` with something other than a datetime")
    if (a.tzinfo is None) == (b.tzinfo is None):
        return relation(_instant(a), _instant(b))
    if relation is op.eq or relation is op.ne:
        return relation is op.ne
    raise TypeError


times.serve_comparisons(pd.Timestamp, _compare)


# `DateOffset`, as its months and days


@function(pd.DateOffset, folds=False)
def date_offset(t: Translator, /, **amounts: Value) -> Value:
    if not amounts or amounts.keys() - {"years", "months", "weeks", "days"}:
        raise Unsupported("a `DateOffset` of other than years, months, weeks and days")
    t.give_up_if(any(amount.actual is not int for amount in amounts.values()))
    t.reads.watch(pd.DateOffset)
    return kinds.unrolled(pd.DateOffset, amounts.values(), map(const, amounts))


@operation()
def amounts_in(t: Translator, offset: Value, /) -> Value:
    if not isinstance(offset.kind, kinds.Unrolled):
        raise Unsupported("a `DateOffset` that the function did not make")
    return kinds.unrolled(dict, offset.items, map(Value, offset.kind.keys))


def _offset_by(stamp: Any, offset: Any, sign: Any) -> Any:
    amounts = amounts_in(offset)
    months = sign * (12 * amounts.get("years", 0) + amounts.get("months", 0))
    days = sign * (7 * amounts.get("weeks", 0) + amounts.get("days", 0))
    year, month = divmod(12 * stamp.year + stamp.month - 1 + months, 12)
    if not (1678 < year < 2262 and abs(days) < 10**5):
        kernel.give_up()
    first = plain(stamp).replace(year=year, month=month + 1, day=1, tzinfo=None)
    return _like(first + timedelta(min(stamp.day, _days_in_month(first)) - 1 + days), stamp)


def _as_stamp(moment: Any) -> Any:
    if isinstance(moment := plain(moment), datetime):
        return wrapped(moment)
    return (
        wrapped(datetime.combine(moment, time())) if isinstance(moment, date) else unserved(moment)
    )


times.serves(pd.DateOffset, "__add__", "__radd__")(
    lambda offset, m: _offset_by(_as_stamp(m), offset, 1)
)
times.serves(pd.DateOffset, "__rsub__")(lambda offset, m: _offset_by(_as_stamp(m), offset, -1))
