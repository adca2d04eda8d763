"""What NumPy makes of its arguments: arrays, dtypes and options."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.libraries.numpy import matrices, signals, ticks
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.collections.containers import ColumnList
from polars_gpu_udf.compiler.types.numbers import floats, integers, numeric
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import (
    FLOAT32,
    FLOAT64,
    INT64,
    Dtype,
    Item,
    Objects,
)
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Heap, Static, Unrolled, Value

_SEQUENCES = (list, tuple, range)


def is_number(value: Value) -> bool:
    return value.cls in numeric.CLASSES


def is_array_like(value: Value) -> bool:
    return value.actual in (np.ndarray, pl.Series, *_SEQUENCES)


def scalar(t: Translator, part: Operand, dtype: Dtype) -> Value:
    """An item as indexing gives it."""
    if isinstance(getattr(dtype, "holder", None), elements.Ticks):
        return Value(ticks.Tick(dtype.holder.dtype), (part,))
    if dtype.kind == "O":
        return values.python(t, Item(part), dtype)
    return elements.number(t, part, dtype, numpy=True)


def operand_of(t: Translator, number: Value, dtype: Dtype) -> Operand:
    if not is_number(number):
        values.refuse(t, number, "a number")
    if dtype.kind == "O":
        raise Unsupported("a number among an array's other items")
    if kinds.is_lookalike(number) and np.can_cast(number.actual, dtype):
        return elements.cast(t, t.materialise(number).operand, np.dtype(number.actual), dtype)
    part = elements.of_number(t, number, dtype)
    return signals.of_operation(t, part, floats.of(t, number)) if dtype == FLOAT32 else part


def dtype_named(t: Translator, value: Value) -> Dtype | None:
    """The `dtype` argument."""
    if value.is_(NONE):
        return None
    if isinstance(value.kind, Captured) and issubclass(value.cls, np.dtype):
        value = t.capture(str, value.kind)
    name = value.kind.value if isinstance(value.kind, Static) else None
    is_class = isinstance(name, type) and (name in numeric.CLASSES or name in kinds.SCALARS)
    try:
        if is_class or isinstance(name, str | np.dtype):
            return elements.checked(np.dtype(name))
    except TypeError:
        pass
    raise Unsupported("this `dtype`")


def count_of(t: Translator, value: Value) -> Operand:
    """The length of a new array, or its shape."""
    if value.cls is tuple and isinstance(value.kind, Unrolled) and len(value.items) == 1:
        value = value.items[0]
    if value.cls is not int:
        values.refuse(t, value, "the length of an array of one dimension")
    count = integers.word(t, value)
    t.give_up_if((count < 0) | (count > core.MAX_LENGTH))
    return count


def one_axis(axis: Value) -> None:
    values.option(axis, "axis", None, 0, -1)


# Arrays from other things


def _of_column(t: Translator, value: Value, dtype: Dtype | None) -> Value:
    """The array of a List value's Python numbers."""
    assert isinstance(value.kind, ColumnList)
    node = value.kind.node.children[0]
    s = values.of_column(t, pl.Series, node, *value.parts)
    own = core.dtype_of(s)
    if own.kind == "O":
        return _of_sequence(t, dispatch.invoke(t, list, value), dtype)
    if dtype is None:
        dtype = {"f": FLOAT64, "b": own}.get(own.kind, INT64)
        t.give_up_if(dtype != FLOAT64 and t.eq(core.length(s), 0))
        values.require_valid(t, s)  # or it would hold objects
    if dtype.kind in "iu" and not np.can_cast(own, dtype):
        values.require_within(t, s, dtype)
    if dtype.kind == "f" and own.kind != "f":
        s = core.converted(t, s, FLOAT64)
    return values.array_of_series(t, core.converted(t, s, dtype), writable=True)


def _of_texts(t: Translator, sequence: Value) -> Value:
    texts = dispatch.invoke(t, _checked_texts, sequence)
    assert isinstance(texts.kind, Heap)

    def item(t: Translator, index: Operand, texts: Value) -> Item:
        return Item(containers.address_of(t, texts, index))

    dtype = Objects(t.inference.item_of(texts.kind))
    result = core.indexed(t, np.ndarray, dtype, logic.length(t, texts), item, texts)
    return core.noting(result, read_only=True)


