"""A pattern's tree as a program for `runtime.regex_machine`."""

from __future__ import annotations

import itertools
from array import array
from typing import NamedTuple

from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.libraries.python.text.re import charsets, factoring, pruning, tree
from polars_gpu_udf.compiler.libraries.python.text.re.tree import Mode, Node, Sequence
from polars_gpu_udf.compiler.runtime.strings import regex_machine as m

ZERO, LAST_GROUP = 0, 8  # the first registers. Those of each group follow


def span_of(number: int) -> int:
    """The register of a group's start. The next has its end."""
    return 16 * number


class Program(NamedTuple):
    code: bytes
    registers: int  # their size in bytes


def assemble(nodes: Sequence, groups: int, constants: Constants) -> Program:
    assembler = _Assembler(groups, constants)
    assembler.sequence(nodes)
    assembler.add(m.ACCEPT)
    words = itertools.chain.from_iterable(assembler.instructions)
    return Program(array("q", words).tobytes(), assembler.registers)


class _Assembler:
    def __init__(self, groups: int, constants: Constants) -> None:
        self.constants = constants
        self.instructions: list[list[int]] = []
        self.registers = span_of(groups + 1)

    def add(self, operation: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> list[int]:
        self.instructions.append([operation, a, b, c, d])
        return self.instructions[-1]

    @property
    def _here(self) -> int:
        return m.SIZE * len(self.instructions)

    def _land(self, jump: list[int]) -> None:
        jump[-1] = self._here

    def _register(self) -> int:
        self.registers += 8
        return self.registers - 8

    def _saved(self, operation: int) -> int:
        """A new register that this operation sets."""
        return self.add(operation, self._register())[1]

    def _set_of(self, members: int) -> int:
        return self.constants.intern(charsets.table(members))

    def sequence(self, nodes: Sequence) -> None:
        for node in nodes:
            self._node(node)

    def _node(self, node: Node) -> None:
        match node:
            case tree.Character(members):
                self.add(m.TAKE, self._set_of(members), 1, 1)
            case tree.Run(members, least, most, Mode.LAZY):
                self.add(m.TAKE, self._set_of(members), least, least)
                self.add(m.TAKE_LATER, self._set_of(members), most - least)
            case tree.Run(members, least, most, mode):
                self.add(m.TAKE, self._set_of(members), least, most)
                if mode is Mode.GREEDY:
                    self.add(m.GIVE_BACK)
            case tree.Loop(body, least, most, Mode.POSSESSIVE):
                self._once((tree.Loop((tree.Atomic(body),), least, most, Mode.GREEDY),))
            case tree.Loop():
                self._loop(node)
            case tree.Branch(options) if len(options) >= factoring.MANY:
                self._branch(factoring.factored(options))
            case tree.Branch():
                self._branch(node)
            case tree.Group(body, number):
                start = self._saved(m.MARK)
                self.sequence(body)
                self.add(m.PUT, span_of(number), start)
                self.add(m.MARK, span_of(number) + 8)
                self.add(m.PUT, LAST_GROUP, ZERO, number)
            case tree.Atomic(body):
                self._once(body)
            case tree.Look():
                self._look(node)
            case tree.Anchor(place, words):
                self.add(m.ANCHOR, place, self._set_of(words))
            case tree.Reference(number, alphabet):
                lowering = (
                    self.constants.intern(charsets.lowering_table(alphabet)) if alphabet else -1
                )
                self.add(m.AGAIN, span_of(number), lowering)

    def _once(self, nodes: Sequence) -> None:
        height = self._saved(m.HEIGHT)
        self.sequence(nodes)
        self.add(m.CUT, height)

    def _loop(self, node: tree.Loop) -> None:
        count, began = self._saved(m.PUT), self._register()
        head, operation = self._here, m.LAZY_LOOP if node.mode is Mode.LAZY else m.LOOP
        leave = self.add(operation, count, node.least, node.most)
        self.add(m.MARK, began)
        self.add(m.PUT, count, count, 1)
        self.sequence(node.body)
        self.add(m.JUMP, d=head)
        self._land(leave)

    def _branch(self, node: tree.Branch) -> None:
        exits = []
        for option in node.options[:-1]:
            if isinstance(node, tree.Conditional):
                skip = self.add(m.UNLESS, span_of(node.number))
            else:
                skip = self.add(
                    m.SPLIT, self._set_of(pruning.before(option, pruning.ANYTHING).firsts)
                )
            self.sequence(option)
            exits.append(self.add(m.JUMP))
            self._land(skip)
        self.sequence(node.options[-1])
        for jump in exits:
            self._land(jump)

    def _look(self, node: tree.Look) -> None:
        start, height = self._saved(m.MARK), self._saved(m.HEIGHT)
        missed = None if node.wanted else self.add(m.SPLIT, self._set_of(charsets.EVERYTHING))
        self.add(m.BACK, node.behind)
        self.sequence(node.body)
        self.add(m.CUT, height)
        if missed:
            self._node(tree.Character(0))
            self._land(missed)
        self.add(m.RETURN, start)
