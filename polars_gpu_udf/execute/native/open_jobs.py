"""Jobs that are open in the runner: its calls back to Python, its counts, and its errors."""

from __future__ import annotations

import collections
import ctypes
import itertools
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn, Protocol

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.errors import DeviceError, OutOfMemory
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.device import driver
from polars_gpu_udf.execute.native import arrow_streams, interface
from polars_gpu_udf.execute.native.interface import Failure
from polars_gpu_udf.execute.native.kernel_layouts import KernelLayout
from polars_gpu_udf.execute.native.library import runner

_GPU_COUNTS = ("rows_gpu", "bytes_to_device", "bytes_from_device", "rows_failed", "nanoseconds")


class JobHandler(Protocol):
    """What an open job asks of Python."""

    activity: Activity

    def rerun(self, batch: list[pl.Series], outcome: Outcome, rows: pl.Series) -> pl.Series:
        """The results for those rows of the batch."""

    def load_host_kernel(self, problem: DeviceError | None) -> tuple[Any, Any] | None:
        """The kernel and its constants, for some slices or, after a `problem`, for all."""


class _Record:
    """A job's state, what that points to, and how much of its counts the counters have had."""

    def __init__(self, state: interface.JobState, name: str, context: int | None) -> None:
        self.state, self._name, self._context = state, name, context
        self.in_use: list[Any] = []
        self._counted = dict.fromkeys(("rows_cpu", *_GPU_COUNTS), 0)

    def flush(self) -> None:
        before, now = self._counted, {name: getattr(self.state, name) for name in self._counted}
        if now != before:
            self._counted, new = now, {name: now[name] - before[name] for name in now}
            counters.add(None, self._name, rows_cpu=new.pop("rows_cpu"))
            seconds = new.pop("nanoseconds") / 1e9
            counters.add(self._context, self._name, run_seconds=seconds, **new)


_tokens = itertools.count(1)
_open: weakref.WeakValueDictionary[int, OpenJob] = weakref.WeakValueDictionary()
_records: dict[int, _Record] = {}  # of the jobs that the runner still has
_closing: collections.deque[int] = collections.deque()  # until their last batch ends
_closed: collections.deque[_Record] = collections.deque()  # until they have been counted


class OpenJob:
    """It stays open for as long as this object lives. The query's plan sees to that."""

    def __init__(
        self, handler: JobHandler, layout: KernelLayout, name: str, context: int | None
    ) -> None:
        self.handler, self.layout, self.token = handler, layout, next(_tokens)
        self.state = interface.JobState(layout.pointer, token=self.token)
        self._record = _Record(self.state, name, context)
        self._record.in_use.append(layout)

    def open(self) -> None:
        _open[self.token], _records[self.token] = self, self._record
        runner.gu_open(self.state)
        weakref.finalize(self, _close, self.token).atexit = False
        if len(_closed) > 256:
            counters.totals()

    def set_kernel(self, engine: str, kernel: Any, constants: Any) -> None:
        """`engine` is "gpu" or "host"."""
        self._record.in_use += kernel, constants
        setattr(self.state, f"{engine}_constants", constants.address if constants else 0)
        setattr(self.state, f"{engine}_kernel", kernel.address)

    def run(self, batch: Sequence[pl.Series], use: int) -> pl.Series:
        """The way in that is no plugin. It lets go of the GIL meanwhile."""
        inputs = [arrow_streams.Exported(series) for series in batch]
        addresses = (ctypes.c_void_p * len(inputs))(*(stream.address for stream in inputs))
        result = runner.gu_new_stream()
        try:
            if not runner.gu_run(self.token, use, addresses, result):
                self.raise_failure()
            return arrow_streams.imported(result)
        finally:
            runner.gu_free_stream(result)

    def forget(self) -> None:
        """Free what it keeps between batches, because its query is over."""
        runner.gu_forget(self.token)

    def raise_failure(self) -> NoReturn:
        if self.state.error == Failure.WRONG_INPUT:
            raise pl.exceptions.ShapeError("gpu_udf.map got inputs of different lengths or dtypes")
        if self.state.error == Failure.STOPPED:
            raise self.handler.activity.failure()
        if self.state.error == Failure.BROKEN_STREAM:
            raise arrow_streams.broken()
        raise _device_error(self.state.error)


def _device_error(status: int) -> DeviceError:
    if status == Failure.CANNOT_PIN:
        return OutOfMemory("cannot pin any host memory to work in; free some and try again")
    return driver.get().error(status, "running a kernel")


def _close(token: int) -> None:
    _closing.append(token)
    for _ in range(len(_closing)):
        try:
            token = _closing.popleft()
        except IndexError:
            return
        if runner.gu_close(token):
            _closed.append(record := _records[token])
            del _records[token]
            record.in_use.clear()
        else:
            _closing.append(token)


def _flush_counts() -> None:
    for record in _records.copy().values():
        record.flush()
    while _closed:
        _closed.popleft().flush()


def _rerun(token: int, outcome: int, inputs: Any, answers: int) -> bool:
    if (job := _open.get(token)) is None:
        return False
    try:
        *batch, rows = map(arrow_streams.imported, inputs[: len(job.layout.input_dtypes) + 1])
        results = job.handler.rerun(batch, Outcome(outcome), rows)
        assert results.dtype == job.layout.result_dtype, (results.dtype, job.layout.result_dtype)
        stream = arrow_streams.Exported(results)
        runner.gu_move_stream(answers, stream.address)
    except BaseException as error:
        job.handler.activity.fail(error)
        return False
    return True


def _load_host_kernel(token: int, failure: int) -> None:
    if (job := _open.get(token)) is None:
        return
    try:
        if loaded := job.handler.load_host_kernel(_device_error(failure) if failure else None):
            job.set_kernel("host", *loaded)
    except BaseException as error:  # a warning that is an error, or Ctrl-C
        job.handler.activity.interrupt(error)


_callbacks = interface.Callbacks(
    interface.Rerun(_rerun), interface.LoadHostKernel(_load_host_kernel)
)
runner.gu_start(_callbacks)
counters.add_source(_flush_counts)
