"""A code object as blocks and loops."""

from __future__ import annotations

import functools
import inspect
import itertools
import types
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from polars_gpu_udf.compiler.bytecode import stars, versions
from polars_gpu_udf.compiler.bytecode.versions import Instruction as Instruction
from polars_gpu_udf.compiler.ir.passes import reverse_postorder
from polars_gpu_udf.compiler.refusals import Unsupported

_RAISES = {"RAISE_VARARGS", "RERAISE"}
_ENDS = {*_RAISES, "RETURN_VALUE", "JUMP"}
_USES = {"LOAD_FAST", "LOAD_FAST_AND_CLEAR", "DELETE_FAST", "MAKE_CELL"}
_USES |= {"LOAD_DEREF", "STORE_DEREF", "DELETE_DEREF"}
_CLEANUP = {"SWAP", "COPY", "POP_TOP", "POP_EXCEPT", "STORE_FAST", "CALL_INTRINSIC_1", "RERAISE"}
_CLEANUP |= {"LOAD_CONST", "DELETE_FAST"}


@dataclass(frozen=True)
class Handler:
    """Where an exception goes, and how much of the stack stays."""

    block: Block
    depth: int
    pushes_offset: bool


@dataclass(eq=False)
class Block:
    instructions: list[Instruction] = field(default_factory=list)
    following: Block | None = None  # where control falls through to
    target: Block | None = None  # where its last instruction may jump
    handler: Handler | None = None
    live: frozenset[int] = frozenset()  # the local variables that may still be read
    always_raises: bool = False  # every path from here ends in a `raise`
    only_cleans_up: bool = False  # a handler that passes the exception on to the caller
    body: list[Block] | None = None  # for a loop's head: the rest of the loop, nested the same way

    def successors(self) -> Iterable[Block]:
        blocks = self.handler.block if self.handler else None, self.target, self.following
        return [block for block in blocks if block is not None]


def _split(code: types.CodeType) -> Block:
    instructions, entries = versions.decode(code)
    starts = {0, *(i.target for i in instructions if i.target is not None)}
    starts.update(offset for entry in entries for offset in (entry.start, entry.end, entry.target))
    # A `for` whose body always leaves has no jump back to mark its head.
    real = [i for i in instructions if i.name != "NOP"]
    before_for = {a.offset for a, b in itertools.pairwise(real) if b.name == "FOR_ITER"}
    for last, following in itertools.pairwise(instructions):
        leaves = last.target is not None or last.name in _ENDS or last.offset in before_for
        if leaves and following.offset != last.offset:
            starts.add(following.offset)
    blocks = {offset: Block() for offset in starts}
    block = blocks[0]
    for instruction in instructions:
        if (own := blocks.get(instruction.offset, block)) is not block:
            if block.instructions[-1].name not in _ENDS:
                block.following = own
            block = own
        block.instructions.append(instruction)
        if instruction.target is not None:
            block.target = blocks[instruction.target]
    for entry in entries:
        for offset in starts.intersection(range(entry.start, entry.end)):
            blocks[offset].handler = Handler(blocks[entry.target], entry.depth, entry.lasti)
    for block in blocks.values():
        block.instructions = stars.marked(block.instructions)
    _share_final_calls(list(blocks.values()))
    return blocks[0]


def _share_final_calls(blocks: list[Block]) -> None:
    """CPython copies a short `return f(x)` into each branch before it. Make it one call again."""
    copies: dict[Any, list[Block]] = defaultdict(list)
    for block in blocks:
        names = [instruction.name for instruction in block.instructions]
        if names[-2:] == ["CALL", "RETURN_VALUE"] and "KW_NAMES" not in names and not block.handler:
            copies[block.instructions[-2].span, block.instructions[-2].arg].append(block)
    for (span, _), group in copies.items():
        if len(group) > 1 and span.col_offset is not None:
            shared = Block(group[0].instructions[-2:])
            for block in group:
                block.instructions[-2:] = [replace(shared.instructions[0], name="NOP")]
                block.following = shared


