"""Planning one call of `map` once its input dtypes are known: the engine, the dtype, the runner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_gpu_udf import config
from polars_gpu_udf.api import engines, routes
from polars_gpu_udf.api.options import Options
from polars_gpu_udf.cache import programs
from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.errors import (
    CompileError,
    DeviceError,
    FallbackWarning,
    GpuUdfError,
    UsageError,
    warn,
)
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.device.place import Place
from polars_gpu_udf.execute.interpreter import failures, lists
from polars_gpu_udf.execute.interpreter.calls import Callee, Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.frontend.stops import Ambiguous, NeedsSeries, Unsupported
from polars_gpu_udf.ir import externals
from polars_gpu_udf.ir.program import Program, Signature

Inputs = Sequence[tuple[pl.Expr, Any]]

_ENGINE_NAMES = {"gpu": "on the GPU", "cpu": "on the CPU", "python": "in the interpreter"}


class _DoesNotCompile(CompileError):
    """The interpreter could still run it."""

    wants_series = False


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
                warn(message)
            except FallbackWarning:  # warnings are errors, so the next query must fail too
                self._warned.discard(message)
                raise

    def __call__(self, resolved: Inputs) -> pl.Expr:
        inputs, dtype = self.options.split(resolved)
        settings = config.current()
        engine = self.options.engine or settings.engine
        # Polars leaves the width of a literal open until it is cast.
        args = [e if e.meta.is_column() or not d.is_numeric() else e.cast(d) for e, d in inputs]
        try:
            if engine == "python":  # the dtype must not depend on the engine
                program, _ = self._specialise(inputs, dtype, settings, gpu=False)
                interpreter = self._interpreter(
                    inputs, program.output.dtype, dtype, "python", settings
                )
                return routes.interpreted(args, interpreter)
            job = self._job(inputs, dtype, engine, settings)
        except _DoesNotCompile as refusal:
            interpreter = self._fall_back(refusal, inputs, dtype, engine, settings)
            return routes.interpreted(args, interpreter)
        return routes.compiled(self, args, job)

    def _specialise(
        self, inputs: Inputs, dtype: Any, settings: Settings, *, gpu: bool
    ) -> tuple[Program, tuple[int, ...]]:
        return specialise(
            self.function, [d for _, d in inputs], dtype, self.options, settings, gpu=gpu
        )

    def _interpreter(
        self,
        inputs: Inputs,
        dtype: Any,
        given: Any,
        engine: str,
        settings: Settings,
        *,
        wants_series: bool = False,
    ) -> Interpreter:
        options = self.options
        callee = Callee(
            self.function, inputs, options.skip_nulls, options.on_error == "null", wants_series
        )
        activity = Activity(f"{callee.name} {_ENGINE_NAMES[engine]}", progress=settings.progress)
        return Interpreter(
            callee, callee.infer_dtype() if dtype is None else dtype, activity, exact=given is None
        )

    def _fall_back(
        self,
        refusal: _DoesNotCompile,
        inputs: Inputs,
        dtype: Any,
        engine: Engine,
        settings: Settings,
    ) -> Interpreter:
        if engine in ("gpu", "cpu"):
            advice = 'Rewrite that, or use engine="auto" to run it in the interpreter'
            raise CompileError(f"{refusal}. {advice}") from refusal.__cause__
        if engine == "auto":
            self.warn_once(f"{refusal}. It runs in the interpreter, as with `map_elements`")
        wants_series = refusal.wants_series or lists.uses_series_attributes(self.function)
        return self._interpreter(
            inputs, dtype, dtype, "python", settings, wants_series=wants_series
        )

    def _job(self, inputs: Inputs, dtype: Any, engine: Engine, settings: Settings) -> Job:
        def job_for(place: Place) -> Job:
            gpu = place.engine == "gpu"
            program, parameters = self._specialise(inputs, dtype, settings, gpu=gpu)
            made = program.output.dtype
            interpreter = self._interpreter(inputs, made, dtype, place.engine, settings)
            return Job(program, parameters, place, settings, interpreter, self.warn_once)

        return engines.first_job(engine, settings, job_for)
