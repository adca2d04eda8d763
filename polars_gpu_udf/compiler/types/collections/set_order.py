"""The order of the function's own sets, which is CPython's.

Following it has a price, so sets do so only in a function that is seen to depend on it. Stand-ins
ask `keeps_order` before they tell of a change.
"""

from __future__ import annotations

import ctypes
import operator as op
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from polars_gpu_udf.compiler.emission import parameters
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.runtime.core import octets
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import set_tables as rt
from polars_gpu_udf.compiler.types.collections import containers, heaps, loops, python_hashes
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Heap, Value, const
from polars_gpu_udf.compiler.values.objects import Body, Generator, Statements


def is_followed(t: Translator) -> bool:
    return is_followed in t.inference.items


@operation(kernel.keeps_order)
def keeps_order(t: Translator, /) -> Value:
    return const(is_followed(t))


def is_own(members: Value) -> bool:
    return isinstance(members.kind, Heap) and bool(members.kind.sites)


def _field(t: Translator, members: Value, offset: int) -> Operand:
    return t.call(p.load, members.operand + offset)


def needs_order(t: Translator, members: Value) -> None:
    if not is_followed(t):
        t.inference.start_over(is_followed)
    containers.length(t, members)  # it counts as a look at the set
    t.give_up_if(t.ne(_field(t, members, rt.IS_LOST), 0))


@operation(kernel.adds_in_order)
def adds_in_order(t: Translator, members: Value, total: Value, item: Value, /) -> Value:
    if is_own(members) and not {total.cls, item.cls} <= {bool, int, timedelta}:
        needs_order(t, members)
    return NONE


@operation(kernel.in_any_order)
def in_any_order(t: Translator, iterable: Value, /) -> Value:
    if isinstance(iterable.kind, Heap) and containers.builtin_class(iterable) is set:
        return heaps.viewed_as(t, iterable, const(containers.Members))
    return iterable


@operation()
def for_extreme(t: Translator, iterable: Value, /) -> Value:
    """For `min` and `max`, which take every item. As `in_any_order`, or for `f(x) for x in a_set`.

    That needs no order if it changes nothing, no handler could tell its errors apart, and its items
    are of one class whose equal objects are alike.
    """
    generator, site = static(iterable, Generator), t.site("extreme")
    if not (generator and generator.unordered) or t.catcher or site in t.choices.ordered:
        return in_any_order(t, iterable)

    def run(body: Body) -> None:
        mark, classes = t.effects.mark(), set[type]()

        def take(item: Value) -> None:
            classes.update(variant.actual for variant in item.variants)
            body(item)

        generator.unordered(Statements(take) if isinstance(body, Statements) else take)
        effects = t.effects.since(mark)
        if effects.written - effects.made or classes not in ({int}, {str}):
            t.choices.ordered.add(site)
            t.inference.changed = True

    return const(replace(generator, run=run))


@operation(kernel.in_followed_order)
def in_followed_order(t: Translator, iterable: Value, /) -> Value:
    return iterable if is_followed(t) else in_any_order(t, iterable)


def iterate(t: Translator, members: Value, body: Body) -> None:
    def none_ahead() -> Operand:
        needs_order(t, members)
        return 0

    needs_order(t, members)
    walk, position = loops.Walk(t, members, is_rigid=True), t.variable(0)
    slots, mask, ahead = walk.field(rt.SLOTS), walk.field(rt.MASK), walk.keep(none_ahead)

    def look_ahead() -> None:
        found = t.call(rt.next_used, slots, mask, position)
        for variable, word in zip((position, ahead), found, strict=True):
            t.assign(variable, word)

    def more() -> Operand:
        t.when(t.eq(ahead, 0), look_ahead)
        return t.ne(ahead, 0)

    def step() -> None:
        gap = t.call(octets.first_mark, ahead)
        item = walk.item_at(t.call(rt.index_at, slots, position + gap))
        t.assign(position, position + gap + 1)
        t.assign(ahead, t.call(p.shift_right_unsigned, ahead, gap) >> 1 & 2**63 - 1)
        walk.take_turn(body, item)

    t.loop_while(more, step, reclaims=isinstance(body, Statements))


