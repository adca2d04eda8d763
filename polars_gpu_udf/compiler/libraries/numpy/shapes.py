"""The same items in another shape: folded, flat, in windows or in pieces."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.libraries.numpy import matrices, operands
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python, numbers_in_a_row, one_of
from polars_gpu_udf.compiler.protocols import iteration
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import aliasing, core, values
from polars_gpu_udf.compiler.values.kinds import Value


@function(np.ravel, folds=False)
@method(np.ndarray, folds=False)
def ravel(t: Translator, a: Value, /) -> Value:
    """It would copy an array whose items are apart, so the function may change neither."""
    a = operands.array_or_matrix(t, a)
    if matrices.is_grid(a):
        aliasing.unchanged(t, matrices.as_grid(t, a).items)
    items = matrices.flattened(t, a) if matrices.is_matrix(a) else aliasing.unchanged(t, a)
    return core.noting(items, read_only=True)


@function(np.reshape, folds=False)
@method(np.ndarray, folds=False)
def reshape(t: Translator, a: Value, first: Value, /, *others: Value) -> Value:
    a, is_packed = operands.array_or_matrix(t, a), first.cls in (list, tuple) and not others
    sizes = iteration.unroll(t, first) if is_packed else (first, *others)
    if len(sizes) not in (1, 2):
        raise Unsupported("an array of this shape", advice="keep to one or two dimensions")
    items = ravel(t, a) if matrices.is_matrix(a) else a
    total, (rows, *rest) = core.length(items), (values.whole(t, size) for size in sizes)
    if not rest:
        t.give_up_if(t.ne(rows, -1) & t.ne(rows, total))
        return items
    shape = rows, rest[0]
    t.give_up_if((t.eq(rows, -1) & t.eq(rest[0], -1)) | (total > core.MAX_LENGTH))
    for size in shape:
        t.give_up_if((size < -1) | t.eq(size, 0) | (size > total))
    given = t.select(rows < 0, rest[0], rows)
    rows, columns = (t.select(n < 0, t.call(p.divide_unsigned, total, given), n) for n in shape)
    t.give_up_if(t.ne(rows * columns, total))
    return matrices.folded(t, operands.numbers_of(t, items), rows, columns)


@in_python(np.transpose)
@method(np.ndarray, inlined=True, folds=False)
def transpose(a: Any, /) -> Any:
    return np.asarray(a).T


@function(sliding_window_view, folds=False)
def windows(t: Translator, x: Value, window_shape: Value) -> Value:
    items = core.noting(operands.numbers_of(t, x), read_only=True)
    size = operands.count_of(t, window_shape)
    t.give_up_if(t.eq(size, 0) | (size > core.length(items)))
    return matrices.Grid(
        items, core.length(items) - size + 1, size, 0, 1, 1, matrices.Order.WINDOWS
    ).matrix()


def _pieces(ary: Any, sections: Any, evenly: bool) -> Any:
    a = numbers_in_a_row(ary)
    if not isinstance(ary, np.ndarray) and (evenly or not isinstance(ary, list)):
        kernel.give_up()
    if isinstance(sections, (int, np.integer)):
        if sections <= 0 or (evenly and len(a) % sections):
            kernel.give_up()
        size, longer = divmod(len(a), int(sections))
        cuts = [index * size + min(index, longer) for index in range(sections + 1)]
    else:
        cuts = [0, *(kernel.whole(cut) for cut in sections), len(a)]
    return [a[cuts[index] : cuts[index + 1]] for index in range(len(cuts) - 1)]


@in_python(np.array_split)
def array_split(ary: Any, indices_or_sections: Any) -> Any:
    return _pieces(ary, indices_or_sections, False)


@in_python(np.split)
def split(ary: Any, indices_or_sections: Any) -> Any:
    return _pieces(ary, indices_or_sections, True)


@in_python(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    return numbers_in_a_row(a).reshape((-1, 1) if one_of(axis, "axis", 0, 1, -1) else (1, -1))


@in_python(np.argwhere)
def argwhere(a: Any) -> Any:
    return np.flatnonzero(a).reshape(-1, 1)


@in_python(np.diag)
def diag(v: Any) -> Any:
    v = np.asarray(v)
    if v.ndim == 2:  # NumPy gives a view that cannot be changed
        return v.ravel()[:: v.shape[1] + 1][: min(v.shape)]
    return np.where(np.eye(len(v), dtype=bool), v, np.zeros_like(v)).copy()


@in_python(np.trace)
def trace(a: Any) -> Any:
    return np.diag(a).sum() if np.ndim(a) == 2 else kernel.give_up()


@in_python(np.triu_indices)
def triu_indices(n: Any, k: Any = 0) -> Any:
    size, offset = kernel.whole(n), kernel.whole(k)
    pairs = [(i, j) for i in range(size) for j in range(max(i + offset, 0), size)]
    if size < 0:
        kernel.give_up()
    return np.array([i for i, _ in pairs], int), np.array([j for _, j in pairs], int)
