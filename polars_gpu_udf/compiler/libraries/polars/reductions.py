"""The methods of a Series that give one value."""

from __future__ import annotations

import math
import operator as op
from datetime import timedelta
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars import arithmetic, temporals
from polars_gpu_udf.compiler.libraries.polars.operands import SCALARS, method, series_of
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic.vectors import BLOCK
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT32, FLOAT64, INT64, UINT64
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const

_NEAREST = const("nearest")
_LANES = 16
_IN_CHUNKS = "a sum or product of a Series that has been shifted and filled"


def _nulls(t: Translator, s: Value) -> Operand:
    return core.length(s) - folds.count_valid(t, s)


method("count")(lambda t, s: kinds.size(folds.count_valid(t, s)))
method("null_count")(lambda t, s: kinds.size(_nulls(t, s)))
method("has_nulls")(lambda t, s: kinds.boolean(_nulls(t, s) > 0))


def _total(t: Translator, s: Value) -> Operand:
    """Polars adds the odd items at the start in turn, and whole blocks in lanes and pairs."""
    adding, count = folds.Sum(t, s), core.length(s)
    if core.kind_of(s).adding is core.Adding.UNKNOWN:
        t.outputs.inexact.add(_IN_CHUNKS)
    elif core.kind_of(s).adding:  # it adds each chunk by itself
        t.inexact_if(count >= BLOCK, "a long sum over a Series that has been shifted")

    def block(start: Operand, stop: Operand) -> Operand:
        lanes = adding.lanes(start, stop, [0.0] * _LANES)
        while half := len(lanes) // 2:
            lanes = list(map(adding.add, lanes[:half], lanes[half:]))
        return lanes[0]

    odd = count & (BLOCK - 1)
    rest = adding.in_turn(0, odd)
    return adding.add(adding.pairwise(odd, count, BLOCK, block), rest)


def _of_spans(t: Translator, s: Value, name: str) -> Value:
    """A statistic of durations, which Polars cuts off to whole units."""
    if (dtype := values.polars_dtype(t, core.dtype_of(s))) != pl.Duration("us"):
        raise Unsupported(f"`Series.{name}` for the dtype {dtype}")
    return dispatch.invoke(t, _as_span, dispatch.method(t, temporals.to_physical(t, s), name))


def _as_span(microseconds: Any) -> Any:
    return None if microseconds is None else timedelta(microseconds=int(microseconds))


@method("sum")
def sum_(t: Translator, s: Value) -> Value:
    if (dtype := core.dtype_of(s)).kind == "O":
        return _of_spans(t, s, "sum")
    if dtype.kind == "f":
        return kinds.real(_total(t, s))
    dtype = INT64 if dtype.itemsize < 4 else dtype
    return elements.number(t, folds.reduce(t, core.converted(t, s, dtype), op.add, 0), dtype)


@method(takes="biuf")
def product(t: Translator, s: Value) -> Value:
    dtype = core.dtype_of(s)
    dtype = dtype if dtype.kind == "f" or dtype == UINT64 else INT64
    if dtype.kind == "f" and core.kind_of(s).adding is core.Adding.UNKNOWN:
        t.outputs.inexact.add(_IN_CHUNKS)
    operand = folds.reduce(t, core.converted(t, s, dtype), op.mul, elements.one(dtype))
    return elements.number(t, operand, dtype)


@method(takes="iuf")
def dot(t: Translator, s: Value, other: Value) -> Value:
    other = series_of(t, other)
    if "f" in (core.dtype_of(s).kind, core.dtype_of(other).kind):
        return sum_(t, arithmetic.binary(t, op.mul, s, other))
    if not core.dtype_of(s) == core.dtype_of(other) == INT64:
        raise Unsupported("`Series.dot` of these integers")
    products = arithmetic.binary(t, op.mul, s, other)
    total = folds.reduce(t, products, op.add, 0)
    t.give_up_if((total > 2**53) | (total < -(2**53)))  # it goes through a float
    return kinds.integer(total)


special_method(pl.Series, "__matmul__")(lambda t, s, other: dispatch.method(t, s, "dot", other))


