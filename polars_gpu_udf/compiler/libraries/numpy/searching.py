"""Sorting arrays, and looking things up in sorted ones."""

from __future__ import annotations

import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import operands, sorts, transforms
from polars_gpu_udf.compiler.libraries.numpy.calls import routine
from polars_gpu_udf.compiler.libraries.numpy.operands import array_of, is_number, numbers_of
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import aliasing, core, elements, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, INT64, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Captured, Value, const

_LAST, _LEFT, _HEAPSORT = const(-1), const("left"), const("heapsort")
_STABLE = ("stable", "mergesort")


def _is_stable(axis: Value, kind: Value) -> bool:
    operands.one_axis(axis)
    return values.option(kind, "kind", None, "quicksort", "heapsort", *_STABLE) in _STABLE


@routine(np.sort)
def sort(t: Translator, a: Value, axis: Value = _LAST, kind: Value = NONE) -> Value:
    is_default = not _is_stable(axis, kind) and not kind.is_(_HEAPSORT)
    return (sorts if is_default else selection).in_order(t, array_of(t, a))  # type: ignore[no-any-return]


@routine(np.argsort, method="argsort")
def argsort(t: Translator, a: Value, axis: Value = _LAST, kind: Value = NONE) -> Value:
    values.option(kind, "kind", None, "quicksort", *_STABLE)
    return (selection if _is_stable(axis, kind) else sorts).order(t, array_of(t, a))  # type: ignore[no-any-return]


@routine(np.lexsort)
def lexsort(t: Translator, keys: Value) -> Value:
    def order(first: Value, *others: Value) -> Value:
        positions = selection.order(t, array_of(t, first))
        for key in (array_of(t, other) for other in others):
            t.give_up_if(t.ne(core.length(key), core.length(positions)))
            ranked = selection.order(t, selection.taken(t, key, positions))
            positions = core.stored(t, selection.taken(t, positions, ranked))
        return positions

    given = iteration.unroll(t, keys) if keys.cls in (list, tuple) else []
    if not given:
        raise Unsupported("`numpy.lexsort` of other things than a list or a tuple of arrays")
    return t.cases(order, *given)


@routine(np.unique)
def unique(
    t: Translator,
    ar: Value,
    *,
    return_index: Value = FALSE,
    return_inverse: Value = FALSE,
    return_counts: Value = FALSE,
) -> Value:
    a = array_of(t, ar)
    order = selection.order(t, a)
    ranked = selection.taken(t, a, order)
    selection.require_plain_zeros(t, ranked)
    starts = transforms.flatnonzero(t, selection.starts_of_runs(t, ranked))
    results = [selection.taken(t, ranked, starts)]
    if values.option(return_index, "return_index"):
        results.append(selection.taken(t, order, starts))
    if values.option(return_inverse, "return_inverse"):
        inverse, runs = core.allocate(t, np.ndarray, INT64, core.length(a)), t.variable(-1)

        def place(index: Operand, begins: Item) -> None:
            t.assign(runs, runs + t.widen(begins.operand))
            core.put(t, inverse, core.item_at(t, order, index).operand, Item(runs))

        core.each(t, selection.starts_of_runs(t, ranked), place)
        results.append(inverse)
    if values.option(return_counts, "return_counts"):
        results.append(transforms.diff(t, starts, append=kinds.size(core.length(a))))
    return kinds.pack(*results) if results[1:] else results[0]


@routine(np.take, method="take")
def take(t: Translator, a: Value, indices: Value) -> Value:
    a = array_of(t, a)
    if indices.cls is int:
        return dispatch.invoke(t, op.getitem, a, indices)
    return selection.taken(
        t, a, selection.checked_positions(t, array_of(t, indices), core.length(a))
    )


def _texts_among(texts: Any, choices: Any) -> Any:
    wanted = set(np.asarray(choices).tolist())
    if not all(isinstance(choice, str) for choice in wanted):
        kernel.give_up()
    return np.array([text in wanted for text in texts], bool)


@routine(np.isin)
def isin(t: Translator, element: Value, test_elements: Value) -> Value:
    if operands.has_texts(element):
        return dispatch.invoke(t, _texts_among, element, test_elements)
    a, choices = numbers_of(t, element), numbers_of(t, test_elements)
    dtype = operands.promoted(a, choices)
    if dtype.kind == "f" and "f" not in (core.dtype_of(a).kind, core.dtype_of(choices).kind):
        raise Unsupported("`numpy.isin` of signed and unsigned 64-bit integers")
    return selection.is_among(t, core.converted(t, a, dtype), core.converted(t, choices, dtype))


