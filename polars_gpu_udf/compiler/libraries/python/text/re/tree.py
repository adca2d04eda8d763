"""A pattern as a tree with no flags left in it, from Python's own parser."""

from __future__ import annotations

import enum
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NoReturn

from polars_gpu_udf.compiler.libraries.python.text.re import charsets
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.strings import regex as rt

UNBOUNDED = -1
_ALPHABETS = int(re.ASCII | re.UNICODE)
_KNOWN_FLAGS = _ALPHABETS | int(re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE)
_BOUNDARIES = {
    "AT_BOUNDARY": rt.BOUNDARY,
    "AT_NON_BOUNDARY": rt.NO_BOUNDARY if re.match(r"\B", "") else rt.NO_BOUNDARY_IN_TEXT,
}
_ENDS = {  # without `MULTILINE`, and with it
    "AT_BEGINNING_STRING": (rt.START, rt.START),
    "AT_BEGINNING": (rt.START, rt.LINE_START),
    "AT_END_STRING": (rt.END, rt.END),
    "AT_END": (rt.LAST_END, rt.LINE_END),
}


class Node:
    @property
    def parts(self) -> tuple[Sequence, ...]:
        return (self.body,) if hasattr(self, "body") else ()


Sequence = tuple[Node, ...]


class Mode(enum.Enum):
    GREEDY = "MAX_REPEAT"
    LAZY = "MIN_REPEAT"
    POSSESSIVE = "POSSESSIVE_REPEAT"


@dataclass(frozen=True)
class Character(Node):
    members: int


@dataclass(frozen=True)
class Run(Node):
    """A repeat of single characters."""

    members: int
    least: int
    most: int
    mode: Mode


@dataclass(frozen=True)
class Loop(Node):
    """Any other repeat. A possessive one does not go back even into its earlier turns."""

    body: Sequence
    least: int
    most: int
    mode: Mode


@dataclass(frozen=True)
class Branch(Node):
    options: tuple[Sequence, ...]

    @property
    def parts(self) -> tuple[Sequence, ...]:
        return self.options


@dataclass(frozen=True)
class Conditional(Branch):
    """The first option if the group has matched, and else the second."""

    number: int


@dataclass(frozen=True)
class Group(Node):
    body: Sequence
    number: int


@dataclass(frozen=True)
class Atomic(Node):
    body: Sequence


@dataclass(frozen=True)
class Look(Node):
    body: Sequence
    behind: int  # how many characters earlier the body starts
    wanted: bool


@dataclass(frozen=True)
class Anchor(Node):
    place: int  # see `runtime.regex.is_at`
    words: int = 0


@dataclass(frozen=True)
class Reference(Node):
    number: int
    alphabet: int  # the flag that says how case is ignored, or zero


def walk(nodes: Sequence) -> Iterator[Node]:
    for node in nodes:
        yield node
        for part in node.parts:
            yield from walk(part)


def groups_in(nodes: Sequence) -> list[int]:
    return [node.number for node in walk(nodes) if isinstance(node, Group)]


def certain_groups(nodes: Sequence) -> set[int]:
    """The groups that take part in every match."""
    numbers = {node.number for node in nodes if isinstance(node, Group)}
    for node in nodes:
        match node:
            case Loop(least=0) | Look(wanted=False):
                pass
            case Group(body) | Atomic(body) | Loop(body) | Look(body):
                numbers |= certain_groups(body)
    return numbers


def may_be_empty(nodes: Sequence) -> bool:
    def is_optional(node: Node) -> bool:
        match node:
            case Character() | Run():
                return isinstance(node, Run) and node.least == 0
            case Loop(least=0) | Look() | Anchor() | Reference():
                return True
        return any(map(may_be_empty, node.parts))

    return all(map(is_optional, nodes))


def parse(pattern: re.Pattern[Any]) -> Sequence:
    with warnings.catch_warnings(action="ignore"):  # compiling it has warned already
        parsed = _parser.parse(pattern.pattern, pattern.flags)
    flags = pattern.flags | (re.ASCII.value if isinstance(pattern.pattern, bytes) else 0)
    _check_start(parsed, flags)
    return _sequence(parsed, flags)


def _refuse(what: str) -> NoReturn:
    """A shape is refused only if Python's engine departs from its own rules on it."""
    raise Unsupported(f"a regular expression with {what}")


def _check_start(parsed: Any, flags: int) -> None:
    """Python looks for a match's first character by the flags of the whole pattern."""
    changed = False
    while len(parsed) and parsed[0][0] is _parser.SUBPATTERN:
        _, added, _, parsed = parsed[0][1]
        changed |= bool(added & _ALPHABETS & ~flags)
    if changed and len(parsed) and parsed[0][0] is _parser.IN:
        _refuse("a first set of characters that has an `a` or `u` flag of its own")


def _sequence(items: Any, flags: int) -> Sequence:
    if flags & ~_KNOWN_FLAGS:
        _refuse(f"the flag `{re.RegexFlag(flags & ~_KNOWN_FLAGS)}`")
    return tuple(node for item in items for node in _nodes(item, flags))


def _nodes(item: charsets.Item, flags: int) -> Sequence:
    operation, argument = item
    match operation.name:
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
            return (Character(charsets.of(item, flags)),)
        case "FAILURE":
            return (Character(0),)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return _repeat(Mode(operation.name), flags, *argument)
        case "BRANCH":
            return (Branch(tuple(_sequence(option, flags) for option in argument[1])),)
        case "SUBPATTERN":
            return _group(flags, *argument)
        case "ATOMIC_GROUP":
            return (Atomic(_sequence(argument, flags)),)
        case "ASSERT" | "ASSERT_NOT":
            direction, body = argument
            behind = body.getwidth()[0] if direction < 0 else 0
            return (Look(_sequence(body, flags), behind, operation.name == "ASSERT"),)
        case "AT":
            return (_anchor(argument.name, flags),)
        case "GROUPREF":
            return (Reference(argument, flags & _ALPHABETS if flags & re.IGNORECASE else 0),)
        case "GROUPREF_EXISTS":
            number, yes, no = argument
            return (Conditional((_sequence(yes, flags), _sequence(no or (), flags)), number),)
    _refuse(f"the operation {operation}")


def _group(flags: int, number: int | None, added: int, removed: int, items: Any) -> Sequence:
    kept = flags & ~_ALPHABETS if added & _ALPHABETS else flags
    body = _sequence(items, (kept | added) & ~removed)
    if any(isinstance(node, Conditional) and node.number == number for node in walk(body)):
        _refuse("a condition on a group inside that group")
    return body if number is None else (Group(body, number),)


def _repeat(mode: Mode, flags: int, least: int, most: int, items: Any) -> Sequence:
    body, most = _sequence(items, flags), UNBOUNDED if most == _parser.MAXREPEAT else most
    match body:
        case [Character(members)]:
            return (Run(members, least, most, mode),)
    if mode is Mode.POSSESSIVE:
        inside = body[0].body if len(body) == 1 and isinstance(body[0], Group) else body
        if (most != 1 and groups_in(inside)) or sys.version_info < (3, 11, 5):
            _refuse("a group inside a possessive repeat")
    elif (least, most) == (0, 1):
        return (Branch((body, ()) if mode is Mode.GREEDY else ((), body)),)
    return (Loop(body, least, most, mode),)


def _anchor(name: str, flags: int) -> Anchor:
    if name in _BOUNDARIES:
        words = charsets.category(_parser.CATEGORY_WORD, flags & _ALPHABETS)
        return Anchor(_BOUNDARIES[name], words)
    return Anchor(_ENDS[name][bool(flags & re.MULTILINE)])
