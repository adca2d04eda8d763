"""Patterns that the data picks from a table. Each is a record for `runtime.regex_tables`."""

from __future__ import annotations

import functools
import re
import struct
import warnings
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.flow import Edge
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.abi import Outcome, Slot
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.libraries.python.text.re import (
    assembler,
    charsets,
    matcher,
    matches,
    pairs,
    picked_matches,
    searching,
)
from polars_gpu_udf.compiler.libraries.python.text.re.matches import Found, Window
from polars_gpu_udf.compiler.libraries.python.text.re.subjects import Pattern
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import regex_machine as machine
from polars_gpu_udf.compiler.runtime.strings import regex_tables as rt
from polars_gpu_udf.compiler.runtime.strings import text as utf8
from polars_gpu_udf.compiler.types.objects import population, rows
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Picked, Value, const
from polars_gpu_udf.compiler.values.objects import Body

_MOST_GROUPS = 32  # a pattern with more is left to the interpreter


@functools.cache
def _blank(groups: int) -> Pattern:
    return re.compile("()" * groups)


def _most_groups(patterns: list[Pattern]) -> int:
    return max((each.groups for each in patterns if each.groups <= _MOST_GROUPS), default=0)


def model_of(pattern: Value) -> Pattern:
    """One that takes the same type of text."""
    return _blank(0) if isinstance(pattern.kind, Picked) else kinds.known(pattern)


def _attribute_of(pattern: Pattern, name: str) -> Any:
    return dict(pattern.groupindex) if name == "groupindex" else getattr(pattern, name)


def _only_count(patterns: list[Pattern]) -> int | None:
    counts = {pattern.groups for pattern in patterns}
    return counts.pop() if len(counts) == 1 else None


def attribute_of(t: Translator, pattern: Value, name: str) -> Value:
    assert isinstance(pattern.kind, Picked)
    if name == "groups" and (count := rows.summary(t, pattern.kind, _only_count)) is not None:
        return const(count)
    return t.look(_attribute_of, pattern, name)


# Searching


def _record(pattern: Pattern, how: str, constants: Constants) -> bytes:
    try:
        plan = searching.plan_of(pattern, how) if pattern.groups <= _MOST_GROUPS else None
    except Unsupported:
        plan = None
    masks = pairs.masks(plan.nodes if plan else ())
    start = constants.intern(masks)
    if plan is None:
        return struct.pack("6q", -1, 0, -1, 0, start, start + len(masks))
    program = assembler.assemble(plan.nodes, pattern.groups, constants)
    is_limited = plan.firsts != charsets.EVERYTHING
    firsts = constants.intern(charsets.table(plan.firsts)) if is_limited else -1
    words = constants.intern(program.code), program.registers, firsts, plan.is_anchored
    return struct.pack("6q", *words, start, start + len(masks))


def _record_for(t: Translator, pattern: Value, how: str) -> Word:
    """They are made last, so that the kernel's code has no offset that depends on them."""
    kind = pattern.kind
    assert isinstance(kind, Picked)
    table, key = population.of(t), (_record, kind, how)
    if key not in t.outputs.tables:
        cell = t.outputs.tables[key] = t.constants.cell([0], is_root=True)

        def lay_out(t: Translator) -> None:
            members, used = table.members(re.Pattern), set(table.of(kind))
            records = (
                _record(members[row], how, t.constants) if row in used else bytes(rt.SIZE)
                for row in range(min(used), max(used) + 1)
            )
            t.constants.fill(
                cell, t.constants.append_table(b"".join(records)) - rt.SIZE * min(used)
            )

        t.outputs.final_checks[key] = lay_out
    first = t.call(p.load, t.slot(Slot.CONSTANTS) + t.outputs.tables[key])
    return first + rt.SIZE * pattern.operand


def _may_match(t: Translator, record: Operand, window: Window) -> Operand:
    """In a loop, a text's pairs are found once for all the patterns that it meets."""
    begin, end, *found = t.scratch.memo(t.site("pairs"), 6)

    def find() -> None:
        words = window.text.at, window.end, *t.call(rt.pairs_in, window.text.at, window.end)
        for var, word in zip((begin, end, *found), words, strict=True):
            t.assign(var, word)

    t.when(t.ne(begin, window.text.at) | t.ne(end, window.end) | t.eq(begin, 0), find)
    return t.call(rt.may_match, t.slot(Slot.CONSTANTS), record, *found)


