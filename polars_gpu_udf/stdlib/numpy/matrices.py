"""Arrays of two dimensions, as a rule for each row. The function cannot change them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import Kind, Value
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.types.vectors import core, values
from polars_gpu_udf.types.vectors.elements import Dtype, Item

_MAX_RULES = 16  # behind one matrix, since each use repeats their code


@dataclass(frozen=True)
class Matrix(Kind):
    """Its number of rows, and the operands of `row(t, index, *operands)`. It is never empty."""

    row: Callable[..., Value] = field(compare=False)
    identity: Hashable
    operands: Kind
    size: int
    cls = np.ndarray

    @property
    def layout(self) -> kinds.Layout:
        return (int, *self.operands.layout)


def is_matrix(value: Value) -> bool:
    return isinstance(value.kind, Matrix)


def height(matrix: Value) -> Atom:
    return matrix.atom


def make(t: Translator, count: Atom, row: Callable[..., Value], *operands: Value) -> Value:
    """Vectors are taken as they are now, since the function may change them later."""
    packed = kinds.pack(*(core.copied(t, v) if core.is_vector(v) else v for v in operands))
    size = 1 + sum(v.kind.size for v in operands if isinstance(v.kind, Matrix))
    if size > _MAX_RULES:
        raise Unsupported("this many operations in a row on a matrix")
    return Value(Matrix(row, core.identity(row), packed.kind, size), (count, *packed.parts))


def row_at(t: Translator, matrix: Value, index: Atom) -> Value:
    kind = matrix.kind
    assert isinstance(kind, Matrix)
    row = kind.row(t, index, *Value(kind.operands, matrix.parts[1:]).items)
    return core.noting(row, read_only=True)


def width(t: Translator, matrix: Value) -> Atom:
    return core.length(row_at(t, matrix, 0))


def folded(t: Translator, items: Value, rows: Atom, columns: Atom) -> Value:
    """Of a vector that has one row after another."""

    def row(t: Translator, index: Atom, items: Value, size: Value) -> Value:
        count = t.materialise(size).atom
        return core.view(items, index * count, count)

    return make(t, rows, row, items, kinds.size(columns))


def of_captured(t: Translator, array: Value) -> Value:
    shape = (t.reads.get(np.size, array.kind, axis) for axis in (0, 1))
    return folded(t, values.of_captured(t, array), *shape)


def _gathered(
    t: Translator, matrix: Value, count: Atom, place: Callable[..., tuple[Atom, Atom]], other: Atom
) -> Value:
    """The vector of the items whose row and column `place(t, index, other)` gives."""

    def item(t: Translator, index: Atom, matrix: Value, other: Atom) -> Item:
        row, column = place(t, index, other)
        return core.item_at(t, row_at(t, matrix, row), column)

    dtype = core.dtype_of(row_at(t, matrix, 0))
    return core.indexed(t, np.ndarray, dtype, count, item, matrix, other)


def transposed(t: Translator, matrix: Value) -> Value:
    def column(t: Translator, index: Atom, matrix: Value) -> Value:
        return _gathered(t, matrix, height(matrix), lambda t, row, column: (row, column), index)

    return make(t, width(t, matrix), column, matrix)


def flattened(t: Translator, matrix: Value) -> Value:
    def place(t: Translator, index: Atom, columns: Atom) -> tuple[Atom, Atom]:
        row = t.call(p.divide_unsigned, index, columns)
        return row, index - row * columns

    columns = width(t, matrix)
    return _gathered(t, matrix, height(matrix) * columns, place, columns)


def by_rows(t: Translator, compute: Callable[..., Value], *operands: Value) -> Value:
    """The matrix of `compute(t, *operands)`, with a row in place of each matrix."""

    def row(t: Translator, index: Atom, *operands: Value) -> Value:
        return compute(t, *(row_at(t, v, index) if is_matrix(v) else v for v in operands))

    count, *others = (height(value) for value in operands if is_matrix(value))
    for other in others:
        t.give_up_if(t.ne(other, count))
    result = make(t, count, row, *operands)
    row_at(t, result, 0)  # all rows have one length, so this finds what NumPy would refuse now
    return result


def reduce_rows(t: Translator, matrix: Value, reduce: Callable[[Value], Value]) -> Value:
    """The array of `reduce(row)`, which is a NumPy scalar."""
    room, made = t.allocate(8 * height(matrix), aligned=True), list[Value]()

    def step(index: Atom) -> None:
        result = t.materialise(reduce(row_at(t, matrix, index)))
        dtype: Dtype = np.dtype(result.actual)
        made.append(core.placed(t, np.ndarray, dtype, height(matrix), room))
        core.put(t, made[0], index, Item(result.atom))

    core.repeat(t, 0, height(matrix), step)
    return made[0] if made else t.give_up()
