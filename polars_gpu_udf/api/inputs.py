"""What the calls that take expressions have in common."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.errors import UsageError


@functools.cache
def import_planning() -> None:
    """It brings in the runner, which a program may never need."""
    with counters.timing(None, "load_seconds"):
        importlib.import_module("polars_gpu_udf.planning.chains")


def _is_dtype(thing: Any) -> bool:
    if isinstance(thing, type):
        return issubclass(thing, pl.DataType) or thing in (int, float, str, bool, bytes)
    return isinstance(thing, pl.DataType | pl.DataTypeExpr)


def check(call: str, inputs: Sequence[Any]) -> None:
    if not inputs:
        raise UsageError(
            f"`{call}` needs at least one input after the function, such as a column name"
        )
    if (dtype := next(filter(_is_dtype, inputs), None)) is not None:
        raise UsageError(
            f"{dtype!r} is among the inputs of `{call}`; write `return_dtype=` before it"
        )


def as_expressions(call: str, inputs: Sequence[Any]) -> list[pl.Expr | str]:
    """A string names a column, and any other scalar is a literal."""
    check(call, inputs)
    return [x if isinstance(x, pl.Expr | str) else pl.lit(x) for x in inputs]
