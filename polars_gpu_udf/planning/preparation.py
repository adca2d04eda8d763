"""From a plan to what runs it: a job with its kernel loaded, or the interpreter."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf import config, counters
from polars_gpu_udf.compiler.ir import dtypes
from polars_gpu_udf.compiler.ir.program import Failure
from polars_gpu_udf.compiler.stand_ins.replacements import Carried
from polars_gpu_udf.config import Engine
from polars_gpu_udf.errors import CompileError, FallbackWarning, ResultError, log, warn
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.device.builders import BuildersContext
from polars_gpu_udf.execute.device.devices import Device
from polars_gpu_udf.execute.interpreter import failures, inference
from polars_gpu_udf.execute.interpreter.callee import Callee
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import engines, first_use, plans
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.planning.plans import DoesNotCompile, Plan, Request, only_raises, plan_call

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


class _MustBeWatched(Exception):
    """The plan is not one for Polars to run as it is."""


class UserCall:
    """A function and its options, as one call of `map` gave them. It outlives its queries."""

    def __init__(
        self, function: Any, options: Options, describe: Callable[..., str] | None = None
    ) -> None:
        self.function, self.options, self.name = function, options, failures.name_of(function)
        self.describe = describe  # see `Callee`
        self.context, self.replacements = BuildersContext(), Carried()
        self._warned: set[str] = set()

    def in_place_of(self, function: Any, options: Options) -> UserCall:
        """A call that does this one's work among other things."""
        call = copy.copy(self)
        call.function, call.options, call.name = function, options, failures.name_of(function)
        return call

    def plan(self, request: Request, *, gpu: bool, guess: Callable[[], Any] | None) -> Plan:
        return plan_call(request, gpu=gpu, guess=guess)

    def warn_once(self, message: str, category: Any = FallbackWarning, **details: Any) -> None:
        if message not in self._warned:
            self._warned.add(message)
            try:
                warn(category(message, **details))
            except Warning:  # warnings are errors, so the next query must fail too
                self._warned.discard(message)
                raise


