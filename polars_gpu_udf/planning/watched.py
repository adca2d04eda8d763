"""Running a kernel whose flagged rows might change what it has read.

The kernel takes all rows, and then the interpreter takes the flagged ones in order. The results
stand up to the first of those that changes something.
"""

from __future__ import annotations

import enum
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.errors import GpuUdfError
from polars_gpu_udf.execute.interpreter import values
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.guards.coverage import Tracer
    from polars_gpu_udf.compiler.guards.watch import Watch

Columns = Sequence[pl.Series]

_FREE_SECONDS = 0.005  # for checking tables, beyond as much as the flagged rows themselves take
_FEW_FLAGGED, _MOST_AT_ONCE = 32, 50_000
_TOO_MANY = 0.03  # the share of flagged rows at which another translation may be worth its time


class Ending(enum.Enum):
    DONE = enum.auto()
    STALE = enum.auto()  # a row has changed what the kernel read
    OUTGROWN = enum.auto()  # a new translation would flag fewer rows
    MOSTLY_INTERPRETED = enum.auto()


class Outlook(NamedTuple):
    patience: int  # the flagged rows after which a kernel may give way to another, or 0 for never
    rows_left: int  # in the query, as far as is known
    tracer: Tracer | None  # if the translation is guided


class Loop(Protocol):
    """What runs the flagged rows: our `Interpreter`, or Polars' own method."""

    @property
    def name(self) -> str: ...

    @property
    def dtype(self) -> Any:
        """None if the results decide it."""

    def around(self, wrap: Callable[[Any], Any]) -> Loop: ...

    def __call__(self, batch: Columns, /) -> pl.Series: ...

    def joined(self, batch: Columns, parts: list[pl.Series], /) -> pl.Series: ...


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

    def __init__(self, job: Job, watch: Watch, interpreter: Loop) -> None:
        self.program, self.watch, self._interpreter = job.program, watch, interpreter
        self._flagged = flagged = list[pl.Series]()
        storage = values.storage_dtype(job.program.output.dtype)

        def note(batch: list[pl.Series], rows: pl.Series) -> pl.Series:
            flagged.append(rows)
            return pl.Series(dtype=storage).clear(len(rows))

        if job.program.interpreted:
            job.interpret, job.is_quiet = note, True
        self._run = routes.directly(job)
        self._rows_seen = self._flagged_seen = self._reruns = 0

    def run(self, columns: Columns, outlook: Outlook) -> tuple[pl.Series, Ending]:
        """The results for the first rows, or for all, and why it stops there."""
        self._flagged.clear()
        compiled = self._run(columns)
        self._rows_seen += len(compiled)
        if not self._flagged:
            return compiled, Ending.DONE
        flagged = pl.concat(self._flagged).sort()
        self._flagged_seen += len(flagged)
        reruns, ending, answers = Reruns(self.watch), Ending.DONE, list[pl.Series]()
        count = max((outlook.patience or _FEW_FLAGGED) - self._reruns, 1)
        while reruns.calls < len(flagged) and not reruns.is_stale and ending is Ending.DONE:
            rows = flagged.slice(reruns.calls, count)
            answers.append(self._rerun(_gathered(columns, rows), reruns, outlook))
            later = max(outlook.rows_left - len(compiled), 0) * self._share()
            ending = self._verdict(len(flagged) - reruns.calls + later, outlook)
            count = min(self._reruns, _MOST_AT_ONCE)
        reruns.check()
        ending = Ending.STALE if reruns.is_stale else ending
        if reruns.is_stale or reruns.calls < len(flagged):
            flagged = flagged[: reruns.calls]
            compiled = compiled[: flagged[-1] + 1]
        if reruns.is_in_doubt:
            self._confirm(columns, compiled, flagged[reruns.checked :])
        return self._merged(columns, compiled, flagged, answers), ending

    def _share(self) -> float:
        return self._flagged_seen / self._rows_seen

    def _rerun(self, columns: Columns, reruns: Reruns, outlook: Outlook) -> pl.Series:
        interpreter, before = self._interpreter, reruns.calls
        if outlook.tracer and self._reruns < outlook.patience and self._share() > _TOO_MANY:
            interpreter = interpreter.around(outlook.tracer.around)
        results = interpreter.around(reruns.around)(columns)
        made = reruns.calls - before
        self._reruns += made
        counters.add(None, interpreter.name, rows_python=made - len(results))
        return results[:made]

    def _verdict(self, to_come: float, outlook: Outlook) -> Ending:
        """Whether to go on, with so many flagged rows still expected."""
        if self._reruns < outlook.patience or to_come < _FEW_FLAGGED or self._share() < _TOO_MANY:
            return Ending.DONE
        tracer = outlook.tracer
        if outlook.patience and (self.watch.has_grown() or (tracer and tracer.has_news())):
            return Ending.OUTGROWN
        if outlook.patience and self.watch.forget_growth():
            return Ending.OUTGROWN
        is_most = self._share() > 0.5 and self._flagged_seen > 3 * _FEW_FLAGGED
        return Ending.MOSTLY_INTERPRETED if is_most else Ending.DONE

    def _merged(
        self, columns: Columns, compiled: pl.Series, flagged: pl.Series, answers: list[pl.Series]
    ) -> pl.Series:
        if self._interpreter.dtype is None and not compiled.count():  # its dtype is only a guess
            compiled = pl.Series(compiled.name).clear(len(compiled))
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
                f"a row of `{self._interpreter.name}` has changed a table on which the "
                'results of later rows depend. Run it with engine="python"'
            )
