"""What lists and tuples share: indexing, searching, comparing, and List columns."""

from __future__ import annotations

import operator
import operator as op
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.interface.registration import method, special_method
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic, operators
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import (
    containers,
    heaps,
    indices,
    keys,
    loops,
    rounded_keys,
)
from polars_gpu_udf.compiler.types.collections.containers import ColumnList
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    Captured,
    Heap,
    Unrolled,
    Value,
    const,
    is_known,
    known,
)


def item(t: Translator, value: Value, index: Value) -> Value:
    if is_known(value) and is_known(index):
        return dispatch.fold(t, op.getitem, [value, index], {}) or t.give_up()
    if isinstance(value.kind, Captured) and index.cls is int and is_known(index):
        found = t.capture(readers.item_of, value.kind, known(index))
        return t.throw(IndexError) if found.is_(const(MISSING)) else found
    value = containers.resolve(t, value)
    return containers.item_at(
        t, value, indices.checked_index(t, index, containers.length(t, value))
    )


def _selected(cls: Any, sequence: Any, positions: Any) -> Any:
    return concatenated(cls, (sequence[position] for position in positions))


def _slice(t: Translator, value: Value, *bounds: Value) -> Value:
    cls = containers.builtin_class(value)
    if isinstance(value.kind, Unrolled) and all(map(is_known, bounds)):
        return dispatch.display(t, cls, indices.slice_now(t, value.items, *bounds))
    value = containers.resolve(t, value)
    first, last, stride = selection = indices.select(t, containers.length(t, value), *bounds)
    if t.eq(stride, 1) is True and isinstance(value.kind, ColumnList):
        return Value(value.kind, (value.operand + first, last - first))
    if t.eq(stride, 1) is True and (part := heaps.part_of(t, value, cls, first, last - first)):
        return part
    return dispatch.invoke(t, _selected, const(cls), value, selection.as_range())


def concatenated(cls: Any, *iterables: Any) -> Any:
    result = kernel.empty(cls)
    for iterable in iterables:
        for item in iterable:
            kernel.push(result, item)
            kernel.in_bulk()
    return result


def compare_sequences(relation: Any, a: Any, b: Any) -> Any:
    equality = relation is operator.eq or relation is operator.ne
    for x, y in zip(a, b):  # noqa: B905
        if not kernel.same_item(x, y):
            return relation is operator.ne if equality else relation(x, y)
    return relation(len(a), len(b))


@method([list, tuple], inlined=True)
def count(items: Any, wanted: Any, /) -> Any:
    return sum(1 for item in items if kernel.same_item(item, wanted))


@method([list, tuple], inlined=True)
def index(items: Any, wanted: Any, /) -> Any:
    for position, item in enumerate(items):
        if kernel.same_item(item, wanted):
            return position
    raise ValueError


@special_method([list, tuple], "__contains__")
def _contains(t: Translator, value: Value, wanted: Value) -> Value:
    """A long captured list is looked up by hash, although Python would search it."""

    def look_up(key: Value) -> Value:
        if not (kinds.is_scalar_class(key.cls) or key.cls is tuple):
            return dispatch.invoke(t, operators.search_items, value, key)
        table = containers.resolve(t, value, frozenset)
        if not containers.is_hashed(table):
            return dispatch.invoke(t, operators.search_items, table, key)
        assert isinstance(table.kind, Heap)
        bits = rounded_keys.exact_bits(t, key.kind, t.inference.item_of(table.kind))
        if bits is not None and (bits < 53 or key.cls is tuple):
            return dispatch.invoke(t, operators.search_items, value, key)
        if bits is not None:
            t.give_up_if(floats.magnitude(t, floats.of(t, key)) >= 2.0**bits)
        return keys.has(t, table, key)

    if isinstance(value.kind, Captured) and not containers.is_small_and_captured(t, value):
        return t.cases(look_up, wanted)
    return dispatch.invoke(t, operators.search_items, value, wanted)


@registration.comparisons([list, tuple])
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if containers.builtin_class(a) is not containers.builtin_class(b):
        return None
    if isinstance(b.kind, Unrolled) and not isinstance(
        a.kind, Unrolled
    ):  # so that the loop unrolls
        relation, a, b = operators.mirrored(relation), b, a
    return dispatch.invoke(t, compare_sequences, const(relation), a, b)


def write_list(t: Translator, value: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    t.give_up_if(node.shape is not Shape.LIST)
    size = logic.length(t, value)
    if isinstance(node.dtype, pl.Array):
        t.give_up_if(t.ne(size, node.dtype.size))
    items = columns.ListWriter(t, node, size, t.give_up_if)
    iteration.iterate(
        t, value, lambda element: items.append(writer.words(element, node.children[0]))
    )
    return items.words


def register(cls: type, get_item: Callable[..., Value] = item) -> None:
    """Make a class a sequence that can be captured, indexed, iterated and written as a List."""
    containers.CLASSES.add(cls)
    loops.register(cls)
    special_method(cls, "__getitem__")(
        indices.subscript(get_item, _slice if cls in (list, tuple) else None)
    )
    hooks.is_sequence.register(cls)(lambda t, value: True)
    hooks.write.register(cls)(write_list)
