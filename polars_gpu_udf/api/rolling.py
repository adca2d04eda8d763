"""Polars' `rolling_map`, compiled.

It is a `map` over row numbers, with the column as one broadcast value. The kernel slices each
window out of that, so the column goes to the GPU once however wide the windows are.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import polars as pl

from polars_gpu_udf.api.options import Options
from polars_gpu_udf.api.plan import Plan, Planner
from polars_gpu_udf.config import Engine
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.native.orders import OpenJob

Column = TypeVar("Column", pl.Expr, pl.Series)

_BLOCK_ROWS = 2**23  # of the column that are on the GPU at a time


def _count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"`{name}` must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _for_each_row(function: Any, before: int, after: int, least: int, weighted: bool) -> Any:
    def plain(row: int, values: pl.Series) -> Any:
        window = values[max(row - before, 0) : row + after]
        return function(window) if len(window) - window.null_count() >= least else None

    def with_weights(row: int, values: pl.Series, weights: pl.Series) -> Any:
        window = values[max(row - before, 0) : row + after]
        if len(window) - window.null_count() < least:
            return None
        first = len(weights) - len(window) if row <= before else 0
        return function(window * weights[first : first + len(window)])

    chosen = with_weights if weighted else plain
    chosen.__qualname__ = name_of(function)
    return chosen


class Rolling:
    """One call of `rolling_map`, checked. As a resolver, it plans that for a dtype."""

    def __init__(
        self,
        function: Callable[[pl.Series], Any],
        window_size: int,
        weights: Sequence[float] | None,
        min_samples: int | None,
        center: bool,
        engine: Engine | None,
    ) -> None:
        options = Options.parse(function, None, True, engine, "raise", "series")
        size = self._size = _count("window_size", window_size, 1)
        self._least = size if min_samples is None else _count("min_samples", min_samples, 0)
        if self._least > size:
            raise UsageError(
                f"`min_samples` is {min_samples}, more than the `window_size` of {size}"
            )
        self._weights = None if weights is None else [float(weight) for weight in weights]
        if self._weights is not None and len(self._weights) != size:
            raise UsageError(
                f"a window of {size} needs as many `weights`, not {len(self._weights)}"
            )
        self._function, self._center = function, bool(center)
        self._after = (size + 1) // 2 if center else 1
        self._before = size - self._after
        each = _for_each_row(function, self._before, self._after, self._least, weights is not None)
        self.planner = Planner(each, options)

    def expression(self, column: pl.Expr) -> pl.Expr:
        return pl.pipe_with_dtype([column], self)

    def __call__(self, resolved: Sequence[tuple[pl.Expr, Any]]) -> pl.Expr:
        ((column, dtype),) = resolved
        if not (dtype.is_integer() or dtype.is_float()):  # Polars has the last word on those
            return self._by_polars(column)
        dtype = dtype if self._weights is None or dtype.is_float() else pl.Float64()
        inputs = [("row", pl.UInt32()), ("values", pl.List(dtype))]
        inputs += [("weights", pl.List(dtype))] * (self._weights is not None)
        job = Plan(self.planner, inputs, None, results_decide=True).make()
        if not isinstance(job, Job) or job.program.output.dtype.is_nested():
            return self._by_polars(column)
        opened = job.open()

        def run(series: pl.Series, *, return_dtype: Any = None) -> pl.Series:
            return self._run(opened, series.cast(dtype))

        return column.map_batches(run, dtype)

    def _by_polars(self, column: Column) -> Column:
        options: dict[str, Any] = {"min_samples": self._least, "center": self._center}
        return column.rolling_map(self._function, self._size, self._weights, **options)

    def _run(self, job: OpenJob, series: pl.Series) -> pl.Series:
        rows = len(series)
        if rows < max(self._least, 1):
            return series.clear(rows)
        if rows < self._size and (self._center or self._weights):  # Polars then narrows the window
            return self._by_polars(series)
        weights = [pl.Series([self._weights], dtype=pl.List(series.dtype))] if self._weights else []
        parts = []
        for start in range(0, rows, _BLOCK_ROWS):
            # A row more than the windows need, so that none of them seems to begin the column
            first, end = max(start - self._before - 1, 0), min(start + _BLOCK_ROWS, rows)
            row = pl.int_range(start - first, end - first, dtype=pl.UInt32, eager=True)
            values = series[first : end + self._after].implode()
            parts.append(job.run([row, values, *weights], 0).cast(series.dtype))
        return pl.concat(parts, rechunk=False)
