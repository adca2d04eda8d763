"""`str.format` and `%`, for templates that are constants."""

from __future__ import annotations

import _string  # type: ignore[import-not-found]
import itertools
import operator as op
import re
import string
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import method, special_method
from polars_gpu_udf.compiler.protocols import (
    attributes,
    conversions,
    dispatch,
    iteration,
    operators,
)
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import Value, const, known

_PERCENT = re.compile(
    r"%(?:\((?P<key>[^()]*)\))?(?P<flags>[-+ #0]*)(?P<width>\*|[0-9]*)"
    r"(?:\.(?P<precision>\*|[0-9]*))?[hlL]?(?P<letter>.?)",
    re.DOTALL,
)
_WHOLE = tuple("diuxXo")
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}


def _fill_in(t: Translator, template: Value, argument: Callable[[int | str], Value]) -> Value:
    whole, automatic, numbered = known(template, "a format string"), itertools.count(), set()

    def field(name: str) -> Value:
        key, path = _string.formatter_field_name_split(name)
        numbered.update([key != ""] if key == "" or isinstance(key, int) else [])
        t.give_up_if(len(numbered) > 1)
        value = argument(next(automatic) if key == "" else key)
        for is_attribute, step in path:
            if is_attribute:
                value = attributes.get(t, value, step)
            else:
                value = operators.get_item(t, value, const(step))
        return value

    def expand(text: str, depth: int) -> Value:
        parts = []
        for literal, name, spec, conversion in string.Formatter().parse(text):
            parts.append(const(literal))
            if name is not None:
                t.give_up_if(depth > 1 or conversion not in (None, *_CONVERSIONS))
                value = field(name)
                value = dispatch.invoke(t, _CONVERSIONS[conversion], value) if conversion else value
                parts.append(conversions.format_value(t, value, expand(spec or "", depth + 1)))
        return strings.concatenate(t, *parts)

    try:
        return expand(whole, 0)
    except ValueError:  # the template is malformed
        t.give_up()


@method(str, "format", splits=False, grows=True)
def format_method(t: Translator, template: Value, /, *args: Value, **named: Value) -> Value:
    given = dict(enumerate(args)) | named
    return _fill_in(
        t, template, lambda k: given.get(k) or t.throw(KeyError if type(k) is str else IndexError)
    )


@method(str, splits=False)
def format_map(t: Translator, template: Value, mapping: Value, /) -> Value:
    def argument(key: int | str) -> Value:
        t.throw_if(isinstance(key, int), ValueError)
        return operators.get_item(t, mapping, const(key))

    return _fill_in(t, template, argument)


special_method(str, "__rmod__")(lambda t, text, other: None)


@special_method(str, "__mod__", adopts=False)
def _interpolate(t: Translator, template: Value, operand: Value) -> Value:
    text = known(template, "a format string")
    is_tuple = issubclass(operand.actual, tuple)
    values = iteration.unroll(t, operand) if is_tuple else [operand]
    keyed = {found["key"] is not None for found in _PERCENT.finditer(text) if found[0] != "%%"}
    t.give_up_if(len(keyed) > 1)

    def take() -> Value:
        return values.pop(0) if values and keyed != {True} else t.give_up()

    def size(written: str) -> Value:
        return dispatch.invoke(t, percent_size, take()) if written == "*" else const(written)

    def convert(found: re.Match[str]) -> Value:
        key, flags, wide, digits, letter = found.groups()
        has_zeros = digits is not None and letter in _WHOLE
        if letter not in (*_OPERANDS, *_CONVERSIONS) or (has_zeros and set(flags) - {"-"}):
            raise Unsupported(f"the format {text!r}")
        width, precision = size(wide), None if digits is None else size(digits or "0")
        value = take() if key is None else dispatch.invoke(t, op.getitem, operand, const(key))
        value = dispatch.invoke(t, _OPERANDS.get(letter) or _CONVERSIONS[letter], value)
        letter = "d" if letter in "iu" else letter
        if has_zeros and precision:
            value = dispatch.invoke(t, with_zeros, value, const(letter), precision)
        align, options = "<" if "-" in flags else ">", ""
        if value.cls is str:
            letter, precision = "s", precision if letter in _CONVERSIONS else None
        else:
            align = "0=" if align == ">" and "0" in flags else align
            options = ("+" * ("+" in flags) or " " * (" " in flags)) + "#" * ("#" in flags)
        point = [] if precision is None else [const("."), precision]
        spec = strings.concatenate(t, const(align + options), width, *point, const(letter))
        return conversions.format_value(t, value, spec)

    parts, end = [], 0
    for found in _PERCENT.finditer(text):
        parts += [
            const(text[end : found.start()]),
            const("%") if found[0] == "%%" else convert(found),
        ]
        end = found.end()
    t.give_up_if(bool(values) and keyed != {True})
    return strings.concatenate(t, *parts, const(text[end:]))


def percent_size(size: Any) -> Any:
    """A width or precision that `*` stands for."""
    return str(size) if kernel.is_exactly(size, int) and size >= 0 else kernel.give_up()


def with_zeros(number: Any, letter: Any, digits: Any) -> Any:
    return ("-" if number < 0 else "") + format(abs(number), "0" + digits + letter)


def _character(value: Any) -> Any:
    if isinstance(value, int) and 0 <= value <= 0x10FFFF:
        return chr(value)
    return value if isinstance(value, str) and len(value) == 1 else kernel.give_up()


def _number(value: Any) -> Any:
    if isinstance(value, str | bytes):
        raise TypeError
    return value


# What the `%` operator makes of its operand, for each conversion
_OPERANDS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys("diu", lambda value: int(_number(value))),
    **dict.fromkeys(
        "xXo", lambda value: value + 0 if isinstance(value, int) else kernel.whole(value)
    ),
    **dict.fromkeys("eEfFgG", lambda value: float(_number(value))),
    "c": _character,
}
