"""The code with which a kernel follows a schedule of rows. `csrc/execution/schedule.h` says why.

Only a kernel that reads strings or lists, or that uses scratch space, is ever given one. That is
known once the function has been translated, so gaps are left for the code, and may stay empty.
"""

from __future__ import annotations

from collections.abc import Callable

from polars_gpu_udf.compiler.emission.warp_helpers import Helpers
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Block, Builder, Kernel, Var
from polars_gpu_udf.compiler.ir.passes import reverse_postorder
from polars_gpu_udf.compiler.runtime.core import primitives as p

_ENTRY_BYTES = 32


class Schedule:
    """Made before a thread's first row, whose `position` in the schedule it is given."""

    def __init__(self, b: Builder, position: Var) -> None:
        self._b, self._position = b, position
        self._first = self._leave_gap()

    def begin_row(self, row: Var, top: Var, end: Var) -> None:
        """`top` and `end` bound the row's scratch space."""
        self._row, self._top, self._end = row, top, end
        self.is_followed, self.has_result = self._b.variable(False), self._b.variable(True)
        self._before = self._leave_gap()

    def end_row(self) -> None:
        """Where all of a row's paths have come together."""
        self._after = self._leave_gap()

    def _leave_gap(self) -> tuple[Block, Block]:
        b, gap, following = self._b, Block(), Block()
        b.jump(gap)
        gap.targets, b.block = (following,), following
        return gap, following

    def fill_gaps(self, when_racing: Callable[[], None]) -> None:
        """`when_racing` emits what a row does first if another kernel may take it over."""
        b, current = self._b, self._b.block
        calls = Kernel(reverse_postorder(b.entry, Block.successors), {}).actions()
        helpers = Helpers(b, calls)
        b.block, following = self._first
        has_helpers = b.variable(0)
        if helpers:
            is_listed = b.ne(b.slot(Slot.SCHEDULE), 0) & (self._position < b.slot(Slot.SPAN))
            b.when(is_listed, lambda: b.assign(has_helpers, b.call(p.load, self._entry() + 24)))
            helpers.announce(has_helpers)
        b.jump(following)
        b.block, following = self._before
        b.when(b.ne(b.slot(Slot.SCHEDULE), 0), lambda: self._take_entry(when_racing))
        b.jump(following)
        b.block, following = self._after
        ends = b.ne(b.slot(Slot.ENDED), 0) & self.has_result & (self._row < b.slot(Slot.ROWS))
        b.when(ends, lambda: b.call(p.store_8, b.slot(Slot.ENDED) + self._row, b.slot(Slot.MARK)))
        if helpers:
            b.when(b.call(p.is_gpu) & b.ne(has_helpers, 0), helpers.serve_or_dismiss)
        b.jump(following)
        b.block = current

    def _entry(self) -> Var:
        return self._b.slot(Slot.SCHEDULE) + self._position * _ENTRY_BYTES

    def _take_entry(self, when_racing: Callable[[], None]) -> None:
        """A row number past the last leaves the thread idle."""
        b, row, rows = self._b, self._row, self._b.slot(Slot.ROWS)
        entry = self._entry()
        b.assign(self.is_followed, True)
        b.assign(row, b.call(p.load, entry))
        b.assign(self._top, b.slot(Slot.SCRATCH) + b.call(p.load, entry + 8))
        b.assign(self._end, self._top + b.call(p.load, entry + 16))

        def skip_if_ended() -> None:
            word = b.call(p.peek, b.slot(Slot.ENDED) + (row & -8))
            mark = b.call(p.shift_right_unsigned, word, (row & 7) * 8) & 255
            b.assign(row, b.select(b.ne(mark, 0), rows, row))
            when_racing()

        b.when(b.ne(b.slot(Slot.ENDED), 0) & (row < rows), skip_if_ended)
        b.when(row < rows, lambda: b.call(p.store_8, b.slot(Slot.FLAGS) + row, 0))
