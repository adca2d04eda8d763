"""Seconds that add up: work on several threads divides the time, and nested work takes its own."""

from __future__ import annotations

import os
import threading
import time


class _Clock:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.since = 0.0
        self.share = 0.0  # what a thread would have been charged by now, had it always been busy
        self.spans: dict[int, Span] = {}  # the innermost of each busy thread

    def read(self) -> float:
        now = time.perf_counter()
        self.share += (now - self.since) / len(self.spans) if self.spans else 0.0
        self.since = now
        return self.share


class Span:
    """A `with` block, whose `seconds` leave out those of the spans inside it."""

    seconds = 0.0

    def __enter__(self) -> Span:
        thread = self._thread = threading.get_ident()
        with _clock.lock:
            self._start, self._outer = _clock.read(), _clock.spans.get(thread)
            _clock.spans[thread] = self
        return self

    def __exit__(self, *exception: object) -> None:
        with _clock.lock:
            whole = _clock.read() - self._start
            self.seconds += whole
            if self._outer is None:
                _clock.spans.pop(self._thread, None)
            else:
                _clock.spans[self._thread] = self._outer
                self._outer.seconds -= whole


_clock = _Clock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_clock.__init__)  # type: ignore[misc]
