"""The values of a JSON document. A list or dict is a cursor into it, and is never built.

Reading an entry gives a union of all seven types. `Flow.cases` leaves to the interpreter those
that an operation does not compile for.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.formatting import json_items
from polars_gpu_udf.compiler.runtime.formatting import json_reading as rt
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Value
from polars_gpu_udf.compiler.values.objects import Internal


class JsonList(Internal):
    """The stand-ins of `list` could not read it, so it has a class of its own."""


class JsonDict(Internal):
    """Likewise."""


@dataclass(frozen=True)
class JsonCursor(Kind):
    """The address of a container's entry, and that of the document's text."""

    shown: type
    cls: type
    layout = (int, int)

    @property
    def stands_for(self) -> type:
        return self.shown


LIST, DICT = JsonCursor(list, JsonList), JsonCursor(dict, JsonDict)
_WORTH_KEEPING = 256  # bytes


def _read_string(t: Translator, entry: Operand, text: Operand) -> Value:
    word = t.call(p.load, entry)
    start, length = t.call(rt.span, text, word)
    at, size = t.variable(start), t.variable(t.select(t.eq(word & 7, rt.STRING), length, 0))

    def unescape() -> None:
        t.assign(at, t.allocate(length))
        t.assign(size, t.call(rt.unescape, at, start, length))
        t.assign(t.top, at + size)

    t.when(t.eq(word & 15, rt.STRING | rt.FLAG), unescape)
    return strings.make(t, at, size)


def string_at(t: Translator, entry: Operand, text: Operand) -> Value:
    """The string at an entry. For any other value it is empty.

    A place in a loop keeps one that it reads twice running, since unescaping and counting it each
    time would make `doc["text"][start:end]` take as long as the whole text.
    """
    if not t.scratch.loops:
        return _read_string(t, entry, text)
    newest, last_entry, *parts = t.scratch.memo(t.site("string"), 5)
    is_again = t.eq(entry, last_entry)

    def read() -> None:
        for variable, part in zip(parts, _read_string(t, entry, text).parts, strict=True):
            t.assign(variable, part)
        keeps, is_copy = is_again & (parts[1] > _WORTH_KEEPING), t.eq(parts[0] + parts[1], t.top)
        t.assign(newest, t.select(keeps, t.select(is_copy, parts[0], entry), 0))
        t.assign(last_entry, entry)
        t.when(keeps & is_copy, lambda: t.scratch.keep(entry))

    t.when(t.not_(is_again) | t.eq(newest, 0), read)
    return strings.make(t, *map(t.variable, parts))


def value_at(t: Translator, entry: Operand, text: Operand) -> Value:
    """A number that a kernel cannot hold matters only if the function goes on to use it."""
    t.choices.is_dynamic = True
    word = t.call(p.load, entry)
    (whole, is_long), (real, is_unsure) = (
        t.call(rt.integer, text, word),
        t.call(rt.real, text, word),
    )
    whole, real = t.variable(whole), t.variable(real)
    t.give_up_if(is_long, protects=[whole])
    t.give_up_if(is_unsure, protects=[real])
    by_type = {
        rt.NULL: NONE,
        rt.BOOL: kinds.boolean(t.ne(word & rt.FLAG, 0)),
        rt.INT: kinds.integer(whole),
        rt.FLOAT: kinds.real(real),
        rt.STRING: string_at(t, entry, text),
        rt.ARRAY: Value(LIST, (entry, text)),
        rt.OBJECT: Value(DICT, (entry, text)),
    }
    union = functools.reduce(t.inference.join, (value.kind for value in by_type.values()))
    tag: Operand = 0
    for type_, value in by_type.items():
        tag = t.select(t.eq(word & 7, type_), t.inference.tag(value.kind), tag)
    parts = {value.kind: value.parts for value in by_type.values()}
    return Value(union, (tag, *(part for kind in kinds.variants_of(union) for part in parts[kind])))


def stored_count(t: Translator, cursor: Value) -> Word:
    """The number of items in the text, where a key may be repeated."""
    return t.call(p.load, cursor.operand) >> 34


def count(t: Translator, cursor: Value) -> Word:
    """The number of items. A dict with a repeated key is left to the interpreter."""
    items = stored_count(t, cursor)
    if cursor.kind != LIST:
        top, seen = t.variable(t.top), t.allocate(8 * rt.FEW, aligned=True)
        t.give_up_if(t.ne(t.call(json_items.distinct_keys, *cursor.parts, seen), items))
        t.assign(t.top, top)
    return items


# For inlined stand-ins, which hold entries as integers


@operation()
def json_entry(t: Translator, cursor: Value, /) -> Value:
    return kinds.integer(cursor.operand)


@operation()
def json_after(t: Translator, entry: Value, /) -> Value:
    return kinds.integer(t.call(rt.after, integers.word(t, entry)))


@operation()
def json_value(t: Translator, document: Value, entry: Value, /) -> Value:
    """`document` is any cursor into it."""
    return value_at(t, integers.word(t, entry), document.parts[1])


@operation()
def json_key(t: Translator, document: Value, entry: Value, /) -> Value:
    return string_at(t, integers.word(t, entry), document.parts[1])
