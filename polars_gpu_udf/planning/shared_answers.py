"""Running a function that may have effects once for all the uses of its expression."""

from __future__ import annotations

import hashlib
import io
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_gpu_udf.polars_compat.callbacks import Batch

Run = Callable[..., pl.Series]  # of a batch

_MOST_BYTES, _MOST_ANSWERS = 256 * 2**20, 1024
_locks: weakref.WeakKeyDictionary[Any, threading.RLock] = weakref.WeakKeyDictionary()


def one_at_a_time(call: object, run: Run) -> Run:
    """`run`, never side by side with that of another column or use of the same call."""
    lock = _locks.setdefault(call, threading.RLock())

    def locked(batch: Batch, return_dtype: Any = None) -> pl.Series:
        with lock:
            return run(batch)

    return locked


def _digest(batch: Batch) -> bytes:
    """Equal only for values that are the same to the bit."""
    written = io.BytesIO()
    for series in batch:
        series.to_frame("values").write_ipc_stream(written, compression="uncompressed")
    return hashlib.sha256(written.getbuffer()).digest()


@dataclass(eq=False)
class _Answer:
    key: bytes
    served: set[int] = field(default_factory=set)
    result: pl.Series | None = None
    size: float = 0
    lock: threading.RLock = field(default_factory=threading.RLock)


class SharedAnswers:
    """All the uses of one expression in one query, which run each batch once between them."""

    def __init__(self, run: Run) -> None:
        self.uses, self.started, self._run = 0, False, run
        self._answers: list[_Answer] = []  # those that some use has yet to ask for
        self._lock = threading.Lock()

    def answer(self, batch: Batch, use: int) -> pl.Series:
        self.started = True
        if self.uses == 1 or any(series.dtype == pl.Object for series in batch):
            return self._run(batch)
        answer = self._claim(batch, use)
        with answer.lock:
            if answer.result is None:
                answer.result = self._run(batch)
                answer.size = answer.result.estimated_size()
            return answer.result

    def _claim(self, batch: Batch, use: int) -> _Answer:
        key = _digest(batch)
        with self._lock:
            waiting = self._answers
            answer = next((a for a in waiting if a.key == key and use not in a.served), None)
            if answer is None:
                waiting.append(answer := _Answer(key))
            answer.served.add(use)
            if len(answer.served) >= self.uses:
                waiting.remove(answer)
            while len(waiting) > pl.thread_pool_size() and (
                len(waiting) > _MOST_ANSWERS or sum(a.size for a in waiting) > _MOST_BYTES
            ):
                del waiting[0]
        return answer

    def forget(self) -> None:
        self._answers = []
