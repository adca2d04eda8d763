"""Looping over a container: unrolled where its items are known, and else through memory."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.census import Outline
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.refusals import Restart, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import hashed
from polars_gpu_udf.compiler.types.collections import containers, records
from polars_gpu_udf.compiler.types.collections.containers import (
    FEW,
    ITEMS,
    MAX_UNROLLED,
    VALUES,
    Deferred,
    builtin_class,
    item_at,
    length,
    resolve,
)
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Heap, Unrolled, Value, is_known
from polars_gpu_udf.compiler.values.objects import Body, Statements

_MAX_COPIES = 256  # of a body, by nested loops over constants


def most_unrolled(t: Translator, value: Value) -> int:
    """Where code needs constants, each object of a table has a turn of its own."""
    may_be_apart = t.options.separates_texts and isinstance(value.kind, Captured)
    has_objects = may_be_apart and t.reads.get(Outline, value.kind).has_objects
    return MAX_UNROLLED if t.choices.wants_constants or has_objects else FEW


def _is_all_text(members: Any) -> bool:
    return all(type(member) is str for member in members)


def _varies_by_process(t: Translator, value: Value) -> bool:
    """A set of strings has another order in each. As a table, that is no part of the kernel."""
    is_set = builtin_class(value) is set and not t.choices.wants_constants
    return is_set and t.reads.get(_is_all_text, value.kind) and t.try_speculation()


def _known_items(t: Translator, value: Value, most: int) -> list[Value] | None:
    is_small = isinstance(value.kind, Captured) and containers.has_at_most(t, value, most)
    if is_small and not _varies_by_process(t, value):
        with contextlib.suppress(Unsupported):
            value = containers.as_unrolled(t, value)
    if not isinstance(value.kind, Unrolled):
        return None
    return containers.known_keys(value) if builtin_class(value) is dict else value.items


def for_each(t: Translator, value: Value, body: Body, *, part: int | None = None) -> None:
    """Iterate. Of the pairs of a dict in memory, `part` picks the key or the value."""
    if isinstance(value.origin, Deferred) and value.origin.depth >= len(t.scratch.loops):
        return value.origin.each(body)
    if records.for_each(t, value, body, part):
        return None
    if (items := _known_items(t, value, most_unrolled(t, value))) is None:
        if isinstance(value.kind, Captured):
            return for_each(t, resolve(t, value), body, part=part)
        return _loop_over(t, value, body, part)
    if not (len(items) > 1 and all(map(is_known, items))):
        return _repeat(t, items, body)
    # A nest of loops over constants stays a nest if unrolling it would make too many copies.
    site, outer = t.site("constants"), t.unrolling
    nest, copies = outer or (site, 1)
    if outer and nest not in t.choices.rolled and copies * len(items) > _MAX_COPIES:
        t.choices.rolled.add(nest)
        raise Restart
    t.unrolling = nest, copies * len(items)
    try:
        if nest in t.choices.rolled:
            return _loop_over(t, kinds.pack(*items), body)
        _repeat(t, items, body)
    finally:
        t.unrolling = outer


def _repeat(t: Translator, items: list[Value], body: Body) -> None:
    for index, item in enumerate(items):
        with t.inside(index):
            body(item)


def _loop_over(t: Translator, value: Value, body: Body, part: int | None = None) -> None:
    sites = value.kind.sites if isinstance(value.kind, Heap) else frozenset()
    may_change = bool(sites) and containers.is_hashed(value)
    index, count = t.variable(0), length(t, value)

    def more() -> Operand:
        now = length(t, value) if sites else count
        t.give_up_if(may_change and t.ne(now, count))
        return index < (t.call(p.load, value.operand + hashed.USED) if may_change else now)

    def step() -> None:
        if may_change:
            t.assign(
                index, t.call(hashed.next_alive, value.operand, containers.stride(t, value), index)
            )
        item = item_at(t, value, index)
        t.assign(index, index + 1)
        body(item if part is None else item.items[part])

    # Python raises if a dict loses a key meanwhile, even if it gains another.
    with t.effects.scope(("shrinking", site) for site in sites if may_change):
        t.loop_while(more, step, reclaims=isinstance(body, Statements))


def for_each_backwards(t: Translator, value: Value, body: Body) -> None:
    """Iterate over a dict, or a view of one, from its newest entry."""
    if (items := _known_items(t, value, most_unrolled(t, value))) is not None:
        return _repeat(t, items[::-1], body)
    if isinstance(value.kind, Captured):
        return for_each_backwards(t, resolve(t, value), body)
    assert isinstance(value.kind, Heap)
    count, part = length(t, value), {VALUES: 1, ITEMS: None}.get(value.cls, 0)
    left, index = t.variable(count), t.variable(t.call(p.load, value.operand + hashed.USED))

    def is_removed() -> Operand:
        return t.call(p.load, containers.address_of(t, value, index) - 8) < 0

    def more() -> Operand:
        t.give_up_if(t.ne(length(t, value), count))
        return left > 0

    def step() -> None:
        t.assign(index, index - 1)
        t.loop_while(is_removed, lambda: t.assign(index, index - 1))
        t.assign(left, left - 1)
        item = item_at(t, value, index)
        body(item if part is None else item.items[part])

    with t.effects.scope(("shrinking", site) for site in value.kind.sites):
        t.loop_while(more, step, reclaims=isinstance(body, Statements))


def _length(t: Translator, value: Value) -> Value:
    record = records.of(t, value)
    return kinds.size(records.length(record) if record else length(t, value))


def register(cls: type, *, part: int | None = None) -> None:
    """Give its length and its iteration to a class that keeps its items as `containers` says."""
    special_method(cls, "__len__")(_length)
    special_method(cls, "__iter__")(functools.partial(for_each, part=part))
    hooks.unroll.register(cls)(lambda t, value: _known_items(t, value, MAX_UNROLLED))
