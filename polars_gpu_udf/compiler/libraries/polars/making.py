"""Making a Series, and making other things of one."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.libraries.polars import dtypes, texts
from polars_gpu_udf.compiler.libraries.polars.operands import method, series_of
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.vectors import core, folds, values
from polars_gpu_udf.compiler.types.vectors.elements import Dtype
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Value


def dtype_named(value: Value) -> Dtype:
    """The dtype that something like `pl.Float64` or `float` stands for."""
    cls = dtypes.class_of(value)
    if cls not in (bool, int, float, *values.FROM_POLARS):
        raise Unsupported("a Series of this dtype")
    return values.FROM_POLARS[cls] if cls in values.FROM_POLARS else np.dtype(cls)


@method()
def cast(t: Translator, s: Value, dtype: Value, *, strict: Value = TRUE) -> Value:
    option(strict, "strict")
    if dtypes.class_of(dtype) in (str, pl.String):
        return s if texts.has_texts(t, s) else texts.of_numbers(t, s)
    target = dtype_named(dtype)
    if texts.has_texts(t, s):
        return texts.to_numbers(t, s, target)
    if core.dtype_of(s).kind == "O":
        raise Unsupported(f"`Series.cast` for the dtype {values.polars_dtype(t, core.dtype_of(s))}")
    if target.kind in "iu":
        values.require_within(t, s, target)
    return core.converted(t, s, target)


@method(takes="biuf")
def to_numpy(t: Translator, s: Value, *, writable: Value = FALSE) -> Value:
    return values.array_of_series(t, s, writable=option(writable, "writable"))


def _of_list(t: Translator, items: Value, dtype: Dtype | None) -> Value:
    """Polars goes by the first item, so without a dtype all must be of one class."""
    items = containers.resolve(t, dispatch.invoke(t, list, items))
    classes = set().union(*values.item_classes(t, items))
    if not classes <= {bool, int, float} or (dtype is None and len(classes) > 1):
        raise Unsupported(
            "a Series of these items", advice="keep to numbers of one type, or pass `dtype`"
        )
    if dtype is not None:
        only = {"b": (bool,), "f": (int, float)}.get(dtype.kind, (int,))
        return values.of_iterable(t, pl.Series, dtype, items, only)
    cls = next(iter(classes), float)
    s = values.of_iterable(t, pl.Series, np.dtype(cls), items)
    t.give_up_if(t.eq(folds.count_valid(t, s), 0))  # its dtype would be Null
    return s


@registration.function(pl.Series, folds=False)
def series(t: Translator, name: Value = NONE, values: Value = NONE, dtype: Value = NONE) -> Value:
    if name.cls is not str and not name.is_(NONE):
        t.give_up_if(not values.is_(NONE))
        values = name
    if values.cls in (list, tuple):
        return _of_list(t, values, None if dtype.is_(NONE) else dtype_named(dtype))
    s = series_of(t, core.unchanged(t, values) if core.is_vector(values) else values)
    return s if dtype.is_(NONE) else dispatch.method(t, s, "cast", dtype)