def _analyse(blocks: list[Block]) -> None:
    """Fill in `live`, `always_raises` and `only_cleans_up`, which all flow backwards."""
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            names = {instruction.name for instruction in block.instructions}
            onward = list(block.successors())
            live = {index for other in onward for index in other.live}
            for instruction in reversed(block.instructions):
                if instruction.name == "STORE_FAST":
                    live.discard(instruction.arg)
                elif instruction.name in _USES:
                    live.add(instruction.arg)
            live.update(block.handler.block.live if block.handler else ())
            raises = not names & {"RETURN_VALUE", "YIELD_VALUE"} and all(
                b.always_raises for b in onward
            )
            cleans = names - {"NOP"} <= _CLEANUP and all(b.only_cleans_up for b in onward)
            facts = frozenset(live), raises, cleans
            changed |= facts != (block.live, block.always_raises, block.only_cleans_up)
            block.live, block.always_raises, block.only_cleans_up = facts


def _nest(blocks: list[Block]) -> list[Block]:
    """Move each loop's blocks into its head. `blocks` is in reverse postorder."""
    place = {block: index for index, block in enumerate(blocks)}
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for other in block.successors():
            sources[other].append(block)
    nested: set[Block] = set()
    for head in reversed(blocks):  # inner loops first
        pending = [block for block in sources[head] if place[block] >= place[head]]
        if not pending and head.instructions[-1].name != "FOR_ITER":
            continue
        members = {head}
        while pending:
            if (block := pending.pop()) not in members:
                if place[block] < place[head]:
                    raise Unsupported("a loop with two ways in")
                members.add(block)
                pending += sources[block]
        head.body = sorted(members - nested - {head}, key=place.__getitem__)
        nested.update(head.body)
    return [block for block in blocks if block not in nested]


@functools.lru_cache(maxsize=1024)
def structure(code: types.CodeType) -> list[Block]:
    """The outermost blocks, each after all those that can lead to it."""
    versions.check(code)
    blocks = reverse_postorder(_split(code), Block.successors)
    _analyse(blocks)
    return _nest(blocks)


def _flattened(blocks: list[Block]) -> Iterable[Block]:
    for block in blocks:
        yield block
        yield from _flattened(block.body or [])


def assigns(code: types.CodeType, name: str) -> bool:
    instructions = (i for block in _flattened(structure(code)) for i in block.instructions)
    return any(i.name in ("STORE_FAST", "STORE_DEREF") and i.value == name for i in instructions)


@functools.lru_cache(maxsize=1024)
def private_stores(code: types.CodeType) -> dict[int, int]:
    """The variable for each offset of `variable[key] = value`, if no one else can see that dict.

    That is so if it only ever gets a display, and is only ever filled like this or returned.
    """
    arguments = inspect.getargs(code)
    stores, seen = {}, set(range(len(arguments.args) + sum(map(bool, arguments[1:]))))
    for block in _flattened(structure(code)):
        steps = [step for step in block.instructions if step.name != "NOP"]
        names = ["", *(step.name for step in steps), "", ""]
        for at, step in enumerate(steps, 1):
            fills = names[at + 1] in ("LOAD_FAST", "LOAD_CONST") and names[at + 2] == "STORE_SUBSCR"
            if step.name == "LOAD_FAST" and fills:
                stores[steps[at + 1].offset] = step.arg
            elif step.name == "STORE_FAST":
                if names[at - 1] not in ("BUILD_MAP", "BUILD_CONST_KEY_MAP"):
                    seen.add(step.arg)
            elif step.name in _USES and (step.name, names[at + 1]) != ("LOAD_FAST", "RETURN_VALUE"):
                seen.add(step.arg)
    return {offset: variable for offset, variable in stores.items() if variable not in seen}


def is_avoidable(code: types.CodeType, avoided: Block) -> bool:
    """Whether a call can return without it, if each `for` has an item and it does not raise."""
    pending, arrivals = [structure(code)[0]], Counter[Block]()
    while pending:
        block = pending.pop()
        arrivals[block] += 1
        last = block.instructions[-1].name
        if block is avoided or arrivals[block] > 1 + (last == "FOR_ITER"):
            continue
        if last == "RETURN_VALUE":
            return True
        barred = [avoided.handler and avoided.handler.block]
        if last == "FOR_ITER":
            barred.append(block.target if arrivals[block] == 1 else block.following)
        pending += (other for other in block.successors() if other not in barred)
    return False


def variable_names(code: types.CodeType) -> list[str]:
    """The names of locals, cells and free variables, by the index that instructions use."""
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    return [*code.co_varnames, *cells, *code.co_freevars]
