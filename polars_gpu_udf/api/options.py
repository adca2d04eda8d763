"""The options of `map` and `compile`, checked when they are given."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import polars as pl

from polars_gpu_udf.config import Engine, choice
from polars_gpu_udf.errors import UsageError

OnError = Literal["raise", "null"]
_SELF = "\0self"  # a column name that no `pl.dtype_of` refers to


def parse_dtype(dtype: Any, role: str) -> Any:
    """A complete dtype from what Polars takes for one, such as `pl.Datetime` or `int`."""
    if isinstance(dtype, pl.DataType) and not dtype.is_nested():
        return dtype
    incomplete = isinstance(dtype, type) and issubclass(dtype, pl.List | pl.Array | pl.Struct)
    with contextlib.suppress(TypeError, ValueError, pl.exceptions.PolarsError):
        if dtype is not None and not incomplete and dtype not in (list, tuple, dict, pl.Unknown):
            return pl.Series(dtype=dtype).dtype
    raise UsageError(f"{role} must be a complete Polars dtype, such as pl.Int64, not {dtype!r}")


def _relative_to(dtype: pl.DataTypeExpr, own: Any) -> Any:
    """What `dtype` is for an input of dtype `own`, where it mentions no other column."""
    column = pl.col(_SELF).map_batches(lambda series: series, dtype)
    return pl.LazyFrame(schema={_SELF: own}).select(column).collect_schema()[_SELF]


@dataclass(frozen=True)
class Options:
    return_dtype: Any
    skip_nulls: bool
    engine: Engine | None
    on_error: OnError
    names_columns: bool = False  # `return_dtype` is an expression that only the query can resolve

    @classmethod
    def parse(
        cls, function: Any, return_dtype: Any, skip_nulls: Any, engine: Any, on_error: Any
    ) -> Options:
        if not callable(function) and type(function).__name__ != "ExternFunction":
            raise UsageError(f"the function must be callable, not {type(function).__name__}")
        if not isinstance(skip_nulls, bool):
            raise UsageError(f"`skip_nulls` must be True or False, not {skip_nulls!r}")
        names_columns = False
        if isinstance(return_dtype, pl.DataTypeExpr):
            try:
                _relative_to(return_dtype, pl.Null())
            except pl.exceptions.PolarsError as error:
                names_columns = isinstance(error, pl.exceptions.ColumnNotFoundError)
        elif return_dtype is not None:
            return_dtype = parse_dtype(return_dtype, "`return_dtype`")
        engine = engine if engine is None else choice("engine", engine, get_args(Engine))
        on_error = choice("on_error", on_error, get_args(OnError))
        return cls(return_dtype, skip_nulls, engine, on_error, names_columns)

    def extra_inputs(self) -> list[pl.Expr]:
        return [pl.lit(None).cast(self.return_dtype)] if self.names_columns else []

    def split(self, resolved: Sequence[tuple[Any, Any]]) -> tuple[Sequence[tuple[Any, Any]], Any]:
        """The function's own inputs, and the return dtype if one was given."""
        if self.names_columns:
            return resolved[:-1], resolved[-1][1]
        if isinstance(self.return_dtype, pl.DataTypeExpr):
            return resolved, _relative_to(self.return_dtype, resolved[0][1])
        return resolved, self.return_dtype
