"""The CPU engine of the Python runner. Kernels work in the columns' own memory, without the GIL."""

from __future__ import annotations

import ctypes

import numpy as np

from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.launch import Launch, Report
from polars_gpu_udf.ir import abi
from polars_gpu_udf.ir.abi import Slot

SCRATCH_SIZES = 2**18, 2**24  # for each thread: at first, and at most
PIECE_ROWS = 2**12, 2**17  # the fewest and the most


def run(job: Job, launch: Launch) -> Report:
    table = np.array(launch.table, np.int64)
    status, flags = np.zeros(abi.STATUS_WORDS, np.int64), np.zeros(table[Slot.ROWS], np.uint8)
    scratch, heap = (
        job.working_memory(launch.table[s]) for s in (Slot.SCRATCH_SIZE, Slot.HEAP_SIZE)
    )
    table[Slot.SPAN] = table[Slot.ROWS]
    table[Slot.STATUS], table[Slot.FLAGS] = status.ctypes.data, flags.ctypes.data
    table[Slot.SCRATCH], table[Slot.HEAP] = scratch.address, heap.address
    for span in (*launch.inputs, *launch.outputs):
        table[span.slot] = span.address - span.bias
    job.kernel.owner.call(table.ctypes.data)

    used = min(int(status[abi.HEAP_CURSOR]), launch.table[Slot.HEAP_SIZE])
    content = launch.allocate(used)
    ctypes.memmove(content.address, heap.address, used)
    return Report(status.tolist(), flags if status[1:].any() else None, content)
