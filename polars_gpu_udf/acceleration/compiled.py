"""The compiled side of `accelerate`, which a program of small calls never imports."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf import counters
from polars_gpu_udf.acceleration.calls import Call, CompileRequest, Inexact, MayHaveEffects
from polars_gpu_udf.cache import kernels
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.config import Engine, Settings
from polars_gpu_udf.errors import FallbackWarning, log
from polars_gpu_udf.execute.device import context
from polars_gpu_udf.execute.device.devices import Device, host
from polars_gpu_udf.planning import engines
from polars_gpu_udf.planning.planner import Planner
from polars_gpu_udf.planning.plans import Request, plan_call


class _QuietPlanner(Planner):
    """The report tells what `map` would warn of."""

    def warn_once(self, message: str, category: Any = FallbackWarning, **details: Any) -> None:
        log.info("%s", message)


def translate(
    call: Call, kernel: CompileRequest, settings: Settings, *, gpu: bool = False
) -> Program:
    options = kernel.options._replace(to_the_bit=True)
    request = Request(kernel.function, call.inputs, options.return_dtype, options, settings)
    program = plan_call(request, gpu=gpu, guess=lambda: None).program
    if program.interpreted:
        raise MayHaveEffects(*program.interpreted)
    if program.inexact and not gpu and not _has_gpu(settings):
        raise Inexact(*program.inexact)
    return program


def _has_gpu(settings: Settings) -> bool:
    return engines.choose_device(settings.engine, settings).engine == "gpu"


def kernel_for(call: Call, settings: Settings) -> CompileRequest:
    return call.kernel(lambda: translate(call, call.unchecked(), settings).output.dtype)


def ready_engine(
    call: Call, kernel: CompileRequest, settings: Settings, *, may_start_gpu: bool
) -> Engine | None:
    """An engine that has the kernel in its cache."""
    engine = settings.engine
    devices: list[Device] = [] if engine == "cpu" else [*context.living()]
    if engine != "cpu" and not devices and may_start_gpu:
        devices = [engines.choose_device(engine, settings)]
    for device in devices if engine == "gpu" else [*devices, host()]:
        program = translate(call, kernel, settings, gpu=device.engine == "gpu")
        if kernels.is_cached(program, device.target, settings):
            return "gpu" if device.engine == "gpu" else "cpu"
    return None


def run(call: Call, kernel: CompileRequest, engine: Engine) -> tuple[Any, str]:
    """The result, and the engine that gave it, since "auto" chooses as it runs."""
    before = counters.totals("rows_gpu")
    result = call.compiled(
        _QuietPlanner(kernel.function, kernel.options._replace(engine=engine, to_the_bit=True))
    )
    return result, "cpu" if counters.totals("rows_gpu") == before else "gpu"
