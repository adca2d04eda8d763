"""The neighbouring characters that a text must have for a pattern to match it.

`runtime.regex_tables` says how they are kept. Only ASCII counts, since other text has every pair.
"""

from __future__ import annotations

from polars_gpu_udf.compiler.libraries.python.text.re import tree
from polars_gpu_udf.compiler.libraries.python.text.re.tree import Node, Sequence
from polars_gpu_udf.compiler.runtime.strings import regex as rt
from polars_gpu_udf.compiler.runtime.strings.regex_tables import EDGE, FOLD, bit_of

_MOST_MASKS = 1024
_ASCII = (1 << 128) - 1

_Way = tuple[int, int | None]  # through the nodes so far: its mask, and its last byte if known


def masks(nodes: Sequence) -> bytes:
    found = sorted(
        {mask for mask, _ in _after(nodes, {(0, None)})}, key=lambda m: (m.bit_count(), m)
    )
    return b"".join(mask.to_bytes(32, "little") for mask in (found if found[0] else [0]))


def _after(nodes: Sequence, ways: set[_Way]) -> set[_Way]:
    for node in nodes:
        ways = _after_node(node, ways)
    return ways


def _broken(ways: set[_Way]) -> set[_Way]:
    return {(mask, None) for mask, _ in ways}


def _with(byte: int, ways: set[_Way]) -> set[_Way]:
    return {
        (mask | 1 << (byte & 63) | (0 if last is None else 1 << bit_of(last, byte)), byte)
        for mask, last in ways
    }


def _only_byte(members: int) -> int | None:
    """The one that all ASCII of a set folds to."""
    members &= _ASCII
    byte = (members.bit_length() - 1) | FOLD
    return byte if members and not members & ~(1 << byte | 1 << (byte ^ FOLD)) else None


def _after_node(node: Node, ways: set[_Way]) -> set[_Way]:
    match node:
        case tree.Character(members) if byte := _only_byte(members):
            return _with(byte, ways)
        case tree.Run(members, least) if least and (byte := _only_byte(members)):
            return _with(byte, ways)
        case tree.Group(body) | tree.Atomic(body):
            return _after(body, ways)
        case tree.Loop(body, least) if least:
            return _broken(_after(body, ways))
        case tree.Anchor(rt.START | rt.LINE_START):
            return {(mask, EDGE | FOLD) for mask, _ in ways}
        case tree.Anchor(rt.END | rt.LAST_END | rt.LINE_END):
            return _broken(_with(EDGE | FOLD, ways))
        case tree.Anchor() | tree.Look():
            return ways
        case tree.Branch(options) if len(ways) * len(options) <= _MOST_MASKS:
            if tree.may_be_empty((node,)):
                return _broken(ways)
            either = set().union(*(_after(option, ways) for option in options))
            if len(either) <= _MOST_MASKS:
                return either
    return _broken(ways)
