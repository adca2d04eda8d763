"""Lists. Only the function's own can change, and a list argument is copied if it does."""

from __future__ import annotations

import operator as op
from typing import Any

import polars as pl

from polars_gpu_udf.frontend import dispatch, iteration, kinds, registry, results
from polars_gpu_udf.frontend.arguments import Place
from polars_gpu_udf.frontend.kinds import NONE, Heap, Unrolled, Value, const, describe, is_lookalike
from polars_gpu_udf.frontend.objects import Generator
from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import Operator, function, method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir import columns, dtypes
from polars_gpu_udf.types import containers, indices, sequences
from polars_gpu_udf.types.containers import ColumnList
from polars_gpu_udf.types.sequences import concatenated

sequences.register(list)
slot(list, "snapshot")(list.copy)
method(list, "append", splits=False)(containers.push)


@slot(list, "display")
def _display(t: Translator, items: list[Value]) -> Value:
    site = t.site("list")
    if site not in t.hints.items:
        return kinds.unrolled(list, items, sites=frozenset([site]))
    result = containers.new(t, list, site)
    for item in items:
        containers.push(t, result, item)
    return result


@slot(list, "extended")
def _extended(t: Translator, target: Value, instruction: str, part: Value) -> Value | None:
    """A display such as `[*a, b]` with its next part, if the result can stay unrolled."""
    assert isinstance(target.kind, Unrolled)
    more = [part] if instruction == "LIST_APPEND" else iteration.try_unroll(t, part)
    return (
        None if more is None else kinds.unrolled(list, target.items + more, sites=target.kind.sites)
    )


def repeat_list(items: Any, times: Any) -> Any:
    return [item for _ in range(times if items else 0) for item in items]


@method(list, "copy", inlined=True)
@function(list, inlined=True)
def list_(iterable: Any = (), /) -> Any:
    return concatenated(list, iterable)


@registry.binary(list, op.add, op.mul)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if operator is op.add and a.cls is b.cls:
        return dispatch.invoke(t, concatenated, const(list), a, b)
    operands = indices.repetition(operator, list, a, b)
    return dispatch.invoke(t, repeat_list, *operands) if operands else None


@slot(list, "__iadd__", adopts=False)
def _add_in_place(t: Translator, items: Value, more: Value) -> Value:
    reflected = dispatch.find_slot(more, "__radd__") if more.cls is not Generator else None
    if reflected and (
        reflected.entry is None or is_lookalike(more) or hasattr(more.actual, "__array__")
    ):
        raise Unsupported(f"`+=` between `list` and {describe(more)}")  # its `__radd__` goes first
    dispatch.method(t, items, "extend", more)
    return items


@method(list, "__setitem__", splits=False)
def set_item(t: Translator, target: Value, index: Value, item: Value, /) -> Value:
    def assign(position: Value) -> Value:
        containers.put(
            t, target, indices.checked_index(t, position, containers.length(t, target)), item
        )
        return NONE

    target = containers.mutable(t, target, item.kind)[0]
    return t.cases(assign, index)


_of_lists = method(list, inlined=True)


@_of_lists
def extend(items: Any, iterable: Any, /) -> None:
    for item in list(iterable) if isinstance(iterable, list) else iterable:  # it may be `items`
        items.append(item)


@_of_lists
def pop(items: Any, index: Any = -1, /) -> Any:
    item, last = items[index], len(items) - 1
    for position in range(index + last + 1 if index < 0 else index, last):
        items[position] = items[position + 1]
    kernel.truncate(items, last)
    return item


@method(list, "__delitem__", inlined=True)
def delete(items: Any, index: Any, /) -> None:
    pop(items, index)


@_of_lists
def insert(items: Any, index: Any, item: Any, /) -> None:
    size = len(items)
    index = max(index + size, 0) if index < 0 else min(index, size)
    items.append(item)
    for position in range(size, index, -1):
        items[position] = items[position - 1]
    items[index] = item


@_of_lists
def remove(items: Any, item: Any, /) -> None:
    items.pop(items.index(item))


@_of_lists
def reverse(items: Any, /) -> None:
    for index in range(len(items) // 2):
        items[index], items[~index] = items[~index], items[index]


@_of_lists
def sort(items: Any, /, *, key: Any = None, reverse: Any = False) -> None:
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


@slot(list, "read")
def _read(t: Translator, place: Place) -> Value:
    node = place.node
    value = Value(ColumnList(node), columns.load_items(t, node, place.row))
    if place.nested or node not in t.hints.items:
        return value
    copy = containers.new(t, list, node)  # the function changes it
    iteration.iterate(t, value, lambda item: containers.push(t, copy, item))
    return copy


@slot(list, "lacks")
def _lacks(t: Translator, value: Value, construct: str) -> None:
    """`map_elements` would pass a Series, which may well have what the list lacks."""
    if isinstance(value.kind, ColumnList):
        raise Unsupported(construct, 'loop over the items, or pass `lists="series"`')


def _as_returned(dtype: Any) -> Any:
    """The dtype that a column's values have after a trip through Python."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_as_returned(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _as_returned(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return dtypes.SCALARS.get(dtype.to_python(), dtype)


@slot(list, "dtype")
def _dtype(t: Translator, value: Value) -> Any:
    kind = containers.resolve(t, value).kind
    if isinstance(kind, ColumnList):
        return pl.List(_as_returned(kind.node.children[0].dtype))
    assert isinstance(kind, Heap | Unrolled)
    items = [t.hints.item_of(kind)] if isinstance(kind, Heap) else kind.items
    return pl.List(dtypes.common(results.dtype_of(t, item) for item in items))
