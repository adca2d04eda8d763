"""Vectors of some of another's items: slices, masks, positions, and sorting."""

from __future__ import annotations

import operator as op
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import vectors as routines
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, INT64, UINT64, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_FEW_CHOICES = 8
_APART = 2**40  # added to a null's position, so that it sorts beyond the most extreme number


def sliced(t: Translator, vector: Value, start: Value, stop: Value, step: Value) -> Value:
    first, last, stride = indices.select(t, core.length(vector), start, stop, step)
    if t.eq(stride, 1) is True:
        return core.view(vector, first, last - first)
    t.give_up_if((stride > _APART) | (stride < -_APART))
    span, size = (t.select(stride < 0, -x, x) for x in (last - first, stride))
    count = t.call(p.divide_unsigned, t.select(span < 0, 0, span) + size - 1, size)
    return core.view(vector, first, count, stride)


def positions(t: Translator, cls: type, count: Operand) -> Value:
    return core.free(core.indexed(t, cls, INT64, count, lambda t, index: Item(index)))


def first(t: Translator, s: Value) -> Value:
    """A Series of the first item of one, or of a null."""
    item = t.variable(elements.zero(core.dtype_of(s))), t.variable(False)

    def take(_: Operand, found: Item) -> None:
        for variable, operand in zip(item, found, strict=True):
            t.assign(variable, operand)

    core.each(t, core.view(s, 0, t.select(core.length(s) > 0, 1, 0)), take)
    return core.repeated(t, s.cls, core.dtype_of(s), 1, Item(*item))


def filtered(t: Translator, vector: Value, mask: Value) -> Value:
    """The items for which a mask of the same length is true."""
    t.give_up_if(t.ne(core.length(vector), core.length(mask)))
    result = core.allocate(t, vector.cls, core.dtype_of(vector), core.length(vector))
    read, count = core.reader(t, vector, in_order=True), t.variable(0)

    def step(index: Operand, keeps: Item) -> None:
        core.put(t, result, count, read(index))  # it is overwritten unless it is kept
        t.assign(count, count + t.widen(keeps.valid & keeps.operand))

    core.each(t, mask, step)
    return core.like(core.view(result, 0, count), vector)


def checked_positions(t: Translator, chosen: Value, count: Operand) -> Value:
    """Integers as positions from the start. A row with one out of range raises, in Python."""
    if core.dtype_of(chosen).kind not in "iu":
        raise Unsupported("indexing with items that are not integers")
    lowest = 0 if core.dtype_of(chosen) == UINT64 else -count
    chosen = core.converted(t, chosen, INT64)
    core.each(
        t,
        chosen,
        lambda _, x: t.give_up_if(t.not_(x.valid) | (x.operand < lowest) | (x.operand >= count)),
    )
    size = core.repeated(t, chosen.cls, INT64, core.length(chosen), Item(count))
    return core.mapped(t, INT64, lambda t, x, size: t.select(x < 0, x + size, x), chosen, size)


def taken(t: Translator, vector: Value, chosen: Value) -> Value:
    """The items at positions that are in range."""

    def item(t: Translator, index: Operand, vector: Value, chosen: Value) -> Item:
        return core.item_at(t, vector, core.item_at(t, chosen, index).operand)

    shape = vector.cls, core.dtype_of(vector), core.length(chosen)
    result = core.free(core.indexed(t, *shape, item, vector, chosen))
    return core.noting(result, adding=core.Adding.USUAL)


def compare_items(
    t: Translator, relation: Callable[..., Any], dtype: Dtype, a: Item, b: Item
) -> Word:
    """`==` or `!=`, where nulls are equal and so are NaNs."""
    if (dtype := elements.physical(dtype)).kind == "O":
        x, y = (values.python(t, item, dtype) for item in (a, b))
        return logic.truth(t, operators.compare(t, relation, x, y))
    plain = elements.compare_totally(t, relation, dtype, a.operand, b.operand)
    return t.select(a.valid & b.valid, plain, t.binary(relation, a.valid, b.valid))


# Sorting


def _key(t: Translator, operand: Word, dtype: Dtype) -> Operand:
    """A word that sorts as the item does, with NaN last."""
    if dtype.kind != "f":
        return (
            t.widen(operand)
            if dtype.kind == "b"
            else operand ^ kinds.MIN
            if dtype == UINT64
            else operand
        )
    bits = t.call(p.float_bits, operand + 0.0)
    return t.select(elements.is_nan(t, operand, dtype), kinds.MAX, bits ^ (bits >> 63 & kinds.MAX))


def _order_of_objects(items: Any, descending: Any, nulls_last: Any) -> Any:
    present = [(item, index) for index, item in enumerate(items) if item is not None]
    ranked = [pair[1] for pair in sorted(present, key=lambda pair: pair[0], reverse=descending)]
    nulls = [index for index, item in enumerate(items) if item is None]
    return ranked + nulls if nulls_last else nulls + ranked


def order(
    t: Translator, vector: Value, descending: Operand = False, nulls_last: Operand = False
) -> Value:
    """The positions of the items, as a stable sort would leave them."""
    dtype, count = elements.physical(core.dtype_of(vector)), core.length(vector)
    if dtype.kind == "O":
        values.require_order(dtype)
        options = map(kinds.boolean, (descending, nulls_last))
        ranked = dispatch.invoke(t, _order_of_objects, vector, *options)
        return values.of_iterable(t, vector.cls, INT64, ranked)
    pairs = t.allocate(16 * count, aligned=True)

    def fill(index: Operand, item: Item) -> None:
        key = _key(t, item.operand, dtype) ^ t.select(descending, -1, 0)
        end, apart = t.select(nulls_last, kinds.MAX, kinds.MIN), t.select(nulls_last, 1, -1)
        t.call(p.store, pairs + 16 * index, t.select(item.valid, key, end))
        t.call(p.store, pairs + 16 * index + 8, index + t.select(item.valid, 0, apart * _APART))

    def position(t: Translator, index: Operand, pairs: Operand) -> Item:
        return Item(t.call(p.load, pairs + 16 * index + 8) & (_APART - 1))

    core.each(t, vector, fill)
    top = t.variable(t.top)
    t.call(routines.sort_pairs, pairs, count, t.allocate(8 * count))
    t.assign(t.top, top)
    return core.free(core.indexed(t, vector.cls, INT64, count, position, pairs))


