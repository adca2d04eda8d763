"""Running a function whose packages may set themselves up as its rows run.

The first rows run in the interpreter, and translation comes after them. When the kernel goes stale,
or leaves many rows that another would not, the function is translated again, a few times at most.
If the whole of it does not compile, a *guided* translation takes only the lines that rows have run.
"""

from __future__ import annotations

import threading
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.compiler.guards import coverage
from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.compiler.refusals import Blocker, Reason
from polars_gpu_udf.errors import ResultError
from polars_gpu_udf.execute.device.devices import Device
from polars_gpu_udf.execute.interpreter.calls import Interpreter, row_count
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import plans, watched
from polars_gpu_udf.planning.plans import DoesNotCompile, Plan
from polars_gpu_udf.planning.watched import Columns, Ending, sliced

if TYPE_CHECKING:
    from polars_gpu_udf.planning.preparation import Preparation

_MANY_ROWS = 500  # with fewer, one translation is all that it tries
_MOST_KERNELS, _MOST_STALE, _MOST_REFUSALS = 10, 5, 3  # in one query
_MOST_RESTLESS = 2  # queries in which a function keeps going stale, before it gets no more kernels

_settled: weakref.WeakSet[Program] = weakref.WeakSet()  # those that were made after some rows
_Mark = tuple[Blocker, ...]  # what does not compile tells a function from query to query
_guided: set[_Mark] = set()  # those that a guided translation has served
_restless: Counter[_Mark] = Counter()


def is_settled(plan: Plan) -> bool:
    return plan.program in _settled


