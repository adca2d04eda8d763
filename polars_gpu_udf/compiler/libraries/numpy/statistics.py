"""Medians, percentiles and other statistics of an array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import operands, reductions, signals, sorts, ufuncs
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python, routine
from polars_gpu_udf.compiler.libraries.numpy.operands import scalar
from polars_gpu_udf.compiler.libraries.numpy.reductions import reduction
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT32, FLOAT64, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const

_LINEAR = const("linear")


def _without_nan(t: Translator, a: Value) -> Value:
    is_number = ufuncs.apply(t, np.invert, ufuncs.apply(t, np.isnan, a))
    return selection.filtered(t, a, is_number)


def _or_nan(t: Translator, ranked: Value, operand: Operand) -> Operand:
    """A NaN, which is sorted last, spoils the result."""
    dtype, last = core.dtype_of(ranked), core.item_at(t, ranked, core.length(ranked) - 1).operand
    return t.select(elements.is_nan(t, last, dtype), last, operand)


@reduction(np.median, series=True)
def median(t: Translator, a: Value) -> Value:
    count, own = core.length(a), core.dtype_of(a)
    t.give_up_if(t.eq(count, 0))
    dtype = FLOAT32 if own == FLOAT32 else FLOAT64
    low, high = (
        elements.cast(t, x, own, dtype) for x in selection.ranked_pair(t, a, count - 1 >> 1)
    )
    middle = elements.fitted(t, elements.fitted(t, low + high, dtype) / 2.0, dtype)
    has_nan = folds.fold(
        t, a, False, lambda seen, x: t.select(elements.is_nan(t, x, own), True, seen)
    )
    return scalar(t, t.select(has_nan, math.nan, t.select(t.eq(count & 1, 1), low, middle)), dtype)


reduction(np.nanmedian, series=True)(lambda t, a: median(t, _without_nan(t, a)))


def _quantile(t: Translator, how: str, result: Dtype, ranked: Value, q: Operand) -> Operand:
    dtype, last, read = core.dtype_of(ranked), core.length(ranked) - 1, core.reader(t, ranked)
    place = t.call(p.to_float, last) * q
    if rounding := {"lower": p.floor, "higher": p.ceil, "nearest": p.rint}.get(how):
        return _or_nan(t, ranked, read(t.call(p.to_int, t.call(rounding, place))).operand)
    below = t.call(p.to_int, place)
    a, b = read(below).operand, read(t.select(below < last, below + 1, last)).operand
    part = place - t.call(p.floor, place)
    part = t.select(part > 0.0, 0.5, 0.0) if how == "midpoint" else part
    gap = elements.cast(t, elements.fitted(t, b - a, dtype), dtype, result)
    a, b = (elements.cast(t, x, dtype, result) for x in (a, b))
    # At the very end NumPy's weight is another, which shows only in the sign of a zero.
    t.give_up_if(t.eq(below, last) & t.eq(a, 0.0) & (t.call(p.float_bits, a) < 0))
    up, down = (
        elements.fitted(t, gap * elements.fitted(t, w, result), result) for w in (part, 1.0 - part)
    )
    return _or_nan(t, ranked, elements.fitted(t, t.select(part >= 0.5, b - down, a + up), result))


def _register_quantiles(name: str, whole: float) -> None:
    real = getattr(np, name)

    def of_vector(t: Translator, a: Value, q: Value, how: str) -> Value:
        dtype, is_one = core.dtype_of(a), operands.is_number(q)
        fractions = operands.array_of(t, kinds.pack(q) if is_one else q)
        if dtype == BOOL or core.dtype_of(fractions) not in (FLOAT64, elements.INT64):
            raise Unsupported(f"`numpy.{name}` of these dtypes")
        sample = q.actual(1) if is_one else np.ones(1, core.dtype_of(fractions))
        result = real(np.ones(2, dtype), sample, method=how).dtype
        if dtype == FLOAT32 and np.lib.NumpyVersion(np.__version__) < "2.4.0":
            raise Unsupported(f"`numpy.{name}` of `float32` in this NumPy")
        if whole == 1 and core.dtype_of(fractions).kind == "i":
            raise Unsupported(f"`numpy.{name}` at an integer", advice="pass a float")
        fractions = ufuncs.apply(t, np.divide, fractions, const(whole))
        core.each(
            t, fractions, lambda _, x: t.give_up_if(t.not_((x.operand >= 0.0) & (x.operand <= 1.0)))
        )
        ranked = sorts.in_order(t, _without_nan(t, a) if "nan" in name else a)
        selection.require_plain_zeros(t, ranked)
        t.give_up_if(t.eq(core.length(ranked), 0))

        def item(t: Translator, index: Operand, ranked: Value, fractions: Value) -> Item:
            return Item(
                _quantile(t, how, result, ranked, core.item_at(t, fractions, index).operand)
            )

        if is_one:
            return scalar(t, item(t, 0, ranked, fractions).operand, result)
        return core.indexed(t, np.ndarray, result, core.length(fractions), item, ranked, fractions)

    @routine(real)
    def quantiles(
        t: Translator,
        a: Value,
        q: Value,
        axis: Value = NONE,
        *,
        method: Value = _LINEAR,
        keepdims: Value = FALSE,
    ) -> Value:
        how = values.option(method, "method", "linear", "lower", "higher", "nearest", "midpoint")
        t.give_up_if(q.cls is pl.Series)
        a = a if operands.is_number(q) else operands.array_of(t, a)
        return reductions.along(t, a, axis, keepdims, lambda vector: of_vector(t, vector, q, how))


for _prefix in "", "nan":
    _register_quantiles(f"{_prefix}percentile", 100.0)
    _register_quantiles(f"{_prefix}quantile", 1.0)


@routine(np.average)
def average(t: Translator, a: Value, axis: Value = NONE, weights: Value = NONE) -> Value:
    operands.one_axis(axis)
    a = operands.numbers_of(t, a)
    t.give_up_if(t.eq(core.length(a), 0))
    if weights.is_(NONE):
        return signals.of_result(t, reductions.mean(t, a))
    weights = operands.numbers_of(t, weights)
    t.give_up_if(t.ne(core.length(a), core.length(weights)))
    dtype = operands.promoted(a, weights) if core.dtype_of(a).kind == "f" else FLOAT64
    a, weights = (core.converted(t, vector, dtype) for vector in (a, weights))
    scale = reductions.total(t, weights)
    t.throw_if(t.eq(scale, 0.0), ZeroDivisionError)
    weighted = reductions.total(t, ufuncs.apply(t, np.multiply, a, weights))
    signals.of_result(t, kinds.real(scale))
    return signals.of_result(t, scalar(t, elements.fitted(t, weighted / scale, dtype), dtype))


@in_python(np.bincount)
def bincount(x: Any, /, *, minlength: Any = 0) -> Any:
    x = np.asarray(x)
    if minlength < 0 or not len(x) or x.min() < 0 or isinstance(x[0], np.uint64):
        kernel.give_up()
    counts = np.zeros(max(int(x.max()) + 1, minlength), int)
    for value in x:
        counts[value] += 1
    return counts


@in_python(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None) -> Any:
    a = np.asarray(a)
    is_bounded = range is not None or not isinstance(bins, int)
    takes_any = is_bounded and isinstance(a[:0].sum(), np.float64)
    if isinstance(a[:0].sum(), np.float32) or not (takes_any or (np.abs(a * 1.0) < 2.0**53).all()):
        kernel.give_up()
    if isinstance(bins, int):
        if range is None and not len(a):
            kernel.give_up()
        low, high = (a.min(), a.max()) if range is None else range
        low, high = (low - 0.5, high + 0.5) if low == high else (low * 1.0, high * 1.0)
        edges = np.linspace(low, high, bins + 1)
    else:
        edges = np.asarray(bins)
    if len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        kernel.give_up()
    counts = np.zeros(len(edges) - 1, int)
    for value, place in zip(a, np.searchsorted(edges, a, side="right")):  # noqa: B905
        if edges[0] <= value <= edges[-1]:
            counts[min(place, len(counts)) - 1] += 1
    return counts, edges
