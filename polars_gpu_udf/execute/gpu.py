"""The GPU engine of the Python runner.

Each thread takes a piece through a lane: a stream and some device memory. Several lanes run at
once, so one's upload overlaps another's download, and device memory does not grow with the column.
"""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator

import numpy as np

from polars_gpu_udf import counters
from polars_gpu_udf.execute.device.context import BLOCK_THREADS, Context
from polars_gpu_udf.execute.device.pool import Memory
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.launch import Launch, Report
from polars_gpu_udf.ir import abi
from polars_gpu_udf.ir.abi import Slot

SCRATCH_SIZES = 2**11, 2**17  # for each thread: at first, and at most
PIECE_ROWS = 2**16, 2**19  # the fewest and the most
_LANE_SCRATCH = 2**25  # so more scratch for each thread means fewer threads
_ALIGNMENT = 256


class _Lane:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.stream = context.driver.create_stream()
        context.free_with(self, context.driver.destroy_stream, self.stream)
        self._memory: Memory | None = None

    def device_memory(self, size: int) -> int:
        if self._memory is None or self._memory.size < size:
            self._memory = None
            self._memory = self.context.allocate(size + size // 8)
        return self._memory.address


@contextlib.contextmanager
def _lane(context: Context) -> Iterator[_Lane]:
    with context.lane_permits, context.current():
        try:
            lane = context.idle_lanes.pop()
        except IndexError:
            lane = _Lane(context)
        try:
            yield lane
        except BaseException:  # copies may be under way, into memory that is about to be freed
            with contextlib.suppress(Exception):
                context.driver.synchronize(lane.stream)
            raise
        context.idle_lanes.append(lane)


class _Arena:
    """Hands out offsets in a lane's device memory."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        offset = self.size
        self.size += -(-size // _ALIGNMENT) * _ALIGNMENT
        return offset


def _grid(job: Job, table: list[int]) -> int:
    """Set `SPAN`, and return the number of blocks."""
    rows = table[Slot.ROWS]
    blocks = min(-(-rows // BLOCK_THREADS), job.kernel.blocks)
    if table[Slot.SCRATCH_SIZE]:
        blocks = min(blocks, _LANE_SCRATCH // (BLOCK_THREADS * table[Slot.SCRATCH_SIZE]))
    step = blocks * BLOCK_THREADS if job.program.cooperative else abi.WARP
    table[Slot.SPAN] = -(-rows // step) * step
    return blocks


def run(job: Job, launch: Launch) -> Report:
    context, program, table = job.place, job.program, list(launch.table)
    assert isinstance(context, Context)
    cuda, rows, blocks = context.driver, table[Slot.ROWS], _grid(job, table)

    arena = _Arena()
    offsets = {span.slot: arena.take(span.size) for span in launch.inputs}
    uploaded = arena.size
    offsets[Slot.STATUS], offsets[Slot.FLAGS] = arena.take(8 * abi.STATUS_WORDS), arena.take(rows)
    staging = job.working_memory(arena.size)  # it mirrors the device memory up to here
    zeroed = arena.size - uploaded
    offsets |= {span.slot: arena.take(span.size) for span in launch.outputs}
    offsets[Slot.HEAP] = arena.take(table[Slot.HEAP_SIZE])
    offsets[Slot.SCRATCH] = arena.take(blocks * BLOCK_THREADS * table[Slot.SCRATCH_SIZE])
    for span in launch.inputs:
        ctypes.memmove(staging.address + offsets[span.slot], span.address, span.size)

    # External code may keep state in device globals, so two of its grids must not overlap.
    alone = context.cooperative_lock if program.cooperative else contextlib.nullcontext()
    with _lane(context) as lane, alone:
        base, stream = lane.device_memory(arena.size), lane.stream

        def fetch(slot: int, size: int, address: int | None = None) -> int:
            address = address or staging.address + offsets[slot]
            if size:
                cuda.download(address, base + offsets[slot], size, stream)
            return address

        for slot, offset in offsets.items():
            table[slot] = base + offset
        for span in launch.inputs:
            table[span.slot] -= span.bias
        if uploaded:
            cuda.upload(base, staging.address, uploaded, stream)
        cuda.zero(base + uploaded, zeroed, stream)
        words = [table[slot] for slot in program.kernel.slots]
        shape = blocks, BLOCK_THREADS
        cuda.launch(job.kernel.address, shape, words, stream, cooperative=program.cooperative)
        status_at = fetch(Slot.STATUS, 8 * abi.STATUS_WORDS)
        for span in launch.outputs:
            fetch(span.slot, span.size, span.address)
        cuda.synchronize(stream)

        status = list((ctypes.c_int64 * abi.STATUS_WORDS).from_address(status_at))
        used, flagged = min(status[abi.HEAP_CURSOR], table[Slot.HEAP_SIZE]), any(status[1:])
        heap = launch.allocate(used)
        if used or flagged:
            fetch(Slot.HEAP, used, heap.address)
            flags_at = fetch(Slot.FLAGS, rows * flagged)
            cuda.synchronize(stream)

    counters.add(
        context.id,
        bytes_to_device=sum(span.size for span in launch.inputs),
        bytes_from_device=sum(span.size for span in launch.outputs) + used,
    )
    flags = np.frombuffer(ctypes.string_at(flags_at, rows), np.uint8) if flagged else None
    return Report(status, flags, heap)
