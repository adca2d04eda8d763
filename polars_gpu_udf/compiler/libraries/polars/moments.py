"""Variance, skew and kurtosis. Polars leaves the order of these sums to its compiler."""

from __future__ import annotations

import math

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars import variances
from polars_gpu_udf.compiler.libraries.polars.operands import method
from polars_gpu_udf.compiler.libraries.polars.reductions import statistic
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const

_ONE = const(1)
_LANES = 4  # as Polars' builds for x86 have, for fewer than sixteen items
_SPARE_BITS = 2**16 - 1  # nearly equal floats that lack these add up exactly, in any order


def _total(t: Translator, s: Value) -> Operand:
    adding, even = folds.Sum(t, s), core.length(s) & -_LANES
    a, b, c, d = adding.lanes(0, even, [0.0] * _LANES)
    return adding.in_turn(even, core.length(s), (a + c) + (b + d))


def _central_sums(t: Translator, s: Value, *powers: int) -> list[Operand]:
    """The number of items, then the sums of the squares and other powers of their deviations."""
    s = core.converted(t, s, FLOAT64)
    count, total = folds.count_valid(t, s), _total(t, s)
    weight = t.call(p.to_float, count)
    centre = core.repeated(t, s.cls, FLOAT64, core.length(s), elements.Item(total / weight))

    def summed(power: int) -> Operand:
        return _total(
            t,
            core.mapped(
                t, FLOAT64, lambda t, x, mid: math.prod([x - mid] * power, start=1.0), s, centre
            ),
        )

    def check() -> Value:
        bits = folds.fold(t, s, 0, lambda so_far, x: so_far | t.call(p.float_bits, x))
        t.give_up_if(t.ne(bits & _SPARE_BITS, 0) | (count > _SPARE_BITS))
        return NONE

    # If the items barely differ, the last bit of their mean decides the answer.
    squares = summed(2)
    t.choose(
        (squares * weight < total * total * 1e-14) & (count > (0 if powers else 3)),
        check,
        lambda: NONE,
    )
    t.give_up_if(t.not_(floats.is_finite(t, squares)) & floats.is_finite(t, total))
    return [weight, squares, *map(summed, powers)]


def _variance(t: Translator, s: Value, ddof: Value) -> tuple[Operand, Operand]:
    """Whether it has one, and the variance."""
    lost = t.call(p.to_float, whole(t, ddof))
    t.give_up_if((lost < 0.0) | (lost > 255.0))
    exact = None if t.options.gpu else variances.deviations(t, s)
    if exact is None:
        t.outputs.inexact.add("this variance of a Series")
    weight, squares = exact or _central_sums(t, s)
    return weight > lost, squares / (weight - lost)


@method(takes="biuf")
def var(t: Translator, s: Value, ddof: Value = _ONE) -> Value:
    return statistic(t, s, *_variance(t, s, ddof))


@method(takes="biuf")
def std(t: Translator, s: Value, ddof: Value = _ONE) -> Value:
    exists, variance = _variance(t, s, ddof)
    return statistic(t, s, exists, t.call(p.sqrt, variance))


def _standardised(t: Translator, s: Value, power: int) -> tuple[Operand, Operand]:
    t.outputs.inexact.add("`Series.skew`" if power == 3 else "`Series.kurtosis`")
    weight, squares, higher = _central_sums(t, s, power)
    spread = squares / weight
    t.give_up_if((spread > 0.0) & (spread < 1e-100))
    return weight, higher / weight / (spread * (t.call(p.sqrt, spread) if power == 3 else spread))


@method(takes="iuf")
def skew(t: Translator, s: Value, *, bias: Value = TRUE) -> Value:
    n, result = _standardised(t, s, 3)
    if option(bias, "bias"):
        return values.optional(t, n > 0.0, lambda: kinds.real(result))
    correction = t.call(p.sqrt, n * (n - 1.0)) / (n - 2.0)
    return values.optional(t, n > 2.0, lambda: kinds.real(correction * result))


@method(takes="iuf")
def kurtosis(t: Translator, s: Value, *, fisher: Value = TRUE, bias: Value = TRUE) -> Value:
    (n, result), is_biased = _standardised(t, s, 4), option(bias, "bias")
    if not is_biased:
        result = (n - 1.0) / (n - 2.0) * ((n + 1.0) * result - 3.0 * (n - 1.0)) / (n - 3.0) + 3.0
    result -= 3.0 * option(fisher, "fisher")
    return values.optional(t, n > (0.0 if is_biased else 3.0), lambda: kinds.real(result))
