"""The options of `map` and `compile`, checked when they are given."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import polars as pl

from polars_gpu_udf.config import Engine, Lists, Settings, choice
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.execute.interpreter.rows import parts_of
from polars_gpu_udf.polars_compat.series import parse_into_dtype

OnError = Literal["raise", "null"]
Strategy = Literal["thread_local", "threading"]
_ENGINES, _ON_ERROR, _LISTS, _STRATEGIES = map(get_args, (Engine, OnError, Lists, Strategy))
_INCOMPLETE = pl.List, pl.Array, pl.Struct, pl.Unknown, dict
_SELF = "\0self"  # a column name that no `pl.dtype_of` refers to


def parse_dtype(dtype: Any, role: str) -> Any:
    """A complete dtype from what Polars takes for one, such as `pl.Datetime` or `int`."""
    if isinstance(dtype, pl.DataType) and not dtype.is_nested():
        return dtype
    with contextlib.suppress(TypeError, ValueError, pl.exceptions.PolarsError):
        # Nested dtypes compare equal too readily to be keys.
        return _complete(dtype) if isinstance(dtype, type) else _complete.__wrapped__(dtype)
    raise UsageError(f"{role} must be a complete Polars dtype, such as pl.Int64, not {dtype!r}")


@functools.lru_cache(maxsize=256, typed=True)
def _complete(dtype: Any) -> Any:
    with contextlib.suppress(TypeError):  # a Series takes a few more, such as NumPy's
        dtype = dtype if dtype is None else parse_into_dtype(dtype)
    if dtype is None:
        raise TypeError
    _check_parts(dtype)
    return pl.Series(dtype=dtype).dtype


def _check_parts(dtype: Any) -> None:
    """Polars takes a bare `pl.Struct` for one without fields, and drops every value."""
    if isinstance(dtype, type) and issubclass(dtype, _INCOMPLETE):
        raise TypeError
    for part in parts_of(dtype):
        _check_parts(part)


def _relative_to(dtype: pl.DataTypeExpr, own: Any) -> Any:
    """What `dtype` is for an input of dtype `own`, where it mentions no other column."""
    column = pl.col(_SELF).map_batches(lambda series: series, dtype)
    return pl.LazyFrame(schema={_SELF: own}).select(column).collect_schema()[_SELF]


class Options(NamedTuple):
    return_dtype: Any
    skip_nulls: bool
    engine: Engine | None
    on_error: OnError
    lists: Lists | None = None
    pass_name: bool = False
    names_columns: bool = False  # `return_dtype` is an expression that only the query can resolve
    to_the_bit: bool = False  # on the CPU, a row whose last bits could differ runs again

    @classmethod
    def parse(
        cls,
        function: Any,
        return_dtype: Any,
        skip_nulls: Any,
        engine: Any,
        on_error: Any,
        lists: Any,
        pass_name: Any = False,
        strategy: Any = "thread_local",
    ) -> Options:
        if not callable(function) and type(function).__name__ != "ExternFunction":
            raise UsageError(
                f"the function comes first, and must be callable, not {type(function).__name__}"
            )
        if not isinstance(skip_nulls, bool):
            raise UsageError(f"`skip_nulls` must be True or False, not {skip_nulls!r}")
        names_columns = False
        if isinstance(return_dtype, pl.DataTypeExpr):
            try:
                _relative_to(return_dtype, pl.Null())
            except pl.exceptions.PolarsError as error:
                names_columns = isinstance(error, pl.exceptions.ColumnNotFoundError)
        elif return_dtype is list or return_dtype is tuple:  # Polars infers their items too
            return_dtype = None
        elif return_dtype is not None:
            return_dtype = parse_dtype(return_dtype, "`return_dtype`")
        engine = engine if engine is None else choice("engine", engine, _ENGINES)
        lists = lists if lists is None else choice("lists", lists, _LISTS)
        on_error = choice("on_error", on_error, _ON_ERROR)
        if strategy not in _STRATEGIES:
            raise UsageError(f"strategy {strategy!r} is not supported, only {_STRATEGIES}")
        return cls(
            return_dtype, skip_nulls, engine, on_error, lists, bool(pass_name), names_columns
        )

    def for_dtypes(self, dtypes: Sequence[Any], caller: str) -> tuple[list[Any], Any]:
        """The input dtypes and any return dtype, where there is no query to take them from."""
        if not dtypes or self.names_columns:
            raise UsageError(
                f"`{caller}` needs a dtype for each argument, and knows no column names"
            )
        inputs = [parse_dtype(dtype, "an input dtype") for dtype in dtypes]
        return inputs, self.split([(None, dtype) for dtype in inputs])[1]

    def as_series(self, settings: Settings) -> bool:
        """Whether List values are Series. Only a Series can carry `pass_name`'s name."""
        return (self.lists or ("series" if self.pass_name else settings.lists)) == "series"

    def extra_inputs(self) -> list[pl.Expr]:
        return [pl.lit(None).cast(self.return_dtype)] if self.names_columns else []

    def split(self, resolved: Sequence[tuple[Any, Any]]) -> tuple[Sequence[tuple[Any, Any]], Any]:
        """The function's own inputs, and the return dtype if one was given."""
        if self.names_columns:
            return resolved[:-1], resolved[-1][1]
        if isinstance(self.return_dtype, pl.DataTypeExpr):
            return resolved, _relative_to(self.return_dtype, resolved[0][1])
        return resolved, self.return_dtype