def moves(t: Translator, positions: Value) -> Word:
    """Whether taking the items at these positions would change their order."""
    result = t.variable(False)
    core.each(t, positions, lambda index, x: t.assign(result, result | t.ne(x.operand, index)))
    return result


def _of_key(t: Translator, key: Word, dtype: Dtype) -> Operand:
    if dtype.kind == "f":
        return t.call(p.bits_float, key ^ (key >> 63 & kinds.MAX))
    return t.ne(key, 0) if dtype.kind == "b" else key ^ kinds.MIN if dtype == UINT64 else key


def ranked_pair(t: Translator, vector: Value, rank: Operand) -> tuple[Operand, Operand]:
    """The item at a rank among those that are not null, and the next or else the same.

    It takes time in proportion to their number, as the libraries' medians and quantiles do.
    """
    dtype, top = core.dtype_of(vector), t.variable(t.top)
    words = t.allocate(8 * core.length(vector) + 8, aligned=True)
    count, has_minus_zero = t.variable(0), t.variable(False)

    def keep(_: Operand, item: Item) -> None:
        t.call(p.store, words + 8 * count, _key(t, item.operand, dtype))
        t.assign(count, count + t.widen(item.valid))
        if dtype.kind == "f":
            t.assign(
                has_minus_zero, has_minus_zero | t.eq(t.call(p.float_bits, item.operand), kinds.MIN)
            )

    core.each(t, vector, keep)
    low, high = t.call(routines.select_two, words, count, rank)
    t.assign(t.top, top)
    t.give_up_if(has_minus_zero & (t.eq(low, 0) | t.eq(high, 0)))  # its key is that of 0.0
    return _of_key(t, low, dtype), _of_key(t, high, dtype)


def require_plain_zeros(t: Translator, ranked: Value) -> None:
    """The libraries' sorts are unstable, which shows if there are zeros of both signs."""
    dtype = core.dtype_of(ranked)

    def check(index: Operand) -> None:
        a, b = core.item_at(t, ranked, index - 1), core.item_at(t, ranked, index)
        t.give_up_if(
            a.valid & b.valid & elements.are_opposite_zeros(t, dtype, a.operand, b.operand)
        )

    if dtype.kind == "f":
        core.repeat(t, 1, core.length(ranked), check)


def in_order(t: Translator, vector: Value, *options: Operand) -> Value:
    """Sorted, with the options of `order`."""
    result = taken(t, vector, order(t, vector, *options))
    require_plain_zeros(t, result)
    return core.noting(result, maybe_sorted=vector.cls is pl.Series)


def starts_of_runs(t: Translator, vector: Value) -> Value:
    """A mask of the items that differ from the one before."""

    def item(t: Translator, index: Operand, vector: Value) -> Item:
        read, is_first = core.reader(t, vector), t.eq(index, 0)
        pair = read(t.select(is_first, 0, index - 1)), read(index)
        return Item(is_first | compare_items(t, op.ne, core.dtype_of(vector), *pair))

    return core.indexed(t, vector.cls, BOOL, core.length(vector), item, vector)


def is_among(t: Translator, vector: Value, choices: Value) -> Value:
    """A mask of the items that equal one of `choices`, with the vector's nulls."""
    count, dtype = core.length(choices), core.dtype_of(vector)
    if not isinstance(count, Var) and count <= _FEW_CHOICES:
        return _is_among_few(t, vector, choices)
    bits = 65 - t.call(p.leading_zeros, count | 4)  # so that the table is at most half full
    table = t.allocate(t.call(p.shift_left, 9, bits), aligned=True)
    t.call(routines.clear_set, table, bits)

    def add(_: Operand, choice: Item) -> None:
        counts = choice.valid & (vector.cls is pl.Series or t.eq(choice.operand, choice.operand))
        key = _key(t, choice.operand, dtype)
        t.when(t.variable(counts), lambda: t.call(routines.add_to_set, table, bits, key))

    def has(t: Translator, x: Word, table: Operand, bits: Operand) -> Operand:
        return t.call(routines.is_in_set, table, bits, _key(t, x, dtype))

    core.each(t, choices, add)
    shape = vector.cls, INT64, core.length(vector)
    return core.mapped(
        t, BOOL, has, vector, *(core.repeated(t, *shape, Item(x)) for x in (table, bits))
    )


def _is_among_few(t: Translator, vector: Value, choices: Value) -> Value:
    def item(t: Translator, index: Operand, vector: Value, choices: Value) -> Item:
        wanted, found, dtype = (
            core.item_at(t, vector, index),
            t.variable(False),
            core.dtype_of(vector),
        )
        equal = elements.compare_totally if vector.cls is pl.Series else elements.compare

        def step(_: Operand, choice: Item) -> None:
            t.assign(
                found,
                found | (choice.valid & equal(t, op.eq, dtype, wanted.operand, choice.operand)),
            )

        core.each(t, choices, step)
        return Item(found, wanted.valid)

    return core.indexed(t, vector.cls, BOOL, core.length(vector), item, vector, choices)