def statistic(t: Translator, s: Value, exists: Operand, operand: Operand) -> Value:
    """A statistic, with no more digits than the items have."""
    operand = t.call(p.to_single, operand) if core.dtype_of(s) == FLOAT32 else operand
    return values.optional(t, exists, lambda: kinds.real(operand))


@method()
def mean(t: Translator, s: Value) -> Value:
    if core.dtype_of(s).kind == "O":
        return _of_spans(t, s, "mean")
    count, total = folds.count_valid(t, s), _total(t, core.converted(t, s, FLOAT64))
    return statistic(t, s, count > 0, total / t.call(p.to_float, count))


@method(takes="iuf")
def quantile(t: Translator, s: Value, quantile: Value, interpolation: Value = _NEAREST) -> Value:
    how = option(interpolation, "interpolation", "nearest", "lower", "higher", "midpoint", "linear")
    if quantile.actual not in SCALARS[1:]:
        values.refuse(t, quantile, "a number")
    q, nulls = floats.of(t, quantile), _nulls(t, s)
    t.give_up_if(t.not_((q >= 0.0) & (q <= 1.0)))

    def find() -> Value:
        place = t.call(p.to_float, core.length(s) - nulls - 1) * q
        below, above = t.call(p.floor, place), t.call(p.ceil, place)
        pair = selection.ranked_pair(t, s, t.call(p.to_int, below))
        low, high = (elements.cast(t, x, core.dtype_of(s), FLOAT64) for x in pair)
        high = t.select(t.eq(below, above), low, high)
        between = (low + high) / 2.0 if how == "midpoint" else (place - below) * (high - low) + low
        chosen = {"lower": low, "higher": high, "nearest": t.select(place - below < 0.5, low, high)}
        operand = chosen.get(how, t.select(t.eq(low, high) | t.eq(below, above), low, between))
        return statistic(t, s, True, operand)

    return values.optional(t, nulls < core.length(s), find)


@method(takes="iufO")
def median(t: Translator, s: Value) -> Value:
    if core.dtype_of(s).kind == "O":
        return _of_spans(t, s, "median")
    return quantile(t, s, const(0.5), const("linear"))


def _register_extremes(name: str, beats: Operator) -> None:
    def extreme(t: Translator, s: Value, *, nan_wins: bool = False) -> Value:
        dtype = core.dtype_of(s)
        if dtype.kind == "O":
            order = selection.order(t, s, beats is op.gt, True)
            return dispatch.method(t, selection.taken(t, s, order), "first")
        best = folds.extreme(t, s, beats)
        t.give_up_if(best.is_either_zero)
        is_nan = dtype.kind == "f" and (best.first_nan >= 0) & (nan_wins | (best.position < 0))
        operand = t.select(is_nan, math.nan, best.operand)
        return values.python(t, elements.Item(operand, is_nan | (best.position >= 0)), dtype)

    def position(t: Translator, s: Value) -> Value:
        best = folds.extreme(t, s, beats)
        t.give_up_if((best.first_nan >= 0) | (core.kind_of(s).maybe_sorted and best.is_tied))
        return values.optional(t, best.position >= 0, lambda: kinds.size(best.position))

    method(name)(lambda t, s: extreme(t, s))
    method(f"nan_{name}", takes="iuf")(lambda t, s: extreme(t, s, nan_wins=True))
    method(f"arg_{name}", takes="iuf")(position)


_register_extremes("min", op.lt)
_register_extremes("max", op.gt)


def _register_test(name: str, operator: Operator, initial: bool) -> None:
    @method(name, takes="b")
    def test(t: Translator, s: Value, *, ignore_nulls: Value = TRUE) -> Value:
        result = folds.reduce(t, s, operator, initial)
        if option(ignore_nulls, "ignore_nulls"):
            return kinds.boolean(result)
        is_decided = (result ^ initial) | t.eq(_nulls(t, s), 0)
        return t.choose(is_decided, lambda: kinds.boolean(result), lambda: NONE)


_register_test("any", op.or_, False)
_register_test("all", op.and_, True)
