"""The methods of `str` that build on simpler ones."""

from __future__ import annotations

from types import GeneratorType
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Index, Text
from polars_gpu_udf.compiler.interface.registration import method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import Unrolled, Value

_of_strings = method(str, inlined=True, grows=True)


@method(str, grows=True, splits=False)
def join(t: Translator, separator: Value, iterable: Value, /) -> Value:
    """A known number of strings is copied once. Python makes this call of a long f-string too."""
    if isinstance(iterable.kind, Unrolled) and iterable.cls in (list, tuple):
        parts = [each for part in iterable.items for each in (separator, part)][1:]
        if all(part.actual is str for part in parts):
            return strings.concatenate(t, *parts)
    return dispatch.invoke(t, _join_each, separator, iterable)


def _join_each(separator: Any, iterable: Any) -> Any:
    result, started, fails = "", False, False
    in_order = isinstance(iterable, (list, tuple, str, GeneratorType))
    for part in iterable if in_order else list(iterable):
        if started and separator:
            result += separator
        if isinstance(part, str):
            result += kernel.as_text(part)
        else:
            fails = True  # Python takes every item before it looks at any
        started = True
    if fails:
        raise TypeError
    return result


def _padded(text: Any, before: Any, after: Any, fill: Any) -> Any:
    if len(fill) != 1:
        raise TypeError
    return fill * before + text + fill * after


@_of_strings
def ljust(text: Any, width: Index, fillchar: Text = " ", /) -> Any:
    return _padded(text, 0, width - len(text), fillchar)


@_of_strings
def rjust(text: Any, width: Index, fillchar: Text = " ", /) -> Any:
    return _padded(text, width - len(text), 0, fillchar)


@_of_strings
def center(text: Any, width: Index, fillchar: Text = " ", /) -> Any:
    missing = max(width - len(text), 0)
    before = missing // 2 + (missing & width & 1)
    return _padded(text, before, missing - before, fillchar)


@_of_strings
def zfill(text: Any, width: Index, /) -> Any:
    zeros = "0" * (width - len(text))
    return text[0] + zeros + text[1:] if text.startswith(("+", "-")) else zeros + text


@_of_strings
def isidentifier(text: Any, /) -> Any:
    return kernel.starts_identifier(text[:1]) and kernel.continues_identifier(text)


@_of_strings
def translate(text: Any, table: Any, /) -> Any:
    if not kernel.is_exactly(table, dict):
        kernel.refuse("`translate` with something other than a dict")
    result = ""
    for character in text:
        mapped = table.get(ord(character), character)
        if isinstance(mapped, str):
            result += mapped
        elif isinstance(mapped, int) and 0 <= mapped <= 0x10FFFF:
            result += chr(mapped)
        elif mapped is not None:
            kernel.give_up()
    return result
