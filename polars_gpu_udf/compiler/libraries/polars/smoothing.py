"""Exponentially weighted means and variances of a Series, with Polars' roundings."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, known_answers
from polars_gpu_udf.compiler.libraries.polars.operands import method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Value, const

_ONE = const(1)


def _rate(com: Any, span: Any, half_life: Any, alpha: Any) -> Any:
    if (com is not None) + (span is not None) + (half_life is not None) + (alpha is not None) != 1:
        kernel.give_up()
    if com is not None:
        alpha = 1.0 / (1.0 + com) if com >= 0 else 0.0
    elif span is not None:
        alpha = 2.0 / (span + 1.0) if span >= 1 else 0.0
    elif half_life is not None:
        alpha = 1.0 - math.exp(-math.log(2.0) / half_life) if half_life > 0 else 0.0
    return float(alpha) if alpha is not None and 0 < alpha <= 1 else kernel.give_up()


def _means(s: Any, alpha: Any, adjust: Any, least: Any, ignore_nulls: Any) -> Any:
    share, mean, weight, count = 1.0 if adjust else alpha, 0.0, 0.0, 0
    results = []
    for x in s:
        if x is not None or not ignore_nulls:
            weight *= 1.0 - alpha
        if x is not None:
            mean = mean + (x - mean) * (share / (weight + share)) if count else x
            weight, count = weight + 1.0 if adjust else 1.0, count + 1
        results.append(mean if x is not None and count >= least else None)
    return results


def _variances(s: Any, alpha: Any, adjust: Any, least: Any, ignore_nulls: Any, bias: Any) -> Any:
    """`pairs` sums the products of two different items' weights, to take the bias away."""
    share, fading, count = 1.0 if adjust else alpha, 1.0 - alpha, 0
    mean = spread = weight = pairs = 0.0
    results: list[Any] = []
    for x in s:
        if x is not None or not ignore_nulls:
            weight, pairs = weight * fading, pairs * (fading * fading)
        if x is not None and not count:
            mean, weight = x, 1.0
        elif x is not None:
            whole = weight + share
            centre = mean + (x - mean) * (share / whole)
            earlier = weight * (spread + (mean - centre) * (mean - centre))
            spread = (earlier + share * (x - centre) * (x - centre)) / whole
            mean, weight, pairs = centre, whole, pairs + 2.0 * weight * share
            if not adjust:
                weight, pairs = 1.0, pairs / (whole * whole)
        count += x is not None
        if x is None or count < least or not (bias or pairs > 0.0):
            results.append(None)
        else:
            results.append(spread if bias else weight * weight / pairs * spread)
    return results


@functools.cache
def _has_usual_variances() -> bool:
    s = pl.Series([None if n % 7 == 3 else math.sin(n) for n in range(40)])
    return all(
        s.ewm_var(alpha=0.3, adjust=adjust).to_list() == _variances(s, 0.3, adjust, 1, False, False)
        for adjust in (False, True)
    )


def _weighted(
    t: Translator,
    run: Callable[..., Any],
    s: Value,
    *extra: Value,
    com: Value = NONE,
    span: Value = NONE,
    half_life: Value = NONE,
    alpha: Value = NONE,
    adjust: Value = TRUE,
    min_samples: Value = _ONE,
    ignore_nulls: Value = FALSE,
    **others: Value,
) -> Value:
    if core.dtype_of(s) == elements.FLOAT32 or others:
        raise Unsupported("exponential weights for Float32, or with these options,")
    values.option(adjust, "adjust")
    values.option(ignore_nulls, "ignore_nulls")
    t.give_up_if((least := values.whole(t, min_samples)) < 0)
    rate = dispatch.invoke(t, _rate, com, span, half_life, alpha)
    options = rate, adjust, kinds.integer(least), ignore_nulls, *extra
    items = dispatch.invoke(t, run, core.converted(t, s, FLOAT64), *options)
    return values.of_iterable(t, pl.Series, FLOAT64, items)


@method(takes="iuf")
def ewm_mean(t: Translator, s: Value, **options: Value) -> Value:
    return _weighted(t, _means, s, **options)


@method(takes="iuf")
def ewm_var(t: Translator, s: Value, *, bias: Value = FALSE, **options: Value) -> Value:
    values.option(bias, "bias")
    known_answers.require(t, "polars", _has_usual_variances)
    return _weighted(t, _variances, s, bias, **options)


@method(takes="iuf")
def ewm_std(t: Translator, s: Value, **options: Value) -> Value:
    return dispatch.method(t, ewm_var(t, s, **options), "sqrt")
