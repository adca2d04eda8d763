"""One call of `rolling_map`, on a column or on all its groups."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration.calls import PROBE_ROWS, CompileRequest
from polars_gpu_udf.acceleration.grouped import GroupedCall, Span, ends_of
from polars_gpu_udf.acceleration.guards import NoCheck
from polars_gpu_udf.polars_compat import methods

if TYPE_CHECKING:
    from polars_gpu_udf.planning.planner import Planner
    from polars_gpu_udf.planning.rolling import Rolling

_WINDOW_SECONDS = 10e-6  # what Polars spends on a window, beside the function


class _Enough(Exception):
    """Windows overlap, so the way to take only the first few is to stop Polars after them."""


class Windows(GroupedCall):
    """`groups` has a list for each group, and `options` are Polars' arguments by name."""

    def __init__(
        self, groups: pl.Series, function: Any, dtype: Any, options: dict[str, Any]
    ) -> None:
        lists = [dtype] * (1 if options["weights"] is None else 2)
        self._group_ends = ends_of(groups)
        rows = self._group_ends[-1] if len(groups) else 0
        super().__init__(function, rows, [pl.UInt32(), pl.Int64(), pl.Int64(), *lists], None)
        self._data, self._options, self._lists = groups, options, dtype

    def _ends(self) -> pl.Series:
        return self._group_ends

    def by_polars(self, function: Any, rows: Span | None, dtype: Any) -> pl.Series:
        groups = self._data if rows is None else self._data.slice(*rows)
        if len(groups) != 1 or groups.has_nulls():
            return groups.list.eval(methods.rolling_map(pl.element(), function, **self._options))
        each = methods.rolling_map(pl.nth(0), function, **self._options)
        values: pl.Series = groups[0]
        return values.to_frame().select(each).to_series().implode().alias(groups.name)

    def probe(self) -> float | None:
        """Within the first group if that is long. Short ones are timed as they `advance`."""
        first = self._group_ends[0] if self.rows else 0
        if self._results or first < self._options["window_size"] + 8 * PROBE_ROWS:
            return None
        times: list[float] = []

        def timed(window: pl.Series) -> None:
            start = time.perf_counter()
            result = self.function(window)
            times.append(time.perf_counter() - start)
            self._results.append(result.clone() if isinstance(result, pl.Series) else result)
            if len(times) == PROBE_ROWS:
                raise _Enough

        with contextlib.suppress(_Enough):
            self.by_polars(timed, (0, 1), None)
        return sorted(times)[len(times) // 2] + _WINDOW_SECONDS if times else None

    def advance(self) -> bool:
        return not self._results and super().advance()

    def interpreted(self) -> pl.Series:
        if self._results:
            self._run_groups(self._replaying(), 1)
        parts: list[pl.Series] = self._finish() or [self._data]
        return pl.concat(parts).cast(self._lists)

    @functools.cached_property
    def _rolling(self) -> Rolling:
        from polars_gpu_udf.planning.rolling import Rolling
        from polars_gpu_udf.planning.windows import first_of_series

        function = first_of_series(self.function, self._lists.inner)
        return Rolling(function, **self._options, engine=None)

    def unchecked(self) -> CompileRequest:
        return CompileRequest(self._rolling.planner.function, self._rolling.planner.options)

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        if not (dtype := from_code()).is_numeric() and dtype != pl.Boolean:
            raise NoCheck(f"results of dtype {dtype}")
        return self.unchecked()

    def compiled(self, planner: Planner) -> pl.Series:
        self._rolling.planner = planner
        job = self._rolling.plan(self._lists.inner)
        assert job is not None
        result = self._rolling.run(job, self._lists.inner, self._data)
        self.note_rerun(job.rerun_rows)
        return result
