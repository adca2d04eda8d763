"""One call of `map_batches`: on a column or group as Polars gives it, or on all groups at once."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration import guards
from polars_gpu_udf.acceleration.calls import Call, CompileRequest
from polars_gpu_udf.acceleration.grouped import GroupedCall, Span, ends_of
from polars_gpu_udf.acceleration.vectorised import refuse_if_vectorised
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.execute.interpreter.rows import Column
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.polars_compat import batches
from polars_gpu_udf.polars_compat import series as cores
from polars_gpu_udf.polars_compat.callbacks import Batch

if TYPE_CHECKING:
    from polars_gpu_udf.planning.planner import Planner

_GROUPS_AT_A_TIME = 1024  # that are Series in Python


@dataclass(frozen=True)
class BatchFunction:
    """The user's function, and how Polars calls it. With `takes_list`, its inputs are a list."""

    function: Any
    takes_list: bool
    returns_scalar: bool

    def result(self, columns: Batch, dtype: Any) -> Any:
        return batches.call(self.function, list(columns) if self.takes_list else columns[0], dtype)

    def column(self, columns: Batch, dtype: Any) -> pl.Series:
        result = self.result(columns, dtype)
        return batches.as_column(result, dtype, returns_scalar=self.returns_scalar)

    def takes_dtype(self) -> bool:
        try:
            inspect.signature(self.function, follow_wrapped=False).bind_partial(return_dtype=None)
        except (TypeError, ValueError):
            return False
        return True

    def request(self, dtype: Any) -> CompileRequest:
        """Of a function of one Series for each input, whose results Polars would take as is."""
        from polars_gpu_udf.planning.groups.batches import for_kernel

        if self.takes_dtype():
            raise guards.NoCheck("a function that can take its `return_dtype`")
        function = self.function
        if self.takes_list:
            function = functools.partial(_with_list, function)
        function = for_kernel(function, dtype, returns_scalar=self.returns_scalar)
        if self.returns_scalar:
            function = _checked(function, dtype)
        function.__qualname__ = name_of(self.function)
        returns = dtype if self.returns_scalar else pl.List(dtype)
        return CompileRequest(function, Options(returns, True, None, "raise", "series"))


def _with_list(function: Any, *columns: pl.Series) -> Any:
    return function(list(columns))


def _checked(function: Any, dtype: Any) -> Callable[..., Any]:
    """`pl.Series([result], dtype)` is a little more lenient than `map_elements`."""
    check, takes_integers = guards.for_dtype(dtype, in_list=True), dtype == pl.Float64

    def checked(*columns: pl.Series) -> Any:
        result = function(*columns)
        if takes_integers and type(result) is int:
            return float(result)
        check(result)
        return result

    return checked


class _BatchCall(Call):
    """`_data` has a Series for each input, and `return_dtype` is that of a result's items."""

    _data: Batch
    _how: BatchFunction
    _groups = 1

    def identity(self) -> Hashable:
        return id(self.function), self._how.takes_list, self._how.returns_scalar

    def unchecked(self) -> CompileRequest:
        refuse_if_vectorised(self.function, self.rows, self._groups)
        return self._how.request(self.return_dtype)

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        return self.unchecked()

    def _run(self, planner: Planner, groups: Batch) -> pl.Series:
        from polars_gpu_udf.execute.job import Job
        from polars_gpu_udf.planning.groups.jobs import GroupPlan

        def in_python(*columns: pl.Series) -> Any:
            self.note_rerun(max(map(len, columns)))
            column = self._how.column(columns, self.return_dtype)
            return column.item() if self._how.returns_scalar else column

        plan = GroupPlan(planner, self.inputs, planner.options.return_dtype, in_python)
        job, _ = plan.prepare()
        assert isinstance(job, Job)
        return plan.run(job, groups)


class OneBatch(_BatchCall):
    """A whole column, a part of one if the call is elementwise, or a group."""

    def __init__(self, how: BatchFunction, columns: Batch, dtype: Any) -> None:
        lists = [pl.List(column.dtype) for column in columns]
        super().__init__(how.function, max(map(len, columns)), lists, dtype)
        self._how, self._data = how, columns

    def by_polars(self, function: Any, rows: Span | None, dtype: Any) -> pl.Series:
        return self._how.column(self._data, dtype)

    def probe(self) -> float | None:
        return None

    def advance(self) -> bool:
        return False

    def interpreted(self) -> pl.Series:
        self.done = self.rows
        return self.by_polars(self.function, None, self.return_dtype)

    def compiled(self, planner: Planner) -> pl.Series:
        result = self._run(planner, [column.implode() for column in self._data])
        return result if self._how.returns_scalar else result[0]


class AllGroups(_BatchCall, GroupedCall):
    """Each input has a list for each group, or one for all. `each` gives one group's result."""

    def __init__(
        self, how: BatchFunction, groups: Batch, dtype: Any, each: Callable[[Batch], pl.Series]
    ) -> None:
        self._groups = next((len(lists) for lists in groups if len(lists) != 1), 1)
        longest = next(lists for lists in groups if len(lists) == self._groups)
        self._group_ends = ends_of(longest)
        rows = self._group_ends[-1] if self._groups else 0
        super().__init__(how.function, rows, [lists.dtype for lists in groups], dtype)
        self._how, self._data, self._each = how, groups, each

    def _ends(self) -> pl.Series:
        return self._group_ends

    def by_polars(self, function: Any, rows: Span | None, dtype: Any) -> pl.Series:
        start, count = rows or (0, self._groups)
        inputs = [Column(lists, self._groups, as_series=True) for lists in self._data]
        parts = []
        for first in range(start, start + count, _GROUPS_AT_A_TIME):
            size = min(_GROUPS_AT_A_TIME, start + count - first)
            groups = zip(*(column.values(first, size) for column in inputs), strict=True)
            parts.append(self._joined([self._result(group) for group in groups]))
        return pl.concat(parts)

    def _result(self, group: Sequence[pl.Series | None]) -> pl.Series | None:
        """A null list, as `list.eval` may meet, is no group."""
        columns = [column for column in group if column is not None]
        return self._each(columns).clone() if len(columns) == len(group) else None

    def _joined(self, results: list[pl.Series | None]) -> pl.Series:
        if not self._how.returns_scalar:
            return cores.lists_of(results, self.return_dtype)
        null = pl.Series([None], dtype=self.return_dtype)
        scalars = [null if each is None else batches.as_scalar(each) for each in results]
        return pl.concat(scalars, rechunk=True)

    def interpreted(self) -> pl.Series:
        dtype = self.return_dtype if self._how.returns_scalar else pl.List(self.return_dtype)
        return pl.concat([pl.Series(dtype=dtype), *self._finish()], rechunk=True)

    def compiled(self, planner: Planner) -> pl.Series:
        return self._run(planner, self._data)
