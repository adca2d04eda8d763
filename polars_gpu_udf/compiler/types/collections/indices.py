"""Indices and slices, as every sequence takes them."""

from __future__ import annotations

import operator as op
from collections.abc import Callable
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Unrolled, Value, describe, known


def checked_index(t: Translator, index: Value, count: Operand) -> Word:
    """A position counted from the start, after Python's check."""
    number = integers.narrow(t, integers.of_index(t, index))
    position = number.operand + t.select(integers.is_negative(number), count, 0)
    t.throw_if((integers.is_negative(number) & (position < 0)) | (position >= count), IndexError)
    return position


def clamp(t: Translator, bound: Value, count: Word, default: Word, low: Word = 0) -> Word:
    """One end of a slice, between `low` and `count + low`."""
    if bound.is_(NONE):
        return default
    number = integers.narrow(t, integers.of_index(t, bound))
    from_end = number.operand + count
    ahead = t.select(number.operand > count + low, count + low, number.operand)
    return t.select(integers.is_negative(number), t.select(from_end < 0, low, from_end), ahead)


class Selection(NamedTuple):
    """The positions that a slice selects, as the arguments of `range`."""

    first: Operand
    last: Operand
    stride: Operand

    def as_range(self) -> Value:
        return kinds.unrolled(range, map(kinds.integer, self))


def select(t: Translator, count: Word, start: Value, stop: Value, step: Value) -> Selection:
    stride = 1 if step.is_(NONE) else integers.word(t, step)
    t.throw_if(t.eq(stride, 0), ValueError)
    backward = stride < 0
    low = t.select(backward, -1, 0)
    first = clamp(t, start, count, t.select(backward, count - 1, 0), low)
    last = clamp(t, stop, count, t.select(backward, -1, count), low)
    return Selection(
        first, t.select(last < first, first, last) if t.eq(stride, 1) is True else last, stride
    )


def slice_now(t: Translator, items: Any, *bounds: Value) -> Any:
    """A slice with constant bounds, of a string or a list that is known now."""
    try:
        return items[slice(*map(known, bounds))]
    except (TypeError, ValueError) as error:
        t.throw(type(error))


def subscript(
    item: Callable[..., Value], part: Callable[..., Value] | None = None
) -> Callable[[Translator, Value, Value], Value]:
    """A `__getitem__` from `item(t, value, index)` and `part(t, value, start, stop, step)`."""

    def get(t: Translator, value: Value, index: Value) -> Value:
        if index.cls is not slice:
            return t.cases(lambda position: item(t, value, position), index)
        if part is None or not isinstance(index.kind, Unrolled):
            raise Unsupported(f"slicing {describe(value)}")
        return t.cases(lambda *bounds: part(t, value, *bounds), *index.items)

    return get


def repetition(operator: Operator, cls: type, a: Value, b: Value) -> tuple[Value, Value] | None:
    """The sequence and the count, if this is `sequence * count` in either order."""
    sequence, count = (a, b) if issubclass(a.cls, cls) else (b, a)
    return (sequence, count) if operator is op.mul and count.actual in (int, bool) else None
