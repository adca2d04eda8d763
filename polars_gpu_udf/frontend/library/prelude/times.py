"""The arithmetic of durations, and ISO 8601 text."""

import math
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from polars_gpu_udf.frontend.library.registry import KERNEL as kernel
from polars_gpu_udf.frontend.library.registry import function, method

_MINUTE = timedelta(minutes=1)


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


@function(date.fromisocalendar, inlined=True)
def fromisocalendar(year: Any, week: Any, day: Any) -> Any:
    year, week, day = kernel.whole(year), kernel.whole(week), kernel.whole(day)
    if max(abs(year), abs(week), abs(day)) >= 2**31:
        kernel.give_up()
    if not (1 <= week <= date(year, 12, 28).isocalendar().week and 1 <= day <= 7):
        raise ValueError
    fourth = date(year, 1, 4)  # it is always in the first week
    return date.fromordinal(fourth.toordinal() - fourth.isoweekday() + 7 * (week - 1) + day)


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


@method(date, "isoformat", inlined=True)
def date_text(day: Any, /) -> Any:
    return f"{day.year:04}-{day.month:02}-{day.day:02}"


@method(time, "isoformat", inlined=True)
def time_text(clock: Any, /, timespec: Any = "auto") -> Any:
    if timespec == "hours":
        return f"{clock.hour:02}"
    if timespec == "minutes":
        return f"{clock.hour:02}:{clock.minute:02}"
    text = f"{clock.hour:02}:{clock.minute:02}:{clock.second:02}"
    if timespec == "milliseconds":
        return f"{text}.{clock.microsecond // 1000:03}"
    if timespec == "microseconds" or (timespec == "auto" and clock.microsecond):
        return f"{text}.{clock.microsecond:06}"
    return text if timespec in ("auto", "seconds") else kernel.give_up()


def offset_text(moment: Any, colon: Any) -> Any:
    offset = moment.utcoffset()
    if offset is None:
        return ""
    minutes, rest = divmod(abs(offset), _MINUTE)
    if rest:
        kernel.give_up()
    return f"{'-' if offset.days < 0 else '+'}{minutes // 60:02}{colon}{minutes % 60:02}"


@method(datetime, "isoformat", inlined=True)
def datetime_text(moment: Any, /, sep: Any = "T", timespec: Any = "auto") -> Any:
    if len(sep) != 1:
        raise TypeError
    return f"{date_text(moment)}{sep}{time_text(moment, timespec)}{offset_text(moment, ':')}"


def duration_text(span: Any) -> Any:
    text = f"{span.seconds // 3600}:{span.seconds // 60 % 60:02}:{span.seconds % 60:02}"
    if span.days:
        text = f"{span.days} day{'' if abs(span.days) == 1 else 's'}, {text}"
    return f"{text}.{span.microseconds:06}" if span.microseconds else text