# In sorted arrays


def _never_falls(array: Any) -> bool:
    return bool(np.all(array[1:] >= array[:-1]))


def _sorted(t: Translator, value: Value) -> Value:
    """NumPy does not check this, and what it finds in other arrays varies with its version."""
    a = numbers_of(t, value)
    if isinstance(value.kind, Captured) and value.cls is np.ndarray:
        t.give_up_if(not t.reads.get(_never_falls, value.kind))
        return a
    read, dtype = core.reader(t, a), core.dtype_of(a)

    def check(index: Operand) -> None:
        pair = read(index - 1).operand, read(index).operand
        t.give_up_if(t.not_(elements.compare(t, op.le, dtype, *pair)))

    aliasing.once_for(t, a, lambda: core.repeat(t, 1, core.length(a), check))
    return a


def _bisect(t: Translator, a: Value, precedes: Operator, x: Operand) -> Operand:
    """How many items precede `x`."""
    low, high, read = t.variable(0), t.variable(core.length(a)), core.reader(t, a)

    def halve() -> None:
        middle = low + high >> 1
        before = elements.compare_totally(t, precedes, core.dtype_of(a), read(middle).operand, x)
        t.assign(low, t.select(before, middle + 1, low))
        t.assign(high, t.select(before, high, middle))

    core.repeat_while(t, lambda: low < high, halve)
    return low


def _for_each(
    t: Translator, x: Value, dtype: Dtype, result: Dtype, find: Callable[..., Operand], *tables: Any
) -> Value:
    """`find(t, operand, *tables)` for a number, or for the items of an array."""
    if is_number(x):
        return operands.scalar(t, find(t, operands.operand_of(t, x, dtype), *tables), result)

    def item(t: Translator, index: Operand, x: Value, *tables: Any) -> Item:
        return Item(find(t, core.item_at(t, x, index).operand, *tables))

    return core.indexed(
        t, np.ndarray, result, core.length(x), item, core.converted(t, x, dtype), *tables
    )


@routine(np.searchsorted, method="searchsorted")
def searchsorted(t: Translator, a: Value, v: Value, side: Value = _LEFT) -> Value:
    precedes = op.lt if values.option(side, "side", "left", "right") == "left" else op.le
    a, v = _sorted(t, a), operands.operand(t, v)
    dtype = np.result_type(core.dtype_of(a), operands.promoted(v))
    return _for_each(
        t, v, dtype, INT64, lambda t, x, a: _bisect(t, a, precedes, x), core.converted(t, a, dtype)
    )


@routine(np.digitize)
def digitize(t: Translator, x: Value, bins: Value, right: Value = FALSE) -> Value:
    return searchsorted(t, bins, x, const("left" if values.option(right, "right") else "right"))


def _interpolated(
    t: Translator, x: Operand, xp: Value, fp: Value, left: Operand, right: Operand
) -> Operand:
    last, found = core.length(xp) - 1, _bisect(t, xp, op.le, x) - 1
    below = t.select(found < 0, 0, found)
    above = t.select(below < last, below + 1, last)
    (x0, x1), (y0, y1) = ([core.item_at(t, v, i).operand for i in (below, above)] for v in (xp, fp))
    between = t.select(t.eq(x, x0), y0, (y1 - y0) / (x1 - x0) * (x - x0) + y0)
    result = t.select(found < 0, left, t.select(t.eq(found, last) & (x > x0), right, between))
    t.give_up_if(floats.is_nan(t, result) | floats.is_nan(t, x0))
    return result


@routine(np.interp)
def interp(
    t: Translator, x: Value, xp: Value, fp: Value, left: Value = NONE, right: Value = NONE
) -> Value:
    xp, fp = (core.converted(t, v, FLOAT64) for v in (_sorted(t, xp), numbers_of(t, fp)))
    count = core.length(xp)
    t.give_up_if(t.eq(count, 0) | t.ne(count, core.length(fp)))
    ends = [
        core.item_at(t, fp, index).operand
        if end.is_(NONE)
        else operands.operand_of(t, end, FLOAT64)
        for end, index in ((left, 0), (right, count - 1))
    ]
    return _for_each(t, operands.operand(t, x), FLOAT64, FLOAT64, _interpolated, xp, fp, *ends)
