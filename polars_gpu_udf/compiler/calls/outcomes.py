"""How a call ends, as one value, for bodies that are not translated where they are called.

An outcome is a tuple of the result alone, or an exception, or a union of such.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.flow import Edge
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import Dead
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Heap, Kind, Local, Static, Union, Unrolled, Value
from polars_gpu_udf.compiler.values.objects import Internal, Raised


@dataclass(frozen=True)
class _Collector:
    t: Translator
    edges: list[Edge]

    def catch(self, error: Value) -> None:
        self.t.leave(self.edges, error)


def of(t: Translator, run: Callable[[], Value], *, catches: bool) -> Value | None:
    """None if no path gets out. Unless it `catches` them, exceptions end the row."""
    edges: list[Edge] = []
    outer, t.catcher = t.catcher, _Collector(t, edges) if catches else None
    try:
        with contextlib.suppress(Dead):
            t.leave(edges, kinds.pack(run()))
    finally:
        t.catcher = outer
    return t.collect(edges) if edges else None


def deliver(t: Translator, outcome: Value) -> Value:
    """Return or raise, in the caller."""
    return t.cases(lambda v: t.raise_(v) if v.cls is Raised else v.items[0], outcome)


def within(t: Translator, kind: Kind) -> Iterator[Kind]:
    """A kind, and those of all that it holds."""
    pending = [kind]
    for each in pending:
        yield each
        if isinstance(each, Unrolled | Union):
            pending += each.items if isinstance(each, Unrolled) else each.variants
        elif isinstance(each, Heap) and (item := t.inference.item_of(each)) not in pending:
            pending.append(item)


def is_data(t: Translator, kind: Kind) -> bool:
    """Whether its parts say all about it. A closure or a bound method hides variables."""
    return not any(
        isinstance(each, Local) or (isinstance(each, Static) and isinstance(each.value, Internal))
        for each in within(t, kind)
    )
