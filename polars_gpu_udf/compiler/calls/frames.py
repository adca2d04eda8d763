"""Running one call of a function: its blocks, jumps, loops and exception handlers."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from polars_gpu_udf.compiler.bytecode import blocks as bytecode
from polars_gpu_udf.compiler.bytecode.blocks import Block, Handler, Instruction
from polars_gpu_udf.compiler.calls import instructions, recovery
from polars_gpu_udf.compiler.calls.branches import Branches
from polars_gpu_udf.compiler.emission.flow import Catcher, Edge
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import coverage
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.protocols import iteration, logic
from polars_gpu_udf.compiler.refusals import Dead, Location, Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, UNBOUND, Unknown, Unrolled, Value
from polars_gpu_udf.compiler.values.objects import (
    Anything,
    Body,
    Function,
    Statements,
    Test,
    class_raised,
)

MAX_OPERATIONS = 20_000
MAX_STEPS = 200_000  # instructions run in one attempt, which bounds the time of planning
_MAX_DEPTH = 40  # of inlined calls
_DELEGATED = Value(kinds.Foreign("the result of `yield from`"))


@dataclass(frozen=True)
class _Catcher:
    frame: Frame
    handler: Handler
    stack: list[Value]

    def catch(self, error: Value) -> None:
        offset = [NONE] * self.handler.pushes_offset
        stack = [*self.stack[: self.handler.depth], *offset, error]
        self.frame.send(self.handler.block, stack)


@dataclass(frozen=True)
class _GeneratorEdge:
    """A `StopIteration` does not leave a generator, or `map`, as what it is."""

    t: Translator
    outer: Catcher

    def catch(self, error: Value) -> None:
        self.t.give_up_if(issubclass(class_raised(error), StopIteration))
        self.outer.catch(error)


class Frame:
    """Variables live in the translator's environment. So does the stack, between blocks."""

    def __init__(self, t: Translator, function: Function, on_yield: Body | None = None) -> None:
        self.t: Translator = t
        self.function = function
        self.on_yield = on_yield
        self.stack: list[Value] = []
        self.keywords: tuple[str, ...] = ()  # the names for the next call
        self._id = t.site(function.code)
        self._outer: Catcher | None = t.catcher
        if on_yield is not None and t.catcher is not None:
            self._outer = _GeneratorEdge(t, t.catcher)
        self._pending: dict[Block, list[Edge]] = defaultdict(list)
        self._returns: list[Edge] = []
        self._variables: set[Hashable] = set()  # all that it has made a key for
        self._arguments: dict[str, Value] = {}
        self._branches = Branches(t, function)
        self._depth = len(t.callers)  # its place among them

    def key(self, variable: Hashable) -> Hashable:
        self._variables.add(variable)
        return self._id, variable

    def consumer(self) -> Body:
        """What runs for each item that is yielded here."""
        assert self.on_yield is not None
        if self.t.catcher is not self._outer:  # a loop that breaks would have to close it
            raise Unsupported("`yield` inside `try` or `with`")
        return self.on_yield

    def implicit_arguments(self) -> list[Value]:
        """Those of `super()`, on Pythons that leave them to the frame."""
        code, cells = self.function.code, self.function.cells
        cell = dict(zip(code.co_freevars, cells, strict=True)).get("__class__")
        first = code.co_varnames[0] if code.co_argcount else None
        if not (cell and first) or bytecode.assigns(code, first):
            raise Unsupported("`super()` in this place")
        return [kinds.known(cell).content(), self._arguments[first]]

    def run(self, arguments: dict[str, Value]) -> Value:
        t, code, self._arguments = self.t, self.function.code, arguments
        if len(t.frames) >= _MAX_DEPTH:
            name = max(t.frames, key=t.frames.count).co_name
            raise Unsupported(
                f"recursion in `{name}` by way of generators or captured objects", Reason.RECURSION
            )
        blocks, names = bytecode.structure(code), bytecode.variable_names(code)
        own = names[: len(names) - len(code.co_freevars)]
        values = [arguments.get(name, UNBOUND) for name in own] + list(self.function.cells)
        t.env.update({self.key(index): value for index, value in enumerate(values)})
        t.env[self.key("handling")] = NONE
        self.send(blocks[0], [])
        t.frames.append(code)
        t.handling.append(self.key("handling"))
        t.callers += [(code, code.co_firstlineno)] * (not self.function.is_stand_in)
        caller = t.catcher, t.in_stand_in
        try:
            with t.inside(self._id):
                self._run_blocks(blocks)
            if not self._returns and self.on_yield is None:
                self._branches.never_returns()
            result = t.collect(self._returns) if self._returns else None
        except Unsupported as problem:
            if not (problem.locations or self.function.is_stand_in):  # as where paths meet
                location = Location(code.co_filename, t.callers[self._depth][1])
                problem.leave(location, self._branches.library, code.co_qualname)
            raise
        finally:
            t.frames.pop()
            t.handling.pop()
            del t.callers[self._depth :]
            t.catcher, t.in_stand_in = caller
        is_entry = not self.function.is_stand_in and not any(map(origins.of_code, t.frames[-1:]))
        if t.interference and (library := self._branches.library) and is_entry:
            t.interference.consulted.add(library)
        if result is None:
            raise Dead
        return result

    # Between blocks

    def _others(self, keep: frozenset[int] | None = None) -> dict[Hashable, Value]:
        """The environment without this frame's variables, except for the live ones in `keep`."""
        env = self.t.env.copy()  # which, unlike a comprehension, hashes no key again
        for variable in self._variables:
            if keep is None or not (variable == "handling" or variable in keep):
                env.pop((self._id, variable), None)
        return env

    def send(self, block: Block | None, stack: list[Value]) -> None:
        """Set the current path aside until it is `block`'s turn."""
        assert block is not None
        env = self._others(block.live)
        env.update({self.key(-1 - depth): value for depth, value in enumerate(stack)})
        self._pending[block].append(Edge(self.t.block, env))

    def _receive(self, block: Block) -> None:
        self.t.merge(self._pending.pop(block, []))

    def _enter(self, block: Block) -> None:
        t, self.stack = self.t, []
        while (key := self.key(-1 - len(self.stack))) in t.env:
            self.stack.append(t.env.pop(key))
        handler = block.handler
        if handler is None or handler.block.only_cleans_up:
            t.catcher = self._outer
        else:
            t.catcher = _Catcher(self, handler, self.stack)

    def _run_blocks(self, blocks: list[Block]) -> None:
        for block in blocks:
            with contextlib.suppress(Dead):
                self._receive(block)
                if block.body is None or block.instructions[-1].name == "FOR_ITER":
                    self._run_block(block)
                else:
                    self.t.loop(lambda: self._repeat(block), reclaims=True)  # noqa: B023

    def _repeat(self, head: Block) -> None:
        with contextlib.suppress(Dead):
            self._run_block(head)
        self._run_blocks(head.body or [])
        self._receive(head)

    # Within a block

    def _run_block(self, block: Block) -> None:
        t = self.t
        self._enter(block)
        start, length = t.block, len(t.block.steps)
        if block.always_raises and self._outer is None and t.uncaught is Outcome.RERUN:
            last = Location(self.function.code.co_filename, block.instructions[-1].line)
            t.first_error = t.first_error or (
                None,
                t.location if self.function.is_stand_in else last,
            )
            t.give_up(raises=True)  # the interpreter knows best how
        if self._branches.is_unreached(block):
            t.give_up()
        instruction = block.instructions[0]
        goes_on = t.options.finds_blockers and self._branches.is_users and not block.always_raises
        step = self._step_past_refusal if goes_on else self._step
        try:
            for instruction in block.instructions:
                if t.count_instruction() > MAX_STEPS or t.size > MAX_OPERATIONS:
                    raise Unsupported(
                        f"a function of more than {MAX_OPERATIONS:,} operations", Reason.TOO_LARGE
                    )
                with t.inside(instruction.offset):
                    if step(instruction, block):
                        return
        except Unsupported as problem:
            self._place(problem, instruction)
            # In a block that always raises, perhaps only the exception's message does not compile.
            if problem.reason is Reason.TOO_LARGE or not (
                block.always_raises or self._branches.skips(block, problem)
            ):
                raise
            t.block, start.steps[length:], start.condition = start, [], None
            t.give_up(raises=block.always_raises)
        self.send(block.following, self.stack)

    def _call_at(self, instruction: Instruction) -> str:
        return f"{coverage.name_of(self.function.code)}:{instruction.offset}"

    def _place(self, problem: Unsupported, instruction: Instruction) -> None:
        if not self.function.is_stand_in:
            code = self.function.code
            location = Location(code.co_filename, instruction.line)
            if problem.own is None and self._branches.library is None:
                problem.call = self._call_at(instruction)
            problem.leave(location, self._branches.library, code.co_qualname)

    def _step_past_refusal(self, instruction: Instruction, block: Block) -> bool:
        """If the instruction does not compile, note that, and go on with an unknown result."""
        t, stack, path, catcher = self.t, list(self.stack), self.t.suspend(), self.t.catcher
        try:
            known = t.known_refusal
            if known and known.call == self._call_at(instruction):
                raise known.again()
            return self._step(instruction, block)
        except Unsupported as problem:
            if problem.reason is Reason.TOO_LARGE:
                raise
            self._place(problem, instruction)
            t.catcher = catcher
            self.stack = recovery.note(t, problem, instruction, stack)
        t.resume(path)
        if t.catcher is not None:
            t.throw_if(t.undecided(), Anything)
        return recovery.is_test(instruction) and self._step(instruction, block)

    def _step(self, instruction: Instruction, block: Block) -> bool:
        """Carry out the instruction. Returns whether it ends the block."""
        t, name, stack = self.t, instruction.name, self.stack
        t.in_stand_in = self.function.is_stand_in and self.function.code not in registry.FAITHFUL
        if not self.function.is_stand_in:
            t.location = Location(self.function.code.co_filename, instruction.line)
            t.callers[self._depth] = self.function.code, instruction.line
        if name == "JUMP":
            self.send(block.target, stack)
        elif name == "RETURN_VALUE":
            t.env = self._others()
            t.leave(self._returns, stack.pop())
        elif name == "FOR_ITER":
            self._run_for(block)
        elif name == "SEND":
            self._delegate(block)
        elif name.startswith(("POP_JUMP_IF_", "JUMP_IF_")):
            subject = stack.pop()
            for_none = "NONE" in name and not isinstance(subject.kind, Unknown)
            test = logic.is_none(t, subject) if for_none else logic.truth_value(t, subject)
            jumps_on = not ("FALSE" in name or "NOT_NONE" in name)
            paths = t.fork(logic.truth(t, test))
            for outcome, path in zip((True, False), paths, strict=True):
                if path is not None:
                    kept = [subject] * (outcome == jumps_on and name.endswith("OR_POP"))
                    t.resume(path)
                    with contextlib.suppress(Dead):
                        rest = self._narrow(test.origin, outcome, stack + kept)
                        self.send(block.target if outcome == jumps_on else block.following, rest)
        else:
            instructions.execute(self, instruction)
            return False
        return True

    def _narrow(self, test: object, outcome: bool, stack: list[Value]) -> list[Value]:
        """Drop the variants that a test has ruled out, as None after `if x is not None`."""
        if not isinstance(test, Test):
            return stack
        t, subject = self.t, test.subject
        left = [
            v for v in subject.variants if v.kind in (test.if_true if outcome else test.if_false)
        ]
        if not left:
            t.give_up()
        narrowed = kinds.narrowed(subject, left)
        t.env = {key: narrowed if value is subject else value for key, value in t.env.items()}
        return [narrowed if value is subject else value for value in stack]

    def _delegate(self, head: Block) -> None:
        """All of a `yield from` at once."""
        *below, iterable, _ = self.stack
        iteration.iterate(self.t, iterable, self.consumer())
        assert head.target is not None
        leftovers = [NONE] * (head.target.instructions[0].name == "END_SEND")
        self.send(head.target, [*below, *leftovers, _DELEGATED])

    def _run_for(self, head: Block) -> None:
        t, catcher = self.t, self.t.catcher
        *below, iterable = self.stack
        # A comprehension's container lies on the stack, and may become another value each turn.
        site = t.site("stack")
        growing = [i for i, v in enumerate(below) if isinstance(v.kind, Unrolled) and v.kind.sites]
        t.env.update({(site, index): below[index] for index in growing})

        def stack() -> list[Value]:
            return [t.env.pop((site, index), value) for index, value in enumerate(below)]

        def body(item: Value) -> None:
            outer = t.catcher  # a generator's, if it is one that yields
            self.send(head.following, [*stack(), NONE, item])
            try:
                self._run_blocks(head.body or [])
                self._receive(head)
                self._enter(head)
                t.env.update({(site, index): self.stack[index] for index in growing})
            finally:
                t.catcher = outer

        iteration.iterate(t, iterable, Statements(body))
        t.catcher = catcher
        assert head.target is not None
        leftovers = 2 * any(i.name == "END_FOR" for i in head.target.instructions[:1])
        self.send(head.target, stack() + [NONE] * leftovers)