def _search(
    t: Translator,
    pattern: Value,
    how: str,
    window: Window,
    origin: Operand,
    refused_end: Operand,
    missed: list[Edge],
    position: Callable[[Operand], Operand],
) -> Value:
    """Go on where there is a match. `position` gives the index of its first character."""
    assert isinstance(pattern.kind, Picked)
    groups, record = rows.summary(t, pattern.kind, _most_groups), _record_for(t, pattern, how)
    if how in ("search", "finditer"):
        t.scratch.missed_memos += not t.scratch.loops
        t.go_on_if(not t.scratch.loops or _may_match(t, record, window), missed)
    registers = t.variable((t.top + 7) & -8)
    room = registers, registers + assembler.span_of(groups + 1), t.scratch_end
    text = window.text.at, window.end, origin, refused_end
    budget = (window.end - window.text.at) * matcher.MAX_STEPS_PER_BYTE + matcher.MAX_STEPS
    start, stop = t.call(
        rt.search, t.slot(Slot.CONSTANTS), record, *room, *text, budget, t.slot(Slot.CANCEL)
    )
    t.go_on_if(t.ne(stop, machine.FAILED), missed)
    t.give_up_if(t.eq(stop, machine.NO_CAPACITY), Outcome.NO_SCRATCH)
    t.give_up_if(t.eq(stop, machine.CANCELLED), Outcome.CANCELLED)
    t.give_up_if(stop < 0)
    own = attribute_of(t, pattern, "groups")

    def mark(number: int, offset: int) -> Operand:
        """The registers after a pattern's own groups serve its program."""
        held = t.call(p.load, registers + assembler.span_of(number) + offset)
        return t.select(t.materialise(own).operand >= number, held, matcher.UNSET)

    spans = [(start, stop), *((mark(n, 0), mark(n, 8)) for n in range(1, groups + 1))]
    last = t.call(p.load, registers + assembler.LAST_GROUP)
    plain = Found(
        matches.Match(_blank(groups), frozenset([0])), window, position(start), last, spans
    )
    return Value(
        picked_matches.Match(plain.kind, pattern.kind), (*plain.value.parts, pattern.operand)
    )


def first(t: Translator, pattern: Value, how: str, window: Window) -> Value:
    def position(start: Operand) -> Operand:
        return window.pos + t.call(utf8.count_characters, window.start, start - window.start)

    missed, results = list[Edge](), list[Edge]()
    match = _search(t, pattern, how, window, window.start, matcher.UNSET, missed, position)
    t.leave(results, match)
    for path in missed:
        t.follow(path, results, lambda: NONE)
    return t.collect(results)


def each(t: Translator, pattern: Value, window: Window, body: Body) -> None:
    """As `searching.each`."""
    origin, refused_end, done = t.variable(window.start), t.variable(matcher.UNSET), list[Edge]()
    counted, index = t.variable(window.start), t.variable(window.pos)

    def position(start: Operand) -> Operand:
        t.assign(index, index + t.call(utf8.count_characters, counted, start - counted))
        t.assign(counted, start)
        return t.variable(index)

    def step() -> None:
        match = _search(t, pattern, "finditer", window, origin, refused_end, done, position)
        start, stop = matches.found(picked_matches.plain_match(t, match)).spans[0]
        t.assign(origin, stop)
        t.assign(refused_end, t.select(t.eq(start, stop), stop, matcher.UNSET))
        body(match)

    t.loop(step)
    t.merge(done)


# Patterns from the strings of tables


def _compiled(text: str, flags: int) -> Pattern | None:
    try:
        with warnings.catch_warnings(action="error"):
            return re.compile(text, flags)
    except Exception:
        return None


def compiled(t: Translator, text: Value, flags: int) -> Value | None:
    """The pattern for a string that is one of those known now. It is looked up by its text."""
    found = rows.for_text(t, text, _compiled, flags)
    return found and t.cases(lambda each: t.give_up() if each.is_(NONE) else each, found)
