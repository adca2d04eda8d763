"""What a site's calls take in the interpreter, in this run and in earlier ones."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from polars_gpu_udf.acceleration.calls import ROW_SECONDS, Call
from polars_gpu_udf.config import Settings

if TYPE_CHECKING:
    from polars_gpu_udf.cache.costs import Cost

T = TypeVar("T")

_MEASURABLE = 0.0003  # seconds


@dataclass
class Totals:
    seconds: float = 0.0  # what all calls would take in Polars, those under way included
    wasted: float = 0.0  # on looking for kernels
    saved: float = 0.0  # by running them


everyone = Totals()


class Account(Totals):
    """One site's."""

    rate: float | None = None  # Polars' seconds for a row
    spent = 0.0  # in Polars, so far
    overdue = 0.0  # the seconds after which a translation was stopped
    earlier: Cost | None = None
    has_recalled = False
    _timed_rows, _noted = 0, (0.0, 0.0)

    def expected(self, rows: int) -> float:
        return (self.rate or ROW_SECONDS) * rows

    def count(self, seconds: float) -> float:
        self.seconds += seconds
        everyone.seconds += seconds
        return seconds

    def waste(self, seconds: float) -> None:
        self.wasted += seconds
        everyone.wasted += seconds

    def timed(self, call: Call, work: Callable[[], T]) -> T:
        """Learn the rate. The thread's own clock leaves out its waits for the GIL."""
        done, start, busy = call.done, time.perf_counter(), time.thread_time()
        result = work()
        if call.done > done:
            busy = time.thread_time() - busy or 1e9  # it ticks coarsely on Windows
            self._timed_rows += call.done - done
            self.spent += min(time.perf_counter() - start, busy)
            if self.spent >= _MEASURABLE:
                self.rate = self.spent / self._timed_rows
        return result

    def recall(self, call: Call, settings: Settings) -> None:
        from polars_gpu_udf.cache import costs

        self.has_recalled, self.earlier = True, costs.recall(call.function, settings)
        if self.earlier is not None:
            self.rate, self.overdue = self.rate or self.earlier.rate, self.earlier.overdue

    def has_news(self) -> bool:
        """Whether a later run should hear of more than it would. That is so only a few times."""
        seconds, overdue = self.earlier[1:] if self.earlier else self._noted
        seconds, overdue = max(seconds, self._noted[0]), max(overdue, self._noted[1])
        return self.seconds > 1.5 * seconds or self.overdue > overdue

    def note(self, call: Call, settings: Settings) -> None:
        from polars_gpu_udf.cache import costs

        self._noted = max(self.seconds, self.earlier.seconds if self.earlier else 0), self.overdue
        costs.note(call.function, costs.Cost(self.expected(1), *self._noted), settings)
