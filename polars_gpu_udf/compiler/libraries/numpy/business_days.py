"""Counting the working days between two dates."""

from __future__ import annotations

from datetime import date
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python

_WEEKDAYS = "1111100"


def _day(value: Any) -> Any:
    """The days since a Monday."""
    if isinstance(value, str):
        if len(value) != 10 or value[4] != "-" or value[7] != "-":
            kernel.give_up()
        try:
            value = date.fromisoformat(value)
        except ValueError:
            kernel.give_up()
    if value is None:
        kernel.give_up()
    if not kernel.is_exactly(value, date):
        kernel.refuse("NumPy's business days of other things than a `date` or its text")
    return value.toordinal() - 1


def _check_calendar(weekmask: Any, holidays: Any) -> None:
    if not isinstance(weekmask, str) or not isinstance(holidays, (list, tuple)):
        kernel.refuse("this `weekmask`, or these `holidays`,")
    if len(weekmask) != 7 or weekmask.strip("01") or "1" not in weekmask:
        kernel.give_up()


def _working_before(day: Any, weekmask: Any) -> Any:
    return day // 7 * weekmask.count("1") + weekmask[: day % 7].count("1")


@in_python(np.is_busday)
def is_busday(dates: Any, weekmask: Any = _WEEKDAYS, holidays: Any = ()) -> Any:
    _check_calendar(weekmask, holidays)
    day = _day(dates)
    matches = sum(_day(holiday) == day for holiday in holidays)
    return np.bool_(weekmask[day % 7] == "1" and not matches)


@in_python(np.busday_count)
def busday_count(
    begindates: Any, enddates: Any, weekmask: Any = _WEEKDAYS, holidays: Any = ()
) -> Any:
    """The day at the beginning counts and that at the end does not, whichever is the earlier."""
    _check_calendar(weekmask, holidays)
    begin, end = _day(begindates), _day(enddates)
    low, high = (begin, end) if begin <= end else (end + 1, begin + 1)
    lost = {day for day in map(_day, holidays) if low <= day < high and weekmask[day % 7] == "1"}
    count = _working_before(high, weekmask) - _working_before(low, weekmask) - len(lost)
    return np.int64(count if begin <= end else -count)
