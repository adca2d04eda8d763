"""Running a kernel whose flagged rows might change what it has read.

The kernel takes all rows, and then the interpreter takes the flagged ones in order. The results
stand up to the first of those that changes something.
"""

from __future__ import annotations

import enum
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.errors import GpuUdfError
from polars_gpu_udf.execute.interpreter import values
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.guards.coverage import Tracer
    from polars_gpu_udf.compiler.guards.watch import Watch

Columns = Sequence[pl.Series]

_FREE_SECONDS = 0.005  # for checking tables, beyond as much as the flagged rows themselves take
_FEW_FLAGGED = 32


class Ending(enum.Enum):
    DONE = enum.auto()
    STALE = enum.auto()  # a row has changed what the kernel read
    OUTGROWN = enum.auto()  # a new translation would flag fewer rows
    MOSTLY_INTERPRETED = enum.auto()


def sliced(columns: Columns, start: int, stop: int) -> Columns:
    """Columns of one row stand for all rows."""
    if all(len(series) == 1 for series in columns):
        return [series[start:stop] for series in columns]
    return [series if len(series) == 1 else series[start:stop] for series in columns]


def _gathered(columns: Columns, rows: pl.Series) -> Columns:
    if all(len(series) == 1 for series in columns):
        return [series.gather(rows) for series in columns]
    return [series if len(series) == 1 else series.gather(rows) for series in columns]


class Reruns:
    """The calls for one batch's flagged rows. None follows one that changes something."""

    def __init__(self, watch: Watch) -> None:
        self._watch, self._credit = watch, _FREE_SECONDS
        self.calls = self.checked = 0  # all was well after the first `checked`
        self.is_stale = False
        self.is_in_doubt = False  # any call after those may have made the change

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*args: Any) -> Any:
            if self.is_stale:
                return None
            self._watch.begin()
            start = time.perf_counter()
            try:
                return function(*args)
            finally:
                self.calls += 1
                self._credit += time.perf_counter() - start
                if (has_changed := not self._watch.glance()) or self._credit > 0:
                    self.check()
                    self.is_in_doubt &= not has_changed

        return watched

    def check(self) -> None:
        if self.is_stale or self.checked == self.calls:
            return
        start = time.perf_counter()
        if self._watch.holds():
            self.checked = self.calls
        else:
            self.is_stale, self.is_in_doubt = True, self.calls > self.checked + 1
        self._credit -= 4 * (time.perf_counter() - start)


class Kernel:
    """`interpreter` gives the flagged rows' results, in the dtype that the query needs."""

    def __init__(self, job: Job, watch: Watch, interpreter: Interpreter) -> None:
        self.program, self.watch, self._interpreter = job.program, watch, interpreter
        self._flagged = flagged = list[pl.Series]()
        storage = values.storage_dtype(job.program.output.dtype)

        def note(batch: list[pl.Series], rows: pl.Series) -> pl.Series:
            flagged.append(rows)
            return pl.Series(dtype=storage).clear(len(rows))

        if job.program.interpreted:
            job.interpret, job.is_quiet = note, True
        self._run = routes.directly(job)

    def holds(self) -> bool:
        return self.watch.holds()

    def run(
        self, columns: Columns, patience: int, tracer: Tracer | None
    ) -> tuple[pl.Series, Ending]:
        """The results for the first rows, or for all, and why it stops there.

        With `patience` it may stop after that many flagged rows, if many more are to come.
        """
        self._flagged.clear()
        compiled = self._run(columns)
        if not self._flagged:
            return compiled, Ending.DONE
        flagged = pl.concat(self._flagged).sort()
        reruns, answers = Reruns(self.watch), list[pl.Series]()
        ending = self._rerun(columns, flagged, len(compiled), reruns, answers, patience, tracer)
        reruns.check()
        ending = Ending.STALE if reruns.is_stale else ending
        if ending is not Ending.DONE:
            flagged = flagged[: reruns.calls]
            compiled = compiled[: flagged[-1] + 1]
        if reruns.is_in_doubt:
            self._confirm(columns, compiled, flagged[reruns.checked :])
        return self._merged(columns, compiled, flagged, answers), ending

    def _rerun(
        self,
        columns: Columns,
        flagged: pl.Series,
        total: int,
        reruns: Reruns,
        answers: list[pl.Series],
        patience: int,
        tracer: Tracer | None,
    ) -> Ending:
        many, count = max(total // 25, _FEW_FLAGGED), patience or _FEW_FLAGGED
        while (done := reruns.calls) < len(flagged) and not reruns.is_stale:
            if done and (left := len(flagged) - done) > many:
                if patience and (self.watch.has_grown() or (tracer and tracer.has_news())):
                    return Ending.OUTGROWN
                if left > max(total // 2, 3 * _FEW_FLAGGED):
                    return Ending.MOSTLY_INTERPRETED
            interpreter = self._interpreter
            if tracer and patience and not done and len(flagged) > many:
                interpreter = interpreter.around(tracer.around)
            rows = flagged.slice(done, count)
            results = interpreter.around(reruns.around)(_gathered(columns, rows))
            answers.append(results[: reruns.calls - done])
            counters.add(None, interpreter.callee.name, rows_python=len(answers[-1]) - len(rows))
            count = min(2 * count, 50_000)
        return Ending.DONE

    def _merged(
        self, columns: Columns, compiled: pl.Series, flagged: pl.Series, answers: list[pl.Series]
    ) -> pl.Series:
        order = pl.int_range(len(compiled), eager=True)
        order.scatter(flagged, pl.int_range(len(flagged), eager=True) + len(compiled))
        return self._interpreter.joined(columns, [compiled, *answers]).gather(order)

    def _confirm(self, columns: Columns, compiled: pl.Series, suspects: pl.Series) -> None:
        """One of these rows has changed a table, so the compiled rows among them must not care."""
        between = pl.int_range(suspects[0], suspects[-1], eager=True)
        between = between.filter(~between.is_in(suspects.cast(pl.Int64).implode()))
        if len(between) and not self._interpreter(_gathered(columns, between)).equals(
            compiled.gather(between)
        ):
            raise GpuUdfError(
                f"a row of `{self._interpreter.callee.name}` has changed a table on which the "
                'results of later rows depend. Run it with engine="python"'
            )
