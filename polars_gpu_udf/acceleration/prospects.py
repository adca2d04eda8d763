"""What the policy and the search for a kernel tell each other."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.calls import Call
    from polars_gpu_udf.acceleration.runners import Runner
    from polars_gpu_udf.compiler.guards.coverage import Tracer

_TRACED_ROWS, _MOST_TRACES, _SURVEYED_ROWS = 200, 3, 8


class Allowance(NamedTuple):
    """What a site's `seconds` in the interpreter pay for."""

    seconds: float
    translating: float  # for how long, if no cache has the answer
    builds: bool
    in_background: bool
    starts_gpu: bool
    waits_from: float  # the seconds that a build must save, for the query to wait for it
    changes_bits: bool  # no exact answer of the site's can be in the same column as the next


class Prospects(NamedTuple):
    """What a look for a kernel has found. It is replaced whole, since threads share it."""

    runner: Runner | None = None
    identity: Hashable | None = None  # of the calls that the runner serves
    pending: tuple[threading.Event, ...] = ()  # after any of these, a look may find better
    must_wait: bool = False  # rows that ran meanwhile would have other last bits
    obstacles: Sequence[str] = ()

    def has_news(self) -> bool:
        return any(event.is_set() for event in self.pending)


class Guide:
    """For a package that does not compile whole: the lines that a site's rows have run."""

    def __init__(self) -> None:
        self.tracer: Tracer | None = None  # with one, translation takes only those lines
        self.wants_rows = self.has_news = False
        self._traces = 0

    def consider(self, refusal: Exception, call: Call) -> None:
        may_pass = getattr(refusal, "may_pass", False) or getattr(refusal, "may_be_a_cache", False)
        if may_pass and call.is_resumable:
            self.ask_for_rows()

    def ask_for_rows(self) -> None:
        from polars_gpu_udf.compiler.guards import coverage

        self.wants_rows = self._traces < _MOST_TRACES and coverage.can_trace()

    def trace(self, call: Call) -> bool:
        """The same number in each run, so that the next finds this one's translation on disk."""
        from polars_gpu_udf.compiler.guards import coverage

        count = min(_TRACED_ROWS << 2 * self._traces, (call.rows - call.done) // 2)
        if not _traced(call, tracer := self.tracer or coverage.Tracer(), count):
            return False
        self.has_news, self.wants_rows = tracer.has_news() or self.tracer is None, False
        self.tracer, self._traces = tracer, self._traces + 1
        tracer.publish()
        return True


def lines_in_packages(call: Call) -> int:
    """How many different ones the call's next few rows run."""
    from polars_gpu_udf.compiler.guards import coverage

    _traced(call, tracer := coverage.Tracer(), _SURVEYED_ROWS)
    return tracer.lines_in_packages()


def _traced(call: Call, tracer: Tracer, count: int) -> bool:
    function, call.function = call.function, tracer.around(call.function)
    try:
        return bool(count) and call.go_on(count)
    finally:
        call.function = function
