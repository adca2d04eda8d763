"""Polars' rules for the function of `map_batches`, and giving it all groups in one call."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl


def gathered(
    inputs: Sequence[pl.Expr], run: Callable[..., pl.Series], dtype: Any, *, returns_scalar: bool
) -> pl.Expr:
    """`run` gets a list for each group of each input, and gives a value of `dtype` for each."""
    lists = pl.map_batches([each.implode() for each in inputs], run, dtype, is_elementwise=True)
    return ungathered(lists, returns_scalar=returns_scalar)


def ungathered(results: pl.Expr, *, returns_scalar: bool) -> pl.Expr:
    """What `map_batches` would give, from a value or a list for each group."""
    return results if returns_scalar else results.explode(empty_as_null=False)


def call(function: Callable[..., Any], argument: Any, dtype: Any) -> Any:
    """Polars offers a function its `return_dtype`, and tries again without."""
    try:
        return function(argument, return_dtype=dtype)
    except TypeError as error:
        if "unexpected keyword argument 'return_dtype'" not in str(error):
            raise
    return function(argument)


def array_classes() -> tuple[type[Any], ...]:
    """A function cannot give an array unless NumPy is loaded."""
    numpy = sys.modules.get("numpy")
    return (numpy.ndarray,) if numpy else ()


def as_column(result: Any, dtype: Any, *, returns_scalar: bool) -> pl.Series:
    """What Polars makes of a function's result. With no `dtype`, a column may have any."""
    if isinstance(result, array_classes()):
        result = pl.Series(result, dtype=dtype)
    elif not isinstance(result, pl.Series):
        if not returns_scalar:
            raise TypeError(
                f"the function must return a Series, not {type(result).__name__!r}, unless "
                "`returns_scalar` is True"
            )
        result = pl.Series([result], dtype=dtype)
    column: pl.Series = result
    if dtype is None or column.dtype == dtype:
        return column
    try:  # it casts what is Null, at any depth
        return pl.select(pl.map_batches([pl.lit(0)], lambda _: column, dtype)).to_series()
    except pl.exceptions.SchemaError:
        raise pl.exceptions.SchemaError(
            f"expected output type '{dtype}', got '{column.dtype}'; set `return_dtype` to the "
            "proper datatype"
        ) from None


def as_scalar(column: pl.Series) -> pl.Series:
    """A group's one value."""
    if (length := len(column)) > 1:
        raise pl.exceptions.InvalidOperationError(
            f"expected a scalar, since `returns_scalar` is True, but got {length} values"
        )
    return column if length else column.clear(1)
