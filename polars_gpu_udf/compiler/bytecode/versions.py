"""All that differs between the bytecodes of Pythons, rewritten to nearly that of 3.13.

A new Python needs this module alone: disassemble the tests of syntax under it, and say each new
instruction in the old ones. The stack keeps its depth, which handlers and `SWAP` rely on.
"""

from __future__ import annotations

import dis
import sys
import types
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.refusals import Reason, Unsupported

KNOWN_VERSIONS = ((3, 11), (3, 12), (3, 13), (3, 14), (3, 15))
_VERSION = sys.version_info[:2]
MAX_CODE_BYTES = 100_000 if _VERSION < (3, 14) else 300_000  # operators have wider caches there

_IGNORED = ("RESUME", "EXTENDED_ARG", "PRECALL", "COPY_FREE_VARS", "NOT_TAKEN")
_ALIASES = {
    **dict.fromkeys(_IGNORED, "NOP"),
    **dict.fromkeys(("LOAD_FAST_CHECK", "LOAD_CLOSURE"), "LOAD_FAST"),
    "JUMP_NO_INTERRUPT": "JUMP",
    "LOAD_SMALL_INT": "LOAD_CONST",
}
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
# Of instructions that some Python lacks, or counts otherwise
_EFFECTS = {"BINARY_SUBSCR": -1, "END_FOR": -1, "LOAD_METHOD": 1, "BEFORE_WITH": 1}
_EFFECTS |= dict.fromkeys(("JUMP", "LOAD_ATTR", "GET_ITER", "GET_YIELD_FROM_ITER"), 0)

_Step = tuple[str, int, Any]  # name, argument, and what that stands for
_NOP, _POP = ("NOP", 0, None), ("POP_TOP", 0, None)
_PAD: list[_Step] = [("PUSH_NULL", 0, None), ("SWAP", 2, 2)]  # an idle slot below the top

_COMMON_CONSTANTS: list[Any] = getattr(dis, "_common_constants", [])
_INLINED_CALL = ["COPY", "LOAD_COMMON_CONSTANT", "IS_OP", "POP_JUMP_IF_FALSE"]
_ENTER = ["COPY", "LOAD_SPECIAL", "SWAP", "SWAP", "LOAD_SPECIAL", "CALL"]


@dataclass(frozen=True)
class Instruction:
    name: str
    arg: int
    value: Any  # what `arg` stands for
    text: str
    offset: int  # those that one instruction became all have its offset
    line: int
    span: Any  # its place in the source
    target: int | None  # the offset that it may jump to


def _constant(value: Any) -> list[_Step]:
    """From 3.14 on a slice may be a constant, alone or in a tuple."""
    if type(value) is slice:
        bounds = (value.start, value.stop, value.step)
        return [*(("LOAD_CONST", 0, bound) for bound in bounds), ("BUILD_SLICE", 3, 3)]
    if type(value) is tuple and slice in map(type, value):
        steps = [step for item in value for step in _constant(item)]
        return [*steps, ("BUILD_TUPLE", len(value), len(value))]
    return [("LOAD_CONST", 0, value)]


def _single(raw: dis.Instruction) -> list[_Step]:
    """What one instruction is, whatever stands around it."""
    name = raw.opname.replace("_FORWARD", "").replace("_BACKWARD", "").replace("_BORROW", "")
    name, arg = _ALIASES.get(name, name), raw.arg or 0
    match name:
        case _ if name in _PAIRS:
            return list(zip(_PAIRS[name], (arg >> 4, arg & 15), raw.argval, strict=True))
        case "LOAD_CONST":
            return _constant(raw.argval)
        case "RETURN_CONST":
            return [*_constant(raw.argval), ("RETURN_VALUE", 0, None)]
        case "LOAD_COMMON_CONSTANT":
            return _constant(_COMMON_CONSTANTS[arg])
        case "LOAD_ASSERTION_ERROR":
            return _constant(AssertionError)
        case "LOAD_ATTR" if _VERSION >= (3, 12) and arg & 1:
            name = "LOAD_METHOD"
        case "BINARY_OP" if raw.argrepr == "[]":
            name = "BINARY_SUBSCR"
        case "END_FOR" if _VERSION == (3, 12):
            return [(name, 0, None), _POP]
        case "GET_ITER" if _VERSION >= (3, 15):  # an iterator takes two slots, one for an index
            return [("GET_YIELD_FROM_ITER" if arg else name, 0, None), *_PAD]
        case "POP_ITER":
            return [_POP] * (2 if _VERSION >= (3, 15) else 1)
        case "CALL_FUNCTION_EX" if _VERSION >= (3, 14):
            arg = 1  # it has keywords, unless `_idioms` finds otherwise
        case "SET_FUNCTION_ATTRIBUTE" if arg == 16:
            arg = 4  # a function that gives the annotations
    return [(name, arg, raw.argval)]