def _checked_texts(sequence: Any) -> Any:
    """NumPy drops the NULs at the end of a string, and makes floats of no items."""
    texts = [text for text in sequence if isinstance(text, str) and not text.endswith("\0")]
    if not 0 < len(texts) == len(sequence):
        kernel.give_up()
    return texts


def _parsed(texts: Any, cls: Any) -> Any:
    return [cls(text) for text in texts]


def _row_after_row(rows: Any) -> Any:
    """The items of rows of one length, and that length."""
    columns = len(rows[0])
    if not columns or any(len(row) != columns for row in rows):
        kernel.give_up()
    return [item for row in rows for item in row], columns


def _has_one_of(sequence: Any, classes: Any) -> Any:
    for item in sequence:
        for cls in classes:
            if kernel.is_exactly(item, cls):
                return True
    return False


def _of_sequence(t: Translator, sequence: Value, dtype: Dtype | None) -> Value:
    if containers.is_small_and_captured(t, sequence):
        sequence = containers.as_unrolled(t, sequence)
    sequence = containers.resolve(t, sequence)
    if not isinstance(sequence.kind, Heap | Unrolled):
        sequence = dispatch.invoke(t, list, sequence)
    choices = values.item_classes(t, sequence)
    classes = sorted(set().union(*choices), key=repr)
    if classes == [str] and dtype is None:
        return _of_texts(t, sequence)
    if classes == [str] and dtype is not None and dtype.kind != "b":
        with t.errors_give_up():
            numbers = dispatch.invoke(t, _parsed, sequence, kinds.const(type(elements.zero(dtype))))
        return values.of_iterable(t, np.ndarray, dtype, numbers)
    if pl.Series in classes and set(classes) <= {list, tuple, np.ndarray, pl.Series}:
        return _of_sequence(t, dispatch.invoke(t, _as_arrays, sequence), dtype)
    if classes and set(classes) <= {list, tuple, np.ndarray}:
        with t.errors_give_up():
            items, columns = dispatch.invoke(t, _row_after_row, sequence).items
        flat = numbers_of(t, _of_sequence(t, items, dtype))
        return matrices.folded(t, flat, logic.length(t, sequence), integers.word(t, columns))
    if not all(cls in numeric.CLASSES or issubclass(cls, np.number | np.bool_) for cls in classes):
        raise Unsupported("an array of these items", advice="keep to numbers, or rows of them")
    if dtype is None:
        dtype = elements.checked(np.result_type(*map(np.dtype, classes or [float])))
        is_fixed = isinstance(sequence.kind, Unrolled)
        certain = [np.dtype(next(iter(c))) for c in choices if len(c) == 1]
        if not (is_fixed and certain and np.result_type(*certain) == dtype):
            # The dtype depends on the row, and is this one only if an item has it.
            deciding = kinds.const(tuple(cls for cls in classes if np.dtype(cls) == dtype))
            is_empty = t.eq(logic.length(t, sequence), 0)
            has_it = len(classes) == 1 or logic.truth(
                t, dispatch.invoke(t, _has_one_of, sequence, deciding)
            )
            t.give_up_if(t.select(is_empty, dtype != FLOAT64, t.not_(has_it)))
    return values.of_iterable(t, np.ndarray, dtype, sequence)


def _of_objects(t: Translator, s: Value, dtype: Dtype | None) -> Value:
    """A Series of strings gives an array of them, and one of Arrays a matrix."""
    if elements.is_temporal(core.dtype_of(s)) and dtype is None:
        return ticks.of_series(t, s)
    theirs, items = values.polars_dtype(t, core.dtype_of(s)), dispatch.method(t, s, "to_list")
    if theirs == pl.String:
        values.require_valid(t, s)
        return _of_sequence(t, items, dtype)
    if not isinstance(theirs, pl.Array) or theirs.inner.base_type() not in values.FROM_POLARS:
        raise Unsupported(f"an array of a Series of {theirs}", advice="call `to_list` first")
    t.give_up_if(t.eq(core.length(s), 0))
    matrix = _of_sequence(t, items, values.FROM_POLARS[theirs.inner.base_type()])
    return matrix if dtype is None else cast(t, matrix, dtype)


def _as_arrays(rows: Any) -> Any:
    return [np.asarray(row) for row in rows]


