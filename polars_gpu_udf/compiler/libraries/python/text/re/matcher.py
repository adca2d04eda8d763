"""A pattern's tree as code that backtracks in Python's order.

Each node's code starts at `at`, and either moves that on or jumps to the block `fail`. Emitting it
gives the block for the next node to fail to: that one tries the node's next choice, or undoes its
groups and fails in turn. So every jump is known now, and a choice is kept in a few variables. Only
a `Loop` needs a stack, for the variables of its earlier turns.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.abi import Outcome, Slot
from polars_gpu_udf.compiler.ir.code import Block, Guard, Operand, Var, Word
from polars_gpu_udf.compiler.libraries.python.text.re import assembler, charsets, pruning, tree
from polars_gpu_udf.compiler.libraries.python.text.re.tree import Mode, Node, Sequence
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import regex as rt
from polars_gpu_udf.compiler.runtime.strings import regex_machine as machine
from polars_gpu_udf.compiler.runtime.strings import text as utf8

UNSET = -1  # in place of an address
MAX_STEPS, MAX_STEPS_PER_BYTE = 2**20, 256  # of one search, after which the row runs again


class Matcher:
    """Creating it sets its variables. The text is from `begin` to `end`, and `at` is within it."""

    def __init__(self, t: Translator, groups: int, begin: Operand, end: Operand) -> None:
        self.t, self.begin, self.end = t, begin, end
        self.at = t.variable(begin)
        self.spans = {n: (t.variable(UNSET), t.variable(UNSET)) for n in range(1, groups + 1)}
        self.last_group = t.variable(0)
        self._steps, self._alarm = t.variable(0), t.variable(machine.POLL_INTERVAL)
        self._stack = t.variable((t.top + 7) & -8)  # nothing else is allocated meanwhile
        self._choices: list[Var] = []  # the variables that going back into a node will read
        self._in_loop = False
        self._prologue = t.block
        self.label()

    # Blocks and variables

    def label(self) -> Block:
        """Go on in a new block, which others may jump to."""
        block = Block()
        self.t.jump(block)
        self.t.block = block
        return block

    @contextlib.contextmanager
    def aside(self, block: Block | None = None) -> Iterator[Block]:
        """Fill another block, and then come back."""
        current, self.t.block = self.t.block, block or Block()
        yield self.t.block
        self.t.block = current

    def jump_if(self, condition: Operand, target: Block) -> None:
        if isinstance(condition, Var):
            self.t.block.steps.append(Guard(condition, target))
        elif condition:
            self.t.jump(target)
            self.t.block = Block()

    def _remember(self, value: Operand) -> Var:
        with self.aside(self._prologue):  # or else it would seem to last from row to row
            var = self.t.variable(0)
        self.t.assign(var, value)
        self._choices.append(var)
        return var

    def set_of(self, members: int) -> Operand:
        return self.t.address_of(charsets.table(members))

    def _budget(self) -> Operand:
        return (self.end - self.begin) * MAX_STEPS_PER_BYTE + MAX_STEPS - self._steps

    def count_step(self) -> None:
        """Every cycle does this, so that a search is bounded and Ctrl-C is seen."""
        t = self.t

        def look() -> None:
            t.give_up_if(t.ne(t.call(p.peek, t.slot(Slot.CANCEL)), 0), Outcome.CANCELLED)
            t.give_up_if(self._budget() < 0)
            t.assign(self._alarm, self._steps + machine.POLL_INTERVAL)

        t.assign(self._steps, self._steps + 1)
        t.when(self._steps > self._alarm, look)

    def _move_to(self, address: Operand, fail: Block) -> None:
        self.jump_if(self.t.eq(address, UNSET), fail)
        self.t.assign(self.at, address)

    def _undoing(self, numbers: list[int], fail: Block) -> Block:
        """A block that gives these groups the spans that they have now, and fails."""
        if not numbers:
            return fail
        marks = [mark for number in numbers for mark in self.spans[number]]
        saved = [self._remember(mark) if self._in_loop else UNSET for mark in marks]
        pairs = [
            *zip(marks, saved, strict=True),
            (self.last_group, self._remember(self.last_group)),
        ]
        with self.aside() as undo:
            for var, value in pairs:
                self.t.assign(var, value)
            self.t.jump(fail)
        return undo

    # A whole pattern, whose match may not end at `refused_end`

    def compile(self, nodes: Sequence, refused_end: Operand, fail: Block) -> None:
        fail = self._sequence(nodes, fail)
        self.jump_if(isinstance(refused_end, Var) and self.t.eq(self.at, refused_end), fail)

    def interpret(self, nodes: Sequence, refused_end: Operand, fail: Block) -> None:
        t, registers = self.t, self._stack
        program = assembler.assemble(nodes, len(self.spans), t.constants)
        floor, results = registers + program.registers, {assembler.LAST_GROUP: self.last_group}
        for number, (start, end) in self.spans.items():
            results |= {assembler.span_of(number): start, assembler.span_of(number) + 8: end}
        with self.aside(self._prologue):  # an attempt that fails leaves them as they were
            t.give_up_if(floor > t.scratch_end, Outcome.NO_SCRATCH)
            initial: dict[int, Word] = {assembler.ZERO: 0, **results}
            for offset, value in initial.items():
                t.call(p.store, registers + offset, value)
        code = t.slot(Slot.CONSTANTS), t.address_of(program.code)
        text = self.begin, self.end, self.at, refused_end
        limits = self._budget(), t.slot(Slot.CANCEL)
        stop, steps = t.call(machine.run, *code, registers, floor, t.scratch_end, *text, *limits)
        t.assign(self._steps, self._steps + steps)
        self._move_to(stop, fail)
        t.give_up_if(t.eq(stop, machine.NO_CAPACITY), Outcome.NO_SCRATCH)
        t.give_up_if(t.eq(stop, machine.CANCELLED), Outcome.CANCELLED)
        t.give_up_if(stop < 0)
        for offset, var in results.items():
            t.assign(var, t.call(p.load, registers + offset))

    # Nodes

    def _sequence(self, nodes: Sequence, fail: Block) -> Block:
        for is_literal, run in itertools.groupby(nodes, lambda node: bool(_literal(node))):
            if is_literal:
                self._bytes(b"".join(map(_literal, run)), fail)
                continue
            for node in run:
                fail = getattr(self, f"_{type(node).__name__.lower()}")(node, fail)
        return fail

    def _once(self, nodes: Sequence, fail: Block) -> None:
        """Match, and forget the other choices."""
        known, stack = len(self._choices), self.t.variable(self._stack)
        self._sequence(nodes, fail)
        self.t.assign(self._stack, stack)
        del self._choices[known:]

    def _bytes(self, data: bytes, fail: Block) -> None:
        t, at = self.t, self.at
        self.jump_if(at + len(data) > self.end, fail)
        self.jump_if(t.ne(t.call(p.load_u8, at), data[0]), fail)
        if len(data) > 4:
            order = t.call(utf8.compare, at, len(data), t.address_of(data), len(data))
            self.jump_if(t.ne(order, 0), fail)
        for index in range(1, len(data)) if len(data) <= 4 else ():
            self.jump_if(t.ne(t.call(p.load_u8, at + index), data[index]), fail)
        t.assign(at, at + len(data))

    def _character(self, node: tree.Character | tree.Run, fail: Block) -> Block:
        self.jump_if(self.at >= self.end, fail)
        size = self.t.call(rt.size_in, self.set_of(node.members), self.at)
        self.jump_if(self.t.eq(size, 0), fail)
        self.t.assign(self.at, self.at + size)
        return fail

    def _run(self, node: tree.Run, fail: Block) -> Block:
        t, most = self.t, node.least if node.mode is Mode.LAZY else node.most
        stop, taken = t.call(rt.take, self.set_of(node.members), self.at, self.end, most)
        t.assign(self._steps, self._steps + taken)
        self.jump_if(taken < node.least, fail)
        t.assign(self.at, stop)
        if node.mode is Mode.POSSESSIVE:
            return fail
        reached, count = self._remember(stop), self._remember(taken)
        done = self.label()
        with self.aside() as retry:
            self.jump_if(t.eq(count, node.most if node.mode is Mode.LAZY else node.least), fail)
            self.count_step()
            if node.mode is Mode.LAZY:
                t.assign(self.at, reached)
                self._character(node, fail)
                t.assign(count, count + 1)
            else:
                t.assign(self.at, t.call(p.opaque, t.call(utf8.previous, reached)))
                t.assign(count, t.call(p.opaque, count - 1))
            t.assign(reached, self.at)
            t.jump(done)
        return retry

    def _loop(self, node: tree.Loop, fail: Block) -> Block:
        if node.mode is Mode.POSSESSIVE:
            return self._possessive_loop(node, fail)
        t = self.t
        count, reached = self._remember(0), self._remember(self.at)
        known, began = len(self._choices), self._remember(UNSET)
        head, another, undo, retreat, done = self.label(), Block(), Block(), Block(), Block()
        with self.aside() as turn, self._repeating():
            self.count_step()
            retry_turn = self._sequence(node.body, undo)
            t.jump(head)
        frame = self._choices[known:]

        with self.aside(another):
            t.give_up_if(self._stack + 8 * len(frame) > t.scratch_end, Outcome.NO_SCRATCH)
            for index, var in enumerate(frame):
                t.call(p.store, self._stack + 8 * index, var)
            t.assign(self._stack, self._stack + 8 * len(frame))
            t.assign(began, self.at)
            t.assign(count, count + 1)
            t.jump(turn)
        with self.aside(undo):
            t.assign(self.at, began)
            t.assign(self._stack, t.call(p.opaque, self._stack - 8 * len(frame)))
            for index, var in enumerate(frame):
                t.assign(var, t.call(p.load, self._stack + 8 * index))
            t.assign(count, t.call(p.opaque, count - 1))
            self.jump_if(node.mode is Mode.GREEDY and count >= node.least, done)
            t.jump(retreat)
        with self.aside(retreat):
            self.jump_if(t.eq(count, 0), fail)
            t.jump(retry_turn)

        retry = retreat
        if node.mode is Mode.GREEDY:
            self.jump_if(self._is_spent(node, count, began), done)
            t.jump(another)
        else:
            self.jump_if(count < node.least, another)
            t.assign(reached, self.at)
            t.jump(done)
            with self.aside() as retry:
                t.assign(self.at, reached)
                self.jump_if(self._is_spent(node, count, began), retreat)
                t.jump(another)
        t.block = done
        return retry

    def _possessive_loop(self, node: tree.Loop, fail: Block) -> Block:
        t, done = self.t, Block()
        undo = self._undoing(tree.groups_in(node.body), fail)
        count, began = t.variable(0), t.variable(UNSET)
        with self.aside() as stop:
            self.jump_if(count < node.least, undo)
            t.assign(self.at, began)
            t.jump(done)
        head = self.label()
        self.jump_if(self._is_spent(node, count, began), done)
        self.count_step()
        t.assign(began, self.at)
        with self._repeating():
            self._once(node.body, stop)
        t.assign(count, count + 1)
        t.jump(head)
        t.block = done
        return undo

    @contextlib.contextmanager
    def _repeating(self) -> Iterator[None]:
        outer, self._in_loop = self._in_loop, True
        yield
        self._in_loop = outer

    def _is_spent(self, node: tree.Loop, count: Var, began: Var) -> Operand:
        """There is no turn after the last, nor after an optional one that matched nothing."""
        is_stuck = tree.may_be_empty(node.body) and (count > node.least) & self.t.eq(self.at, began)
        return (node.most != tree.UNBOUNDED and self.t.eq(count, node.most)) | is_stuck

    def _branch(self, node: tree.Branch, fail: Block) -> Block:
        t, start = self.t, self._remember(self.at)
        entries = [Block() for _ in node.options]
        for entry in entries:
            with self.aside(entry):
                t.assign(self.at, start)
        t.jump(entries[0])
        return self._options(node, entries, [*entries[1:], fail])

    def _conditional(self, node: tree.Conditional, fail: Block) -> Block:
        entries = self.t.branch(self.t.ne(self.spans[node.number][1], UNSET))
        return self._options(node, list(entries), [fail, fail])

    def _options(self, node: tree.Branch, entries: list[Block], fails: list[Block]) -> Block:
        t, done, retries = self.t, Block(), []
        with self.aside(self._prologue):
            chosen = self._remember(0)
        for index, option in enumerate(node.options):
            t.block = entries[index]
            retries.append(self._sequence(option, fails[index]))
            t.assign(chosen, index)
            t.jump(done)
        t.block = done
        with self.aside() as retry:
            self.count_step()
            for index, target in enumerate(retries[:-1]):
                self.jump_if(t.eq(chosen, index), target)
            t.jump(retries[-1])
        return retry

    def _group(self, node: tree.Group, fail: Block) -> Block:
        start = self._remember(self.at)
        undo = self._undoing([node.number], self._sequence(node.body, fail))
        for var, value in zip(self.spans[node.number], (start, self.at), strict=True):
            self.t.assign(var, value)
        self.t.assign(self.last_group, node.number)
        return undo

    def _atomic(self, node: tree.Atomic, fail: Block) -> Block:
        undo = self._undoing(tree.groups_in(node.body), fail)
        self._once(node.body, fail)
        return undo

    def _look(self, node: tree.Look, fail: Block) -> Block:
        t, start = self.t, self.t.variable(self.at)
        undo = self._undoing(tree.groups_in(node.body), fail)
        missed = fail if node.wanted else Block()
        if node.behind:
            self._move_to(t.call(rt.back, self.at, self.begin, node.behind), missed)
        self._once(node.body, missed)
        if not node.wanted:
            t.jump(undo)
            t.block = missed
        t.assign(self.at, start)
        return undo if node.wanted else fail

    def _anchor(self, node: tree.Anchor, fail: Block) -> Block:
        words = node.words and self.set_of(node.words)
        holds = self.t.call(rt.is_at, node.place, words, self.at, self.begin, self.end)
        self.jump_if(self.t.not_(holds), fail)
        return fail

    def _reference(self, node: tree.Reference, fail: Block) -> Block:
        t, (start, stop) = self.t, self.spans[node.number]
        lowering = t.address_of(charsets.lowering_table(node.alphabet)) if node.alphabet else 0
        t.assign(self._steps, self._steps + stop - start)
        self._move_to(t.call(rt.pass_again, start, stop, self.at, self.end, lowering), fail)
        return fail


def cost(nodes: Sequence) -> float:
    """A measure of the time that compiling their code takes."""
    return sum(
        0.2 if _literal(node) else 1 + len(node.parts) + 2 * pruning.has_choice((node,))
        for node in tree.walk(nodes)
    )


def _literal(node: Node) -> bytes:
    """The UTF-8 of a node that matches just one character, or nothing."""
    return charsets.only_member(node.members) if isinstance(node, tree.Character) else b""
