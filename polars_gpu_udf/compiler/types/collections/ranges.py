"""`range`: its start, stop and step, and nothing more."""

from __future__ import annotations

import functools
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import attribute, function, special_method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic, operators
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.collections import indices, sequences
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, boolean, const
from polars_gpu_udf.compiler.values.objects import Body, Statements

_PARTS = ("start", "stop", "step")
_SHORT = 64


@function(range)
def range_(
    t: Translator, first: Value, stop: Value | None = None, step: Value | None = None, /
) -> Value:
    given = (const(0), first, const(1)) if stop is None else (first, stop, step or const(1))
    items = [integers.narrow(t, integers.of_index(t, value)) for value in given]
    t.throw_if(t.eq(items[2].operand, 0), ValueError)
    return kinds.unrolled(range, items)


@special_method(range, "__iter__")
def _iterate(t: Translator, value: Value, body: Body) -> None:
    start, stop, step = (integers.narrow(t, item) for item in value.items)
    fixed: list[Any] = list(map(integers.constant, (start, stop, step)))
    may_unroll = t.choices.unrolls_ranges and not t.in_stand_in and None not in fixed
    if may_unroll and not range(*fixed)[_SHORT:]:
        return iteration.iterate(t, kinds.pack(*map(const, range(*fixed))), body)
    index, stride = t.variable(start.operand), integers.constant(step)
    (low, high), (stop_low, stop_high) = integers.bounds(start), integers.bounds(stop)
    if integers.bounds(step)[0] >= 0:
        high = max(low, stop_high - 1)
    else:
        low, high = min(low, stop_low), max(high, stop_high)

    def more() -> Operand:
        if stride is not None:
            return index < stop.operand if stride > 0 else index > stop.operand
        return t.select(step.operand > 0, index < stop.operand, index > stop.operand)

    def advance() -> None:
        item = kinds.integer(t.variable(index), low, high)
        if stride not in (1, -1):
            t.give_up_if(t.call(p.add_overflows, index, step.operand))
        t.assign(index, t.call(p.opaque, index + step.operand))
        body(item)

    t.loop_while(more, advance, reclaims=isinstance(body, Statements))


@hooks.captured.register(range)
def _captured(t: Translator, value: Value) -> Value:
    return kinds.unrolled(range, (t.capture(getattr, value.kind, name) for name in _PARTS))


def _part(index: int, t: Translator, value: Value) -> Value:
    return value.items[index]


for _index, _name in enumerate(_PARTS):
    attribute(range, _name, functools.partial(_part, _index))


def range_length(numbers: Any) -> Any:
    start, stop, step = numbers.start, numbers.stop, numbers.step
    return max(0, (stop - start + step + (-1 if step > 0 else 1)) // step)


def range_item(numbers: Any, index: Any) -> Any:
    return numbers.start + index * numbers.step


def range_contains(numbers: Any, item: Any) -> Any:
    start, stop, step = numbers.start, numbers.stop, numbers.step
    inside = start <= item < stop if step > 0 else stop < item <= start
    return bool(inside and (item - start) % step == 0)


@special_method(range, "__len__")
def _length(t: Translator, value: Value) -> Value:
    return kinds.integer(integers.word(t, dispatch.invoke(t, range_length, value)), 0)


def _item(t: Translator, value: Value, index: Value) -> Value:
    position = indices.checked_index(t, index, logic.length(t, value))
    return dispatch.invoke(t, range_item, value, kinds.integer(position))


special_method(range, "__getitem__")(indices.subscript(_item))
hooks.is_sequence.register(range)(lambda t, value: True)
hooks.dtype.register(range)(lambda t, value: pl.List(pl.Int64))
hooks.write.register(range)(sequences.write_list)
special_method(range, "__bool__")(lambda t, value: boolean(t.ne(logic.length(t, value), 0)))


@special_method(range, "__contains__")
def _contains(t: Translator, value: Value, item: Value) -> Value:
    is_integer = all(variant.cls is int for variant in item.variants)
    return dispatch.invoke(t, range_contains if is_integer else operators.search_items, value, item)
