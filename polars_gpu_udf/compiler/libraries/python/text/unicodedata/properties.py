"""The functions that give one property of a character."""

from __future__ import annotations

import functools
import itertools
import struct
import unicodedata
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import text as rt
from polars_gpu_udf.compiler.types.text import strings, unicode
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

Property = Callable[..., Any]
_ABSENT = -1  # as the bits of a float it is a NaN, which no character stands for
_OPTIONAL: list[Property] = [
    unicodedata.decimal,
    unicodedata.digit,
    unicodedata.numeric,
    unicodedata.name,
]


def _values(read: Property, page: str) -> tuple[Any, ...]:
    defaults = [itertools.repeat(None)] if read in _OPTIONAL else []
    values = tuple(map(read, page, *defaults))
    if read is unicodedata.name and any(values):  # ideographs are named after their code points
        suffixes = (f"{ord(character):X}" for character in page)
        return tuple(
            name and (name.removesuffix(suffix) if name.endswith(f"-{suffix}") else name)
            for name, suffix in zip(values, suffixes, strict=True)
        )
    return values


@functools.cache
def _tables(read: Property) -> tuple[bytes, bytes]:
    """A word for each character, and the text that those of strings point into."""
    text = bytearray()

    @functools.cache
    def word(value: float | str | None) -> int:
        if isinstance(value, str):
            text.extend(value.encode())
            return (len(text) - len(value)) << 8 | len(value)
        if isinstance(value, float):
            return int(struct.unpack("q", struct.pack("d", value))[0])
        return _ABSENT if value is None else value

    words = functools.cache(lambda values: tuple(map(word, values)))
    return unicode.table(lambda page: words(_values(read, page))), bytes(text)


def _look_up(t: Translator, read: Property, character: Value) -> Word:
    t.throw_if(character.actual in (int, float, bool), TypeError)
    code = t.materialise(strings.ord_(t, dispatch.plain(t, character))).operand
    return t.call(rt.look_up, t.address_of(_tables(read)[0]), code)


def _as_text(t: Translator, read: Property, word: Word) -> Value:
    size = word & 0xFF
    return strings.make(t, t.address_of(_tables(read)[1]) + (word >> 8), size, size)


def _text(read: Property, t: Translator, character: Value, /) -> Value:
    return _as_text(t, read, _look_up(t, read, character))


def _number(read: Property, t: Translator, character: Value, /) -> Value:
    return kinds.integer(_look_up(t, read, character), 0, 255)


def _whole_name(name: Any, character: Any) -> Any:
    return f"{name}{ord(character):X}" if name.endswith("-") else name


def _optional(
    read: Property, t: Translator, character: Value, default: Value | None = None, /
) -> Value:
    word = _look_up(t, read, character)

    def present() -> Value:
        if read is unicodedata.name:
            return dispatch.invoke(t, const(_whole_name), _as_text(t, read, word), character)
        if read is unicodedata.numeric:
            return kinds.real(t.call(p.bits_float, word))
        return kinds.integer(word, 0, 9)

    return t.choose(t.ne(word, _ABSENT), present, lambda: default or t.throw(ValueError))


@function(unicodedata.lookup)
def lookup(t: Translator, name: Value, /) -> Value:
    """A constant is looked up during translation, and never gets here."""
    raise Unsupported(
        "`unicodedata.lookup` of a name that is not a constant", advice=Reason.NOT_CONSTANT.advice
    )


for _name in "bidirectional", "category", "decomposition", "east_asian_width":
    function(getattr(unicodedata, _name))(functools.partial(_text, getattr(unicodedata, _name)))
for _read in unicodedata.combining, unicodedata.mirrored:
    function(_read)(functools.partial(_number, _read))
for _read in _OPTIONAL:
    function(_read)(functools.partial(_optional, _read))
