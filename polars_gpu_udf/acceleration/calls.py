"""One call of a Polars method: by Polars itself, in part to time it, or compiled."""

from __future__ import annotations

import abc
import contextlib
import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration import guards
from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.execute.interpreter import snapshots
from polars_gpu_udf.planning.options import Options, parse_dtype
from polars_gpu_udf.polars_compat import resolvers
from polars_gpu_udf.polars_compat import series as cores

if TYPE_CHECKING:
    from polars_gpu_udf.planning.planner import Planner

PROBE_ROWS, _SPLIT_ROWS, _STAGE_ROWS = 16, 500, 4096  # the fewest for which each pays
ROW_SECONDS = 100e-9  # what Polars spends on a row, beside the function
_SETTLED = {int, float, str, bool}  # the first such result fixes the dtype


class MayHaveEffects(Exception):
    """These branches do not compile. A compiled call repeats rows, so it must have no effects."""


class Inexact(Exception):
    """These operations may differ in the last bits, so answers would depend on the frame's size."""


@dataclass(frozen=True)
class CompileRequest:
    """What to compile so that the results are Polars' own."""

    function: Any
    options: Options


def _dtype_of(result: Any) -> Any:
    return result.dtype if isinstance(result, pl.Series) else result.dtypes[0]


class Call(abc.ABC):
    """However it goes on after `probe`, the function's effects happen once for each row."""

    def __init__(self, function: Any, rows: int, inputs: list[Any], return_dtype: Any) -> None:
        self.function, self.rows, self.inputs = function, rows, inputs
        self.return_dtype = return_dtype
        self._head = 0  # the rows that `probe` took
        self._results: list[Any] = []  # theirs, but for skipped nulls
        self._parts: list[Any] = []  # Polars' results so far, once the first have fixed the dtype
        self.done = 0

    @abc.abstractmethod
    def by_polars(self, function: Any, rows: tuple[int, int] | None, dtype: Any) -> Any:
        """Polars' own method, on all rows, or on those with this offset and length."""

    @abc.abstractmethod
    def unchecked(self) -> CompileRequest:
        """The function as it is, to find what its code returns or why it does not compile."""

    @abc.abstractmethod
    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        """After `probe`. `from_code` gives the dtype of `unchecked`. Raises `NoCheck`."""

    @abc.abstractmethod
    def compiled(self, planner: Planner) -> Any:
        """The result, or any exception if Polars' own method must give it."""

    def without_data(self) -> Call:
        """As much as `unchecked` needs, for a report to keep."""
        empty = object.__new__(type(self))
        vars(empty).update({**vars(self), "_data": None, "_results": [], "_parts": []})
        return empty

    def probe(self) -> float | None:
        """The seconds that a row takes, from the first few."""
        if self._head or self.rows < PROBE_ROWS:
            return None
        usual = sorted(self._record(min(PROBE_ROWS, self.rows // 8)))[:-1]  # one may be unlucky
        return sum(usual) / len(usual) + ROW_SECONDS if usual else None

    def _record(self, count: int) -> list[float]:
        """Call the function for some more rows, keep the results, and give the times."""
        function, times = self.function, []

        def timed(value: Any) -> None:
            start = time.perf_counter()
            result = function(value)
            times.append(time.perf_counter() - start)
            self._results.append(
                result if self.return_dtype == pl.Object else snapshots.snapshot(result)
            )

        self.by_polars(timed, (self._head, count), pl.Null())
        self.done = self._head = self._head + count
        return times

    def advance(self) -> bool:
        """Take a large call a stage further if it can be, since its first rows may be cheap."""
        if self.rows < _STAGE_ROWS or 2 * self.done > self.rows:
            return False
        count = self.rows // (64 if self.done <= PROBE_ROWS else 8)
        if self._splits():
            self._continue(count)
        else:
            self._record(count)
        return True

    def _splits(self) -> bool:
        """Whether Polars gives the same for the rows in parts, which spares them the replay."""
        classes = set(map(type, self._results)) - {type(None)}
        is_given = self.return_dtype is not None
        settled = (
            self.return_dtype != pl.Object
            if is_given
            else len(classes) == 1 and classes <= _SETTLED
        )
        settled &= self.rows >= _SPLIT_ROWS
        if settled and not self._parts and (head := self._of_head()) is not None:
            self._parts.append(head)
        return bool(self._parts)

    def _continue(self, count: int) -> None:
        dtype = _dtype_of(self._parts[0])
        self._parts.append(self.by_polars(self.function, (self.done, count), dtype))
        self.done += count

    def _replaying(self) -> Callable[[Any], Any]:
        function, waiting = self.function, self._results[::-1]
        return lambda value: waiting.pop() if waiting else function(value)

    def _of_head(self) -> Any:
        """What Polars makes of the probed rows alone, or None if it raises."""
        with contextlib.suppress(Exception):
            if any(result is not None for result in self._results):
                return self.by_polars(self._replaying(), (0, self._head), self.return_dtype)
        return None

    def interpreted(self) -> Any:
        if not self._splits():
            function, self.done = self._replaying() if self._results else self.function, self.rows
            return self.by_polars(function, None, self.return_dtype)
        self._continue(self.rows - self.done)
        return functools.reduce(lambda whole, part: whole.extend(part), self._parts)

    def _first(self) -> Any:
        return next((result for result in self._results if result is not None), None)

    def _dtype(self, from_code: Callable[[], Any]) -> Any:
        """The one that Polars would give a column whose values all pass that dtype's check."""
        if self.return_dtype is not None:
            return parse_dtype(self.return_dtype, "`return_dtype`")
        if (head := self._of_head()) is not None:
            dtype = _dtype_of(head)
        elif (dtype := from_code()).is_nested():
            dtype = pl.Null()
        if not dtypes.is_complete(dtype):
            raise guards.NoCheck("first results that leave the dtype open")
        return dtype

    def _with_a_dtype(self, result: pl.Series) -> pl.Series:
        if self.return_dtype is None and result.null_count() == len(result):
            raise guards.NoCheck("results that are all None")
        return result


class Elements(Call):
    """`map_elements`, on a Series or on one batch of an expression."""

    def __init__(self, series: pl.Series, function: Any, dtype: Any, skip_nulls: bool) -> None:
        super().__init__(function, len(series), [series.dtype], dtype)
        self._data, self._skip_nulls = series, skip_nulls

    def by_polars(self, function: Any, rows: tuple[int, int] | None, dtype: Any) -> pl.Series:
        series = self._data if rows is None else self._data.slice(*rows)
        return cores.map_elements(series, function, dtype, self._skip_nulls)

    def unchecked(self) -> CompileRequest:
        if type(self.inputs[0]) is pl.Array:
            raise guards.NoCheck("an Array column, whose values Polars passes in a private class")
        return CompileRequest(
            self.function, Options(None, self._skip_nulls, None, "raise", "series")
        )

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        options, dtype = self.unchecked().options, self._dtype(from_code)
        function = guards.checked(self.function, guards.for_result(dtype, self._first()))
        return CompileRequest(function, options._replace(return_dtype=dtype))

    def compiled(self, planner: Planner) -> pl.Series:
        return self._with_a_dtype(planner.on_series(self._data))


class Rows(Call):
    """`map_rows`. `method` is Polars' own."""

    def __init__(
        self, method: Any, frame: pl.DataFrame, function: Any, dtype: Any, inference_size: int
    ) -> None:
        super().__init__(function, frame.height, frame.dtypes, dtype)
        self._method, self._data, self._inference_size = method, frame, inference_size
        self._gives_frame = False

    def by_polars(self, function: Any, rows: tuple[int, int] | None, dtype: Any) -> Any:
        frame = self._data if rows is None else self._data.slice(*rows)
        return self._method(frame, function, dtype, inference_size=self._inference_size)

    def unchecked(self) -> CompileRequest:
        function = guards.checked(self.function, lambda result: None, packs=True)
        return CompileRequest(function, Options(None, False, None, "raise", "list"))

    def kernel(self, from_code: Callable[[], Any]) -> CompileRequest:
        self._gives_frame = self.return_dtype is None and isinstance(self._first(), tuple)
        if not self._gives_frame:
            check = guards.for_dtype(dtype := self._dtype(from_code))
        elif (head := self._of_head()) is not None and self._inference_size >= self._head:
            check, dtype = guards.for_row(head.dtypes), pl.Struct(head.schema)
        else:
            raise guards.NoCheck("first results that leave the dtypes open")
        function = guards.checked(self.function, check, packs=True)
        return CompileRequest(function, self.unchecked().options._replace(return_dtype=dtype))

    def compiled(self, planner: Planner) -> pl.DataFrame:
        columns = [pl.nth(index) for index in range(self._data.width)]
        result = self._data.select(resolvers.with_dtypes(columns, planner)).to_series()
        result = self._with_a_dtype(result)
        return result.struct.unnest() if self._gives_frame else result.to_frame("map")
