"""Dates and times to strings."""

from __future__ import annotations

import locale
import operator as op
import re
from datetime import date, datetime, time, timedelta

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.kinds import Value, const
from polars_gpu_udf.frontend.library import formatting, prelude, strings, subscripts, temporal
from polars_gpu_udf.frontend.library.registry import method
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.signals import Unsupported

_FIELDS = {
    **{"Y": ("year", 4), "m": ("month", 2), "d": ("day", 2)},
    **{"H": ("hour", 2), "M": ("minute", 2), "S": ("second", 2), "f": ("microsecond", 6)},
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S"}


def _digits(t: Translator, number: Value, width: int) -> Value:
    return formatting.format_value(t, number, const(f"0{width}d"))


def _directive(t: Translator, value: Value, letter: str) -> Value:
    if letter in _FIELDS:
        name, width = _FIELDS[letter]
        number = temporal.field(name, t, value)
        t.give_up_if(letter == "Y" and number.atom < 1000)  # platforms differ on the padding
        return _digits(t, number, width)
    if letter == "y":
        return _digits(t, calls.invoke(t, op.mod, temporal.field("year", t, value), const(100)), 2)
    if letter == "j":
        return _digits(t, temporal.day_of_year(t, value), 3)
    if letter not in tuple("aAbB"):
        raise Unsupported(f"the `strftime` directive %{letter}")
    t.reads.read(locale.setlocale, locale.LC_TIME)  # the names depend on it
    if letter in "aA":
        samples, index = [date(2024, 1, 1 + n) for n in range(7)], temporal.weekday(t, value)
    else:
        samples = [date(2024, max(n, 1), 1) for n in range(13)]
        index = temporal.field("month", t, value)
    return subscripts.get(t, const(tuple(day.strftime(f"%{letter}") for day in samples)), index)


@method([date, datetime, time], folds=False)
def strftime(t: Translator, value: Value, /, format: Value) -> Value:
    template = kinds.known(format, "the format")
    if value.cls is not datetime:
        parts = (value, const(time())) if value.cls is date else (const(date(1900, 1, 1)), value)
        value = temporal.combine(t, *parts)
    if "\0" in template:
        raise Unsupported(f"the format {template!r}")
    template = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), template)
    pieces = [
        const(token[-1] if token == "%%" else token)
        if token == "%%" or token[0] != "%"
        else _directive(t, value, token[1:])
        for token in re.findall("%.?|[^%]+", template, re.DOTALL)
    ]
    return strings.concatenate(t, *pieces)


def to_text(t: Translator, value: Value) -> Value:
    """`str(value)`."""
    if value.cls is timedelta:
        return calls.invoke(t, prelude.duration_text, value)
    return calls.method(t, value, "isoformat", *[const(" ")] * (value.cls is datetime))
