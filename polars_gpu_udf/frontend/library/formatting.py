"""Values to strings: `str`, f-strings, `format` and `%`. Format specifications are constants."""

from __future__ import annotations

import datetime as dt
import operator as op
import re
import string
from dataclasses import dataclass, replace
from typing import Any

from polars_gpu_udf.frontend import attributes, calls, kinds
from polars_gpu_udf.frontend.kinds import Value, const, describe, is_known, known, numpy_name
from polars_gpu_udf.frontend.library import (
    containers,
    floats,
    integers,
    iteration,
    prelude,
    registry,
    strings,
    subscripts,
    temporal,
    time_formats,
)
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import numbers, numerals
from polars_gpu_udf.runtime import primitives as p

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<alternate>#?)(?P<zero>0?)"
    r"(?P<width>[0-9]{0,4})(?P<separator>[,_]?)(?:\.(?P<precision>[0-9]{1,4}))?(?P<type>[a-zA-Z%]?)",
    re.DOTALL,
)
_PERCENT = re.compile(r"%(?:\(([^()]*)\))?([-+ 0]*)([0-9]*)(\.[0-9]+)?(.?)", re.DOTALL)
_BASES = {"": 10, "d": 10, "b": 2, "o": 8, "x": 16, "X": 16}
_EMPTY = const("")


@dataclass(frozen=True)
class Spec:
    fill: str
    align: str
    sign: str
    alternate: bool
    width: int
    separator: str
    precision: int | None
    type: str


def _parse(text: str, *, numeric: bool) -> Spec:
    if (found := _SPEC.fullmatch(text)) is None:
        raise Unsupported(f"the format {text!r}")
    default = "<" if not numeric else "=" if found["zero"] else ">"
    return Spec(
        fill=found["fill"] or found["zero"] or " ",
        align=found["align"] or default,
        sign=found["sign"].strip("-"),
        alternate=bool(found["alternate"]),
        width=int(found["width"] or 0),
        separator=found["separator"],
        precision=int(found["precision"]) if found["precision"] else None,
        type=found["type"],
    )


def _pad(t: Translator, spec: Spec, prefix: Value, body: Value) -> Value:
    if spec.width == 0:
        return strings.concatenate(t, prefix, body)
    missing = spec.width - strings.text(t, prefix).length - strings.text(t, body).length
    before = {"<": 0, "^": missing >> 1}.get(spec.align, missing)
    counts = before, 0 if before is missing else missing - before
    left, right = (
        _EMPTY if t.eq(n, 0) is True else strings.repeat(t, const(spec.fill), kinds.integer(n))
        for n in counts
    )
    parts = (prefix, left, body) if spec.align == "=" else (left, prefix, body, right)
    return strings.concatenate(t, *parts)


def _sign(t: Translator, spec: Spec, negative: Atom) -> Value:
    return t.choose(negative, lambda: const("-"), lambda: const(spec.sign))


def _numeral(
    t: Translator, spec: Spec, prefix: Value, digits: Atom, decimals: Atom = 0, suffix: str = ""
) -> Value:
    """Unsigned `digits` with a point before the last `decimals`, padded as `spec` says."""
    zeros = (spec.fill, spec.align) == ("0", "=")
    width = spec.width - strings.text(t, prefix).length - len(suffix) if zeros else 0
    base = _BASES.get(spec.type, 10)
    room = spec.width + (84 if base == 2 else 32)
    end = t.allocate(room) + room
    style = (
        base,
        ord("A" if spec.type == "X" else "a"),
        decimals,
        width,
        ord(spec.separator or "\0"),
    )
    start = t.call(numerals.write_digits, end, digits, *style)
    body = strings.concatenate(t, strings.make(t, start, end - start, end - start), const(suffix))
    return _pad(t, replace(spec, width=0) if zeros else spec, prefix, body)


def _integer(t: Translator, value: Value, spec: Spec) -> Value:
    number = integers.of(t, value)
    marker = f"0{spec.type}" if spec.alternate and _BASES[spec.type] != 10 else ""
    prefix = strings.concatenate(t, _sign(t, spec, integers.is_negative(number)), const(marker))
    return _numeral(t, spec, prefix, integers.unsigned(t, integers.absolute(t, number, wide=True)))


