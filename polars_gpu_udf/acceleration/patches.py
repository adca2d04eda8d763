"""The methods that stand in for Polars' own while `accelerate` is on."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.acceleration import chunks, group_patches, rows, sites, windows
from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.polars_compat import methods, resolvers
from polars_gpu_udf.polars_compat import series as cores
from polars_gpu_udf.polars_compat.ordering import InOrder, frame_witness

_serials = itertools.count()
_AS_JOIN_KEY = "_gpu_udf_as_join_key"


def _batch(
    function: Any, skip_nulls: bool, place: sites.CallSite, series: pl.Series, *, return_dtype: Any
) -> Any:
    if return_dtype is None:  # Polars' trial call, to find the dtype
        return cores.map_elements(series, function, None, skip_nulls)
    return sites.run(rows.Elements(series, function, return_dtype, skip_nulls), place)


def _expr_map_elements(
    self: pl.Expr, function: Any, return_dtype: Any = None, *, skip_nulls: Any = True, **rest: Any
) -> Any:
    """The expression that Polars would build, so the same rows arrive in the same batches."""
    if not rest.items() <= {("pass_name", False), ("strategy", "thread_local")}:
        original = methods.original(pl.Expr, "map_elements")
        return original(self, function, return_dtype, skip_nulls=skip_nulls, **rest)
    batch = functools.partial(_batch, function, skip_nulls, sites.caller(function))
    plain = self.map_batches(batch, return_dtype, is_elementwise=True)
    if not changes.has_state(function):
        return chunks.noted(plain)
    # Polars would run its batches side by side.
    if self.meta.has_multiple_outputs():  # `dtype_of` takes one column
        return resolvers.with_dtypes(
            [self], functools.partial(_resolve_in_order, batch, return_dtype)
        )
    if self.meta.is_scalar():
        return plain
    witness = frame_witness([self], lambda x: x.map_batches(_serial, pl.Int64, is_elementwise=True))
    ordered = InOrder(functools.partial(_whole, batch)).expression(
        [self], resolvers.dtype_of(plain), *witness
    )
    vars(ordered)[_AS_JOIN_KEY] = plain
    return ordered


def _resolve_in_order(batch: Any, dtype: Any, resolved: resolvers.Resolved) -> pl.Expr:
    ((column, given),) = resolved
    if column.meta.is_scalar():
        return column.map_batches(batch, dtype, is_elementwise=True)
    trial = pl.nth(0).map_batches(batch, dtype)
    dtype = pl.LazyFrame(schema={"column": given}).select(trial).collect_schema()["column"]
    return InOrder(functools.partial(_whole, batch)).expression([column], dtype)


def _serial(column: pl.Series, **_: Any) -> pl.Series:
    return pl.Series([next(_serials)]).new_from_index(0, len(column))


def _whole(batch: Any, columns: Sequence[pl.Series], dtype: Any) -> Any:
    return batch(columns[0], return_dtype=dtype)


def _join(self: pl.LazyFrame, *args: Any, **options: Any) -> Any:
    """Polars takes only an elementwise expression for a key."""

    def as_key(given: Any) -> Any:
        if type(given) in (list, tuple):
            return list(map(as_key, given))
        return vars(given).get(_AS_JOIN_KEY, given) if isinstance(given, pl.Expr) else given

    options = {name: as_key(given) for name, given in options.items()}
    return methods.original(pl.LazyFrame, "join")(self, *map(as_key, args), **options)


def _series_map_elements(
    self: pl.Series, function: Any, return_dtype: Any = None, *, skip_nulls: Any = True, **rest: Any
) -> Any:
    if type(self) is not pl.Series or not rest.keys() <= {cores.NO_ADVICE}:
        original = methods.original(pl.Series, "map_elements")
        return original(self, function, return_dtype, skip_nulls=skip_nulls, **rest)
    call = rows.Elements(self, function, return_dtype, skip_nulls)
    return sites.run(call, sites.caller(function))


def _map_rows(
    self: pl.DataFrame, function: Any, return_dtype: Any = None, *, inference_size: int = 256
) -> Any:
    original = methods.original(pl.DataFrame, "map_rows")
    if type(self) is not pl.DataFrame:
        return original(self, function, return_dtype, inference_size=inference_size)
    call = rows.Rows(original, self, function, return_dtype, inference_size)
    return sites.run(call, sites.caller(function))


def _windows(
    function: Any, options: Any, place: sites.CallSite, series: pl.Series, *, return_dtype: Any
) -> Any:
    return sites.run(windows.Windows(series, function, return_dtype, options), place)


def _rolling_map(
    self: pl.Expr, function: Any, window_size: Any, weights: Any = None, **rest: Any
) -> Any:
    """A Series' method comes here too. Polars' own expression is built first, for its checks."""
    methods.original(pl.Expr, "rolling_map")(self, function, window_size, weights, **rest)
    options = {"window_size": window_size, "weights": weights, "min_samples": None, "center": False}
    batch = functools.partial(_windows, function, options | rest, sites.caller(function))
    return resolvers.with_dtypes(
        [self], functools.partial(_resolve_windows, batch), is_elementwise=False
    )


def _resolve_windows(batch: functools.partial[Any], resolved: Any) -> Any:
    ((column, dtype),), (function, options, _) = resolved, batch.args
    if not (dtype.is_integer() or dtype.is_float()):
        return methods.rolling_map(column, function, **options)
    as_it_is = options["weights"] is None or dtype.is_float()
    lists = pl.List(dtype if as_it_is else pl.Float64)
    return (
        column.implode().map_batches(batch, lists, is_elementwise=True).explode(empty_as_null=False)
    )


STAND_INS: dict[methods.Method, Any] = {
    **chunks.STAND_INS,
    (pl.Expr, "map_elements"): _expr_map_elements,
    (pl.Expr, "rolling_map"): _rolling_map,
    (pl.Series, "map_elements"): _series_map_elements,
    (pl.DataFrame, "map_rows"): _map_rows,
    (pl.LazyFrame, "join"): _join,
    **group_patches.STAND_INS,
}
