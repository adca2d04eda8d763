"""`relativedelta`. All but making one and adding it to a date is the library's own code."""

from __future__ import annotations

import calendar
import types
from datetime import date, datetime, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta, weekday, weekdays

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.values.kinds import Value, known

_RELATIVE = "years", "months", "days", "leapdays", "hours", "minutes", "seconds", "microseconds"
_ABSOLUTE = "year", "month", "day", "weekday", "hour", "minute", "second", "microsecond"
_ATTRIBUTES = (*_RELATIVE, *_ABSOLUTE, "_has_time")


@operation(splits=False)
def dateutil_object(t: Translator, cls: Value, names: Value, values: Value, /) -> Value:
    t.reads.watch(known(cls))
    return instances.with_attributes(
        t, known(cls), dict(zip(known(names), values.items, strict=True))
    )


@function(weekday, inlined=True, folds=False)
def _weekday(weekday: Any, n: Any = None) -> Any:
    return dateutil_object(_WEEKDAY, ("weekday", "n"), (weekday, n))


_WEEKDAY, _DAYS = weekday, len(weekdays)


def _carry(amount: Any, unit: int, larger: Any) -> Any:
    """Move whole units to the next field, towards zero."""
    if abs(amount) <= unit - 1:
        return amount, larger
    sign = -1 if amount < 0 else 1
    whole, rest = divmod(amount * sign, unit)
    return rest * sign, larger + whole * sign


def _shifted(moment: Any, year: Any, month: Any, day: Any) -> Any:
    return moment.replace(year=year, month=month, day=min(day, calendar.monthrange(year, month)[1]))


def _months_later(moment: Any, months: Any) -> Any:
    year, month = divmod(12 * moment.year + moment.month - 1 + months, 12)
    return _shifted(moment, year, month + 1, moment.day) + timedelta(0)  # which clears `fold`


def _as_datetime(moment: Any) -> Any:
    return (
        moment if isinstance(moment, datetime) else datetime(moment.year, moment.month, moment.day)
    )


def _between(end: Any, start: Any) -> Any:
    if not (isinstance(end, date) and isinstance(start, date)):
        kernel.give_up()
    if isinstance(end, datetime) or isinstance(start, datetime):
        end, start = _as_datetime(end), _as_datetime(start)
    months = 12 * (end.year - start.year) + end.month - start.month
    while True:
        reached = _months_later(start, months)
        if not (end > reached if end < start else end < reached):
            break
        months += 1 if end < start else -1
    rest = end - reached
    if not isinstance(end, datetime):
        return _relativedelta(months=months, days=rest.days)
    seconds = 86400 * rest.days + rest.seconds
    return _relativedelta(months=months, seconds=seconds, microseconds=rest.microseconds)


def _relativedelta(
    *,
    years: Any = 0,
    months: Any = 0,
    days: Any = 0,
    leapdays: Any = 0,
    weeks: Any = 0,
    hours: Any = 0,
    minutes: Any = 0,
    seconds: Any = 0,
    microseconds: Any = 0,
    year: Any = None,
    month: Any = None,
    day: Any = None,
    weekday: Any = None,
    hour: Any = None,
    minute: Any = None,
    second: Any = None,
    microsecond: Any = None,
) -> Any:
    if years != int(years) or months != int(months):
        raise ValueError
    for field in year, month, day, hour, minute, second, microsecond:
        if field is not None and not isinstance(field, int):
            kernel.give_up()
    if isinstance(weekday, int):
        weekday = _weekday(range(_DAYS)[weekday])
    microseconds, seconds = _carry(microseconds, 10**6, seconds)
    seconds, minutes = _carry(seconds, 60, minutes)
    minutes, hours = _carry(minutes, 60, hours)
    hours, days = _carry(hours, 24, days + weeks * 7)
    months, years = _carry(int(months), 12, int(years))
    has_time = bool(hours or minutes or seconds or microseconds) or not (
        hour is None and minute is None and second is None and microsecond is None
    )
    relative = years, months, days, leapdays, hours, minutes, seconds, microseconds
    absolute = year, month, day, weekday, hour, minute, second, microsecond
    return dateutil_object(relativedelta, _ATTRIBUTES, (*relative, *absolute, int(has_time)))


@function(relativedelta, inlined=True, folds=False)
def create(dt1: Any = None, dt2: Any = None, **fields: Any) -> Any:
    return _between(dt1, dt2) if dt1 and dt2 else _relativedelta(**fields)


_ADD_DELTAS = types.FunctionType(relativedelta.__add__.__code__, relativedelta.__add__.__globals__)


@function(relativedelta.__add__, inlined=True, folds=False)
def add(delta: Any, moment: Any) -> Any:
    if not isinstance(moment, date):
        return _ADD_DELTAS(delta, moment)
    if delta._has_time:
        moment = _as_datetime(moment)
    year, month = (delta.year or moment.year) + delta.years, delta.month or moment.month
    if not (1 <= month <= 12 and abs(delta.months) <= 12):
        kernel.give_up()
    carry, month = divmod(month - 1 + delta.months, 12)
    moment = _shifted(moment, year + carry, month + 1, delta.day or moment.day)
    if delta.hour is not None:
        moment = moment.replace(hour=delta.hour)
    if delta.minute is not None:
        moment = moment.replace(minute=delta.minute)
    if delta.second is not None:
        moment = moment.replace(second=delta.second)
    if delta.microsecond is not None:
        moment = moment.replace(microsecond=delta.microsecond)
    days = delta.days
    if delta.leapdays and moment.month > 2 and calendar.isleap(moment.year):
        days += delta.leapdays
    moment += timedelta(days, delta.seconds, delta.microseconds, 0, delta.minutes, delta.hours)
    if delta.weekday is None:
        return moment
    nth = delta.weekday.n or 1
    sign = 1 if nth > 0 else -1
    ahead = sign * (delta.weekday.weekday - moment.weekday()) % 7
    return moment + timedelta(sign * (ahead + 7 * (abs(nth) - 1)))
