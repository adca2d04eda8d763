"""The methods of a Series that give a value for each window of its items."""

from __future__ import annotations

import math
import operator as op
from collections.abc import Callable

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Var
from polars_gpu_udf.compiler.libraries.polars.operands import method, result_dtype
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, folds
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, Dtype, Item
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value

# From each window's start and stop in turn, to its value and how many of its items are not null
Slide = Callable[[Operand, Operand], tuple[Operand, Operand]]


def _register(name: str, takes: str, begin: Callable[[Translator, Value], Slide]) -> None:
    @method(name, takes=takes)
    def roll(
        t: Translator,
        s: Value,
        window_size: Value,
        *,
        min_samples: Value = NONE,
        center: Value = FALSE,
    ) -> Value:
        size, count = whole(t, window_size), core.length(s)
        fewest = size if min_samples.is_(NONE) else whole(t, min_samples)
        t.give_up_if((fewest < 1) | (fewest > size))
        ahead = size + 1 >> 1 if option(center, "center") else 1
        dtype = result_dtype(t, lambda s: getattr(s, name)(1), s)
        slide = begin(t, core.converted(t, s, dtype))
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
    def slide(start: Operand, stop: Operand) -> tuple[Operand, Operand]:
        window = core.view(s, start, stop - start)
        best = folds.extreme(t, window, beats)
        t.give_up_if(best.is_either_zero)
        has_nan = core.dtype_of(s).kind == "f" and best.first_nan >= 0
        return t.select(has_nan, math.nan, best.operand), folds.count_valid(t, window)

    return slide


_register("rolling_sum", "biuf", lambda t, s: _sums(t, s, core.dtype_of(s)))
_register("rolling_mean", "biuf", _means)
_register("rolling_min", "iuf", lambda t, s: _extremes(t, s, op.lt))
_register("rolling_max", "iuf", lambda t, s: _extremes(t, s, op.gt))
