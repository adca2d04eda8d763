"""Lists. Only the function's own can change, and a list argument is copied if it does."""

from __future__ import annotations

import operator as op
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.accepted import Flag, Index
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition
from polars_gpu_udf.compiler.interface.registration import (
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir import columns, dtypes
from polars_gpu_udf.compiler.protocols import dispatch, iteration, results
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import containers, indices, sequences
from polars_gpu_udf.compiler.types.collections.containers import ColumnList
from polars_gpu_udf.compiler.types.collections.sequences import concatenated
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Heap,
    Unrolled,
    Value,
    const,
    describe,
    is_lookalike,
)
from polars_gpu_udf.compiler.values.objects import Generator

_MAX_REPEATS = 2**30
_LAST = object()

sequences.register(list)
hooks.snapshot.register(list)(list.copy)
method(list, "append", splits=False)(containers.push)


@hooks.display.register(list)
def _display(t: Translator, items: list[Value]) -> Value:
    site = t.site("list")
    if site not in t.inference.items:
        return kinds.unrolled(list, items, sites=frozenset([site]))
    result = containers.new(t, list, site)
    for item in items:
        containers.push(t, result, item)
    return result


def _extended(target: Value, more: list[Value] | None) -> Value | None:
    assert isinstance(target.kind, Unrolled)
    return (
        None if more is None else kinds.unrolled(list, target.items + more, sites=target.kind.sites)
    )


hooks.with_item.register(list)(lambda t, target, item: _extended(target, [item]))
hooks.with_items.register(list)(
    lambda t, target, more: _extended(target, iteration.try_unroll(t, more))
)


def _repeated(t: Translator, items: Value, count: Value) -> Value:
    if isinstance(items.kind, Unrolled) and any(item.cls is Generator for item in items.items):
        times = kinds.known(count, "the repeats of an iterator")  # none can be kept in memory
        if type(times) is int and times <= containers.MAX_UNROLLED:
            return _display(t, items.items * times)
    copy, times = dispatch.invoke(t, concatenated, const(list), items), integers.word(t, count)
    length, stride = containers.length(t, copy), containers.stride(t, copy)
    times = t.select((times < 0) | t.eq(length, 0), 0, times)
    t.give_up_if(times > _MAX_REPEATS)
    out = t.allocate(length * stride * times, aligned=True)
    t.count_work(length * stride * times)
    t.call(memory.repeat_items, copy.operand, out, stride, times)
    t.scratch.keep(copy.operand)
    return copy


@method(list, "copy", splits=False, folds=False)
@function(list, splits=False, folds=False)
def list_(t: Translator, iterable: Value = kinds.pack(), /) -> Value:  # noqa: B008
    if t.choices.wants_constants and (items := iteration.try_unroll(t, iterable)) is not None:
        return _display(t, items)
    return dispatch.invoke(t, concatenated, const(list), iterable)


@registration.binary(list, op.add, op.mul)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    t.throw_if(a.is_(NONE) or b.is_(NONE), TypeError)
    if operator is op.add and a.cls is b.cls:
        return dispatch.invoke(t, concatenated, const(list), a, b)
    operands = indices.repetition(operator, list, a, b)
    return _repeated(t, *operands) if operands else None


@special_method(list, "__iadd__", adopts=False)
def add_in_place(t: Translator, items: Value, more: Value) -> Value:
    reflected = dispatch.find_special(more, "__radd__") if more.cls is not Generator else None
    if reflected and (
        reflected.entry is None or is_lookalike(more) or hasattr(more.actual, "__array__")
    ):
        # Its `__radd__` goes first.
        raise Unsupported(f"`+=` between {describe(items)} and {describe(more)}")
    dispatch.method(t, items, "extend", more)
    return items


@method(list, "__setitem__", splits=False)
def set_item(t: Translator, target: Value, index: Value, item: Value, /) -> Value:
    def assign(position: Value) -> Value:
        containers.put(
            t, target, indices.checked_index(t, position, containers.length(t, target)), item
        )
        return NONE

    if index.cls is slice and target.cls is list:
        return dispatch.invoke(t, _set_slice, target, index, item)
    target = containers.mutable(t, target, item.kind)[0]
    return t.cases(assign, index)


def _set_slice(items: Any, bounds: Any, iterable: Any) -> None:
    size, others = len(items), list(iterable)
    if len(items) != size:
        kernel.give_up()
    places = positions(items, bounds)
    if len(places) == len(others):
        for index, place in enumerate(places):
            items[place] = others[index]
    elif places.step != 1:
        raise ValueError
    else:
        others.extend(items[places.start + len(places) :])
        kernel.truncate(items, places.start)
        items.extend(others)


