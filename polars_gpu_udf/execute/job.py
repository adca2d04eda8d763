"""One query's use of one function, as the runner gets it, and what to do about flagged rows."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf import counters, limits
from polars_gpu_udf.compiler.ir.abi import Outcome, Slot
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import DeviceError, GpuUdfError, log
from polars_gpu_udf.execute import loading, placed_inputs
from polars_gpu_udf.execute.device.devices import Device, host
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.native import kernel_layouts
from polars_gpu_udf.execute.native.open_jobs import OpenJob

# Reruns are worth a warning once they are a twentieth of the rows, or for code that does not
# compile half of them, and not before these.
_SLOW_ROWS, _SLOW_SECONDS, _MOST_ROWS = 1000, 0.02, 100
SCRATCH_LIMIT = limits.memory() // 4  # bytes for one row on the CPU


class Job:
    """A compiled function, with its kernel loaded on `device`."""

    def __init__(
        self,
        program: Program,
        parameters: Sequence[int],
        device: Device,
        settings: Settings,
        interpreter: Interpreter,
        warn: Callable[[str], None],
    ) -> None:
        self.program, self.parameters, self.device = program, parameters, device
        self.settings, self.interpreter, self._warn = settings, interpreter, warn
        self.activity = interpreter.activity
        # With this, the host may serve too. It hears of a failure of the GPU.
        self.on_gpu_failure: Callable[[DeviceError], None] | None = None
        self._loaded = loading.load(program, device, settings)
        self._layout = kernel_layouts.for_program(program)
        self._placed_slots: list[tuple[int, int, int]] = []
        # For a function that stands for others, these take the flagged rows and their numbers.
        self.interpret: Callable[[list[pl.Series], pl.Series], pl.Series] | None = None
        self.describe: Callable[[list[pl.Series], pl.Series], str] | None = None
        self.is_quiet = False  # whoever interprets its rows warns of their number
        self.rerun_rows, self._rerun_seconds = 0, 0.0

    def place(self, inputs: Mapping[int, placed_inputs.Placed]) -> None:
        """These inputs, by their positions, are on the GPU alone. So the host cannot serve."""
        self._layout = kernel_layouts.for_program(self.program, placed=frozenset(inputs))
        self._placed_slots = placed_inputs.slots_for(self.program, inputs)
        self.on_gpu_failure = None

    def open(self) -> OpenJob:
        program, device, layout = self.program, self.device, self._layout
        job = OpenJob(self, layout, self.interpreter.callee.name, device.id)
        state, table = job.state, (ctypes.c_int64 * program.table_size)()
        table[program.table_size - len(self.parameters) :] = list(self.parameters)
        table[Slot.LOOP_LIMIT] = self.settings.loop_limit
        state.table, state.host = table, host().native
        state.memory_limit, state.scratch_limit = self.settings.pinned_limit, SCRATCH_LIMIT
        words = [word for slot in self._placed_slots for word in slot]
        state.placed_slots, state.placed_count = (
            (ctypes.c_int64 * len(words))(*words),
            len(self._placed_slots),
        )
        job.set_kernel("gpu" if device.engine == "gpu" else "host", *self._loaded)
        if device.engine == "gpu":
            state.gpu, state.gpu_blocks = device.native, self._loaded[0].blocks
        if device.engine == "gpu" and self.on_gpu_failure and not program.externals:
            # One column must not get two answers for one value, even in the last bit.
            state.may_fall_back, state.may_mix = True, layout.is_exact
            if layout.is_exact and (ready := loading.if_loaded(program, host(), self.settings)):
                job.set_kernel("host", *ready)
        job.open()
        self.activity.state = state
        return job

    def load_host_kernel(self, problem: DeviceError | None) -> tuple[Any, Any] | None:
        name = self.interpreter.callee.name
        if problem is None:
            log.debug("`%s` has rows that are faster on the CPU, and is loaded there too", name)
        elif self.on_gpu_failure is not None:
            self.on_gpu_failure(problem)
        token = counters.planning.set(name)
        try:
            return loading.load(self.program, host(), self.settings)
        finally:
            counters.planning.reset(token)

    def rerun(self, batch: list[pl.Series], outcome: Outcome, rows: pl.Series) -> pl.Series:
        callee, start = self.interpreter.callee, time.thread_time()
        batch = [series if len(series) == 1 else series.gather(rows) for series in batch]
        if outcome is Outcome.LOOP_LIMIT or self.program.needs_device:
            first = [series[:1].to_list()[0] for series in batch]
            where = self.describe(batch, rows) if self.describe else callee.where(first)
            raise self._refusal(outcome, where)
        dtypes = (node.dtype for node in self.program.inputs)  # categories have come as strings
        batch = [
            series.cast(dtype) if dtype.is_nested() and series.dtype != dtype else series
            for series, dtype in zip(batch, dtypes, strict=True)
        ]
        results = (
            self.interpret(batch, rows)
            if self.interpret
            else self.interpreter.run(batch, self.device.id)
        )
        if not self.is_quiet:
            self._note_reruns(len(rows), time.thread_time() - start)
        return results.rechunk()

    def _refusal(self, outcome: Outcome, where: str) -> GpuUdfError:
        name = self.interpreter.callee.name
        if outcome is Outcome.LOOP_LIMIT:
            return GpuUdfError(
                f"`{name}` passed the limit of {self.settings.loop_limit:,} loop iterations for "
                f"{where}. If it is meant to run that long, raise `Config(loop_limit=...)`"
            )
        return GpuUdfError(
            f"`{name}` needs the interpreter for {where}, because of an exception, an overflow or "
            f"the like. But the external function `{self.program.needs_device}` has no Python "
            "form: give one as `python=`"
        )

    def _note_reruns(self, rows: int, seconds: float) -> None:
        self.rerun_rows += rows
        self._rerun_seconds += seconds
        state, name = self.activity.state, self.interpreter.callee.name
        assert state is not None
        done = state.rows_cpu + state.rows_gpu
        if self.program.interpreted and self.rerun_rows > max(done // 2, _MOST_ROWS):
            reason: object = self.program.interpreted[0]
            self._warn(f"`{name}` runs in the interpreter for most rows, since {reason}")
        elif self.rerun_rows > max(done // 20, _SLOW_ROWS) and self._rerun_seconds > _SLOW_SECONDS:
            reason = next(
                iter(self.program.interpreted), "as for very large integers or rare Unicode"
            )
            self._warn(
                f"`{name}` compiled, but much of its time goes to rows that run again in the "
                f"interpreter ({reason}). The results are right; `stats().rows_python` counts them"
            )
