"""Building kernels in worker processes, while this one goes on.

Threads will not do: llvmlite lets one in at a time, and after each of its many calls a build would
wait for the GIL. So a thread here only talks to its worker, and puts the result in the caches.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import os
import subprocess
import sys
import threading
import time
from typing import Any

from polars_gpu_udf import counters
from polars_gpu_udf.cache import building, kernels, listings, worker
from polars_gpu_udf.compiler.ir.program import Program
from polars_gpu_udf.config import Settings
from polars_gpu_udf.errors import log

IDLE_SECONDS = 5.0  # after which a worker ends
EXIT_SECONDS = 2.0  # the longest that a program's end waits for builds
_MOST_WORKERS = 8


class Build:
    """Once it has `ended`, the kernel is in the caches, or there is a `problem`, or no worker."""

    def __init__(self, program: Program, target: str, settings: Settings, context: int | None):
        self.program, self.target, self.settings, self.context = program, target, settings, context
        self.name = counters.planning.get()
        key = kernels.key_of(program, target)
        folder = os.fspath(settings.cache_folder)
        self.order: Any = key, program.digest, listings.listed(program.kernel), target, folder
        self.ended = threading.Event()
        self.problem: str | None = None
        self.seconds = 0.0  # that it took
        self.worth = 0.0  # the seconds that the kernel would save a program's next run


class _Pool:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: collections.deque[Build] = collections.deque()
        self.builds: dict[tuple[str, str], Build] = {}  # those that have not ended
        self._workers: dict[threading.Thread, subprocess.Popen[bytes]] = {}
        self._leaving: list[threading.Thread] = []
        self._lingers = True
        self.is_open = bool(sys.executable) and not getattr(sys, "frozen", False)

    def prepare(self, most: int, extra: int) -> None:
        """Have a worker for each build and `extra` more, as far as `most` allows."""
        with self._changed:
            self._lingers = True
            wanted = min(len(self.builds) + extra, most, _MOST_WORKERS)
            try:
                while self.is_open and len(self._workers) < wanted:
                    self._add_worker()
            except (OSError, RuntimeError) as error:  # the latter as the interpreter shuts down
                if not self._workers:
                    self._close(f"{type(error).__name__}: {error}")

    def _add_worker(self) -> None:
        process = subprocess.Popen(
            [sys.executable, "-P", worker.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the program, which may well go on
        )
        thread = threading.Thread(
            target=self._serve, args=(process,), name="gpu_udf build", daemon=True
        )
        try:
            thread.start()
        except RuntimeError:
            _stop(process)
            raise
        self._workers[thread] = process

    def submit(self, build: Build, most: int) -> Build:
        with self._changed:
            known = self.builds.setdefault((build.program.digest, build.target), build)
            if known is build:
                self._waiting.append(build)
                self._changed.notify()
                self.prepare(most, 0)
                if not self.is_open:
                    self._close("")
            return known

    def _serve(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None and process.stdout is not None
        build, has_started = None, False
        try:
            worker.send(process.stdin, [entry for entry in sys.path if type(entry) is str])
            worker.receive(process.stdout)
            has_started = True
            while (build := self._next()) is not None:
                start = time.perf_counter()
                worker.send(process.stdin, build.order)
                outcome, content = worker.receive(process.stdout)
                self._conclude(build, outcome, content, time.perf_counter() - start)
        except Exception as error:
            with self._changed:
                self._leave()
                if not has_started:
                    self._close(f"it ended at its start ({error!r})")
                elif build is not None:
                    self._end(build, "the process that was building it died")
                    self.prepare(len(self._workers) + 1, 0)
        finally:
            _stop(process)

    def _next(self) -> Build | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._lingers, IDLE_SECONDS)
            if self._waiting:
                return self._waiting.popleft()
            self._leave()
            return None

    def _leave(self) -> None:
        del self._workers[thread := threading.current_thread()]
        self._leaving = [*filter(threading.Thread.is_alive, self._leaving), thread]

    def _conclude(self, build: Build, outcome: str, content: Any, seconds: float) -> None:
        with self._changed:  # so that no fork finds a lock of the caches or the counters held
            if outcome == worker.BUILT:
                kernels.keep(build.program, build.target, build.order[0], content, build.settings)
                counters.add(build.context, build.name, compiles=1, compile_seconds=seconds)
                build.seconds = seconds
            elif outcome == worker.FOREIGN:
                self._close(content)
            self._end(build, content if outcome == worker.FAILED else None)

    def _end(self, build: Build, problem: str | None = None) -> None:
        self.builds.pop((build.program.digest, build.target), None)
        build.problem, build.order = problem, None
        build.ended.set()

    def _close(self, reason: str) -> None:
        if self.is_open and reason:
            log.info("kernels cannot be built in the background: %s", reason)
        self.is_open = False
        while self._waiting:
            self._end(self._waiting.popleft())
        self.dismiss()

    def dismiss(self) -> None:
        with self._changed:
            self._lingers = False
            self._changed.notify_all()

    def finish(self) -> None:
        """At exit. A build gets as long as it would save next time, but nothing after Ctrl-C."""
        start = time.monotonic()
        is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
        with contextlib.suppress(KeyboardInterrupt):
            for build in () if is_interrupted else list(self.builds.values()):
                build.ended.wait(start + min(build.worth, EXIT_SECONDS) - time.monotonic())
        with self._changed:
            self._close("")
            threads = [*self._workers, *self._leaving]
            for process in self._workers.values():
                process.kill()
        for thread in threads:
            thread.join()

    def hold(self) -> None:
        self._changed.acquire()

    def release(self) -> None:
        self._changed.release()

    def disown(self) -> None:
        """In the child of a fork, which has the pipes but neither the threads nor the workers."""
        for process in self._workers.values():
            process.returncode = 0
            _stop(process)
        for build in self.builds.values():
            build.ended = threading.Event()
            build.ended.set()
        self.__init__()  # type: ignore[misc]


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:  # which closes the pipes, and waits
        process.kill()


_pool = _Pool()
atexit.register(_pool.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pool.hold, after_in_parent=_pool.release, after_in_child=_pool.disown
    )


def can_build(program: Program, settings: Settings) -> bool:
    return _pool.is_open and settings.cache and not program.externals


def prepare(most: int) -> None:
    """Start a worker now, for a build that is about to come."""
    _pool.prepare(most, 1)


def start(
    program: Program, target: str, settings: Settings, context: int | None, most: int
) -> Build:
    """`most` is how many may run at once. The work counts for `context`."""
    if (build := _pool.builds.get((program.digest, target))) is not None:
        return build
    engine = target if building.is_gpu(target) else "the CPU"
    log.info("compiling %s for %s in the background", counters.planning.get(), engine)
    return _pool.submit(Build(program, target, settings, context), most)


def dismiss() -> None:
    """Let the workers end as soon as they have nothing to do."""
    _pool.dismiss()


def under_way() -> int:
    return len(_pool.builds)
