"""What every match must hold and a text seldom does, so that a search can skip to it.

In `[\\w.]+@\\w+` that is the `@`. A match can then start only among the characters before it that
the first part takes.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from polars_gpu_udf.compiler.libraries.python.text.re import charsets, pruning, tree
from polars_gpu_udf.compiler.libraries.python.text.re.tree import UNBOUNDED, Node, Sequence
from polars_gpu_udf.compiler.runtime.core.octets import MOST_RANGES, byte_ranges

_COMMON = 0.1  # of a text's bytes. A skip to what is more frequent than this does not pay.
_MAX_NODES, _MAX_LITERAL = 64, 32  # that are looked at, and characters that are searched for
_FAR = 2**32  # characters


class Landmark(NamedTuple):
    literal: bytes  # or if that is empty,
    ranges: int  # the `byte_ranges` that hold the first byte of a character
    members: int  # all that a match may hold before it,
    least: int  # and how many characters that is
    most: int


def _share(byte: int) -> float:
    """A guess at how much of a text is this byte. A wrong one costs only time."""
    character = chr(byte)
    if byte >= 0x80:
        return 0.001
    if character.islower():
        return 0.06 if character in "etaoinsrh" else 0.003 if character in "jkqxz" else 0.02
    return 0.15 if character == " " else 0.01 if character in ".,\n" else 0.003


@functools.lru_cache(256)
def _ranges_of(members: int) -> tuple[int, float]:
    """Few ranges with the set's first bytes and none inside a character, and their share."""

    def share(low: int, high: int) -> float:
        return math.inf if low < 0xC0 and high >= 0x80 else sum(map(_share, range(low, high + 1)))

    firsts = charsets.table(members)[:256]
    runs = (list(run) for has, run in itertools.groupby(range(256), lambda b: firsts[b] > 0) if has)
    ranges = [(run[0], run[-1]) for run in runs] or [(0xFF, 0xFF)]
    while len(ranges) > MOST_RANGES:
        gaps = [share(a[1] + 1, b[0] - 1) for a, b in itertools.pairwise(ranges)]
        index = gaps.index(min(gaps))
        ranges[index : index + 2] = [(ranges[index][0], ranges[index + 1][1])]
    return byte_ranges(*ranges), sum(itertools.starmap(share, ranges))


def _steps(nodes: Sequence) -> Iterator[Node]:
    """Nodes that each match goes through in turn. The first turn of a repeat is among them."""
    for node in nodes:
        match node:
            case tree.Group(body) | tree.Atomic(body):
                yield from _steps(body)
            case tree.Loop(body, least, most, mode) if least:
                yield from _steps(body)
                yield tree.Loop(body, least - 1, most - (most != UNBOUNDED), mode)
            case tree.Anchor() | tree.Look():
                pass
            case _:
                yield node


def _reach(nodes: Sequence) -> tuple[int, int, int]:
    """The characters that they may take, and how many at the least and the most, up to `_FAR`."""
    members = least = most = 0
    for node in nodes:
        match node:
            case tree.Character() | tree.Run():
                options = [(node.members, 1, 1)]
            case tree.Reference():
                options = [(charsets.EVERYTHING, 0, _FAR)]
            case tree.Anchor() | tree.Look():
                continue
            case _:
                options = list(map(_reach, node.parts))
        low, high = (node.least, node.most) if isinstance(node, tree.Run | tree.Loop) else (1, 1)
        members = functools.reduce(int.__or__, (each[0] for each in options), members)
        least += low * min(each[1] for each in options)
        most += (_FAR if high == UNBOUNDED else high) * max(each[2] for each in options)
    return members, min(least, _FAR), min(most, _FAR)


def _literal(steps: Sequence) -> bytes:
    """The bytes that these steps must start with."""
    literal = b""
    for step in steps[:_MAX_LITERAL]:
        if not isinstance(step, tree.Character | tree.Run):
            break
        count = step.least if isinstance(step, tree.Run) else 1
        piece = charsets.only_member(step.members) * min(count, _MAX_LITERAL)
        literal += piece
        if not piece or isinstance(step, tree.Run):
            break
    return literal


def _candidates(nodes: Sequence) -> Iterator[tuple[float, Landmark]]:
    """Each with the share of a text's places at which a match would be tried."""
    steps = tuple(itertools.islice(_steps(nodes), _MAX_NODES))
    members = least = most = 0
    for index, step in enumerate(steps):
        if literal := _literal(steps[index:]):
            ranges, share = 0, math.prod(map(_share, literal[:3])) / 2  # it is quicker to find
        elif tree.may_be_empty((step,)):
            ranges, share = 0, math.inf
        else:
            ranges, share = _ranges_of(pruning.before((step,), pruning.ANYTHING).firsts)
        landmark = Landmark(literal, ranges, members, least, most if most < _FAR else UNBOUNDED)
        yield share * (1 if most == least else 2), landmark
        taken, low, high = _reach((step,))
        members, least, most = members | taken, least + low, most + high


def best(nodes: Sequence) -> Landmark | None:
    share, landmark = min(_candidates(nodes), key=lambda pair: pair[0], default=(1, None))
    return landmark if share <= _COMMON else None
