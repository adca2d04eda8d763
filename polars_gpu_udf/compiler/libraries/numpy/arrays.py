"""An array as a sequence: its shape, its items, changing them, and its column.

A captured array stays a table for as long as the function only indexes it with integers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.registration import attribute, method, special_method
from polars_gpu_udf.compiler.ir.code import Operand, Var
from polars_gpu_udf.compiler.libraries.numpy import matrices, operands, signals
from polars_gpu_udf.compiler.libraries.numpy.operands import array_of, scalar
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers, indices, sequences
from polars_gpu_udf.compiler.types.vectors import aliasing, core, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT32, INT64, Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Foreign, Unrolled, Value, const
from polars_gpu_udf.compiler.values.objects import Body

_EVERYTHING = kinds.unrolled(slice, [NONE] * 3)

sequences.register(np.ndarray)
special_method(np.ndarray, "__contains__", inlined=True)(operators.search_items)

T = TypeVar("T")


def _is_table(array: Value) -> bool:
    return not (core.is_vector(array) or matrices.is_matrix(array))


def _unless_table(own: Callable[..., T], for_tables: Callable[..., T] | None) -> Callable[..., T]:
    """Serve the function's own arrays, and leave tables to what sequences have."""
    assert for_tables is not None
    return lambda t, array, *args: (for_tables if _is_table(array) else own)(t, array, *args)


@hooks.captured.register(np.ndarray)
def _captured(t: Translator, array: Value) -> Value:
    has_items = t.reads.get(getattr, array.kind, "ndim") > 0
    return array if has_items else Value(Foreign("an array without dimensions"))


hooks.dtype.register(np.ndarray)(lambda t, a: pl.List(values.polars_dtype(t, _dtype_of(t, a))))


def _dtype_of(t: Translator, array: Value) -> Any:
    """It needs only the kind."""
    if isinstance(array.kind, kinds.Heap) and isinstance(array.kind.item, kinds.Number):
        return np.dtype(array.kind.item.actual)
    return core.dtype_of(array_of(t, array) if isinstance(array.kind, Captured) else _flat(array))


def _flat(array: Value) -> Value:
    if not core.is_vector(array):
        raise Unsupported("this use of an array of more than one dimension")
    return array


def _iterate(t: Translator, array: Value, body: Body) -> None:
    if matrices.is_matrix(array):
        rows = selection.positions(t, np.ndarray, matrices.height(array))
        values.iterate(t, rows, lambda item: matrices.row_at(t, array, item.operand), body)
    else:
        values.iterate(t, array, lambda item: scalar(t, item.operand, core.dtype_of(array)), body)


def _unroll(t: Translator, array: Value) -> list[Value] | None:
    if isinstance(array.operand, Var) or array.operand > containers.FEW:
        return None
    return [_at(t, array, const(index)) for index in range(array.operand)]


def _length(t: Translator, array: Value) -> Value:
    return kinds.size(array.operand)


for _name, _own in ("__len__", _length), ("__iter__", _iterate):
    special_method(np.ndarray, _name)(_unless_table(_own, dispatch.own_special(np.ndarray, _name)))
hooks.unroll.register(np.ndarray)(_unless_table(_unroll, hooks.unroll.get(np.ndarray)))


@special_method(np.ndarray, "__bool__")
def _truth(t: Translator, array: Value) -> Value:
    array = array_of(t, array)
    t.throw_if(core.length(array) > 1, ValueError)
    t.give_up_if(t.eq(core.length(array), 0))
    return logic.truth_value(t, _at(t, array, const(0)))


def _fact_of_matrix(name: str, t: Translator, matrix: Value) -> Value:
    if name == "T":
        return matrices.transposed(t, matrix)
    row = matrices.row_at(t, matrix, 0)
    rows, columns = matrices.height(matrix), core.length(row)
    return {
        "size": kinds.size(rows * columns),
        "ndim": const(2),
        "shape": kinds.pack(kinds.size(rows), kinds.size(columns)),
        "dtype": const(core.dtype_of(row)),
    }[name]


