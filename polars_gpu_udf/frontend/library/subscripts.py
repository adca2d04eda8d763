"""Indexing and slicing."""

from __future__ import annotations

import operator as op
from typing import Any

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.kinds import NONE, Captured, Fixed, Run, Value, const, is_known, known
from polars_gpu_udf.frontend.library import containers, integers, mappings, prelude, strings
from polars_gpu_udf.frontend.library.registry import fold, function, method, wrong_type
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom


@function(op.getitem, splits=False)
def get(t: Translator, container: Value, index: Value, /) -> Value:
    def subscript(value: Value) -> Value:
        if containers.builtin_class(value) is dict:
            return mappings.subscript(t, value, index)
        if value.cls not in (str, range) and not containers.is_sequence(value):
            wrong_type(t, value, "something with items")
        if index.cls is slice:
            return t.cases(lambda *bounds: _slice(t, value, *bounds), *index.items)
        return t.cases(lambda position: _item(t, value, position), index)

    return t.cases(subscript, container)


def checked_index(t: Translator, index: Value, count: Atom) -> Atom:
    """A position counted from the start, after Python's check."""
    number = integers.narrow(t, index)
    position = number.atom + t.select(integers.is_negative(number), count, 0)
    t.throw_if((integers.is_negative(number) & (position < 0)) | (position >= count), IndexError)
    return position


def _item_of(sequence: Any, index: int) -> Any:
    return sequence[index] if -len(sequence) <= index < len(sequence) else MISSING


def _item(t: Translator, value: Value, index: Value) -> Value:
    if value.cls.__name__ == "ndarray" and index.cls is not int:
        if index.cls is not tuple or not all(item.cls is int for item in index.items):
            raise Unsupported(f"indexing a NumPy array with {kinds.describe(index)}")
        for item in index.items:
            t.give_up_if(value.cls.__name__ != "ndarray")
            value = _item(t, value, item)
        return value
    if is_known(value) and is_known(index):
        return fold(t, op.getitem, [value, index], {}) or t.give_up()
    if isinstance(value.kind, Captured) and index.cls is int and is_known(index):
        item = t.capture(_item_of, value.kind, known(index))
        return t.throw(IndexError) if item.is_(const(MISSING)) else item
    value = containers.resolve(t, value)
    position = checked_index(t, index, containers.length(t, value))
    if value.cls is str:
        return strings.between(t, strings.text(t, value), position, position + 1, 1)
    if value.cls is range:
        return calls.invoke(t, prelude.range_item, value, kinds.integer(position))
    return containers.item_at(t, value, position)


def clamp(t: Translator, bound: Value, count: Atom, default: Atom, low: Atom = 0) -> Atom:
    """One end of a slice, between `low` and `count + low`."""
    if bound.is_(NONE):
        return default
    number = integers.narrow(t, bound)
    from_end = number.atom + count
    ahead = t.select(number.atom > count + low, count + low, number.atom)
    return t.select(integers.is_negative(number), t.select(from_end < 0, low, from_end), ahead)


def _slice(t: Translator, value: Value, start: Value, stop: Value, step: Value) -> Value:
    cls = containers.builtin_class(value)
    if cls not in (str, list, tuple):
        raise Unsupported(f"slicing {kinds.describe(value)}")
    if all(map(is_known, (start, stop, step))) and (
        is_known(value) or isinstance(value.kind, Fixed)
    ):
        try:
            part = slice(known(start), known(stop), known(step))
            items = known(value)[part] if cls is str else value.items[part]
        except (TypeError, ValueError) as error:
            t.throw(type(error))
        if cls is str:
            return const(items)
        return containers.list_display(t, items) if cls is list else kinds.pack(*items)

    value = containers.resolve(t, value)
    count, stride = containers.length(t, value), 1 if step.is_(NONE) else integers.word(t, step)
    t.throw_if(t.eq(stride, 0), ValueError)
    backward = stride < 0
    low = t.select(backward, -1, 0)
    first = clamp(t, start, count, t.select(backward, count - 1, 0), low)
    last = clamp(t, stop, count, t.select(backward, -1, count), low)
    if t.eq(stride, 1) is True and (cls is str or isinstance(value.kind, Run)):
        last = t.select(last < first, first, last)
        if cls is str:
            return strings.between(t, strings.text(t, value), first, last, last - first)
        return Value(value.kind, (value.atom + first, last - first))
    indices = kinds.fixed(range, map(kinds.integer, (first, last, stride)))
    return calls.invoke(t, prelude.selected, const(cls), value, indices)


@method(list, "__setitem__", splits=False)
def set_item(t: Translator, target: Value, index: Value, item: Value, /) -> Value:
    def assign(position: Value) -> Value:
        containers.put(t, target, checked_index(t, position, containers.length(t, target)), item)
        return NONE

    containers.mutable(t, target, item.kind)
    return t.cases(assign, index)
