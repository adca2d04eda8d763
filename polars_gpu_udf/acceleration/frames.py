"""One call of `map_groups`, on any kind of group-by."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration.calls import CompileRequest
from polars_gpu_udf.acceleration.grouped import GroupedCall, Span, ends_of
from polars_gpu_udf.acceleration.guards import NoCheck
from polars_gpu_udf.acceleration.vectorised import refuse_if_vectorised
from polars_gpu_udf.compiler.ir import frames
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.polars_compat import groupings
from polars_gpu_udf.polars_compat.groupings import Grouping

if TYPE_CHECKING:
    from polars_gpu_udf.planning.planner import Planner

_PROBED_ROWS = 256  # for fewer, finding the groups here would be much of the call's time


class Frames(GroupedCall):
    """`original` is Polars' own method, which takes the function. A lazy one has other errors."""

    def __init__(
        self,
        frame: pl.DataFrame,
        grouping: Grouping,
        function: Any,
        original: Callable[[Any], pl.DataFrame],
        *,
        is_lazy: bool,
    ) -> None:
        super().__init__(function, frame.height, frames.input_dtypes(frame.schema), None)
        self._data: Any = frame, grouping, original
        self._like, self._is_lazy = frames.describe_inputs(frame), is_lazy
        self._count: int | None = None  # of the groups, once they have been found

    def without_data(self) -> Frames:
        empty: Any = super().without_data()
        vars(empty).pop("_groups", None)
        return empty  # type: ignore[no-any-return]

    @functools.cached_property
    def _groups(self) -> tuple[pl.Series, pl.Series] | None:
        """Their row numbers and their ends. None leaves them, and any error, to Polars."""
        frame, grouping, _ = self._data
        try:
            if not grouping.has_room(frame.lazy()):
                return None
            (rows,) = grouping.gather(frame)
        except Exception:
            return None
        self._count = len(rows)
        return rows, ends_of(rows)

    def _ends(self) -> pl.Series:
        """In rows of the frame, which windows that overlap have several times."""
        if self.rows < _PROBED_ROWS or self._groups is None or not self._count:
            return pl.Series(dtype=pl.Int64)
        return self._scaled_ends

    @functools.cached_property
    def _scaled_ends(self) -> pl.Series:
        assert self._groups is not None
        ends = self._groups[1]
        return (ends * (self.rows / max(ends[-1], 1))).round().cast(pl.Int64)

    def by_polars(self, function: Any, rows: Span | None, dtype: Any) -> pl.DataFrame:
        frame, _, original = self._data
        if rows is None or self._groups is None:
            return original(function)  # type: ignore[no-any-return]
        groups = groupings.frames_of(frame, self._groups[0].slice(*rows))
        # The groups so far come first, since Polars checks each result against the first one.
        earlier = [self._parts.pop()] if self._parts else []
        count = rows[1] + len(earlier)
        return groupings.stacked(
            count,
            lambda: earlier.pop() if earlier else function(next(groups)),
            is_lazy=self._is_lazy,
        )

    def interpreted(self) -> pl.DataFrame:
        if not self._groups_done:
            self.done = self.rows
            return self.by_polars(self.function, None, None)
        (whole,) = self._finish()
        return whole  # type: ignore[no-any-return]

    def identity(self) -> Hashable | None:
        _, grouping, _ = self._data
        return None if grouping.overlaps else (id(self.function), self._like)

    def unchecked(self) -> CompileRequest:
        from polars_gpu_udf.planning.groups.frame_kernels import for_kernel

        if self._count:
            refuse_if_vectorised(self.function, self.rows, self._count)
        function = for_kernel(self.function, self._like)
        return CompileRequest(function, Options(None, False, None, "raise", "series"))

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        if self._groups is None:
            raise NoCheck("windows with this many rows in all")
        return self.unchecked()

    def compiled(self, planner: Planner) -> pl.DataFrame:
        from polars_gpu_udf.execute.job import Job
        from polars_gpu_udf.planning.groups import frame_kernels

        frame, grouping, original = self._data
        plan = frame_kernels.plan_for(planner, frame, lambda group: "a group")
        job, _ = plan.prepare()
        assert isinstance(job, Job)
        result = frame_kernels.run(plan, job, frame, grouping, self._frame_for)
        return original(self.function) if result is None else result

    def _frame_for(self, group: pl.DataFrame) -> pl.DataFrame:
        self.note_rerun(group.height)
        if not isinstance(result := self.function(group), pl.DataFrame):
            raise TypeError(f"the result is {type(result).__name__!r}, not a DataFrame")
        return result
