"""Which blocks of a function are left to the interpreter, with the rows that reach them.

In the user's own code that takes a search, which shows what the refused code could do. A package's
branches are left at once, and its interpreted rows are watched instead: see `guards.watch`.
"""

from __future__ import annotations

import sys
import types
from typing import NoReturn

from polars_gpu_udf.compiler.bytecode import blocks as bytecode
from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.compiler.bytecode.blocks import Block
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import coverage
from polars_gpu_udf.compiler.refusals import Location, Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values.objects import Function


def _is_watched(t: Translator, code: types.CodeType) -> bool:
    """The standard library's code goes by whoever has called it."""
    codes = code, *(caller for caller, _ in reversed(t.callers))
    libraries = (origins.of_code(each) for each in codes)
    nearest = next((each for each in libraries if each not in sys.stdlib_module_names), None)
    return t.options.guided or origins.is_third_party(nearest)


def may_watch(t: Translator) -> bool:
    """Whether the latest instruction is in code whose interpreted rows would be watched."""
    return bool(t.callers) and _is_watched(t, t.callers[-1][0])


def give_up(t: Translator, construct: str) -> NoReturn:
    """Leave the row to the interpreter, which may set up what it lacks. The program is watched."""
    t.skip(Unsupported(construct, Reason.NOT_REACHED), len(t.callers), is_watched=True)
    t.give_up()


def watch_hidden_changes(t: Translator) -> None:
    """The function has code that changes something, though no path of the kernel leads there.

    A row that runs again may still get there, as into a handler for what only Python can raise.
    """
    is_explained = t.skipped or t.choices.scratch_fields or t.cooperative or t.outputs.needs_device
    function = t.reads.objects[0]
    if t.hides_code and not is_explained and changes.has_state(function, in_packages=True):
        construct = "a change that only rows in the interpreter can make"
        t.skip(Unsupported(construct, Reason.NOT_REACHED), 0, is_watched=True)


class Branches:
    """Those of one call."""

    def __init__(self, t: Translator, function: Function) -> None:
        self._t, self._code = t, function.code
        self.library = origins.of_code(function.code)
        self._is_watched = not function.is_stand_in and _is_watched(t, function.code)
        # Whether the search for blockers goes on here, rather than at the call of a library
        self.is_users = not function.is_stand_in and (
            not t.frames or self.library in (None, origins.of_code(t.frames[0]))
        )
        self._earlier, self._depth = len(t.skipped), len(t.callers)
        self._refused: list[Unsupported] = []
        self._lines_run = 0
        if t.options.guided and not function.is_stand_in:
            self._lines_run = t.reads.get(coverage.lines_run, coverage.name_of(function.code))
        # No traced row has called it, as with a callback for what is seldom found.
        self._is_uncalled = t.options.guided and self._is_watched and not self._lines_run

    def is_unreached(self, block: Block) -> bool:
        """Whether rows have been seen in this function, but none of them here."""
        if not self._lines_run:
            return False
        first = self._code.co_firstlineno  # which stands for the jumps that have no line
        lines = {(each.span.lineno or first) - first for each in block.instructions}
        if any(line <= 0 or self._lines_run >> line & 1 for line in lines):
            return False
        problem = Unsupported("a branch that the first rows did not take", Reason.NOT_REACHED)
        location = Location(self._code.co_filename, block.instructions[0].line)
        problem.leave(location, self.library, self._code.co_qualname)
        self._t.skip(problem, self._depth, is_watched=True)
        return True

    def skips(self, block: Block, problem: Unsupported) -> bool:
        """Whether to leave the rows that reach a refused block to the interpreter."""
        t = self._t
        if not (self.is_users or self._is_watched):
            return False
        is_new = problem.is_for_a_variant and not t.choices.skips_variants
        if self._is_watched and is_new and t.is_last_resort:
            t.choices.skips_variants = t.inference.changed = True
        if not (self._is_uncalled or bytecode.is_avoidable(self._code, block)):
            return False
        problem.is_in_a_branch |= self.is_users
        is_searched = self.is_users and t.options.skips_branches
        if not (t.may_skip_branches and (is_searched or (self._is_watched and t.is_last_resort))):
            return False
        self._refused.append(problem)
        t.skip(problem, self._depth, is_watched=self._is_watched)
        return True

    def never_returns(self) -> None:
        """If that is for a refusal, the branch only seemed rare, and the caller's may be."""
        if self._is_watched and self._refused and not self._is_uncalled:
            del self._t.skipped[self._earlier :]
            raise self._refused[-1]  # the tests for rare cases tend to come first
