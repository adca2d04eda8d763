"""What a value becomes on its way through a column, as functions that compile.

They cover the usual cases only. A value out of range runs again, and one of an unexpected class
keeps the function from compiling, so the rules in full stay with the interpreter.
"""

from __future__ import annotations

import datetime as dt
import math
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.ir.layout import integer_range
from polars_gpu_udf.planning.kernel_calls import refuse, run_again

Convert = Callable[[Any], Any]

_AS_THEY_ARE: dict[Any, type] = {pl.String: str, pl.Categorical: str, pl.Binary: bytes}
_AS_THEY_ARE |= {pl.Date: dt.date}
_LONGEST = dt.timedelta(days=10**8)  # well within a column's range


def through_column(dtype: Any, *, as_series: bool) -> Convert:
    """From a function's result to the next one's argument. `as_series` is for a List."""
    convert = _of_present(dtype, as_series)
    return lambda value: None if value is None else convert(value)


def _of_present(dtype: Any, as_series: bool) -> Convert:
    base = type(dtype)
    if dtype.is_integer():
        return _integer(*integer_range(dtype))
    if base is pl.List:
        return _list(dtype.inner, as_series)
    if base is pl.Struct:
        return _struct(dtype)
    if base in _AS_THEY_ARE:
        cls = _AS_THEY_ARE[base]
        return lambda value: value if type(value) is cls else refuse()
    if base is pl.Datetime and dtype.time_unit == "us":
        return _moment(dtype.time_zone and zoneinfo.ZoneInfo(dtype.time_zone))
    simple = {pl.Float64: _float64, pl.Float32: _float32, pl.Boolean: _boolean}
    if base is pl.Duration and dtype.time_unit == "us":
        return _duration
    return simple.get(base, lambda value: refuse())


def _integer(low: int, high: int) -> Convert:
    def convert(value: Any) -> int:
        number = int(value) if isinstance(value, (int, np.integer)) else refuse()
        return number if low <= number <= high else run_again()

    return convert


def _float64(value: Any) -> float:
    if isinstance(value, (float, np.float32)):
        return float(value)
    number = int(value) if isinstance(value, (int, np.integer)) else refuse()
    return float(number) if -(2**53) <= number <= 2**53 else run_again()


def _float32(value: Any) -> float:
    wide = _float64(value)
    if isinstance(value, (int, np.integer)) and abs(wide) > 2**24:
        run_again()
    return float(np.float32(wide)) if abs(wide) < 3e38 or not math.isfinite(wide) else run_again()


def _boolean(value: Any) -> bool:
    return bool(value) if isinstance(value, (bool, np.bool_)) else refuse()


def _duration(value: Any) -> Any:
    span = value if type(value) is dt.timedelta else refuse()
    return span if abs(span) < _LONGEST else run_again()


def _moment(zone: dt.tzinfo | None) -> Convert:
    def convert(value: Any) -> Any:
        if type(value) is not dt.datetime or (value.tzinfo is None) != (zone is None):
            refuse()
        if zone is None:
            return run_again() if value.fold else value
        return value.astimezone(dt.UTC).astimezone(zone)

    return convert


def _list(inner: Any, as_series: bool) -> Convert:
    item = through_column(inner, as_series=False)

    def convert(value: Any) -> Any:
        if as_series and type(value) is pl.Series and value.dtype == inner:
            return value
        if type(value) is pl.Series and value.dtype != inner:
            refuse()
        if type(value) not in (list, tuple, pl.Series, np.ndarray):
            refuse()
        items = [item(each) for each in value]
        return pl.Series(items, dtype=inner) if as_series else items

    return convert


def _struct(dtype: Any) -> Convert:
    fields = tuple((f.name, through_column(f.dtype, as_series=False)) for f in dtype.fields)

    def convert(value: Any) -> Any:
        if type(value) not in (dict, tuple):
            refuse()
        if len(value) != len(fields) or (
            type(value) is dict and any(n not in value for n, _ in fields)
        ):
            run_again()
        keyed = type(value) is dict
        return {name: field(value[name if keyed else i]) for i, (name, field) in enumerate(fields)}

    return convert
