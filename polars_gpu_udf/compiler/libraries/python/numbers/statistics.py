"""`statistics`. Its means and spreads are exact fractions, rounded once."""

from __future__ import annotations

import functools
import math
import statistics
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import exact_sums
from polars_gpu_udf.compiler.runtime.arithmetic.numbers import EXACT
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, describe

FROM_BYTECODE = tuple(
    f"statistics:{name}"
    for name in (
        *("median_low", "median_high", "median_grouped", "mode", "multimode", "quantiles"),
        *("covariance", "correlation", "linear_regression", "NormalDist"),
    )
)


@function(statistics.fmean, inlined=True)
def fmean(data: Any) -> Any:
    data = list(data)
    return math.fsum(data) / len(data) if data else kernel.give_up()


@function(statistics.geometric_mean, inlined=True)
def geometric_mean(data: Any) -> Any:
    return math.exp(fmean(math.log(x) if x > 0 else kernel.give_up() for x in data))


@function(statistics.median, inlined=True)
def median(data: Any) -> Any:
    data = sorted(data)
    if not data:
        kernel.give_up()
    middle = len(data) // 2
    return data[middle] if len(data) % 2 else (data[middle - 1] + data[middle]) / 2


# Exact ones


def _number(t: Translator, value: Operand | None = None) -> Operand:
    number = t.allocate(exact_sums.SIZE, aligned=True)
    t.call(p.store, number, 0)
    if value is not None:
        t.call(exact_sums.add, number, t.call(p.to_float, value))
    return number


class _Sums:
    """Goes through the data. `is_whole` says whether all are integers."""

    def __init__(self, t: Translator, data: Value, *, squared: bool = False) -> None:
        self.t, self.total, self.squares = t, _number(t), _number(t) if squared else None
        self.count, self.is_whole, self.has_integers = t.variable(0), t.variable(True), False
        with t.errors_give_up():
            iteration.iterate(t, data, lambda item: t.cases(self._take, item))

    def _take(self, item: Value) -> Value:
        t = self.t
        if item.is_(NONE):
            t.give_up(raises=True)
        if item.actual not in (bool, int, float):
            raise Unsupported(f"`statistics` of {describe(item)} objects")
        if item.actual is float:
            t.assign(self.is_whole, False)
        else:
            self.has_integers = True
            t.give_up_if(integers.outside(t, integers.of(t, item), -EXACT, EXACT))
        x = floats.of(t, item)
        t.give_up_if(t.not_(t.call(exact_sums.is_safe, x)))
        t.call(exact_sums.add, self.total, x)
        if self.squares is not None:
            t.call(exact_sums.add_product, self.squares, x, x)
        t.assign(self.count, self.count + 1)
        return NONE

    def quotient(self, numerator: Operand, denominator: Operand) -> Value:
        """Of integers it is an integer if it can be."""
        t = self.t
        x, is_exact = t.call(exact_sums.quotient, numerator, denominator)
        is_whole = self.has_integers and self.is_whole
        t.give_up_if(floats.is_nan(t, x) | (is_whole & (floats.magnitude(t, x) >= float(EXACT))))
        return t.choose(
            is_whole & is_exact & t.eq(t.call(p.trunc, x), x),
            lambda: kinds.integer(t.call(p.to_int, x)),
            lambda: kinds.real(x),
        )


@function(statistics.mean)
def mean(t: Translator, data: Value) -> Value:
    sums = _Sums(t, data)
    t.give_up_if(sums.count < 1)
    return sums.quotient(sums.total, _number(t, sums.count))


@function(statistics.harmonic_mean, inlined=True)
def harmonic_mean(data: Any) -> Any:
    items = [x if x > 0 else kernel.give_up() for x in data]
    if len(items) < 2:  # it indexes the data
        return items[0] if items and isinstance(data, (list, tuple)) else kernel.give_up()
    return inverse_mean(1 / x for x in items)


@operation()
def inverse_mean(t: Translator, data: Value, /) -> Value:
    sums = _Sums(t, data)
    return sums.quotient(_number(t, sums.count), sums.total)


def _squared_distances(data: Any, centre: Any) -> Any:
    return ((x - centre) * (x - centre) for x in data)


def _spread(lost: int, is_root: bool, t: Translator, data: Value, centre: Value) -> Value:
    """The variance with so many degrees of freedom lost, or its root."""
    if centre.is_(NONE):
        sums, numerator = _Sums(t, data, squared=True), _number(t)
        count = t.call(p.to_float, sums.count)
        assert sums.squares is not None
        t.call(exact_sums.spread, numerator, sums.total, sums.squares, count)
        divisor = sums.count * (sums.count - lost)
    else:
        sums = _Sums(t, dispatch.invoke(t, _squared_distances, data, centre))
        numerator, divisor = sums.total, sums.count - lost
    t.give_up_if((sums.count <= lost) | (sums.count >= 2**26))
    if not is_root:
        return sums.quotient(numerator, _number(t, divisor))
    root = t.call(exact_sums.root, numerator, t.call(p.to_float, divisor), _number(t))
    t.give_up_if(floats.is_nan(t, root))
    return kinds.real(root)


def _of_sample(is_root: bool, t: Translator, data: Value, xbar: Value = NONE) -> Value:
    return _spread(1, is_root, t, data, xbar)


def _of_population(is_root: bool, t: Translator, data: Value, mu: Value = NONE) -> Value:
    return _spread(0, is_root, t, data, mu)


function(statistics.variance)(functools.partial(_of_sample, False))
function(statistics.stdev)(functools.partial(_of_sample, True))
function(statistics.pvariance)(functools.partial(_of_population, False))
function(statistics.pstdev)(functools.partial(_of_population, True))
