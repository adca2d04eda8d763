"""Making arrays: from other things, from nothing, and by joining them."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.ir.code import Operand, type_of
from polars_gpu_udf.compiler.libraries.numpy import durations, matrices, operands, signals, ticks
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python, routine
from polars_gpu_udf.compiler.libraries.numpy.operands import array_of, count_of, dtype_named
from polars_gpu_udf.compiler.protocols import attributes, dispatch, iteration
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.vectors import aliasing, core, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT64, INT64, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const

_ZERO, _ONE, _FIFTY = const(0), const(1), const(50)


@function(np.asarray, np.asanyarray, folds=False)
def asarray(t: Translator, a: Value, dtype: Value = NONE) -> Value:
    wanted = dtype_named(t, dtype)
    return a if a.cls is np.ndarray and wanted is None else operands.array_or_matrix(t, a, wanted)


@function(np.array, folds=False)
def array(t: Translator, object: Value, dtype: Value = NONE, *, copy: Value = TRUE) -> Value:
    values.option(copy, "copy", True)
    result = operands.array_or_matrix(t, object, dtype_named(t, dtype))
    if object.cls in (list, tuple):
        return result
    return (matrices.copied if matrices.is_matrix(result) else core.copied)(t, result)


function(np.copy, folds=False)(lambda t, a: array(t, a))


@method(np.ndarray, folds=False)
def astype(t: Translator, a: Value, /, dtype: Value, *, copy: Value = TRUE) -> Value:
    if ticks.dtype_of(a) is not None:
        return durations.converted(t, a, dtype)
    convert = array if values.option(copy, "copy") else asarray
    return convert(t, a, const(float) if dtype.is_(NONE) else dtype)


@function(np.ascontiguousarray, folds=False)
def ascontiguousarray(t: Translator, a: Value, dtype: Value = NONE) -> Value:
    """It would copy an array whose items are apart, so the function may change neither."""
    result = array_of(t, a, dtype_named(t, dtype))
    copy = core.copied(t, aliasing.unchanged(t, result))
    return core.noting(copy, adding=core.Adding.USUAL, read_only=True)


@method(np.ndarray, folds=False)
def copy(t: Translator, a: Value, /) -> Value:
    result = array(t, a)
    return matrices.ordered(result, matrices.Order.ROWS) if matrices.is_matrix(result) else result


@method(np.ndarray, folds=False)
def flatten(t: Translator, a: Value, /) -> Value:
    a = operands.array_or_matrix(t, a)
    return (matrices.flattened if matrices.is_matrix(a) else core.copied)(t, a)


@function(np.atleast_1d, folds=False)
def atleast_1d(t: Translator, a: Value, /) -> Value:
    return array_of(t, kinds.pack(a) if operands.is_number(a) else a)


@in_python(np.fromiter)
def fromiter(iter: Any, dtype: Any) -> Any:
    if dtype is None:
        kernel.give_up()
    return np.array(list(iter), dtype)


@function(np.full, folds=False)
def full(t: Translator, shape: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    if not operands.is_number(fill_value):
        values.refuse(t, fill_value, "a number")
    chosen = dtype_named(t, dtype)
    chosen = operands.promoted(fill_value) if chosen is None else chosen
    if shape.cls not in (list, tuple) or len(sizes := iteration.unroll(t, shape)) != 2:
        return operands.stretched(t, fill_value, count_of(t, shape), chosen)
    rows, columns = (count_of(t, size) for size in sizes)
    items = operands.stretched(t, fill_value, count_of(t, kinds.integer(rows * columns)), chosen)
    return matrices.folded(t, items, rows, columns)


@function(np.full_like, folds=False)
def full_like(t: Translator, a: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    a = operands.array_or_matrix(t, a)
    row = operands.numbers_of(t, matrices.row_at(t, a, 0) if matrices.is_matrix(a) else a)
    dtype = const(core.dtype_of(row)) if dtype.is_(NONE) else dtype
    result = full(t, attributes.get(t, a, "shape"), fill_value, dtype)
    return (
        matrices.ordered(result, matrices.order_of(a).of_copy) if matrices.is_matrix(a) else result
    )


def _register_filled(name: str, number: Value) -> None:
    function(getattr(np, name), folds=False)(
        lambda t, shape, dtype=NONE: full(
            t, shape, number, const(float) if dtype.is_(NONE) else dtype
        )
    )
    function(getattr(np, f"{name}_like"), folds=False)(
        lambda t, a, /, dtype=NONE: full_like(t, a, number, dtype)
    )


_register_filled("zeros", _ZERO)
_register_filled("empty", _ZERO)
_register_filled("ones", _ONE)


@function(np.eye, folds=False)
def eye(t: Translator, N: Value, M: Value = NONE, k: Value = _ZERO, dtype: Value = NONE) -> Value:
    def item(t: Translator, index: Operand, columns: Operand, offset: Operand) -> Item:
        row = t.call(p.divide_unsigned, index, columns)
        return Item(t.eq(index - row * columns, row + offset))

    rows, columns = count_of(t, N), count_of(t, N if M.is_(NONE) else M)
    count, chosen = count_of(t, kinds.integer(rows * columns)), dtype_named(t, dtype)
    diagonal = core.indexed(t, np.ndarray, BOOL, count, item, columns, values.whole(t, k))
    items = core.converted(t, diagonal, FLOAT64 if chosen is None else chosen)
    return matrices.folded(t, items, rows, columns)


function(np.identity, folds=False)(lambda t, n, dtype=NONE: eye(t, n, dtype=dtype))


def _floats(t: Translator, *numbers: Value) -> list[Operand]:
    for number in numbers:
        if number.actual not in (int, float, np.int64, np.float64):
            values.refuse(t, number, "a number of 64 bits")
        if number.cls is int:
            integers.word(t, number)
    return [floats.of(t, number) for number in numbers]


def _stepped(t: Translator, index: Operand, first: Operand, step: Operand) -> Item:
    if type_of(step) is int:
        return Item(first + index * step)
    return Item(t.select(t.eq(index, 0), first, first + t.call(p.to_float, index) * step))


@function(np.arange, folds=False)
def arange(
    t: Translator,
    bound: Value | None = None,
    /,
    stop: Value = NONE,
    step: Value = _ONE,
    dtype: Value = NONE,
    *,
    start: Value | None = None,
) -> Value:
    if bound is None and start is not None and not stop.is_(NONE):
        bound, start = start, None
    if bound is None or start is not None:
        raise Unsupported("calling `numpy.arange` with these arguments", Reason.CALL_OPTIONS)
    bounds = (_ZERO, bound, step) if stop.is_(NONE) else (bound, stop, step)
    first, last, stride = _floats(t, *bounds)
    wanted = dtype_named(t, dtype)
    if all(bound.cls is int for bound in bounds):
        limit = 2.0**24 if wanted is not None and wanted.itemsize < 8 else 2.0**51
        for operand in first, last, stride:
            t.give_up_if(floats.magnitude(t, operand) > limit)
        with t.errors_give_up():
            count = count_of(t, dispatch.invoke(t, len, dispatch.invoke(t, range, *bounds)))
        words = integers.word(t, bounds[0]), integers.word(t, bounds[2])
        result = core.indexed(t, np.ndarray, INT64, count, _stepped, *words)
        if wanted is not None and wanted.kind != "f":
            t.give_up_if(wanted.kind == "b")
            values.require_within(t, result, wanted)
        return result if wanted is None else core.converted(t, result, wanted)
    if wanted is not None and wanted != FLOAT64:
        raise Unsupported("`numpy.arange` of floats with this `dtype`")
    t.give_up_if(t.eq(stride, 0.0))
    steps = t.call(p.ceil, (last - first) / stride)
    t.give_up_if(
        t.not_(t.call(p.fabs, steps) < float(core.MAX_LENGTH))
        | (t.eq(steps, 0.0) & t.ne(last, first))
    )
    count = t.call(p.to_int, t.select(steps < 0.0, 0.0, steps))
    return core.indexed(t, np.ndarray, FLOAT64, count, _stepped, first, (first + stride) - first)


@function(np.linspace, folds=False)
def linspace(
    t: Translator, start: Value, stop: Value, num: Value = _FIFTY, endpoint: Value = TRUE
) -> Value:
    (first, last), count = _floats(t, start, stop), count_of(t, num)
    parts = count - int(values.option(endpoint, "endpoint"))
    step = (last - first) / t.call(p.to_float, t.select(parts > 0, parts, 1))
    t.give_up_if(t.eq(step, 0.0) & t.ne(last, first))
    signals.of_result(t, kinds.real(step))

    def item(
        t: Translator, index: Operand, first: Operand, step: Operand, last: Operand, end: Operand
    ) -> Item:
        inner = t.call(p.to_float, index) * step + first
        return Item(t.select(t.eq(index, end) & (index > 0), last, inner))

    return core.indexed(t, np.ndarray, FLOAT64, count, item, first, step, last, parts)


@in_python(np.logspace)
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0) -> Any:
    return np.power(kernel.as_float(base), np.linspace(start, stop, num, endpoint))


@in_python(np.geomspace)
def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Any:
    ends = np.linspace(start, stop, 2)
    if not (ends > 0).all():
        kernel.give_up()
    result = np.logspace(np.log10(ends[0]), np.log10(ends[1]), num, endpoint)
    result[:1] = ends[0]
    if endpoint and num > 1:
        result[-1] = ends[1]
    return result


def _cycled(t: Translator, a: Value, times: Value, *, whole: bool) -> Value:
    """The whole array so many times, or each of its items."""
    a, copies = operands.numbers_of(t, atleast_1d(t, a)), count_of(t, times)
    count = count_of(t, kinds.integer(core.length(a) * copies))

    def item(t: Translator, index: Operand, a: Value, size: Operand) -> Item:
        turn = t.call(p.divide_unsigned, index, size)
        return core.item_at(t, a, index - turn * size if whole else turn)

    return core.indexed(
        t, np.ndarray, core.dtype_of(a), count, item, a, core.length(a) if whole else copies
    )


routine(np.tile)(lambda t, A, reps: _cycled(t, A, reps, whole=True))
routine(np.repeat, method="repeat")(lambda t, a, repeats: _cycled(t, a, repeats, whole=False))


function(np.size, folds=False)(
    lambda t, a: attributes.get(t, operands.array_or_matrix(t, a), "size")
)
