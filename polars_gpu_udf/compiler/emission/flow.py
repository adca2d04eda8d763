"""Control flow over symbolic values: forks, merges, loops and exceptions."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NoReturn, Protocol

from polars_gpu_udf.compiler.emission.attempts import Attempt
from polars_gpu_udf.compiler.ir.abi import Outcome, Slot
from polars_gpu_udf.compiler.ir.code import Block, Builder, Guard, Operand, Var, Word
from polars_gpu_udf.compiler.refusals import Dead, Location, Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import widen
from polars_gpu_udf.compiler.values.kinds import Kind, Static, Union, Unrolled, Value
from polars_gpu_udf.compiler.values.objects import Generator, Internal, class_raised, raised

Env = dict[Hashable, Value]  # the variables of every frame, with their stacks and cells
_STALE = Value(kinds.Foreign("an iterator from an earlier turn of a loop", Reason.ITERATOR))
_RESULT = "result"
_MAX_TRIES = 4  # of a loop's body within one pass


@dataclass(frozen=True)
class Edge:
    """A path that has been set aside: its unfinished block and its variables."""

    block: Block
    env: Env


class Catcher(Protocol):
    def catch(self, error: Value) -> None:
        """Take over the current path, on which `error` has been raised."""


class Flow(Builder):
    """A builder that follows one path at a time. `Dead` is raised when that path ends."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__()
        self.inference, self.choices = attempt.inference, attempt.choices
        self.constants = attempt.outputs.constants
        self.env: Env = {}
        self.catcher: Catcher | None = None
        self.uncaught = Outcome.FAILED if attempt.options.null_on_error else Outcome.RERUN
        self.hides_results = False  # some path was left to the interpreter before it returned
        self.location = Location("", 0)  # of the user's latest instruction
        self.first_error: tuple[Value | None, Location] | None = None  # that ends a row
        self.is_exact = True  # whether the interpreter is sure to raise what is thrown
        self._path: Hashable = ()
        self._visits: Counter[Hashable] = Counter()

    def exit_for(self, outcome: Outcome) -> Block:
        """The block that ends a row without a result."""
        raise NotImplementedError

    def count_iteration(self) -> None:
        raise NotImplementedError

    def leave_variant(self, problem: Unsupported) -> None:
        """Rows will give up where a value is of a type that does not compile."""

    def turns(self, carried: list[Hashable], *, reclaims: bool) -> AbstractContextManager[None]:
        """Surrounds a loop that changes the variables with these keys."""
        raise NotImplementedError

    def end_turn(self, head: Block, carried: list[Value]) -> None:
        raise NotImplementedError

    # Sites name places in the inlined code, the same in every pass.

    @contextlib.contextmanager
    def inside(self, label: Hashable) -> Iterator[None]:
        outer, self._path = self._path, hash((self._path, label))
        try:
            yield
        finally:
            self._path = outer

    def site(self, label: Hashable) -> Hashable:
        self._visits[self._path, label] += 1
        return self._path, label, self._visits[self._path, label]

    # Values

    def address_of(self, data: bytes) -> Word:
        return self.slot(Slot.CONSTANTS) + self.constants.intern(data)

    def materialise(self, value: Value) -> Value:
        """A known scalar as its runtime kind would hold it. Anything else stays as it is."""
        kind = kinds.runtime_kind(value.kind)
        if kind is value.kind:
            return value
        return Value(kind, kind.constant(self, kinds.known(value)))

    def refresh(self, value: Value) -> Value:
        """A value from before its containers moved to memory, for a pass that only learns."""
        kind = self.inference.current(value.kind)
        return value if kind is value.kind or kind == value.kind else self.fresh(kind)

    def undecided(self) -> Word:
        """A condition that never holds, though translation follows both of its paths."""
        return self.ne(self.call(primitives.opaque, 0), 0)

    def convert(self, value: Value, kind: Kind) -> tuple[Operand, ...]:
        """The parts of `value` as a kind that it was joined into."""
        if value.kind == kind:
            return value.parts
        if self.inference.moved:  # the value may be stale, and this pass's code will not be used
            return self.fresh(kind).parts
        if isinstance(kind, Union):
            given = {self.inference.tag(variant.kind): variant for variant in value.variants}
            parts = [value.operand if isinstance(value.kind, Union) else next(iter(given))]
            for variant in kind.variants:
                source = given.get(self.inference.tag(variant))
                parts += self.convert(source, variant) if source else [t() for t in variant.layout]
            return tuple(parts)
        if isinstance(kind, Unrolled):
            return sum(map(self.convert, value.items, kind.items), ())
        parts_ = self.materialise(value).parts
        return parts_ if len(parts_) == len(kind.layout) else (parts_[0], parts_[0] >> 63)

    def is_variant(self, value: Value, variant: Kind) -> Word:
        return self.eq(value.operand, self.inference.tag(variant))

    # Paths

    def suspend(self) -> Edge:
        return Edge(self.block, dict(self.env))

    def resume(self, edge: Edge) -> None:
        self.block, self.env = edge.block, dict(edge.env)

    def fork(self, condition: Operand) -> tuple[Edge | None, Edge | None]:
        """The paths for true and for false. One that cannot be taken is None."""
        if not isinstance(condition, Var):
            return (self.suspend(), None) if condition else (None, self.suspend())
        yes, no = self.branch(condition)
        return Edge(yes, dict(self.env)), Edge(no, dict(self.env))

    def merge(self, edges: Sequence[Edge]) -> None:
        """Carry on where the paths meet, with the variables that all of them have."""
        if not edges:
            raise Dead
        if len(edges) == 1:
            self.resume(edges[0])
            return
        env: Env = {}
        differing = []
        for key, first in edges[0].env.items():
            values = [edge.env[key] for edge in edges if key in edge.env]
            if len(values) < len(edges):
                continue
            if all(value.is_(first) for value in values):
                env[key] = first
            else:
                env[key] = self.fresh(reduce(self.inference.join, (value.kind for value in values)))
                differing.append(key)
        meeting = Block()
        for edge in edges:
            self.block = edge.block
            self.move([(env[key], edge.env[key]) for key in differing])
            self.jump(meeting)
        self.block, self.env = meeting, env

    def fresh(self, kind: Kind) -> Value:
        return Value(kind, tuple(Var(self, type_) for type_ in kind.layout))

    def move(self, moves: list[tuple[Value, Value]], *, round_loop: bool = False) -> None:
        """Assign all at once, so that a loop may swap its variables."""
        pairs = [
            pair
            for target, source in moves
            for pair in zip(target.parts, self.convert(source, target.kind), strict=True)
        ]
        targets = {var for var, _ in pairs}
        pairs = [
            (var, self.variable(operand) if operand in targets else operand)
            for var, operand in pairs
        ]
        for var, operand in pairs:
            counts = round_loop and isinstance(operand, Var) and operand.type is int
            self.assign(var, self.call(primitives.opaque, operand) if counts else operand)

    def leave(self, edges: list[Edge], value: Value) -> None:
        """Set this path aside with its result, for `collect`."""
        edges.append(Edge(self.block, {**self.env, _RESULT: value}))

    def collect(self, edges: list[Edge]) -> Value:
        self.merge(edges)
        return self.env.pop(_RESULT)

    def follow(self, path: Edge | None, edges: list[Edge], compute: Callable[[], Value]) -> None:
        """Take `path`, if there is one, and `leave` with the result, if there is one."""
        if path is not None:
            self.resume(path)
            with contextlib.suppress(Dead):
                self.leave(edges, compute())

    def choose(
        self, condition: Operand, yes: Callable[[], Value], no: Callable[[], Value]
    ) -> Value:
        edges: list[Edge] = []
        for path, compute in zip(self.fork(condition), (yes, no), strict=True):
            self.follow(path, edges, compute)
        return self.collect(edges)

    def cases(self, compute: Callable[..., Value], *values: Value) -> Value:
        """`compute(*values)` for each combination of variants, so that it never sees a union."""
        values = tuple(map(self.refresh, values)) if self.inference.moved else values
        index = next((i for i, v in enumerate(values) if isinstance(v.kind, Union)), None)
        if index is None:
            return compute(*values)
        union, edges, refusals = values[index], list[Edge](), list[Unsupported]()
        variants = union.variants
        if not variants:
            self.give_up()
        for position, variant in enumerate(variants):
            path, rest = self.fork(variant is variants[-1] or self.is_variant(union, variant.kind))
            narrowed = [variant if value is union else value for value in values]
            is_new = static(variant, Internal)  # in each pass, and so is its tag
            with self.inside((position,) if is_new else self.inference.tag(variant.kind)):
                rest_of = partial(self.cases, compute, *narrowed)
                self.follow(path, edges, partial(self._unless_refused, rest_of, refusals))
            if rest is None:
                break
            self.resume(rest)
        if refusals and not edges:
            raise refusals[-1]
        return self.collect(edges)

    def _unless_refused(self, compute: Callable[[], Value], refusals: list[Unsupported]) -> Value:
        """Where the data decides types, one that does not compile is left to the interpreter."""
        if not (self.choices.is_dynamic or self.choices.skips_variants):
            try:
                return compute()
            except Unsupported as problem:
                problem.is_for_a_variant = not problem.reason.holds_for_any_type
                raise
        if (site := self.site("variant")) not in self.choices.refused:
            try:
                with self.inside(site):
                    return compute()
            except Unsupported as problem:  # it leaves blocks unfinished, so this pass only learns
                if problem.reason is Reason.TOO_LARGE or problem.reason.holds_for_any_type:
                    raise
                self.choices.refused[site], self.inference.changed = problem, True
        refusals.append(self.choices.refused[site])
        self.leave_variant(refusals[-1])
        self.give_up()

    def loop(self, body: Callable[[], object], *, reclaims: bool = False) -> None:
        """Run `body` again each time it returns. It must set aside the paths that leave.

        `reclaims` says that only the environment can hold on to what a turn puts in scratch space.
        """
        site, start = self.site("loop"), self.suspend()
        saved = self._visits, self.catcher, self.size
        try:
            for _ in range(
                _MAX_TRIES
            ):  # so that what follows the loop sees the kinds that it leaves
                self._visits, self.catcher, self.size = Counter(), *saved[1:]
                self.resume(start)
                carried = [key for key in self.env if (site, key) in self.inference.carried]
                with self.turns(carried, reclaims=reclaims):
                    if self._try_loop(site, body):
                        break
        finally:
            self._visits = saved[0]

    def _try_loop(self, site: Hashable, body: Callable[[], object]) -> bool:
        """Whether the variables keep the kinds that were inferred for them."""
        inference, moves, holds = self.inference, [], True
        for key, value in list(self.env.items()):
            if (site, key) in inference.carried:
                self.env[key] = self.fresh(inference.join(inference.carried[site, key], value.kind))
                moves.append((self.env[key], value))
        self.move(moves)
        assumed, head = dict(self.env), Block()
        self.jump(head)
        self.block = head
        with contextlib.suppress(Dead):
            with self.inside(site):
                body()
            self.count_iteration()
            moves = []
            for key, before in assumed.items():
                after = self.env.get(key, before)
                if after.is_(before):
                    continue
                if any(static(variant, Generator) for variant in after.variants):
                    after = self.cases(lambda v: _STALE if static(v, Generator) else v, after)
                kind = inference.join(before.kind, after.kind)
                if (site, key) in inference.carried and kind == inference.current(before.kind):
                    moves.append((before, after))
                else:
                    inference.carried[site, key], inference.changed, holds = (
                        widen(kind),
                        True,
                        False,
                    )
            self.move(moves, round_loop=True)
            self.end_turn(head, [target for target, _ in moves])
            self.jump(head)
        return holds

    def loop_while(
        self,
        condition: Callable[[], Operand],
        body: Callable[[], object],
        *,
        reclaims: bool = False,
    ) -> None:
        done: list[Edge] = []

        def step() -> None:
            self.go_on_if(condition(), done)
            body()

        self.loop(step, reclaims=reclaims)
        self.merge(done)

    def go_on_if(self, condition: Operand, others: list[Edge]) -> None:
        """Follow the path on which `condition` holds, and add the other one to `others`."""
        yes, no = self.fork(condition)
        others += [no] if no else []
        self.merge([yes] if yes else [])

    # Rows without a result

    def give_up(self, outcome: Outcome = Outcome.RERUN, *, raises: bool = False) -> NoReturn:
        """`raises` says that the interpreter will have no result for the row either."""
        self.hides_results |= outcome is Outcome.RERUN and not raises
        self.jump(self.exit_for(outcome))
        raise Dead

    def give_up_if(
        self, condition: Operand, outcome: Outcome = Outcome.RERUN, protects: Sequence[Operand] = ()
    ) -> None:
        """With `protects`, the test is made only if one of those values is ever used."""
        if isinstance(condition, Var):
            owners = tuple(operand for operand in protects if isinstance(operand, Var))
            self.block.steps.append(Guard(condition, self.exit_for(outcome), owners))
        elif condition:
            self.give_up(outcome)

    def throw(self, error: type[Exception]) -> NoReturn:
        """Raise. Use it only where the interpreter is certain to; if in doubt, give up."""
        self.raise_(raised(error))

    def raise_(self, error: Value) -> NoReturn:
        """The same for an exception that has been made."""
        if self.catcher is None:
            if issubclass(class_raised(error), StopIteration):  # it may end an iteration
                self.give_up()
            self.give_up_if(not issubclass(class_raised(error), Exception))  # it ends the query
            self.first_error = self.first_error or (error, self.location)
            self.give_up(self.uncaught, raises=self.is_exact)
        self.catcher.catch(error)
        raise Dead

    def throw_if(self, condition: Operand, error: type[Exception]) -> None:
        if self.catcher is None and isinstance(condition, Var):
            self.give_up_if(condition, self.uncaught)
        else:
            self.choose(condition, lambda: self.throw(error), lambda: kinds.NONE)

    @contextlib.contextmanager
    def errors_give_up(self) -> Iterator[None]:
        """For work that the interpreter would do in another order, or not at all."""
        saved = self.catcher, self.uncaught, self.is_exact
        self.catcher, self.uncaught, self.is_exact = None, Outcome.RERUN, False
        try:
            yield
        finally:
            self.catcher, self.uncaught, self.is_exact = saved


def static(value: Value, cls: type) -> Any:
    """The known object of class `cls` that `value` is, or None."""
    kind = value.kind
    return kind.value if isinstance(kind, Static) and isinstance(kind.value, cls) else None
