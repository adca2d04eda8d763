"""Arrays of two dimensions, as a rule for each row.

A *grid* is one whose rows are views of a vector. Only a grid can change, or be a view in turn.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.contents import Content
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.elements import Dtype, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value

_MAX_RULES = 16  # behind one matrix, since each use repeats their code


class Order(enum.Enum):
    """How NumPy would have a matrix in memory, which decides the order of its sums."""

    ROWS = enum.auto()  # one after another
    COLUMNS = enum.auto()
    WINDOWS = enum.auto()  # rows that overlap
    UNKNOWN = enum.auto()

    @property
    def transposed(self) -> Order:
        return {Order.ROWS: Order.COLUMNS, Order.COLUMNS: Order.ROWS}.get(self, Order.UNKNOWN)

    @property
    def of_copy(self) -> Order:
        """Of a new matrix that NumPy makes like this one, and a kernel row after row."""
        return Order.ROWS if self is Order.ROWS else Order.UNKNOWN


@dataclass(frozen=True)
class Matrix(Kind):
    """Its number of rows, and the operands of `row(t, index, *operands)`. It is never empty."""

    row: Callable[..., Value] = field(compare=False)
    identity: Hashable
    operands: Kind
    size: int
    order: Order
    site: Hashable = field(default=None, compare=False)  # where one that is no grid was made
    cls = np.ndarray

    @property
    def layout(self) -> kinds.Layout:
        return (int, *self.operands.layout)


def is_matrix(value: Value) -> bool:
    return isinstance(value.kind, Matrix)


def height(matrix: Value) -> Word:
    return matrix.operand


def order_of(matrix: Value) -> Order:
    assert isinstance(matrix.kind, Matrix)
    return matrix.kind.order


def ordered(matrix: Value, order: Order) -> Value:
    assert isinstance(matrix.kind, Matrix)
    return Value(replace(matrix.kind, order=order), matrix.parts)


def _with_rule(count: Operand, order: Order, row: Callable[..., Value], *operands: Value) -> Value:
    packed = kinds.pack(*operands)
    size = 1 + sum(v.kind.size for v in operands if isinstance(v.kind, Matrix))
    if size > _MAX_RULES:
        raise Unsupported("this many operations in a row on a matrix")
    return Value(Matrix(row, core.identity(row), packed.kind, size, order), (count, *packed.parts))


def make(
    t: Translator, count: Operand, order: Order, row: Callable[..., Value], *operands: Value
) -> Value:
    """Arrays are taken as they are now, since the function may change them later."""

    def as_now(value: Value) -> Value:
        if core.is_vector(value):
            return core.copied(t, value)
        return copied(t, value) if _changes(t, value) else value

    matrix = _with_rule(count, order, row, *map(as_now, operands))
    assert isinstance(matrix.kind, Matrix)
    return Value(replace(matrix.kind, site=t.site("matrix")), matrix.parts)


def _operands(matrix: Value) -> list[Value]:
    assert isinstance(matrix.kind, Matrix)
    return Value(matrix.kind.operands, matrix.parts[1:]).items


def row_at(t: Translator, matrix: Value, index: Operand) -> Value:
    assert isinstance(matrix.kind, Matrix)
    row = matrix.kind.row(t, index, *_operands(matrix))
    has_true_stride = is_grid(matrix) or matrix.kind.order is Order.ROWS
    if matrix.kind.order is Order.UNKNOWN or not has_true_stride:
        row = core.noting(row, adding=core.Adding.UNKNOWN)
    return row if is_grid(matrix) else core.noting(row, read_only=True)


def width(t: Translator, matrix: Value) -> Word:
    return core.length(row_at(t, matrix, 0))


class Grid(NamedTuple):
    """The item of row `i` and column `j` is `items[first + i * down + j * across]`."""

    items: Value
    rows: Operand
    columns: Operand
    first: Operand
    down: Operand
    across: Operand
    order: Order = Order.ROWS

    def matrix(self) -> Value:
        numbers = map(kinds.integer, self[2:-1])
        return _with_rule(self.rows, self.order, _row_of_grid, self.items, *numbers)


def _row_of_grid(t: Translator, index: Operand, items: Value, *numbers: Value) -> Value:
    columns, first, down, across = (t.materialise(number).operand for number in numbers)
    return core.view(items, first + index * down, columns, across)


def is_grid(value: Value) -> bool:
    return isinstance(value.kind, Matrix) and value.kind.row is _row_of_grid


def _changes(t: Translator, value: Value) -> bool:
    return is_grid(value) and core.changes(t, _operands(value)[0])


def as_grid(t: Translator, matrix: Value) -> Grid:
    """If it is none, the items cannot change, since that would not change the matrix."""
    if not is_grid(matrix):
        items = core.noting(flattened(t, matrix), read_only=True)
        matrix = ordered(
            folded(t, items, height(matrix), width(t, matrix)), order_of(matrix).of_copy
        )
    items, *numbers = _operands(matrix)
    columns, first, down, across = (t.materialise(number).operand for number in numbers)
    return Grid(items, height(matrix), columns, first, down, across, order_of(matrix))


def folded(t: Translator, items: Value, rows: Operand, columns: Operand) -> Value:
    """A view of a vector that has one row after another."""
    t.give_up_if(t.eq(rows, 0) | t.eq(columns, 0))
    return Grid(items, rows, columns, 0, columns, 1).matrix()


def copied(t: Translator, matrix: Value) -> Value:
    copy = folded(t, flattened(t, matrix), height(matrix), width(t, matrix))
    return ordered(copy, order_of(matrix).of_copy)


def _is_by_columns(array: Any) -> bool:
    return bool(array.flags.f_contiguous and not array.flags.c_contiguous)


def of_captured(t: Translator, array: Value) -> Value:
    if t.reads.get(_is_by_columns, array.kind):
        return transposed(t, of_captured(t, t.capture(getattr, array.kind, "T")))
    shape = (t.reads.get(np.size, array.kind, axis) for axis in (0, 1))
    matrix = folded(t, values.of_captured(t, array), *shape)
    return (
        ordered(matrix, Order.UNKNOWN) if t.reads.get(Content, array.kind).has_strides else matrix
    )


def _gathered(
    t: Translator,
    matrix: Value,
    count: Operand,
    place: Callable[..., tuple[Operand, Operand]],
    other: Operand,
) -> Value:
    """The vector of the items whose row and column `place(t, index, other)` gives."""

    def item(t: Translator, index: Operand, matrix: Value, other: Operand) -> Item:
        row, column = place(t, index, other)
        return core.item_at(t, row_at(t, matrix, row), column)

    dtype = core.dtype_of(row_at(t, matrix, 0))
    result = core.indexed(t, np.ndarray, dtype, count, item, matrix, other)
    return core.stored(t, result) if _changes(t, matrix) else result


def _column(t: Translator, index: Operand, matrix: Value) -> Value:
    return _gathered(t, matrix, height(matrix), lambda t, row, column: (row, column), index)


def are_mirrored(t: Translator, a: Value, b: Value) -> bool:
    """Whether one is known to be the other's `T`, and so to lie in the same memory in NumPy."""
    if is_grid(a) and is_grid(b):
        return a.is_(transposed(t, b))
    for x, y in (a, b), (b, a):
        if getattr(x.kind, "row", None) is _column and (source := _operands(x)[0]).is_(y):
            return bool(getattr(source.kind, "site", None) == getattr(y.kind, "site", None))
    return False


