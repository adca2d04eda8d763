"""A code object as steps that say only what they pop and push.

Unlike the front end, the trace need not know every instruction: what an unknown one pops is taken
to have gone out of sight.
"""

from __future__ import annotations

import dis
import functools
import re
import types
from typing import Any, NamedTuple

from polars_gpu_udf.frontend import versions

# A pattern of instructions: the step that serves them, and how many values they push.
_STEPS = {
    r"LOAD_(FAST.*|DEREF)": ("load", 1),
    r"STORE_FAST": ("store", 0),
    r"STORE_DEREF": ("store_cell", 0),
    r"STORE_GLOBAL": ("store_outside", 0),
    r"STORE_ATTR": ("store_attribute", 0),
    r"LOAD_CONST": ("constant", 1),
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
    r"BUILD_LIST": ("make_list", 1),
    r"BUILD_MAP": ("make_dict", 1),
    r"BUILD_CONST_KEY_MAP": ("make_record", 1),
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
    r"POP_TOP|END_FOR|POP_JUMP.*NONE": ("ignore", 0),
    r"POP_JUMP.*|JUMP_IF.*": ("branch", 0),
    r"RETURN_VALUE": ("give", 0),
    r"COPY": ("copy", 1),
    r"SWAP": ("swap", 0),
    r"FOR_ITER": ("next_item", 1),
    r"MATCH_SEQUENCE": ("match", 1),
    r"GET_LEN": ("ignore", 1),
    r"(STORE|POP|DELETE|JUMP|LIST|SET|MAP|DICT|RAISE|RERAISE|NOP|MAKE|RETURN).*": ("lose", 0),
    r".*": ("lose", 1),
}
_ENDS = re.compile(r"RETURN_VALUE|RAISE_VARARGS|RERAISE|JUMP")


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


@functools.lru_cache(maxsize=512)
def decode(code: types.CodeType) -> tuple[list[Step], frozenset[int]]:
    """The steps, and those at which paths may meet."""
    instructions, entries = versions.decode(code)
    at = {one.offset: index for index, one in reversed(list(enumerate(instructions)))}
    steps = []
    for one in instructions:
        (name, pushes), jump = _kind(one.name), None
        takes_one = name in ("give", "branch") or one.name.startswith("POP_JUMP")
        effect = -1 if takes_one else versions.stack_effect(one)
        pushes = effect + 1 if name in ("attribute", "unpack") else max(pushes, effect)
        if one.target is not None:
            keeps = one.name.endswith("OR_POP")
            ends_loop = one.name in ("FOR_ITER", "SEND")  # Pythons differ in what they leave
            change = dis.stack_effect(dis.opmap[one.name], 0, jump=True) if ends_loop else effect
            jump = at[one.target], 0 if keeps else change
        covering = (entry for entry in entries if entry.start <= one.offset < entry.end)
        handler = next(((at[e.target], e.depth, 1 + e.lasti) for e in covering), None)
        value = code.co_consts[one.arg] if name == "keywords" else one.value
        text = one.name if name == "branch" else one.text
        continues = not _ENDS.fullmatch(one.name)
        steps.append(
            Step(name, value, text, one.line, pushes - effect, pushes, continues, jump, handler)
        )
    return steps, frozenset(way[0] for step in steps for way in (step.jump, step.handler) if way)
