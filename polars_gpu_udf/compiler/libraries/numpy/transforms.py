"""From an array to another: running results, differences, choices and roundings."""

from __future__ import annotations

import operator as op
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import (
    joining,
    matrices,
    operands,
    reductions,
    signals,
    ufuncs,
)
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python, routine
from polars_gpu_udf.compiler.libraries.numpy.loops import LOOPS
from polars_gpu_udf.compiler.libraries.numpy.operands import is_number, numbers_of
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_ZERO, _ONE, _LAST = const(0), const(1), const(-1)


def _itemwise(t: Translator, dtype: Dtype, function: Any, *operands_: Value) -> Value:
    """`function(t, *parts)` for numbers or arrays, all taken in one dtype."""
    if all(map(is_number, operands_)):
        parts = (operands.operand_of(t, value, dtype) for value in operands_)
        return operands.scalar(t, function(t, *parts), dtype)
    count = operands.common_length(t, *operands_)
    return core.mapped(
        t, dtype, function, *(operands.stretched(t, v, count, dtype) for v in operands_)
    )


def _by_rows(t: Translator, run: Callable[..., Value], *given: Value) -> Value | None:
    """None unless there is a matrix among the operands of an itemwise function."""
    if not any(map(matrices.is_matrix, given)):
        return None
    arrays = (operands.array_or_matrix(t, x) if operands.is_array_like(x) else x for x in given)
    return signals.computed_now(t, matrices.by_rows(t, run, *arrays))


def _accumulate(t: Translator, ufunc: Any, a: Value) -> Value:
    dtype = core.dtype_of(a)
    if ufunc in (np.add, np.multiply):
        first = (
            elements.one(dtype)
            if ufunc is np.multiply
            else -0.0
            if dtype.kind == "f"
            else elements.zero(dtype)
        )
    else:  # an item changes nothing by meeting itself
        t.give_up_if(t.eq(core.length(a), 0))
        first = core.item_at(t, a, 0).operand
    result = folds.scan(t, a, first, lambda t, x, y: LOOPS[ufunc](t, dtype, x, y))
    return signals.of_result(t, result) if ufunc in (np.add, np.multiply) else result


def _of_matrix(t: Translator, matrix: Value, axis: Value, run: Callable[[Value], Value]) -> Value:
    """With each row or column replaced by what `run` makes of it."""
    direction = values.option(axis, "axis", None, 0, 1, -1)
    if direction is None:
        return run(matrices.flattened(t, matrix))
    lines = matrix if direction else matrices.transposed(t, matrix)
    rows, columns = matrices.height(lines), matrices.width(t, lines)
    dtype = core.dtype_of(run(core.view(matrices.row_at(t, lines, 0), 0, 0)))
    items = core.allocate(t, np.ndarray, dtype, rows * columns)
    shape = (rows, columns) if direction else (columns, rows)

    def fill(index: Operand) -> None:
        place = (index * columns, columns, 1) if direction else (index, columns, rows)
        core.fill(t, core.view(items, *place), run(matrices.row_at(t, lines, index)))

    core.repeat(t, 0, rows, fill)
    return matrices.ordered(matrices.folded(t, items, *shape), matrices.order_of(matrix).of_copy)


def _register_running(name: str, ufunc: Any) -> None:
    @routine(getattr(np, name), method=name)
    def running(t: Translator, a: Value, axis: Value = NONE, dtype: Value = NONE) -> Value:
        if matrices.is_matrix(a := operands.array_or_matrix(t, a)):
            return _of_matrix(t, a, axis, lambda row: running(t, row, NONE, dtype))
        operands.one_axis(axis)
        return _accumulate(t, ufunc, reductions.widened(t, numbers_of(t, a), dtype))


_register_running("cumsum", np.add)
_register_running("cumprod", np.multiply)


@method(np.ufunc, folds=False)
def accumulate(t: Translator, ufunc: Value, array: Value, /) -> Value:
    real = kinds.known(ufunc, "the ufunc")
    if array.cls is pl.Series or real not in (
        np.add,
        np.multiply,
        np.maximum,
        np.minimum,
        np.fmax,
        np.fmin,
    ):
        raise Unsupported(f"this use of `numpy.{real.__name__}.accumulate`")
    a = numbers_of(t, array)
    return _accumulate(
        t, real, reductions.widened(t, a, NONE) if real in (np.add, np.multiply) else a
    )


