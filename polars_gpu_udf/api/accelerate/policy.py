"""When compiling pays: once the time spent or expected in the interpreter covers it."""

from __future__ import annotations

import threading
import time
from typing import Any

from polars_gpu_udf import config, counters
from polars_gpu_udf.api import engines, lists, specialise
from polars_gpu_udf.api.accelerate.calls import ROW_SECONDS, Call, Kernel
from polars_gpu_udf.api.accelerate.guards import NoCheck
from polars_gpu_udf.api.plan import Planner
from polars_gpu_udf.cache import kernels
from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.errors import CompileError, FallbackWarning, log
from polars_gpu_udf.execute.device import context
from polars_gpu_udf.execute.device.place import Place, host
from polars_gpu_udf.ir.program import Program

# The interpreter's seconds that pay for each step. Each is a few times what the step takes.
PLAN, TRANSLATE, START_GPU, COMPILE, FIRST_COMPILE = 0.0003, 0.03, 0.8, 0.3, 1.2

_running: set[Call] = set()


class _QuietPlanner(Planner):
    """The report tells what `map` would warn of."""

    def warn_once(self, message: str, category: Any = FallbackWarning, **details: Any) -> None:
        log.info("%s", message)


def translate(call: Call, kernel: Kernel, settings: Settings, *, gpu: bool = False) -> Program:
    function, options = kernel.function, kernel.options
    passing, _ = lists.choose(function, call.inputs, options.lists or "auto")
    return specialise.specialise(
        function, call.inputs, options.return_dtype, options, passing, settings, gpu=gpu
    )[0]


def describe(problem: Exception) -> list[str]:
    if isinstance(problem, CompileError) and problem.blockers:
        return [f"{blocker}; {blocker.hint}" for blocker in problem.blockers]
    if isinstance(problem, NoCheck):
        return [f"Polars has rules of its own for {problem}"]
    return [f"compiled, it raised where Polars does not: {type(problem).__name__}: {problem}"]


def _price_of_compiling() -> float:
    spent = counters.totals("compiles", "compile_seconds")
    if not spent["compiles"]:
        return FIRST_COMPILE
    return max(COMPILE, min(FIRST_COMPILE, 2 * float(spent["compile_seconds"] / spent["compiles"])))


class Account:
    """One function, with one set of dtypes, at one call site."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._rate: float | None = None  # Polars' seconds for a row
        self._owed = 0.0  # its seconds here, since compiled code last disappointed
        self._patience = 1  # it doubles with each disappointment
        self._looked = 0.0  # what was owed when the caches were last searched in vain
        self._engine: Engine | None = None  # the one whose kernel is ready
        self.obstacles: list[str] = []  # why it will stay with Polars

    def run(self, call: Call) -> tuple[Any, str]:
        """The result, and the engine that gave it."""
        settings = config.current()
        if self.obstacles or settings.engine == "python":
            return call.interpreted(), "python"
        if self._rate is None:
            self._rate = call.probe()
        expected = (self._rate or ROW_SECONDS) * call.rows
        self._owed += expected  # at once, so that batches which run side by side all count
        if expected >= PLAN and (self._engine or self._may_look(call)):
            if call.return_dtype is None:
                call.probe()  # here, what the function raises is the call's own error
            try:
                if (outcome := self._compiled(call, settings, expected)) is not None:
                    return outcome
            except Exception as problem:
                result = self._interpreted(call)  # if this raises too, the data was at fault
                self.obstacles = describe(problem)
                log.info("a call stays with Polars: %s", self.obstacles[0])
                return result, "python"
        return self._interpreted(call), "python"

    def _may_look(self, call: Call) -> bool:
        seen = self._patience == 1 and specialise.was_translated(call.function)
        enough = 0.0 if seen else TRANSLATE * self._patience
        return self._owed >= max(enough, 1.5 * self._looked)

    def _interpreted(self, call: Call) -> Any:
        start, alone = time.perf_counter(), not _running
        _running.add(call)
        try:
            result = call.interpreted()
        finally:
            _running.discard(call)
        # Beside other threads, the clock would also count the wait for the GIL.
        if alone and not _running and call.rows:
            seconds = time.perf_counter() - start
            self._owed += seconds - (self._rate or ROW_SECONDS) * call.rows
            if seconds >= PLAN:
                self._rate = seconds / call.rows
        return result

    def _compiled(self, call: Call, settings: Settings, expected: float) -> tuple[Any, str] | None:
        with self._lock:
            kernel = call.kernel(lambda: translate(call, call.unchecked(), settings).output.dtype)
            was_ready = self._engine is not None
            engine = self._engine = self._engine or self._affordable(call, kernel, settings)
            if engine is None:
                self._looked = self._owed
                return None
        specialise.note_translated(call.function)
        before, start = counters.totals("rows_gpu"), time.perf_counter()
        options = kernel.options._replace(engine=engine)
        result = call.compiled(_QuietPlanner(kernel.function, options))
        seconds, after = time.perf_counter() - start, counters.totals("rows_gpu")
        if was_ready and seconds > 2 * expected + TRANSLATE * self._patience:
            self._engine, self._owed, self._looked = None, 0.0, 0.0  # as when it compiled again
            self._patience *= 2
        return result, "gpu" if after != before else "cpu"

    def _affordable(self, call: Call, kernel: Kernel, settings: Settings) -> Engine | None:
        """The engine to use, if what is owed covers what remains to be done for it."""

        def is_ready(place: Place) -> bool:
            program = translate(call, kernel, settings, gpu=place.engine == "gpu")
            return kernels.is_cached(program, place.target, settings)

        engine, owed = settings.engine, self._owed / self._patience
        if owed >= _price_of_compiling():
            translate(call, kernel, settings, gpu=engine == "gpu")  # a refusal starts no GPU
            return engine
        started: list[Place] = [] if engine == "cpu" else [*context.living()]
        if engine != "cpu" and not started and owed >= START_GPU:
            translate(call, kernel, settings, gpu=engine == "gpu")
            started = [engines.choose_place(engine, settings)]
        for place in started + ([] if engine == "gpu" else [host()]):
            if is_ready(place):
                return "gpu" if place.engine == "gpu" else "cpu"
        return None
