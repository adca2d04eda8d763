"""When compiling pays, and what a call does until its kernel is ready."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from polars_gpu_udf import config, counters
from polars_gpu_udf.acceleration import clock, obstacles
from polars_gpu_udf.acceleration.accounts import Allowance, Prospects
from polars_gpu_udf.acceleration.calls import ROW_SECONDS, Call
from polars_gpu_udf.compiler.refusals import Overdue
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import log
from polars_gpu_udf.planning import seen

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.runners import Runner
    from polars_gpu_udf.cache.background import Build
    from polars_gpu_udf.cache.costs import Cost

# The interpreter's seconds that pay for each step
PLAN = 0.0003  # of one call; or a third of it, if calls can share their plan
FIRST_TRANSLATE = 0.3  # of a site, whatever the others take
TRANSLATE = 0.05  # of a site, in a program whose other sites can afford it
RECALL = 0.015  # of a site that paid in an earlier run, whose kernel is likely to be on disk
START_GPU = 0.8
FIRST_COMPILE = 1.2  # for a build that the query must wait for

# About what these take. A build that was quicker than a worker's start would need no worker.
COMPILE, _START_WORKER, _TRANSLATING = 0.5, 0.1, 0.15

_SHARE = 0.15  # of the interpreter's time, that may go to trying
_LEAST_PATIENCE = 2.5  # the seconds that any translation may take
_STAGE = 0.02  # the seconds between two glances at a build
_BLIND_ROWS = 10_000
_MOST_LOSS = 0.1  # the seconds by which compiled calls may be slower, before they stop


class _Shared:
    def __init__(self) -> None:
        self.seconds = self.wasted = 0.0  # the sums over all sites
        # Rows that only fill the time until a build ends wait for this, and leave it the GIL.
        self.translating = threading.RLock()


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.__init__)  # type: ignore[misc]


def forget_totals() -> None:
    _shared.seconds = _shared.wasted = 0.0


class Tally:
    """One call's compiled rows by engine, and its time in the compiler or waiting for it."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.compiling = clock.Span()
        self.start = 0.0  # the thread's time when its present compiled step began


