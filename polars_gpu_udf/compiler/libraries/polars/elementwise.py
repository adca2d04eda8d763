"""The methods of a Series that work on each item by itself."""

from __future__ import annotations

import math
import operator as op
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.ir.code import Operand, Part
from polars_gpu_udf.compiler.libraries.polars import conversions, temporals, windows
from polars_gpu_udf.compiler.libraries.polars.operands import (
    is_vector,
    method,
    result_dtype,
    scalar,
    series_of,
    stretched,
    without_nulls,
)
from polars_gpu_udf.compiler.libraries.python.numbers.math import functions as maths
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT64, Dtype, Item
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_FEW_TEXTS = 8
_ZERO, _E, _BOTH, _HALF_TO_EVEN = map(const, (0, math.e, "both", "half_to_even"))


def _as_floats(t: Translator, s: Value) -> Value:
    return s if core.dtype_of(s).kind == "f" else core.converted(t, s, FLOAT64)


def _in_c(t: Translator, name: str, dtype: Dtype, x: Operand) -> Part:
    """Polars calls the C library's function for the dtype. A GPU takes it in double precision."""
    if dtype == elements.FLOAT32 and not (t.options.gpu or hasattr(p, name)):
        return t.call(p.libm_single(name), x)
    return elements.fitted(t, maths.evaluate(t, name, x), dtype)


def _register_function(name: str, c_name: str) -> None:
    @method(name, takes="iuf")
    def apply(t: Translator, s: Value) -> Value:
        if name in ("floor", "ceil") and core.dtype_of(s).kind != "f":
            return s
        dtype = result_dtype(t, getattr(pl.Series, name), s)
        return core.mapped(
            t, dtype, lambda t, x: _in_c(t, c_name, dtype, x), core.converted(t, s, dtype)
        )


for _name in "sqrt", "exp", "log1p", "floor", "ceil", "sin", "cos", "tan", "sinh", "cosh", "tanh":
    _register_function(_name, _name)
for _name in "sin", "cos", "tan":
    _register_function(f"arc{_name}", f"a{_name}")


def _register_test(name: str, test: maths.Test) -> None:
    method(name, takes="iuf")(lambda t, s: core.mapped(t, BOOL, test, _as_floats(t, s)))


_register_test("is_nan", floats.is_nan)
_register_test("is_not_nan", lambda t, x: t.eq(x, x))
_register_test("is_finite", floats.is_finite)
_register_test("is_infinite", floats.is_infinite)


@method(takes="iuf")
def log(t: Translator, s: Value, base: Value = _E) -> Value:
    dtype = result_dtype(t, pl.Series.log, s, base)

    def logarithm(t: Translator, *operands: Operand) -> Operand:
        x, y = (_in_c(t, "log", dtype, operand) for operand in operands)
        return elements.fitted(t, x / y, dtype)

    if base is _E and dtype == FLOAT64:
        return core.mapped(
            t, dtype, lambda t, x: _in_c(t, "log", dtype, x), core.converted(t, s, dtype)
        )
    return core.mapped(t, dtype, logarithm, *(stretched(t, v, s, dtype) for v in (s, base)))


method("log10", takes="iuf")(lambda t, s: log(t, s, const(10.0)))


@method(takes="iuf")
def sign(t: Translator, s: Value) -> Value:
    dtype = core.dtype_of(s)
    return core.mapped(t, dtype, lambda t, x: elements.sign(t, dtype, x), s)


@method("round", takes="iuf")
def round_(t: Translator, s: Value, decimals: Value = _ZERO, mode: Value = _HALF_TO_EVEN) -> Value:
    scale = 10.0 ** option(decimals, "decimals", *range(23))
    option(mode, "mode", "half_to_even")
    dtype = core.dtype_of(s)

    def rounded(t: Translator, x: Operand) -> Operand:
        result = elements.fitted(t, t.call(p.rint, x * scale) / scale, dtype)
        return t.select(floats.is_finite(t, result), result, x)

    return core.mapped(t, dtype, rounded, s) if dtype.kind == "f" else s


@method(takes="iuf")
def clip(t: Translator, s: Value, lower_bound: Value = NONE, upper_bound: Value = NONE) -> Value:
    dtype, count = core.dtype_of(s), core.length(s)
    limits = []
    for relation, bound in (op.lt, lower_bound), (op.gt, upper_bound):
        if not bound.is_(NONE):
            result_dtype(t, pl.Series.clip, s, bound)
            limits.append((relation, scalar(t, bound, dtype).operand))
            t.give_up_if(elements.is_nan(t, limits[-1][1], dtype))
    if len(limits) == 2:
        t.give_up_if(elements.compare(t, op.gt, dtype, limits[0][1], limits[1][1]))

    def limited(s: Value, beyond: Any, limit: Operand) -> Value:
        def pick(t: Translator, x: Operand, y: Operand) -> Operand:
            return t.select(elements.compare(t, beyond, dtype, x, y), y, x)

        return core.mapped(t, dtype, pick, s, core.repeated(t, s.cls, dtype, count, Item(limit)))

    for relation, limit in limits:
        s = limited(s, relation, limit)
    return s


