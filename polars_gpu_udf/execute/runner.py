"""The Python runner: a batch of any dtype, cut into pieces that threads take through an engine."""

from __future__ import annotations

import concurrent.futures
import functools
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import pyarrow as pa

from polars_gpu_udf import counters
from polars_gpu_udf.errors import OutOfMemory
from polars_gpu_udf.execute import cpu, gpu, inputs
from polars_gpu_udf.execute.device.place import cores
from polars_gpu_udf.execute.interpreter.calls import finish, row_count
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.launch import Launch, Report
from polars_gpu_udf.execute.outputs import Heaps, Output, Rows
from polars_gpu_udf.ir import abi
from polars_gpu_udf.ir.abi import Field, Outcome, Slot

_MAX_PIECE_BYTES, _MAX_HEAP_BYTES = 2**24, 2**26  # unless a warp's worth of rows needs more
_SMALL_RESULT = 2**16  # up to here, a result does not take a block of the pool
_NO_BYTES = pa.py_buffer(bytes(8)).slice(0, 0)


@functools.cache
def _executor(process: int) -> concurrent.futures.ThreadPoolExecutor:
    """A forked child needs threads of its own."""
    return concurrent.futures.ThreadPoolExecutor(cores(), "gpu_udf")


class _TooBig(Exception):
    pass


