"""Removing the choices that cannot lead to a match, so that most patterns never backtrack.

In `\\d+ `, giving a digit back cannot help, since a space must follow. The repeat is then
possessive, and its code is a plain loop.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from polars_gpu_udf.compiler.libraries.python.text.re import tree
from polars_gpu_udf.compiler.libraries.python.text.re.charsets import EVERYTHING, NEWLINE
from polars_gpu_udf.compiler.libraries.python.text.re.tree import (
    Anchor,
    Atomic,
    Branch,
    Character,
    Conditional,
    Group,
    Look,
    Loop,
    Mode,
    Node,
    Run,
    Sequence,
)
from polars_gpu_udf.compiler.runtime.strings import regex as rt


class Rest(NamedTuple):
    """What remains of a pattern. It is `certain` to match, or fails at all but these `firsts`."""

    firsts: int
    certain: bool = False

    def __or__(self, other: Rest) -> Rest:
        return Rest(self.firsts | other.firsts, self.certain or other.certain)


ACCEPT, AT_END, ANYTHING = Rest(0, certain=True), Rest(0), Rest(EVERYTHING)


def before(nodes: Sequence, rest: Rest) -> Rest:
    """What remains where these nodes start."""
    for node in reversed(nodes):
        rest = _before(node, rest)
    return rest


def _before(node: Node, rest: Rest) -> Rest:
    match node:
        case Character(members):
            return Rest(members)
        case Run(members, least):
            return Rest(members) if least else Rest(members) | rest
        case Loop(body, least):
            return before(body, rest) if least else before(body, rest) | rest
        case Group(body) | Atomic(body):
            return before(body, rest)
        case Anchor(rt.END):
            return AT_END
        case Anchor(rt.LAST_END | rt.LINE_END):
            return Rest(NEWLINE)
        case Anchor() | Look() if not rest.certain:
            return rest
        case Branch(options) if not isinstance(node, Conditional):
            either = AT_END
            for option in options:
                either |= before(option, rest)
            return either
    return ANYTHING


def prune(nodes: Sequence, rest: Rest) -> Sequence:
    pruned = []
    for node in reversed(nodes):
        simpler = _prune(node, rest)
        pruned.append(Atomic((simpler,)) if rest.certain and has_choice((simpler,)) else simpler)
        rest = _before(node, rest)
    return tuple(reversed(pruned))


def has_choice(nodes: Sequence) -> bool:
    """Whether they may match in another way when what follows fails."""
    return any(
        isinstance(node, Branch)
        or (isinstance(node, Run | Loop) and node.mode is not Mode.POSSESSIVE)
        or (isinstance(node, Group) and has_choice(node.body))
        for node in nodes
    )


def _takes_all(repeat: Run | Loop, firsts: int, rest: Rest) -> bool:
    """Whether only as many turns as there are can lead to a match."""
    if repeat.least == repeat.most:
        return True
    return repeat.mode is Mode.GREEDY if rest.certain else not firsts & rest.firsts


def _prune(node: Node, rest: Rest) -> Node:
    match node:
        case Run(members) if _takes_all(node, members, rest):
            return replace(node, mode=Mode.POSSESSIVE)
        case Atomic(body) | Look(body) | Loop(body, mode=Mode.POSSESSIVE):
            return replace(node, body=prune(body, ACCEPT))
        case Group(body):
            return replace(node, body=prune(body, rest))
        case Loop():
            return _prune_loop(node, rest)
        case Branch(options):
            branch = replace(node, options=tuple(prune(option, rest) for option in options))
            is_decided = isinstance(node, Conditional) or _exclude_each_other(options, rest)
            if is_decided and not any(map(has_choice, branch.options)):
                return Atomic((branch,))
            return branch
    return node


def _prune_loop(loop: Loop, rest: Rest) -> Loop:
    after_turn = ANYTHING if rest.certain and loop.least > 1 else before(loop.body, rest) | rest
    loop = replace(loop, body=prune(loop.body, after_turn))
    firsts = before(loop.body, AT_END).firsts
    is_plain = not has_choice(loop.body) and not tree.may_be_empty(loop.body)
    return (
        replace(loop, mode=Mode.POSSESSIVE) if is_plain and _takes_all(loop, firsts, rest) else loop
    )


def _exclude_each_other(options: tuple[Sequence, ...], rest: Rest) -> bool:
    """Whether no later option can lead to a match where an earlier one has taken a character."""
    taken = 0
    for index, option in enumerate(options):
        start = before(option, rest)
        if start.certain or start.firsts & taken:
            return False
        if index < len(options) - 1 and tree.may_be_empty(option):
            return False
        taken |= start.firsts
    return True
