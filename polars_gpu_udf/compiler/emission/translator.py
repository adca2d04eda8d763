"""The loop over rows that surrounds the function, and what it offers to the code inside."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from polars_gpu_udf.compiler.emission import parameters
from polars_gpu_udf.compiler.emission.flow import Flow
from polars_gpu_udf.compiler.emission.schedules import Schedule
from polars_gpu_udf.compiler.emission.scratch import Scratch
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.guards.interference import Interference
from polars_gpu_udf.compiler.ir.abi import Outcome, Slot
from polars_gpu_udf.compiler.ir.code import Atom, Block, Var, type_of
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.ir.passes import reverse_postorder, used
from polars_gpu_udf.compiler.refusals import Blocker, Reason, Unsupported, patched
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins import patches, registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.effects import Sharing
from polars_gpu_udf.compiler.values.hints import Hints
from polars_gpu_udf.compiler.values.kinds import Captured, Foreign, Value

PARAMETER_BASE = 2**20  # parameters are numbered from here until the outputs have their slots
CONTEXT = "context"  # the environment's key for what a `with` block has set for those inside it
_POLL_INTERVAL = 2**16  # iterations between two looks at the cancel word
_RACING_POLL_INTERVAL = 2**11  # the same, when the other engine may soon have done the row
TURN_BYTES = 512  # a routine goes through about so many while CPython takes one turn of a loop
_SPARE_BYTES = 2**22


@dataclass
class Findings:
    """What lasts through all the passes of one translation."""

    reads: reads.Reads
    gpu: bool
    null_on_error: bool
    series: bool = False  # List and Array arguments are Series
    to_the_bit: bool = False
    hints: Hints = field(default_factory=Hints)
    constants: Constants = field(default_factory=Constants)
    tables: dict[Any, Any] = field(default_factory=dict)  # see `containers.resolve`
    externals: dict[str, Any] = field(default_factory=dict)  # `DeviceCode` by its name
    needs_device: str | None = None  # an external function that has no Python form
    last_looks: dict[Hashable, Any] = field(default_factory=dict)  # called once all else is read
    inexact: set[str] = field(default_factory=set)  # see `Program.inexact`
    steps: int = 0  # the instructions that all passes have run
    blockers: list[Blocker] | None = None  # a list once translation only looks for more of them
    skips_branches: bool = False  # whether to give up where a branch does not compile
    dtype: Any = None  # then the result's, from a survey
    may_venture: bool = True
    has_ventured: bool = False

    def ventures(self) -> bool:
        """Whether a stand-in should take its more general way, such as giving rarer kinds too.

        If the function then does not compile, translation starts again without any such ways.
        """
        self.has_ventured = self.may_venture
        return self.may_venture


class Translator(Flow):
    """One pass. Creating it opens the loop, and `close` ends it."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings.hints, findings.constants, null_on_error=findings.null_on_error)
        self.env[CONTEXT] = kinds.NONE
        self.findings = findings
        self.reads = findings.reads
        self.sharing, self.scratch = Sharing(), Scratch(self)
        self.frames: list[Any] = []  # the code objects being inlined, outermost first
        self.calls: list[Any] = []  # those of them that are calls of the user's; see `calls`
        self.recursion: Any = None  # the innermost `Recursion`
        self.helpers: dict[Hashable, Any] = {}  # see `subroutines`
        self.helper_numbers = itertools.count()
        self.may_skip_branches = findings.skips_branches
        self.skipped: list[Unsupported] = []  # what rows give up on, since it does not compile
        self.interference: Interference | None = None  # in a survey
        self.in_stand_in = False  # whether the current instruction is this library's own code
        self.knows_effects = True  # nothing that was refused could change a variable or be caught
        # The outermost of the loops over constants around it, and how often they repeat it
        self.unrolling: tuple[Hashable, int] | None = None
        self.counts_failures = findings.null_on_error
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

    def close(self, words: Sequence[Atom] | None, types: kinds.Layout) -> list[Var]:
        """Bring every path together: with `words` from this one, with zeros from the others."""
        results, tail = [Var(self, type_) for type_ in types], Block()
        if words is not None:
            self._check_barriers(self.block)
        for block, atoms in (self.block, words), (self._no_result, [type_() for type_ in types]):
            if atoms is not None:
                self.block = block
                for var, atom in zip(results, atoms, strict=True):
                    self.assign(var, atom)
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
            current, self.block = self.block, Block(gathers_doubts=outcome is Outcome.RERUN)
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

    def inexact_if(self, condition: Atom, operation: str) -> None:
        """In such rows, the last bits of an operation may differ from its library's."""
        if self.findings.to_the_bit and not self.findings.gpu:
            self.give_up_if(condition)
        elif condition is not False:
            self.findings.inexact.add(operation)

    def _sooner(self, a: Atom, b: Atom) -> Atom:
        return self.select(a < b, a, b)

    def count_iteration(self, times: Atom = 1) -> None:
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

    def count_work(self, size: Atom) -> None:
        """A routine goes through so many bytes, which brings the next look for a Ctrl-C nearer."""
        if isinstance(size, Var):
            self.assign(self._alarm, self._alarm - (size >> 6))

    def count_excess(self, size: Atom) -> None:
        """Bytes of work that CPython is spared. A row that keeps repeating it ends sooner there."""

        def count() -> None:
            self.give_up_if(self._excess > self._ticks * TURN_BYTES)
            self.assign(self._excess, self._excess + size)

        if isinstance(size, Var) and self.scratch.may_repeat:
            self.when(size > TURN_BYTES, count)

    def turns(self, carried: list[Hashable], *, reclaims: bool) -> AbstractContextManager[None]:
        return self.scratch.loop(carried, reclaims=reclaims)

    def end_turn(self, head: Block, carried: list[Value]) -> None:
        self.scratch.end_turn(head, carried)

    def grow(self, top: Atom, *, owner: Atom) -> None:
        """Take the top that a routine gave, or its -1, after making room for what is at `owner`."""
        self.give_up_if(top < 0, Outcome.NO_SCRATCH)
        self.assign(self.top, top)
        self.scratch.keep(owner, took=True)

    def allocate(self, size: Atom, *, aligned: bool = False) -> Atom:
        """Scratch space, which lasts as `frontend.scratch` says. `size` is below 2**62."""
        start = (self.top + 7) & -8 if aligned else self.variable(self.top)
        end = start + size
        self.give_up_if(end > self.scratch_end, Outcome.NO_SCRATCH)
        self.assign(self.top, end)
        return start

    # Grid-wide barriers

    @property
    def cooperative(self) -> bool:
        return bool(self._barriers)

    @property
    def barriers_passed(self) -> int:
        return len(self._barriers)

    def all_threads(self, call: Callable[..., Any], args: Sequence[Atom]) -> Any:
        """Make a call that rows without a result make too, with zeros for arguments."""
        barrier, absent = Block(), Var(self, bool)
        variables = [Var(self, type_of(arg)) for arg in args]
        padding = [var.type() for var in variables]
        for block, atoms in (self.block, [False, *args]), (self._no_result, [True, *padding]):
            self.block = block
            for var, atom in zip([absent, *variables], atoms, strict=True):
                self.assign(var, atom)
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

    # The world outside

    def rely_on(self, real: Any, name: str = "") -> None:
        """A stand-in is about to serve a library's function, class, or attribute of a class."""
        if patches.may_be_patched(real) and (found := self.reads.get(patches.behind, real, name)):
            raise patched(found)

    def capture(self, reader: Callable[..., Any], *args: Any) -> Value:
        """The value that `reader(*args)` has each time the query runs."""
        return self.captured(self.reads.read(reader, *args))

    def captured(self, index: int) -> Value:
        found = self.reads.objects[index]
        if reads.is_inscrutable(found):
            return Value(Foreign("a class with this metaclass, or its instance,"))
        if reads.is_parameter(found):
            atom = self.call(p.bits_float, self.slot(PARAMETER_BASE + index))
            return Value(kinds.runtime_kind(kinds.const(found).kind), (atom,))
        cls = type(found)
        becomes = registry.own_slot(cls, "captured")
        if cls in registry.SERVED:
            self.rely_on(cls)
        if reads.is_fixed_object(found) or kinds.is_scalar(found):
            value = parameters.value_of(self, index)
            return becomes(self, value) if becomes and cls in kinds.SCALARS else value
        if cls in kinds.SCALARS:  # such as a datetime with a `tzinfo` of unknown behaviour
            return Value(Foreign(f"this `{cls.__name__}`"))
        value = Value(Captured(index, cls))
        return becomes(self, value) if becomes else value

    def object_of(self, value: Value) -> Any:
        """The object behind a captured value. Only its signature may be relied on."""
        assert isinstance(value.kind, Captured)
        return self.reads.objects[value.kind.index]
