"""Sums of products. On the CPU they go to NumPy's own BLAS, with its operands' strides."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.contents import Content
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import compiled, matrices, operands, signals
from polars_gpu_udf.compiler.libraries.numpy.compiled import Strided
from polars_gpu_udf.compiler.libraries.numpy.matrices import Order
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.vectors import core, elements, folds
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, Dtype
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_UNLIKE = "a product of NumPy arrays that have been sliced or transposed"


def _in_memory(
    t: Translator, vector: Value, dtype: Dtype, *, reverses: bool
) -> tuple[Operand, Operand]:
    """An address and a step. BLAS tells only whether items are adjacent, apart, or go backwards.

    `reverses` says that NumPy passes a backward array as it is, rather than a copy.
    """
    captured = (found for found in t.reads.objects if issubclass(type(found), Content))
    if core.kind_of(vector).adding or any(found.has_strides for found in captured):
        t.outputs.inexact.add(_UNLIKE)
    vector = core.converted(t, vector, dtype)
    count, stride = core.length(vector), core.step_of(vector)
    if t.eq(stride, 1) is True:
        is_stored = core.kind_of(vector).rule is None
        t.effects.read(core.kind_of(vector).sites)
        return core.address_of(vector if is_stored else core.stored(t, vector)), 1
    step = t.select(stride > 1, 2, t.select((stride < 0) & reverses, -1, 1))
    buffer = core.allocate(t, np.ndarray, dtype, 2 * count)
    copy = core.view(buffer, t.select(step < 0, count, 0), count, step)
    core.fill(t, copy, vector)
    return core.address_of(copy), step


def of_vectors(t: Translator, a: Value, b: Value, *, is_dot: bool) -> Value:
    """`is_dot` stands for `dot` and `inner`, which prepare their operands unlike the others."""
    dtype, count = operands.promoted(a, b), core.length(a)
    if dtype.kind != "f" or t.options.gpu:
        return signals.of_result(t, operands.scalar(t, folds.dot(t, a, b, dtype), dtype))
    t.give_up_if(t.ne(count, core.length(b)))
    t.count_iteration(count)
    top = t.variable(t.top)
    x, across = _in_memory(t, a, dtype, reverses=not is_dot)
    y, down = (x, across) if a is b else _in_memory(t, b, dtype, reverses=not is_dot)
    out = t.allocate(8, aligned=True)
    places = Strided(x, 0, across), Strided(y, down, 0), Strided(out, 0, 0)
    compiled.multiply(t, dtype, (1, count, 1), *places)
    total = t.variable(elements.load(t, out, 0, dtype))

    def of_single_items() -> None:
        """It adds nothing to their product, which keeps the sign of a zero."""
        product = elements.load(t, x, 0, dtype) * elements.load(t, y, 0, dtype)
        t.assign(total, elements.fitted(t, product, dtype))

    if is_dot and t.eq(count, 1) is not False:
        t.when(t.eq(t.variable(count), 1), of_single_items)
    t.assign(t.top, top)
    return signals.of_result(t, operands.scalar(t, total, dtype))


def of_matrix(t: Translator, matrix: Value, vector: Value, *, is_dot: bool) -> Value:
    """The product of each row with a vector."""
    dtype, order = (
        operands.promoted(matrices.row_at(t, matrix, 0), vector),
        matrices.order_of(matrix),
    )
    if dtype.kind != "f" or t.options.gpu or order not in (Order.ROWS, Order.COLUMNS):
        t.outputs.inexact.update([_UNLIKE] * (dtype.kind == "f" and not t.options.gpu))
        return matrices.reduce_rows(
            t, matrix, lambda row: of_vectors(t, row, vector, is_dot=is_dot)
        )
    rows, columns = matrices.height(matrix), matrices.width(t, matrix)
    t.give_up_if(t.ne(columns, core.length(vector)))
    t.count_iteration(rows * columns)
    result, top = core.allocate(t, np.ndarray, dtype, rows), t.variable(t.top)
    matrix = operands.cast(
        t, matrix if order is Order.ROWS else matrices.transposed(t, matrix), dtype
    )
    grid = matrices.as_grid(t, matrix)
    t.give_up_if(t.ne(core.step_of(grid.items), 1) | t.ne(grid.across, 1))
    items = core.view(grid.items, grid.first, rows * columns)
    x, _ = _in_memory(t, items, dtype, reverses=False)
    y, down = _in_memory(t, vector, dtype, reverses=not is_dot)
    steps = (columns, 1) if order is Order.ROWS else (1, rows)
    places = Strided(x, *steps), Strided(y, down, 0), Strided(core.address_of(result), 1, 0)
    compiled.multiply(t, dtype, (rows, columns, 1), *places)
    t.assign(t.top, top)
    return signals.of_result(t, result)


def _laid_out(t: Translator, matrix: Value, dtype: Dtype) -> Strided:
    """A copy, by rows or by columns as NumPy has it."""
    by_columns = matrices.order_of(matrix) is Order.COLUMNS
    lines = matrices.transposed(t, matrix) if by_columns else matrix
    items = core.stored(t, core.converted(t, matrices.flattened(t, lines), dtype))
    steps = matrices.width(t, lines), 1
    return Strided(core.address_of(items), *(steps[::-1] if by_columns else steps))


def _by_items(a: Any, b: Any) -> Any:
    return np.array([[np.dot(row, column) for column in b.T] for row in a])


def _require_unmirrored(a: Any, b: Any) -> None:
    if a.shape == b.T.shape and not (np.abs(a - b.T) > 0).any():
        kernel.give_up()


def of_matrices(t: Translator, a: Value, b: Value, *, is_dot: bool) -> Value:
    """BLAS has a routine of its own, with other roundings, for a matrix and its `T`."""
    dtypes = [core.dtype_of(matrices.row_at(t, each, 0)) for each in (a, b)]
    dtype = operands.promoted(*(matrices.row_at(t, each, 0) for each in (a, b)))
    sizes = matrices.height(a), matrices.width(t, a), matrices.width(t, b)
    t.give_up_if(t.ne(sizes[1], matrices.height(b)))
    if dtype.kind != "f" or t.options.gpu:
        return dispatch.invoke(t, _by_items, a, b)
    is_plain = all(matrices.order_of(each) in (Order.ROWS, Order.COLUMNS) for each in (a, b))
    t.outputs.inexact.update([_UNLIKE] * (not is_plain or dtypes != [dtype, dtype]))
    for size in sizes * is_dot:  # it has other ways for those
        t.give_up_if(t.eq(size, 1))
    t.count_iteration(sizes[0] * sizes[1] * sizes[2])
    first = _laid_out(t, a, dtype)
    if matrices.are_mirrored(t, a, b):
        second = Strided(first.address, first.across, first.down)
    else:
        dispatch.invoke(t, _require_unmirrored, a, b)
        second = _laid_out(t, b, dtype)
    items = core.allocate(t, np.ndarray, dtype, sizes[0] * sizes[2])
    compiled.multiply(t, dtype, sizes, first, second, Strided(core.address_of(items), sizes[2], 1))
    return matrices.folded(t, signals.of_result(t, items), sizes[0], sizes[2])


@operation()
def moments(t: Translator, x: Value, y: Value, /) -> Value:
    """The products `xx`, `xy` and `yy` of doubles, as a matrix of both times its transpose has."""
    if t.options.gpu:
        return kinds.pack(*(of_vectors(t, *ab, is_dot=True) for ab in ((x, x), (x, y), (y, y))))
    count = core.length(x)
    t.give_up_if(t.ne(count, core.length(y)))
    buffer = core.allocate(t, np.ndarray, FLOAT64, 2 * count + 4)
    for index, vector in enumerate((x, y)):
        core.fill(t, core.view(buffer, 4 + index * count, count), vector)
    out = core.address_of(buffer)
    places = Strided(out + 32, count, 1), Strided(out + 32, 1, count), Strided(out, 2, 1)
    compiled.multiply(t, FLOAT64, (2, count, 2), *places)
    sums = (operands.scalar(t, core.item_at(t, buffer, at).operand, FLOAT64) for at in (0, 1, 3))
    return kinds.pack(*(signals.of_result(t, each) for each in sums))
