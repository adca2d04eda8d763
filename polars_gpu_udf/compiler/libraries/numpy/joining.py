"""Arrays joined end to end, one below another, or side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation, special_method
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.libraries.numpy import making, matrices, operands
from polars_gpu_udf.compiler.libraries.numpy.calls import (
    in_python,
    numbers_in_a_row,
    one_of,
    routine,
)
from polars_gpu_udf.compiler.libraries.numpy.matrices import Order
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

_ZERO = const(0)


def _end_to_end(t: Translator, parts: Sequence[Value]) -> Value:
    if not parts:
        raise Unsupported("joining no arrays")
    parts = [operands.numbers_of(t, part) for part in parts]
    dtype = operands.promoted(*parts)
    start: Word = 0
    result = core.allocate(t, np.ndarray, dtype, sum(map(core.length, parts)))
    for part in parts:
        core.fill(t, core.view(result, start, core.length(part)), core.converted(t, part, dtype))
        start = start + core.length(part)
    return result


def _downwards(t: Translator, parts: Sequence[Value]) -> Value:
    """An array of one dimension is a row."""
    widths = [matrices.width(t, x) if matrices.is_matrix(x) else core.length(x) for x in parts]
    for width in widths[1:]:
        t.give_up_if(t.ne(width, widths[0]))
    items = _end_to_end(
        t, [matrices.flattened(t, x) if matrices.is_matrix(x) else x for x in parts]
    )
    rows = sum(matrices.height(x) if matrices.is_matrix(x) else 1 for x in parts)
    return matrices.folded(t, items, rows, widths[0])


def _blocks(t: Translator, parts: Sequence[Value], *, sideways: bool) -> Value:
    """NumPy lays the result out by columns if all the matrices are, not counting thin ones."""
    whole = list(filter(matrices.is_matrix, parts))
    orders = {matrices.order_of(matrix) for matrix in whole}
    turned = [matrices.transposed(t, x) if sideways and x in whole else x for x in parts]
    result = _downwards(t, turned)
    result = matrices.transposed(t, result) if sideways else result
    if orders == {Order.COLUMNS}:
        t.give_up_if(t.eq(matrices.height(whole[0]), 1) | t.eq(matrices.width(t, whole[0]), 1))
        return matrices.transposed(t, making.copy(t, matrices.transposed(t, result)))
    result = making.copy(t, result)
    return result if orders == {Order.ROWS} else matrices.ordered(result, Order.UNKNOWN)


def _joined(t: Translator, given: Sequence[Value], axis: Any) -> Value:
    parts = [operands.array_or_matrix(t, part) for part in given]
    if not any(map(matrices.is_matrix, parts)):
        t.give_up_if(axis == 1)
        return _end_to_end(t, parts)
    if axis is None:
        raise Unsupported("joining matrices without an `axis`")
    t.give_up_if(not all(map(matrices.is_matrix, parts)))
    return _blocks(t, parts, sideways=axis != 0)


@routine(np.concatenate)
def concatenate(t: Translator, arrays: Value, /, axis: Value = _ZERO) -> Value:
    direction = values.option(axis, "axis", None, 0, 1, -1)
    return t.cases(lambda *parts: _joined(t, parts, direction), *iteration.unroll(t, arrays))


def _of_anything(t: Translator, given: Value, axis: Any) -> Value:
    """A number is an array of one item."""

    def join(*parts: Value) -> Value:
        return _joined(t, [kinds.pack(x) if operands.is_number(x) else x for x in parts], axis)

    return t.cases(join, *iteration.unroll(t, given))


@routine(np.hstack)
def hstack(t: Translator, tup: Value) -> Value:
    return _of_anything(t, tup, -1)


routine(np.append)(lambda t, arr, values: _of_anything(t, kinds.pack(arr, values), None))


@operation()
def with_matrices(t: Translator, given: Value, sideways: Value, /) -> Value:
    """None unless they are of a fixed number, and one is a matrix."""
    parts = iteration.try_unroll(t, given) if given.cls in (list, tuple) else None
    if not parts or not any(map(matrices.is_matrix, parts)):
        return kinds.NONE

    def join(*parts: Value) -> Value:
        arrays = [operands.array_or_matrix(t, part) for part in parts]
        return _blocks(t, arrays, sideways=kinds.known(sideways))

    return t.cases(join, *parts)


def _rows(tup: Any) -> Any:
    if not isinstance(tup, (list, tuple, pl.Series)):
        kernel.give_up()
    return np.array([numbers_in_a_row(row) for row in tup])


@in_python(np.vstack)
def vstack(tup: Any) -> Any:
    whole = with_matrices(tup, False)
    return _rows(tup) if whole is None else whole


@in_python(np.stack)
def stack(arrays: Any, axis: Any = 0) -> Any:
    is_sideways = one_of(axis, "axis", 0, 1, -1)
    if isinstance(arrays, np.ndarray) and arrays.ndim == 2 and not is_sideways:
        return _rows(list(arrays))
    return _rows(arrays).T.copy() if is_sideways else _rows(arrays)


@in_python(np.column_stack)
def column_stack(tup: Any) -> Any:
    whole = with_matrices(tup, True)
    return np.stack(tup, 1) if whole is None else whole


def _indexed(t: Translator, joiner: Value, key: Value) -> Value:
    """`np.r_` and `np.c_`. Python's numbers give way to the arrays' dtype."""
    given = iteration.unroll(t, key) if key.cls is tuple else []
    if not given or not all(operands.is_number(x) or operands.is_array_like(x) for x in given):
        raise Unsupported("`numpy.r_` or `numpy.c_` of other things than several arrays or numbers")
    if joiner.cls is type(np.c_):
        return dispatch.invoke(t, np.column_stack, key)
    parts = [operands.operand(t, part) for part in given]
    dtype = operands.promoted(*parts)
    return _end_to_end(
        t, [operands.stretched(t, x, 1, dtype) if operands.is_number(x) else x for x in parts]
    )


special_method((type(np.r_), type(np.c_)), "__getitem__")(
    lambda t, joiner, key: t.cases(lambda each: _indexed(t, joiner, each), key)
)