def _idioms(raws: list[dis.Instruction]) -> dict[int, list[_Step]]:
    """The steps, by offset, of the runs of instructions that say one thing from 3.14 on."""
    raws = [raw for raw in raws if raw.opname != "EXTENDED_ARG"]
    names, found = [raw.opname for raw in raws], {}
    generators: set[Any] = set()

    def rewrite(start: int, count: int, *last: _Step) -> None:
        found.update({raw.offset: [_NOP] for raw in raws[start : start + count]})
        found[raws[start + count - 1].offset] = list(last)

    for at, raw in enumerate(raws):
        if names[at : at + 2] == ["PUSH_NULL", "CALL_FUNCTION_EX"]:
            rewrite(at, 2, ("CALL_FUNCTION_EX", 0, None))
        elif names[at : at + 6] == _ENTER and raws[at + 1].argrepr == "__exit__":
            rewrite(at, 6, ("BEFORE_WITH", 0, None), *_PAD)
        elif names[at : at + 4] == _INLINED_CALL:
            # `any(... for ...)` is written out as a loop, with the plain call for another `any`.
            if callable(_COMMON_CONSTANTS[raws[at + 1].arg or 0]):
                rewrite(at, 4, ("JUMP", 0, None))
        elif getattr(raw.argval, "co_name", None) == "<genexpr>" and _VERSION >= (3, 15):
            if raw.positions and raw.positions.col_offset is not None:
                generators.add(raw.positions)
        elif raw.opname == "CALL" and not raw.arg and raw.positions in generators:
            # It calls `iter` before it is first resumed, but the compiler starts it only then.
            rewrite(at, 1, ("GET_ITER", 0, None), ("CALL", 0, 0))
    return found


def check(code: types.CodeType) -> None:
    """Refuse code that the compiler should not begin on."""
    if _VERSION not in KNOWN_VERSIONS or sys.implementation.name != "cpython":
        raise Unsupported(f"the bytecode of Python {sys.version.split()[0]}")
    if len(code.co_code) > MAX_CODE_BYTES:
        raise Unsupported(
            f"a function of more than {MAX_CODE_BYTES:,} bytes of bytecode", Reason.LIMIT
        )


def decode(code: types.CodeType) -> tuple[list[Instruction], list[Any]]:
    """The instructions, and the entries of the exception table."""
    bytecode: Any = dis.Bytecode(code)
    raws, instructions, line = list(bytecode), [], code.co_firstlineno
    idioms = _idioms(raws) if _VERSION >= (3, 14) else {}
    for raw in raws:
        line, target = (
            raw.positions.lineno or line,
            raw.argval if raw.opcode in dis.hasjrel else None,
        )
        for step in idioms.get(raw.offset) or _single(raw):
            instructions.append(
                Instruction(*step, raw.argrepr, raw.offset, line, raw.positions, target)
            )
    return instructions, bytecode.exception_entries


def stack_effect(instruction: Instruction) -> int:
    """By how much the stack grows, if the instruction does not jump."""
    name, arg = instruction.name, instruction.arg
    calls = {"CALL": -1 - arg, "CALL_FUNCTION_EX": -2 - (arg & 1)}
    if (effect := calls.get(name, _EFFECTS.get(name))) is not None:
        return effect
    opcode = dis.opmap[name]
    return dis.stack_effect(opcode, arg if opcode >= dis.HAVE_ARGUMENT else None)
