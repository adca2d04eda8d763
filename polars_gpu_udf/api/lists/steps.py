"""A code object as steps that say only what they pop and push, whatever Python made them.

Unlike the front end, this needs no knowledge of every instruction: `dis` tells the effect of one
that it has not met, and what that one pops is taken to have gone out of sight.
"""

from __future__ import annotations

import dis
import functools
import re
import sys
import types
from typing import Any, NamedTuple

# A pattern of instructions: the step that serves them, and how many values they push.
_STEPS = {
    r"LOAD_(FAST.*|DEREF)": ("load", 1),
    r"STORE_FAST": ("store", 0),
    r"STORE_DEREF": ("store_cell", 0),
    r"STORE_(GLOBAL|ATTR)": ("store_outside", 0),
    r"LOAD_(CONST|SMALL_INT)": ("constant", 1),
    r"LOAD_GLOBAL": ("load_global", 1),
    r"LOAD_(ATTR|METHOD)": ("attribute", 1),
    r"PUSH_NULL": ("null", 1),
    r"KW_NAMES": ("keywords", 0),
    r"CALL": ("call", 1),
    r"CALL_KW": ("call_with_keywords", 1),
    r"CALL_FUNCTION_EX": ("call_with_pack", 1),
    r"MAKE_FUNCTION": ("define", 1),
    r"SET_FUNCTION_ATTRIBUTE": ("equip", 1),
    r"BINARY_OP": ("binary", 1),
    r"BINARY_SUBSCR": ("subscript", 1),
    r"BINARY_SLICE": ("sliced", 1),
    r"BUILD_SLICE": ("make_slice", 1),
    r"BUILD_TUPLE": ("pack", 1),
    r"STORE_(SUBSCR|SLICE)": ("store_item", 0),
    r"DELETE_SUBSCR": ("delete_item", 0),
    r"COMPARE_OP": ("compare", 1),
    r"IS_OP": ("ignore", 1),
    r"CONTAINS_OP": ("contains", 1),
    r"UNARY_NOT": ("negate", 1),
    r"TO_BOOL": ("truth", 1),
    r"UNARY_.*": ("unary", 1),
    r"FORMAT_.*|CONVERT_VALUE": ("text", 1),
    r"GET_ITER": ("iterate", 1),
    r"UNPACK_.*": ("unpack", 0),
    r"LIST_EXTEND|SET_UPDATE": ("spread", 0),
    r"POP_TOP|POP_ITER|END_FOR|POP_JUMP.*NONE": ("ignore", 0),
    r"POP_JUMP.*|JUMP_IF.*": ("branch", 0),
    r"RETURN_VALUE": ("give", 0),
    r"COPY": ("copy", 1),
    r"SWAP": ("swap", 0),
    r"FOR_ITER": ("next_item", 1),
    r"MATCH_SEQUENCE": ("match", 1),
    r"GET_LEN": ("ignore", 1),
    r"(STORE|POP|DELETE|JUMP|LIST|SET|MAP|DICT|RAISE|RERAISE|RESUME|NOP|NOT_TAKEN|EXTENDED|COPY"
    r"|MAKE|PRECALL|RETURN).*": ("lose", 0),
    r".*": ("lose", 1),
}
_ENDS = re.compile(r"RETURN_(VALUE|CONST)|RAISE_VARARGS|RERAISE|JUMP_(FORWARD|BACKWARD.*)")


class Step(NamedTuple):
    name: str
    value: Any  # what the instruction's argument stands for
    text: str
    line: int
    pops: int
    pushes: int
    continues: bool  # to the next step
    jump: tuple[int, int] | None  # the step that it may jump to, and the change of depth then
    handler: tuple[int, int, int] | None  # its step, the depth that stays, and what is pushed


@functools.cache
def _kind(opname: str) -> tuple[str, int]:
    return next(kind for pattern, kind in _STEPS.items() if re.fullmatch(pattern, opname))


def _parts(raw: dis.Instruction) -> list[tuple[str, Any, int]]:
    """The name, argument and stack effect of each simple instruction in this one."""
    if isinstance(raw.argval, tuple) and "FAST" in raw.opname:
        names = re.findall("(?:LOAD|STORE)_FAST", raw.opname)
        return [(n, v, 1 if "LOAD" in n else -1) for n, v in zip(names, raw.argval, strict=True)]
    if raw.opname == "RETURN_CONST":
        return [("LOAD_CONST", raw.argval, 1), ("RETURN_VALUE", None, -1)]
    effect = dis.stack_effect(raw.opcode, raw.arg, jump=False)
    if sys.version_info < (3, 12) and raw.opname in ("PRECALL", "CALL"):
        effect = 0 if raw.opname == "PRECALL" else -1 - raw.argval
    if raw.opname == "BINARY_OP" and raw.argrepr == "[]":
        return [("BINARY_SUBSCR", None, -1)]
    return [(raw.opname, raw.argval, -1 if raw.opname == "RETURN_VALUE" else effect)]


@functools.lru_cache(maxsize=512)
def decode(code: types.CodeType) -> tuple[list[Step], frozenset[int]]:
    """The steps, and those at which paths may meet."""
    bytecode: Any = dis.Bytecode(code)
    parts = [(raw, *part) for raw in bytecode for part in _parts(raw)]
    at = {raw.offset: index for index, (raw, *_) in reversed(list(enumerate(parts)))}
    steps, line = [], code.co_firstlineno
    for raw, opname, value, effect in parts:
        name, pushes = _kind(opname)
        if name == "keywords":
            value = code.co_consts[raw.arg]
        if name in ("attribute", "iterate", "unpack"):
            pushes = effect + 1
        line, jump = raw.positions.lineno or line, None
        if raw.opcode in dis.hasjrel:
            jump = at[raw.argval], dis.stack_effect(raw.opcode, raw.arg, jump=True)
        covering = (e for e in bytecode.exception_entries if e.start <= raw.offset < e.end)
        handler = next(((at[e.target], e.depth, 1 + e.lasti) for e in covering), None)
        pushes, continues = max(pushes, effect), not _ENDS.fullmatch(opname)
        text = opname if name == "branch" else raw.argrepr
        steps.append(
            Step(name, value, text, line, pushes - effect, pushes, continues, jump, handler)
        )
    return steps, frozenset(way[0] for step in steps for way in (step.jump, step.handler) if way)
