"""When compiling pays: once the time spent or expected in the interpreter covers it."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from polars_gpu_udf import config, counters
from polars_gpu_udf.acceleration.calls import ROW_SECONDS, Call, Inexact, MayHaveEffects
from polars_gpu_udf.acceleration.guards import NoCheck
from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.errors import CompileError, log
from polars_gpu_udf.planning import seen

# The interpreter's seconds that pay for each step. Each is a few times what the step takes.
PLAN, TRANSLATE, COMPILE = 0.0003, 0.03, 0.3
FIRST_TRANSLATE, START_GPU, FIRST_COMPILE = 0.4, 0.8, 1.2  # these import and start things


def describe(problem: Exception) -> list[str]:
    if isinstance(problem, CompileError) and problem.blockers:
        return [f"{blocker}; {blocker.hint}" for blocker in problem.blockers]
    if isinstance(problem, MayHaveEffects):
        return [f"{why}; `gpu_udf.map` would compile the rest" for why in problem.args]
    if isinstance(problem, Inexact):
        return [
            f"{what} may differ in its last bits; `gpu_udf.map` would compile it"
            for what in problem.args
        ]
    if isinstance(problem, NoCheck):
        return [f"Polars has rules of its own for {problem}"]
    return [f"compiled, it raised where Polars does not: {type(problem).__name__}: {problem}"]


def _price_of_compiling() -> float:
    spent = counters.totals("compiles", "compile_seconds")
    if not spent["compiles"]:
        return FIRST_COMPILE
    return max(COMPILE, min(FIRST_COMPILE, 2 * float(spent["compile_seconds"] / spent["compiles"])))


class SitePolicy:
    """One function, with one set of dtypes, at one call site."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._rate: float | None = None  # Polars' seconds for a row
        self._interpreted_seconds = 0.0  # its seconds here, since compiled code last disappointed
        self._patience = 1  # it doubles with each disappointment
        self._looked = 0.0  # what those were when the caches were last searched in vain
        self._engine: Engine | None = None  # the one whose kernel is ready
        self.obstacles: list[str] = []  # why it will stay with Polars

    def run(self, call: Call) -> tuple[Any, str]:
        """The result, and the engine that gave it."""
        settings = config.current()
        if self.obstacles or settings.engine == "python":
            return call.interpreted(), "python"
        if self._rate is None or call.rows * self._rate >= PLAN:
            rate = call.probe()
            self._rate = self._rate or rate
        expected = 0.0
        while True:
            # It counts at once, so that batches which run side by side all count.
            expected, before = (self._rate or ROW_SECONDS) * call.rows, expected
            self._interpreted_seconds += expected - before
            if expected >= PLAN and (self._engine or self._may_look(call)):
                try:
                    if (outcome := self._compiled(call, settings, expected)) is not None:
                        return outcome
                except Exception as problem:
                    result = call.interpreted()  # if this raises too, the data was at fault
                    self.obstacles = describe(problem)
                    log.info("a call stays with Polars: %s", self.obstacles[0])
                    return result, "python"
            if not self._timed(call, call.advance):
                break
        result = self._timed(call, call.interpreted)
        self._interpreted_seconds += (self._rate or ROW_SECONDS) * call.rows - expected
        return result, "python"

    def _timed(self, call: Call, work: Callable[[], Any]) -> Any:
        """Learn the rate. The thread's own clock leaves out its waits for the GIL."""
        done, start, busy = call.done, time.perf_counter(), time.thread_time()
        result = work()
        seconds = min(time.perf_counter() - start, time.thread_time() - busy or 1e9)
        if seconds >= PLAN and call.done > done:
            self._rate = seconds / (call.done - done)
        return result

    def _may_look(self, call: Call) -> bool:
        enough = (
            TRANSLATE if "polars_gpu_udf.compiler.translation" in sys.modules else FIRST_TRANSLATE
        )
        if self._patience == 1 and seen.was_translated(call.function):
            enough = 0.0
        return self._interpreted_seconds >= max(enough * self._patience, 1.5 * self._looked)

    def _compiled(self, call: Call, settings: Settings, expected: float) -> tuple[Any, str] | None:
        from polars_gpu_udf.acceleration import compiled

        with self._lock:
            kernel, was_ready = compiled.kernel_for(call, settings), self._engine is not None
            # Each time, since what it reads may have changed; and before any GPU is started.
            compiled.translate(call, kernel, settings, gpu=settings.engine == "gpu")
            if not was_ready:
                if (spent := self._interpreted_seconds / self._patience) >= _price_of_compiling():
                    self._engine = settings.engine
                else:
                    may = spent >= START_GPU
                    self._engine = compiled.ready_engine(call, kernel, settings, may_start_gpu=may)
            if (engine := self._engine) is None:
                self._looked = self._interpreted_seconds
                return None
        seen.note(call.function)
        start = time.perf_counter()
        outcome = compiled.run(call, kernel, engine)
        if was_ready and time.perf_counter() - start > 2 * expected + TRANSLATE * self._patience:
            self._engine = None  # as when it compiled again
            self._interpreted_seconds = self._looked = 0.0
            self._patience *= 2
        return outcome