def _stage_rows(total: int) -> int:
    """How many the interpreter takes before the next translation."""
    return max(min(total // 100, 200), min(total // 16, 8), 1)


def _mark_of(outcome: Plan | DoesNotCompile) -> _Mark:
    return outcome.program.interpreted if isinstance(outcome, Plan) else tuple(outcome.blockers)


def _contradicts(found: Any, program: Program) -> bool:
    """Whether real results are of another sort than those of the branches that compile."""
    try:
        dtypes.common([found or pl.Null(), program.output.dtype])
    except ResultError:
        return dtypes.is_complete(found)
    return False


class FirstUse(Interpreter):
    """An interpreter that gives way to a kernel. `first` is what planning found."""

    def __init__(
        self, preparation: Preparation, plain: Interpreter, first: Plan | DoesNotCompile
    ) -> None:
        super().__init__(
            plain.callee, plain.dtype, plain.activity, exact=plain.exact, warn=plain.warn
        )
        self._preparation, self._plain, self._lock = preparation, plain, threading.RLock()
        self._mark = _mark_of(first)
        self._plan: Plan | None = None  # the latest
        # Planning's own, by whether it is for a GPU, if no rows need come before it
        is_ready = isinstance(first, Plan) and is_settled(first)
        self._ready: dict[bool, Any] = {preparation.is_for_gpu: first} if is_ready else {}
        self._refusal = first if isinstance(first, DoesNotCompile) else None
        self._kernel: watched.Kernel | None = None
        self._tracer = coverage.Tracer() if self._mark in _guided else None
        self._is_due = bool(self._tracer or self._ready)
        is_too_large = self._refusal and self._refusal.blockers[0].reason is Reason.TOO_LARGE
        if is_too_large and coverage.can_trace():  # finding that out again would take as long
            self._tracer = coverage.Tracer()
        self._is_over = False
        self._had_few_rows = False  # it is over only until more come
        self._kernels = self._stale = self._refusals = 0
        self._arrived: list[int] = []  # the sizes of the batches that wait for their turn
        self._rows = self._done = 0
        self._found: Any = None  # the dtype of the first results

    def __call__(self, batch: Sequence[pl.Series], *, return_dtype: Any = None) -> pl.Series:
        columns, parts, done = batch[: len(self.callee.inputs)], list[pl.Series](), 0
        total = row_count(columns)
        self._arrived.append(total)
        with self._lock, self._preparation.request.replacements.in_force():
            self._begin()
            while done < total and not self._is_over:
                parts.append(self._stage(sliced(columns, done, total)))
                done, self._done = done + len(parts[-1]), self._done + len(parts[-1])
            if self._refusal is not None and not self._is_over and self._is_due:
                self._look(is_last=True)
            self._done += total - done
        if done < total or not parts:
            parts.append(self._plain(sliced(columns, done, total)))
        return self._plain.joined(columns, parts)

    def _known_rows(self) -> int:
        while self._arrived:
            self._rows += self._arrived.pop()
        return self._rows

    def _has_many_rows(self) -> bool:
        """Polars may cut even a small frame into a batch for each of its threads."""
        batches = 1 if self._preparation.has_columns else min(pl.thread_pool_size(), 16)
        return self._known_rows() * batches >= _MANY_ROWS

    def _begin(self) -> None:
        if self._had_few_rows and self._has_many_rows():
            self._had_few_rows = self._is_over = False
        if self._kernel is not None and not self._is_over and not self._kernel.watch.still_holds():
            self._kernel.watch.note_growth()
            self._kernel, self._is_due = None, True
            self._went_stale()
        if self._is_over or self._kernel is not None:
            return
        if self._refusal and not (self._refusal.may_pass or self._has_many_rows()):
            self._give_up(self._refusal)
        elif _restless[self._mark] >= _MOST_RESTLESS:
            self._give_up_on_changes()

    def _stage(self, columns: Columns) -> pl.Series:
        """The results for at least the first row."""
        if self._kernel is None and self._is_due:
            self._look(is_last=not self._has_many_rows() and self._found is not None)
        rows = _stage_rows(self._known_rows())
        if self._kernel is not None:
            return self._compiled(self._kernel, columns, rows)
        nulls = self.callee.skip_nulls and max(x.is_not_null().arg_max() or 0 for x in columns)
        count = nulls + rows * max(self._refusals, 1)
        around = self._tracer.around if self._tracer and not self._is_over else None
        results = self._plain.around(around)(sliced(columns, 0, count))
        if self._found is None or results.count():
            self._found = results.dtype
        self._is_due = True
        return results

    # Translating

    def _look(self, *, is_last: bool) -> None:
        self._is_due = False
        if self._tracer is not None:
            self._tracer.publish()
        try:
            job = self._preparation.job_by(self._job_for)
        except DoesNotCompile as refusal:
            self._refusals += 1
            if self._refusal is None or refusal.blockers[0].reason is not Reason.NOT_REACHED:
                self._refusal = refusal
            if is_last or self._refusals >= _MOST_REFUSALS:
                self._give_up(self._refusal)
            elif self._tracer is None and coverage.can_trace():
                self._tracer, self._mark = coverage.Tracer(), _mark_of(refusal)
            return
        self._refusal, self._kernels = None, self._kernels + 1
        if job is None:
            self._is_over = True
            return
        assert self._plan is not None
        _settled.add(job.program)
        if self._tracer is not None:
            _guided.add(self._mark)
        if watch := plans.watch_over(self._plan, self._preparation.request):
            self._kernel = watched.Kernel(job, watch, self._plain)
        else:  # something has changed since, or differs on this thread
            self._is_due = True
            self._went_stale()

    def _job_for(self, device: Device) -> Job:
        preparation, gpu = self._preparation, device.engine == "gpu"
        request = replace(preparation.request, guided=self._tracer is not None)
        plan = self._ready.pop(gpu, None)
        if plan is None or request.guided:
            plan = plans.plan_call(request, gpu=gpu, guess=lambda: self.dtype or self._found)
        if self.dtype not in (None, plan.program.output.dtype):  # the query has its schema
            plan = plans.plan_assuming(request, self.dtype, gpu=gpu)
        elif self.dtype is None and _contradicts(self._found, plan.program):
            plan = plans.plan_assuming(request, self._found, gpu=gpu)
        self._plan = plan
        return preparation.job_of(plan, device)

    # Running

    def _compiled(self, kernel: watched.Kernel, columns: Columns, patience: int) -> pl.Series:
        may_improve = self._kernels < _MOST_KERNELS and self._has_many_rows()
        outlook = watched.Outlook(
            patience * may_improve, self._known_rows() - self._done, self._tracer
        )
        try:
            results, ending = kernel.run(columns, outlook)
        except ResultError:
            if self.dtype is not None or kernel.program.interpreted:
                raise
            self._is_over = True  # the results decide the dtype, and no row has had any effect
            return self._plain(columns)
        if ending is not Ending.DONE:
            kernel.watch.note_growth()
            self._kernel = None
            self._is_due = ending is not Ending.STALE
        if ending is Ending.STALE:
            self._went_stale()
        elif ending is Ending.MOSTLY_INTERPRETED:
            if may_improve and self._tracer is None and coverage.can_trace():
                self._tracer, self._is_due = coverage.Tracer(), False
                self._mark = kernel.program.interpreted
            else:
                self._give_up_on_most_rows(kernel.program.interpreted[0])
        return results

    def _went_stale(self) -> None:
        self._stale += 1
        if self._stale >= _MOST_STALE:
            _restless[self._mark] += bool(self._mark)
            self._give_up_on_changes()
        elif not self._has_many_rows():
            self._is_over = self._had_few_rows = True

    def _give_up_on_most_rows(self, likeliest: Blocker) -> None:
        if likeliest.reason is Reason.NOT_REACHED:  # so it is no reason at all
            self._give_up("for most rows, since they keep needing what compiled code lacks")
        else:
            self._give_up(f"for most rows, since {likeliest}", [likeliest])

    def _give_up_on_changes(self) -> None:
        self._give_up("since its rows keep changing something that it reads")

    def _give_up(self, why: DoesNotCompile | str, blockers: Sequence[Any] = ()) -> None:
        """If the engine does not allow it, every batch raises."""
        _guided.discard(self._mark)
        if isinstance(why, DoesNotCompile):
            self._preparation.report(why)
        else:
            message = f"`{self.callee.name}` runs in the interpreter {why}"
            self._preparation.warn_once(message, blockers=blockers)
        self._is_over, self._had_few_rows = True, not self._has_many_rows()
