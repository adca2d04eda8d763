"""Finding a site its kernel, or having one built. A program of small calls never imports this."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from typing import TYPE_CHECKING

from polars_gpu_udf import counters
from polars_gpu_udf.acceleration import obstacles, runners
from polars_gpu_udf.acceleration.calls import Call, CompileRequest
from polars_gpu_udf.acceleration.obstacles import BuildFailed, Inexact, MayHaveEffects
from polars_gpu_udf.acceleration.prospects import Allowance, Guide, Prospects
from polars_gpu_udf.acceleration.runners import Runner
from polars_gpu_udf.cache import kernels, programs
from polars_gpu_udf.compiler.refusals import Overdue
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import GpuUdfError, log
from polars_gpu_udf.execute.device import context
from polars_gpu_udf.execute.device.builders import BuildersContext
from polars_gpu_udf.execute.device.devices import Device, cores, host
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.planning import engines, plans, seen
from polars_gpu_udf.planning.plans import Plan, Request

if TYPE_CHECKING:
    from polars_gpu_udf.cache.background import Build

_CPU_SPEEDUP = 10  # of one core over the interpreter, at a cautious guess


def kernel_for(call: Call, settings: Settings, *, guided: bool) -> CompileRequest:
    def from_code() -> object:
        request = runners.request_for(call.unchecked(), call.inputs, settings, guided=guided)
        return runners.plan(request, gpu=False).program.output.dtype

    return call.kernel(from_code)


def plan_for(call: Call, request: Request, *, gpu: bool) -> Plan:
    plan = runners.plan(request, gpu=gpu)
    if plan.program.is_watched and not call.is_resumable:
        raise plans.unwatched(call.function, plan.program)
    if plan.program.interpreted and not call.is_resumable:
        raise MayHaveEffects(*plan.program.interpreted)
    return plan


def find_gpu(settings: Settings) -> Device | None:
    device = engines.choose_device(settings.engine, settings)
    return device if device.engine == "gpu" else None


@functools.cache
def _gpu_has_started(number: int | None, process: int) -> threading.Event:
    """Start CUDA on another thread. Whoever then asks for the GPU hears of any problem."""
    started, callers = threading.Event(), BuildersContext()

    def start() -> None:
        with contextlib.suppress(Exception), callers.lent():
            context.acquire(number)
        started.set()

    threading.Thread(target=start, name="gpu_udf start").start()
    started.wait(0.005)  # which is enough to find that there is none
    return started


class Search:
    """One look for a call's kernel. `builds` are the site's, which it adds to."""

    def __init__(
        self,
        call: Call,
        settings: Settings,
        allowance: Allowance,
        guide: Guide,
        builds: list[Build],
    ) -> None:
        self._call, self._settings, self._allowance = call, settings, allowance
        self._guide, self._builds = guide, builds
        self._runner: Runner | None = None
        self._pending: list[threading.Event] = []
        self._must_wait = False

    def run(self) -> Prospects:
        """Raises whatever keeps the call in the interpreter."""
        call = self._call
        token = counters.planning.set(name_of(call.function))
        hook = programs.on_translating.set(self._on_translating)
        try:
            guided = self._guide.tracer is not None
            self._kernel = kernel_for(call, self._settings, guided=guided)
            self._request = runners.request_for(
                self._kernel, call.inputs, self._settings, guided=guided
            )
            plan = self._choose()
        finally:
            counters.planning.reset(token)
            programs.on_translating.reset(hook)
        runner = None if self._must_wait else self._runner
        branches = obstacles.of_branches(plan.program.interpreted)
        return Prospects(runner, call.identity(), tuple(self._pending), self._must_wait, branches)

    def _on_translating(self) -> float:
        if not (seconds := self._allowance.translating):
            raise Overdue
        if self._allowance.builds and self._allowance.in_background and self._settings.cache:
            from polars_gpu_udf.cache import background

            background.prepare(cores())
        return seconds

    def _choose(self) -> Plan:
        engine = self._settings.engine
        # A plan comes first, so that no GPU is started for a function that does not compile.
        plan = plan_for(self._call, self._request, gpu=engine == "gpu")
        seen.note(self._call.function)
        if engine == "gpu" or plan.program.inexact:
            self._on_gpu_alone(plan)
            return plan
        self._take(plan, host(), self._allowance.seconds)
        if engine == "auto":
            try:
                self._on_gpu_too()
            except (GpuUdfError, BuildFailed, MayHaveEffects) as problem:
                log.info("`%s` stays off the GPU: %s", counters.planning.get(), problem)
        return plan

    def _on_gpu_alone(self, first: Plan) -> None:
        engine, allowance = self._settings.engine, self._allowance
        if engine != "cpu" and not (allowance.starts_gpu or context.living()):
            return
        if (device := find_gpu(self._settings)) is None:
            raise Inexact(*first.program.inexact)
        plan = first if engine == "gpu" else plan_for(self._call, self._request, gpu=True)
        may_wait = allowance.seconds >= allowance.waits_from
        if may_wait or runners.is_exact(plan) or self._is_ready(plan, device):
            self._take(plan, device, allowance.seconds)

    def _on_gpu_too(self) -> None:
        """The CPU's kernel is ready sooner, and serves until this one is."""
        allowance = self._allowance
        saves = allowance.seconds / (_CPU_SPEEDUP * cores())
        may_wait = saves >= allowance.waits_from
        if not may_wait and not context.living():
            if not allowance.starts_gpu:
                return
            if not (started := _gpu_has_started(self._settings.device, os.getpid())).is_set():
                self._pending.append(started)
                return
        if (device := find_gpu(self._settings)) is None:
            return
        plan = plan_for(self._call, self._request, gpu=True)
        is_at_hand = allowance.changes_bits and self._is_ready(plan, device)
        if may_wait or runners.is_exact(plan) or is_at_hand:
            self._take(plan, device, saves)

    def _is_ready(self, plan: Plan, device: Device) -> bool:
        return kernels.is_cached(plan.program, device.target, self._settings)

    def _take(self, plan: Plan, device: Device, worth: float) -> None:
        is_ready = self._is_ready(plan, device)
        if is_ready or (self._allowance.builds and self._build(plan, device, worth)):
            self._runner = Runner(self._kernel, self._request, plan, device, self._guide.tracer)

    def _build(self, plan: Plan, device: Device, worth: float) -> bool:
        """Whether it may run now. If not, it may be on its way."""
        from polars_gpu_udf.cache import background

        program, settings, allowance = plan.program, self._settings, self._allowance
        for build in self._builds:
            if build.problem and (build.program.digest, build.target) == (
                program.digest,
                device.target,
            ):
                raise BuildFailed(build.problem)
        if allowance.in_background and background.can_build(program, settings):
            build = background.start(program, device.target, settings, device.id, cores())
            build.worth = max(build.worth, worth)
            self._builds += [build] * (build not in self._builds)
            self._pending.append(build.ended)
            self._must_wait = device.engine == "gpu" and not runners.is_exact(plan)
            return False
        may_wait = allowance.seconds >= allowance.waits_from
        if may_wait and settings.cache:  # or else the runner builds it
            kernels.binary_for(program, device.target, settings, device.id)
        return may_wait


def has_no_spare_core() -> bool:
    from polars_gpu_udf.cache import background

    return background.under_way() >= cores()