@dataclass(frozen=True)
class _Piece:
    batch: Sequence[pl.Series]
    first_row: int  # of the segment, within the batch
    arrays: list[Any]  # the segment's inputs
    output: Output
    rows: Rows

    def halves(self) -> list[_Piece]:
        start, count = self.rows
        half = -(-count // (2 * abi.WARP)) * abi.WARP
        return [
            replace(self, rows=r) for r in (Rows(start, half), Rows(start + half, count - half))
        ]

    def gather(self, indices: Any) -> list[pl.Series]:
        start, count = self.first_row + self.rows.start, self.rows.size
        return [s if len(s) == 1 else s.slice(start, count).gather(indices) for s in self.batch]


class Runner:
    """The callback for `map_batches`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.engine: Any = gpu if job.place.engine == "gpu" else cpu
        # What earlier pieces turned out to need
        self._scratch = self.engine.SCRATCH_SIZES[0] * job.program.uses(Slot.SCRATCH)
        self._heap_per_row = 32

    def __call__(self, batch: Sequence[pl.Series], *, return_dtype: Any = None) -> pl.Series:
        job = self.job
        batch = batch[: len(job.program.inputs)]
        with job.activity.batch(job.place.id):
            if len(batch) == 1 and isinstance(batch[0].dtype, pl.Categorical | pl.Enum):
                return self._once_per_category(batch[0])
            return self._run(batch)

    def _once_per_category(self, series: pl.Series) -> pl.Series:
        codes = series.to_physical().cast(pl.Int64).fill_null(-1) + 1
        firsts = codes.arg_unique()
        results = self._run([series.gather(firsts)])
        if series.is_empty():
            return results
        highest: Any = codes.max()
        places = pl.zeros(int(highest) + 1, pl.UInt32, eager=True)
        return results.gather(
            places.scatter(codes.gather(firsts), range(len(firsts))).gather(codes)
        )

    def _buffer(self, size: int) -> Any:
        job, memory = self.job, None
        if size > _SMALL_RESULT:
            memory = job.pool.take(size, job.settings.pinned_limit)
        if memory is None:
            return pa.allocate_buffer(size) if size else _NO_BYTES
        return pa.foreign_buffer(memory.address, size, memory)

    def _run(self, batch: Sequence[pl.Series]) -> pl.Series:
        program, rows = self.job.program, row_count(batch)
        if rows == 0:
            return pl.Series(dtype=program.output.dtype)
        fewest, most = self.engine.PIECE_ROWS
        share = min(max(rows // (2 * self.job.place.threads), fewest), most)
        share -= share % abi.WARP
        columns = list(map(inputs.export, batch, program.inputs))
        outputs, pieces = [], []
        for first_row, count, arrays in inputs.segments(columns, rows):
            output = Output(program.output, count, lambda node, field, n: self._buffer(n), Heaps())
            outputs.append(output)
            for start in range(0, count, share):
                extent = Rows(start, min(share, count - start))
                pieces.append(_Piece(batch, first_row, arrays, output, extent))
        self._run_pieces(pieces)
        chunks = [pl.Series(output.finish()) for output in outputs]
        result = chunks[0] if len(chunks) == 1 else pl.concat(chunks, rechunk=False)
        return finish(result, program.output.dtype)

    def _run_pieces(self, pieces: list[_Piece]) -> None:
        activity = self.job.activity
        # The main thread must stay free to hear Ctrl-C if a kernel could loop for ever.
        listens = activity.cancel and threading.current_thread() is threading.main_thread()
        if len(pieces) == 1 and not listens:
            self._attempt(pieces[0])
        else:
            futures = [_executor(os.getpid()).submit(self._attempt, piece) for piece in pieces]
            try:
                while concurrent.futures.wait(futures, 0.1).not_done:
                    pass
            except BaseException as interrupt:
                activity.interrupt(interrupt)
                concurrent.futures.wait(futures)
                raise
        if activity.stopped:
            raise activity.failure()

    def _attempt(self, piece: _Piece) -> None:
        if not self.job.activity.stopped:
            try:
                self._run_or_split(piece)
            except BaseException as error:
                self.job.activity.fail(error, piece.first_row + piece.rows.start)

    def _run_or_split(self, piece: _Piece) -> None:
        job, (_, count) = self.job, piece.rows
        try:
            report = self._launch(piece)
        except (_TooBig, OutOfMemory) as problem:
            if count <= abi.WARP:
                raise
            if isinstance(problem, OutOfMemory):
                job.place.release_idle()
            for half in piece.halves():
                self._run_or_split(half)
            return
        piece.output.collect(piece.rows, report.heap)
        counters.add(job.place.id, **{f"rows_{job.place.engine}": count})
        job.activity.advance(count)
        if report.flags is not None:
            piece.output.patch(piece.rows, *job.rerun(report.flags, piece.gather))

    def _launch(self, piece: _Piece) -> Report:
        """Run the kernel, and again with more room for as long as that is what rows lack."""
        job, program, (start, count) = self.job, self.job.program, piece.rows
        table, bound, can_split = list(job.table), inputs.Bound(), count > abi.WARP
        sliced = []
        for series, array, node in zip(piece.batch, piece.arrays, program.inputs, strict=True):
            table[node.slot + Field.STEP] = int(len(series) > 1)
            if program.reads(node):
                sliced.append((array.slice(start, count) if len(series) > 1 else array, node))
        weight = sum(inputs.weight(array, node) for array, node in sliced)
        if weight > _MAX_PIECE_BYTES and can_split:
            raise _TooBig
        for array, node in sliced:
            inputs.bind(bound, array, node, program.uses)
        for slot, number in bound.numbers.items():
            table[slot] = number
        heaps = piece.output.heaps
        table[Slot.ROWS], table[Slot.HEAP_INDEX] = count, heaps.reserve(_NO_BYTES)
        heap_size = min(self._heap_per_row * count + weight, _MAX_HEAP_BYTES) * program.uses(
            Slot.HEAP
        )
        launch = Launch(table, bound.spans, list(piece.output.spans(piece.rows)), self._buffer)

        while True:
            table[Slot.SCRATCH_SIZE], table[Slot.HEAP_SIZE] = self._scratch, heap_size
            report: Report = self.engine.run(job, launch)
            if report.status[Outcome.NO_HEAP] and heap_size < _MAX_HEAP_BYTES:
                heap_size = min(max(2 * heap_size, report.status[abi.HEAP_CURSOR]), _MAX_HEAP_BYTES)
                self._heap_per_row = max(self._heap_per_row, heap_size // count)
            elif report.status[Outcome.NO_HEAP] and can_split:
                raise _TooBig
            elif self._lacks_scratch(report, table[Slot.SCRATCH_SIZE]):
                self._scratch = max(self._scratch, 4 * table[Slot.SCRATCH_SIZE])
            else:
                heaps.buffers[table[Slot.HEAP_INDEX]] = report.heap
                return report

    def _lacks_scratch(self, report: Report, size: int) -> bool:
        """A few large rows are better left to the interpreter than allowed to slow the rest."""
        if not report.status[Outcome.NO_SCRATCH] or size >= self.engine.SCRATCH_SIZES[1]:
            return False
        return bool((report.flags == Outcome.NO_SCRATCH).sum() > len(report.flags) // 1000)
