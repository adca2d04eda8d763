"""The kernel as the compiler receives it: blocks of operations on machine scalars.

Nothing of Python's object model is left at this level, and no text of the user's: an operand is a
numbered variable or a number.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias, cast, overload

from polars_gpu_udf.compiler.runtime.core import primitives
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES, Effect, Routine

Operand: TypeAlias = "Var | int | float"  # a variable, or a number known now
Word: TypeAlias = "Var | int"  # an operand that is an integer or a Boolean, and so has `&` and `>>`
# An operand of which only a kind or a dtype tells whether it is a word. It passes for either.
Part: TypeAlias = "Var | Any"
Operator: TypeAlias = Callable[..., Any]

_ROUTINE_WEIGHT = 12
_COMPARISONS = {operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne}


@functools.cache
def binary_routine(op: Operator, type_: type) -> Routine:
    name, result = f"{op.__name__.rstrip('_')}.{type_.__name__}", op in _COMPARISONS and bool
    return Routine(name, (type_, type_), (result or type_,), Effect.NONE)


def _infix(op: Operator, *, reflected: bool = False) -> Callable[[Var, Operand], Part]:
    if reflected:
        return lambda self, other: self.builder.binary(op, other, self)
    return lambda self, other: self.builder.binary(op, self, other)


class Var:
    """A 64-bit integer, a double or a Boolean. Operators on it emit code, and integers wrap."""

    __slots__ = ("builder", "serial", "type")

    def __init__(self, builder: Builder, type_: type) -> None:
        self.builder = builder
        self.type = type_
        self.serial, builder.variable_count = builder.variable_count, builder.variable_count + 1

    def __bool__(self) -> bool:
        raise TypeError("a kernel variable has no value while the kernel is being built")

    def __neg__(self) -> Var:
        return self * -1.0 if self.type is float else 0 - self

    def __lshift__(self, count: Word) -> Word:
        return self.builder.call(primitives.shift_left, self, count)

    def __rshift__(self, count: Word) -> Word:
        return self.builder.call(primitives.shift_right, self, count)

    __add__, __radd__ = _infix(operator.add), _infix(operator.add, reflected=True)
    __sub__, __rsub__ = _infix(operator.sub), _infix(operator.sub, reflected=True)
    __mul__, __rmul__ = _infix(operator.mul), _infix(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _infix(operator.truediv), _infix(operator.truediv, reflected=True)
    __and__ = __rand__ = _infix(operator.and_)
    __or__ = __ror__ = _infix(operator.or_)
    __xor__ = __rxor__ = _infix(operator.xor)
    __lt__, __le__ = _infix(operator.lt), _infix(operator.le)
    __gt__, __ge__ = _infix(operator.gt), _infix(operator.ge)


def type_of(operand: Operand) -> type:
    return operand.type if isinstance(operand, Var) else type(operand)


def wrap(number: int) -> int:
    """The signed word with the same low 64 bits."""
    return (number + 2**63) % 2**64 - 2**63


@dataclass(eq=False)
class Op:
    """`results = action(*args)`. Without an action it is a copy."""

    action: Routine | None
    args: tuple[Operand, ...]
    results: tuple[Var, ...]

    @property
    def effect(self) -> Effect:
        return self.action.effect if self.action else Effect.NONE


@dataclass(eq=False)
class Guard:
    """Leave for `target` if `condition` holds. It goes away with the value that it `protects`."""

    condition: Var
    target: Block
    protects: tuple[Var, ...] = ()


@dataclass(eq=False)
class Block:
    """Steps, then an exit: a return, a jump, or with a condition a branch (true first)."""

    steps: list[Op | Guard] = field(default_factory=list)
    condition: Var | None = None
    targets: tuple[Block, ...] = ()
    reruns_row: bool = False  # so guards that lead here may be tested late, see `passes`

    def successors(self) -> Iterator[Block]:
        yield from (step.target for step in self.steps if isinstance(step, Guard))
        yield from self.targets


@dataclass(frozen=True, eq=False, kw_only=True)
class Function(Routine):
    """Blocks that a kernel calls, and that never lead to a call of themselves."""

    blocks: list[Block]
    inputs: list[Var]
    outputs: list[Var]  # what the block without an exit returns


@dataclass(frozen=True)
class Kernel:
    """A loop over rows. `slots` maps the table's slots that it reads to their variables."""

    blocks: list[Block]
    slots: dict[int, Var]

    def actions(self) -> Iterator[Routine]:
        """What each operation does, here and in every function that is called."""
        blocks, seen = list(self.blocks), set[str]()
        for step in (step for block in blocks for step in block.steps):
            if isinstance(step, Op) and (action := step.action):
                if isinstance(action, Function) and action.name not in seen:
                    seen.add(action.name)
                    blocks += action.blocks
                yield action

    @property
    def functions(self) -> list[Function]:
        return list({a.name: a for a in self.actions() if isinstance(a, Function)}.values())


