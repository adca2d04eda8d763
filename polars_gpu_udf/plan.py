"""Planning one call of `map` once its input dtypes are known: the engine, the dtype, the runner."""

from __future__ import annotations

import itertools
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_gpu_udf import config, externals
from polars_gpu_udf.cache import programs
from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.device import context, driver
from polars_gpu_udf.device.place import Place, host
from polars_gpu_udf.engines import failures, lists
from polars_gpu_udf.engines.activity import Activity
from polars_gpu_udf.engines.job import Job
from polars_gpu_udf.engines.python import Callee, Interpreter
from polars_gpu_udf.errors import (
    CompileError,
    DeviceError,
    FallbackWarning,
    GpuUdfError,
    UsageError,
)
from polars_gpu_udf.frontend.program import Program, Signature
from polars_gpu_udf.frontend.signals import Ambiguous, NeedsSeries, Unsupported
from polars_gpu_udf.native import plugin
from polars_gpu_udf.options import Options

Inputs = Sequence[tuple[pl.Expr, Any]]

_serial = itertools.count()
_warned_of_gpu: set[str] = set()
_ENGINE_NAMES = {"gpu": "on the GPU", "cpu": "on the CPU", "python": "in the interpreter"}


class _DoesNotCompile(CompileError):
    """The interpreter could still run it."""

    wants_series = False


def _warn(message: str) -> None:
    """Warn at the user's line, if this thread has one."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("polars.", "polars_gpu_udf.")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FallbackWarning, stacklevel=level)


def _warn_of_gpu(problem: DeviceError) -> None:
    if str(problem) not in _warned_of_gpu:
        _warn(f"gpu_udf is using the CPU, because the GPU is not usable: {problem}")
        _warned_of_gpu.add(str(problem))


def choose_place(engine: Engine, settings: Settings) -> Place:
    if engine == "gpu":
        return context.acquire(settings.device)
    if engine == "auto":
        try:
            return context.acquire(settings.device)
        except driver.NoGpu:
            pass
        except driver.UnusableGpu as problem:
            _warn_of_gpu(problem)
    return host()


def specialise(
    function: Any,
    dtypes: Sequence[Any],
    dtype: Any,
    options: Options,
    settings: Settings,
    *,
    gpu: bool,
) -> tuple[Program, tuple[int, ...]]:
    """The function's program and parameters. Raises `CompileError` if it has none."""
    if dtype is None and isinstance(function, externals.External):
        dtype = function.return_dtype
    signature = Signature(tuple(dtypes), dtype, options.skip_nulls, options.on_error == "null", gpu)
    name = failures.name_of(function)
    try:
        program, parameters = programs.program_for(function, signature, cache=settings.cache)
    except Ambiguous as problem:
        if not lists.uses_series_attributes(function):
            raise UsageError(f"{problem.construct}{problem.place} {lists.AMBIGUOUS}") from None
        raise _refusal(name, problem, wants_series=True) from None
    except Unsupported as problem:
        raise _refusal(name, problem, wants_series=isinstance(problem, NeedsSeries)) from None
    except GpuUdfError:
        raise
    except Exception as bug:
        raise _refusal(name, f"the front end failed with {bug!r}; please report this") from bug
    if program.needs_device and not gpu:
        raise DeviceError(externals.needs_gpu(program.needs_device))
    return program, parameters


def _refusal(name: str, reason: object, *, wants_series: bool = False) -> _DoesNotCompile:
    error = _DoesNotCompile(f"`{name}` does not compile: {reason}")
    error.wants_series = wants_series
    return error


@dataclass
class Planner:
    """The resolver that Polars calls each time it plans a query. It holds no device state."""

    function: Any
    options: Options
    _warned: set[str] = field(default_factory=set)

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            try:
                _warn(message)
            except FallbackWarning:  # warnings are errors, so the next query must fail too
                self._warned.discard(message)
                raise

    def __call__(self, resolved: Inputs) -> pl.Expr:
        inputs, dtype = self.options.split(resolved)
        settings = config.current()
        engine = self.options.engine or settings.engine
        # Polars leaves the width of a literal open until it is cast.
        args = [e if e.meta.is_column() or not d.is_numeric() else e.cast(d) for e, d in inputs]
        args.append(_fallible())
        try:
            if engine == "python":
                return self._interpreted(
                    args, inputs, dtype, settings, self._compiled_dtype(inputs, dtype, settings)
                )
            job = self._job(inputs, dtype, engine, settings)
        except _DoesNotCompile as refusal:
            if engine in ("gpu", "cpu"):
                advice = 'Rewrite that, or use engine="auto" to run it in the interpreter'
                raise CompileError(f"{refusal}. {advice}") from refusal.__cause__
            if engine == "auto":
                self.warn_once(f"{refusal}. It runs in the interpreter, as with `map_elements`")
            return self._interpreted(args, inputs, dtype, settings, None, refusal.wants_series)
        if plugin.accepts(job):
            return plugin.expression(job, args)
        from polars_gpu_udf.engines.runner import Runner

        return pl.map_batches(args, Runner(job), job.program.output.dtype, is_elementwise=True)

    def _compiled_dtype(self, inputs: Inputs, dtype: Any, settings: Settings) -> Any:
        """The dtype must not depend on the engine, so the interpreter asks the front end too."""
        dtypes = [d for _, d in inputs]
        program, _ = specialise(self.function, dtypes, dtype, self.options, settings, gpu=False)
        return program.output.dtype

    def _callee(self, inputs: Inputs, *, wants_series: bool = False) -> Callee:
        null_on_error = self.options.on_error == "null"
        return Callee(self.function, inputs, self.options.skip_nulls, null_on_error, wants_series)

    def _activity(self, engine: str, settings: Settings) -> Activity:
        label = f"{failures.name_of(self.function)} {_ENGINE_NAMES[engine]}"
        return Activity(label, progress=settings.progress)

    def _interpreted(
        self,
        args: list[pl.Expr],
        inputs: Inputs,
        given: Any,
        settings: Settings,
        inferred: Any,
        wants_series: bool = False,
    ) -> pl.Expr:
        wants_series = wants_series or (
            inferred is None and lists.uses_series_attributes(self.function)
        )
        callee = self._callee(inputs, wants_series=wants_series)
        dtype = (
            given if given is not None else callee.infer_dtype() if inferred is None else inferred
        )
        interpreter = Interpreter(
            callee, dtype, self._activity("python", settings), exact=given is None
        )
        return pl.map_batches(args, interpreter, dtype, is_elementwise=True)

    def _job(self, inputs: Inputs, dtype: Any, engine: Engine, settings: Settings) -> Job:
        place, dtypes = choose_place(engine, settings), [d for _, d in inputs]
        gpu = place.engine == "gpu"
        program, parameters = specialise(
            self.function, dtypes, dtype, self.options, settings, gpu=gpu
        )
        activity = self._activity(place.engine, settings)
        exact = dtype is None
        interpreter = Interpreter(self._callee(inputs), program.output.dtype, activity, exact=exact)
        try:
            return Job(program, parameters, place, settings, interpreter, self.warn_once)
        except driver.UnusableGpu as problem:  # the toolkit is missed only once it is needed
            if engine == "gpu":
                raise
            _warn_of_gpu(problem)
            return self._job(inputs, dtype, "cpu", settings)


def _fallible() -> pl.Expr:
    """An ignored input that makes Polars treat the function as one that can fail.

    Only then does it hold back the rows that a `when` or a `filter` excludes. The number must be
    new each time, or Polars would compute it once for all, outside the function's inputs.
    """
    return pl.lit([next(_serial)]).list.get(0)
