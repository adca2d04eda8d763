"""One launch of a kernel, as the Python runner asks for it and an engine answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from polars_gpu_udf.execute.inputs import Span


@dataclass(frozen=True)
class Launch:
    """`table` is complete but for the slots that point at memory, and `SPAN`."""

    table: list[int]
    inputs: list[Span]
    outputs: list[Span]
    allocate: Callable[[int], Any]  # gives a `pyarrow.Buffer` for the heap's content


class Report(NamedTuple):
    status: list[int]
    flags: Any  # a NumPy array of `Outcome`, or None if no row was flagged
    heap: Any  # a `pyarrow.Buffer`