def _differences(matrix: Any, down: Any) -> Any:
    later, earlier = (matrix[1:], matrix[:-1]) if down else (matrix[:, 1:], matrix[:, :-1])
    return later != earlier if isinstance(matrix[0, 0], np.bool_) else later - earlier


@routine(np.diff)
def diff(
    t: Translator,
    a: Value,
    n: Value = _ONE,
    axis: Value = _LAST,
    prepend: Value | None = None,
    append: Value | None = None,
) -> Value:
    if matrices.is_matrix(a := operands.array_or_matrix(t, a)) and not (prepend or append):
        values.option(n, "n", 1)
        down = const(values.option(axis, "axis", 0, 1, -1) == 0)
        return dispatch.invoke(t, _differences, a, down)
    values.option(axis, "axis", 0, -1)
    a = numbers_of(t, a)
    if prepend or append:
        a = joining.hstack(t, kinds.pack(*filter(None, (prepend, a, append))))
    for _ in range(values.option(n, "n", 1, 2, 3, 4)):
        count = t.select(core.length(a) > 0, core.length(a) - 1, 0)
        ufunc = np.not_equal if core.dtype_of(a) == BOOL else np.subtract
        a = ufuncs.apply(t, ufunc, core.view(a, 1, count), core.view(a, 0, count))
    return a


@function(np.flip, folds=False)
def flip(t: Translator, m: Value, axis: Value = NONE) -> Value:
    operands.one_axis(axis)
    return core.backwards(operands.array_of(t, m))


@routine(np.roll)
def roll(t: Translator, a: Value, shift: Value) -> Value:
    a, by = operands.array_of(t, a), values.whole(t, shift)
    count = core.length(a)
    by -= count * t.call(numbers.floor_divide, by, t.select(count > 0, count, 1))

    def item(t: Translator, index: Operand, a: Value, by: Operand) -> Item:
        return core.item_at(t, a, index - by + t.select(index < by, core.length(a), 0))

    return core.indexed(t, np.ndarray, core.dtype_of(a), count, item, a, by)


@routine(np.flatnonzero)
def flatnonzero(t: Translator, a: Value) -> Value:
    mask = core.converted(t, numbers_of(t, a), BOOL)
    return selection.filtered(t, selection.positions(t, np.ndarray, core.length(mask)), mask)


routine(np.nonzero, method="nonzero")(lambda t, a: kinds.pack(flatnonzero(t, a)))


def _chosen_texts(tests: Any, yes: Any, no: Any) -> Any:
    def text(choice: Any, index: Any) -> Any:
        if isinstance(choice, str):
            return choice
        return choice[index] if len(choice) == len(tests) else kernel.give_up()

    return np.array([text(yes, i) if test else text(no, i) for i, test in enumerate(tests)])


@routine(np.where)
def where(t: Translator, condition: Value, /, *choices: Value) -> Value:
    if not choices:
        return kinds.pack(flatnonzero(t, condition))
    if whole := _by_rows(t, where, condition, *choices):
        return whole
    if len(choices) == 2 and all(x.actual is str or operands.has_texts(x) for x in choices):
        return dispatch.invoke(t, _chosen_texts, numbers_of(t, condition), *choices)
    test, *options = (operands.operand(t, value) for value in (condition, *choices))
    if len(options) != 2 or all(map(is_number, (test, *options))):
        raise Unsupported("`numpy.where` without an array", advice="write `x if condition else y`")
    dtype, count = operands.promoted(*options), operands.common_length(t, test, *options)
    vectors = (operands.stretched(t, v, count, dtype) for v in options)
    return core.mapped(
        t,
        dtype,
        lambda t, *parts: t.select(*parts),
        operands.stretched(t, test, count, BOOL),
        *vectors,
    )


