"""What stand-ins do with the function's own containers as a whole."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from polars_gpu_udf.compiler.emission import scratch
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import method, operation
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import hashed
from polars_gpu_udf.compiler.runtime.strings import text
from polars_gpu_udf.compiler.types.collections.containers import (
    Deferred,
    address_of,
    is_hashed,
    mutable,
    new,
    push,
    resolve,
    shrinking,
    stride,
)
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Heap, Kind, Unrolled, Value, const
from polars_gpu_udf.compiler.values.objects import Body


def deferred_list(t: Translator, item: Kind, size: Word, each: Callable[[Body], None]) -> Value:
    """A list of what `each` gives. It is built only if `each` and `size` are not enough."""
    site = t.site("deferred")
    if not t.choices.deferred.setdefault(site, True):
        result = new(t, list, site)
        each(lambda value: push(t, result, value))
        return result
    t.effects.make(site)
    t.inference.items.setdefault(site, item)
    origin = Deferred(size, each, len(t.scratch.loops))
    return Value(Heap(list, sites=frozenset([site])), (t.variable(0),), origin)


def part_of(
    t: Translator, source: Value, cls: type, first: Operand, count: Operand
) -> Value | None:
    """Some of its items, copied all at once, if the new sequence keeps them as the old does."""
    if not isinstance(source.kind, Heap):
        return None
    item = t.inference.item_of(source.kind)
    result, kind = mutable(t, new(t, cls, t.site("part")), item)
    t.effects.read(source.kind.sites)
    if t.inference.item_of(kind) != item:
        return None
    size = t.variable(count) * stride(t, source)
    t.count_work(size)
    t.call(text.copy, t.allocate(size), address_of(t, source, first), size)
    for field in memory.LENGTH, memory.CAPACITY:
        t.call(p.store, result.operand + field, count)
    return result


@operation(kernel.truncate)
def truncate(t: Translator, container: Value, count: Value, /) -> Value:
    t.call(p.store, shrinking(t, container).operand + memory.LENGTH, integers.word(t, count))
    return NONE


def _allocation(t: Translator, value: Value, mark: Operand) -> scratch.Allocation | None:
    assert isinstance(value.kind, Heap)
    if value.cls not in (list, tuple) or not scratch.is_flat(t.inference.item_of(value.kind)):
        return None
    size = stride(t, value)
    return scratch.Allocation(
        (value.operand >= mark) & (value.operand < t.top),
        lambda: memory.LIST_SIZE + size * t.call(p.load, value.operand + memory.LENGTH),
        lambda out, drop: t.call(memory.rescue, value.operand, size, out, drop),
    )


scratch.ALLOCATIONS[Heap] = _allocation


@operation(kernel.empty)
def empty(t: Translator, cls: Value, /) -> Value:
    return new(t, kinds.known(cls))


@operation()
def viewed_as(t: Translator, container: Value, cls: Value, /) -> Value:
    """The same items under another class, which keeps them in the same way."""
    container = resolve(t, container)
    if isinstance(container.kind, Unrolled | Heap):
        return Value(dataclasses.replace(container.kind, cls=kinds.known(cls)), container.parts)
    return container


@operation(kernel.changing)
def changing(t: Translator, container: Value, /) -> Value:
    return mutable(t, container)[0]


@method([list, dict])
def clear(t: Translator, container: Value, /) -> Value:
    if not is_hashed(container):
        return truncate(t, container, const(0))
    container = shrinking(t, container)
    t.call(hashed.clear, container.operand, stride(t, container))
    return NONE


@operation(kernel.in_bulk)
def in_bulk(t: Translator, /) -> Value:
    if t.scratch.loops and t.scratch.loops[-1].calls >= len(t.frames):  # or it is unrolled
        t.excuse_iteration()
    return NONE
