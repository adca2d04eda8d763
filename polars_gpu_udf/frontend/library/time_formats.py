"""Dates and times to strings."""

from __future__ import annotations

import locale
import re
import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.kinds import Value, const
from polars_gpu_udf.frontend.library import formatting, prelude, strings, subscripts, temporal
from polars_gpu_udf.frontend.library.registry import method
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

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
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M"}
_UNPADDED = [f"-{letter}" for letter in "mdjHIMS"] if sys.platform == "linux" else []


def names(t: Translator, letter: str) -> tuple[str, ...]:
    t.reads.read(locale.setlocale, locale.LC_TIME)  # they depend on it
    return tuple(moment.strftime(f"%{letter}") for moment in _NAMES[letter][0])


def _directive(t: Translator, value: Value, code: str) -> Value:
    if code in _NUMBERS or code in _UNPADDED:
        padding, compute = _NUMBERS[code[-1]]
        number = calls.invoke(t, compute, value)
        t.give_up_if(code in "YG" and number.atom < 1000)  # platforms differ on the padding
        return formatting.format_value(t, number, const("" if code in _UNPADDED else padding))
    if code in _NAMES:
        return subscripts.get(t, const(names(t, code)), calls.invoke(t, _NAMES[code][1], value))
    if code == "z":
        return calls.invoke(t, prelude.offset_text, value, const(""))
    raise Unsupported(f"the `strftime` directive %{code}")


@method([date, datetime, time], folds=False)
def strftime(t: Translator, value: Value, /, format: Value) -> Value:
    template = kinds.known(format, "the format")
    if value.cls is not datetime:
        parts = (value, const(time())) if value.cls is date else (const(date(1900, 1, 1)), value)
        value = temporal.combine(t, *parts)
    value = t.materialise(value)
    if "\0" in template:
        raise Unsupported(f"the format {template!r}")
    template = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), template)
    pieces = [
        const(token[-1] if token == "%%" else token)
        if token == "%%" or token[0] != "%"
        else _directive(t, value, token[1:])
        for token in re.findall("%-?.?|[^%]+", template, re.DOTALL)
    ]
    return strings.concatenate(t, *pieces)


def to_text(t: Translator, value: Value) -> Value:
    """`str(value)`."""
    if value.cls is timedelta:
        return calls.invoke(t, prelude.duration_text, value)
    return calls.method(t, value, "isoformat", *[const(" ")] * (value.cls is datetime))
