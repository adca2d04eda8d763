"""The code with which the idle threads of a warp help its one row. See `runtime.core.warps`."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from polars_gpu_udf.compiler.ir.abi import WARP
from polars_gpu_udf.compiler.ir.code import Block, Builder, Operand
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.core import warps
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES, Routine, reachable
from polars_gpu_udf.compiler.runtime.strings.shared_scans import HELP


class Helpers:
    """For a kernel that calls these routines. It is false if none of them asks for help."""

    def __init__(self, b: Builder, calls: Iterable[Routine]) -> None:
        called = set(reachable(calls))
        self._b, self._tasks = (
            b,
            [help_ for asks, help_ in HELP.items() if ROUTINES[asks] in called],
        )

    def __bool__(self) -> bool:
        return bool(self._tasks)

    def announce(self, has_helpers: Operand) -> None:
        """Each thread must, before its first row. All of a warp's say the same."""
        b = self._b
        b.when(
            b.call(p.is_gpu),
            lambda: b.call(p.store, b.call(warps.mailbox) + warps.HAS_HELPERS, has_helpers),
        )

    def serve_or_dismiss(self) -> None:
        """At the end of a row, in a warp that has helpers: they get there at once."""
        b, end, helper = self._b, Block(), (self._b.call(p.thread_index) & (WARP - 1)) - 1
        b.block, waiting = b.branch(helper < 0)
        b.call(warps.ask, warps.STOP, 0, 0, 0, 0, 0, 0)
        b.jump(end)
        b.block = waiting
        box, head = b.call(warps.mailbox), Block()
        b.jump(head)
        b.block = head
        b.call(p.converge)
        task = b.call(p.peek, box + warps.TASK)
        for number, routine in self._tasks:
            b.when(b.eq(task, number), functools.partial(b.call, routine, box, helper))
        b.call(p.converge)
        b.block, stopped = b.branch(b.ne(task, warps.STOP))
        b.jump(head)
        b.block = stopped
        b.jump(end)
        b.block = end
