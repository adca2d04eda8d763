"""`Timestamp`, `Timedelta`, `to_datetime` and `to_timedelta`, of single values."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any

import pandas as pd

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.libraries.others.pandas import times
from polars_gpu_udf.compiler.libraries.others.pandas.times import plain, wrapped
from polars_gpu_udf.compiler.libraries.others.pandas.timestamps import (
    converted,
    localised,
    zone_for,
)
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Entry
from polars_gpu_udf.compiler.types.times.written_dates import (
    MONTHS,
    NOWHERE,
    date_parts,
    has_no_date,
    in_zone,
    time_parts,
)
from polars_gpu_udf.compiler.types.times.zones import EPOCH
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, is_known, known

_NO_TIME = "", "NaT", "nat", "NAT", "nan", "NaN", "NAN"
_TITLED_MONTH = "|".join(f"{name[:3]}({name[3:]})?(?![A-Za-z])" for name in MONTHS.title().split())
_ISO = r"(?a)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[-+]\d\d:?\d\d)?)?"
_FORMAT = "(?:%[YymdHIMSfbBaApj]|%z|[^%])*"


def _serve(real: Any, stand_in: Callable[..., Any]) -> None:
    """pandas itself works out constants, but for text that may leave something to the clock."""

    @function(real, folds=False)
    def call(t: Translator, /, *args: Value, **options: Value) -> Value:
        if all(map(is_known, [*args, *options.values()])) and (args or options):
            first = known(args[0]) if args else None
            is_dated = not isinstance(first, str) or re.search(r"\d{4}[-/]\d|\d{8}$", first)
            if real in (pd.Timedelta, pd.to_timedelta) or (
                is_dated and "ts_input" not in options and "arg" not in options
            ):
                return _worked_out(t, real, args, options)
        entry = Entry(stand_in, inlined=True, folds=False)
        return dispatch.call_entry(t, entry, real, list(args), options)


def _worked_out(
    t: Translator, real: Any, args: tuple[Value, ...], options: dict[str, Value]
) -> Value:
    try:
        made = real(*map(known, args), **{name: known(value) for name, value in options.items()})
    except Exception:
        t.give_up()
    if made is None:
        return kinds.NONE
    if not isinstance(made, datetime | timedelta):
        raise Unsupported(f"`pandas.{real.__name__}` of many values", Reason.CALL)
    return times.constant(t, made)


# Numbers of a unit


def _nanoseconds_in(unit: str) -> int | None:
    try:
        return int(pd.Timedelta(1, unit).value)
    except Exception:
        return None


@operation()
def nanoseconds_in(t: Translator, unit: Value, /) -> Value:
    name = known(unit, "`unit`") or "ns"
    if not isinstance(name, str) or (count := t.reads.get(_nanoseconds_in, name)) is None:
        raise Unsupported(f"the unit {name!r}")
    return const(count)


def _whole(number: Any) -> Any:
    """pandas rounds a fraction in ways that depend on its version."""
    if isinstance(number, bool) or not isinstance(number, int | float):
        return kernel.give_up() if number is None else kernel.refuse("this value as a time")
    return int(number) if abs(number) < 2**63 and number == int(number) else kernel.give_up()


def _counted(number: Any, unit: Any) -> Any:
    size = nanoseconds_in(unit)
    if size == 1 and isinstance(number, float):
        kernel.give_up()
    microseconds, rest = divmod(_whole(number) * size, 1000)
    return kernel.give_up() if rest or abs(microseconds) > 2**53 else timedelta(0, 0, microseconds)


def _is_missing(value: Any) -> Any:
    return (not isinstance(value, str | date | timedelta) and pd.isna(value)) or value is pd.NaT


# Text


@operation()
def may_have_zone(t: Translator, /) -> Value:
    return const(t.try_speculation())


def _guessed(text: Any, dayfirst: Any, zone: Any) -> Any:
    """In the zone, if there is one. Or None, for text that is certain to be no date."""
    if (parts := date_parts(text)) is None:
        return None if has_no_date(text) and _is_just_text(text) else kernel.give_up()
    a, b, c, named, rest = parts
    if named != NOWHERE and not re.search(_TITLED_MONTH, text):
        kernel.give_up()  # pandas would guess a format in which some other number is the month
    if a > 999 and not dayfirst:
        year, month, day = a, b, c
    elif c > 999 and a < 100:
        year, (day, month) = c, (a, b) if named == 1 or (dayfirst and named == NOWHERE) else (b, a)
    else:
        return kernel.give_up()
    hour, minute, second, nanosecond, written = time_parts(rest)
    if nanosecond % 1000 or written == "GMT" or written == "UTC":  # names may be the machine's
        kernel.give_up()
    try:
        moment = datetime(year, month, day, hour, minute, second, nanosecond // 1000)
    except ValueError:
        return kernel.give_up()
    if not written:
        return _placed(moment, zone)
    if zone is None and not may_have_zone():
        kernel.give_up()
    return _placed(in_zone(moment, written), zone)


def _is_just_text(text: Any) -> Any:
    return text not in _NO_TIME and text != "now" and text != "today"


@operation()
def plain_format(t: Translator, template: Value, /) -> Value:
    text = known(template, "the format")
    if not (isinstance(text, str) and "%" in text and re.fullmatch(_FORMAT, text)):
        raise Unsupported(f"the format {text!r} in `pandas.to_datetime`")
    return template


def _formatted(text: Any, template: Any, zone: Any) -> Any:
    """As `_guessed`. pandas takes a little more than `strptime` does."""
    try:
        return _placed(datetime.strptime(text, plain_format(template)), zone)
    except ValueError:
        return None if has_no_date(text) and _is_just_text(text) else kernel.give_up()


# The functions


def _placed(moment: Any, zone: Any) -> Any:
    moment = plain(wrapped(moment))
    if zone is None:  # pandas finds the offset of a time that clocks skip in a way of its own
        is_plain = (
            moment.tzinfo is None
            or converted(moment, moment.tzinfo).utcoffset() == moment.utcoffset()
        )
        return moment if is_plain else kernel.give_up()
    return localised(moment, zone) if moment.tzinfo is None else converted(moment, zone)


def _from_value(value: Any, unit: Any, zone: Any) -> Any:
    if isinstance(value := plain(value), date):
        if unit is not None:
            kernel.give_up()
        is_day = not isinstance(value, datetime)
        return _placed(datetime(value.year, value.month, value.day) if is_day else value, zone)
    moment = EPOCH + _counted(value, unit)
    return moment if zone is None else converted(moment, zone)


def _timestamp(
    ts_input: Any = None, /, *fields: Any, tz: Any = None, unit: Any = None, **named: Any
) -> Any:
    if fields or named:
        if (fields and named) or len(fields) in (1, 7) or "tzinfo" in named or "fold" in named:
            return kernel.refuse("calling `Timestamp` with these arguments")
        if tz is not None or unit is not None or (named and ts_input is not None):
            kernel.give_up()
        try:
            return wrapped(datetime(ts_input, *fields) if fields else datetime(**named))
        except (TypeError, OverflowError):
            return kernel.give_up()
    if _is_missing(ts_input):
        return pd.NaT if tz is None and unit is None else kernel.give_up()
    zone = zone_for(tz)
    if not isinstance(ts_input, str):
        return wrapped(_from_value(ts_input, unit, zone))
    moment = _guessed(ts_input, False, zone) if unit is None else kernel.give_up()
    return kernel.give_up() if moment is None else wrapped(moment)


def _of_none() -> Any:
    return pd.to_datetime(None)


@operation()
def of_none(t: Translator, /) -> Value:
    return t.capture(_of_none)


def _error_for(template: str | None) -> type[Exception]:
    try:
        pd.to_datetime("no date", format=template)
    except ValueError as error:
        return type(error)
    raise Unsupported("dates in this version of pandas", advice="use `datetime` instead")


@operation()
def parse_error(t: Translator, template: Value, /) -> Value:
    t.throw(t.reads.get(_error_for, known(template, "the format")))


def _to_datetime(
    arg: Any,
    errors: Any = "raise",
    dayfirst: Any = False,
    *,
    utc: Any = False,
    format: Any = None,
    unit: Any = None,
) -> Any:
    if errors not in ("raise", "coerce"):
        kernel.give_up()
    if arg is None:
        return of_none()
    zone = UTC if utc else None
    if not isinstance(arg, str):
        if format is not None and not isinstance(arg, date):
            if not kernel.is_exactly(arg, int) or arg < 1000 or unit is not None:
                kernel.give_up()
            return wrapped(_formatted(str(arg), format, zone) or kernel.give_up())
        return pd.NaT if _is_missing(arg) else wrapped(_from_value(arg, unit, zone))
    if unit is not None:
        kernel.give_up()
    if arg in _NO_TIME:
        return pd.NaT
    if format == "ISO8601" and not re.fullmatch(_ISO, arg) and not has_no_date(arg):
        kernel.give_up()
    if format is None or format == "mixed" or format == "ISO8601":
        moment = _guessed(arg, dayfirst, zone)
    else:
        moment = _formatted(arg, format, zone)
    if moment is not None:
        return wrapped(moment)
    return pd.NaT if errors == "coerce" else parse_error(format)


def _to_timedelta(arg: Any, /, unit: Any = None) -> Any:
    if _is_missing(arg):
        return pd.NaT
    if isinstance(arg := plain(arg), timedelta):
        return wrapped(arg) if unit is None else kernel.give_up()
    if not isinstance(arg, str):
        return wrapped(_counted(arg, unit))
    found = re.fullmatch("(?:([0-9]{1,4}) days? )?([0-9][0-9]):([0-5][0-9]):([0-5][0-9])", arg)
    if found is None or unit is not None:
        return kernel.give_up()
    days, hours, minutes, seconds = map(int, found.groups("0"))
    return wrapped(timedelta(days, (hours * 60 + minutes) * 60 + seconds))


def _timedelta(*args: Any, unit: Any = None, **amounts: Any) -> Any:
    if not amounts:
        return _to_timedelta(*args) if unit is None else _to_timedelta(*(*args, unit))
    if args or unit is not None or any(abs(_whole(n)) > 10**6 for n in amounts.values()):
        kernel.give_up()
    return wrapped(timedelta(**amounts))


_serve(pd.Timestamp, _timestamp)
_serve(pd.to_datetime, _to_datetime)
_serve(pd.Timedelta, _timedelta)
_serve(pd.to_timedelta, _to_timedelta)
