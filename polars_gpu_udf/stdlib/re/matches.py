"""`re.Match`. Spans are addresses, and characters are counted only if a position is asked for."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]
from typing import NamedTuple

from polars_gpu_udf.frontend import dispatch, kinds, registry
from polars_gpu_udf.frontend.kinds import NONE, Kind, Static, Value, const, is_known, known
from polars_gpu_udf.frontend.registry import attribute, method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import text as utf8
from polars_gpu_udf.stdlib.re.matcher import UNSET
from polars_gpu_udf.types import integers, strings
from polars_gpu_udf.types.strings import Text

_WHOLE, _EMPTY = const(0), const("")


@dataclass(frozen=True)
class Match(Kind):
    """The parts are those of `Found`."""

    pattern: re.Pattern[str]
    certain: frozenset[int]  # the groups that are never None
    cls = re.Match

    @property
    def layout(self) -> kinds.Layout:
        return (int,) * (9 + 2 * (self.pattern.groups + 1))


class Window(NamedTuple):
    """The part of a text that is searched, by addresses and by positions."""

    text: Text
    start: Atom
    end: Atom
    pos: Atom
    endpos: Atom


class Found(NamedTuple):
    kind: Match
    window: Window
    position: Atom  # of the match's first character
    last_group: Atom  # zero if there is none
    spans: list[tuple[Atom, Atom]]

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


def pattern_value(pattern: re.Pattern[str]) -> Value:
    return Value(Static(pattern, (re.Pattern, pattern.pattern, pattern.flags), re.Pattern))


# Groups


class _Span(NamedTuple):
    start: Atom
    end: Atom
    is_set: Atom


def _number(t: Translator, pattern: re.Pattern[str], group: Value) -> Atom:
    """The number of a group that is given by number or by name. It may be out of range."""
    if group.cls is not str:
        t.throw_if(group.cls in (float, type(None)), IndexError)
        return integers.word(t, group)
    if is_known(group):
        return pattern.groupindex.get(known(group), -1)
    number: Atom = -1
    for name, index in pattern.groupindex.items():
        spans = *strings.text(t, group).span, *strings.text(t, const(name)).span
        number = t.select(t.call(utf8.equal, *spans), index, number)
    return number


def _span(t: Translator, value: Value, group: Value) -> _Span:
    match = found(value)
    number = _number(t, match.kind.pattern, dispatch.plain(t, group))
    t.throw_if((number < 0) | (number >= len(match.spans)), IndexError)
    if isinstance(number, int):
        start, end = match.spans[number]
        return _Span(start, end, number in match.kind.certain or t.ne(end, UNSET))
    start, end = match.spans[0]
    for index, (first, last) in enumerate(match.spans[1:], 1):
        here = t.eq(number, index)
        start, end = t.select(here, first, start), t.select(here, last, end)
    return _Span(start, end, len(match.kind.certain) == len(match.spans) or t.ne(end, UNSET))


def text_of(t: Translator, value: Value, group: Value, default: Value = NONE) -> Value:
    start, end, is_set = _span(t, value, group)
    return t.choose(is_set, lambda: strings.make(t, start, end - start), lambda: default)


@method(re.Match)
def group(t: Translator, value: Value, /, *groups: Value) -> Value:
    texts = [text_of(t, value, each) for each in groups or [_WHOLE]]
    return texts[0] if len(texts) == 1 else kinds.pack(*texts)


slot(re.Match, "__getitem__")(lambda t, value, key: t.cases(lambda k: text_of(t, value, k), key))


@method(re.Match)
def groups(t: Translator, value: Value, /, default: Value = NONE) -> Value:
    numbers = range(1, len(found(value).spans))
    return kinds.pack(*(text_of(t, value, const(number), default) for number in numbers))


@method(re.Match)
def groupdict(t: Translator, value: Value, /, default: Value = NONE) -> Value:
    names = list(map(const, found(value).kind.pattern.groupindex))
    return dispatch.display(t, dict, names, [text_of(t, value, name, default) for name in names])


@method(re.Match)
def span(t: Translator, value: Value, group: Value = _WHOLE, /) -> Value:
    match, (start, end, is_set) = found(value), _span(t, value, group)
    origin = match.spans[0][0]

    def position(address: Atom) -> Value:
        address = t.select(is_set, address, origin)
        ahead = t.call(utf8.count_characters, origin, address - origin)
        behind = t.call(utf8.count_characters, address, origin - address)
        return kinds.integer(
            t.select(is_set, match.position + ahead - behind, -1), -1, kinds.SIZE.high
        )

    return kinds.pack(position(start), position(end))


method(re.Match, "start")(lambda t, value, group=_WHOLE, /: span(t, value, group).items[0])
method(re.Match, "end")(lambda t, value, group=_WHOLE, /: span(t, value, group).items[1])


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
    "string": lambda t, value: strings.make(t, *found(value).window.text),
    "re": lambda t, value: pattern_value(found(value).kind.pattern),
    "pos": lambda t, value: kinds.size(found(value).window.pos),
    "endpos": lambda t, value: kinds.size(found(value).window.endpos),
    "regs": lambda t, v: kinds.pack(*(span(t, v, const(n)) for n in range(len(found(v).spans)))),
    "lastindex": _last_index,
    "lastgroup": _last_name,
}
for _name, _reader in _ATTRIBUTES.items():
    attribute(re.Match, _name, _reader)
registry.comparisons(re.Match)(lambda t, relation, value, other: None)


# Templates


def parse_template(t: Translator, pattern: re.Pattern[str], template: Value) -> list[Value]:
    """Its pieces: strings, and the numbers of groups. Only a constant may have escapes."""
    if not is_known(template):
        escape = strings.text(t, const("\\")).span
        t.give_up_if(t.call(utf8.search, *strings.text(t, template).span, *escape, 1) >= 0)
        return [template]
    strings.text(t, template)
    try:
        pieces = _parser.parse_template(known(template), pattern)
    except Exception as error:
        t.throw(type(error))
    if sys.version_info < (3, 12):
        numbers, literals = pieces
        pieces = [dict(numbers).get(index, literal) for index, literal in enumerate(literals)]
    return list(map(const, pieces))


def fill(t: Translator, value: Value, pieces: list[Value]) -> list[Value]:
    return [piece if piece.cls is str else text_of(t, value, piece, _EMPTY) for piece in pieces]


@method(re.Match)
def expand(t: Translator, value: Value, /, template: Value) -> Value:
    pieces = parse_template(t, found(value).kind.pattern, dispatch.plain(t, template))
    return strings.concatenate(t, *fill(t, value, pieces))
