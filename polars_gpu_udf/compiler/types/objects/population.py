"""Which objects the captured tables hold, and which of them each place in a table may give."""

from __future__ import annotations

import enum
import functools
import re
import types
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import census, reads
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Picked, Value

_FEW_PATTERNS = 8  # in a table, which each have code of their own
BUILT_IN_METHODS = types.BuiltinMethodType, type(re.compile("").match)
CALLABLES = types.FunctionType, types.MethodType, functools.partial, *BUILT_IN_METHODS


def is_plain(cls: type) -> bool:
    """Whether all that its instances do is in their attributes, their entries and their class."""
    bases = [base for base in cls.__mro__[:-1] if base is not dict or cls is dict]
    is_own = all(reads.can_change(b) and registry.model_of(b) not in registry.SERVED for b in bases)
    return cls is types.SimpleNamespace or (is_own and not issubclass(cls, enum.Enum))


def _may_be_row(t: Translator, member: Any, count: int, *, is_late: bool) -> bool:
    """As one of so many of its class."""
    cls = type(member)
    if cls is re.Pattern:
        is_few = not is_late and count <= _FEW_PATTERNS and t.try_speculation()
        return type(member.pattern) is str and not is_few
    if issubclass(cls, enum.Enum):
        return count > kinds.MAX_VARIANTS and not issubclass(cls, enum.Flag)
    if issubclass(cls, dict):
        return count > kinds.MAX_VARIANTS
    return cls in CALLABLES and count > 1 and not reads.is_fixed_object(member)


def _group_of(callee: Any) -> Hashable:
    """Translation relies on it only for a function, whose code and globals a census knows."""
    if (cls := type(callee)) is types.FunctionType:
        return callee.__code__, id(callee.__globals__)
    if cls is functools.partial:
        return _group_of(callee.func), len(callee.args), *callee.keywords
    if cls is types.MethodType:
        return _group_of(callee.__func__), id(type(callee.__self__))
    if cls in BUILT_IN_METHODS:
        return callee.__name__, id(type(callee.__self__))
    return id(cls)


def places_for(
    cls: type, source: Any, path: list[Hashable], *, is_late: bool
) -> frozenset[Hashable]:
    """Those of the objects that a table has there. However a graph is walked, there are few.

    The instances in columns are not told apart at all, so that helpers can serve them alike.
    """
    if is_late and cls is not re.Pattern and cls not in CALLABLES:
        return frozenset()
    if is_late and isinstance(owner := source[0], Picked) and owner.cls in CALLABLES:
        source = (owner.group, source[1]) if owner.group else source
    return frozenset([(source, *path)])


def apart(t: Translator, cls: type, numbers: list[int], *, is_late: bool) -> dict[int, Kind]:
    """Of the members in these rows, the kind of each that must be a variant of its own."""
    members = of(t).members(cls)
    if is_plain(cls) and cls is not object:
        return {}
    alone = [
        row for row in numbers if not _may_be_row(t, members[row], len(numbers), is_late=is_late)
    ]
    values = [of(t).captured(t, cls, row) for row in alone[: kinds.MAX_VARIANTS]]
    if len(values) < len(alone) or any(value.parts for value in values):
        raise Unsupported(f"a captured table that holds `{cls.__name__}` objects")
    return {row: value.kind for row, value in zip(alone, values, strict=True)}


class Population:
    """That of one attempt. It only grows."""

    def __init__(self, t: Translator) -> None:
        self.reads = t.reads
        self.texts: dict[Hashable, Sequence[str]] = {}  # by their place in a table
        self._patterns: dict[re.Pattern[str], int] = {}  # they are numbered by value
        self._rows: dict[Picked, tuple[int, list[int]]] = {}
        self._places: dict[tuple[Hashable, type], dict[int, None]] = defaultdict(dict)
        self._groups: dict[Picked, tuple[int, dict[Hashable, list[int]]]] = {}

    @functools.cached_property
    def census(self) -> Captured:
        return Captured(self.reads.read(census.Census), census.Census)

    def enter(self, found: Captured) -> None:
        """An object, or all that are in an outline."""
        self.reads.read(census.Entry, self.census, found)

    def members(self, cls: type) -> Sequence[Any]:
        """All of a class, by their rows."""
        if cls is re.Pattern:
            return list(self._patterns)
        return self.reads.objects[self.census.index].members[cls]  # type: ignore[no-any-return]

    def numbers(self, objects: Sequence[Any]) -> list[int]:
        """The rows of objects of one class, which a table holds."""
        cls = type(objects[0])
        if cls is re.Pattern:
            rows = [self._patterns.setdefault(each, len(self._patterns)) for each in objects]
        else:
            numbers = self.reads.objects[self.census.index].numbers[cls]
            rows = list(map(numbers.get, map(id, objects)))
            if None in rows:  # an outline does not look inside every container
                raise Unsupported(f"a captured table that holds `{cls.__name__}` objects like this")
        return rows

    def note(self, cls: type, places: frozenset[Hashable], rows: list[int]) -> None:
        for place in places:
            self._places[place, cls].update(dict.fromkeys(rows))

    def captured(self, t: Translator, cls: type, row: int) -> Value:
        if cls is re.Pattern:
            pattern = self.members(cls)[row]
            return t.capture(re.compile, pattern.pattern, pattern.flags)
        return t.capture(census.member, self.census, cls, row)

    def first_of(self, t: Translator, value: Value) -> Value:
        """One of the objects that it may be."""
        assert isinstance(value.kind, Picked)
        return self.captured(t, value.cls, self.of(value.kind)[0])

    def of(self, kind: Picked) -> Sequence[int]:
        """The rows that a value of this kind may have."""
        if kind.group is not None:
            return self.groups(replace(kind, group=None))[kind.group]
        if not kind.places:
            return range(len(self.members(kind.cls)))
        held = [self._places[place, kind.cls] for place in kind.places]
        count, rows = self._rows.get(kind) or (0, [])
        if count != (total := sum(map(len, held))):
            self._rows[kind] = total, (rows := rows + sorted(set().union(*held).difference(rows)))
        return rows

    def groups(self, kind: Picked) -> dict[Hashable, list[int]]:
        """The rows of things to call, by what code could serve them alike."""
        rows, members = self.of(kind), self.members(kind.cls)
        seen, groups = self._groups.get(kind) or (0, {})
        for row in rows[seen:]:
            groups.setdefault(_group_of(members[row]), []).append(row)
        self._groups[kind] = len(rows), groups
        return groups


def of(t: Translator) -> Population:
    if Population not in t.outputs.tables:
        t.outputs.tables[Population] = Population(t)
    return t.outputs.tables[Population]  # type: ignore[no-any-return]
