"""The matches of patterns that the data has picked.

A match has room for the groups of the largest. It is an ordinary match of a blank pattern with that
many, and then the row of its own pattern, which says which groups there are.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.libraries.python.text.re import (
    matches,
)
from polars_gpu_udf.compiler.libraries.python.text.re.templates import filled, pieces_in
from polars_gpu_udf.compiler.protocols import attributes, dispatch
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Picked, Value, const


class _PickedMatch:
    """Only there to have stand-ins other than those of `re.Match`."""


@dataclass(frozen=True)
class Match(Kind):
    plain: matches.Match
    pattern: Picked
    cls = _PickedMatch
    stands_for = re.Match

    @property
    def layout(self) -> kinds.Layout:
        return (*self.plain.layout, int)


@operation()
def plain_match(t: Translator, match: Value, /) -> Value:
    kind = match.kind
    return Value(kind.plain, match.parts[:-1]) if isinstance(kind, Match) else match


def _pattern_of(t: Translator, match: Value) -> Value:
    assert isinstance(match.kind, Match)
    return Value(match.kind.pattern, match.parts[-1:])


def _number(match: Any, group: Any) -> Any:
    number = (
        match.re.groupindex.get(group, -1) if isinstance(group, str) else kernel.as_index(group)
    )
    if not 0 <= number <= match.re.groups:
        raise IndexError
    return number


def _group(match: Any, group: Any) -> Any:
    return plain_match(match)[_number(match, group)]


@method(_PickedMatch)
def group(t: Translator, match: Value, /, *groups: Value) -> Value:
    def text(group: Value) -> Value:
        if group.is_(const(0)):
            return matches.group(t, plain_match(t, match))
        return dispatch.invoke(t, _group, match, group)

    texts = list(map(text, groups or [const(0)]))
    return texts[0] if len(texts) == 1 else kinds.pack(*texts)


def _some_groups(match: Any, default: Any) -> Any:
    return plain_match(match).groups(default)[: match.re.groups]


@method(_PickedMatch)
def groups(t: Translator, match: Value, /, default: Value = NONE) -> Value:
    return dispatch.invoke(t, _some_groups, match, default)


@method(_PickedMatch, inlined=True)
def groupdict(match: Any, /, default: Any = None) -> Any:
    named = ((name, plain_match(match)[number]) for name, number in match.re.groupindex.items())
    return {name: default if text is None else text for name, text in named}


@method(_PickedMatch, inlined=True)
def span(match: Any, group: Any = 0, /) -> Any:
    return plain_match(match).span(0 if group == 0 else _number(match, group))


@method(_PickedMatch, inlined=True)
def start(match: Any, group: Any = 0, /) -> Any:
    return match.span(group)[0]


@method(_PickedMatch, inlined=True)
def end(match: Any, group: Any = 0, /) -> Any:
    return match.span(group)[1]


def _spans(match: Any) -> Any:
    return plain_match(match).regs[: match.re.groups + 1]


@method(_PickedMatch, inlined=True)
def expand(match: Any, /, template: Any) -> Any:
    return filled("", plain_match(match), pieces_in(match.re, kernel.as_text(template)))


def _last_name(match: Any) -> Any:
    for name, number in match.re.groupindex.items():
        if number == match.lastindex:
            return name
    return None


def _of_plain(name: str, t: Translator, match: Value) -> Value:
    return attributes.get(t, plain_match(t, match), name)


special_method(_PickedMatch, "__getitem__")(
    lambda t, match, key: t.cases(lambda each: group(t, match, each), key)
)
attribute(_PickedMatch, "re", _pattern_of)
attribute(_PickedMatch, "regs", lambda t, match: dispatch.invoke(t, _spans, match))
attribute(_PickedMatch, "lastgroup", lambda t, match: dispatch.invoke(t, _last_name, match))
for _name in "string", "pos", "endpos", "lastindex":
    attribute(_PickedMatch, _name, functools.partial(_of_plain, _name))