def _float(t: Translator, value: Value, spec: Spec) -> Value:
    x, suffix = floats.of(t, value), "%" * (spec.type == "%")
    x = x * 100.0 if suffix else x
    prefix = _sign(t, spec, (t.call(p.float_bits, x) < 0) & t.eq(x, x))

    def finite() -> Value:
        if spec.type:
            decimals = 6 if spec.precision is None else spec.precision
            digits = t.call(numbers.scale_exactly, x, decimals)[0]
        else:
            digits, decimals = t.call(numbers.shortest_decimal, x)
        t.give_up_if(digits < 0)
        return _numeral(t, spec, prefix, digits, decimals, suffix)

    def special() -> Value:
        nan, inf = (const((w.upper() if spec.type == "F" else w) + suffix) for w in ("nan", "inf"))
        return _pad(t, spec, prefix, t.choose(floats.is_nan(t, x), lambda: nan, lambda: inf))

    return t.choose(floats.is_finite(t, x), finite, special)


@registry.function(format, splits=False)
def format_value(t: Translator, subject: Value, specification: Value = _EMPTY, /) -> Value:
    text = known(specification, "a format specification")
    return t.cases(lambda value: _format(t, value, text), subject)


def _format(t: Translator, value: Value, text: str) -> Value:
    cls = value.cls
    if not text:
        return str_(t, value)
    if cls in (dt.date, dt.datetime, dt.time):
        return time_formats.strftime(t, value, const(text))
    if cls not in (str, int, float, bool) or numpy_name(value) == "bool":
        registry.wrong_type(t, value, "something with a format")
    spec = _parse(text, numeric=cls is not str)
    sample = registry.fold(t, format, [value if is_known(value) else const(cls()), const(text)], {})
    if sample is not None and is_known(value) and spec.type != "n":
        return sample
    if cls is str:
        cut = kinds.fixed(slice, map(const, (None, spec.precision, None)))
        return _pad(t, spec, _EMPTY, subscripts.get(t, value, cut))
    if cls is not float and spec.type in _BASES:
        return _integer(t, value, spec)
    fixed = spec.type in ("f", "F", "%") and (spec.precision or 0) <= 18
    if not spec.alternate and (fixed or (not spec.type and spec.precision is None)):
        return _float(t, value, spec)
    raise Unsupported(f"the format {text!r}")


@registry.function(str)
def str_(t: Translator, value: Value = _EMPTY, /) -> Value:
    if is_known(value):
        return const(str(known(value)))
    if value.cls is str:
        return value
    if value.cls is bool:
        return t.choose(value.atom, lambda: const("True"), lambda: const("False"))
    if value.cls in (int, float) and numpy_name(value) != "float32":
        return (_integer if value.cls is int else _float)(t, value, _parse("", numeric=True))
    if value.cls in temporal.CLASSES:
        return time_formats.to_text(t, value)
    raise Unsupported(f"turning {describe(value)} into a string")


@registry.function(repr)
def repr_(t: Translator, value: Value, /) -> Value:
    if value.cls not in (int, float, bool) or numpy_name(value):
        raise Unsupported(f"`repr` of {describe(value)}")
    return str_(t, value)


def _in_base(letter: str) -> None:
    builtin = {"b": bin, "o": oct, "x": hex}[letter]
    registry.function(builtin)(lambda t, v, /: _format(t, integers.of(t, v), f"#{letter}"))


for _letter in "box":
    _in_base(_letter)


@registry.method(str, "format", splits=False)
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
            value = calls.invoke(t, str if conversion == "s" else repr, value)
        parts.append(format_value(t, value, const(spec)))
    return strings.concatenate(t, *parts)


def interpolate(t: Translator, template: Value, operand: Value) -> Value:
    """`template % operand`."""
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
        value = values.pop(0) if key is None else calls.invoke(t, op.getitem, operand, const(key))
        value = calls.invoke(t, prelude.percent_operand, const(letter), value)
        align = "<" if "-" in flags else ">" if letter == "s" or "0" not in flags else "0="
        sign = "" if letter == "s" else "+" if "+" in flags else " " * (" " in flags)
        spec = f"{align}{sign}{width}{precision or ''}{letter.replace('i', 'd')}"
        parts += [format_value(t, value, const(spec)), const(literal)]
    keyed = {
        key is not None for key, letter in zip(columns[0], columns[4], strict=True) if letter != "%"
    }
    t.give_up_if(len(keyed) > 1 or (bool(values) and keyed != {True}))
    return strings.concatenate(t, *parts)