@operation(kernel.empty_set)
def empty_set(t: Translator, cls: Value, /) -> Value:
    if not is_followed(t):
        return containers.new(t, kinds.known(cls))
    members = containers.new(t, kinds.known(cls), extra=rt.EXTRA_WORDS)
    containers.store(t, members.operand + rt.FINGER, (0, 0), (int, int))
    t.call(rt.clear, members.operand)
    return members


def _changed(t: Translator, members: Value) -> Operand:
    return containers.mutable(t, members)[0].operand


def _resize(t: Translator, members: Value, routine: Callable[..., int], *args: Operand) -> Value:
    header = _changed(t, members)
    top = t.call(routine, header, *args, t.top, t.scratch_end)
    t.when(t.ne(top, t.top), lambda: t.grow(top, owner=header))
    return NONE


@operation(kernel.note_added, splits=False)
def note_added(
    t: Translator, members: Value, item: Value, index: Value, entries: Value, /
) -> Value:
    places = (integers.word(t, number) for number in (index, entries))
    return _resize(t, members, rt.add, python_hashes.of(t, item), *places)


@operation(kernel.note_removed, splits=False)
def note_removed(t: Translator, members: Value, item: Value, index: Value, /) -> Value:
    t.call(rt.remove, _changed(t, members), python_hashes.of(t, item), integers.word(t, index))
    return NONE


@operation()
def note_cleared(t: Translator, members: Value, /) -> Value:
    t.call(rt.clear, _changed(t, members))
    return NONE


@operation(kernel.expect_items)
def expect_items(t: Translator, members: Value, count: Value, /) -> Value:
    return _resize(t, members, rt.expect, integers.word(t, count))


@operation(kernel.tidy_table)
def tidy_table(t: Translator, members: Value, /) -> Value:
    return _resize(t, members, rt.tidy)


@operation(kernel.lose_order)
def lose_order(t: Translator, members: Value, /) -> Value:
    t.call(p.store, _changed(t, members) + rt.IS_LOST, 1)
    return NONE


@operation(kernel.is_same_set)
def is_same_set(t: Translator, a: Value, b: Value, /) -> Value:
    if isinstance(a.kind, Captured) and isinstance(b.kind, Captured):
        return const(t.reads.get(op.is_, a.kind, b.kind))
    are_in_memory = isinstance(a.kind, Heap) and isinstance(b.kind, Heap)
    return kinds.boolean(are_in_memory and t.eq(a.operand, b.operand))


@operation(kernel.next_to_pop)
def next_to_pop(t: Translator, members: Value, /) -> Value:
    needs_order(t, members)
    return kinds.size(t.call(rt.next_to_pop, _changed(t, members)))


# Copies. CPython copies a table slot by slot, if the new one has its size and nothing was removed.


def _slots_of(members: Any) -> bytes:
    """A real set's, as `set_tables` lays them out. There are none if an item was removed."""
    import numpy as np

    fill, used, mask, table = (ctypes.c_int64 * 4).from_address(id(members) + object.__basicsize__)
    words = np.frombuffer(ctypes.string_at(table, 16 * (mask + 1) * (fill == used)), np.int64)
    return np.column_stack([words[1::2], words[::2] != 0]).tobytes()


@operation(kernel.table_to_copy)
def table_to_copy(t: Translator, members: Value, other: Value, /) -> Value:
    is_new = t.eq(_field(t, members, rt.FILL), 0)
    if isinstance(other.kind, Captured):
        data = t.reads.objects[read := t.reads.read(_slots_of, other.kind)]
        slots, mask = parameters.run_of(t, read, data, len(data) // 16 - 1)
    elif is_own(other):
        slots, mask, fill = (_field(t, other, name) for name in (rt.SLOTS, rt.MASK, rt.FILL))
        is_new &= t.eq(fill, containers.length(t, other))
    else:  # it is inside a captured table
        t.when(is_new, lambda: lose_order(t, members))
        return const(0)
    return kinds.integer(t.select(is_new & t.eq(mask, _field(t, members, rt.MASK)), slots, 0))


@operation(kernel.copy_table)
def copy_table(t: Translator, members: Value, slots: Value, /) -> Value:
    t.call(rt.mirror, _changed(t, members), integers.word(t, slots))
    return NONE
