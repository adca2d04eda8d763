"""The receivers and arguments of a Series' methods."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.libraries.numpy import ticks
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import Dtype, Item
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Captured,
    Foreign,
    Value,
    describe,
    is_known,
    known,
)

F = TypeVar("F", bound=Callable[..., Value])
SCALARS = (bool, int, float, np.float64)  # Polars treats NumPy's other scalars in odd ways
UNKNOWN_NAME = Value(Foreign("the name of this Series"))  # it can only name another


def is_name(value: Value) -> bool:
    return value.cls is str or value.kind == UNKNOWN_NAME.kind


def name_in(value: Value) -> str | None:
    """None if it is not known now."""
    return known(value) if is_known(value) else None


def named_like(result: Value, s: Value) -> Value:
    """A Series keeps its name through its methods and operators."""
    is_series = core.is_vector(result) and result.cls is pl.Series
    return core.noting(result, name=core.kind_of(s).name) if is_series else result


def _numbers_of(series: pl.Series) -> Any:
    is_plain = series.dtype.base_type() in values.FROM_POLARS and not series.has_nulls()
    return series.to_numpy() if is_plain else None


def series_of(t: Translator, value: Value) -> Value:
    """A Series or an array of one dimension, the function's own or captured, as a Series."""
    flagged = False
    if isinstance(value.kind, Captured) and value.cls is pl.Series:
        value, flagged = t.capture(_numbers_of, value.kind), True
        if value.is_(NONE):
            raise Unsupported("a captured Series with nulls, or of other things than numbers")
    if isinstance(value.kind, Captured) and value.cls is np.ndarray:
        is_flat = t.reads.get(getattr, value.kind, "ndim") == 1
        value = values.of_captured(t, value) if is_flat else value
    if not isinstance(value.kind, core.Vector):
        values.refuse(t, value, "a Series")
    if value.cls is pl.Series:
        return value
    if ticks.dtype_of(value) is not None:
        return ticks.as_series(t, value)
    series = core.combined(t, value.kind.dtype, lambda t, item: item, value, cls=pl.Series)
    return core.noting(core.free(series), maybe_sorted=flagged)


def method(*names: str, takes: str = "biufO") -> Callable[[F], F]:
    """Register a method for Series whose dtypes are of these kinds."""

    def register(implementation: F) -> F:
        for name in names or (implementation.__name__.rstrip("_"),):

            @functools.wraps(implementation)
            def call(
                t: Translator, s: Value, *args: Value, _name: str = name, **named: Value
            ) -> Value:
                s = series_of(t, s)
                if core.dtype_of(s).kind not in takes:
                    theirs = values.polars_dtype(t, core.dtype_of(s))
                    raise Unsupported(f"`Series.{_name}` for the dtype {theirs}")
                return named_like(implementation(t, s, *args, **named), s)

            registration.method(pl.Series, name, folds=False)(call)
        return implementation

    return register


def is_vector(value: Value) -> bool:
    return value.cls in (pl.Series, np.ndarray)


def result_dtype(t: Translator, operation: Callable[..., Any], *operands: Value) -> Dtype:
    """The dtype of the Series that Polars makes of such operands."""

    def sample(value: Value) -> Any:
        if isinstance(value.kind, core.Vector) and value.kind.dtype.kind != "O":
            return pl.Series(np.ones(2, value.kind.dtype))
        if value.actual not in (*SCALARS, type(None)):
            raise Unsupported(f"computing with {describe(value)} that is no number, and a Series")
        return None if value.is_(NONE) else value.actual(1)  # type: ignore[call-arg]

    samples = list(map(sample, operands))
    try:
        return values.FROM_POLARS[operation(*samples).dtype.base_type()]
    except (Exception, pl.exceptions.PanicException):
        given = (s.dtype if isinstance(s, pl.Series) else type(s).__name__ for s in samples)
        raise Unsupported(
            f"this operation of a Series on {' and '.join(map(str, given))}"
        ) from None


def scalar(t: Translator, value: Value, dtype: Dtype) -> Item:
    if value.is_(NONE):
        return Item(elements.zero(dtype), False)
    return Item(elements.of_number(t, value, dtype))


def stretched(t: Translator, value: Value, like: Value, dtype: Dtype) -> Value:
    """A Series or a scalar, as a Series of that dtype and as long as `like`."""
    if is_vector(value):
        return core.converted(t, series_of(t, value), dtype)
    return core.repeated(t, pl.Series, dtype, core.length(like), scalar(t, value, dtype))


def without_nulls(s: Value) -> Value:
    """A Series that may have items where its source had a chunk of nulls."""
    return core.noting(s, adding=core.Adding.UNKNOWN) if core.kind_of(s).adding else s
