"""Trying a pattern at one place in a text, at each place until it matches, or again and again."""

from __future__ import annotations

import functools
from typing import NamedTuple

from polars_gpu_udf.compiler.emission.flow import Edge
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Block, Operand, Var
from polars_gpu_udf.compiler.libraries.python.text.re import (
    charsets,
    landmarks,
    matches,
    pruning,
    tree,
)
from polars_gpu_udf.compiler.libraries.python.text.re.matcher import UNSET, Matcher, cost
from polars_gpu_udf.compiler.libraries.python.text.re.matches import Found, Window
from polars_gpu_udf.compiler.libraries.python.text.re.subjects import Pattern
from polars_gpu_udf.compiler.runtime.core import octets
from polars_gpu_udf.compiler.runtime.strings import regex as rt
from polars_gpu_udf.compiler.runtime.strings import text as utf8
from polars_gpu_udf.compiler.values.kinds import NONE, Value
from polars_gpu_udf.compiler.values.objects import Body

# The compilers' time grows much faster than the code does. So a pattern that costs more than this,
# or that comes after so many operations of a kernel, is run from a table.
MAX_COST, MAX_OPERATIONS = 100, 2500


class _Plan(NamedTuple):
    nodes: tree.Sequence
    cost: float
    firsts: int  # what a match can start with
    landmark: landmarks.Landmark | None
    may_be_empty: bool
    is_anchored: bool
    kind: matches.Match


@functools.lru_cache(128)
def plan_of(pattern: Pattern, how: str) -> _Plan:
    nodes = tree.parse(pattern) + (tree.Anchor(rt.END),) * (how == "fullmatch")
    may_be_empty = tree.may_be_empty(nodes)
    # An empty match may be turned down, if it follows another.
    rest = pruning.ANYTHING if how == "finditer" and may_be_empty else pruning.ACCEPT
    start, pruned = pruning.before(nodes, rest), pruning.prune(nodes, rest)
    is_anchored = how in ("match", "fullmatch") or nodes[:1] == (tree.Anchor(rt.START),)
    return _Plan(
        pruned,
        cost(pruned),
        charsets.EVERYTHING if start.certain else start.firsts,
        None if is_anchored else landmarks.best(nodes),
        may_be_empty,
        is_anchored,
        matches.Match(pattern, frozenset({0, *tree.certain_groups(nodes)})),
    )


def _skip(matcher: Matcher, landmark: landmarks.Landmark, start: Var, missed: Block) -> Block:
    """Move `start` on to where a match may hold the next landmark. Returns the block that does."""
    t, end = matcher.t, matcher.end
    found, attempt = t.variable(UNSET), matcher.label()
    earliest = start + landmark.least  # a character is a byte or more

    def look() -> None:
        if landmark.literal:
            part = t.address_of(landmark.literal), len(landmark.literal)
            offset = t.call(utf8.search, earliest, end - earliest, *part, 1)
            matcher.jump_if(offset < 0, missed)
            t.assign(found, earliest + offset)
        else:
            t.assign(found, t.call(octets.next_among, earliest, end, landmark.ranges))
            matcher.jump_if(found >= end, missed)
        before = matcher.set_of(landmark.members), found, start, landmark.most
        t.assign(start, t.call(rt.take_back, *before) if landmark.most else found)

    t.when(found < earliest, look)
    return attempt


def _search(
    t: Translator, plan: _Plan, window: Window, origin: Operand, must_advance: Operand = False
) -> tuple[Matcher, Operand, Edge]:
    """Go on where there is a match. Returns its groups, its start, and the path without one."""
    matcher = Matcher(t, plan.kind.pattern.groups, window.text.at, window.end)
    start, missed = t.variable(origin), Block()
    fail = missed
    if not plan.is_anchored:
        attempt = _skip(matcher, plan.landmark, start, missed) if plan.landmark else matcher.label()
        if not plan.landmark and plan.firsts != charsets.EVERYTHING:
            t.assign(start, t.call(rt.find, matcher.set_of(plan.firsts), start, window.end))
        with matcher.aside() as fail:
            matcher.jump_if(start >= window.end, missed)
            matcher.count_step()
            t.assign(start, start + t.call(utf8.decode, start)[1])
            t.jump(attempt)
    t.assign(matcher.at, start)
    refused_end = t.select(plan.may_be_empty and must_advance, origin, UNSET)
    is_small = plan.cost <= MAX_COST and t.size <= MAX_OPERATIONS
    (matcher.compile if is_small else matcher.interpret)(plan.nodes, refused_end, fail)
    return matcher, start, Edge(missed, dict(t.env))


def _match(plan: _Plan, window: Window, matcher: Matcher, start: Operand, index: Operand) -> Value:
    t, spans = matcher.t, [(start, matcher.at), *matcher.spans.values()]
    spans = [(t.variable(first), t.variable(last)) for first, last in spans]
    return Found(plan.kind, window, index, t.variable(matcher.last_group), spans).value


def first(t: Translator, pattern: Pattern, how: str, window: Window) -> Value:
    """What `search`, `match` or `fullmatch` gives."""
    plan, results = plan_of(pattern, how), list[Edge]()
    matcher, start, missed = _search(t, plan, window, window.start)
    index = window.pos + t.call(utf8.count_characters, window.start, start - window.start)
    t.leave(results, _match(plan, window, matcher, start, index))
    t.follow(missed, results, lambda: NONE)
    return t.collect(results)


def each(t: Translator, pattern: Pattern, window: Window, body: Body) -> None:
    """Run `body` for each match. An empty one may follow any match but another empty one."""
    plan, done = plan_of(pattern, "finditer"), list[Edge]()
    origin, was_empty = t.variable(window.start), t.variable(False)
    counted, index = t.variable(window.start), t.variable(window.pos)

    def step() -> None:
        matcher, start, missed = _search(t, plan, window, origin, was_empty)
        done.append(missed)
        t.assign(index, index + t.call(utf8.count_characters, counted, start - counted))
        t.assign(counted, start)
        t.assign(origin, matcher.at)
        t.assign(was_empty, t.eq(matcher.at, start))
        body(_match(plan, window, matcher, start, t.variable(index)))

    t.loop(step)
    t.merge(done)
