"""The methods of a Series whose items depend on their neighbours."""

from __future__ import annotations

import math
import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, wrap
from polars_gpu_udf.compiler.libraries.polars import arithmetic
from polars_gpu_udf.compiler.libraries.polars.operands import method, result_dtype, scalar
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, INT64, UINT32, UINT64, Item
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const

_ONE, _IGNORE, _LINEAR = const(1), const("ignore"), const("linear")


@method()
def shift(t: Translator, s: Value, n: Value = _ONE, *, fill_value: Value = NONE) -> Value:
    filler = Item(elements.zero(core.dtype_of(s)), False)
    if not fill_value.is_(NONE):
        dtype = result_dtype(t, lambda s, x: s.shift(fill_value=x), s, fill_value)
        s, filler = core.converted(t, s, dtype), scalar(t, fill_value, dtype)

    def item(t: Translator, index: Operand, s: Value, by: Operand, *filler: Operand) -> Item:
        inside = (index >= by) & (index - by < core.length(s))
        found = core.item_at(t, s, t.select(inside, index - by, index))
        return Item(*(t.select(inside, a, b) for a, b in zip(found, filler, strict=True)))

    result = core.indexed(t, s.cls, core.dtype_of(s), core.length(s), item, s, whole(t, n), *filler)
    chunks = core.Adding.IN_TURN if fill_value.is_(NONE) else core.Adding.UNKNOWN
    return core.noting(result, adding=max(chunks, core.kind_of(s).adding))


@method(takes="iufO")
def diff(t: Translator, s: Value, n: Value = _ONE, null_behavior: Value = _IGNORE) -> Value:
    if core.dtype_of(s) == UINT64:
        raise Unsupported("`Series.diff` for the dtype UInt64")
    if not elements.is_temporal(core.dtype_of(s)):
        s = core.converted(t, s, result_dtype(t, pl.Series.diff, s))
    result = arithmetic.binary(t, op.sub, s, shift(t, s, n))
    if option(null_behavior, "null_behavior", "ignore", "drop") == "ignore":
        return result
    by = whole(t, n)
    left = core.length(s) - t.select(by < 0, -by, by)
    t.give_up_if(left < 0)
    return core.view(result, t.select(by < 0, 0, by), left)


@method(takes="iuf")
def pct_change(t: Translator, s: Value, n: Value = _ONE) -> Value:
    s = core.converted(t, s, result_dtype(t, pl.Series.pct_change, s))
    return arithmetic.binary(t, op.truediv, diff(t, s, n), shift(t, s, n))


def _cumulative(name: str, takes: str) -> Callable[[Callable[..., Value]], Any]:
    """Register `run(t, series)`, which gets the items in their result's dtype."""

    def register(run: Callable[..., Value]) -> None:
        @method(name, takes=takes)
        def cumulate(t: Translator, s: Value, *, reverse: Value = FALSE) -> Value:
            s = core.converted(t, s, result_dtype(t, getattr(pl.Series, name), s))
            return (
                core.backwards(run(t, core.backwards(s)))
                if option(reverse, "reverse")
                else run(t, s)
            )

    return register


@_cumulative("cum_sum", "biuf")
def _sums(t: Translator, s: Value) -> Value:
    dtype = core.dtype_of(s)
    wide = core.converted(t, s, FLOAT64 if dtype.kind == "f" else dtype)
    return core.converted(t, folds.running(t, wide, op.add, elements.zero(dtype)), dtype)


@_cumulative("cum_prod", "biuf")
def _products(t: Translator, s: Value) -> Value:
    return folds.running(t, s, op.mul, elements.one(core.dtype_of(s)))


def _extremes(t: Translator, s: Value, beats: Operator) -> Value:
    dtype = core.dtype_of(s)

    def step(t: Translator, best: Operand, x: Operand) -> Operand:
        t.give_up_if(elements.are_opposite_zeros(t, dtype, best, x))
        wins = elements.is_nan(t, best, dtype) | elements.compare(t, beats, dtype, x, best)
        return t.select(wins, x, best)

    if dtype.kind == "f":
        return folds.scan(t, s, math.nan, step)
    limits = np.iinfo(dtype)
    return folds.scan(t, s, wrap(limits.min if beats is op.gt else limits.max), step)


_cumulative("cum_max", "iuf")(lambda t, s: _extremes(t, s, op.gt))
_cumulative("cum_min", "iuf")(lambda t, s: _extremes(t, s, op.lt))


@method()
def cum_count(t: Translator, s: Value) -> Value:
    present = core.combined(t, UINT32, lambda t, x: Item(t.widen(x.valid)), s)
    return core.noting(folds.running(t, present, op.add, 0), maybe_sorted=True)


def filled(t: Translator, s: Value, limit: Value = NONE, *, backward: bool = False) -> Value:
    """With each null replaced by the last item before it, if that is within the limit."""
    if backward:
        return core.backwards(filled(t, core.backwards(s), limit))
    dtype = core.dtype_of(s)
    if not limit.is_(NONE):
        t.give_up_if(((reach := whole(t, limit)) < 0) | (reach >= 2**32))
        every = selection.positions(t, pl.Series, core.length(s))
        places = core.combined(t, INT64, lambda t, at, x: Item(at.operand, x.valid), every, s)

        def near(t: Translator, x: Item, source: Item, at: Item, reach: Item) -> Item:
            return Item(x.operand, x.valid & (at.operand - source.operand <= reach.operand))

        reaches = core.repeated(t, pl.Series, INT64, core.length(s), Item(reach))
        return core.combined(t, dtype, near, filled(t, s), filled(t, places), every, reaches)
    latest = folds.scan(t, s, elements.zero(dtype), lambda t, _, x: x)
    result = core.combined(
        t, dtype, lambda t, x, n: Item(x.operand, n.operand > 0), latest, cum_count(t, s)
    )
    return core.noting(result, adding=core.Adding.USUAL)


method("forward_fill")(lambda t, s, limit=NONE: filled(t, s, limit))
method("backward_fill")(lambda t, s, limit=NONE: filled(t, s, limit, backward=True))


@method()
def rle_id(t: Translator, s: Value) -> Value:
    if isinstance(dtype := elements.physical(core.dtype_of(s)), elements.Objects):
        values.require_order(dtype)
    runs = folds.running(t, core.converted(t, selection.starts_of_runs(t, s), INT64), op.add, -1)
    return core.noting(core.converted(t, runs, UINT32), maybe_sorted=True)


@method(takes="iuf")
def interpolate(t: Translator, s: Value, method: Value = _LINEAR) -> Value:
    option(method, "method", "linear")
    dtype = result_dtype(t, pl.Series.interpolate, s)
    result = core.stored(t, core.converted(t, s, dtype))
    last, low = t.variable(-1), t.variable(0.0)

    def apply(operator: Operator, a: Operand, b: Operand) -> Operand:
        return elements.arithmetic(t, operator, dtype, a, b)

    def steps_to(index: Operand) -> Operand:
        return elements.fitted(t, t.call(p.to_float, index - last), dtype)

    def bridge(stop: Operand, high: Operand) -> None:
        def put(index: Operand) -> None:
            slope = apply(op.truediv, apply(op.sub, high, low), steps_to(stop))
            rise = apply(op.mul, steps_to(index), slope)
            core.put(t, result, index, Item(apply(op.add, low, rise)))

        core.repeat(t, t.select(last < 0, stop, last + 1), stop, put)
        t.assign(last, stop)
        t.assign(low, high)

    core.each(t, result, lambda index, x: t.when(x.valid, lambda: bridge(index, x.operand)))
    return result
