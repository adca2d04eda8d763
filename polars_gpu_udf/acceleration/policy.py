"""When compiling pays, and what a call does until its kernel is ready."""

from __future__ import annotations

import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

from polars_gpu_udf import config, counters
from polars_gpu_udf.acceleration import clock, obstacles
from polars_gpu_udf.acceleration.accounts import Account, everyone
from polars_gpu_udf.acceleration.calls import Call
from polars_gpu_udf.acceleration.prospects import Allowance, Guide, Prospects, lines_in_packages
from polars_gpu_udf.compiler.refusals import Overdue
from polars_gpu_udf.compiler.stand_ins import replacements
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import log
from polars_gpu_udf.execute import signals
from polars_gpu_udf.planning import seen

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.runners import Runner
    from polars_gpu_udf.cache.background import Build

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
_LEAST_PATIENCE = 2.5  # the seconds that any site may spend on translating
_STAGE = 0.02  # the seconds between two glances at a build
_MOST_LOSS = 0.1  # the seconds by which compiled calls may be slower, before they stop
_SLOW_ROW = 10e-6  # the seconds in which a row may run through a large package
_MANY_LINES, _LINE = 200, 0.01  # of a large one that rows run, and the translating that each brings
_BLIND_ROWS = 10_000  # from which a call that cannot be timed asks how it went before

# Rows that only fill the time until a build ends wait for this, and so leave it the GIL.
_translating = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_translating._at_fork_reinit)  # type: ignore[attr-defined]


