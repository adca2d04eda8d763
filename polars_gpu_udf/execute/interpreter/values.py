"""Python values to a Series. A value that does not fit is an error, never a wrap or a null."""

from __future__ import annotations

import bisect
import datetime as dt
import itertools
import math
from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any

import polars as pl

from polars_gpu_udf.ir.layout import integer_range

_EPOCH = dt.datetime(1970, 1, 1)
_NANOSECONDS = {"ns": 1, "us": 1000, "ms": 1_000_000}
_FLOAT_LIMITS = {"Float32": 2.0**128 - 2.0**103, "Float16": 65520.0}  # these round to infinity


class Misfit(Exception):
    """`value`, which is or is inside the item at `index`, does not fit `dtype`."""

    def __init__(self, index: int, value: Any, dtype: Any) -> None:
        self.index, self.value, self.dtype = index, value, dtype


def storage_dtype(dtype: Any) -> Any:
    """The dtype in which results are built, before a cast to the one that was asked for."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(storage_dtype(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: storage_dtype(field.dtype) for field in dtype.fields})
    return pl.String() if isinstance(dtype, pl.Categorical | pl.Enum) else dtype


def to_series(values: list[Any], dtype: Any, *, exact: bool) -> pl.Series:
    """A Series of `storage_dtype(dtype)`. With `exact`, no integer is rounded to a float."""
    classes = set(map(type, values)) - {NoneType}
    if any(cls.__module__ == "numpy" for cls in classes) and dtype != pl.Object:
        values = list(map(_without_numpy, values))
        classes = set(map(type, values)) - {NoneType}
    if isinstance(dtype, pl.Struct):
        return _structs(values, dtype, exact)
    if isinstance(dtype, pl.List | pl.Array):
        return _lists(values, dtype, exact)
    if dtype == pl.Object:
        return pl.Series(values, dtype=dtype)
    if classes == {dtype.to_python()} and dtype in (pl.Float64, pl.String, pl.Boolean, pl.Int64):
        try:
            return pl.Series(values, dtype=dtype)
        except (TypeError, ValueError, OverflowError):
            pass  # the slow way finds the culprit
    physical, convert = _converter(dtype, exact)
    return pl.Series(_each(convert, values, dtype), dtype=physical).cast(storage_dtype(dtype))


def _without_numpy(value: Any) -> Any:
    if type(value).__module__ != "numpy" or not hasattr(value, "dtype"):
        return value
    temporal = value.dtype.kind in "mM" and value.dtype.str.endswith("[ns]")
    return (value.astype(f"{value.dtype.kind}8[us]") if temporal else value).tolist()


def _each(convert: Callable[[Any], Any], values: list[Any], dtype: Any) -> list[Any]:
    """`convert` gives None for a value that does not fit."""
    converted = []
    for index, value in enumerate(values):
        try:
            result = None if value is None else convert(value)
        except (TypeError, ValueError, ArithmeticError, pl.exceptions.PolarsError):
            result = None
        if result is None and value is not None:
            raise Misfit(index, value, dtype)
        converted.append(result)
    return converted


def _converter(dtype: Any, exact: bool) -> tuple[Any, Callable[[Any], Any]]:
    if dtype.is_integer():
        low, high = integer_range(dtype)
        return dtype, lambda v: int(v) if isinstance(v, int) and low <= v <= high else None
    if dtype.is_float():
        limit = _FLOAT_LIMITS.get(str(dtype), math.inf)

        def to_float(value: Any) -> float | None:
            fits = isinstance(value, float) or (
                isinstance(value, int) and (not exact or float(value) == value)
            )
            return float(value) if fits and not limit <= abs(value) < math.inf else None

        return pl.Float64, to_float
    if storage_dtype(dtype) == pl.String:
        allowed = set(dtype.categories) if isinstance(dtype, pl.Enum) else None

        def to_text(value: Any) -> str | None:
            text = str.encode(value).decode()
            return text if allowed is None or text in allowed else None

        return pl.String, to_text
    if isinstance(dtype, pl.Datetime | pl.Duration):
        return pl.Int64, lambda value: _ticks(value, dtype)
    if dtype == pl.Date:
        return (
            dtype,
            lambda v: v if isinstance(v, dt.date) and not isinstance(v, dt.datetime) else None,
        )
    if dtype == pl.Time:
        return dtype, lambda v: v if isinstance(v, dt.time) and v.tzinfo is None else None
    if isinstance(dtype, pl.Decimal):
        return dtype, lambda value: _decimal(value, dtype)
    cls = dtype.to_python()
    return dtype, lambda value: value if isinstance(value, cls) else None


def _decimal(value: Any, dtype: Any) -> Any:
    import decimal

    if not isinstance(value, int | decimal.Decimal):
        return None
    rules = decimal.Context(dtype.precision, traps=[decimal.Inexact, decimal.InvalidOperation])
    number = rules.quantize(decimal.Decimal(value), decimal.Decimal(1).scaleb(-dtype.scale))
    return number if number.is_finite() else None


def _ticks(value: Any, dtype: Any) -> int | None:
    if isinstance(dtype, pl.Datetime):
        if not isinstance(value, dt.datetime):
            return None
        value -= _EPOCH.replace(tzinfo=dt.UTC if dtype.time_zone else None)
    if not isinstance(value, dt.timedelta):
        return None
    ticks, rest = divmod(
        value // dt.timedelta(microseconds=1) * 1000, _NANOSECONDS[dtype.time_unit]
    )
    return ticks if rest == 0 and -(2**63) <= ticks < 2**63 else None


def _structs(values: list[Any], dtype: Any, exact: bool) -> pl.Series:
    names = [field.name for field in dtype.fields]
    known = set(names)

    def as_mapping(value: Any) -> Any:
        if isinstance(value, tuple):
            value = dict(zip(getattr(value, "_fields", names), value, strict=True))
        return value if isinstance(value, Mapping) and known.issuperset(value) else None

    rows = _each(as_mapping, values, dtype)
    fields = {
        field.name: to_series(
            [row.get(field.name) if row else None for row in rows], field.dtype, exact=exact
        )
        for field in dtype.fields
    }
    if not fields:
        return pl.Series(rows, dtype=dtype)
    structs = pl.DataFrame(fields).to_struct()
    present = [index if row is not None else None for index, row in enumerate(rows)]
    return structs.gather(pl.Series(present, dtype=pl.UInt32)) if None in present else structs


def _lists(values: list[Any], dtype: Any, exact: bool) -> pl.Series:
    def as_list(value: Any) -> Any:
        items = value.to_list() if isinstance(value, pl.Series) else value
        fits = isinstance(items, list | tuple) and len(items) == getattr(dtype, "size", len(items))
        return items if fits else None

    rows = _each(as_list, values, dtype)
    offsets = [0, *itertools.accumulate(len(row or ()) for row in rows)]
    try:
        items = to_series([item for row in rows for item in row or ()], dtype.inner, exact=exact)
    except Misfit as misfit:
        misfit.index = bisect.bisect_right(offsets, misfit.index) - 1
        raise
    import pyarrow as pa

    try:
        child = items.to_arrow()
    except (pa.ArrowException, pl.exceptions.PolarsError):  # such as Int128
        return pl.Series(rows, dtype=storage_dtype(dtype))
    nulls = pa.array([row is None for row in rows], pa.bool_())
    return pl.Series(pa.LargeListArray.from_arrays(offsets, child, mask=nulls))
