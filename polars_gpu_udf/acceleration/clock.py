"""Seconds that add up: calls which run side by side divide the time between them."""

from __future__ import annotations

import threading
import time

_lock = threading.Lock()
_running, _since = 0, 0.0
_share = 0.0  # what a call would have been charged by now, had it always been running


def _change(by: int) -> float:
    global _running, _since, _share
    with _lock:
        now = time.perf_counter()
        _share += (now - _since) / _running if _running else 0.0
        _running, _since = _running + by, now
        return _share


def start() -> float:
    return _change(1)


def stop(started: float) -> float:
    """The seconds of the call that got `started` from `start`."""
    return _change(-1) - started
