"""The rules for a result's dtype, shared by compiled functions and interpreted ones."""

import datetime as dt
import typing
from collections.abc import Iterable, Sequence
from functools import reduce
from types import NoneType, UnionType
from typing import Any

import polars as pl

from polars_gpu_udf.errors import ResultError

SCALARS: dict[type, Any] = {
    NoneType: pl.Null(),
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
    bytes: pl.Binary(),
    dt.date: pl.Date(),
    dt.time: pl.Time(),
    dt.timedelta: pl.Duration("us"),
}
_NUMBERS = [pl.Boolean(), pl.Int64(), pl.Float64()]


def common(dtypes: Iterable[Any]) -> Any:
    """The dtype that holds values of all of `dtypes`."""
    return reduce(_common, dtypes, pl.Null())


def _common(a: Any, b: Any) -> Any:
    if b in (a, pl.Null):
        return a
    if a == pl.Null:
        return b
    if a in _NUMBERS and b in _NUMBERS:
        return max(a, b, key=_NUMBERS.index)
    if isinstance(a, pl.List) and isinstance(b, pl.List):
        return pl.List(_common(a.inner, b.inner))
    if isinstance(a, pl.Struct) and isinstance(b, pl.Struct):
        fields = dict(a.to_schema())
        for name, dtype in b.to_schema().items():
            fields[name] = _common(fields.get(name, dtype), dtype)
        return pl.Struct(fields)
    raise ResultError(f"results of both {a} and {b} cannot share a column")


def of_tuple(items: Sequence[Any], names: Sequence[str] | None = None) -> Any:
    """A List if the items of a plain tuple agree, else a Struct."""
    if names is None and len({dtype for dtype in items if dtype != pl.Null}) <= 1:
        return pl.List(common(items))
    names = names or [f"field_{index}" for index in range(len(items))]
    return pl.Struct(dict(zip(names, items, strict=True)))


def of_datetime(zone: dt.tzinfo | None) -> Any:
    """Polars has no fixed offsets, so those become UTC."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # the second is pytz's
    return pl.Datetime("us", zone and (name or "UTC"))


def of_value(value: Any) -> Any:
    """The dtype that a trial call's result suggests."""
    if isinstance(value, dt.datetime):
        return of_datetime(value.tzinfo)
    if isinstance(value, pl.Series):
        return pl.List(value.dtype)
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if isinstance(value, dict):
        return pl.Struct({name: of_value(item) for name, item in value.items()})
    if isinstance(value, tuple):
        return of_tuple([of_value(item) for item in value], getattr(value, "_fields", None))
    if isinstance(value, list):
        return pl.List(common(map(of_value, value)))
    known = next((SCALARS[cls] for cls in type(value).__mro__ if cls in SCALARS), None)
    return pl.Series([value]).dtype if known is None else known


def of_annotation(annotation: Any) -> Any:
    """The dtype that a return annotation names in full, or None."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    names = None
    if isinstance(annotation, type) and origin is None:
        if not (typing.is_typeddict(annotation) or hasattr(annotation, "_fields")):
            return SCALARS.get(annotation)
        inference = typing.get_type_hints(annotation)
        origin, names, arguments = tuple, list(inference), tuple(inference.values())
    items = [of_annotation(argument) for argument in arguments if argument is not ...]
    if not items or any(item is None for item in items):
        return None
    if origin in (typing.Union, UnionType):
        return common(items)
    return of_tuple(items, names) if origin in (tuple, list, Sequence) else None


def is_complete(dtype: Any) -> bool:
    """Whether no part of `dtype` is still unknown."""
    if isinstance(dtype, pl.Struct):
        return bool(dtype.fields) and all(is_complete(field.dtype) for field in dtype.fields)
    return is_complete(dtype.inner) if isinstance(dtype, pl.List) else bool(dtype != pl.Null)


def dummy(dtype: Any) -> Any:
    """A value for a trial call, like the one that Polars would use."""
    if isinstance(dtype, pl.Struct):
        return {field.name: dummy(field.dtype) for field in dtype.fields}
    if isinstance(dtype, pl.List | pl.Array):
        return [dummy(dtype.inner)] * getattr(dtype, "size", 1)
    if isinstance(dtype, pl.Enum) and len(dtype.categories):
        return dtype.categories[0]
    if dtype.to_python() in (str, bytes, bool):
        return dtype.to_python()()
    if dtype.is_numeric() or dtype.is_temporal():
        return pl.Series([int(dtype.is_numeric())]).cast(dtype).item()
    return None
