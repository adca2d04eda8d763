"""`re.Match`. Spans are addresses, and characters are counted only if a position is asked for."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import attribute, method, special_method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.python.text.re.matcher import UNSET
from polars_gpu_udf.compiler.libraries.python.text.re.subjects import Pattern, from_text
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.runtime.strings import regex as rt
from polars_gpu_udf.compiler.runtime.strings import text as utf8
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.text.strings import Text
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Static, Value, const, is_known, known

_WHOLE = const(0)


@dataclass(frozen=True)
class Match(Kind):
    """The parts are those of `Found`."""

    pattern: Pattern
    certain: frozenset[int]  # the groups that are never None
    cls = re.Match

    @property
    def layout(self) -> kinds.Layout:
        return (int,) * (9 + 2 * (self.pattern.groups + 1))


class Window(NamedTuple):
    """The part of a text that is searched, by addresses and by positions."""

    text: Text
    start: Operand
    end: Operand
    pos: Operand
    endpos: Operand


class Found(NamedTuple):
    kind: Match
    window: Window
    position: Operand  # of the match's first character
    last_group: Operand  # zero if there is none
    spans: Sequence[tuple[Operand, Operand]]

    @property
    def value(self) -> Value:
        text, *bounds = self.window
        marks = (mark for span in self.spans for mark in span)
        return Value(self.kind, (*text, *bounds, self.position, self.last_group, *marks))


def found(value: Value) -> Found:
    assert isinstance(value.kind, Match)
    parts = value.parts
    spans = list(zip(parts[9::2], parts[10::2], strict=True))
    return Found(value.kind, Window(Text(*parts[:3]), *parts[3:7]), parts[7], parts[8], spans)


def pattern_value(pattern: Pattern) -> Value:
    return Value(Static(pattern, (re.Pattern, pattern.pattern, pattern.flags), re.Pattern))


# Groups


class Span(NamedTuple):
    start: Operand
    end: Operand
    is_set: Operand


def _number(t: Translator, pattern: Pattern, group: Value) -> Operand:
    """The number of a group that is given by number or by name. It may be out of range."""
    if group.cls is not str:
        t.throw_if(group.cls in (float, type(None)), IndexError)
        return integers.word(t, group)
    if is_known(group):
        return pattern.groupindex.get(known(group), -1)
    number: Operand = -1
    for name, index in pattern.groupindex.items():
        spans = *strings.text(t, group).span, *strings.text(t, const(name)).span
        number = t.select(t.call(utf8.equal, *spans), index, number)
    return number


def span_of(t: Translator, value: Value, group: Value) -> Span:
    match = found(value)
    number = _number(t, match.kind.pattern, dispatch.plain(t, group))
    t.throw_if((number < 0) | (number >= len(match.spans)), IndexError)
    if isinstance(number, int):
        start, end = match.spans[number]
        return Span(start, end, number in match.kind.certain or t.ne(end, UNSET))
    start, end = match.spans[0]
    for index, (first, last) in enumerate(match.spans[1:], 1):
        here = t.eq(number, index)
        start, end = t.select(here, first, start), t.select(here, last, end)
    return Span(start, end, len(match.kind.certain) == len(match.spans) or t.ne(end, UNSET))


def _group(t: Translator, value: Value, group: Value, default: Value = NONE) -> Value:
    start, end, is_set = span_of(t, value, group)
    pattern = found(value).kind.pattern
    return t.choose(
        is_set, lambda: from_text(t, pattern, strings.make(t, start, end - start)), lambda: default
    )


@method(re.Match)
def group(t: Translator, value: Value, /, *groups: Value) -> Value:
    texts = [_group(t, value, each) for each in groups or [_WHOLE]]
    return texts[0] if len(texts) == 1 else kinds.pack(*texts)


special_method(re.Match, "__getitem__")(
    lambda t, value, key: t.cases(lambda k: _group(t, value, k), key)
)


@method(re.Match)
def groups(t: Translator, value: Value, /, default: Value = NONE) -> Value:
    numbers = range(1, len(found(value).spans))
    return kinds.pack(*(_group(t, value, const(number), default) for number in numbers))


@method(re.Match)
def groupdict(t: Translator, value: Value, /, default: Value = NONE) -> Value:
    names = list(map(const, found(value).kind.pattern.groupindex))
    return dispatch.dict_display(t, names, [_group(t, value, name, default) for name in names])


@method(re.Match)
def span(t: Translator, value: Value, group: Value = _WHOLE, /) -> Value:
    match, (start, end, is_set) = found(value), span_of(t, value, group)
    origin = match.spans[0][0]

    def position(address: Operand) -> Value:
        offset = t.call(rt.distance, origin, t.select(is_set, address, origin))
        return kinds.integer(t.select(is_set, match.position + offset, -1), -1, kinds.SIZE.high)

    return kinds.pack(position(start), position(end))


method(re.Match, "start")(lambda t, value, group=_WHOLE, /: span(t, value, group).items[0])
method(re.Match, "end")(lambda t, value, group=_WHOLE, /: span(t, value, group).items[1])


def _string(t: Translator, value: Value) -> Value:
    match = found(value)
    return from_text(t, match.kind.pattern, strings.make(t, *match.window.text))


def _last_index(t: Translator, value: Value) -> Value:
    match = found(value)
    number = kinds.integer(match.last_group, 0, len(match.spans))
    return t.choose(t.ne(match.last_group, 0), lambda: number, lambda: NONE)


def _last_name(t: Translator, value: Value) -> Value:
    match, result = found(value), NONE
    for name, number in match.kind.pattern.groupindex.items():
        is_last = t.eq(match.last_group, number)
        result = t.choose(is_last, functools.partial(const, name), lambda: result)  # noqa: B023
    return result


_ATTRIBUTES: dict[str, Callable[[Translator, Value], Value]] = {
    "string": _string,
    "re": lambda t, value: pattern_value(found(value).kind.pattern),
    "pos": lambda t, value: kinds.size(found(value).window.pos),
    "endpos": lambda t, value: kinds.size(found(value).window.endpos),
    "regs": lambda t, v: kinds.pack(*(span(t, v, const(n)) for n in range(len(found(v).spans)))),
    "lastindex": _last_index,
    "lastgroup": _last_name,
}
for _name, _reader in _ATTRIBUTES.items():
    attribute(re.Match, _name, _reader)
registration.comparisons(re.Match)(lambda t, relation, value, other: None)
