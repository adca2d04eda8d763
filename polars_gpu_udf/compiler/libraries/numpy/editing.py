"""Arrays with items added, removed or chosen, in terms of NumPy's simpler functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.libraries.numpy import operands
from polars_gpu_udf.compiler.libraries.numpy.calls import in_python, numbers_in_a_row, one_of
from polars_gpu_udf.compiler.protocols import iteration
from polars_gpu_udf.compiler.types.vectors import core
from polars_gpu_udf.compiler.types.vectors.elements import BOOL
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_ZERO = kinds.const(0)


def _both_ends(value: Any) -> Any:
    if not isinstance(value, (tuple, list)):
        return value, value
    return (value[0], value[1]) if len(value) == 2 else kernel.give_up()


def _filled(a: Any, count: Any, value: Any) -> Any:
    """Of the array's dtype. NumPy's functions differ on a value that it does not hold."""
    if not isinstance(count, (int, np.integer)) or isinstance(count, bool) or count < 0:
        kernel.give_up()
    filler = np.full(1, value, a.dtype)
    if filler[0] != value and value == value:
        kernel.give_up()
    return np.repeat(filler, count)


@in_python(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = None) -> Any:
    a, (before, after) = numbers_in_a_row(array), _both_ends(pad_width)
    if one_of(mode, "mode", "constant", "edge") == "edge":
        first, last = (a[0], a[-1]) if len(a) and constant_values is None else kernel.give_up()
    else:
        first, last = _both_ends(0 if constant_values is None else constant_values)
    return np.concatenate((_filled(a, before, first), a, _filled(a, after, last)))


def _place(index: Any, low: Any, high: Any) -> Any:
    if isinstance(index, bool) or not low <= kernel.whole(index) <= high:
        kernel.give_up()
    return int(index)


@in_python(np.insert)
def insert(arr: Any, obj: Any, values: Any) -> Any:
    a = numbers_in_a_row(arr)
    at = _place(obj, -len(a), len(a))
    return np.concatenate((a[:at], _filled(a, 1, values), a[at:]))


@in_python(np.delete)
def delete(arr: Any, obj: Any) -> Any:
    a = numbers_in_a_row(arr)
    keeps = np.ones(len(a), bool)
    if isinstance(obj, (int, np.integer)):
        keeps[_place(obj, -len(a), len(a) - 1)] = False
    else:
        keeps[obj] = False
    return a[keeps]


@in_python(np.trim_zeros)
def trim_zeros(filt: Any, trim: Any = "fb") -> Any:
    """It keeps a list a list."""
    first, last, ends = 0, len(filt), one_of(trim, "trim", "f", "b", "fb")
    kept = np.flatnonzero(numbers_in_a_row(filt))
    if not len(kept):
        last = 0
    elif ends != "b":
        first = int(kept[0])
    if len(kept) and ends != "f":
        last = int(kept[-1]) + 1
    return filt[first:last]


@function(np.select, folds=False)
def select(t: Translator, condlist: Value, choicelist: Value, default: Value = _ZERO) -> Value:
    tests, choices = (iteration.unroll(t, given) for given in (condlist, choicelist))
    t.give_up_if(len(tests) != len(choices) or not tests)

    def choose(*given: Value) -> Value:
        masks = [operands.numbers_of(t, test) for test in given[: len(tests)]]
        options = [operands.operand(t, choice) for choice in given[len(tests) :]]
        t.give_up_if(any(core.dtype_of(mask) != BOOL for mask in masks))
        dtype, count = operands.promoted(*options), operands.common_length(t, *masks, *options)
        *vectors, result = (operands.stretched(t, option, count, dtype) for option in options)
        for mask, vector in zip(masks[::-1], vectors[::-1], strict=True):
            result = core.mapped(t, dtype, lambda t, *parts: t.select(*parts), mask, vector, result)
        return result

    return t.cases(choose, *tests, *choices, default)


# Sets


@in_python(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate((ar1, ar2)))


@in_python(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any) -> Any:
    both = np.sort(np.concatenate((np.unique(ar1), np.unique(ar2))))
    return both[:-1][both[1:] == both[:-1]]


@in_python(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any) -> Any:
    distinct = np.unique(ar1)
    return distinct[~np.isin(distinct, ar2)]


# Other names for what there is


@in_python(np.ediff1d)
def ediff1d(ary: Any) -> Any:
    a = numbers_in_a_row(ary)
    return a[1:] - a[:-1]


@in_python(np.nancumsum)
def nancumsum(a: Any) -> Any:
    a = numbers_in_a_row(a)
    return np.cumsum(np.where(np.isnan(a), np.zeros_like(a), a))


@in_python(np.isposinf)
def isposinf(x: Any) -> Any:
    return np.isinf(x) & np.greater(x, 0)


@in_python(np.isneginf)
def isneginf(x: Any) -> Any:
    return np.isinf(x) & np.less(x, 0)


@in_python(np.shape)
def shape(a: Any) -> Any:
    return () if isinstance(a, (int, float, str, np.generic)) else np.asarray(a).shape


@in_python(np.ndim)
def ndim(a: Any) -> Any:
    return len(np.shape(a))


@in_python(np.isscalar)
def isscalar(element: Any) -> Any:
    if isinstance(element, (int, float, str, np.generic)):
        return True
    is_other = element is None or isinstance(element, (list, tuple, dict, np.ndarray, pl.Series))
    return False if is_other else kernel.give_up()


@method(np.ufunc, inlined=True, folds=False)
def outer(ufunc: Any, a: Any, b: Any, /) -> Any:
    if isinstance(a, pl.Series) or isinstance(b, pl.Series):
        kernel.give_up()
    return ufunc(numbers_in_a_row(a)[:, None], numbers_in_a_row(b))


@method(np.ufunc, inlined=True, folds=False)
def at(ufunc: Any, a: Any, indices: Any, b: Any, /) -> None:
    places = numbers_in_a_row(indices)
    others = np.full(len(places), b) if np.isscalar(b) else numbers_in_a_row(b).copy()
    is_plain = isinstance(a, np.ndarray) and a.ndim == 1 and not isinstance(indices, tuple)
    if not is_plain or len(others) != len(places) or ufunc(a[:0], others[:0]).dtype != a.dtype:
        kernel.give_up()
    for index, place in enumerate(places.copy()):
        if not isinstance(place, np.integer):
            kernel.give_up()
        a[place] = ufunc(a[place], others[index])
