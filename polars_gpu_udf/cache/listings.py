"""A kernel as lists of numbers and names, for another process to compile.

An operand is a number: a variable's from 0 up, or the complement of a constant's.
"""

from __future__ import annotations

import importlib
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from polars_gpu_udf.compiler import runtime
from polars_gpu_udf.compiler.ir.code import Block, Builder, Function, Kernel, Op, Operand, Var
from polars_gpu_udf.compiler.runtime.core.routines import ROUTINES, Effect, Routine

_FORMATS: dict[type, str] = {int: "q", float: "d", bool: "?"}
_TYPES = {letter: type_ for type_, letter in _FORMATS.items()}


def _letters(types: Iterable[type]) -> str:
    return "".join(map(_FORMATS.__getitem__, types))


def _types(letters: str) -> tuple[type, ...]:
    return tuple(map(_TYPES.__getitem__, letters))


class _Writer:
    def __init__(self) -> None:
        self.variables: dict[Var, int] = {}
        self.constants: dict[str, int] = {}  # by their types and bits
        self.actions: list[Any] = [None]  # each after those that it calls
        self._numbers: dict[str, int] = {}

    def operand(self, operand: Operand) -> int:
        if isinstance(operand, Var):
            return self.variables.setdefault(operand, len(self.variables))
        letter = _FORMATS[type(operand)]
        text = letter + struct.pack(letter, operand).hex()
        return self.constants.setdefault(text, ~len(self.constants))

    def operands(self, operands: Iterable[Operand]) -> list[int]:
        return list(map(self.operand, operands))

    def action(self, action: Routine | None) -> int:
        if action is None:
            return 0
        if action.name not in self._numbers:
            parts: list[Any] = [action.name]
            if action.body is None:
                parts += _letters(action.parameters), _letters(action.results), int(action.effect)
            if isinstance(action, Function):
                parts += (
                    self.blocks(action.blocks),
                    *map(self.operands, (action.inputs, action.outputs)),
                )
            self._numbers[action.name] = len(self.actions)
            self.actions.append(parts)
        return self._numbers[action.name]

    def step(self, op: Any) -> list[Any]:
        return [self.action(op.action), self.operands(op.args), self.operands(op.results)]

    def blocks(self, blocks: Sequence[Block]) -> list[Any]:
        labels = {block: index for index, block in enumerate(blocks)}
        return [
            [
                list(map(self.step, block.steps)),
                None if block.condition is None else self.operand(block.condition),
                [labels[target] for target in block.targets],
            ]
            for block in blocks
        ]


def listed(kernel: Kernel) -> list[Any]:
    writer = _Writer()
    slots = [[int(index), writer.operand(var)] for index, var in kernel.slots.items()]
    blocks = writer.blocks(kernel.blocks)
    variables = _letters(var.type for var in writer.variables)
    return [variables, list(writer.constants), writer.actions, blocks, slots]


def _routine(name: str) -> Routine:
    module, _, function = name.rpartition(".")
    return ROUTINES[getattr(importlib.import_module(f"{runtime.__name__}.{module}"), function)]


def restored(listing: Sequence[Any]) -> Kernel:
    variables, constants, listed_actions, listed_blocks, slots = listing
    builder = Builder()
    operands: list[Any] = [Var(builder, type_) for type_ in _types(variables)]
    operands += (struct.unpack(text[0], bytes.fromhex(text[1:]))[0] for text in reversed(constants))
    actions: list[Routine | None] = [None]

    def pick(numbers: Sequence[int]) -> list[Any]:
        return [operands[number] for number in numbers]

    def blocks_of(parts: Sequence[Any]) -> list[Block]:
        blocks = [Block() for _ in parts]
        for block, (steps, condition, targets) in zip(blocks, parts, strict=True):
            block.steps = [Op(actions[n], (*pick(args),), (*pick(to),)) for n, args, to in steps]
            block.condition = None if condition is None else operands[condition]
            block.targets = tuple(blocks[target] for target in targets)
        return blocks

    for name, *parts in listed_actions[1:]:
        if not parts:
            actions.append(_routine(name))
            continue
        head = name, _types(parts[0]), _types(parts[1]), Effect(parts[2])
        if body := parts[3:]:
            blocks, inputs, outputs = blocks_of(body[0]), pick(body[1]), pick(body[2])
            actions.append(Function(*head, blocks=blocks, inputs=inputs, outputs=outputs))
        else:
            actions.append(Routine(*head))
    return Kernel(blocks_of(listed_blocks), {index: operands[number] for index, number in slots})