def _fact(name: str, t: Translator, array: Value) -> Value:
    if isinstance(array.kind, Captured):
        return t.capture(getattr, array.kind, name)
    if matrices.is_matrix(array):
        return _fact_of_matrix(name, t, array)
    array = array_of(t, array)
    if name == "dtype" and core.dtype_of(array).kind == "O":
        raise Unsupported("the dtype of an array of strings or dates")
    count, dtype = kinds.size(core.length(array)), const(core.dtype_of(array))
    facts = {"size": count, "ndim": const(1), "shape": kinds.pack(count), "dtype": dtype}
    return facts.get(name, array)


for _name in "size", "ndim", "shape", "dtype", "T":
    attribute(np.ndarray, _name, functools.partial(_fact, _name))


# Reading items


def _at(t: Translator, array: Value, index: Value) -> Value:
    if _is_table(array):
        return sequences.item(t, array, index)
    position = indices.checked_index(t, index, array.operand)
    if matrices.is_matrix(array):
        return matrices.row_at(t, array, position)
    return scalar(t, core.item_at(t, array, position).operand, core.dtype_of(array))


def _selector(t: Translator, array: Value, key: Value) -> Value:
    """A mask that fits the array, or positions that do."""
    if key.cls is tuple or not operands.is_array_like(key):
        values.refuse(t, key, "an array's index")
    chosen = array_of(t, key)
    if core.dtype_of(chosen) != BOOL:
        return selection.checked_positions(t, chosen, core.length(array))
    t.give_up_if(t.ne(core.length(chosen), core.length(array)))
    return chosen


def _flat_mask(t: Translator, matrix: Value, mask: Value) -> Value:
    """A mask of the matrix's shape, row after row."""
    flat = matrices.flattened(t, mask)
    if core.dtype_of(flat) != BOOL:
        raise Unsupported("indexing with a matrix that is not a mask")
    t.give_up_if(t.ne(matrices.height(mask), matrices.height(matrix)))
    return flat


def _selected(t: Translator, array: Value, key: Value) -> Value:
    """The items, or the rows of a matrix, that a mask or an array of positions picks."""

    def row(t: Translator, index: Operand, matrix: Value, chosen: Value) -> Value:
        return matrices.row_at(t, matrix, core.item_at(t, chosen, index).operand)

    if not matrices.is_matrix(array):
        chosen = _selector(t, array, key)
        pick = selection.filtered if core.dtype_of(chosen) == BOOL else selection.taken
        return pick(t, array, chosen)
    if key.cls is np.ndarray and matrices.is_matrix(key := operands.array_or_matrix(t, key)):
        return selection.filtered(t, matrices.flattened(t, array), _flat_mask(t, array, key))
    chosen = _selected(t, selection.positions(t, np.ndarray, matrices.height(array)), key)
    t.give_up_if(t.eq(core.length(chosen), 0))
    return matrices.make(
        t, core.length(chosen), matrices.order_of(array).of_copy, row, array, chosen
    )


def _pairs(t: Translator, matrix: Value, keys: Sequence[Value], *steps: Operand) -> Value:
    """Where the items at these rows and columns are, from a start and with a step for each."""
    sizes = matrices.height(matrix), matrices.width(t, matrix)
    rows, columns = (
        selection.checked_positions(t, array_of(t, key), size)
        for key, size in zip(keys, sizes, strict=True)
    )

    def place(t: Translator, *numbers: Operand) -> Operand:
        row, column, first, down, across = numbers
        return first + row * down + column * across

    fixed = (core.repeated(t, np.ndarray, INT64, core.length(rows), Item(x)) for x in steps)
    return core.mapped(t, INT64, place, rows, columns, *fixed)


def _are_pairs(keys: Sequence[Value]) -> bool:
    return len(keys) == 2 and all(key.cls is list or core.is_vector(key) for key in keys)


