"""Finding the star of `f(a, *rest, z)`, whose bytecode builds a list like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from polars_gpu_udf.compiler.bytecode.versions import Instruction, stack_effect

OF_A_CALL = "the last star of a call"  # the value of such a `LIST_EXTEND`


def _makes_tuple(step: Instruction) -> bool:
    return step.name == "LIST_TO_TUPLE" or (step.name, step.text) == (
        "CALL_INTRINSIC_1",
        "INTRINSIC_LIST_TO_TUPLE",
    )


def _only_feeds_a_call(steps: Sequence[Instruction]) -> bool:
    """Whether the list on the stack gets only single items more, and is then a call's arguments."""
    above = 0
    for step in steps:
        if step.name == "NOP" or (not above and _makes_tuple(step)):
            continue
        if step.name == "CALL_FUNCTION_EX" and above == step.arg & 1:
            return True
        takes_it = not above and step.name in ("LOAD_METHOD", "COPY", "GET_LEN")
        if takes_it or step.target is not None or step.name.startswith(("SWAP", "UNPACK", "MATCH")):
            return False
        is_an_item = step.name == "LIST_APPEND" and above == 1
        if (above := above + stack_effect(step)) <= 0 and not is_an_item:
            return False
    return False


def marked(steps: list[Instruction]) -> list[Instruction]:
    """They are those of one block, so no other path joins them."""
    return [
        replace(step, value=OF_A_CALL)
        if (step.name, step.arg) == ("LIST_EXTEND", 1) and _only_feeds_a_call(steps[at + 1 :])
        else step
        for at, step in enumerate(steps)
    ]
