"""Going on past an instruction that does not compile, only to find what else does not."""

from __future__ import annotations

from collections.abc import Iterable

from polars_gpu_udf.compiler.bytecode import versions
from polars_gpu_udf.compiler.bytecode.blocks import Instruction
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import Dead, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    Captured,
    Heap,
    Kind,
    Static,
    Union,
    Unknown,
    Unrolled,
    Value,
)
from polars_gpu_udf.compiler.values.objects import Internal, Method, Partial

_NO_RESULT = (
    "STORE_",
    "DELETE_",
    "POP_",
    "LIST_APPEND",
    "LIST_EXTEND",
    "SET_ADD",
    "SET_UPDATE",
    "MAP_ADD",
    "DICT_",
)
_NO_OPERAND = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_BUILD_CLASS", "LOAD_NAME")
_LEAVES = ("RAISE_VARARGS", "RERAISE", "SEND")


def is_test(instruction: Instruction) -> bool:
    """Whether it branches on the top of the stack."""
    return instruction.name.startswith(("POP_JUMP_IF_", "JUMP_IF_", "FOR_ITER"))


def _holds_unknown(t: Translator, kind: Kind, depth: int = 4) -> bool:
    inner: Iterable[Kind] = ()
    if isinstance(kind, Unrolled | Union):
        inner = kind.items if isinstance(kind, Unrolled) else kind.variants
    elif isinstance(kind, Heap):
        inner = [t.inference.item_of(kind)]
    elif isinstance(kind, Static) and isinstance(kind.value, Partial):
        inner = (value.kind for value in kind.value.args)
    return isinstance(kind, Unknown) or (
        depth > 0 and any(_holds_unknown(t, k, depth - 1) for k in inner)
    )


def _cannot_change(value: Value) -> bool:
    """Whether code that gets hold of it can alter nothing that the function has made."""
    kind = value.kind
    if isinstance(kind, Union):
        return all(map(_cannot_change, value.variants))
    if isinstance(kind, Unrolled):
        return not kind.sites and all(map(_cannot_change, value.items))
    if isinstance(kind, Static) and isinstance(bound := kind.value, Partial):
        return all(map(_cannot_change, [bound.function, *bound.args, *bound.keywords.values()]))
    if isinstance(kind, Static | Captured | Unknown):
        return Internal not in kind.cls.__bases__ or kind.cls is Method
    return kinds.is_scalar_class(kind.cls)


def _is_logging(t: Translator, operands: list[Value]) -> bool:
    """Whether they are a call of `print` or of a logger, which only read their arguments."""
    for value in operands[:2]:
        callee = bound.function if (bound := static(value, Partial)) else value
        if isinstance(callee.kind, Captured):
            return bool(t.reads.get(origins.of, callee.kind) == "logging")
        if callee.cls is not Internal:
            return callee.is_(kinds.const(print))
    return False


def note(
    t: Translator, problem: Unsupported, instruction: Instruction, stack: list[Value]
) -> list[Value]:
    """Record the problem, unless an earlier one caused it. Returns the stack to go on with."""
    name = instruction.name
    effect = 0 if is_test(instruction) else versions.stack_effect(instruction)
    results = 0 if name.startswith(_NO_RESULT) and not is_test(instruction) else 1
    operands = 0 if name in _NO_OPERAND else max(results - effect, 1)
    kept = max(len(stack) - operands, 0)
    follows = problem.reason.follows_another or (
        not problem.reason.lacks_stand_in and any(_holds_unknown(t, v.kind) for v in stack[kept:])
    )
    if not follows:
        t.outputs.blockers.append(problem.blocker)
    only_gives = name.startswith(("CALL", "LOAD_", "FORMAT_", "CONVERT_", "POP_JUMP_IF_"))
    is_harmless = _is_logging(t, stack[kept:]) or all(map(_cannot_change, stack[kept:]))
    t.knows_effects &= only_gives and is_harmless
    if t.interference is not None:
        t.interference.note(name, (value.kind for value in stack[kept:]))
        t.interference.is_possible |= name in _LEAVES
    if name in _LEAVES:
        raise Dead
    return stack[:kept] + [kinds.UNKNOWN] * (len(stack) + effect - kept)
