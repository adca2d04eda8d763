"""All that the interpreter and `accelerate` take from beneath Polars' public surface."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import polars as pl
from polars._plr import PySeries
from polars.datatypes import parse_into_dtype

__all__ = [
    "NO_ADVICE",
    "PySeries",
    "around_cores",
    "build",
    "joined",
    "map_elements",
    "objects",
    "parse_into_dtype",
    "plain",
]

NO_ADVICE = "_disable_inefficient_map_warning"  # a keyword of `Series.map_elements`
_CONSTRUCTORS: dict[Any, str] = {
    **{pl.Int8: "opt_i8", pl.Int16: "opt_i16", pl.Int32: "opt_i32", pl.Int64: "opt_i64"},
    **{pl.UInt8: "opt_u8", pl.UInt16: "opt_u16", pl.UInt32: "opt_u32", pl.UInt64: "opt_u64"},
    **{pl.Float64: "opt_f64", pl.Boolean: "opt_bool", pl.String: "str", pl.Binary: "binary"},
}


def map_elements(
    series: pl.Series, function: Callable[[Any], Any], dtype: Any, skip_nulls: bool
) -> pl.Series:
    """Polars' own loop, even while it is replaced, and without its advice on the function."""
    dtype = None if dtype is None else parse_into_dtype(dtype)
    return series._from_pyseries(series._s.map_elements(function, dtype, skip_nulls))


def build(values: list[Any], dtype: Any) -> pl.Series:
    """What `map_elements` makes of these results. `pl.Series` has other rules."""
    if dtype is None:
        return pl.Series._from_pyseries(PySeries.new_from_any_values("", values, True))
    return pl.Series._from_pyseries(PySeries.new_from_any_values_and_dtype("", values, dtype, True))


def joined(cores: list[Any]) -> pl.Series | None:
    """The lists that these cores of Series make, if they share a dtype without parameters."""
    present = [core for core in cores if core is not None]
    if set(map(type, present)) != {PySeries}:
        return None
    base, *others = set(map(type, map(PySeries.dtype, present)))
    if others or base not in _CONSTRUCTORS:
        return None
    return pl.Series._from_pyseries(PySeries.new_series_list("", cores, True))


def around_cores(values: list[Any]) -> list[Any]:
    """With a Series in place of each core of one."""
    return [pl.Series._from_pyseries(v) if type(v) is PySeries else v for v in values]


def objects(values: list[Any]) -> pl.Series:
    """An Object column. `pl.Series` would unwrap enums, dataclasses and the like even here."""
    return pl.Series._from_pyseries(PySeries.new_object("", values, True))


def plain(values: list[Any], base: type) -> pl.Series | None:
    """`pl.Series(values, dtype=base)` without its preliminaries, or None for another dtype."""
    if (name := _CONSTRUCTORS.get(base)) is None:
        return None
    return pl.Series._from_pyseries(getattr(PySeries, f"new_{name}")("", values, True))