class Tally:
    """One call's compiled rows by engine, and its time in the compiler or waiting for it."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.compiling = clock.Span()
        self.start = 0.0  # the thread's time when its present compiled step began


class SitePolicy:
    """One function, with one set of dtypes, at one call site."""

    def __init__(self) -> None:
        self.builds: list[Build] = []
        self._start()

    def _start(self) -> None:
        self._replacements = replacements.changes  # with others, it is another function
        self._account, self._guide = Account(), Guide()
        self._loss = 0.0  # by which compiled calls have been slower
        self._looked_at = 0.0  # the account's seconds at the last look, or 0 after an obstacle
        self._next_look = 0.0  # after an obstacle, by the seconds that the account has spent
        self._lines: int | None = None  # of packages, that a few rows have run
        self.prospects: Prospects | None = None

    def run(self, call: Call, tally: Tally) -> Any:
        if self._replacements != replacements.changes:
            self._start()
        settings, account = config.current(), self._account
        if settings.engine == "python":
            return call.interpreted()
        if account.rate is None or (account.expected(call.rows) >= _STAGE and not self._kept(call)):
            rate = call.probe()
            account.rate = account.rate or rate
        result = self._run(call, settings, tally)
        if account.has_recalled and account.has_news() and self._pays():
            account.note(call, settings)
        return result

    def _run(self, call: Call, settings: Settings, tally: Tally) -> Any:
        account, counted = self._account, 0.0
        least = PLAN if call.identity() is None else PLAN / 3
        while True:
            self._recall(call, settings)
            # It counts at once, so that batches which run side by side all count.
            counted += account.count(account.expected(call.rows) - counted)
            if counted >= least and (runner := self._runner(call, settings, tally)):
                if (result := self._compiled(call, runner, tally)) is not None:
                    return result
            elif not self._goes_on(call, tally):
                break
        result = account.timed(call, call.interpreted)
        account.count(account.expected(call.rows) - counted)
        self._recall(call, settings)
        return result

    def release(self) -> None:
        """Its block has ended, though a report may keep it."""
        if self.prospects is not None:
            self.prospects = Prospects(obstacles=self.prospects.obstacles)

    # What the account pays for

    def _recall(self, call: Call, settings: Settings) -> None:
        if settings.cache and not (account := self._account).has_recalled:
            is_blind = account.rate is None and call.rows >= _BLIND_ROWS
            if is_blind or account.seconds + account.expected(call.rows) >= RECALL:
                account.recall(call, settings)

    def _pays(self) -> bool:
        """Whether the site is worth translating, and so building."""
        seconds = self._account.seconds
        is_affordable = everyone.wasted + _TRANSLATING <= _SHARE * everyone.seconds + everyone.saved
        if seconds >= (TRANSLATE if is_affordable else FIRST_TRANSLATE):
            return True
        # The first look imports the runner.
        is_started = everyone.seconds >= 2 * TRANSLATE or f"{__package__}.compiled" in sys.modules
        return self._account.earlier is not None and seconds >= RECALL and is_started

    def _patience(self) -> float:
        """For a translation. Since that is kept, it may take as long as it saves a later run."""
        account = self._account
        is_large = (lines := self._lines or 0) >= _MANY_LINES
        if is_large and account.seconds / 4 < lines * _LINE:
            return 0.0  # and its build would take longer still
        earlier = account.earlier.seconds if account.earlier else 0
        seconds = max(_LEAST_PATIENCE, account.seconds / (2 if is_large else 4), earlier)
        left = seconds - account.wasted
        return left if left > 2 * account.overdue else 0.0

    # Finding a runner

    def _kept(self, call: Call) -> Runner | None:
        """The last call's, if it serves this one too and nothing better is in sight."""
        found = self.prospects
        if found is None or found.identity is None or found.identity != call.identity():
            return None
        may_be_better = found.has_news() or self._account.seconds > 2 * self._looked_at
        return None if may_be_better else found.runner

    def _may_look(self, call: Call) -> bool:
        account = self._account
        if (found := self.prospects) is None:
            return self._pays() or seen.is_known(call.function)
        if found.runner or self._guide.has_news:
            return True
        if found.pending or self._guide.wants_rows:
            return found.has_news()
        # What an obstacle rests on may change, as when a package sets itself up on first use.
        is_due = account.spent >= self._next_look and account.seconds >= self._looked_at
        return is_due and self._pays() and account.wasted <= _SHARE * account.seconds

    def _runner(self, call: Call, settings: Settings, tally: Tally) -> Runner | None:
        tally.start = start = time.thread_time()
        if (runner := self._kept(call)) is not None and runner.holds(settings):
            return runner
        if not self._may_look(call):
            return None
        if not call.done:
            call.probe()
        if self._lines is None and call.is_resumable and self._account.expected(1) >= _SLOW_ROW:
            self._lines = lines_in_packages(call)
        with tally.compiling, _translating:
            if not self._may_look(call):  # another thread has just looked
                return None
            had_runner = self.prospects is not None and self.prospects.runner is not None
            runner = self._look(call, settings).runner
        if not had_runner or runner is None:
            tally.start = time.thread_time()
            self._account.waste(tally.start - start)
        return runner

    @signals.never_caught()
    def _look(self, call: Call, settings: Settings) -> Prospects:
        from polars_gpu_udf.acceleration import compiled

        before, account = self.prospects, self._account
        allowance = Allowance(
            account.seconds,
            translating=self._patience(),
            builds=self._pays(),
            in_background=COMPILE > _START_WORKER,
            starts_gpu=account.seconds >= START_GPU,
            waits_from=FIRST_COMPILE,
            changes_bits=before is None or bool(before.runner and before.runner.is_on_gpu),
        )
        self._guide.has_news = False
        try:
            found = compiled.Search(call, settings, allowance, self._guide, self.builds).run()
        except Overdue:
            account.overdue = max(account.overdue, allowance.translating)
            return self._give_up((before and list(before.obstacles)) or [obstacles.OVERDUE])
        except Exception as problem:
            self._guide.consider(problem, call)
            return self._give_up(obstacles.describe(problem))
        self.prospects = found
        self._looked_at = account.seconds * (1 if found.runner or found.pending else 1.5)
        return found

    def _give_up(self, reasons: list[str]) -> Prospects:
        """For now, since another look costs little if nothing has changed."""
        if self.prospects is None or self.prospects.obstacles != reasons:
            log.info("a call stays with Polars: %s", reasons[0])
        self._next_look, self._looked_at = 2 * self._account.spent + _STAGE / 4, 0.0
        self.prospects = Prospects(obstacles=reasons)
        return self.prospects

    # Running

    def _goes_on(self, call: Call, tally: Tally) -> bool:
        """Without a runner. False if Polars had better do all the rest at once."""
        found, account = self.prospects or Prospects(), self._account
        if found.pending:
            return self._meanwhile(call, found, tally)
        if self._guide.wants_rows:
            return self._guide.trace(call)
        if found.obstacles and not self._looked_at:
            count = int((self._next_look - account.spent) / account.expected(1)) + 1
            is_early = 0 < count <= call.rows // 8 - call.done
            return is_early and account.timed(call, lambda: call.go_on(count))
        # The first rows may be cheaper than the rest, by chance too.
        count = max(3 * call.done, call.rows // 64, 1)
        if (
            account.expected(call.rows) >= _STAGE
            and 4 * call.done < call.rows
            and call.is_resumable
        ):
            return account.timed(call, lambda: call.go_on(count))
        return account.timed(call, call.advance)

    def _meanwhile(self, call: Call, found: Prospects, tally: Tally) -> bool:
        from polars_gpu_udf.acceleration import compiled

        account = self._account
        left, count = account.expected(call.rows - call.done), int(_STAGE / account.expected(1)) + 1
        if left < (PLAN if found.must_wait else _STAGE):
            return False
        with tally.compiling, _translating:
            is_in_the_way = left >= 10 * COMPILE and compiled.has_no_spare_core()
        if not (found.must_wait or is_in_the_way):
            if account.timed(call, lambda: call.go_on(count)):
                return True
            if left < COMPILE:
                return False
        with tally.compiling:
            if found.must_wait:
                return found.pending[-1].wait()
            return found.pending[0].wait(_STAGE if is_in_the_way else left) or is_in_the_way

    @signals.never_caught()
    def _compiled(self, call: Call, runner: Runner, tally: Tally) -> Any:
        """The call's result, or None after a stage of it."""
        account, done, rerun = self._account, call.done, call.rerun
        on_gpu = runner.is_on_gpu and counters.totals("rows_gpu")
        # A better kernel may come: the GPU's, or one for what the first reruns have set up.
        may_improve = bool(self.prospects and self.prospects.pending)
        may_improve |= not runner.is_pure and 16 * done < call.rows
        in_stages = may_improve and account.expected(call.rows) >= COMPILE
        try:
            is_stage = in_stages and call.go_on(call.rows // 32 + 1, runner)
            result = None if is_stage else call.compiled(runner)
        except Exception as problem:
            if call.is_final:
                raise
            account.waste(time.thread_time() - tally.start)
            result = call.interpreted()  # if this raises too, the data was at fault
            self._give_up(obstacles.describe(problem))
            return result
        if result is not None and (runner.starts_over or not call.is_resumable):
            done, tally.rows = 0, {}
        rows = (call.done if result is None else call.rows) - done
        # "auto" chooses as it runs.
        engine = "gpu" if on_gpu and counters.totals("rows_gpu") != on_gpu else "cpu"
        tally.rows[engine] = tally.rows.get(engine, 0) + rows - (call.rerun - rerun)
        self._judge(runner, time.thread_time() - tally.start, account.expected(rows))
        return result

    def _judge(self, runner: Runner, took: float, expected: float) -> None:
        """Its first run includes loading it. One that ends for a better kernel says nothing."""
        if runner.is_outgrown and self._patience():
            self._account.waste(took)
            return
        self._loss = max(self._loss + took * runner.has_run - expected, 0.0)
        runner.has_run = True
        everyone.saved += max(expected - took, 0.0)
        if self._loss > _MOST_LOSS + _SHARE * expected:
            self._account.waste(self._loss)
            self._loss = 0.0
            self._give_up([obstacles.NO_FASTER])
        elif runner.is_of_little_use:
            self._guide.ask_for_rows()
            self._give_up(obstacles.of_branches(runner.program.interpreted))
