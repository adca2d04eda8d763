"""Looping over a Series and building one, through the core that Polars keeps beneath it.

The interpreter is what all else falls back on, so it must outlive a change to that core. The core
is tried once, and without it each function here takes a slower way through public calls.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import polars as pl

NO_ADVICE = "_disable_inefficient_map_warning"  # a keyword of `Series.map_elements`
_CONSTRUCTORS: dict[Any, str] = {
    **{pl.Int8: "opt_i8", pl.Int16: "opt_i16", pl.Int32: "opt_i32", pl.Int64: "opt_i64"},
    **{pl.UInt8: "opt_u8", pl.UInt16: "opt_u16", pl.UInt32: "opt_u32", pl.UInt64: "opt_u64"},
    **{pl.Float64: "opt_f64", pl.Boolean: "opt_bool", pl.String: "str", pl.Binary: "binary"},
}
_map_elements = pl.Series.map_elements  # before `accelerate` can replace it


def _find_core() -> Any:
    """The class of a Series' core, if it does all that is asked of it here."""
    try:
        core, wrap = pl.Series([1])._s, pl.Series._from_pyseries
        cls: Any = type(core)
        made = (
            core.clone().map_elements(abs, core.dtype(), True),
            cls.new_from_any_values("", [1], True),
            cls.new_from_any_values_and_dtype("", [1], pl.Int64(), True),
            cls.new_object("", [1], True),
        )
        works = all(wrap(one).to_list() == [1] for one in made)
        works &= wrap(cls.new_series_list("", [core], True)).to_list() == [[1]]
        works &= all(hasattr(cls, f"new_{name}") for name in _CONSTRUCTORS.values())
    except Exception:
        return None
    return cls if works else None


Core = _find_core()


def map_elements(
    series: pl.Series, function: Callable[[Any], Any], dtype: Any, skip_nulls: bool
) -> pl.Series:
    """Polars' own loop, even while it is replaced, and without its advice on the function."""
    if Core is None:
        with warnings.catch_warnings(
            action="ignore", category=pl.exceptions.PolarsInefficientMapWarning
        ):
            return _map_elements(series, function, dtype, skip_nulls=skip_nulls)
    dtype = None if dtype is None else parse_into_dtype(dtype)
    return series._from_pyseries(series._s.map_elements(function, dtype, skip_nulls))


def parse_into_dtype(dtype: Any) -> Any:
    """A dtype, from whatever `return_dtype` takes for one. Raises `TypeError`."""
    parse = getattr(pl.datatypes, "parse_into_dtype", None)
    return parse(dtype) if parse else pl.Schema({"": dtype})[""]


def build(values: list[Any], dtype: Any) -> pl.Series:
    """What `map_elements` makes of these results. `pl.Series` has other rules."""
    if Core is None:
        positions = pl.Series(range(len(values)), dtype=pl.Int64)
        return map_elements(positions, functools.partial(list.__getitem__, values), dtype, True)
    if dtype is None:
        return pl.Series._from_pyseries(Core.new_from_any_values("", values, True))
    return pl.Series._from_pyseries(Core.new_from_any_values_and_dtype("", values, dtype, True))


def from_stream(offer: Any) -> pl.Series:
    """`pl.Series(offer)` for an object with `__arrow_c_stream__`, without its preliminaries."""
    if not hasattr(Core, "from_arrow_c_stream"):
        return pl.Series(offer)
    return pl.Series._from_pyseries(Core.from_arrow_c_stream(offer))


def frozen(series: pl.Series) -> Any:
    """A copy that later changes do not reach. It may be a core, which takes an eighth the time."""
    return series.clone() if Core is None else series._s.clone()


def joined(cores: list[Any]) -> pl.Series | None:
    """The lists that these cores make, if they share a dtype without parameters."""
    present = [core for core in cores if core is not None]
    if set(map(type, present)) != {Core}:
        return None
    base, *others = set(map(type, map(Core.dtype, present)))
    if others or base not in _CONSTRUCTORS:
        return None
    return pl.Series._from_pyseries(Core.new_series_list("", cores, True))


def lists_of(items: list[pl.Series | None], dtype: Any) -> pl.Series:
    """A list for each Series, all of which have that dtype."""
    return build(items, pl.List(dtype))


def around_cores(values: list[Any]) -> list[Any]:
    """With a Series in place of each core of one."""
    return [pl.Series._from_pyseries(v) if type(v) is Core else v for v in values]


def objects(values: list[Any]) -> pl.Series:
    """An Object column. `pl.Series` would unwrap enums, dataclasses and the like even here."""
    if Core is None:
        return build(values, pl.Object())
    return pl.Series._from_pyseries(Core.new_object("", values, True))


def plain(values: list[Any], base: type) -> pl.Series | None:
    """`pl.Series(values, dtype=base)` without its preliminaries, or None for another dtype."""
    if (name := _CONSTRUCTORS.get(base)) is None:
        return None
    if Core is None:
        return build(values, base())
    return pl.Series._from_pyseries(getattr(Core, f"new_{name}")("", values, True))
