"""Which strings a value may be, if it is made from those of a table, as a pattern often is.

This is only ever a guess. A kernel looks the real string up among them, and gives up without it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from polars_gpu_udf.compiler.values.kinds import Kind, Static, Value, is_scalar

_MOST_STEPS = 4  # so that a loop which adds to a string settles


@dataclass(frozen=True)
class _Made:
    """What a function gives for constants and one string that has places."""

    function: Callable[..., Any]
    operands: tuple[Kind, ...]
    steps: int


def places_of(kind: Kind) -> frozenset[Hashable]:
    return getattr(kind, "places", frozenset()) if kind.cls is str else frozenset()


def made(result: Value, function: Callable[..., Any], operands: Sequence[Value]) -> Value:
    """The result of `function(*operands)`, which must depend on nothing else."""
    given = tuple(value.kind for value in operands)
    unknown = [kind for kind in given if not (isinstance(kind, Static) and is_scalar(kind.value))]
    if result.cls is not str or len(unknown) != 1 or not (places := places_of(unknown[0])):
        return result
    steps = 1 + max(place.steps if isinstance(place, _Made) else 0 for place in places)
    if steps > _MOST_STEPS:
        return result
    return replace(result, kind=result.kind.among([_Made(function, given, steps)]))


def sources_of(kind: Kind) -> set[Hashable]:
    """The constants, and the places in tables, that it all comes from."""
    found: set[Hashable] = set()
    for place in places_of(kind):
        inner = map(sources_of, place.operands) if isinstance(place, _Made) else [{place}]
        found.update(*inner)
    return found


def candidates(kind: Kind, tables: Mapping[Hashable, Sequence[str]]) -> set[str]:
    found: set[str] = set()
    for place in places_of(kind):
        if not isinstance(place, _Made):
            found.update([place.value] if isinstance(place, Static) else tables[place])
            continue
        for text in set().union(*(candidates(each, tables) for each in place.operands)):
            args = (each.value if isinstance(each, Static) else text for each in place.operands)
            with contextlib.suppress(Exception):
                found.add(place.function(*args))
    return found
