"""Calls of `map_elements` and `map_rows`, which can change engines between any two rows."""

from __future__ import annotations

import abc
import itertools
import traceback
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration import guards
from polars_gpu_udf.acceleration.calls import Call, CompileRequest, joined
from polars_gpu_udf.execute.interpreter import snapshots
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.polars_compat import series as cores

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.runners import Runner

Columns = Sequence[pl.Series]


def _refuses_a_result(error: Exception) -> bool:
    """Whether it is Polars' own, and did not come through the function."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    is_polars = isinstance(error, pl.exceptions.PolarsError)
    return is_polars and all(name.startswith(("polars.", "polars_gpu_udf.")) for name in modules)


class _RowByRow(Call):
    """The rows that a kernel flags go to Polars' own method, once each and in order.

    Where the dtype is settled, what Polars makes of them stands. Where all the results decide it,
    theirs are noted down, in case one fails its check and Polars must see the whole column.
    """

    is_resumable = True
    _data: Any
    _noted: dict[int, Any] | None = None  # by row

    @abc.abstractmethod
    def _over(self, data: Any, function: Any, dtype: Any) -> Any:
        """Polars' own method."""

    @abc.abstractmethod
    def _columns(self, data: Any) -> Columns: ...

    @abc.abstractmethod
    def _as_data(self, columns: Columns) -> Any: ...

    @abc.abstractmethod
    def _as_result(self, series: pl.Series) -> Any:
        """A kernel's results in the form of Polars' own."""

    def _called_rows(self) -> Iterator[int]:
        """Those that the function gets, from `done` on."""
        return itertools.count(self.done)

    def by_polars(self, function: Any, rows: tuple[int, int] | None, dtype: Any) -> Any:
        return self._over(self._data if rows is None else self._data.slice(*rows), function, dtype)

    def go_on(self, count: int, runner: Runner | None = None) -> bool:
        if self.done + count >= self.rows or (runner is not None and not self._splits()):
            return False
        if runner is None:
            self._interpret(count)
        else:
            self._continue_compiled(runner, count)
        return True

    def _continue(self, count: int) -> None:
        try:
            super()._continue(count)
        except pl.exceptions.PolarsError as error:
            self._call_the_rest(error, self.done + count)
            raise

    def _call_the_rest(self, error: Exception, start: int) -> None:
        """After a result that Polars refuses, since it does so only once it has them all."""
        if start < self.rows and _refuses_a_result(error):
            self._over(self._data.slice(start), lambda v: (self.function(v), None)[1], pl.Null())

    def compiled(self, planner: Runner) -> Any:
        if planner.starts_over:
            self._parts, self._results, self.done, self._head = [], [], 0, 0
        if (dtype := self.return_dtype) is not None and self._head and not self._parts:
            self._parts.append(self.by_polars(self._replaying(), (0, self._head), dtype))
        if dtype is not None or self._splits():
            self._continue_compiled(planner, self.rows - self.done)
            return joined(self._parts) if self.done == self.rows else None
        if planner.program.is_watched:
            raise guards.NoCheck("results without a `return_dtype`, while a package sets itself up")
        for result in self._results:
            planner.check(result)
        rest = self._run(planner, self.rows - self.done, self._noting)
        if (head := self._of_head()) is None:
            if self._first() is not None:
                raise guards.NoCheck("first results that make no column by themselves")
            head = self._as_result(self._with_a_dtype(rest).clear(self._head))
        return joined([head, self._as_result(rest)] if self._head else [self._as_result(rest)])

    def _continue_compiled(self, runner: Runner, count: int) -> None:
        before = self.rerun
        try:
            if runner.program.is_watched:
                results = self._run_watched(runner, count)
            else:
                results = self._run(runner, count, self._deciding)
        except Exception as error:
            if self.is_final and not runner.program.is_watched:
                self._call_the_rest(error, self.done + count)
            self.is_final |= self.rerun > before and not runner.is_pure
            raise
        self._parts.append(self._as_result(results))
        self.done += len(results)

    def _run_watched(self, runner: Runner, count: int) -> pl.Series:
        def counted(value: Any) -> Any:
            self.rerun += 1
            return self.function(value)

        def by_polars(columns: Columns, function: Any) -> pl.Series:
            try:
                return self._decide(runner, self._as_data(columns), function)
            except Exception as error:
                if not _refuses_a_result(error):
                    raise
                refusals.append(error)  # only the kernel's end tells which rows have had their call
                return pl.Series(dtype=runner.dtype).clear(len(columns[0]))

        refusals: list[Exception] = []
        columns = self._columns(self._data.slice(self.done, count))
        results = runner.run_watched(columns, counted, by_polars)
        if refusals:
            self.is_final = True
            self._call_the_rest(refusals[0], self.done + len(results))
            raise refusals[0]
        return results

    def _run(self, runner: Runner, count: int, again: Callable[..., pl.Series]) -> pl.Series:
        def rerun(columns: Columns, rows: pl.Series) -> pl.Series:
            self.rerun += len(rows)
            return again(runner, self._as_data(columns), rows)

        data = self._data if count == self.rows else self._data.slice(self.done, count)
        return runner.run(self._columns(data), rerun)

    def _deciding(self, runner: Runner, data: Any, rows: pl.Series) -> pl.Series:
        return self._decide(runner, data, self.function)

    def _decide(self, runner: Runner, data: Any, function: Any) -> pl.Series:
        self.is_final = True
        results = self._columns(self._over(data, function, runner.dtype))[0]
        self.is_final = False
        return results

    def _noting(self, runner: Runner, data: Any, rows: pl.Series) -> pl.Series:
        numbers, results = iter(rows + self.done), []
        noted = self._noted = None if runner.is_pure else {}

        def note(value: Any) -> None:
            self.is_final = True
            result = self.function(value)
            self.is_final = False
            results.append(snapshots.snapshot(result))
            if noted is not None:
                noted[next(numbers)] = results[-1]
            runner.check(result)

        self._over(data, note, pl.Null())
        return runner.column_of(results)

    def _replaying(self) -> Callable[[Any], Any]:
        if not (noted := self._noted):
            return super()._replaying()
        function, waiting, rows = self.function, self._results[::-1], self._called_rows()

        def replay(value: Any) -> Any:
            if waiting:
                return waiting.pop()
            return noted[row] if (row := next(rows)) in noted else function(value)

        return replay

    def interpreted(self) -> Any:
        if self._noted:
            return self.by_polars(self._replaying(), None, self.return_dtype)
        return super().interpreted()

    def without_data(self) -> Call:
        empty = super().without_data()
        vars(empty)["_noted"] = None
        return empty


