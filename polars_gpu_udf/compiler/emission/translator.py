"""What every stand-in is given as `t`.

It is built in layers: `Builder` emits operations, `Flow` follows paths over symbolic values, and
`RowLoop` surrounds them. This adds what belongs to one pass, and the way to the world outside.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from types import CodeType
from typing import Any, NoReturn

from polars_gpu_udf.compiler.emission import captures, fields
from polars_gpu_udf.compiler.emission.attempts import Attempt
from polars_gpu_udf.compiler.emission.row_loop import RowLoop
from polars_gpu_udf.compiler.emission.scratch import Scratch
from polars_gpu_udf.compiler.guards.interference import Interference
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.ir.code import Block, Operand, Word
from polars_gpu_udf.compiler.refusals import Location, Unsupported, patched
from polars_gpu_udf.compiler.stand_ins import origins, patches
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.effects import EffectLog
from polars_gpu_udf.compiler.values.kinds import FALSE, TRUE, Captured, Picked, Value

CONTEXT = "context"  # the environment's key for what a `with` block has set for those inside it


class Translator(RowLoop):
    """The state of one pass over the function."""

    def __init__(self, attempt: Attempt) -> None:
        self.hides_code = False  # a row that gives up may go on to code that is not translated
        super().__init__(attempt)
        self.env[CONTEXT] = kinds.NONE
        self._attempt = attempt
        self.reads, self.options, self.outputs = attempt.reads, attempt.options, attempt.outputs
        self.effects, self.scratch = EffectLog(partial(fields.end_record, self)), Scratch(self)
        fields.begin_row(self)
        self.frames: list[CodeType] = []  # the code objects being inlined, outermost first
        self.callers: list[tuple[CodeType, int]] = []  # but for stand-ins, and with their lines
        self.calls: list[Any] = []  # those of them that are calls of the user's; see `calls`
        self.descents = 0  # how many calls have walked down a captured graph
        self.handling: list[Hashable] = []  # the key of each frame's exception in hand
        self.memo_calls: list[Any] = []  # see `memos`, for these two
        self.memo_shapes: dict[CodeType, Hashable] = {}
        self.recursion: Any = None  # the innermost `Recursion`
        self.helpers: dict[Hashable, Any] = {}  # see `subroutines`
        self.helper_numbers = itertools.count()
        self.may_skip_branches = True
        self.skipped: list[Unsupported] = []  # what rows give up on, since it does not compile
        self.interference: Interference | None = None  # while it looks for blockers
        self.known_refusal: Unsupported | None = None  # a package's, which a search need not redo
        # The scratch fields that may be unset where a path is left to the interpreter, unseen
        self.unset_fields: set[tuple[Captured, str]] = set()
        self.in_stand_in = False  # whether the current instruction is this library's own code
        self.knows_effects = True  # nothing that was refused could change a variable or be caught
        # The outermost of the loops over constants around it, and how often they repeat it
        self.unrolling: tuple[Hashable, int] | None = None

    def count_instruction(self) -> int:
        """Returns how many all passes of this attempt have run."""
        self._attempt.instructions += 1
        if not self._attempt.instructions % 64:
            self.reads.check_time()
        return self._attempt.instructions

    def give_up(self, outcome: Outcome = Outcome.RERUN, *, raises: bool = False) -> NoReturn:
        is_seen = (
            raises or self.in_stand_in or (self.options.skips_branches and self._was_searched())
        )
        if outcome is Outcome.RERUN and not raises:
            self.hides_code |= self.catcher is not None or not self.in_stand_in
        if outcome is Outcome.RERUN and not is_seen:
            for owner, names in self.choices.scratch_fields.items():
                unset = (n for n in names if not self.env.get((owner, n), FALSE).is_(TRUE))
                self.unset_fields.update((owner, name) for name in unset)
        super().give_up(outcome, raises=raises)

    def give_up_if(
        self, condition: Operand, outcome: Outcome = Outcome.RERUN, protects: Sequence[Operand] = ()
    ) -> None:
        self.hides_code |= outcome is Outcome.RERUN and self.catcher is not None
        super().give_up_if(condition, outcome, protects)

    def _was_searched(self) -> bool:
        return not any(problem.is_watched for problem in self.skipped)

    def try_speculation(self) -> bool:
        """Whether a stand-in should take its more general way, such as giving rarer kinds too.

        If the function then does not compile, translation starts again without any such ways.
        """
        self._attempt.has_speculated = self.options.speculates
        return self.options.speculates

    @property
    def is_last_resort(self) -> bool:
        """Whether a refusal is no fault of speculation, which another attempt would go without."""
        return not self._attempt.has_speculated

    def skip(self, problem: Unsupported, depth: int, *, is_watched: bool) -> None:
        """Note why rows will give up here, and by which of the first `depth` callers they came."""
        placed = problem.again()
        placed.is_watched = is_watched
        for code, line in reversed(self.callers[:depth]):
            placed.leave(Location(code.co_filename, line), origins.of_code(code), code.co_qualname)
        self.skipped.append(placed)

    def leave_variant(self, problem: Unsupported) -> None:
        if self.choices.skips_variants:
            self.skip(problem, len(self.callers), is_watched=True)

    def want_constants(self) -> None:
        """Translate again, once, with what is known now unrolled as far as can be."""
        if not self.choices.wants_constants:
            self.choices.wants_constants = True
            self.inference.forget_containers()  # more lists may stay unrolled

    def want_names(self) -> None:
        """The same, and then once more with short ranges too, whose numbers may go into names."""
        self.want_constants()
        if not self.choices.unrolls_ranges:
            self.choices.unrolls_ranges = True
            self.choices.rolled.clear()  # a generator may have had a range in it
            self.inference.forget_containers()

    def inexact_if(self, condition: Operand, operation: str) -> None:
        """In such rows, the last bits of an operation may differ from its library's."""
        if self.options.to_the_bit and not self.options.gpu:
            self.give_up_if(condition)
        elif condition is not False:
            self.outputs.inexact.add(operation)

    # Scratch space

    @property
    def may_repeat(self) -> bool:
        return self.scratch.may_repeat

    def turns(self, carried: list[Hashable], *, reclaims: bool) -> AbstractContextManager[None]:
        return self.scratch.loop(carried, reclaims=reclaims)

    def end_turn(self, head: Block, carried: list[Value]) -> None:
        self.scratch.end_turn(head, carried)

    def grow(self, top: Operand, *, owner: Operand) -> None:
        """Take the top that a routine gave, or its -1, after making room for what is at `owner`."""
        self.give_up_if(top < 0, Outcome.NO_SCRATCH)
        self.assign(self.top, top)
        self.scratch.keep(owner, took=True)

    def allocate(self, size: Word, *, aligned: bool = False) -> Word:
        """Scratch space, which lasts as `scratch` says. `size` is below 2**62."""
        start = (self.top + 7) & -8 if aligned else self.variable(self.top)
        end = start + size
        self.give_up_if(end > self.scratch_end, Outcome.NO_SCRATCH)
        self.assign(self.top, end)
        return start

    # The world outside

    def rely_on(self, real: Any, name: str = "") -> None:
        """A stand-in is about to serve a library's function, class, or attribute of a class."""
        if patches.may_be_patched(real) and (found := self.reads.get(patches.behind, real, name)):
            raise patched(found)

    def capture(self, reader: Callable[..., Any], *args: Any) -> Value:
        """The value that `reader(*args)` has each time the query runs."""
        return self.captured(self.reads.read(reader, *args))

    def look(self, reader: Callable[..., Any], subject: Value, *args: Any) -> Value:
        """As `capture`, for an object from outside that the data may have picked."""
        if isinstance(subject.kind, Picked):
            return captures.column[object](self, subject, reader, args)
        return self.capture(reader, subject.kind, *args)

    def captured(self, index: int) -> Value:
        return captures.value_of(self, index)

    def object_of(self, value: Value) -> Any:
        """The object behind a captured value. Only its fingerprint may be relied on."""
        assert isinstance(value.kind, Captured)
        return self.reads.objects[value.kind.index]
