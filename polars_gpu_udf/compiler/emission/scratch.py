"""Scratch space in loops: each turn gives back what it took and no longer needs.

A loop has a mark, at first the top of scratch space when it begins. Whatever an older container
comes to hold lifts the mark past it. So at the end of a turn, only the variables that the loop
carries can point above the mark. Their strings and flat lists sink to it, once enough is wasted
to pay for the copy, and the rest is free. A loop that carries anything else keeps all.

Only loops over bytecode do so, since only their state is all in the environment.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, NamedTuple

from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.ir.code import Block, Op, Operand, Var, Word
from polars_gpu_udf.compiler.ir.passes import reverse_postorder
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Heap, Kind, Static, Union, Unrolled, Value

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.emission.translator import Translator

_TOLERATED = 256  # bytes of waste, beyond three times what is alive


class Allocation(NamedTuple):
    """Something in memory that a variable points to, by its first part."""

    is_new: Word  # whether any of it is above the mark
    size: Callable[[], Word]  # what its copy takes, at most; it is asked only if it is new
    relocate: Callable[
        [Operand, Operand], tuple[Operand, Operand]
    ]  # as `memory.rescue`, from `out` on


# By a kind's class: `find(t, value, mark)`, which is None for a value that cannot move
ALLOCATIONS: dict[type[Kind], Callable[[Translator, Value, Operand], Allocation | None]] = {}


def is_flat(kind: Kind) -> bool:
    """Whether its values certainly point to nothing in scratch space."""
    if isinstance(kind, Union | Unrolled):
        return all(map(is_flat, kind.variants if isinstance(kind, Union) else kind.items))
    if isinstance(kind, Static):
        is_unbound = kind == kinds.UNBOUND.kind
        return is_unbound or kinds.is_scalar(kind.value) or reads.is_fixed_object(kind.value)
    if isinstance(kind, Heap):
        return not kind.sites
    is_temporal = kind.cls in (date, datetime, time, timedelta)
    return is_temporal or isinstance(kind, kinds.Number | kinds.Outside | kinds.Foreign)


@dataclass
class Loop:
    entry: Block  # it runs once, before the first turn
    mark: Var
    reclaims: bool
    carried: set[Hashable]  # the keys of the variables that change
    history: tuple[int, ...]  # for `EffectLog.since`
    calls: int  # how many were under way when it began
    lasting: int = 0  # of the places in it that take scratch space, those that waste none
    memos: dict[Hashable, list[Var]] = field(default_factory=dict)


class Scratch:
    def __init__(self, t: Translator) -> None:
        self.t: Translator = t
        self.loops: list[Loop] = []  # those around the current instruction, outermost first
        self.watched: set[Hashable] = set()  # the sites whose every change comes with `keep`
        self.missed_memos = 0  # places in shared code that could use a `memo` of the caller's loop
        self._is_shared = False

    @property
    def may_repeat(self) -> bool:
        """Whether one row may come to the current instruction many times."""
        return self._is_shared or bool(self.loops)

    @contextlib.contextmanager
    def loop(self, carried: Iterable[Hashable], *, reclaims: bool) -> Iterator[None]:
        t = self.t
        mark = t.variable(t.top)
        loop = Loop(t.block, mark, reclaims, set(carried), t.effects.mark(), len(t.frames))
        self.loops.append(loop)
        try:
            yield
        finally:
            self.loops.pop()

    @contextlib.contextmanager
    def elsewhere(self) -> Iterator[None]:
        """For code that other places call too. Each call is followed by `after_call`."""
        outer = self.loops, self._is_shared
        self.loops, self._is_shared = [], True
        try:
            yield
        finally:
            self.loops, self._is_shared = outer

    def after_call(self, written: frozenset[Hashable]) -> None:
        """`written` has the sites of the containers, older than the call, that it may change."""
        if written:
            self.keep(0)

    def stop_reclaiming(self, depth: int = 0) -> None:
        """Make the open loops, from this depth on, keep all that they take."""
        for loop in self.loops[depth:]:
            loop.reclaims = False

    def keep(self, owner: Operand, *, took: bool = False) -> None:
        """What is at this address may now point to anything in scratch space.

        `took` says that one assignment to the top, just before, was for that.
        """
        t = self.t
        for loop in self.loops:
            is_newer = (owner >= loop.mark) & (owner < t.top)
            t.assign(loop.mark, t.select(is_newer, loop.mark, t.top))
            loop.lasting += took

    def memo(self, key: Hashable, count: int) -> list[Var]:
        """Variables that are zero when the outermost loop begins.

        The first is an address in scratch space, and is zero again once that is reclaimed.
        """
        t, outermost = self.t, self.loops[0]
        if key not in outermost.memos:
            current, t.block = t.block, outermost.entry
            outermost.memos[key] = [t.variable(0) for _ in range(count)]
            t.block = current
        return outermost.memos[key]

    def end_turn(self, head: Block, carried: list[Value]) -> None:
        """The carried variables have their values for the next turn."""
        t, loop = self.t, self.loops[-1]
        if not loop.reclaims or t.inference.changed or not self._wastes(head):
            return
        effects = t.effects.since(loop.history)
        if effects.written - effects.made - self.watched - t.env.keys():
            return
        allocations = [entry for value in carried for entry in self._allocations_in(value, True)]
        if not allocations:
            self._forget()
            t.assign(t.top, loop.mark)
        elif all(allocations):
            self._compact([entry for entry in allocations if entry])

    def _wastes(self, head: Block) -> bool:
        blocks = reverse_postorder(head, Block.successors)
        steps = (step for block in blocks for step in block.steps)
        takes = sum(isinstance(step, Op) and self.t.top in step.results for step in steps)
        return takes > self.loops[-1].lasting

    def _allocations_in(
        self, value: Value, is_real: Word
    ) -> Iterator[tuple[Var, Allocation] | None]:
        """Each address in a value, with what is there. None stands for one that cannot move."""
        t, finder = self.t, ALLOCATIONS.get(type(value.kind))
        if is_flat(value.kind):
            return
        if isinstance(value.kind, Union):
            for variant in value.variants:
                yield from self._allocations_in(
                    variant, is_real & t.is_variant(value, variant.kind)
                )
        elif isinstance(value.kind, Unrolled):
            for item in value.items:
                yield from self._allocations_in(item, is_real)
        else:
            found = finder and finder(t, value, self.loops[-1].mark)
            yield found and (value.operand, found._replace(is_new=is_real & found.is_new))

    def _forget(self) -> None:
        t = self.t
        for address, *_ in self.loops[0].memos.values():
            t.assign(address, t.select(address >= self.loops[-1].mark, 0, address))

    def _compact(self, allocations: list[tuple[Var, Allocation]]) -> None:
        """Copy what is alive past the top, since it may overlap, and then all of that down."""
        t, mark = self.t, self.loops[-1].mark
        alive = t.variable(0)
        for _, each in allocations:
            t.when(each.is_new, lambda: t.assign(alive, alive + each.size()))  # noqa: B023

        def compact() -> None:
            start, floor = (t.top + 7) & -8, (mark + 7) & -8
            out = t.variable(start)

            def relocate(address: Var, each: Allocation) -> None:
                moved, end = each.relocate(out, start - floor)
                t.assign(address, moved)
                t.assign(out, end)

            for address, each in allocations:
                t.when(each.is_new, lambda: relocate(address, each))  # noqa: B023
            t.call(memory.move, floor, start, out - start)
            self._forget()
            t.assign(t.top, floor + (out - start))

        pays = t.top - mark > 4 * alive + _TOLERATED
        t.when(pays & (t.top + alive + 8 <= t.scratch_end), compact)
