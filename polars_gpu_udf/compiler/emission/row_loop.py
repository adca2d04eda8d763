"""The loop over rows that surrounds the function: its exits, its limits and its barriers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from polars_gpu_udf.compiler.emission.attempts import Attempt
from polars_gpu_udf.compiler.emission.flow import Flow
from polars_gpu_udf.compiler.emission.schedules import Schedule
from polars_gpu_udf.compiler.ir.abi import Outcome, Slot
from polars_gpu_udf.compiler.ir.code import Block, Operand, Var, type_of
from polars_gpu_udf.compiler.ir.passes import reverse_postorder, used
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.values import kinds

_POLL_INTERVAL = 2**16  # iterations between two looks at the cancel word
_RACING_POLL_INTERVAL = 2**11  # the same, when the other engine may soon have done the row
TURN_BYTES = 512  # a routine goes through about so many while CPython takes one turn of a loop
_SPARE_BYTES = 2**22


class RowLoop(Flow):
    """Creating it opens the loop, and `close` ends it."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self.counts_failures = attempt.options.null_on_error
        self._exits: dict[Outcome, Block] = {}
        self._no_result = Block()
        self._barriers: list[Block] = []

        thread = self.call(p.thread_index)
        scratch = self.slot(Slot.SCRATCH) + thread * self.slot(Slot.SCRATCH_SIZE)
        scratch_end = scratch + self.slot(Slot.SCRATCH_SIZE)
        self._position = self.variable(thread)
        self._ticks, self._next_poll = self.variable(0), self.variable(_POLL_INTERVAL)
        self._poll_interval = self.variable(_POLL_INTERVAL)
        self.schedule, self._head = Schedule(self, self._position), Block()
        self.jump(self._head)
        self.block = self._head
        self.block, _ = self.branch(self._position < self.slot(Slot.SPAN))
        self.row, self.top = self.variable(self._position), self.variable(scratch)
        self.scratch_end = self.variable(scratch_end)
        self.schedule.begin_row(self.row, self.top, self.scratch_end)
        self._deadline = self._ticks + self.slot(Slot.LOOP_LIMIT)
        self._alarm = self.variable(self._sooner(self._next_poll, self._deadline))
        self._excess = self.variable(self._ticks * TURN_BYTES - _SPARE_BYTES)
        self.give_up_if(self.row >= self.slot(Slot.ROWS), Outcome.NULL)

    def close(self, words: Sequence[Operand] | None, types: kinds.Layout) -> list[Var]:
        """Bring every path together: with `words` from this one, with zeros from the others."""
        results, tail = [Var(self, type_) for type_ in types], Block()
        if words is not None:
            self._check_barriers(self.block)
        for block, operands in (self.block, words), (self._no_result, [type_() for type_ in types]):
            if operands is not None:
                self.block = block
                for var, operand in zip(results, operands, strict=True):
                    self.assign(var, operand)
                self.jump(tail)
        self.block = tail
        self.schedule.end_row()
        self.call(p.converge)
        return results

    def next_row(self, *, reads_long_rows: bool) -> None:
        self.assign(self._position, self._position + self.call(p.thread_count))
        self.jump(self._head)
        if not self.cooperative and (reads_long_rows or self.slot(Slot.SCRATCH) in used(self)):
            self.schedule.fill_gaps(self._poll_often)

    def _poll_often(self) -> None:
        self.assign(self._poll_interval, _RACING_POLL_INTERVAL)
        self.assign(self._next_poll, self._ticks + _RACING_POLL_INTERVAL)

    def exit_for(self, outcome: Outcome) -> Block:
        if outcome is Outcome.NULL:
            return self._no_result
        if outcome not in self._exits:
            current, self.block = self.block, Block(reruns_row=outcome is Outcome.RERUN)
            self._exits[outcome] = self.block
            self.assign(self.schedule.has_result, False)
            if outcome is Outcome.FAILED:
                self.call(p.fetch_add, self.slot(Slot.STATUS) + 8 * int(outcome), 1)
            else:
                self.call(p.store_8, self.slot(Slot.FLAGS) + self.row, int(outcome))
                self.call(p.store, self.slot(Slot.STATUS) + 8 * int(outcome), 1)
            if outcome is Outcome.LOOP_LIMIT:
                self.call(p.store, self.slot(Slot.CANCEL), 1)
            self.jump(self._no_result)
            self.block = current
        return self._exits[outcome]

    def exits(self) -> list[Block]:
        """All the blocks that `exit_for` has given."""
        return [self._no_result, *self._exits.values()]

    def _sooner(self, a: Operand, b: Operand) -> Operand:
        return self.select(a < b, a, b)

    def count_iteration(self, times: Operand = 1) -> None:
        """Keep the loop within the row's limit, and now and then look for a Ctrl-C."""

        def look() -> None:
            self.give_up_if(self._ticks > self._deadline, Outcome.LOOP_LIMIT)
            self.give_up_if(
                self.ne(self.call(p.peek, self.slot(Slot.CANCEL)), 0), Outcome.CANCELLED
            )
            self.assign(self._next_poll, self._ticks + self._poll_interval)
            self.assign(self._alarm, self._sooner(self._next_poll, self._deadline))

        self.assign(self._ticks, self._ticks + times)
        self.when(self._ticks > self._alarm, look)

    def excuse_iteration(self) -> None:
        """This turn of a loop does not count towards the limit, though it does towards a look."""
        self.assign(self._ticks, self._ticks - 1)
        self.assign(self._alarm, self._alarm - 1)

    def count_work(self, size: Operand) -> None:
        """A routine goes through so many bytes, which brings the next look for a Ctrl-C nearer."""
        if isinstance(size, Var):
            self.assign(self._alarm, self._alarm - (size >> 6))

    def count_excess(self, size: Operand) -> None:
        """Bytes of work that CPython is spared. A row that keeps repeating it ends sooner there."""

        def count() -> None:
            self.give_up_if(self._excess > self._ticks * TURN_BYTES)
            self.assign(self._excess, self._excess + size)

        if isinstance(size, Var) and self.may_repeat:
            self.when(size > TURN_BYTES, count)

    @property
    def may_repeat(self) -> bool:
        """Whether one row may come to the current instruction many times."""
        raise NotImplementedError

    # Grid-wide barriers

    @property
    def cooperative(self) -> bool:
        return bool(self._barriers)

    @property
    def barriers_passed(self) -> int:
        return len(self._barriers)

    def all_threads(self, call: Callable[..., Any], args: Sequence[Operand]) -> Any:
        """Make a call that rows without a result make too, with zeros for arguments."""
        barrier, absent = Block(), Var(self, bool)
        variables = [Var(self, type_of(arg)) for arg in args]
        padding = [var.type() for var in variables]
        for block, operands in (self.block, [False, *args]), (self._no_result, [True, *padding]):
            self.block = block
            for var, operand in zip([absent, *variables], operands, strict=True):
                self.assign(var, operand)
            self.jump(barrier)
        self._barriers.append(barrier)
        self.block, self._exits, self._no_result = barrier, {}, Block()
        result = call(*variables)
        self.give_up_if(absent, Outcome.NULL)
        return result

    def _check_barriers(self, end: Block) -> None:
        for barrier in self._barriers:
            around = reverse_postorder(self._head, lambda b: () if b is barrier else b.successors())  # noqa: B023
            after = reverse_postorder(barrier, Block.successors)
            in_loop = any(barrier in block.successors() for block in after)
            if in_loop or (end is not barrier and end in around):
                raise Unsupported(
                    "calling a cooperative function conditionally or in a loop", Reason.CALL
                )
