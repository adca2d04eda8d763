"""Expressions that are made once Polars knows their inputs' dtypes, and who is asking for them."""

from __future__ import annotations

import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

Resolved = Sequence[tuple[pl.Expr, Any]]
Resolver = Callable[[Resolved], pl.Expr]

_SMALL_ROWS = 2**15
# Unwrapped, or `warn_unstable` would tell users of a function that they never called
_pipe_with_dtype = inspect.unwrap(pl.pipe_with_dtype) if hasattr(pl, "pipe_with_dtype") else None
dtype_of = inspect.unwrap(pl.dtype_of)


def with_dtypes(
    inputs: Sequence[pl.Expr | str], resolver: Resolver, *, is_elementwise: bool = True
) -> pl.Expr:
    """The expression that `resolver` makes each time that a query is planned."""
    if _pipe_with_dtype is not None:
        piped: pl.Expr = _pipe_with_dtype(inputs, resolver)
        return piped
    return for_each_batch(inputs, resolver, None, is_elementwise=is_elementwise)


def for_each_batch(
    inputs: Sequence[pl.Expr | str], resolver: Resolver, dtype: Any, *, is_elementwise: bool = True
) -> pl.Expr:
    """The same, but planned only when rows come, and again for each batch of them."""
    callback = functools.partial(_resolve_and_run, resolver)
    return pl.map_batches(inputs, callback, dtype, is_elementwise=is_elementwise)


def _resolve_and_run(
    resolver: Resolver, columns: Sequence[pl.Series], *, return_dtype: Any
) -> pl.Series:
    literals = [pl.lit(series) for series in columns]
    expr = resolver([(x, series.dtype) for x, series in zip(literals, columns, strict=True)])
    if return_dtype is None:  # Polars' trial call
        return pl.Series(dtype=pl.LazyFrame().select(expr).collect_schema().dtypes()[0])
    return pl.select(expr).to_series()


class Purpose(enum.Enum):
    """Why Polars is planning."""

    SCHEMA = enum.auto()  # it only wants dtypes
    ONE_FRAME = enum.auto()  # for a method of a DataFrame or Series
    QUERY = enum.auto()


def _polars_frames() -> Iterator[types.FrameType]:
    """Those through which a resolver was reached, the innermost first."""
    frame: Any = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith("polars_gpu_udf."):
        frame = frame.f_back
    while frame and frame.f_globals.get("__name__", "").startswith("polars."):
        yield frame
        frame = frame.f_back


def _is_eager(frame: types.FrameType) -> bool:
    return bool(frame.f_globals["__name__"].startswith(("polars.dataframe.", "polars.series.")))


def purpose() -> Purpose:
    """For a resolver."""
    for frame in _polars_frames():
        if frame.f_code.co_name == "collect_schema":
            return Purpose.SCHEMA
        if _is_eager(frame):
            return Purpose.ONE_FRAME
    return Purpose.QUERY


def is_one_small_batch() -> bool:
    """For a resolver: whether the rows seem to be few, and in one piece. It is only a hint."""
    data = next((frame.f_locals.get("self") for frame in filter(_is_eager, _polars_frames())), None)
    return isinstance(data, pl.DataFrame) and data.height <= _SMALL_ROWS and data.n_chunks() == 1
