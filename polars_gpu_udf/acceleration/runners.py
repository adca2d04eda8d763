"""A kernel that is ready, and running a site's calls with it for as little as can be."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.acceleration.calls import CompileRequest
from polars_gpu_udf.cache import programs
from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.compiler.guards.coverage import Tracer
from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.errors import CompileError, FallbackWarning, log
from polars_gpu_udf.execute.device.devices import Device
from polars_gpu_udf.execute.interpreter import values
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.native import kernel_layouts
from polars_gpu_udf.planning import plans, routes, watched
from polars_gpu_udf.planning.planner import Planner
from polars_gpu_udf.planning.plans import Plan, Request, plan_call
from polars_gpu_udf.planning.preparation import Preparation

Rerun = Callable[[Sequence[pl.Series], pl.Series], pl.Series]  # of flagged rows and their numbers

# A job serves the next call too, if its own was brief. It ends well before it would show progress.
_BRIEF_SECONDS, _JOB_SECONDS = 0.01, 0.5
_PATIENCE = 200  # the flagged rows after which a watched kernel may give way to a better one


class _OpenJob(NamedTuple):
    job: Job
    run: Callable[[Sequence[pl.Series]], pl.Series]
    ends: float


@dataclass(frozen=True)
class _PolarsLoop:
    """A `watched.Loop` of Polars' own method. `run` takes rows and a function."""

    run: Callable[[Sequence[pl.Series], Any], pl.Series]
    function: Any
    name: str
    dtype: Any

    def around(self, wrap: Callable[[Any], Any]) -> _PolarsLoop:
        return replace(self, function=wrap(self.function))

    def __call__(self, columns: Sequence[pl.Series]) -> pl.Series:
        counters.add(None, self.name, rows_python=len(columns[0]))
        return self.run(columns, self.function)

    def joined(self, columns: Sequence[pl.Series], parts: list[pl.Series]) -> pl.Series:
        return pl.concat(parts)


def request_for(
    kernel: CompileRequest, dtypes: Sequence[Any], settings: Settings, *, guided: bool = False
) -> Request:
    options = kernel.options._replace(to_the_bit=True)
    return Request(kernel.function, dtypes, options.return_dtype, options, settings, guided=guided)


def plan(request: Request, *, gpu: bool) -> Plan:
    return plan_call(request, gpu=gpu, guess=lambda: None)


class Runner(Planner):
    """The planner of calls whose plan has just been made, or found to hold by `holds`."""

    def __init__(
        self,
        kernel: CompileRequest,
        request: Request,
        made: Plan,
        device: Device,
        tracer: Tracer | None,
    ):
        self.is_on_gpu = device.engine == "gpu"
        engine: Engine = request.settings.engine if self.is_on_gpu else "cpu"
        super().__init__(kernel.function, request.options._replace(engine=engine))
        self.check = kernel.check or (lambda result: None)
        self.program, self.dtype = made.program, made.program.output.dtype
        self.is_pure = not (made.program.interpreted or made.program.is_watched)
        # One value must not get two answers in one column, so Polars' first ones cannot stay.
        self.starts_over = self.is_on_gpu and self.is_pure and not is_exact(made)
        self.starts_over = self.starts_over and not changes.has_state(kernel.function)
        self.has_run = self.is_of_little_use = self.is_outgrown = False
        self._device, self._tracer = device, tracer
        self._request, self._plan = request, made
        self._storage = values.storage_dtype(self.dtype)
        self._idle: list[_OpenJob] = []

    def holds(self, settings: Settings) -> bool:
        """Whether all that the plan rests on is as it was."""
        if settings is not self._request.settings and settings != self._request.settings:
            return False
        return programs.holds(self.program, self._plan.parameters, self._request.function)

    def plan(self, request: Request, *, gpu: bool, guess: Callable[[], Any] | None) -> Plan:
        ours = self._request
        is_ours = request.function is ours.function and request.return_dtype == ours.return_dtype
        if is_ours and gpu == self.is_on_gpu and list(request.dtypes) == list(ours.dtypes):
            return self._plan
        return super().plan(request, gpu=gpu, guess=guess)

    def warn_once(self, message: str, category: Any = FallbackWarning, **details: Any) -> None:
        """The report tells what `map` would warn of."""
        log.info("%s", message)

    def run(self, columns: Sequence[pl.Series], rerun: Rerun) -> pl.Series:
        def interpret(batch: list[pl.Series], rows: pl.Series) -> pl.Series:
            counters.add(job.device.id, self.name, rows_python=len(rows))
            return rerun(batch, rows).cast(self._storage)

        start = time.perf_counter()
        opened = self._reused(start) or self._opened(start)
        (job := opened.job).interpret = interpret
        try:
            result = opened.run(columns)
        finally:
            job.interpret = None
        if time.perf_counter() - start < _BRIEF_SECONDS:
            self._idle.append(opened)
        return result

    def run_watched(
        self,
        columns: Sequence[pl.Series],
        function: Any,
        by_polars: Callable[[Sequence[pl.Series], Any], pl.Series],
    ) -> pl.Series:
        """The results up to the first flagged row that changes something which the kernel read."""
        if (watch := plans.watch_over(self._plan, self._request)) is None:
            return pl.Series(dtype=self.dtype)
        job = self._preparation().job_of(self._plan, self._device)
        loop = _PolarsLoop(by_polars, function, self.name, self.dtype)
        outlook = watched.Outlook(_PATIENCE, len(columns[0]), self._tracer)
        results, ending = watched.Kernel(job, watch, loop).run(columns, outlook)
        self.is_of_little_use = ending is watched.Ending.MOSTLY_INTERPRETED
        self.is_outgrown = ending is watched.Ending.OUTGROWN
        if ending is not watched.Ending.DONE:
            watch.note_growth()
        if self.is_outgrown and self._tracer is not None:
            self._tracer.publish()
        return results

    def _preparation(self) -> Preparation:
        inputs = [("", dtype) for dtype in self._request.dtypes]
        columns = [pl.Series(dtype=dtype) for _, dtype in inputs]  # to say that there is no query
        return Preparation(self, inputs, self._request.return_dtype, columns=columns)

    def _reused(self, now: float) -> _OpenJob | None:
        try:
            opened = self._idle.pop()
        except IndexError:
            return None
        return opened if now < opened.ends and opened.job.activity.is_undisturbed() else None

    def _opened(self, now: float) -> _OpenJob:
        job = self._preparation().work()
        if not isinstance(job, Job) or job.program.interpreted != self.program.interpreted:
            raise CompileError("its kernel could not be loaded")
        layout = kernel_layouts.for_program(job.program)
        if [*layout.input_dtypes, layout.result_dtype] != [*self._request.dtypes, self.dtype]:
            return _OpenJob(job, routes.directly(job), now + _JOB_SECONDS)
        # With nothing to cast, no call need ask for its dtypes, which for a Struct is slow.
        return _OpenJob(job, functools.partial(job.open().run, use=0), now + _JOB_SECONDS)

    def column_of(self, results: list[Any]) -> pl.Series:
        """Of results that have passed the check."""
        return values.to_series(results, self.dtype, exact=False)


def is_exact(made: Plan) -> bool:
    """Whether a GPU gives the interpreter's answers to the bit."""
    return kernel_layouts.is_exact(made.program) and not made.program.inexact
