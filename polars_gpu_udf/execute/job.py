"""One query's use of one compiled kernel: what both runners need, and what to do about flags."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import GpuUdfError, OutOfMemory
from polars_gpu_udf.execute import loading
from polars_gpu_udf.execute.activity import Stopped
from polars_gpu_udf.execute.device import pool
from polars_gpu_udf.execute.device.place import Place
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.ir.abi import Outcome, Slot
from polars_gpu_udf.ir.program import Program

_SLOW_RERUNS = 1000, 0.02  # the rows and seconds below which reruns are not worth a warning


class Job:
    def __init__(
        self,
        program: Program,
        parameters: Sequence[int],
        place: Place,
        settings: Settings,
        interpreter: Interpreter,
        warn: Callable[[str], None],
    ) -> None:
        self.program, self.place, self.settings = program, place, settings
        self.interpreter, self.activity, self._warn = interpreter, interpreter.activity, warn
        self.pool = place.pool(native=settings.native)
        self.kernel, self.constants = loading.load(program, place, settings)
        self.table = [0] * (program.table_size - len(parameters)) + list(parameters)
        self.table[Slot.LOOP_LIMIT] = settings.loop_limit
        if self.constants is not None:
            self.table[Slot.CONSTANTS] = self.constants.address
        if program.uses(Slot.CANCEL):
            self.activity.cancel = cancel = self.working_memory(8)
            ctypes.memset(cancel.address, 0, 8)
            self.table[Slot.CANCEL] = cancel.address
        self._started = time.process_time()
        self._rerun_rows, self._rerun_seconds = 0, 0.0

    def working_memory(self, size: int) -> pool.Memory:
        """Memory that kernels and copies can reach."""
        memory = self.pool.take(size, self.settings.pinned_limit, working=True)
        if memory is None:
            raise OutOfMemory(f"cannot pin {size:,} bytes of host memory; free some and try again")
        return memory

    def rerun(self, flags: Any, gather: Callable[[Any], list[pl.Series]]) -> tuple[Any, Any]:
        """The indices of the flagged rows, and their results as an Arrow array.

        `flags` is a NumPy array of `Outcome`, and `gather` gives the inputs at some indices.
        """
        import pyarrow as pa

        callee, outcomes = self.interpreter.callee, set(flags[flags != 0].tolist())

        def first(selected: Any) -> str:
            return callee.where([s.to_list()[0] for s in gather(selected.nonzero()[0][:1])])

        if Outcome.LOOP_LIMIT in outcomes:
            raise GpuUdfError(
                f"`{callee.name}` passed the limit of {self.settings.loop_limit:,} loop iterations "
                f"for {first(flags == Outcome.LOOP_LIMIT)}. If it is meant to run that long, "
                "raise `Config(loop_limit=...)`"
            )
        if Outcome.CANCELLED in outcomes:
            raise Stopped
        if self.program.needs_device:
            raise GpuUdfError(
                f"`{callee.name}` needs the interpreter for {first(flags)}, because of an "
                f"exception, an overflow or the like. But the external function "
                f"`{self.program.needs_device}` has no Python form: give one as `python=`"
            )
        indices, start = flags.nonzero()[0], time.thread_time()
        results = self.interpreter.run(gather(indices), self.place.id)
        self._note_reruns(len(indices), time.thread_time() - start)
        return indices, pa.chunked_array(results.rechunk()).chunk(0)

    def _note_reruns(self, rows: int, seconds: float) -> None:
        self._rerun_rows += rows
        self._rerun_seconds += seconds
        worth_it = self._rerun_rows >= _SLOW_RERUNS[0] and self._rerun_seconds >= _SLOW_RERUNS[1]
        if worth_it and self._rerun_seconds > (time.process_time() - self._started) / 3:
            self._warn(
                f"`{self.interpreter.callee.name}` compiled, but much of its time goes to rows "
                "that run again in the interpreter, as for very large integers or rare Unicode. "
                "The results are right; `stats().rows_python` counts those rows"
            )
