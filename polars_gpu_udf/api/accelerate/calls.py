"""One call of a Polars method: by Polars itself, in part to time it, or compiled."""

from __future__ import annotations

import abc
import contextlib
import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.api.accelerate import guards
from polars_gpu_udf.api.options import Options, parse_dtype
from polars_gpu_udf.execute.interpreter import internals
from polars_gpu_udf.ir import dtypes

if TYPE_CHECKING:
    from polars_gpu_udf.api.plan import Planner

_PROBE_ROWS, _MANY_ROWS = 16, 500
ROW_SECONDS = 100e-9  # what Polars spends on a row, beside the function
_SETTLED = {int, float, str, bool}  # the first such result fixes the dtype


@dataclass(frozen=True)
class Kernel:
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
        self._results: list[Any] = []

    @abc.abstractmethod
    def by_polars(self, function: Any, rows: slice | None, dtype: Any) -> Any:
        """Polars' own method, on some rows or on all."""

    @abc.abstractmethod
    def unchecked(self) -> Kernel:
        """The function as it is, to find what its code returns or why it does not compile."""

    @abc.abstractmethod
    def kernel(self, from_code: Callable[[], Any]) -> Kernel:
        """After `probe`. `from_code` gives the dtype of `unchecked`. Raises `NoCheck`."""

    @abc.abstractmethod
    def compiled(self, planner: Planner) -> Any:
        """The result, or any exception if Polars' own method must give it."""

    def without_data(self) -> Call:
        """As much as `unchecked` needs, for a report to keep."""
        empty = object.__new__(type(self))
        vars(empty).update({**vars(self), "_data": None, "_results": []})
        return empty

    def probe(self) -> float | None:
        """The seconds that a row takes, from the first few. Their results are kept."""
        if self._head or self.rows < _PROBE_ROWS:
            return None
        function, times = self.function, []

        def timed(value: Any) -> None:
            start = time.perf_counter()
            result = function(value)
            times.append(time.perf_counter() - start)
            self._results.append(copy.copy(result) if type(result) in (list, dict) else result)

        self._head = min(_PROBE_ROWS, self.rows // 8)
        self.by_polars(timed, slice(self._head), pl.Null())
        usual = sorted(times)[:-1]  # one may have met an import, or another thread
        return sum(usual) / len(usual) + ROW_SECONDS if usual else None

    def _replaying(self) -> Callable[[Any], Any]:
        function, waiting = self.function, self._results[::-1]
        return lambda value: waiting.pop() if waiting else function(value)

    def _of_head(self) -> Any:
        """What Polars makes of the probed rows alone, or None if it raises."""
        with contextlib.suppress(Exception):
            if any(result is not None for result in self._results):
                return self.by_polars(self._replaying(), slice(self._head), self.return_dtype)
        return None

    def interpreted(self) -> Any:
        if not self._results:
            return self.by_polars(self.function, None, self.return_dtype)
        classes = set(map(type, self._results)) - {type(None)}
        if self.rows >= _MANY_ROWS and len(classes) == 1 and classes <= _SETTLED:
            head = self._of_head()
            if head is not None:  # the other rows are spared the cost of the replay
                dtype = _dtype_of(head)
                return head.extend(self.by_polars(self.function, slice(self._head, None), dtype))
        return self.by_polars(self._replaying(), None, self.return_dtype)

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

    def by_polars(self, function: Any, rows: slice | None, dtype: Any) -> pl.Series:
        series = self._data if rows is None else self._data.slice(rows.start or 0, rows.stop)
        return internals.map_elements(series, function, dtype, self._skip_nulls)

    def unchecked(self) -> Kernel:
        if type(self.inputs[0]) is pl.Array:
            raise guards.NoCheck("an Array column, whose values Polars passes in a private class")
        return Kernel(self.function, Options(None, self._skip_nulls, None, "raise", "series"))

    def kernel(self, from_code: Callable[[], Any]) -> Kernel:
        options, dtype = self.unchecked().options, self._dtype(from_code)
        function = guards.checked(self.function, guards.for_dtype(dtype))
        return Kernel(function, options._replace(return_dtype=dtype))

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

    def by_polars(self, function: Any, rows: slice | None, dtype: Any) -> Any:
        frame = self._data if rows is None else self._data.slice(rows.start or 0, rows.stop)
        return self._method(frame, function, dtype, inference_size=self._inference_size)

    def unchecked(self) -> Kernel:
        function = guards.checked(self.function, lambda result: None, packs=True)
        return Kernel(function, Options(None, False, None, "raise", "list"))

    def kernel(self, from_code: Callable[[], Any]) -> Kernel:
        if self.return_dtype is None:
            first = next((result for result in self._results if result is not None), None)
            self._gives_frame = isinstance(first, tuple)
        if not self._gives_frame:
            check = guards.for_dtype(dtype := self._dtype(from_code))
        elif (head := self._of_head()) is not None and self._inference_size >= self._head:
            check, dtype = guards.for_row(head.dtypes), pl.Struct(head.schema)
        else:
            raise guards.NoCheck("first results that leave the dtypes open")
        function = guards.checked(self.function, check, packs=True)
        return Kernel(function, self.unchecked().options._replace(return_dtype=dtype))

    def compiled(self, planner: Planner) -> pl.DataFrame:
        columns = [pl.nth(index) for index in range(self._data.width)]
        result = self._data.select(pl.pipe_with_dtype(columns, planner)).to_series()
        result = self._with_a_dtype(result)
        return result.struct.unnest() if self._gives_frame else result.to_frame("map")