class Builder:
    """Appends operations to the current block, and folds those whose result is known."""

    def __init__(self) -> None:
        self.entry = self.block = Block()
        self.slots: dict[int, Var] = {}
        self.size = 0  # in operations
        self.weight = 0  # the same, with more for those that are routines
        self.variable_count = 0

    def slot(self, index: int) -> Var:
        if index not in self.slots:
            self.slots[int(index)] = Var(self, int)
            self.slots[index].serial = -1 - index  # it is set before all else
        return self.slots[index]

    def _emit(
        self, action: Routine | None, args: tuple[Operand, ...], results: tuple[Var, ...]
    ) -> None:
        self.size += 1
        self.weight += _ROUTINE_WEIGHT if action and action.body else 1
        args = tuple(wrap(a) if type(a) is int else a for a in args)
        self.block.steps.append(Op(action, args, results))

    def variable(self, initial: Operand) -> Var:
        """A new variable. Only those made here may be assigned again."""
        var = Var(self, type_of(initial))
        self.assign(var, initial)
        return var

    def assign(self, var: Var, value: Operand) -> None:
        assert var.type is type_of(value), (var.type, value)
        self._emit(None, (value,), (var,))

    @overload
    def call(self, function: Callable[..., float], *args: Operand) -> Part: ...
    @overload
    def call(self, function: Operator | Routine, *args: Operand) -> Any: ...
    def call(self, function: Operator | Routine, *args: Operand) -> Any:
        """Call a routine. Several results come back as a tuple."""
        routine = function if isinstance(function, Routine) else ROUTINES[function]
        assert tuple(map(type_of, args)) == routine.parameters, (routine.name, args)
        results = tuple(Var(self, type_) for type_ in routine.results)
        self._emit(routine, args, results)
        return results[0] if len(results) == 1 else results

    def binary(self, op: Operator, a: Operand, b: Operand) -> Part:
        type_ = type_of(a)
        assert type_ is type_of(b), (op, a, b)
        if isinstance(a, Var) != isinstance(b, Var) and type_ is not float:
            var, known = (a, b) if isinstance(a, Var) else (b, a)
            if type_ is bool and op in (operator.and_, operator.or_):
                return var if known == (op is operator.and_) else known
            if (op, known) in ((operator.add, 0), (operator.mul, 1)):
                return var
            if op is operator.xor and known is False:
                return var
        return self.call(binary_routine(op, type_), a, b)

    def eq(self, a: Operand, b: Operand) -> Word:
        known = not isinstance(a, Var) and not isinstance(b, Var)
        return a == b if known else self.binary(operator.eq, a, b)

    def ne(self, a: Operand, b: Operand) -> Word:
        known = not isinstance(a, Var) and not isinstance(b, Var)
        return a != b if known else self.binary(operator.ne, a, b)

    def not_(self, a: Word) -> Word:
        return a ^ True

    def widen(self, a: Operand) -> Word:
        return self.call(primitives.widen, a) if isinstance(a, Var) else int(a)

    def select(self, condition: Operand, a: Operand, b: Operand) -> Part:
        if not isinstance(condition, Var):
            return a if condition else b
        if a is b:
            return a
        if type_of(a) is bool:
            return (condition & a) | (self.not_(condition) & cast(Word, b))
        choose = primitives.select_float if type_of(a) is float else primitives.select
        return self.call(choose, condition, a, b)

    def load_word(self, address: Operand, type_: type) -> Part:
        word = self.call(primitives.load_f64 if type_ is float else primitives.load, address)
        return self.ne(word, 0) if type_ is bool else word

    def store_word(self, address: Operand, operand: Operand) -> None:
        word = self.widen(operand) if type_of(operand) is bool else operand
        self.call(
            primitives.store_f64 if type_of(operand) is float else primitives.store, address, word
        )

    def jump(self, target: Block) -> None:
        self.block.targets = (target,)

    def branch(self, condition: Word) -> tuple[Block, Block]:
        """End the block on a condition that is not known now. Returns those for true and false."""
        self.block.condition = cast(Var, condition)
        self.block.targets = yes, no = Block(), Block()
        return yes, no

    def when(self, condition: Word, emit: Callable[[], object]) -> None:
        """Run the straight-line code of `emit` only if `condition` holds."""
        self.block, skipped = self.branch(condition)
        emit()
        self.jump(skipped)
        self.block = skipped