@method()
def is_between(
    t: Translator, s: Value, lower_bound: Value, upper_bound: Value, closed: Value = _BOTH
) -> Value:
    ends = option(closed, "closed", "both", "left", "right", "none")
    above = operators.compare(t, op.ge if ends in ("both", "left") else op.gt, s, lower_bound)
    below = operators.compare(t, op.le if ends in ("both", "right") else op.lt, s, upper_bound)
    return operators.binary(t, op.and_, above, below)


def _texts_among(s: Any, texts: Any) -> Any:
    if not texts or not all(isinstance(text, str) for text in texts):
        kernel.give_up()
    wanted = texts if len(texts) <= _FEW_TEXTS else set(texts)
    return [None if text is None else text in wanted for text in s]


@method(takes="iufO")
def is_in(t: Translator, s: Value, other: Value) -> Value:
    dtype = core.dtype_of(s)
    if other.cls not in (list, tuple, set, frozenset) or dtype == elements.FLOAT32:
        raise Unsupported("`is_in` with these arguments")
    if dtype.kind == "O" and values.polars_dtype(t, dtype) in (pl.String, pl.Categorical):
        return values.of_iterable(t, pl.Series, BOOL, dispatch.invoke(t, _texts_among, s, other))
    if dtype.kind == "O" or other.cls in (set, frozenset):
        raise Unsupported("`is_in` with these arguments")
    only = (float if dtype.kind == "f" else int,)
    return selection.is_among(t, s, values.of_iterable(t, pl.Series, dtype, other, only=only))


def _replaced(
    t: Translator, s: Value, filler: Value, name: str, where: Callable[..., Operand]
) -> Value:
    filler = series_of(t, filler) if is_vector(filler) else filler
    if core.dtype_of(s).kind == "O":
        s, filler = conversions.alike(t, [s, temporals.operand(t, filler, s)])
        dtype = core.dtype_of(s)
    else:
        sample = const(1.0) if filler.is_(NONE) else filler
        dtype = result_dtype(t, getattr(pl.Series, name), s, sample)

    def item(t: Translator, x: Item, y: Item) -> Item:
        replaces = where(t, x)
        return Item(t.select(replaces, y.operand, x.operand), t.select(replaces, y.valid, x.valid))

    return without_nulls(
        core.combined(t, dtype, item, *(stretched(t, v, s, dtype) for v in (s, filler)))
    )


@method()
def fill_null(
    t: Translator, s: Value, value: Value = NONE, strategy: Value = NONE, limit: Value = NONE
) -> Value:
    means = ["mean"] * (core.dtype_of(s) == FLOAT64)
    how = option(strategy, "strategy", None, "forward", "backward", "zero", "min", "max", *means)
    t.give_up_if((how is None) == value.is_(NONE))
    if how in ("forward", "backward"):
        return windows.filled(t, s, limit, backward=how == "backward")
    t.give_up_if(not limit.is_(NONE))
    if how in ("min", "max", "mean"):
        dtype = values.polars_dtype(t, core.dtype_of(s))
        value = conversions.repeated(t, dispatch.method(t, s, how), core.length(s), dtype)
        return fill_null(t, s, value)
    t.give_up_if(how == "zero" and core.dtype_of(s).kind == "O")
    value = value if how is None else const(elements.zero(core.dtype_of(s)))
    return _replaced(t, s, value, "fill_null", lambda t, x: t.not_(x.valid))


@method(takes="f")
def fill_nan(t: Translator, s: Value, value: Value) -> Value:
    return _replaced(t, s, value, "fill_nan", lambda t, x: x.valid & floats.is_nan(t, x.operand))


@method(takes="biuf")
def zip_with(t: Translator, s: Value, mask: Value, other: Value) -> Value:
    t.give_up_if(mask.cls is not pl.Series or other.cls is not pl.Series)
    mask, other = series_of(t, mask), series_of(t, other)
    if core.dtype_of(mask) != BOOL or core.dtype_of(other) != core.dtype_of(s):
        raise Unsupported("`Series.zip_with` for these dtypes")

    def item(t: Translator, test: Item, x: Item, y: Item) -> Item:
        return Item(*(t.select(test.valid & test.operand, a, b) for a, b in zip(x, y, strict=True)))

    return without_nulls(core.combined(t, core.dtype_of(s), item, mask, s, other))


@method()
def extend_constant(t: Translator, s: Value, value: Value, n: Value) -> Value:
    t.give_up_if(((count := values.whole(t, n)) < 0) | (count > core.MAX_LENGTH))
    t.give_up_if(value.cls is bool and core.dtype_of(s) != BOOL)
    dtype = values.polars_dtype(t, core.dtype_of(s))
    return conversions.joined(t, [s, conversions.repeated(t, value, count, dtype)])