def _of_table(t: Translator, table: Value) -> Value:
    """An array that is part of something captured."""
    assert isinstance(table.kind, Heap)
    item_kind = t.inference.item_of(table.kind)
    if not isinstance(item_kind, kinds.Number):
        raise Unsupported("computing with this array inside a captured container")

    def item(t: Translator, index: Word, table: Value) -> Item:
        return Item(containers.item_at(t, table, index).operand)

    count, dtype = containers.length(t, table), elements.checked(np.dtype(item_kind.actual))
    return core.noting(core.indexed(t, np.ndarray, dtype, count, item, table), read_only=True)


def dimensions(array: Any) -> int:
    return int(array.ndim) if array.size or array.ndim == 1 else 0


def array_or_matrix(t: Translator, value: Value, dtype: Dtype | None = None) -> Value:
    """What `asarray` gives."""
    array = _converted(t, value, dtype)
    return signals.of_result(t, array) if dtype is not None and dtype == FLOAT32 else array


def _converted(t: Translator, value: Value, dtype: Dtype | None) -> Value:
    if not is_array_like(value):
        values.refuse(t, value, "an array")
    if isinstance(value.kind, ColumnList):
        return _of_column(t, value, dtype)
    if value.cls in (list, tuple):
        return _of_sequence(t, value, dtype)
    if (
        core.is_vector(value)
        and isinstance(core.dtype_of(value), Objects)
        and value.cls is pl.Series
    ):
        return _of_objects(t, value, dtype)
    if value.cls is range:
        t.give_up_if(t.eq(logic.length(t, value), 0))
        value = dispatch.invoke(t, np.arange, *value.items)
    elif value.cls is pl.Series:
        value = dispatch.method(t, value, "to_numpy")
    elif isinstance(value.kind, Heap):
        value = _of_table(t, value)
    elif isinstance(value.kind, Captured):
        readers = {1: values.of_captured, 2: matrices.of_captured}
        if (reader := readers.get(t.reads.get(dimensions, value.kind))) is None:
            raise Unsupported("computing with a captured array of this shape")
        value = reader(t, value)
    return value if dtype is None else cast(t, value, dtype)


def cast(t: Translator, array: Value, dtype: Dtype) -> Value:
    if not matrices.is_matrix(array):
        return core.converted(t, array, dtype)
    if core.dtype_of(matrices.row_at(t, array, 0)) == dtype:
        return array
    return matrices.by_rows(t, lambda t, row: core.converted(t, row, dtype), array)


def array_of(t: Translator, value: Value, dtype: Dtype | None = None) -> Value:
    array = array_or_matrix(t, value, dtype)
    if matrices.is_matrix(array):
        raise Unsupported("this operation on an array of two dimensions")
    return array


def numbers_of(t: Translator, value: Value) -> Value:
    array = array_of(t, value)
    if core.dtype_of(array).kind == "O":
        raise Unsupported("this operation on an array of strings or dates")
    return array


def has_texts(value: Value) -> bool:
    is_array = core.is_vector(value) and value.cls is np.ndarray
    return is_array and core.dtype_of(value).kind == "O" and ticks.dtype_of(value) is None


def stretched(
    t: Translator, value: Value, count: Operand, dtype: Dtype, cls: type = np.ndarray
) -> Value:
    """A number or a vector, as `count` items of a dtype."""
    if not core.is_vector(value):
        return core.repeated(t, cls, dtype, count, Item(operand_of(t, value, dtype)))
    value = core.converted(t, value, dtype)
    return core.view(value, 0, count, 0) if t.eq(core.length(value), 1) is True else value


def common_length(t: Translator, *operands: Value) -> Operand:
    """That of the first vector which is not known to have just one item."""
    counts = [core.length(value) for value in operands if core.is_vector(value)]
    return next((count for count in counts if t.eq(count, 1) is not True), 1)


def promoted(*operands: Value) -> Dtype:
    """The dtype in which arrays and numbers meet. Python's numbers give way."""
    samples = [core.dtype_of(v) if core.is_vector(v) else v.actual(1) for v in operands]
    if any(isinstance(sample, Objects) for sample in samples):
        raise Unsupported("this operation on an array of strings or dates")
    return elements.checked(np.result_type(*samples))


def operand(t: Translator, value: Value) -> Value:
    """A number as it is, and anything else as an array."""
    return value if is_number(value) else numbers_of(t, value)
