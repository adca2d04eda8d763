"""Planning one call of `map` once its input dtypes are known: the engine, the dtype, the runner."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf import config, counters
from polars_gpu_udf.api import engines, routes
from polars_gpu_udf.api.options import Options
from polars_gpu_udf.api.specialise import DoesNotCompile, only_raises, specialise
from polars_gpu_udf.config import Engine
from polars_gpu_udf.errors import FallbackWarning, ResultError, log, warn
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.device.builders import BuildersContext
from polars_gpu_udf.execute.device.devices import Device
from polars_gpu_udf.execute.interpreter import failures, inference
from polars_gpu_udf.execute.interpreter.callee import Callee
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.frontend import changes
from polars_gpu_udf.ir import dtypes
from polars_gpu_udf.ir.program import Program
from polars_gpu_udf.polars_compat import resolvers

_ENGINE_NAMES = {"gpu": "on the GPU", "cpu": "on the CPU", "python": "in the interpreter"}
_baselines: list[None] = []


@contextlib.contextmanager
def baseline() -> Iterator[None]:
    """For benchmarks: plan every call for the interpreter, even one that names its engine."""
    _baselines.append(None)
    try:
        with config.Config(engine="python"):
            yield
    finally:
        _baselines.pop()


class Planner:
    """The resolver that Polars calls each time it plans a query. It holds no device state."""

    def __init__(
        self, function: Any, options: Options, describe: Callable[..., str] | None = None
    ) -> None:
        self.describe = describe  # see `Callee`
        self.function, self.options, self.name = function, options, failures.name_of(function)
        self._warned: set[str] = set()
        self.context = BuildersContext()

    def warn_once(self, message: str, category: Any = FallbackWarning, **details: Any) -> None:
        if message not in self._warned:
            self._warned.add(message)
            try:
                warn(category(message, **details))
            except Warning:  # warnings are errors, so the next query must fail too
                self._warned.discard(message)
                raise

    def __call__(self, resolved: Sequence[tuple[pl.Expr, Any]]) -> pl.Expr:
        given, dtype = self.options.split(resolved)
        inputs = [_settled(expr, dtype) for expr, dtype in given]
        args = [expr for expr, _ in inputs]
        plan = Plan(self, inputs, dtype)
        if resolvers.purpose() is resolvers.Purpose.SCHEMA:
            return resolvers.for_each_batch([x for x, _ in resolved], self, plan.dtype())
        with self.context.lent():
            work = plan.make()
        if isinstance(work, Job) and not work.program.interpreted:
            with counters.timing(None, "translate_seconds", self.name):
                return routes.compiled(self, args, work)
        has = routes.Effects.STATE if changes.has_state(self.function) else routes.Effects.POSSIBLE
        return routes.through_python(self, args, work, routes.Effects.NONE if plan.is_pure else has)

    def on_series(self, series: pl.Series) -> pl.Series:
        """With the data at hand, no query need ask for a plan, and no dtype need be guessed."""
        inputs = [(series.name, series.dtype)]
        if self.options.names_columns:  # it can only be the Series' own
            both = resolvers.with_dtypes([pl.nth(0), *self.options.extra_inputs()], self)
            return series.to_frame().select(both).to_series()
        plan = Plan(
            self, inputs, self.options.split(inputs)[1], results_decide=True, on_series=True
        )
        if not isinstance(work := plan.make(series), Interpreter):
            try:
                return routes.on_series(work, series).alias(series.name)
            except ResultError as error:
                if (instead := plan.in_place_of(work, error)) is None:
                    raise
            work = instead
        result = work([series])
        if plan.expected is not None and type(result.dtype) is pl.Null:
            result = result.cast(plan.expected)
        return result.alias(series.name)


def _settled(expr: pl.Expr, dtype: Any) -> tuple[pl.Expr, Any]:
    """Polars leaves a literal's width open until it is cast. An integer's is that of `int`."""
    if not dtype.is_numeric() or expr.meta.is_column():
        return expr, dtype
    if type(dtype) is pl.Int32 and expr.meta.is_literal():
        dtype = pl.Int64()
    return expr.cast(dtype), dtype


class Plan:
    """One planning. `given` is the caller's return dtype, or None."""

    def __init__(
        self,
        planner: Planner,
        inputs: Sequence[tuple[pl.Expr | str, Any]],
        given: Any,
        *,
        results_decide: bool = False,
        on_series: bool = False,
    ) -> None:
        self._planner, self._inputs, self._given = planner, inputs, given
        self._dtypes = [dtype for _, dtype in inputs]
        self._results_decide, self._on_series = results_decide, on_series
        self._settings = config.current()
        self.is_pure = False  # it is known to compile whole
        self.expected: Any = None  # the dtype that the code shows, though it does not compile
        self._assumed: Any = None  # the dtype that is tried, where only the data can tell it
        self._instead: Callable[[], Interpreter] | None = None  # if some result does not fit that

    def dtype(self) -> Any:
        """The result's, with no GPU started and no kernel built."""
        if self._given is not None:
            return self._given
        work = self.make(builds=False)
        assert isinstance(work, Interpreter)
        return work.dtype

    def make(self, data: pl.Series | None = None, *, builds: bool = True) -> Job | Interpreter:
        planner, settings = self._planner, self._settings
        engine: Engine = "python" if _baselines else planner.options.engine or settings.engine
        token = counters.planning.set(planner.name)
        try:
            if engine != "python" and builds:
                return engines.first_job(engine, settings, self._job_for)
            if self._given is not None:
                return self._interpreter(self._given, "python")
            # The dtype must not depend on the engine.
            program, _ = self._specialise(gpu=engine in ("auto", "gpu"))
            return self._interpreter(program.output.dtype, "python")
        except DoesNotCompile as refusal:
            if refusal.needs_dtype and engine != "python" and self._assume_dtype(data):
                self._instead = functools.partial(self._fall_back, refusal, engine)
                return self.make(builds=builds)
            return self._fall_back(refusal, engine)
        finally:
            counters.planning.reset(token)

    def in_place_of(self, job: Job, error: ResultError) -> Interpreter | None:
        """For a Series with results that the code did not show, such as a parsed time zone."""
        if self._instead is not None:
            return self._instead()
        is_auto = (self._planner.options.engine or self._settings.engine) == "auto"
        has_moments = any(node.dtype == pl.Datetime for node in job.program.output.walk())
        if self._given is not None or job.program.interpreted or not (is_auto and has_moments):
            return None
        self._planner.warn_once(f"{error}. Without one, it runs in the interpreter")
        return self._interpreter(None, "python")

    def _assume_dtype(self, data: pl.Series | None) -> bool:
        """Take the annotation's dtype, or on a Series that of a few results, if there is one."""
        if self._instead is not None:
            return False
        if not self._results_decide:
            self._assumed = inference.annotated(self._planner.function)
        elif data is not None:
            self._assumed = pl.String()  # any will do, to learn whether a row may run twice
            try:
                is_pure = not self._specialise(gpu=False)[0].interpreted
            except DoesNotCompile:
                is_pure = False
            first = data.is_not_null().arg_max() or 0
            sample = data.head(first + min(4 + len(data) // 100, 1000))
            self._assumed = self._interpreter(None, "python")([sample]).dtype if is_pure else None
        return self._assumed is not None and dtypes.is_complete(self._assumed)

    def _specialise(self, *, gpu: bool) -> tuple[Program, tuple[int, ...]]:
        function, options = self._planner.function, self._planner.options
        assumed = self._assumed is not None
        details = self._assumed if assumed else self._given, options, self._settings
        program, parameters = specialise(function, self._dtypes, *details, gpu=gpu, assumed=assumed)
        self.is_pure = not program.interpreted
        if (error := program.always_raises) is not None:
            self._warn_of_nulls(error)
        return program, parameters

    def _warn_of_nulls(self, error: str) -> None:
        planner = self._planner
        if planner.options.on_error == "null":
            message = f'{only_raises(planner.function, error)}. With on_error="null", all is null'
            planner.warn_once(message, UserWarning)

    def _job_for(self, device: Device) -> Job:
        program, parameters = self._specialise(gpu=device.engine == "gpu")
        interpreter = self._interpreter(program.output.dtype, device.engine)
        return Job(
            program, parameters, device, self._settings, interpreter, self._planner.warn_once
        )

    def _callee(self) -> Callee:
        planner, options = self._planner, self._planner.options
        return Callee(
            function=planner.function,
            name=planner.name,
            inputs=self._inputs,
            skip_nulls=options.skip_nulls,
            null_on_error=options.on_error == "null",
            as_series=options.as_series(self._settings),
            pass_name=options.pass_name,
            describe=planner.describe,
        )

    def _interpreter(self, dtype: Any, engine: str, callee: Callee | None = None) -> Interpreter:
        verb = "runs" if engine == "python" else "is compiled to run"
        log.debug("`%s` %s %s", self._planner.name, verb, _ENGINE_NAMES[engine])
        label = f"{self._planner.name} {_ENGINE_NAMES[engine]}"
        activity = Activity(
            label,
            progress=self._settings.progress,
            name=self._planner.name,
            on_series=self._on_series,
        )
        exact, warn = self._given is None, self._warn_of_nulls
        return Interpreter(callee or self._callee(), dtype, activity, exact=exact, warn=warn)

    def _fall_back(self, refusal: DoesNotCompile, engine: str) -> Interpreter:
        self.is_pure = False
        if engine in ("gpu", "cpu"):
            advice = '. Rewrite that, or use engine="auto" to run it in the interpreter'
            raise refusal.public(advice) from refusal.__cause__
        if engine == "auto":
            message = f"{refusal}. It runs in the interpreter, as with `map_elements`"
            self._planner.warn_once(message, blockers=refusal.blockers)
        callee, dtype, self.expected = self._callee(), self._given, refusal.dtype
        if dtype is None and not self._results_decide:
            known = [refusal.dtype, inference.annotated(callee.function)]
            dtype = known[0] if known[0] is not None else known[1]
            with contextlib.suppress(ResultError):
                dtype = dtype if None in known else dtypes.common(known)
            dtype = callee.trial_dtype() if dtype is None else dtype
        return self._interpreter(dtype, "python", callee)
