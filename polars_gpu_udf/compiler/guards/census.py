"""The objects in captured tables. Each has a number among those of its class, which is its row.

A table's outline stops at such objects. What they hold is read an attribute at a time, for many of
them at once, so that a graph costs no more than the parts of it that the function can reach. These
reads add to one `Census`, and so number the objects alike whenever they are repeated in order.
"""

from __future__ import annotations

import enum
import re
import sys
import types
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count, repeat
from typing import Any

from polars_gpu_udf.compiler.guards import contents
from polars_gpu_udf.compiler.guards.checks import MISSING, Facts, Same, is_inscrutable
from polars_gpu_udf.compiler.guards.contents import Content, Objects
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.stand_ins.origins import can_change

_SHALLOW, _DEEP = 3, 16  # levels of containers
_OF_PATTERNS = "pattern", "flags"
_LONG = 16  # items, in a container of the mean size


def is_opaque(cls: type) -> bool:
    """Whether its instances are objects to a table, rather than scalars or containers."""
    is_served = cls in registry.SERVED or not contents.is_users(cls)
    if contents.is_scalar_class(cls) or (is_served and registry.model_of(cls) is dict):
        return False
    if issubclass(cls, enum.Enum) or not any("__len__" in vars(base) for base in cls.__mro__):
        return True
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return False
    return can_change(cls) and origins.of(cls) not in sys.stdlib_module_names


def are_long(containers: Sequence[Any]) -> bool:
    """Whether it pays to see which are the same."""
    sample = containers[:: 1 + len(containers) // 64]
    return len(sample) > 1 and sum(map(len, sample)) > _LONG * len(sample)


def _numbered(numbers: dict[int, int], objects: Sequence[Any]) -> list[int]:
    return [numbers.setdefault(identity, len(numbers)) for identity in map(id, objects)]


class Outline(Content):
    """A reader for a container's content, down to the objects in it, which are listed in `met`.

    Containers may be shared, nest to any depth and hold themselves.
    """

    def __init__(self, container: Any, *, sorts_sets: bool = False) -> None:
        self._sorts_sets = sorts_sets
        self.met: list[Objects] = []  # each of one class
        self.has_objects = False  # those, or patterns
        self._numbers: dict[int, int] = {}
        self._kept: list[Objects] = []  # so that no number goes to another object
        self._postponed: list[Objects] = []
        self._level = 0
        super().__init__(container)
        try:
            rest = [self._of(objects, 0) for objects in self._postponed]
            self.facts = self.facts and (self.facts, rest, self.has_strides)
        except Exception:
            self.facts = None

    def for_disk(self, *args: Any, keeps_set_order: bool) -> Any:
        """A set of strings has another order in each process, which no lookup minds."""
        if keeps_set_order or not self._has_sets:
            return self.facts
        return Outline(args[0], sorts_sets=True).facts

    def _of(self, objects: Objects, depth: int) -> Any:
        if self._level == _DEEP:
            return self._postponed.append(objects)
        self._level += 1
        facts = super()._of(objects, depth)
        self._level -= 1
        return facts

    def _of_one_class(self, objects: Objects, depth: int) -> Any:
        cls = type(objects[0])
        if is_inscrutable(objects[0]) or contents.is_scalar_class(cls):
            return super()._of_one_class(objects, depth)
        self.has_objects |= is_opaque(cls)
        if cls is re.Pattern:
            return [self._of(tuple(map(getattr, objects, repeat(n))), depth) for n in _OF_PATTERNS]
        if is_opaque(cls):
            self._count(len(objects))
            self.met.append(objects)
            return Same(cls), len(objects)
        if issubclass(cls, list | dict | tuple | set | frozenset) and self._may_repeat(objects):
            known = len(self._numbers)
            numbers = _numbered(self._numbers, objects)
            new = tuple(
                {n: o for n, o in zip(numbers, objects, strict=True) if n >= known}.values()
            )
            self._kept.append(new)
            return numbers, new and super()._of_one_class(new, depth)
        return super()._of_one_class(objects, depth)

    def _may_repeat(self, containers: Objects) -> bool:
        """Whether to see if some were met before. The usual tables do without."""
        return self._level > _SHALLOW or bool(self._postponed) or are_long(containers)


class Census(Facts):
    """A reader that finds nothing, and is then filled by the reads that are given it."""

    facts = ()

    def __init__(self) -> None:
        self.members: dict[type, list[Any]] = defaultdict(list)
        self.numbers: dict[type, dict[int, int]] = defaultdict(dict)  # by identity
        self._scopes: dict[int, int] = {}

    def enter(self, objects: Objects) -> Any:
        """Number some objects of one class. Returns the facts of that."""
        cls = type(objects[0])
        members, numbers = self.members[cls], self.numbers[cls]
        new = dict(zip(map(id, objects), count(len(members)), strict=False))
        rows: Any = len(objects)  # as is usual in a tree, each takes the next row
        if len(new) == rows and new.keys().isdisjoint(numbers):
            numbers.update(new)
            members += objects
        else:
            rows, known = _numbered(numbers, objects), len(members)
            members += {r: o for r, o in zip(rows, objects, strict=True) if r >= known}.values()
        if cls is not types.FunctionType:
            return rows
        scopes = _numbered(self._scopes, [function.__globals__ for function in objects])
        return rows, scopes, [function.__code__ for function in objects]


class Entry(Facts):
    """A reader that numbers the objects of an outline, or one object."""

    def __init__(self, census: Census, found: Any) -> None:
        self.facts = list(map(census.enter, found.met if type(found) is Outline else [(found,)]))


def held_by(instance: Any, name: str) -> Any:
    """A reader, for an instance whose class leaves `__dict__` and `__getattribute__` alone."""
    return dict.get(vars(instance), name, MISSING)


class Look(Outline):
    """A reader for `reader(member, *args)` of the members in these rows, which are packed words."""

    def __init__(
        self, census: Census, cls: type, rows: bytes, reader: Callable[..., Any], *args: Any
    ) -> None:
        members: Any = map(census.members[cls].__getitem__, memoryview(rows).cast("q"))
        if reader is held_by:  # the commonest, without a call of Python for each member
            reader, members, args = dict.get, map(vars, members), (*args, MISSING)
        self.found = tuple(map(reader, members, *map(repeat, args)))
        super().__init__(self.found)
        self.facts = self.facts and (self.facts, list(map(census.enter, self.met)))

    def for_disk(self, *args: Any, keeps_set_order: bool) -> Any:
        if keeps_set_order or not (self._has_sets and self.facts):
            return self.facts
        return Outline(self.found, sorts_sets=True).facts, self.facts[1]


def member(census: Census, cls: type, row: int) -> Any:
    return census.members[cls][row]
