"""Recursion as a loop, with its frames at the far end of the row's scratch space.

The machine's stack is not used, since a GPU thread has too little of it. The function's body is
emitted once, at its outermost call. A call from within saves the variables that it still needs and
jumps to the start, and a return jumps back to where the newest frame says.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.calls import outcomes
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir import regions
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.ir.code import Block, Operand, Var
from polars_gpu_udf.compiler.refusals import Dead, Reason, Unsupported
from polars_gpu_udf.compiler.values.inference import widen
from polars_gpu_udf.compiler.values.kinds import NEVER, Value

Values = dict[Any, Value]  # by an argument's name, or a key of the environment
MAX_DEPTH = 500  # Python frames. A row that goes deeper runs again in the interpreter.


def _depth_limit() -> int:
    """Well short of where the interpreter, which starts some frames down, would raise."""
    return min(MAX_DEPTH, sys.getrecursionlimit() // 2)


@dataclass(frozen=True)
class _Call:
    """Until the body is complete, `before` leads straight to `after`."""

    before: Block
    after: Block
    moves: list[tuple[Var, Var]]
    floor: Var  # the end of free scratch space


class Recursion:
    """One outermost call. As in a loop, only arguments and variables that change are carried."""

    def __init__(self, t: Translator, site: Hashable, name: str, arguments: dict[str, Value]):
        self.t, self.site, self.name, self.arguments = t, site, name, arguments
        self.env = dict(t.env)
        self.catches = t.catcher is not None or site in t.choices.catching
        self.context = t.uncaught, t.is_exact
        self.calls: list[_Call] = []
        # These are the same variables at every depth, so they are made before `first`.
        self.state = self._carry(self.env)
        self.outcome = t.fresh(t.inference.carried.get((site, "return"), NEVER))
        self.base = t.scratch_end & -8
        self.first = t.variable_count
        self.parameters = self._carry(arguments)
        self.depth, self.frames = t.variable(self._depth_here()), len(t.frames)
        self.end = t.variable(self.base)

    def _carry(self, values: Values) -> Values:
        t, carried = self.t, self.t.inference.carried
        made = {
            key: t.fresh(t.inference.join(carried[self.site, key], value.kind))
            for key, value in values.items()
            if (self.site, key) in carried
        }
        t.move([(variables, values[key]) for key, variables in made.items()])
        return made

    def _depth_here(self) -> Operand:
        inner = self.t.recursion
        return len(self.t.frames) + (0 if inner is None else inner.depth - inner.frames)

    def _copy(self, value: Value) -> Value:
        return Value(value.kind, tuple(map(self.t.variable, value.parts)))

    def _moves(self, carried: Values, start: Values, now: Values) -> list[tuple[Value, Value]]:
        """How to hand on the values of `now`. One that does not fit teaches the next pass."""
        inference, moves = self.t.inference, []
        for key, first in start.items():
            value, target = now.get(key, first), carried.get(key)
            if target is None and value.is_(first):
                continue
            kind = inference.join((target or first).kind, value.kind)
            if not outcomes.is_data(self.t, kind):
                raise Unsupported(
                    f"recursion in `{self.name}` that hands on a function or iterator",
                    Reason.RECURSION,
                )
            if target is not None and kind == inference.current(target.kind):
                moves.append((target, value))
            else:
                inference.carried[self.site, key], inference.changed = widen(kind), True
        return moves

    def _take_state(self) -> None:
        self.t.env.update({key: self._copy(value) for key, value in self.state.items()})

    def run(self, body: Callable[[dict[str, Value]], Value]) -> Value:
        t, entry, mark = self.t, Block(), self.t.effects.mark()
        t.jump(entry)
        t.block = entry
        self._take_state()
        arguments = {name: self.parameters.get(name, v) for name, v in self.arguments.items()}
        outer = t.recursion, t.scratch_end
        t.recursion, t.scratch_end = self, self.end
        try:
            with t.scratch.elsewhere():
                outcome = outcomes.of(t, lambda: body(arguments), catches=self.catches)
        finally:
            t.recursion, t.scratch_end = outer
        effects = t.choices.recursive[self.site] | t.effects.since(mark)
        t.inference.changed |= effects != t.choices.recursive[self.site]
        t.choices.recursive[self.site] = effects
        if outcome is None:
            raise Dead
        ending: Values = {"return": self.outcome}
        moves = self._moves(ending, ending, {"return": outcome})
        t.move(moves + self._moves(self.state, self.env, t.env))
        done, nested = t.branch(t.eq(self.end, self.base))
        self._link(entry, nested)
        t.block, t.env = done, self.env | self.state
        t.scratch.after_call(effects.written - effects.made)
        if not moves:  # this pass only learns, and does so best from the wider kind
            return outcomes.deliver(t, t.fresh(t.inference.carried[self.site, "return"]))
        return outcomes.deliver(t, self.outcome)

    def call(self, arguments: dict[str, Value]) -> Value:
        """A call from within the body."""
        t = self.t
        if not self.catches and (t.catcher is not None or (t.uncaught, t.is_exact) != self.context):
            t.choices.catching.add(self.site)
            t.inference.changed = True
        t.effects.repeat(t.choices.recursive[self.site])
        handed = self._moves(self.parameters, self.arguments, arguments)
        state = self._moves(self.state, self.env, t.env)
        if self.outcome.kind == NEVER:  # so far no path is known to return
            t.give_up(raises=True)
        depth = t.variable(self._depth_here())
        t.give_up_if(depth > t.reads.get(_depth_limit))
        t.count_iteration()
        staged = [t.fresh(target.kind) for target, _ in handed]
        t.move(list(zip(staged, (value for _, value in handed), strict=True)), round_loop=True)
        t.move(state)
        moves = [(self.depth, depth)]
        for (target, _), value in zip(handed, staged, strict=True):
            moves += zip(target.parts, value.parts, strict=True)
        floor, after = t.variable(t.scratch_end), Block()
        self.calls.append(_Call(t.block, after, moves, floor))
        t.jump(after)
        t.block = after
        t.scratch.after_call(t.choices.recursive[self.site].written)
        self._take_state()
        return outcomes.deliver(t, self._copy(self.outcome))

    def _link(self, entry: Block, returning: Block) -> None:
        """Push a frame at each call, and from `returning` pop the newest."""
        t, live = self.t, regions.live_variables(entry)
        calls = [c for c in self.calls if c.after in live and c.before.targets == (c.after,)]
        t.block = returning
        frame = t.variable(self.end)
        caller = t.load_word(frame, int) if len(calls) > 1 else 0
        for number, call in enumerate(calls):
            own = (var for var in live[call.after] if var.serial >= self.first)
            saved = list(enumerate(regions.in_order({self.end, *own}), 1))
            t.block, rest = t.branch(t.eq(caller, number)) if len(calls) > 1 else (t.block, Block())
            for index, var in saved:
                t.assign(var, t.load_word(frame + 8 * index, var.type))
            t.jump(call.after)

            t.block = call.before
            start = call.floor - 8 * (len(saved) + 1)
            t.give_up_if(start < t.top, Outcome.NO_SCRATCH)
            t.store_word(start, number)
            for index, var in saved:
                t.store_word(start + 8 * index, var)
            for var, operand in (*call.moves, (self.end, start)):
                t.assign(var, operand)
            t.jump(entry)
            t.block = rest
        t.jump(t.exit_for(Outcome.RERUN))  # no frame has another number
