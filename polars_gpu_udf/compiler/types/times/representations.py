"""`repr` of dates and times, which is also how a dict or a list shows them."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import operation, special_method
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.times import temporal
from polars_gpu_udf.compiler.values.kinds import Value, const


def _day(day: Any) -> Any:
    return f"{day.year}, {day.month}, {day.day}"


def _clock(clock: Any) -> Any:
    text = f"{clock.hour}, {clock.minute}"
    if clock.second or clock.microsecond:
        text = f"{text}, {clock.second}"
    return f"{text}, {clock.microsecond}" if clock.microsecond else text


special_method(date, "__repr__", inlined=True)(lambda day: f"datetime.date({_day(day)})")
special_method(time, "__repr__", inlined=True)(lambda clock: f"datetime.time({_clock(clock)})")


@operation()
def zone_text(t: Translator, moment: Value, /) -> Value:
    if not temporal.is_zone(zone := temporal.zone_of(moment)):
        raise Unsupported("`repr` of a datetime in this time zone")
    return const("" if zone is None else f", tzinfo={zone!r}")


@special_method(datetime, "__repr__", inlined=True)
def _of_datetime(moment: Any) -> Any:
    fold = ", fold=1" if moment.fold else ""
    return f"datetime.datetime({_day(moment)}, {_clock(moment)}{fold}{zone_text(moment)})"


@special_method(timedelta, "__repr__", inlined=True)
def _of_timedelta(span: Any) -> Any:
    fields = ("days", span.days), ("seconds", span.seconds), ("microseconds", span.microseconds)
    text = ", ".join([f"{name}={count}" for name, count in fields if count])
    return f"datetime.timedelta({text or '0'})"
