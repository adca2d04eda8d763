"""A running query as other threads see it, and the monitor that shows progress and hears Ctrl-C."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf import counters
from polars_gpu_udf.execute.device.pool import Memory
from polars_gpu_udf.execute.native import bindings

PROGRESS_AFTER = 2.0  # seconds
_TICK, _IDLE_TICKS = 0.1, 10
_STOPPED = -3  # as in `job.h`


class Stopped(Exception):
    """This work was dropped because something else failed. `Activity.failure` says what."""


class Activity:
    """One query's use of one function. After its first failure it runs nothing more."""

    def __init__(self, label: str, *, progress: bool) -> None:
        self.label = label
        self.rows = 0
        self.cancel: Memory | None = None  # the word that running kernels watch
        self.native: Any = None  # the native runner's `Job`
        self.stopped = False
        self._failed = threading.Event()
        self._lock = threading.Lock()
        self._error: tuple[int, BaseException] | None = None
        self._batches, self._since = 0, 0.0
        self._interpreting: dict[int, list[Any]] = {}  # each thread's results so far
        self.interrupts = _monitor.interrupts()
        self.shows_progress = progress
        self.first_seen: float | None = None
        _monitor.watch(self)

    @contextlib.contextmanager
    def batch(self, context: int | None) -> Iterator[None]:
        """Batches that overlap count towards `run_seconds` once."""
        with self._lock:
            self._batches += 1
            self._since = self._since if self._batches > 1 else time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                self._batches -= 1
                seconds = 0 if self._batches else time.perf_counter() - self._since
            counters.add(context, run_seconds=seconds)
            if seconds and self.first_seen is not None:
                _monitor.erase()

    @contextlib.contextmanager
    def interpreting(self, results: list[Any]) -> Iterator[None]:
        """Let Ctrl-C reach the user's code on this thread, which Python alone would not."""
        thread = threading.get_ident()
        self._interpreting[thread] = results
        try:
            yield
        finally:
            with self._lock:
                del self._interpreting[thread]
                if self.stopped:
                    _raise_in(thread, None)

    def advance(self, rows: int) -> None:
        with self._lock:
            self.rows += rows

    def progress(self) -> int | None:
        """The rows done, or None if nothing is running."""
        if self.native is not None:
            return int(self.native.rows) if self.native.active else None
        with self._lock:
            unfinished = sum(map(len, list(self._interpreting.values())))
            return self.rows + unfinished if self._batches else None

    def fail(self, error: BaseException, row: int = 0) -> None:
        """Keep the error of the earliest row, as the interpreter would have met it first."""
        self.stopped = True
        if not isinstance(error, Stopped):
            with self._lock:
                if self._error is None or row < self._error[0]:
                    self._error = row, error
            self._failed.set()

    def interrupt(self, error: BaseException) -> None:
        """Fail, and also stop whatever is running now."""
        self.fail(error, -1)
        if self.cancel is not None:
            ctypes.c_int64.from_address(self.cancel.address).value = 1
        if self.native is not None:
            bindings.library().gu_fail(self.native, _STOPPED)
        with self._lock:
            for thread in set(self._interpreting) - {threading.main_thread().ident}:
                _raise_in(thread, KeyboardInterrupt)

    def failure(self) -> BaseException:
        """The error to raise. The thread that has it may need a moment to hand it in."""
        self._failed.wait(60)
        _monitor.erase()
        return self._error[1] if self._error else KeyboardInterrupt()


def _raise_in(thread: Any, error: type[BaseException] | None) -> None:
    exception = error and ctypes.py_object(error)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), exception)


def _is_interactive() -> bool:
    with contextlib.suppress(Exception):
        return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    return False


class _Monitor:
    """A thread that lives for as long as there are activities."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._activities: weakref.WeakSet[Activity] = weakref.WeakSet()
        self._running = False
        self._shown = 0  # the width of the line on screen
        library = bindings.library()
        self._count = library and ctypes.c_int.in_dll(library, "gu_interrupts")

    def interrupts(self) -> int:
        return 0 if self._count is None else self._count.value

    def watch(self, activity: Activity) -> None:
        if self._count is not None:
            bindings.library().gu_count_interrupts()
        with self._lock:
            self._activities.add(activity)
            if not self._running:
                with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
                    threading.Thread(target=self._run, name="gpu_udf monitor", daemon=True).start()
                    self._running = True

    def _run(self) -> None:
        idle = 0
        while True:
            time.sleep(_TICK)
            with self._lock:
                idle = 0 if self._look() else idle + 1
                if idle >= _IDLE_TICKS:
                    self._running = False
                    return

    def _look(self) -> bool:
        lines, now = [], time.monotonic()
        for activity in list(self._activities):
            if activity.interrupts != self.interrupts():
                activity.interrupts = self.interrupts()
                if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                    activity.interrupt(KeyboardInterrupt())
            rows = activity.progress()
            if rows is None or not activity.shows_progress or activity.stopped:
                continue
            if activity.first_seen is None:
                activity.first_seen = now
                weakref.finalize(activity, self.erase).atexit = False
            if (elapsed := now - activity.first_seen + _TICK) >= PROGRESS_AFTER:
                lines.append(f"gpu_udf: {activity.label}, {rows:,} rows in {elapsed:.0f} s")
        if lines and _is_interactive():
            self._write(lines[0].ljust(self._shown))
        else:
            self.erase()
        return bool(self._activities)

    def _write(self, line: str, end: str = "") -> None:
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(f"\r{line}{end}")
            sys.stderr.flush()
        self._shown = len(line.rstrip())

    def erase(self) -> None:
        with self._lock:
            if self._shown:
                self._write(" " * self._shown, "\r")


_monitor = _Monitor()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_monitor.__init__)  # type: ignore[misc]