class SitePolicy:
    """One function, with one set of dtypes, at one call site."""

    def __init__(self) -> None:
        self._rate: float | None = None  # Polars' seconds for a row
        self._timed_rows, self._timed_seconds = 0, 0.0  # in Polars, so far
        self._seconds = 0.0  # what all its calls would take there, those under way included
        self._wasted = 0.0  # on looking for a kernel
        self._loss = 0.0  # on running one
        self._looked_at = 0.0  # `_seconds` at the last look
        self._next_look = 0.0  # after an obstacle, in `_timed_seconds`
        self._overdue = 0.0  # the seconds after which a translation was stopped
        self._earlier: Cost | None = None  # in an earlier run
        self._has_recalled, self._noted = False, 0.0
        self.prospects: Prospects | None = None
        self.builds: list[Build] = []

    def run(self, call: Call, tally: Tally) -> Any:
        settings = config.current()
        if settings.engine == "python":
            return call.interpreted()
        result = self._run(call, settings, tally)
        if self._seconds > 2 * self._noted and settings.cache and self._pays():
            self._note(call, settings)
        return result

    def _run(self, call: Call, settings: Settings, tally: Tally) -> Any:
        least = PLAN if call.identity() is None else PLAN / 3
        if self._rate is None or (call.rows * self._rate >= _STAGE and not self._kept(call)):
            rate = call.probe()
            self._rate = self._rate or rate
        counted = 0.0
        while True:
            if not self._has_recalled:
                self._recall(call, settings)
            # It counts at once, so that batches which run side by side all count.
            counted += self._count(self._expected(call.rows) - counted)
            if counted >= least and (runner := self._runner(call, settings, tally)):
                if (result := self._compiled(call, runner, tally)) is not None:
                    return result
            elif not self._goes_on(call, tally):
                break
        result = self._timed(call, call.interpreted)
        self._count(self._expected(call.rows) - counted)
        return result

    def release(self) -> None:
        """Its block has ended, though a report may keep it."""
        if self.prospects is not None:
            self.prospects = Prospects(obstacles=self.prospects.obstacles)

    # The accounts

    def _expected(self, rows: int) -> float:
        return (self._rate or ROW_SECONDS) * rows

    def _count(self, seconds: float) -> float:
        self._seconds += seconds
        _shared.seconds += seconds
        return seconds

    def _waste(self, seconds: float) -> None:
        self._wasted += seconds
        _shared.wasted += seconds

    def _timed(self, call: Call, work: Callable[[], Any]) -> Any:
        """Learn the rate. The thread's own clock leaves out its waits for the GIL."""
        done, start, busy = call.done, time.perf_counter(), time.thread_time()
        result = work()
        if call.done > done:
            self._timed_rows += call.done - done
            busy = time.thread_time() - busy or 1e9  # it ticks coarsely on Windows
            self._timed_seconds += min(time.perf_counter() - start, busy)
            if self._timed_seconds >= PLAN:
                self._rate = self._timed_seconds / self._timed_rows
        return result

    def _pays(self) -> bool:
        """Whether the site is worth translating, and so building."""
        is_affordable = _shared.wasted + _TRANSLATING <= _SHARE * _shared.seconds
        if self._seconds >= (TRANSLATE if is_affordable else FIRST_TRANSLATE):
            return True
        # The first look imports the runner.
        is_started = _shared.seconds >= 2 * TRANSLATE or f"{__package__}.compiled" in sys.modules
        return self._earlier is not None and self._seconds >= RECALL and is_started

    def _recall(self, call: Call, settings: Settings) -> None:
        """A call that cannot be timed on a few rows has only this to go by."""
        is_blind = self._rate is None and call.rows >= _BLIND_ROWS
        if settings.cache and (is_blind or self._seconds + self._expected(call.rows) >= RECALL):
            from polars_gpu_udf.cache import costs

            self._has_recalled, self._earlier = True, costs.recall(call.function, settings)
            if self._earlier is not None:
                self._rate, self._overdue = self._rate or self._earlier.rate, self._earlier.overdue

    def _note(self, call: Call, settings: Settings) -> None:
        from polars_gpu_udf.cache import costs

        earlier, self._noted = self._earlier, self._seconds
        if (
            earlier is None
            or self._seconds > 1.5 * earlier.seconds
            or self._overdue != earlier.overdue
        ):
            seconds = max(self._seconds, earlier.seconds if earlier else 0)
            costs.note(
                call.function, costs.Cost(self._expected(1), seconds, self._overdue), settings
            )

    def _patience(self) -> float:
        """For a translation. One that is kept on disk may take as long as it saves a later run."""
        seconds = max(
            _LEAST_PATIENCE, self._seconds / 4, self._earlier.seconds if self._earlier else 0
        )
        return seconds if seconds >= 2 * self._overdue else 0.0

    # Finding a runner

    def _kept(self, call: Call) -> Runner | None:
        """The last call's, if it serves this one too and nothing better is in sight."""
        found = self.prospects
        if found is None or found.identity is None or found.identity != call.identity():
            return None
        return None if found.has_news() or self._seconds > 2 * self._looked_at else found.runner

    def _may_look(self, call: Call) -> bool:
        if (found := self.prospects) is None:
            return self._pays() or seen.is_known(call.function)
        if found.runner or found.pending:
            return found.runner is not None or found.has_news()
        # What an obstacle rests on may change, as when a package sets itself up on first use.
        is_due = self._timed_seconds >= self._next_look and self._seconds >= self._looked_at
        return is_due and self._pays() and self._wasted <= _SHARE * self._seconds

    def _runner(self, call: Call, settings: Settings, tally: Tally) -> Runner | None:
        tally.start = start = time.thread_time()
        if (runner := self._kept(call)) is not None and runner.holds(settings):
            return runner
        if not self._may_look(call):
            return None
        if not call.done:
            call.probe()
        with tally.compiling, _shared.translating:
            if not self._may_look(call):  # another thread has just looked
                return None
            had_runner = self.prospects is not None and self.prospects.runner is not None
            runner = self._look(call, settings).runner
        if not had_runner or runner is None:
            tally.start = time.thread_time()
            self._waste(tally.start - start)
        return runner

    def _look(self, call: Call, settings: Settings) -> Prospects:
        from polars_gpu_udf.acceleration import compiled

        before, seconds = self.prospects, self._seconds
        allowance = Allowance(
            seconds,
            translating=self._patience(),
            builds=self._pays(),
            in_background=COMPILE > _START_WORKER,
            starts_gpu=seconds >= START_GPU,
            waits_from=FIRST_COMPILE,
            changes_bits=before is None or bool(before.runner and before.runner.is_on_gpu),
        )
        try:
            found = compiled.Search(call, settings, allowance, self.builds).run()
        except Overdue:
            self._overdue, self._noted = max(self._overdue, allowance.translating), 0.0
            return self._give_up([obstacles.OVERDUE])
        except Exception as problem:
            return self._give_up(obstacles.describe(problem))
        self.prospects = found
        self._looked_at = seconds if found.runner or found.pending else 1.5 * seconds
        return found

    def _give_up(self, reasons: list[str]) -> Prospects:
        """For now, since another look costs little if nothing has changed."""
        if self.prospects is None or self.prospects.obstacles != reasons:
            log.info("a call stays with Polars: %s", reasons[0])
        self._next_look, self._looked_at = 2 * self._timed_seconds + _STAGE / 4, 0.0
        self.prospects = Prospects(obstacles=reasons)
        return self.prospects

    # Running

    def _goes_on(self, call: Call, tally: Tally) -> bool:
        """Without a runner. False if Polars had better do all the rest at once."""
        found, rate = self.prospects or Prospects(), self._rate or ROW_SECONDS
        if found.pending:
            return self._meanwhile(call, found, tally)
        if found.obstacles and not self._looked_at:
            count = int((self._next_look - self._timed_seconds) / rate) + 1
            is_early = 0 < count <= call.rows // 8 - call.done
            return is_early and bool(self._timed(call, lambda: call.go_on(count)))
        # The first rows may be cheaper than the rest, by chance too.
        count = max(3 * call.done, call.rows // 64, 1)
        if self._expected(call.rows) >= _STAGE and 4 * call.done < call.rows and call.is_resumable:
            return bool(self._timed(call, lambda: call.go_on(count)))
        return bool(self._timed(call, call.advance))

    def _meanwhile(self, call: Call, found: Prospects, tally: Tally) -> bool:
        from polars_gpu_udf.acceleration import compiled

        left, count = self._expected(call.rows - call.done), int(_STAGE / self._expected(1)) + 1
        if left < _STAGE and not found.must_wait:
            return False
        with tally.compiling, _shared.translating:
            is_in_the_way = left >= 10 * COMPILE and compiled.has_no_spare_core()
        if not (found.must_wait or is_in_the_way):
            if self._timed(call, lambda: call.go_on(count)):
                return True
            if left < COMPILE:
                return False
        with tally.compiling:
            if found.must_wait:
                return found.pending[-1].wait()
            if is_in_the_way:
                return found.pending[0].wait(_STAGE) or True
            return found.pending[0].wait(left)

    def _compiled(self, call: Call, runner: Runner, tally: Tally) -> Any:
        """The call's result, or None after a stage of it."""
        done, rerun, start = call.done, call.rerun, tally.start
        on_gpu = runner.is_on_gpu and counters.totals("rows_gpu")
        # A better kernel may come: the GPU's, or one for what the first reruns have set up.
        may_improve = bool(self.prospects and self.prospects.pending)
        may_improve |= not runner.is_pure and 16 * done < call.rows
        in_stages = may_improve and self._expected(call.rows) >= COMPILE
        try:
            if in_stages and call.go_on(call.rows // 32 + 1, runner):
                result, rows = None, call.done - done
            else:
                result = call.compiled(runner)
                is_whole = runner.starts_over or not call.is_resumable
                rows = call.rows - (0 if is_whole else done)
        except Exception as problem:
            if call.is_final:
                raise
            result = call.interpreted()  # if this raises too, the data was at fault
            self._waste(time.thread_time() - start)
            self._give_up(obstacles.describe(problem))
            return result
        # "auto" chooses as it runs.
        engine = "gpu" if on_gpu and counters.totals("rows_gpu") != on_gpu else "cpu"
        if runner.starts_over:
            tally.rows.clear()
        tally.rows[engine] = tally.rows.get(engine, 0) + rows - (call.rerun - rerun)
        took = time.thread_time() - start if runner.has_run else 0.0
        runner.has_run, self._loss = True, max(self._loss + took - self._expected(rows), 0.0)
        if self._loss > _MOST_LOSS + _SHARE * self._expected(rows):
            self._waste(self._loss)
            self._loss = 0.0
            self._give_up([obstacles.NO_FASTER])
        return result