def _clip(t: Translator, a: Value, low: Value, high: Value) -> Value:
    t.give_up_if(low.is_(NONE) and high.is_(NONE))  # NumPy 2.0 refuses that
    if whole := _by_rows(t, _clip, a, low, high):
        return whole
    a = operands.operand(t, a)
    a = (
        operands.scalar(t, operands.operand_of(t, a, operands.promoted(a)), operands.promoted(a))
        if is_number(a)
        else a
    )
    limits = [
        (f, operands.operand(t, v))
        for f, v in ((np.maximum, low), (np.minimum, high))
        if not v.is_(NONE)
    ]
    dtype, chain = operands.promoted(a, *(v for _, v in limits)), [ufunc for ufunc, _ in limits]

    def clipped(t: Translator, x: Operand, *bounds: Operand) -> Operand:
        for ufunc, bound in zip(chain, bounds, strict=True):
            x = LOOPS[ufunc](t, dtype, x, bound)
        return x

    return _itemwise(t, dtype, clipped, a, *(v for _, v in limits))


routine(np.clip)(lambda t, a, a_min, a_max: _clip(t, a, a_min, a_max))
routine(method="clip")(lambda t, a, /, min=NONE, max=NONE: _clip(t, a, min, max))


@routine(np.round, np.around, method="round")
def round_(t: Translator, a: Value, decimals: Value = _ZERO) -> Value:
    if whole := _by_rows(t, round_, a, decimals):
        return whole
    a, digits = operands.operand(t, a), values.option(decimals, "decimals", *range(-22, 23))
    dtype, scale = operands.promoted(a), 10.0 ** abs(digits)
    if dtype.kind == "b" or (dtype.kind != "f" and digits < 0):
        raise Unsupported(f"rounding a NumPy `{dtype.name}` to {digits} decimals")
    there, back = (op.truediv, op.mul) if digits < 0 else (op.mul, op.truediv)

    def rounded(t: Translator, x: Operand) -> Operand:
        if dtype.kind != "f":
            return x
        unit = elements.fitted(t, scale, dtype)
        whole = t.call(p.rint, elements.arithmetic(t, there, dtype, x, unit))
        result = elements.arithmetic(t, back, dtype, whole, unit)
        t.give_up_if(floats.is_infinite(t, result) & floats.is_finite(t, x))
        return result

    result = _itemwise(t, dtype, rounded, a)
    return result if is_number(result) else signals.computed_now(t, result)


@routine(np.nan_to_num)
def nan_to_num(
    t: Translator, x: Value, *, nan: Value = _ZERO, posinf: Value = NONE, neginf: Value = NONE
) -> Value:
    def of_row(t: Translator, x: Value, nan: Value, high: Value, low: Value) -> Value:
        return nan_to_num(t, x, nan=nan, posinf=high, neginf=low)

    if matrices.is_matrix(x) and all(is_number(v) or v.is_(NONE) for v in (nan, posinf, neginf)):
        return matrices.by_rows(t, of_row, x, nan, posinf, neginf)
    x = operands.operand(t, x)
    dtype = operands.promoted(x)
    if dtype.kind != "f":
        return _itemwise(t, dtype, lambda t, x: x, x)
    largest = float(np.finfo(dtype).max)
    ends = [const(end) if v.is_(NONE) else v for v, end in ((posinf, largest), (neginf, -largest))]

    def finite(t: Translator, x: Operand, nan: Operand, high: Operand, low: Operand) -> Operand:
        end = t.select(x > 0.0, high, low)
        return t.select(floats.is_nan(t, x), nan, t.select(floats.is_infinite(t, x), end, x))

    if not all(map(is_number, (nan, *ends))):
        raise Unsupported("`numpy.nan_to_num` with these arguments")
    return _itemwise(t, dtype, finite, x, nan, *ends)


def _number_or_array(value: Any) -> Any:
    return value if isinstance(value, (int, float, np.generic)) else np.asarray(value)


@in_python(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    if not (np.all(np.isfinite(rtol)) and np.all(np.isfinite(atol))):
        kernel.give_up()
    x, y = _number_or_array(a), _number_or_array(b) * 1.0
    close = np.less_equal(abs(x - y), atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@in_python(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@in_python(np.array_equal)
def array_equal(a1: Any, a2: Any) -> Any:
    a, b = np.asarray(a1), np.asarray(a2)
    if a.ndim != 1 or b.ndim != 1:
        kernel.give_up()
    return len(a) == len(b) and bool((a == b).all())