def transposed(t: Translator, matrix: Value) -> Value:
    if is_grid(matrix):
        items, rows, columns, first, down, across, order = as_grid(t, matrix)
        return Grid(items, columns, rows, first, across, down, order.transposed).matrix()
    return make(t, width(t, matrix), order_of(matrix).transposed, _column, matrix)


def flattened(t: Translator, matrix: Value) -> Value:
    def place(t: Translator, index: Operand, columns: Operand) -> tuple[Operand, Operand]:
        row = t.call(p.divide_unsigned, index, columns)
        return row, index - row * columns

    columns = width(t, matrix)
    return _gathered(t, matrix, height(matrix) * columns, place, columns)


def by_rows(t: Translator, compute: Callable[..., Value], *operands: Value) -> Value:
    """The matrix of `compute(t, *operands)`, with a row in place of each matrix."""

    def row(t: Translator, index: Operand, *operands: Value) -> Value:
        return compute(t, *(row_at(t, v, index) if is_matrix(v) else v for v in operands))

    is_single = [is_matrix(value) and t.eq(height(value), 1) is True for value in operands]
    if sum(is_single) < sum(map(is_matrix, operands)):  # NumPy repeats a single row for the others
        pairs = zip(operands, is_single, strict=True)
        operands = tuple(row_at(t, value, 0) if single else value for value, single in pairs)
    count, *others = (height(value) for value in operands if is_matrix(value))
    for other in others:
        t.give_up_if(t.ne(other, count))
    orders = {order_of(value) for value in operands if is_matrix(value)}
    orders = {Order.ROWS if order is Order.WINDOWS else order for order in orders}
    result = make(t, count, orders.pop() if len(orders) == 1 else Order.UNKNOWN, row, *operands)
    row_at(t, result, 0)  # all rows have one length, so this finds what NumPy would refuse now
    return result


def reduce_rows(t: Translator, matrix: Value, reduce: Callable[[Value], Value]) -> Value:
    """The array of `reduce(row)`, which is a NumPy scalar."""
    buffer, made = t.allocate(8 * height(matrix), aligned=True), list[Value]()

    def step(index: Operand) -> None:
        result = t.materialise(reduce(row_at(t, matrix, index)))
        dtype: Dtype = np.dtype(result.actual)
        made.append(core.placed(t, np.ndarray, dtype, height(matrix), buffer))
        core.put(t, made[0], index, Item(result.operand))

    core.repeat(t, 0, height(matrix), step)
    return made[0] if made else t.give_up()
