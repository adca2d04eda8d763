"""`str.format` and `%`, for templates that are constants."""

from __future__ import annotations

import operator as op
import re
import string
from typing import Any

from polars_gpu_udf.frontend import attributes, conversions, dispatch, iteration
from polars_gpu_udf.frontend.kinds import Value, const, known
from polars_gpu_udf.frontend.registry import method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.types import containers, strings

_PERCENT = re.compile(r"%(?:\(([^()]*)\))?([-+ 0]*)([0-9]*)(\.[0-9]+)?(.?)", re.DOTALL)


@method(str, "format", splits=False, grows=True)
def format_method(t: Translator, template: Value, /, *args: Value, **named: Value) -> Value:
    text = known(template, "a format string")
    try:
        pieces = list(string.Formatter().parse(text))
    except ValueError:
        t.give_up()
    automatic, numbered, parts = iter(range(len(pieces))), set(), []
    for literal, field, spec, conversion in pieces:
        parts.append(const(literal))
        if field is None:
            continue
        name, *path = field.split(".")
        key: Any = int(name) if name.isdecimal() else name or next(automatic)
        numbered |= {bool(name)} if isinstance(key, int) else set()
        value = (dict(enumerate(args)) | named).get(key)
        if (
            value is None
            or len(numbered) > 1
            or "{" in (spec or "")
            or conversion not in (None, "s", "r")
        ):
            raise Unsupported(f"the format {text!r}")
        for attribute in path:
            value = attributes.get(t, value, attribute)
        if conversion:
            value = dispatch.invoke(t, str if conversion == "s" else repr, value)
        parts.append(conversions.format_value(t, value, const(spec)))
    return strings.concatenate(t, *parts)


slot(str, "__rmod__")(lambda t, text, other: None)


@slot(str, "__mod__", adopts=False)
def _interpolate(t: Translator, template: Value, operand: Value) -> Value:
    text = known(template, "a format string")
    is_tuple = containers.builtin_class(operand) is tuple
    values = iteration.unroll(t, operand) if is_tuple else [operand]
    literals, *columns = (_PERCENT.split(text)[start::6] for start in range(6))
    parts = [const(literals[0])]
    for literal, key, flags, width, precision, letter in zip(literals[1:], *columns, strict=True):
        if (key, flags, width, precision, letter) == (None, "", "", None, "%"):
            parts += [const("%"), const(literal)]
            continue
        if letter not in tuple("sdifFxXo") or (precision and letter not in "sfF"):
            raise Unsupported(f"the format {text!r}")
        if key is None and not values:
            t.give_up()
        value = (
            values.pop(0) if key is None else dispatch.invoke(t, op.getitem, operand, const(key))
        )
        value = dispatch.invoke(t, percent_operand, const(letter), value)
        align = "<" if "-" in flags else ">" if letter == "s" or "0" not in flags else "0="
        sign = "" if letter == "s" else "+" if "+" in flags else " " * (" " in flags)
        spec = f"{align}{sign}{width}{precision or ''}{letter.replace('i', 'd')}"
        parts += [conversions.format_value(t, value, const(spec)), const(literal)]
    keyed = {
        key is not None for key, letter in zip(columns[0], columns[4], strict=True) if letter != "%"
    }
    t.give_up_if(len(keyed) > 1 or (bool(values) and keyed != {True}))
    return strings.concatenate(t, *parts)


def percent_operand(letter: Any, value: Any) -> Any:
    """What the `%` operator formats for a conversion such as `%d`."""
    if letter == "s":
        return str(value)
    if isinstance(value, str) or (letter in "xXo" and isinstance(value, float)):
        raise TypeError
    return float(value) if letter in "fF" else int(value)
