"""A running query as other threads see it.

A monitor shows its progress, hears Ctrl-C for it, and afterwards frees memory that stays idle.
"""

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
from polars_gpu_udf.errors import DeviceError
from polars_gpu_udf.execute.device import context as contexts
from polars_gpu_udf.execute.device.devices import host
from polars_gpu_udf.execute.native.interface import Failure, JobState
from polars_gpu_udf.execute.native.library import runner

PROGRESS_AFTER = 2.0  # seconds
_TICK, _IDLE_TICKS = 0.1, 10
KEEP_IDLE_MEMORY = 30.0  # seconds
# Their handlers of Ctrl-C cancel a task, which a running query would never notice.
_EVENT_LOOPS = ("asyncio", "anyio", "ipykernel", "trio")


class Activity:
    """One query's use of one function. After its first failure it runs nothing more.

    With `on_series` there is no query: this thread runs the function over a Series.
    """

    def __init__(
        self, label: str, *, progress: bool, name: str | None = None, on_series: bool = False
    ) -> None:
        self.label, self.name = label, name
        self.rows = 0
        self.state: JobState | None = None  # if it is compiled
        self.stopped = self._is_interrupted = False
        self._lock = threading.Lock()
        self._error: BaseException | None = None
        self._batches, self._since = 0, 0.0
        self._interpreting: dict[int, list[Any]] = {}  # each thread's results so far
        self.interrupts = runner.gu_interrupts(True)
        # Polars ends a query on any thread, but Python interrupts its main thread alone.
        self.hears_ctrl_c = not (on_series and _is_background_thread())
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
            counters.add(context, self.name, run_seconds=seconds)
            if seconds and self.first_seen is not None:
                _monitor.erase()

    @contextlib.contextmanager
    def interpreting(self, results: list[Any]) -> Iterator[None]:
        """Let Ctrl-C reach the user's code on this thread, which Python alone would not."""
        thread = threading.get_ident()
        try:
            with self._lock:
                self._interpreting[thread] = results
                if self._is_interrupted:  # while this thread was on its way here
                    raise KeyboardInterrupt
            yield
        finally:
            with self._lock:
                del self._interpreting[thread]
                if self._is_interrupted:
                    _withdraw_interrupt()

    def advance(self, rows: int) -> None:
        with self._lock:
            self.rows += rows

    def progress(self) -> int | None:
        """The rows done, or None if nothing is running."""
        if self.state is not None:
            return int(self.state.rows_cpu + self.state.rows_gpu) if self.state.active else None
        with self._lock:
            unfinished = sum(map(len, list(self._interpreting.values())))
            return self.rows + unfinished if self._batches else None

    def is_undisturbed(self) -> bool:
        """Whether it has neither failed nor been there for a Ctrl-C, so that it may serve again."""
        return not self.stopped and runner.gu_interrupts(False) == self.interrupts

    def fail(self, error: BaseException) -> None:
        with self._lock:
            self._error = self._error or error
        self.stopped = True

    def interrupt(self, error: BaseException) -> None:
        """Fail, and also stop whatever is running now."""
        self.fail(error)
        if self.state is not None:
            runner.gu_fail(self.state.token, Failure.STOPPED)
        with self._lock:
            self._is_interrupted = True
            for thread in set(self._interpreting) - {threading.main_thread().ident}:
                _raise_in(thread, KeyboardInterrupt)

    def failure(self) -> BaseException:
        """The error to raise. The thread that has it may need a moment to hand it in."""
        deadline = time.monotonic() + 60
        while self._error is None and time.monotonic() < deadline:
            time.sleep(0.001)
        _monitor.erase()
        return self._error or KeyboardInterrupt()


def _is_background_thread() -> bool:
    """Whether the program started this thread. One that Polars started serves some query."""
    thread = threading.current_thread()
    return thread is not threading.main_thread() and not isinstance(thread, threading._DummyThread)


def _raise_in(thread: Any, error: type[BaseException]) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))


class _Withdrawn(BaseException):
    """It takes the place of an interrupt that is on its way to a thread."""


def _withdraw_interrupt() -> None:
    """Merely clearing it would leave Python 3.11 expecting one, and any tracing would then hang."""
    with contextlib.suppress(_Withdrawn):
        _raise_in(threading.get_ident(), _Withdrawn)
        while True:
            pass  # it arrives here at the latest


def _is_interactive() -> bool:
    with contextlib.suppress(Exception):
        return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    return False


def _means_stop(presses: int) -> bool:
    """A program with a handler of its own for Ctrl-C has the first press to itself."""
    handler = signal.getsignal(signal.SIGINT) if presses else None
    module = getattr(getattr(handler, "func", handler), "__module__", None) or ""
    return handler is signal.default_int_handler or module.startswith(_EVENT_LOOPS) or presses > 1


def _release_unused_memory() -> bool:
    """True if there will be more to release."""
    devices = [host()]
    for context in contexts.living():
        with contextlib.suppress(DeviceError):
            context.driver.relax_capture_mode()
            devices.append(context)
    return any([device.release_unused(KEEP_IDLE_MEMORY) for device in devices])  # noqa: C419


class _Monitor:
    """A thread that lives for as long as there are activities, or idle memory."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._activities: weakref.WeakSet[Activity] = weakref.WeakSet()
        self._running = False
        self._shown = 0  # the width of the line on screen

    def watch(self, *activities: Activity) -> None:
        with self._lock:
            self._activities.update(activities)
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
            # Freeing device memory waits for running kernels, and Ctrl-C could not be heard.
            if idle >= _IDLE_TICKS and _release_unused_memory():
                idle = 0
            with self._lock:
                if idle >= _IDLE_TICKS and not self._activities:
                    self._running = False
                    return

    def _look(self) -> bool:
        """Whether anything is running."""
        lines, now, busy = [], time.monotonic(), False
        for activity in list(self._activities):
            rows = activity.progress()
            busy |= rows is not None
            # The program may have set a new handler meanwhile, in the place of ours.
            interrupts = runner.gu_interrupts(rows is not None)
            if activity.hears_ctrl_c and _means_stop(interrupts - activity.interrupts):
                activity.interrupts = interrupts
                activity.interrupt(KeyboardInterrupt())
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
        return busy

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
watch_memory = _monitor.watch
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_monitor.__init__)  # type: ignore[misc]