_of_lists = method(list, inlined=True)


@_of_lists
def extend(items: Any, iterable: Any, /) -> None:
    for item in list(iterable) if isinstance(iterable, list) else iterable:  # it may be `items`
        items.append(item)
        kernel.in_bulk()


@operation(kernel.cut_out)
def cut_out(t: Translator, items: Value, index: Value, count: Value, /) -> Value:
    heap, position = containers.shrinking(t, items), integers.word(t, index)
    stride, after = containers.stride(t, heap), containers.length(t, heap) - position
    t.count_work(stride * t.select(position < after, position, after))
    t.call(memory.close_gap, heap.operand, stride, position, integers.word(t, count))
    return NONE


@operation(kernel.put_in, splits=False)
def put_in(t: Translator, items: Value, index: Value, item: Value, /) -> Value:

    def insert_into(heap: Value) -> Value:
        heap, position = containers.mutable(t, heap, item.kind)[0], integers.word(t, index)
        stride, after = containers.stride(t, heap), containers.length(t, heap) - position
        at_front = position < after
        t.count_work(stride * t.select(at_front, position, after))
        containers.make_room(t, heap, at_front=at_front)
        t.call(memory.open_gap, heap.operand, stride, position, at_front)
        containers.put(t, heap, position, item)
        return NONE

    return t.cases(insert_into, items)


@_of_lists
def pop(items: Any, index: Index = _LAST, /) -> Any:
    if index is _LAST:
        item = items[-1]
        kernel.truncate(items, len(items) - 1)
        return item
    item = items[index]
    kernel.cut_out(items, index + len(items) if index < 0 else index, 1)
    return item


@method(list, "__delitem__", inlined=True)
def delete(items: Any, index: Any, /) -> None:
    if not is_slice(index):
        pop(items, kernel.whole(index))
        return
    deleted = positions(items, index)
    if deleted.step != 1:
        kernel.give_up()
    kernel.cut_out(items, deleted.start, len(deleted))


@operation()
def is_slice(t: Translator, index: Value, /) -> Value:
    return const(index.cls is slice and isinstance(index.kind, Unrolled))


@operation()
def positions(t: Translator, items: Value, bounds: Value, /) -> Value:
    """The range that a slice selects."""
    count = containers.length(t, items)
    return t.cases(lambda *each: indices.select(t, count, *each).as_range(), *bounds.items)


@_of_lists
def insert(items: Any, index: Index, item: Any, /) -> None:
    size = len(items)
    kernel.put_in(items, max(index + size, 0) if index < 0 else min(index, size), item)


@_of_lists
def remove(items: Any, item: Any, /) -> None:
    items.pop(items.index(item))


@_of_lists
def reverse(items: Any, /) -> None:
    for index in range(len(items) // 2):
        items[index], items[~index] = items[~index], items[index]
        kernel.in_bulk()


@_of_lists
def sort(items: Any, /, *, key: Any = None, reverse: Flag = False) -> None:
    rows = list(items)
    items.clear()  # as a key function would find it
    try:
        rows = sorted(rows, key=key, reverse=reverse)
        if items:
            kernel.give_up()
    finally:
        for item in rows:
            items.append(item)


# Columns


@hooks.read.register(list)
def _read(t: Translator, position: ColumnPosition) -> Value:
    node = position.node
    value = Value(ColumnList(node), columns.load_items(t, node, position.row))
    if not containers.changes_within(t, node):
        return value
    copy = containers.new(t, list, node)  # the function changes it, or what it holds
    iteration.iterate(t, value, lambda item: containers.push(t, copy, item))
    return copy


@hooks.lacks.register(list)
def _lacks(t: Translator, value: Value, construct: str) -> None:
    """`map_elements` would pass a Series, which may well have what the list lacks."""
    if isinstance(value.kind, ColumnList):
        raise Unsupported(construct, advice='loop over the items, or pass `lists="series"`')


def _as_returned(dtype: Any) -> Any:
    """The dtype that a column's values have after a trip through Python."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_as_returned(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _as_returned(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return dtypes.SCALARS.get(dtype.to_python(), dtype)


@hooks.dtype.register(list)
def _dtype(t: Translator, value: Value) -> Any:
    kind = containers.resolve(t, value).kind
    if isinstance(kind, ColumnList):
        return pl.List(_as_returned(kind.node.children[0].dtype))
    assert isinstance(kind, Heap | Unrolled)
    items = [t.inference.item_of(kind)] if isinstance(kind, Heap) else kind.items
    return pl.List(dtypes.common(results.dtype_of(t, item) for item in items))