class Elements(_RowByRow):
    """`map_elements`, on a Series or on one batch of an expression."""

    def __init__(self, series: pl.Series, function: Any, dtype: Any, skip_nulls: bool) -> None:
        super().__init__(function, len(series), [series.dtype], dtype)
        self._data, self._skip_nulls = series, skip_nulls

    def _over(self, data: pl.Series, function: Any, dtype: Any) -> pl.Series:
        return cores.map_elements(data, function, dtype, self._skip_nulls)

    def _columns(self, data: pl.Series) -> Columns:
        return [data]

    def _as_data(self, columns: Columns) -> pl.Series:
        return columns[0]

    def _as_result(self, series: pl.Series) -> pl.Series:
        return series.alias(self._data.name)

    def _called_rows(self) -> Iterator[int]:
        if not self._skip_nulls:
            return super()._called_rows()
        rows: pl.Series = self._data.slice(self.done).is_not_null().arg_true()
        return iter(rows + self.done)

    def identity(self) -> Hashable | None:
        return None if self.return_dtype is None else (id(self.function), self._skip_nulls)

    def unchecked(self) -> CompileRequest:
        if type(self.inputs[0]) is pl.Array:
            raise guards.NoCheck("an Array column, whose values Polars passes in a private class")
        return CompileRequest(
            self.function, Options(None, self._skip_nulls, None, "raise", "series")
        )

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        options, dtype = self.unchecked().options, self._dtype(from_code)
        check = guards.for_result(dtype, self._first())
        function = guards.checked(self.function, check)
        return CompileRequest(function, options._replace(return_dtype=dtype), check)


class Rows(_RowByRow):
    """`map_rows`. `method` is Polars' own."""

    def __init__(
        self, method: Any, frame: pl.DataFrame, function: Any, dtype: Any, inference_size: int
    ) -> None:
        super().__init__(function, frame.height, frame.dtypes, dtype)
        self._method, self._data, self._inference_size = method, frame, inference_size

    def _over(self, data: pl.DataFrame, function: Any, dtype: Any) -> Any:
        return self._method(data, function, dtype, inference_size=self._inference_size)

    def _columns(self, data: pl.DataFrame) -> Columns:
        return data.get_columns()

    def _as_data(self, columns: Columns) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(self._data.columns, columns, strict=True)))

    def _as_result(self, series: pl.Series) -> pl.DataFrame:
        return series.struct.unnest() if self._gives_frame() else series.to_frame("map")

    def _gives_frame(self) -> bool:
        return self.return_dtype is None and isinstance(self._first(), tuple)

    def unchecked(self) -> CompileRequest:
        function = guards.checked(self.function, lambda result: None, packs=True)
        return CompileRequest(function, Options(None, False, None, "raise", "list"))

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        if not self._gives_frame():
            check = guards.for_dtype(dtype := self._dtype(from_code))
        elif (head := self._of_head()) is not None and self._inference_size >= self._head:
            check, dtype = guards.for_row(head.dtypes), pl.Struct(head.schema)
        else:
            raise guards.NoCheck("first results that leave the dtypes open")
        function = guards.checked(self.function, check, packs=True)
        options = self.unchecked().options._replace(return_dtype=dtype)
        return CompileRequest(function, options, check)
