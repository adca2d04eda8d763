"""The methods of a Series that give a value for each window of its items."""

from __future__ import annotations

import inspect
import math
import operator as op
from collections.abc import Callable

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Var
from polars_gpu_udf.compiler.libraries.polars import variances
from polars_gpu_udf.compiler.libraries.polars.operands import method, result_dtype
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, selection
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, INT64, Dtype, Item
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value

# From each window's start and stop in turn, to its value and how many of its items are not null.
# A window that has no value has none of those.
Slide = Callable[[Operand, Operand], tuple[Operand, Operand]]
_LONGEST_MEDIAN = 64


def _register(name: str, takes: str, begin: Callable[..., Slide]) -> None:
    @method(name, takes=takes)
    def roll(
        t: Translator,
        s: Value,
        window_size: Value,
        *,
        min_samples: Value = NONE,
        center: Value = FALSE,
        **options: Value,
    ) -> Value:
        size, count = whole(t, window_size), core.length(s)
        fewest = size if min_samples.is_(NONE) else whole(t, min_samples)
        t.give_up_if((fewest < 1) | (fewest > size))
        ahead = size + 1 >> 1 if option(center, "center") else 1
        dtype = result_dtype(t, lambda s: getattr(s, name)(1), s)
        if not options.keys() <= set(inspect.signature(begin).parameters) - {"t", "s"}:
            raise Unsupported(f"calling `Series.{name}` with these arguments", Reason.CALL_OPTIONS)
        slide = begin(t, core.converted(t, s, dtype), **options)
        result = core.allocate(t, pl.Series, dtype, count)

        def step(index: Operand) -> None:
            start, stop = index + ahead - size, index + ahead
            operand, present = slide(
                t.select(start < 0, 0, start), t.select(stop > count, count, stop)
            )
            core.put(t, result, index, Item(operand, present >= fewest))

        t.count_iteration(count)
        core.repeat(t, 0, count, step)
        return result


def _sums(t: Translator, s: Value, dtype: Dtype) -> Slide:
    """Polars keeps one total, and a rounding error each for the items that leave and that enter."""
    read, zero = core.reader(t, s), elements.zero(dtype)
    first, last, present, rising, falling = (t.variable(0) for _ in range(5))
    total, of_leaving, of_entering = (t.variable(zero) for _ in range(3))

    def minus(a: Operand, b: Operand) -> Operand:
        return elements.arithmetic(t, op.sub, dtype, a, b)

    def account(index: Operand, sign: int, error: Var) -> None:
        x, counts = read(index)
        t.assign(present, present + sign * t.widen(counts))
        if dtype.kind == "f":  # infinities are only counted, and a NaN as one of each sign
            for tally, is_short in (rising, x < math.inf), (falling, x > -math.inf):
                t.assign(tally, tally + sign * t.widen(counts & t.not_(is_short)))
            counts &= floats.is_finite(t, x)
        change = minus(x if sign > 0 else minus(zero, x), error)
        after = elements.arithmetic(t, op.add, dtype, total, change)
        t.assign(error, t.select(counts, minus(minus(after, total), change), error))
        t.assign(total, t.select(counts, after, total))

    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        core.repeat(t, first, start, lambda index: account(index, -1, of_leaving))
        for variable in total, of_leaving, of_entering:
            t.assign(variable, t.select(start < last, variable, zero))
        core.repeat(t, last, stop, lambda index: account(index, 1, of_entering))
        t.assign(first, start)
        t.assign(last, stop)
        if dtype.kind != "f":
            return total, present
        beyond = t.select(rising > 0, math.inf, 0.0) - t.select(falling > 0, math.inf, 0.0)
        return t.select(rising + falling > 0, beyond, total), present

    return slide


def _means(t: Translator, s: Value) -> Slide:
    sums, dtype = _sums(t, s, FLOAT64), core.dtype_of(s)

    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        total, present = sums(start, stop)
        a, b = (elements.fitted(t, x, dtype) for x in (total, t.call(p.to_float, present)))
        return elements.arithmetic(t, op.truediv, dtype, a, b), present

    return slide


def _extremes(t: Translator, s: Value, beats: Operator) -> Slide:
    """A queue holds the items that may yet be the best, and their positions. The first one is."""
    read, dtype = core.reader(t, s), core.dtype_of(s)
    items, places = (core.allocate(t, np.ndarray, x, core.length(s)) for x in (dtype, INT64))
    first, last, present, head, tail = (t.variable(0) for _ in range(5))
    last_nan = t.variable(-1)

    def at(vector: Value, index: Operand) -> Operand:
        return core.item_at(t, vector, t.select(head < tail, index, 0)).operand

    def push(index: Operand, x: Operand) -> None:
        def is_beaten() -> Var:
            other = at(items, tail - 1)
            t.give_up_if((head < tail) & elements.are_opposite_zeros(t, dtype, x, other))
            return (head < tail) & t.not_(elements.compare(t, beats, dtype, other, x))

        core.repeat_while(t, is_beaten, lambda: t.assign(tail, tail - 1))
        core.put(t, items, tail, Item(x))
        core.put(t, places, tail, Item(index))
        t.assign(tail, tail + 1)

    def enter(index: Operand) -> None:
        x, valid = read(index)
        is_nan = valid & elements.is_nan(t, x, dtype)
        t.assign(present, present + t.widen(valid))
        t.assign(last_nan, t.select(is_nan, index, last_nan))
        t.when(t.variable(valid & t.not_(is_nan)), lambda: push(index, x))

    def leave(index: Operand) -> None:
        t.assign(present, present - t.widen(read(index).valid))
        t.assign(head, head + t.widen((head < tail) & t.eq(at(places, head), index)))

    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        core.repeat(t, first, start, leave)
        core.repeat(t, last, stop, enter)
        t.assign(first, start)
        t.assign(last, stop)
        return t.select(dtype.kind == "f" and last_nan >= start, math.nan, at(items, head)), present

    return slide


def _medians(t: Translator, s: Value) -> Slide:
    """Polars keeps a window sorted, which is the faster way for a long one."""
    dtype = core.dtype_of(s)
    core.each(t, s, lambda _, x: t.give_up_if(x.valid & t.not_(floats.is_finite(t, x.operand))))

    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        t.give_up_if(stop - start > _LONGEST_MEDIAN)
        window, middle = core.view(s, start, stop - start), t.variable(0.0)
        present = t.variable(folds.count_valid(t, window))

        def find() -> None:
            low, high = selection.ranked_pair(t, window, present - 1 >> 1)
            half = elements.fitted(t, 0.5 * elements.fitted(t, high - low, dtype), dtype)
            t.assign(
                middle, t.select(t.eq(present & 1, 1), low, elements.fitted(t, half + low, dtype))
            )

        t.when(present > 0, find)
        return middle, present

    return slide


_register("rolling_sum", "biuf", lambda t, s: _sums(t, s, core.dtype_of(s)))
_register("rolling_mean", "biuf", _means)
_register("rolling_median", "iuf", _medians)
_register("rolling_var", "iuf", variances.rolling)
_register("rolling_std", "iuf", variances.rolling_deviations)
_register("rolling_min", "iuf", lambda t, s: _extremes(t, s, op.lt))
_register("rolling_max", "iuf", lambda t, s: _extremes(t, s, op.gt))
