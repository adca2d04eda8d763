"""Polars' `rolling_map`, compiled.

It is a `map` over row numbers, with the column as one broadcast value. The kernel slices each
window out of that, so the column goes to the GPU once however wide the windows are. All groups
are run together, each row with the bounds of its own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.config import Engine
from polars_gpu_udf.errors import ResultError, UsageError
from polars_gpu_udf.execute.interpreter.failures import name_of, show
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes, windows
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.planning.planner import Planner
from polars_gpu_udf.planning.preparation import Preparation
from polars_gpu_udf.planning.shared_answers import Run
from polars_gpu_udf.polars_compat import batches, methods, resolvers
from polars_gpu_udf.polars_compat.callbacks import Callback
from polars_gpu_udf.polars_compat.ordering import regrouped

_BLOCK_ROWS = 2**23  # of the column that are on the GPU at a time


def _edges(row: int, first: int, end: int, size: int, center: bool) -> tuple[int, int]:
    """Of a row's window, in the group from `first` to `end`. A short group narrows it."""
    size = min(size, end - first)
    stop = row + ((size + 1) // 2 if center else 1)
    return max(stop - size, first), min(stop, end)


def _for_each_row(function: Any, size: int, center: bool, least: int, weighted: bool) -> Any:
    def plain(row: int, first: int, end: int, values: pl.Series) -> Any:
        start, stop = _edges(row, first, end, size, center)
        window = values[start:stop]
        return function(window) if len(window) - window.null_count() >= least else None

    def with_weights(row: int, first: int, end: int, values: pl.Series, weights: pl.Series) -> Any:
        start, stop = _edges(row, first, end, size, center)
        window = values[start:stop]
        if len(window) - window.null_count() < least:
            return None
        skipped = size - len(window) if start == first else 0
        return function(window * weights[skipped : skipped + len(window)])

    chosen = with_weights if weighted else plain
    chosen.__qualname__ = name_of(function)
    return chosen


def kernel_inputs(dtype: Any, *, weighted: bool) -> list[Any]:
    return [pl.UInt32(), pl.Int64(), pl.Int64(), *[pl.List(dtype)] * (1 + weighted)]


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
        return_dtype: Any = None,
    ) -> None:
        options = Options.parse(function, return_dtype, True, engine, "raise", "series")
        size = self._size = windows.count("window_size", window_size, 1)
        self._least = size if min_samples is None else windows.count("min_samples", min_samples, 0)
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
        if return_dtype is not None:
            function = windows.first_of_series(function, options.return_dtype)
        each = _for_each_row(function, size, self._center, self._least, weights is not None)
        self.planner = Planner(each, options, describe=self._describe)

    def _describe(self, row: int, first: int, end: int, values: Any, *weights: Any) -> str:
        start, stop = _edges(row, first, end, self._size, self._center)
        return f"the window {show(values[start:stop])}"

    def expression(self, column: pl.Expr) -> pl.Expr:
        inputs = [column, *self.planner.options.extra_inputs()]
        return resolvers.with_dtypes(inputs, self, is_elementwise=False)

    def __call__(self, resolved: resolvers.Resolved) -> pl.Expr:
        ((column, dtype),), given = self.planner.options.split(resolved)
        is_number = dtype.is_integer() or dtype.is_float()
        if self._weights is not None and not is_number:
            raise UsageError(f"`weights` are for a column of numbers, not one of {dtype}")
        dtype = dtype if self._weights is None or dtype.is_float() else pl.Float64()
        if given is not None or not is_number:  # Polars has no such call
            inputs = kernel_inputs(dtype, weighted=bool(self._weights))
            run, returns = windows.runner(self.planner, self._function, inputs, given)
            each = functools.partial(self._regrouped, run, dtype, returns)
        elif resolvers.purpose() is resolvers.Purpose.SCHEMA or (job := self.plan(dtype)) is None:
            return self._by_polars(column)
        else:
            each, returns = functools.partial(self.run, job, dtype), dtype
        callback = Callback(lambda batch: each(batch[0]))
        return batches.gathered([column], callback, pl.List(returns), returns_scalar=False)

    def plan(self, dtype: Any) -> Job | None:
        """For windows of that dtype. None leaves them to Polars."""
        inputs = [("", each) for each in kernel_inputs(dtype, weighted=bool(self._weights))]
        job = Preparation(self.planner, inputs, None, results_decide=True).work()
        return job if isinstance(job, Job) and not job.program.output.dtype.is_nested() else None

    def _by_polars(self, column: pl.Expr) -> pl.Expr:
        options: dict[str, Any] = {"min_samples": self._least, "center": self._center}
        return methods.rolling_map(column, self._function, self._size, self._weights, **options)

    def run(self, job: Job, dtype: Any, groups: pl.Series) -> pl.Series:
        """A list of results for each list of values, with Polars' cast to the values' `dtype`."""
        groups = groups.cast(pl.List(dtype))
        lengths = groups.list.len().fill_null(0)
        # Polars has ways of its own with more weights than rows, and with results beyond Int64.
        if not (self._weights and lengths.is_between(max(self._least, 1), self._size - 1).any()):
            try:
                return self._regrouped(routes.directly(job), dtype, dtype, groups)
            except ResultError:
                if job.program.interpreted:  # its effects must not happen again
                    raise
        return groups.list.eval(self._by_polars(pl.element()))

    def _regrouped(self, run: Run, dtype: Any, returns: Any, groups: pl.Series) -> pl.Series:
        values = groups.explode(empty_as_null=False, keep_nulls=False).cast(dtype)
        lengths = groups.list.len().fill_null(0).cast(pl.Int64)
        rows, ends = len(values), lengths.cum_sum()
        bounds = [ends - lengths, ends]
        if len(lengths) > 1:
            bounds = [x.repeat_by(lengths).explode(empty_as_null=False) for x in bounds]
        weights = [pl.Series([self._weights], dtype=pl.List(dtype))] if self._weights else []
        parts = [pl.Series(dtype=returns)]
        for start in range(0, rows, _BLOCK_ROWS):
            offset, end = max(start - self._size, 0), min(start + _BLOCK_ROWS, rows)
            row = pl.int_range(start - offset, end - offset, dtype=pl.UInt32, eager=True)
            own = [(x if len(lengths) == 1 else x[start:end]) - offset for x in bounds]
            block = values[offset : end + self._size].implode()
            parts.append(run([row, *own, block, *weights]).cast(returns))
        return regrouped(pl.concat(parts, rechunk=False), groups)
