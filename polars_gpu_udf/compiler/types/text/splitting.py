"""Splitting strings. The list is built only if the function does more than count or walk it."""

from __future__ import annotations

import functools
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Flag, Index
from polars_gpu_udf.compiler.interface.registration import method, operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import separators
from polars_gpu_udf.compiler.runtime.strings import text as rt
from polars_gpu_udf.compiler.types.collections import heaps
from polars_gpu_udf.compiler.types.objects import intrinsics
from polars_gpu_udf.compiler.types.text.strings import Str, Text, cut, make, text
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const
from polars_gpu_udf.compiler.values.objects import Body, Statements

_NO_LIMIT = const(-1)


def _each_part(t: Translator, s: Text, separator: Text, most: Operand, body: Body) -> None:
    cursor, end, splits = t.variable(s.at), s.at + s.size, t.variable(0)

    def step() -> None:
        at = t.variable(cursor)
        offset = t.call(rt.search, at, end - at, *separator.span, 1)
        is_last = (offset < 0) | (t.eq(most, -1) is not True and t.eq(splits, most))
        size = t.select(is_last, end - at, offset)
        t.assign(cursor, at + size + separator.size)
        t.assign(splits, splits + 1)
        body(make(t, at, size))

    t.loop_while(lambda: cursor <= end, step, reclaims=isinstance(body, Statements))


def _each_word(t: Translator, s: Text, most: Operand, body: Body) -> None:
    cursor, end, splits = t.variable(s.at), s.at + s.size, t.variable(0)
    start, length, window, edges, inside = (t.variable(0) for _ in range(5))
    is_unlimited = t.eq(most, -1) is True

    def look_ahead() -> None:
        found, continuations = t.call(separators.words_ahead, cursor, end)
        for variable, word in (window, cursor), (edges, found), (inside, continuations):
            t.assign(variable, word)

    def take_word() -> Value:
        first, stop, count, later = t.call(separators.take_word, edges, inside)
        t.assign(start, window + first)
        t.assign(cursor, window + stop)
        t.assign(length, count)
        t.assign(edges, later)
        return NONE

    def find_word() -> Value:
        t.assign(start, t.call(separators.past_spaces, cursor, end))
        is_last = not is_unlimited and t.eq(splits, most)
        t.assign(cursor, t.select(is_last, end, t.call(separators.end_of_word, start, end)))
        t.assign(length, t.call(rt.count_characters, start, cursor - start))
        t.assign(splits, splits + 1)
        return NONE

    def more() -> Operand:
        t.when(is_unlimited and t.call(p.has_vectors) & t.eq(edges, 0) & (cursor < end), look_ahead)
        t.choose(is_unlimited and t.call(p.has_vectors) & t.ne(edges, 0), take_word, find_word)
        return start < end

    def step() -> None:
        body(make(t, t.variable(start), cursor - start, t.variable(length)))

    t.loop_while(more, step, reclaims=isinstance(body, Statements))


@method(str)
def split(t: Translator, value: Value, /, sep: Value = NONE, maxsplit: Value = _NO_LIMIT) -> Value:
    s, most = text(t, value), t.materialise(intrinsics.as_index(t, maxsplit)).operand
    t.count_work(s.size)
    if sep.is_(NONE):
        count, each = t.call(rt.count_words, *s.span), functools.partial(_each_word, t, s, most)
    else:
        separator = text(t, sep)
        t.throw_if(t.eq(separator.size, 0), ValueError)
        count = t.call(rt.count_matches, *s.span, *separator.span) + 1
        each = functools.partial(_each_part, t, s, separator, most)
    count = t.select((most >= 0) & (count > most), most + 1, count)
    return heaps.deferred_list(t, Str(), count, each)


@operation()
def take_last_word(t: Translator, value: Value, /) -> Value:
    """The text up to the last white space, and the rest."""
    s = text(t, value)
    size = t.call(rt.skip, *s.span, 0, -1, False, True)
    return kinds.pack(cut(t, s, 0, size), make(t, s.at + s.size - size, size))


@method(str, inlined=True, grows=True)
def rsplit(text: Any, /, sep: Any = None, maxsplit: Index = -1) -> Any:
    parts: list[Any] = []
    found = True
    if sep is not None and not kernel.as_text(sep):
        raise ValueError
    while found:
        if sep is None and not (text := text.rstrip()):
            break
        if len(parts) == maxsplit:
            part, found = text, False
        elif sep is None:
            text, part = take_last_word(text)
        else:
            text, mark, part = text.rpartition(sep)
            found = bool(mark)
        parts.append(part)
    parts.reverse()
    return parts


@method(str, inlined=True, grows=True)
def splitlines(text: Any, /, keepends: Flag = False) -> Any:
    lines = []
    while text:
        line, end, text = take_line(text)
        lines.append(line + end if keepends else line)
    return lines


@operation()
def take_line(t: Translator, value: Value, /) -> Value:
    """The first line, what ends it, and the rest."""
    s = text(t, value)
    size, ending = t.call(separators.first_line, *s.span)
    rest = cut(t, s, size + ending, 0)
    return kinds.pack(make(t, s.at, size), make(t, s.at + size, ending), rest)
