"""`rolling_map_by`: as `rolling_map`, but Polars finds where each window starts and stops."""

from __future__ import annotations

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import polars as pl

from polars_gpu_udf.config import choice
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.execute.interpreter.failures import name_of, show
from polars_gpu_udf.planning import windows
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.planning.preparation import UserCall
from polars_gpu_udf.planning.shared_answers import Run
from polars_gpu_udf.polars_compat import batches, methods, resolvers
from polars_gpu_udf.polars_compat.callbacks import Batch, Callback
from polars_gpu_udf.polars_compat.exceptions import without_context
from polars_gpu_udf.polars_compat.ordering import regrouped

_BLOCK_ROWS = 2**23  # whose windows are on the GPU at a time


def _for_each_window(function: Any, least: int) -> Callable[..., Any]:
    def each(start: int, stop: int, values: pl.Series) -> Any:
        window = values[start:stop]
        return function(window) if len(window) - window.null_count() >= least else None

    each.__qualname__ = name_of(function)
    return each


def _describe(start: int, stop: int, values: Any) -> str:
    return f"the window {show(values[start:stop])}"


class TimeWindows:
    """One call, checked. As a resolver, it plans that for its dtypes."""

    def __init__(
        self, function: Any, options: Options, size: timedelta | str, least: int, closed: str
    ) -> None:
        if not isinstance(size, timedelta | str):
            raise UsageError(
                f'`window_size` must be a timedelta, or text such as "2h" or "3i", not {size!r}'
            )
        self._function, self._size = function, size
        self._closed = choice("closed", closed, ("left", "right", "both", "none"))
        each = _for_each_window(
            windows.first_of_series(function, options.return_dtype),
            windows.count("min_samples", least, 0),
        )
        self._call = UserCall(each, options, _describe)

    def expression(self, column: pl.Expr, by: pl.Expr | str) -> pl.Expr:
        inputs = [column, by, *self._call.options.extra_inputs()]
        return resolvers.with_dtypes(inputs, self, is_elementwise=False)

    def __call__(self, resolved: resolvers.Resolved) -> pl.Expr:
        ((column, dtype), (by, by_dtype)), given = self._call.options.split(resolved)
        without_context(self._check)(by_dtype)
        inputs = [pl.Int64(), pl.Int64(), pl.List(dtype)]
        run, returns = windows.runner(self._call, self._function, inputs, given)
        callback = Callback(functools.partial(self._regrouped, run, returns))
        return batches.gathered([column, by], callback, pl.List(returns), returns_scalar=False)

    def _check(self, by_dtype: Any) -> None:
        """Polars says whether the size suits the dtype, without an expression of ours."""
        try:
            times = pl.lit(pl.Series([0]).cast(by_dtype, strict=False))
            pl.select(methods.rolling_sum_by(pl.lit(pl.Series([0])), times, self._size))
        except pl.exceptions.PolarsError as error:
            raise type(error)(str(error).partition("\n")[0]) from None

    def _regrouped(self, run: Run, returns: Any, batch: Batch) -> pl.Series:
        groups, times = batch
        if len(times) == 1 != len(groups):  # a literal
            times = times.new_from_index(0, len(groups))
        if not groups.list.len().equals(times.list.len()):
            raise pl.exceptions.InvalidOperationError("`by` must be as long as the column")
        values = groups.explode(empty_as_null=False, keep_nulls=False)
        rows = self._windows(times)
        in_order, parts = values.gather(rows["row"]), [pl.Series(dtype=returns)]
        for block in rows.iter_slices(_BLOCK_ROWS):
            first, last = block.select(pl.min("start"), pl.max("stop")).row(0)
            parts.append(
                run([block["start"] - first, block["stop"] - first, in_order[first:last].implode()])
            )
        places = pl.repeat(None, len(values), dtype=pl.Int64, eager=True)
        places.scatter(rows["row"], pl.int_range(len(rows), eager=True))
        return regrouped(pl.concat(parts).gather(places), groups)

    def _windows(self, times: pl.Series) -> pl.DataFrame:
        """Each `row` that has a time, sorted, and its window's `start` and `stop` among them."""
        flat = times.to_frame("time").with_row_index("group")
        flat = flat.explode("time", empty_as_null=False, keep_nulls=False).with_row_index("row")
        flat = flat.drop_nulls().sort("group", "time", maintain_order=True).with_row_index("place")
        found = flat.rolling("time", period=self._size, closed=self._closed, group_by="group").agg(
            start=pl.col("place").first().cast(pl.Int64), length=pl.len()
        )
        start = pl.col("start").fill_null(strategy="forward").fill_null(0)  # of an empty window
        return found.sort("group", maintain_order=True).select(
            row=flat["row"], start=start, stop=start + pl.col("length")
        )
