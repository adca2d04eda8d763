"""What the policy and the search for a kernel tell each other."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from polars_gpu_udf.acceleration.runners import Runner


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
        return any(map(threading.Event.is_set, self.pending))
