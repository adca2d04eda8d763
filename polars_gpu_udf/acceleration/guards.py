"""Checks, compiled in with the function, that leave only results which Polars would take as is.

A kernel is more lenient than Polars: it puts an int in a float column, or a tuple in a Struct. A
check costs nothing where the result's type is known, and raises where Polars' own method must say.
"""

from __future__ import annotations

import datetime as dt
import decimal
import sys
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.execute.interpreter.failures import name_of

Check = Callable[[Any], None]

_CLASSES: dict[Any, type] = {pl.Float64: float, pl.Boolean: bool, pl.Binary: bytes}
_CLASSES |= {pl.String: str, pl.Categorical: str, pl.Date: dt.date, pl.Time: dt.time}
_CLASSES |= {pl.Datetime: dt.datetime, pl.Duration: dt.timedelta}
_NUMPY = {float: ("float64", "float32"), int: ("int64", "int32"), bool: ("bool_",)}
_DECIMAL_ZEROS = 18  # Polars writes out a positive exponent, even a zero's


class NoCheck(Exception):
    """Polars has rules for this dtype that a kernel does not follow."""


def _numpy(*names: str) -> tuple[type, ...]:
    numpy = sys.modules.get("numpy")  # a function cannot give its types unless it is loaded
    return tuple(getattr(numpy, name) for name in names if hasattr(numpy, name))


def _scalar(classes: tuple[type, ...]) -> Check:
    """Each call checks what this captures again, which for a tuple would take far longer."""
    first, second, third = (*classes, *classes, *classes)[:3]

    def check(result: Any) -> None:
        cls = type(result)
        if not (result is None or cls is first or cls is second or cls is third):
            raise TypeError

    return check


def _member(names: frozenset[str]) -> Check:
    def check(result: Any) -> None:
        if result is not None and (type(result) is not str or result not in names):
            raise TypeError

    return check


def _decimal(scale: int) -> Check:
    """Polars goes by the digits as they are written, so it refuses 1.500 for two places."""
    cls: Any = decimal.Decimal

    def check(result: Any) -> None:
        if result is not None:
            if type(result) is not cls:
                raise TypeError
            if not -scale <= result.as_tuple()[2] <= _DECIMAL_ZEROS:
                raise TypeError

    return check


def _items(inner: Check) -> Check:
    classes = list, tuple, pl.Series, *_numpy("ndarray")

    def check(result: Any) -> None:
        if result is not None:
            if type(result) not in classes:
                raise TypeError
            for item in result:
                inner(item)

    return check


def _each(checks: Sequence[tuple[Any, Check]]) -> Check:
    """The first key's check, and then the others'."""
    if not checks:
        return lambda result: None
    (key, first), rest = checks[0], _each(checks[1:])

    def check(result: Any) -> None:
        first(result[key])
        rest(result)

    return check


def _record(cls: type[Any], checks: Sequence[tuple[Any, Check]]) -> Check:
    size, fields = len(checks), _each(checks)

    def check(result: Any) -> None:
        if result is not None:
            if type(result) is not cls or len(result) != size:
                raise TypeError
            fields(result)

    return check


def for_dtype(dtype: Any, *, in_list: bool = False) -> Check:
    base = type(dtype)
    if base is pl.List:
        return _items(for_dtype(dtype.inner, in_list=True))
    if base is pl.Struct and dtype.fields:
        return _record(dict, [(field.name, for_dtype(field.dtype)) for field in dtype.fields])
    if base is pl.Decimal:
        return _decimal(dtype.scale)
    if base is pl.Enum:
        return _member(frozenset(dtype.categories))
    cls = int if dtype.is_integer() else _CLASSES.get(base)
    if in_list and base is pl.Float32:  # Polars casts a list's items, and nothing else
        cls = float
    if cls is None or getattr(dtype, "time_unit", "us") != "us":
        raise NoCheck(f"results of dtype {dtype}")
    return _scalar((cls, *_numpy(*_NUMPY.get(cls, ()))))


def for_result(dtype: Any, first: Any) -> Check:
    """A Struct may also come from named tuples, if the first result is one."""
    names = [field.name for field in getattr(dtype, "fields", ())]
    if isinstance(first, tuple) and names and list(getattr(first, "_fields", ())) == names:
        return _record(type(first), [(i, for_dtype(f.dtype)) for i, f in enumerate(dtype.fields)])
    return for_dtype(dtype)


def for_row(dtypes: Sequence[Any]) -> Check:
    """For the tuples that `map_rows` makes a frame of."""
    if any(dtype.is_nested() for dtype in dtypes):
        raise NoCheck("rows with nested values")
    return _record(tuple, list(enumerate(map(for_dtype, dtypes))))


def checked(function: Any, check: Check, *, packs: bool = False) -> Callable[..., Any]:
    """With `packs`, the function takes all the arguments as one tuple."""

    def one(value: Any) -> Any:
        result = function(value)
        check(result)
        return result

    def several(*row: Any) -> Any:
        result = function(row)
        check(result)
        return result

    wrapper = several if packs else one
    wrapper.__qualname__ = name_of(function)
    return wrapper
