"""The methods that stand in for Polars' own while `accelerate` is on."""

from __future__ import annotations

import functools
from typing import Any

import polars as pl

from polars_gpu_udf.api.accelerate import calls, sites, windows
from polars_gpu_udf.execute.interpreter import internals

# They are kept outside a block too, for calls that are under way and expressions that live on.
_originals: dict[tuple[type, str], Any] = {(pl.Expr, "rolling_map"): pl.Expr.rolling_map}


def _batch(
    function: Any, skip_nulls: bool, place: sites.Place, series: pl.Series, *, return_dtype: Any
) -> Any:
    if return_dtype is None:  # Polars' trial call, to find the dtype
        return internals.map_elements(series, function, None, skip_nulls)
    return sites.run(calls.Elements(series, function, return_dtype, skip_nulls), place)


def _expr_map_elements(
    self: pl.Expr, function: Any, return_dtype: Any = None, *, skip_nulls: Any = True, **rest: Any
) -> Any:
    """The expression that Polars would build, so the same rows arrive in the same batches."""
    if not rest.items() <= {("pass_name", False), ("strategy", "thread_local")}:
        original = _originals[pl.Expr, "map_elements"]
        return original(self, function, return_dtype, skip_nulls=skip_nulls, **rest)
    batch = functools.partial(_batch, function, skip_nulls, sites.caller(function))
    return self.map_batches(batch, return_dtype, is_elementwise=True)


def _series_map_elements(
    self: pl.Series, function: Any, return_dtype: Any = None, *, skip_nulls: Any = True, **rest: Any
) -> Any:
    if type(self) is not pl.Series or not rest.keys() <= {internals.NO_ADVICE}:
        original = _originals[pl.Series, "map_elements"]
        return original(self, function, return_dtype, skip_nulls=skip_nulls, **rest)
    call = calls.Elements(self, function, return_dtype, skip_nulls)
    return sites.run(call, sites.caller(function))


def _map_rows(
    self: pl.DataFrame, function: Any, return_dtype: Any = None, *, inference_size: int = 256
) -> Any:
    original = _originals[pl.DataFrame, "map_rows"]
    if type(self) is not pl.DataFrame:
        return original(self, function, return_dtype, inference_size=inference_size)
    call = calls.Rows(original, self, function, return_dtype, inference_size)
    return sites.run(call, sites.caller(function))


def _windows(
    function: Any, options: Any, place: sites.Place, series: pl.Series, *, return_dtype: Any
) -> Any:
    original = _originals[pl.Expr, "rolling_map"]
    return sites.run(windows.Windows(original, series, function, return_dtype, options), place)


def _rolling_map(
    self: pl.Expr, function: Any, window_size: Any, weights: Any = None, **rest: Any
) -> Any:
    """A Series' method comes here too. Polars' own expression is built first, for its checks."""
    _originals[pl.Expr, "rolling_map"](self, function, window_size, weights, **rest)
    options = {"window_size": window_size, "weights": weights, "min_samples": None, "center": False}
    batch = functools.partial(_windows, function, options | rest, sites.caller(function))
    return pl.pipe_with_dtype([self], functools.partial(_resolve_windows, batch))


def _resolve_windows(batch: functools.partial[Any], resolved: Any) -> Any:
    ((column, dtype),), (function, options, _) = resolved, batch.args
    if not (dtype.is_integer() or dtype.is_float()):
        original = _originals[pl.Expr, "rolling_map"]
        return original(column, function, **options)
    as_it_is = options["weights"] is None or dtype.is_float()
    return column.map_batches(batch, dtype if as_it_is else pl.Float64)


_STAND_INS: dict[tuple[type, str], Any] = {
    (pl.Expr, "map_elements"): _expr_map_elements,
    (pl.Expr, "rolling_map"): _rolling_map,
    (pl.Series, "map_elements"): _series_map_elements,
    (pl.DataFrame, "map_rows"): _map_rows,
}


def install() -> None:
    for (cls, name), stand_in in _STAND_INS.items():
        original = _originals[cls, name] = vars(cls)[name]
        setattr(cls, name, functools.update_wrapper(stand_in, original))


def remove() -> None:
    for (cls, name), original in _originals.items():
        setattr(cls, name, original)
