"""The interpreter: for functions that do not compile, and for rows that a kernel has flagged."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.errors import GpuUdfError, ResultError
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.interpreter import failures, inference, loops, rows, snapshots, values
from polars_gpu_udf.execute.interpreter.callee import Callee
from polars_gpu_udf.execute.interpreter.rows import row_count
from polars_gpu_udf.execute.interpreter.values import finish
from polars_gpu_udf.polars_compat import series as cores

__all__ = ["Interpreter", "finish", "row_count"]

_FIRST_ROWS = 1024  # how many to take before the size of their results is known
_MANY_ROWS = 512


@dataclass
class _Batch:
    """One run over some columns."""

    series: Sequence[pl.Series]
    dtype: Any  # of the results, as far as it is known
    failed: int = 0  # rows that `on_error="null"` made null
    first_error: Exception | None = None

    @property
    def copies_results(self) -> bool:
        return self.dtype is None or bool(self.dtype.is_nested())

    def args(self, row: int) -> list[Any]:
        """Read afresh, since the function may have changed those that it got."""
        return [s.slice(row if len(s) > 1 else 0, 1).to_list()[0] for s in self.series]


class Interpreter:
    """With `exact`, `dtype` was inferred. With no `dtype`, the results decide it.

    `warn` hears of a function that raises for every row, which `on_error="null"` would hide.
    """

    _wraps: tuple[Callable[[Any], Any], ...] = ()

    def __init__(
        self,
        callee: Callee,
        dtype: Any,
        activity: Activity,
        *,
        exact: bool,
        warn: Callable[[str], None],
    ) -> None:
        self.callee, self.dtype, self.activity, self.exact = callee, dtype, activity, exact
        self.warn = warn

    @property
    def name(self) -> str:
        return self.callee.name

    def around(self, wrap: Callable[[Any], Any] | None) -> Interpreter:
        """One that calls `wrap(function)` instead."""
        wrapped = copy.copy(self)
        wrapped._wraps = (*self._wraps, wrap) if wrap else self._wraps
        return wrapped

    def joined(self, batch: Sequence[pl.Series], parts: list[pl.Series]) -> pl.Series:
        """Results that came in parts, which may differ in dtype if it is for them to decide."""
        if len({part.dtype for part in parts}) > 1:
            parts = self._alike(_Batch(batch, None), parts)
        return parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=False)

    def __call__(self, batch: Sequence[pl.Series], *, return_dtype: Any = None) -> pl.Series:
        run = _Batch(batch[: len(self.callee.inputs)], self.dtype)
        with self.activity.batch(None):
            series = self._run(run, None, self.activity.advance)
        error = run.first_error
        if error and series.null_count() == len(series) and self.callee.is_mistake(error):
            self.warn(f"{type(error).__name__}: {error}")
        return series if self.dtype is None else finish(series, self.dtype)

    def run(
        self, batch: Sequence[pl.Series], context: int | None, done: Callable[[int], Any] = int
    ) -> pl.Series:
        """The results in their storage dtype."""
        return self._run(_Batch(batch, self.dtype), context, done)

    def _run(self, batch: _Batch, context: int | None, done: Callable[[int], Any]) -> pl.Series:
        callee, total = self.callee, row_count(batch.series)
        start, most, parts = 0, _FIRST_ROWS, list[pl.Series]()
        columns = [rows.Column(s, total, as_series=callee.as_series) for s in batch.series]
        if self.dtype is None and total > _MANY_ROWS:
            most = _MANY_ROWS // 32  # to learn soon that the results need no copying
        while start < total or not parts:
            count, failed = rows.step(columns, start, min(most, total - start)), batch.failed
            try:
                results = self._call_each(batch, columns, start, count)
            finally:
                failed = batch.failed - failed
                counters.add(context, callee.name, rows_python=count, rows_failed=failed)
            parts.append(self._to_series(batch, start, results, self.dtype))
            if self.dtype is None and parts[-1].count() and not parts[-1].dtype.is_nested():
                batch.dtype = parts[-1].dtype
            done(count)
            if (start := start + count) < total:
                fitting = count * rows.MAX_BYTES / (parts[-1].estimated_size() + 1)
                limit = rows.MAX_LISTS if rows.is_list(batch.dtype) else rows.MAX_ROWS
                most = max(1, min(limit, int(fitting), max(4 * count, _FIRST_ROWS)))
        if self.dtype is None:
            parts = self._alike(batch, parts)
        return parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=True)

    def _call_each(
        self, batch: _Batch, columns: list[rows.Column], start: int, count: int
    ) -> list[Any]:
        callee, results = self.callee, list[Any]()
        function, skips = callee.adapted(), callee.skip_nulls
        for wrap in self._wraps:
            function = wrap(function)
        if batch.copies_results:
            dtype = batch.dtype
            deep = dtype is None or any(part.is_nested() for part in rows.parts_of(dtype))
            function = snapshots.copying(function, deep=deep)
        resume = loops.over(columns, start, count, function, results, skip_nulls=skips)
        with self.activity.interpreting(results):
            while len(results) < count:
                try:
                    resume()
                except Exception as error:
                    is_ours = isinstance(error, GpuUdfError) or callee.needs_list(error)
                    if is_ours or not callee.null_on_error:
                        raise callee.explained(error, batch.args(start + len(results))) from None
                    batch.failed += 1
                    batch.first_error = batch.first_error or error.with_traceback(None)
                    results.append(None)
        return results

    def _to_series(self, batch: _Batch, start: int, results: list[Any], dtype: Any) -> pl.Series:
        if batch.copies_results and cores.Core in set(map(type, results)):
            series = cores.joined(results)
            if series is not None and dtype in (None, series.dtype):
                return series
            results = cores.around_cores(results)
        try:
            if dtype is None:
                return _as_found(results)
            return values.to_series(results, dtype, exact=self.exact)
        except values.Misfit as misfit:
            advice = "Pass a `return_dtype` that holds it"
            if not self.exact:
                advice = "Choose a `return_dtype` that holds it, or change the result"
            raise ResultError(
                f"`{self.callee.name}` returned {failures.show(misfit.value)} for "
                f"{self.callee.where(batch.args(start + misfit.index))}, which does not fit "
                f"{misfit.dtype}. {advice}"
            ) from None

    def _alike(self, batch: _Batch, parts: list[pl.Series]) -> list[pl.Series]:
        """The parts in one dtype: the annotated one, if it holds them all."""
        dtype = inference.widest(part.dtype for part in parts)
        if (annotated := inference.annotated(self.callee.function)) not in (None, dtype):
            with contextlib.suppress(ResultError):
                return self._rebuilt(batch, parts, annotated)
        return self._rebuilt(batch, parts, dtype)

    def _rebuilt(self, batch: _Batch, parts: list[pl.Series], dtype: Any) -> list[pl.Series]:
        starts = itertools.accumulate(map(len, parts), initial=0)
        return [
            part
            if part.dtype == dtype
            else finish(self._to_series(batch, start, part.to_list(), dtype), dtype)
            for start, part in zip(starts, parts, strict=False)
        ]


def _as_found(results: list[Any]) -> pl.Series:
    if (series := values.if_plain(results)) is not None:
        return series
    try:
        dtype = inference.of_results(results)
        return finish(values.to_series(results, dtype, exact=True), dtype)
    except (ResultError, values.Misfit):
        if (series := values.as_polars_builds(results, None)) is None:
            raise
        return series
