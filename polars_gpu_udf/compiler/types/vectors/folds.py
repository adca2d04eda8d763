"""From a vector to one number, or to its running results. Nulls are left out."""

from __future__ import annotations

import operator as op
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Part, Var, Word
from polars_gpu_udf.compiler.runtime.arithmetic import vectors as routines
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.vectors import core, elements
from polars_gpu_udf.compiler.types.vectors.elements import Dtype, Item
from polars_gpu_udf.compiler.values.kinds import Value

_MAX_PAIRWISE, _DEPTH = 2**15, 10  # the items of a pairwise sum, and the halves that wait in it


def fold(
    t: Translator, vector: Value, initial: Operand, step: Callable[[Operand, Operand], Operand]
) -> Word:
    state = t.variable(initial)
    core.each(
        t, vector, lambda _, x: t.assign(state, t.select(x.valid, step(state, x.operand), state))
    )
    return state


def reduce(t: Translator, vector: Value, operator: Operator, initial: Operand) -> Word:
    """From first to last, in the vector's own dtype."""
    dtype = core.dtype_of(vector)
    return fold(t, vector, initial, lambda a, b: elements.arithmetic(t, operator, dtype, a, b))


def count_valid(t: Translator, vector: Value) -> Operand:
    return fold(t, vector, 0, lambda count, _: count + 1)


def scan(t: Translator, vector: Value, initial: Operand, step: Callable[..., Operand]) -> Value:
    """The states that `step(t, state, operand)` goes through, with the vector's nulls."""

    def start(t: Translator, in_order: bool, vector: Value, initial: Operand) -> core.Reader:
        read, state = core.reader(t, vector, in_order=True), t.variable(initial)

        def advance(index: Operand) -> Item:
            item = read(index)
            t.assign(state, t.select(item.valid, step(t, state, item.operand), state))
            return Item(t.variable(state), item.valid)

        return advance

    shape = vector.cls, core.dtype_of(vector), core.length(vector)
    return core.computed(t, *shape, start, vector, initial, needs_order=True)


def running(t: Translator, vector: Value, operator: Operator, initial: Operand) -> Value:
    dtype = core.dtype_of(vector)
    return scan(t, vector, initial, lambda t, a, b: elements.arithmetic(t, operator, dtype, a, b))


class Extreme(NamedTuple):
    """Of the items that are neither null nor NaN. A position is -1 if there is none."""

    operand: Part
    position: Operand  # the first
    first_nan: Operand
    is_tied: Word
    is_either_zero: Word  # it is tied with the zero of the other sign


def extreme(t: Translator, vector: Value, beats: Operator) -> Extreme:
    dtype = core.dtype_of(vector)
    best = Extreme(*map(t.variable, (elements.zero(dtype), -1, -1, False, False)))

    def step(index: Operand, item: Item) -> None:
        is_nan = elements.is_nan(t, item.operand, dtype)
        is_first = (best.position < 0) & t.not_(is_nan)
        wins = item.valid & (
            is_first | elements.compare(t, beats, dtype, item.operand, best.operand)
        )
        opposite = elements.are_opposite_zeros(t, dtype, item.operand, best.operand)
        after = Extreme(
            t.select(wins, item.operand, best.operand),
            t.select(wins, index, best.position),
            t.select(item.valid & is_nan & (best.first_nan < 0), index, best.first_nan),
            t.not_(wins) & (best.is_tied | (item.valid & t.eq(item.operand, best.operand))),
            t.not_(wins) & (best.is_either_zero | (item.valid & opposite)),
        )
        _assign(t, best, after)

    core.each(t, vector, step)
    return best


def _assign(t: Translator, variables: Sequence[Any], operands: Sequence[Operand]) -> None:
    for variable, operand in zip(
        variables, [t.variable(operand) for operand in operands], strict=True
    ):
        t.assign(variable, operand)


class Sum:
    """Adds up a vector of floats in the order of a library, which must go from first to last."""

    def __init__(self, t: Translator, vector: Value) -> None:
        self.t, self.dtype = t, core.dtype_of(vector)
        self._read = core.reader(t, vector, in_order=True)
        t.count_iteration(core.length(vector))

    def add(self, a: Operand, b: Operand) -> Operand:
        return elements.arithmetic(self.t, op.add, self.dtype, a, b)

    def lanes(self, start: Operand, stop: Operand, initial: Sequence[Operand]) -> list[Part]:
        """Deal the items out in turn. The lanes rotate, so that one copy of the code does it."""
        lanes = [self.t.variable(operand) for operand in initial]

        def step(index: Operand) -> None:
            item = self._read(index)
            total = self.add(lanes[0], self.t.select(item.valid, item.operand, 0.0))
            _assign(self.t, lanes, [*lanes[1:], total])

        core.repeat(self.t, start, stop, step)
        return lanes

    def in_turn(self, start: Operand, stop: Operand, initial: Operand = 0.0) -> Operand:
        return self.lanes(start, stop, [initial])[0]

    def pairwise(
        self, start: Operand, stop: Operand, grain: int, block: Callable[..., Operand]
    ) -> Operand:
        """Halve the items at multiples of `grain`, until `block(start, stop)` can take them."""
        t, count = self.t, stop - start
        if not isinstance(count, Var) and count <= routines.BLOCK:
            return block(start, stop) if count else 0.0
        t.give_up_if(count > _MAX_PAIRWISE)
        position, waiting = t.variable(start), [t.variable(0.0) for _ in range(_DEPTH)]

        def step() -> None:
            size, ended = t.call(routines.block_at, position - start, count, grain)
            _assign(t, waiting, [block(position, position + size), *waiting[:-1]])
            core.repeat(t, 0, ended, lambda _: join())
            t.assign(position, position + size)

        def join() -> None:
            _assign(t, waiting, [self.add(waiting[1], waiting[0]), *waiting[2:], 0.0])

        core.repeat_while(t, lambda: position < stop, step)
        return waiting[0]


def dot(t: Translator, a: Value, b: Value, dtype: Dtype) -> Operand:
    """Floats are added as doubles, from first to last."""
    wide = elements.FLOAT64 if dtype.kind == "f" else dtype
    a, b = (core.converted(t, core.converted(t, v, dtype), wide) for v in (a, b))
    times, plus = (op.and_, op.or_) if dtype.kind == "b" else (op.mul, op.add)
    products = core.mapped(t, wide, lambda t, x, y: elements.arithmetic(t, times, wide, x, y), a, b)
    return elements.fitted(t, reduce(t, products, plus, elements.zero(dtype)), dtype)
