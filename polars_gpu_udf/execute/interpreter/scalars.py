"""Columns of plain values: all at once where their classes allow, else one by one."""

from __future__ import annotations

import datetime as dt
import math
import operator
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir.layout import integer_range
from polars_gpu_udf.polars_compat import series as cores

Convert = Callable[[Any], Any]

_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_DAY, _MICROSECOND = _EPOCH.toordinal(), dt.timedelta(microseconds=1)
_NANOSECONDS = {"ns": 1, "us": 1000, "ms": 1_000_000}
_FLOAT_LIMITS = {pl.Float32: 2.0**128 - 2.0**103, pl.Float16: 65520.0}  # these round to infinity
_AS_THEY_ARE = {pl.Float64: float, pl.String: str, pl.Boolean: bool, pl.Binary: bytes}
_AS_THEY_ARE |= {pl.Categorical: str}


def is_decimal(cls: type) -> bool:
    return cls.__name__ == "Decimal" and cls.__module__ == "decimal"


def scale_of(texts: list[str]) -> int:
    """The most digits after the point."""
    return max(map(len, map(operator.itemgetter(2), (text.partition(".") for text in texts))))


def decimal_texts(numbers: list[Any]) -> list[str]:
    texts = list(map(str, numbers))
    return [format(number, "f") for number in numbers] if "E" in "".join(texts) else texts


def at_once(values: list[Any], cls: type, dtype: Any) -> pl.Series | None:
    """The column of `values`, each None or exactly a `cls`. It may raise, or give None."""
    base = type(dtype)
    if _AS_THEY_ARE.get(base) is cls:
        return cores.plain(values, pl.String if cls is str else base)
    if cls is int and dtype.is_integer():
        return pl.Series(values, dtype=dtype)
    if cls is str and base is pl.Enum:
        texts = pl.Series(values, dtype=pl.String)
        return texts if texts.cast(dtype, strict=False).null_count() == texts.null_count() else None
    if cls is float and base in _FLOAT_LIMITS:
        wide = pl.Series(values, dtype=pl.Float64)
        narrow = wide.cast(dtype)
        return narrow if narrow.is_infinite().sum() == wide.is_infinite().sum() else None
    if is_decimal(cls) and base is pl.Decimal:
        digits = decimal_texts([value for value in values if value is not None])
        if scale_of(digits) > dtype.scale:
            return None
        each = iter(digits)
        return pl.Series([None if value is None else next(each) for value in values]).cast(dtype)
    ticks = _ticks_at_once(values, cls, dtype)
    return None if ticks is None else pl.Series(ticks, dtype=pl.Int64).cast(dtype)


def _ticks_at_once(values: list[Any], cls: type, dtype: Any) -> list[int | None] | None:
    if cls is not dtype.to_python() or not dtype.is_temporal():
        return None
    if cls is dt.date:
        return [None if day is None else day.toordinal() - _EPOCH_DAY for day in values]
    if cls is dt.time:
        if any(time.tzinfo for time in values if time is not None):
            return None
        return [
            t and ((t.hour * 60 + t.minute) * 60 + t.second) * 10**9 + t.microsecond * 1000
            for t in values
        ]
    if cls is dt.datetime:
        epoch = _EPOCH.replace(tzinfo=dt.UTC if dtype.time_zone else None)
        values = [moment and moment - epoch for moment in values]
    micro = [
        None if span is None else (span.days * 86400 + span.seconds) * 10**6 + span.microseconds
        for span in values
    ]
    if dtype.time_unit == "ms":
        whole = not any(count % 1000 for count in micro if count)
        return [count and count // 1000 for count in micro] if whole else None
    return micro if dtype.time_unit == "us" else [count and count * 1000 for count in micro]


def one_by_one(dtype: Any, *, exact: bool) -> tuple[Any, Convert]:
    """A dtype to build, and what gives an item of it, or None for a value that does not fit."""
    if dtype.is_integer():
        low, high = integer_range(dtype)
        return dtype, lambda v: int(v) if isinstance(v, int) and low <= v <= high else None
    if dtype.is_float():
        limit = _FLOAT_LIMITS.get(type(dtype), math.inf)

        def to_float(value: Any) -> float | None:
            fits = isinstance(value, float) or (
                isinstance(value, int) and (not exact or float(value) == value)
            )
            return float(value) if fits and not limit <= abs(value) < math.inf else None

        return pl.Float64, to_float
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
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
    ticks, rest = divmod(value // _MICROSECOND * 1000, _NANOSECONDS[dtype.time_unit])
    return ticks if rest == 0 and -(2**63) <= ticks < 2**63 else None