class Preparation:
    """One query's. `given` is the caller's return dtype, or None."""

    def __init__(
        self,
        call: UserCall,
        inputs: Sequence[tuple[pl.Expr | str, Any]],
        given: Any,
        *,
        results_decide: bool = False,
        columns: Sequence[pl.Series] = (),
        sets_up: bool = False,
    ) -> None:
        """With `results_decide` no dtype is needed ahead of them. `columns` are the whole input.

        With `sets_up`, rows will go through any interpreter that it gives, so a kernel may follow.
        """
        self._sets_up, self.warn_once = sets_up, call.warn_once
        self._call, self._inputs, self._given = call, inputs, given
        self._results_decide, self._columns = results_decide or bool(columns), columns
        settings = self._settings = config.current()
        self.engine: Engine = "python" if _baselines else call.options.engine or settings.engine
        input_dtypes = [dtype for _, dtype in inputs]
        self.request = Request(
            call.function, input_dtypes, given, call.options, settings, call.replacements
        )
        self._plan: Plan | None = None
        self.is_for_gpu = False  # whether the latest plan is
        self.expected: Any = None  # the dtype that the code shows, though it does not compile

    @property
    def has_columns(self) -> bool:
        """Whether all the rows come in one batch."""
        return bool(self._columns)

    @property
    def is_pure(self) -> bool:
        """Whether the function has been seen to compile whole."""
        program = self._plan.program if self._plan else None
        return program is not None and not (program.interpreted or program.is_watched)

    def dtype(self) -> Any:
        """The result's, with no GPU started and no kernel built."""
        if self._given is not None:
            return self._given
        work = self.work(builds=False)
        assert isinstance(work, Interpreter)
        return work.dtype

    def work(self, *, builds: bool = True) -> Job | Interpreter:
        engine, token = self.engine, counters.planning.set(self._call.name)
        try:
            if engine != "python" and builds:
                with self._call.context.lent():
                    return engines.first_job(engine, self._settings, self._job_for)
            if self._given is not None:
                return self._interpreter(self._given, "python")
            # The dtype must not depend on the engine.
            plan = self._planned(gpu=engine in ("auto", "gpu"))
            return self._interpreter(self._dtype_of(plan), "python")
        except _MustBeWatched:
            assert self._plan is not None
            if not self._sets_up:
                return self._fall_back(plans.unwatched(self._call.function, self._plan.program))
            decides = self._results_decide and self._given is None
            self.expected = self._plan.program.output.dtype
            plain = self._interpreter(None if decides else self._dtype_of(self._plan), "python")
            return first_use.FirstUse(self, plain, self._plan)
        except DoesNotCompile as refusal:
            return self._fall_back(refusal)
        except CompileError as error:
            self._report_failed_build(error)
            assert self._plan is not None
            return self._interpreter(self._plan.program.output.dtype, "python")
        finally:
            counters.planning.reset(token)

    def job_by(self, job_for: Callable[[Device], Job]) -> Job | None:
        """For a query that is under way. None leaves it to the interpreter."""
        token = counters.planning.set(self._call.name)
        try:
            with self._call.context.lent():
                return engines.first_job(self.engine, self._settings, job_for)
        except DoesNotCompile:
            raise
        except CompileError as error:
            self._report_failed_build(error)
            return None
        finally:
            counters.planning.reset(token)

    def _report_failed_build(self, error: CompileError) -> None:
        """From the back end, as when numba cannot be imported."""
        if self.engine != "auto" or self._plan is None or self._plan.program.externals:
            raise error
        self._call.warn_once(f"`{self._call.name}` runs in the interpreter: {error}")

    def _dtype_of(self, plan: Plan) -> Any:
        """Code that a package has yet to set up may give floats, where the rest gives integers."""
        dtype = plan.program.output.dtype
        is_open = plan.program.is_watched and self._given is None and not self._results_decide
        if is_open and not first_use.is_settled(plan) and dtype.is_integer():
            with contextlib.suppress(Exception):
                return dtypes.common([dtype, self._callee().trial_dtype()])
        return dtype

    def plain_plan(self) -> Plan | None:
        """Its plan, if all of it compiles to a known dtype, so that it may be part of another."""
        if self.engine == "python":
            return None
        try:
            with self._call.context.lent():
                device = engines.choose_device(self.engine, self._settings)
            plan = self._plan = plan_call(self.request, gpu=device.engine == "gpu")
        except DoesNotCompile:
            return None
        program = plan.program
        is_plain = self.is_pure and not (plan.guessed or program.externals or program.always_raises)
        return plan if is_plain else None

    def interpreter(self, dtype: Any) -> Interpreter:
        """For the rows that run again, when the function is part of another."""
        return self._interpreter(dtype, "python")

    def in_place_of(self, job: Job, error: ResultError) -> Interpreter | None:
        """For a Series with results that the code did not show, such as a parsed time zone."""
        if self._plan is not None and self._plan.guessed:
            return self._fall_back(self._plan.guessed)
        has_moments = any(node.dtype == pl.Datetime for node in job.program.output.walk())
        if self._given is not None or not (self.is_pure and self.engine == "auto" and has_moments):
            return None
        self._call.warn_once(f"{error}. Without one, it runs in the interpreter")
        return self._interpreter(None, "python")

    def _planned(self, *, gpu: bool) -> Plan:
        self.is_for_gpu = gpu
        guess = self._dtype_of_first_results if self._results_decide else None
        self._plan = self._call.plan(self.request, gpu=gpu, guess=guess)
        if (error := self._plan.program.always_raises) is not None:
            self._warn_of_nulls(error)
        return self._plan

    def _dtype_of_first_results(self) -> Any:
        """None if there are none to be had, or if a row may not run twice."""
        if not self._columns or self.engine == "python":
            return None
        try:
            any_dtype = plan_call(self.request, gpu=False, guess=pl.String)
        except DoesNotCompile:
            return None
        first = self._columns[0].is_not_null().arg_max() or 0
        rows = first + min(4 + len(self._columns[0]) // 100, 1000)
        if any_dtype.program.interpreted:
            return None
        return self._interpreter(None, "python")([x.head(rows) for x in self._columns]).dtype

    def _warn_of_nulls(self, error: Failure | str) -> None:
        call = self._call
        if call.options.on_error == "null":
            message = f'{only_raises(call.function, error)}. With on_error="null", all is null'
            call.warn_once(message, UserWarning)

    def _job_for(self, device: Device) -> Job:
        plan = self._planned(gpu=device.engine == "gpu")
        if plan.program.is_watched:
            raise _MustBeWatched
        return self.job_of(plan, device)

    def job_of(self, plan: Plan, device: Device) -> Job:
        self._plan, program, parameters = plan, plan.program, plan.parameters
        interpreter = self._interpreter(program.output.dtype, device.engine)
        return Job(program, parameters, device, self._settings, interpreter, self._call.warn_once)

    def _callee(self) -> Callee:
        call, options = self._call, self._call.options
        return Callee(
            function=call.function,
            name=call.name,
            inputs=self._inputs,
            skip_nulls=options.skip_nulls,
            null_on_error=options.on_error == "null",
            as_series=options.as_series(self._settings),
            pass_name=options.pass_name,
            describe=call.describe,
        )

    def _interpreter(self, dtype: Any, engine: str, callee: Callee | None = None) -> Interpreter:
        verb = "runs" if engine == "python" else "is compiled to run"
        log.debug("`%s` %s %s", self._call.name, verb, _ENGINE_NAMES[engine])
        label = f"{self._call.name} {_ENGINE_NAMES[engine]}"
        activity = Activity(
            label,
            progress=self._settings.progress,
            name=self._call.name,
            on_series=bool(self._columns),
        )
        exact, warn = self._given is None, self._warn_of_nulls
        return Interpreter(callee or self._callee(), dtype, activity, exact=exact, warn=warn)

    def report(self, refusal: DoesNotCompile) -> None:
        """Warn that the function runs in the interpreter, or raise if it may not."""
        if self.engine in ("gpu", "cpu"):
            advice = '. Rewrite that, or use engine="auto" to run it in the interpreter'
            raise refusal.public(advice) from refusal.__cause__
        if self.engine == "auto":
            message = f"{refusal}. It runs in the interpreter, as with `map_elements`"
            self._call.warn_once(message, blockers=refusal.blockers)

    def _fall_back(self, refusal: DoesNotCompile) -> Interpreter:
        self._plan = None
        may_pass = refusal.may_pass or (refusal.may_be_a_cache and self.engine == "auto")
        if not (may_pass and self._sets_up):
            self.report(refusal)
        callee, dtype, self.expected = self._callee(), self._given, refusal.dtype
        if dtype is None and not self._results_decide:
            known = [refusal.dtype, inference.annotated(callee.function)]
            dtype = known[0] if known[0] is not None else known[1]
            with contextlib.suppress(ResultError):
                dtype = dtype if None in known else dtypes.common(known)
            dtype = (
                self._trial_dtype(callee, refusal if may_pass else None) if dtype is None else dtype
            )
        plain = self._interpreter(dtype, "python", callee)
        is_staged = may_pass and self._sets_up and self.engine != "python"
        return first_use.FirstUse(self, plain, refusal) if is_staged else plain

    def _trial_dtype(self, callee: Callee, passing: DoesNotCompile | None) -> Any:
        """The trial call may set a package up, so that its code tells more than one result."""
        try:
            dtype = callee.trial_dtype()
        except Exception as error:
            if passing and isinstance(error, ResultError) and (dtype := self._dtype_from_code()):
                return dtype
            if passing:
                self.report(passing)
            raise
        return (passing and self._dtype_from_code()) or dtype

    def _dtype_from_code(self) -> Any:
        try:
            gpu = self.engine in ("auto", "gpu")
            return plan_call(self.request, gpu=gpu).program.output.dtype
        except DoesNotCompile as refusal:
            return refusal.dtype
