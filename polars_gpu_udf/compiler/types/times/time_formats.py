"""Dates and times to strings."""

from __future__ import annotations

import locale
import re
import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from time import mktime
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Text
from polars_gpu_udf.compiler.interface.registration import method, special_method
from polars_gpu_udf.compiler.protocols import conversions, dispatch, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.times import dates, temporal
from polars_gpu_udf.compiler.values.kinds import Value, const

# The format of each numeric directive, and its number. These functions are inlined.
_NUMBERS: dict[str, tuple[str, Callable[[datetime], int]]] = {
    "Y": ("4", lambda d: d.year),
    "y": ("02", lambda d: d.year % 100),
    "m": ("02", lambda d: d.month),
    "d": ("02", lambda d: d.day),
    "e": ("2", lambda d: d.day),
    "j": ("03", lambda d: d.timetuple().tm_yday),
    "H": ("02", lambda d: d.hour),
    "I": ("02", lambda d: (d.hour + 11) % 12 + 1),
    "k": ("2", lambda d: d.hour),
    "l": ("2", lambda d: (d.hour + 11) % 12 + 1),
    "g": ("02", lambda d: d.isocalendar().year % 100),
    "M": ("02", lambda d: d.minute),
    "S": ("02", lambda d: d.second),
    "f": ("06", lambda d: d.microsecond),
    "u": ("", lambda d: d.isoweekday()),
    "w": ("", lambda d: d.isoweekday() % 7),
    "U": ("02", lambda d: (d.timetuple().tm_yday + 6 - d.isoweekday() % 7) // 7),
    "W": ("02", lambda d: (d.timetuple().tm_yday + 6 - d.weekday()) // 7),
    "G": ("4", lambda d: d.isocalendar().year),
    "V": ("02", lambda d: d.isocalendar().week),
}
# For each directive that gives a name: a moment for each name, and which name a moment has
_NAMES: dict[str, tuple[list[datetime], Callable[[datetime], int]]] = {
    **dict.fromkeys("aA", ([datetime(2024, 1, n) for n in range(1, 8)], lambda d: d.weekday())),
    **dict.fromkeys("bB", ([datetime(2024, n, 1) for n in range(1, 13)], lambda d: d.month - 1)),
    "p": ([datetime(2024, 1, 1, hour) for hour in (0, 12)], lambda d: d.hour // 12),
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M", "%h": "%b"}
_UNPADDED = [f"-{letter}" for letter in "mdejHIklMSyUWV"] if sys.platform == "linux" else []


def names(t: Translator, letter: str) -> tuple[str, ...]:
    t.reads.read(locale.setlocale, locale.LC_TIME)  # they depend on it
    return tuple(moment.strftime(f"%{letter}") for moment in _NAMES[letter][0])


def expanded(t: Translator, template: str) -> str:
    """Without the directives that stand for several, of which some follow the locale."""
    meanings = dict(_SHORTHANDS)
    if sys.platform == "linux" and re.search("%[cxXr]", template):
        t.reads.read(locale.setlocale, locale.LC_TIME)
        items = locale.D_T_FMT, locale.D_FMT, locale.T_FMT, locale.T_FMT_AMPM
        meanings |= zip(("%c", "%x", "%X", "%r"), map(locale.nl_langinfo, items), strict=True)
    for _ in range(2):
        template = re.sub("%.", lambda found: meanings.get(found[0]) or found[0], template)
    return template


def _seconds_text(moment: Any) -> Any:
    return str(int(mktime(moment.timetuple())))


def _directive(t: Translator, value: Value, code: str) -> Value:
    if code in _NUMBERS or code in _UNPADDED:
        padding, compute = _NUMBERS[code[-1]]
        number = dispatch.invoke(t, compute, value)
        t.give_up_if(code in "YG" and number.operand < 1000)  # platforms differ on the padding
        return conversions.format_value(t, number, const("" if code in _UNPADDED else padding))
    if code in _NAMES:
        return operators.get_item(
            t, const(names(t, code)), dispatch.invoke(t, _NAMES[code][1], value)
        )
    if code == "s" and sys.platform == "linux" and temporal.zone_of(value) is None:
        return dispatch.invoke(t, _seconds_text, value)
    if code == "z":
        return dispatch.invoke(t, offset_text, value, const(""))
    if code == "Z":
        return dispatch.method(t, value, "tzname") if temporal.zone_of(value) else const("")
    raise Unsupported(f"the `strftime` directive %{code}")


@method([date, datetime, time], folds=False)
def strftime(t: Translator, value: Value, /, format: Value) -> Value:
    template = strings.constant(t, format, "the format")
    if value.cls is not datetime:
        parts = (value, const(time())) if value.cls is date else (const(date(1900, 1, 1)), value)
        value = dates.combine(t, *parts)
    value = t.materialise(value)
    if "\0" in template:
        raise Unsupported(f"the format {template!r}")
    template = expanded(t, template)
    pieces = [
        const(token[-1] if token == "%%" else token)
        if token == "%%" or token[0] != "%"
        else _directive(t, value, token[1:])
        for token in re.findall("%-?.?|[^%]+", template, re.DOTALL)
    ]
    return strings.concatenate(t, *pieces)


special_method([date, datetime, time], "__format__")(
    lambda t, value, template: strftime(t, value, template)
)


@special_method([date, datetime, time], "__str__")
def _text(t: Translator, value: Value) -> Value:
    return dispatch.method(t, value, "isoformat", *[const(" ")] * (value.cls is datetime))


_ENGLISH_DAYS, _ENGLISH_MONTHS = "MonTueWedThuFriSatSun", "JanFebMarAprMayJunJulAugSepOctNovDec"


@method([date, datetime], inlined=True)
def ctime(moment: Any, /) -> Any:
    day, month = _ENGLISH_DAYS[3 * moment.weekday() :], _ENGLISH_MONTHS[3 * moment.month - 3 :]
    return f"{day[:3]} {month[:3]} {moment:%e %T} {moment.year:04}"


# ISO 8601


_MINUTE = timedelta(minutes=1)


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
def datetime_text(moment: Any, /, sep: Text = "T", timespec: Any = "auto") -> Any:
    if len(sep) != 1:
        raise TypeError
    return f"{date_text(moment)}{sep}{time_text(moment, timespec)}{offset_text(moment, ':')}"
