"""One call of a Polars method: by Polars itself, in part to time it, or compiled."""

from __future__ import annotations

import abc
import contextlib
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.acceleration import guards
from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.execute.interpreter import snapshots
from polars_gpu_udf.planning.options import Options, parse_dtype

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.runners import Runner

PROBE_ROWS, _SPLIT_ROWS, _STAGE_ROWS = 16, 500, 4096  # the fewest for which each pays
ROW_SECONDS = 100e-9  # what Polars spends on a row, beside the function
_SETTLED = {int, float, str, bool}  # the first such result fixes the dtype


@dataclass(frozen=True)
class CompileRequest:
    """What to compile so that the results are Polars' own."""

    function: Any
    options: Options
    check: guards.Check | None = None  # the one that `function` makes of its results


def _dtype_of(result: Any) -> Any:
    return result.dtype if isinstance(result, pl.Series) else result.dtypes[0]


def joined(parts: list[Any]) -> Any:
    """In one chunk, as Polars leaves it, since a sum of floats depends on that."""
    return parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=True)


class Call(abc.ABC):
    """However it goes on after `probe`, the function's effects happen once for each row."""

    # Whether it can stop after any row and go on, compiled or not, and never repeats one
    is_resumable = False
    is_final = False  # it has raised what Polars would, so nothing may be tried in its place
    rerun = 0  # the rows that compiled code has left to Polars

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
    def compiled(self, planner: Runner) -> Any:
        """The result, or any exception if Polars' own method must give it.

        A resumable call may give None instead, if its kernel has gone stale on the way.
        """

    def identity(self) -> Hashable | None:
        """Equal for calls of one site that `kernel` treats alike whatever their rows, or None.

        It may go by the function's `id`, since whoever compares it keeps the function alive.
        """
        return None

    def go_on(self, count: int, runner: Runner | None = None) -> bool:
        """Do so many more rows, compiled if there is a runner. False if it cannot stop there."""
        return False

    def note_rerun(self, rows: int) -> None:
        """Groups may overlap, and so have more rows than the call."""
        self.rerun = min(self.rerun + rows, self.rows)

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
        self._interpret(self.rows // (64 if self.done <= PROBE_ROWS else 8))
        return True

    def _interpret(self, count: int) -> None:
        if self._splits():
            self._continue(count)
        else:
            self._record(count)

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
        return joined(self._parts)

    def _first(self) -> Any:
        return next((result for result in self._results if result is not None), None)

    def _dtype(self, from_code: Callable[[], Any]) -> Any:
        """The one that Polars would give a column whose values all pass that dtype's check."""
        if self.return_dtype is not None:
            return parse_dtype(self.return_dtype, "`return_dtype`")
        if (head := self._of_head()) is not None:
            dtype = _dtype_of(head)
        elif (dtype := from_code()).is_nested() or dtype.is_decimal():
            dtype = pl.Null()
        if not dtypes.is_complete(dtype):
            raise guards.NoCheck("first results that leave the dtype open")
        return dtype

    def _with_a_dtype(self, result: pl.Series) -> pl.Series:
        if self.return_dtype is None and result.null_count() == len(result):
            raise guards.NoCheck("results that are all None")
        return result