def _with_new_axis(t: Translator, array: Value, keys: list[Value]) -> Value:
    """`a[:, None]` or `a[None, :]`, with any slice."""
    others = [key for key in keys if not key.is_(NONE)]
    if matrices.is_matrix(array) or len(keys) != 2 or [key.cls for key in others] != [slice]:
        raise Unsupported(
            "this use of `None` as an index", advice="use `reshape`, within two dimensions"
        )
    shape = (1, -1) if keys[0].is_(NONE) else (-1, 1)
    return dispatch.method(t, _get_item(t, array, others[0]), "reshape", const(shape))


def _subscript(t: Translator, array: Value, key: Value) -> Value:
    if key.cls is int:
        return _at(t, array, key)
    if key.cls is not tuple or not isinstance(key.kind, Unrolled):
        return _selected(t, operands.array_or_matrix(t, array), key)
    keys = key.items
    if any(each.is_(NONE) for each in keys):
        return _with_new_axis(t, operands.array_or_matrix(t, array), keys)
    if any(isinstance(each.kind, kinds.Union) for each in keys):
        return t.cases(lambda *keys: _subscript(t, array, kinds.pack(*keys)), *keys)
    is_captured = isinstance(array.kind, Captured) and t.reads.get(np.ndim, array.kind) == 2
    if len(keys) == 2 and keys[0].cls is slice and (is_captured or matrices.is_matrix(array)):
        if keys[0].is_(_EVERYTHING) and keys[1].cls is int:
            return _at(t, _fact("T", t, array), keys[1])
        if keys[1].cls in (int, slice, list) or core.is_vector(keys[1]):
            columns = _get_item(t, _fact("T", t, _get_item(t, array, keys[0])), keys[1])
            return _fact("T", t, columns)
    if matrices.is_matrix(array) and _are_pairs(keys):
        places = _pairs(t, array, keys, 0, matrices.width(t, array), 1)
        return selection.taken(t, matrices.flattened(t, array), places)
    if not keys or any(each.cls is not int for each in keys[:-1]):
        raise Unsupported("indexing a NumPy array with this `tuple`")
    for each in keys:
        t.give_up_if(array.cls is not np.ndarray)
        array = _get_item(t, array, each)
    return array


def _sliced(t: Translator, array: Value, *bounds: Value) -> Value:
    array = operands.array_or_matrix(t, array)
    if not matrices.is_matrix(array):
        return selection.sliced(t, array, *bounds)
    grid = matrices.as_grid(t, array)
    rows = selection.sliced(t, selection.positions(t, np.ndarray, grid.rows), *bounds)
    count, start, step = rows.parts[:3]
    t.give_up_if(t.eq(count, 0))
    first = grid.first + start * grid.down
    keeps_order = t.eq(step, 1) is True and grid.order is not matrices.Order.COLUMNS
    order = grid.order if keeps_order else matrices.Order.UNKNOWN
    return grid._replace(rows=count, first=first, down=step * grid.down, order=order).matrix()


_get_item = indices.subscript(_subscript, _sliced)
special_method(np.ndarray, "__getitem__")(_get_item)


@method(np.ndarray, folds=False)
def tolist(t: Translator, array: Value, /) -> Value:
    array = operands.array_or_matrix(t, array)
    if matrices.is_matrix(array):
        return dispatch.invoke(t, _as_lists, array)
    return values.to_list(t, array)


def _as_lists(matrix: Any) -> Any:
    return [row.tolist() for row in matrix]


@method(np.ndarray, inlined=True)
def item(array: Any, /, *index: Any) -> Any:
    if array.ndim != 1 or len(index) > 1 or not (index or len(array) == 1):
        kernel.give_up()
    if index and not (kernel.is_exactly(index[0], int) or isinstance(index[0], np.integer)):
        kernel.give_up()
    return array[index[0] if index else 0].item()


# Changing items


def _assign(t: Translator, target: Value, source: Value, where: Value | None = None) -> None:
    """Fill a vector, or else the places in it that a vector of positions names."""
    dtype, count = core.dtype_of(target), core.length(where or target)
    if not operands.is_number(source):
        is_array = source.cls in (np.ndarray, pl.Series)
        source = aliasing.apart_from(t, array_of(t, source, None if is_array else dtype), target)
    source = operands.stretched(t, source, count, dtype)
    t.give_up_if(t.ne(core.length(source), count))
    place = where and core.reader(t, aliasing.apart_from(t, where, target), in_order=True)

    def put(index: Operand, item: Item) -> None:
        core.put(t, target, place(index).operand if place else index, item)

    core.each(t, signals.of_result(t, source) if dtype == FLOAT32 else source, put)


