"""Looping over a container: unrolled where its items are known, and else through memory."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.census import Outline
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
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


class Walk:
    """A loop over a container in memory, which keeps what it needs of the header in variables.

    They are loaded again only after a turn that may change the container.
    """

    def __init__(self, t: Translator, value: Value, *, is_rigid: bool) -> None:
        """A rigid container must keep its length."""
        assert isinstance(value.kind, Heap)
        self._t, self._value, self._kind, self._is_rigid = t, value, value.kind, is_rigid
        self._kept: list[tuple[Var, Callable[[], Operand]]] = []
        self._first = self.keep(lambda: containers.address_of(t, value, 0))
        self.count = self.keep(lambda: length(t, value))

    def keep(self, compute: Callable[[], Operand]) -> Var:
        self._kept.append((self._t.variable(compute()), compute))
        return self._kept[-1][0]

    def field(self, offset: int) -> Var:
        return self.keep(lambda: self._t.call(p.load, self._value.operand + offset))

    def item_at(self, index: Word) -> Value:
        t = self._t
        t.effects.read(self._kind.sites)
        address = self._first + index * containers.stride(t, self._value)
        return containers.load(t, address, t.inference.item_of(self._kind))

    def take_turn(self, body: Body, item: Value) -> None:
        t, mark = self._t, self._t.effects.mark()
        body(item)
        if t.effects.since(mark).written & self._kind.sites:
            t.give_up_if(self._is_rigid and t.ne(length(t, self._value), self.count))
            for variable, compute in self._kept:
                t.assign(variable, compute())


def _loop_over(t: Translator, value: Value, body: Body, part: int | None = None) -> None:
    sites = value.kind.sites if isinstance(value.kind, Heap) else frozenset()
    may_have_gaps = bool(sites) and containers.is_hashed(value)
    walk = Walk(t, value, is_rigid=may_have_gaps) if isinstance(value.kind, Heap) else None
    index, count = t.variable(0), walk.count if walk else length(t, value)
    stop = walk.field(hashed.USED) if walk and may_have_gaps else count

    def skip_gap() -> None:
        size = containers.stride(t, value)
        t.assign(index, t.call(hashed.next_alive, value.operand, size, index))

    def step() -> None:
        if may_have_gaps:
            t.when(t.ne(stop, count), skip_gap)
        item = walk.item_at(index) if walk else item_at(t, value, index)
        item = item if part is None else item.items[part]
        t.assign(index, index + 1)
        (functools.partial(walk.take_turn, body) if walk else body)(item)

    # Python raises if a dict loses a key meanwhile, even if it gains another.
    with t.effects.scope(("shrinking", site) for site in sites if may_have_gaps):
        t.loop_while(lambda: index < stop, step, reclaims=isinstance(body, Statements))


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