def _fill_rows(matrix: Any, source: Any) -> None:
    if np.ndim(source) == 2 and len(source) != len(matrix):
        kernel.give_up()
    source = np.array(source) if isinstance(source, np.ndarray) else source  # they may overlap
    for index, row in enumerate(matrix):
        row[:] = source[index] if np.ndim(source) == 2 else source


def _set_by_mask(t: Translator, matrix: Value, mask: Value, value: Value) -> Value:
    grid = matrices.as_grid(t, matrix)
    items = aliasing.changing(t, grid.items)
    sources = [value, *([matrices.as_grid(t, mask).items] if matrices.is_grid(mask) else [])]
    for source in sources:  # NumPy reads them as it writes
        t.give_up_if(aliasing.overlap(t, source, items))
    places = grid._replace(items=selection.positions(t, np.ndarray, core.length(items))).matrix()
    _assign(t, items, value, _selected(t, places, mask))
    return NONE


def _set_in_matrix(t: Translator, matrix: Value, key: Value, value: Value) -> Value:
    if matrices.is_matrix(key):
        return _set_by_mask(t, matrix, key, value)
    keys = key.items if key.cls is tuple and isinstance(key.kind, Unrolled) else [key]

    def assign(*keys: Value) -> Value:
        if _are_pairs(keys):
            grid = matrices.as_grid(t, matrix)
            places = _pairs(t, matrix, keys, grid.first, grid.down, grid.across)
            return set_item(t, grid.items, places, value)
        if len(keys) not in (1, 2) or any(each.cls not in (int, slice) for each in keys):
            values.refuse(t, keys[-1] if keys else key, "an index or a slice of a matrix")
        if len(keys) == 2 and keys[0].cls is int:
            return set_item(t, _at(t, matrix, keys[0]), keys[1], value)
        part = _get_item(t, matrix, kinds.pack(*keys) if keys[1:] else keys[0])
        if matrices.is_matrix(part):
            return dispatch.invoke(t, _fill_rows, part, value)
        return set_item(t, part, _EVERYTHING, value)

    return t.cases(assign, *keys)


@method(np.ndarray, "__setitem__", folds=False)
def set_item(t: Translator, array: Value, key: Value, value: Value, /) -> Value:
    if matrices.is_matrix(array):
        return _set_in_matrix(t, array, key, value)
    array = aliasing.changing(t, array)
    if key.cls is int:
        position = indices.checked_index(t, key, core.length(array))
        core.put(t, array, position, Item(operands.operand_of(t, value, core.dtype_of(array))))
    elif key.cls is slice:
        part = _get_item(t, array, key)
        if core.is_vector(value):  # NumPy copies it first only if the two run opposite ways
            a, b = core.step_of(value), core.step_of(part)
            t.give_up_if(aliasing.overlap(t, value, part) & t.ne(a, b) & (a * b > 0))
        _assign(t, part, value)
    elif core.dtype_of(chosen := _selector(t, array, key)) != BOOL:
        _assign(t, array, value, chosen)
    else:  # NumPy reads the mask and the values as it writes
        t.give_up_if(aliasing.overlap(t, value, array) | aliasing.overlap(t, chosen, array))
        everywhere = selection.positions(t, np.ndarray, core.length(array))
        _assign(t, array, value, selection.filtered(t, everywhere, chosen))
    return NONE


@method(np.ndarray, folds=False)
def fill(t: Translator, array: Value, value: Value, /) -> Value:
    if not operands.is_number(value):
        values.refuse(t, value, "a number")
    return set_item(t, array, _EVERYTHING, value)


@method(np.ndarray, inlined=True)
def sort(array: Any, /, axis: Any = -1, kind: Any = None) -> None:
    if axis is None:
        kernel.give_up()
    array[:] = np.sort(array, axis, kind)
