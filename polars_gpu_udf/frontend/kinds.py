"""What the front end knows about a Python value: its kind, and the machine scalars it consists of.

Kinds and values never change. A value's parts follow its kind's `layout`, which is also how lists
and tables keep it in memory, a word for each part.
"""

from __future__ import annotations

import datetime as dt
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom, Var
from polars_gpu_udf.ir.layout import Node

MIN, MAX = -(2**63), 2**63 - 1
MAX_UNSIGNED = 2**64 - 1
WIDE_MIN, WIDE_MAX = -(2**127), 2**127 - 1

_DICT: dict[Any, Any] = {}
KEYS, VALUES, ITEMS = type(_DICT.keys()), type(_DICT.values()), type(_DICT.items())

Layout = tuple[type, ...]
Sites = frozenset[Hashable]  # the places in the code that may have made a container


class Kind:
    """`cls` is the Python type of the values; NumPy scalars give the type they resemble."""

    cls: type = object

    @property
    def layout(self) -> Layout:
        return (int,)


@dataclass(frozen=True)
class Static(Kind):
    """One object, known now."""

    value: Any = field(compare=False)
    key: Hashable = field(repr=False)
    cls: type = field(compare=False)
    layout = ()


@dataclass(frozen=True)
class Captured(Kind):
    """An object from outside that could change, so that every look at it must be recorded."""

    index: int  # in `Reads.objects`
    cls: type
    layout = ()


@dataclass(frozen=True)
class Bool(Kind):
    numpy: str | None = None  # the dtype's name, for a NumPy scalar
    cls = bool
    layout = (bool,)


@dataclass(frozen=True)
class Int(Kind):
    """An integer with known bounds. It is one signed word if they allow, else (low, high)."""

    low: int = MIN
    high: int = MAX
    numpy: str | None = None
    cls = int

    def within(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high

    @property
    def layout(self) -> Layout:
        return (int,) if self.within(MIN, MAX) else (int, int)


@dataclass(frozen=True)
class Float(Kind):
    numpy: str | None = None
    cls = float
    layout = (float,)


@dataclass(frozen=True)
class Str(Kind):
    """The address of UTF-8, its bytes and its characters."""

    cls = str
    layout = (int, int, int)


@dataclass(frozen=True)
class Date(Kind):
    """Days since 1970."""

    cls = dt.date


OWN_OFFSET: Any = object()  # the zone of datetimes that each have a fixed offset of their own


@dataclass(frozen=True)
class DateTime(Kind):
    """Microseconds since 1970 on the wall clock, as Python keeps it, `fold`, and any own offset."""

    zone: dt.tzinfo | None = None
    cls = dt.datetime

    @property
    def layout(self) -> Layout:
        return (int, bool, int) if self.zone is OWN_OFFSET else (int, bool)


@dataclass(frozen=True)
class Duration(Kind):
    """Microseconds."""

    cls = dt.timedelta


@dataclass(frozen=True)
class Time(Kind):
    """Microseconds since midnight."""

    cls = dt.time


@dataclass(frozen=True)
class Fixed(Kind):
    """A known number of items, each of its own kind.

    Tuples, ranges and slices are this. So are dicts with known `keys` and list displays, until
    the function is seen to change one: then its `sites` are made to build a `Heap` instead.
    """

    cls: type
    items: tuple[Kind, ...] = ()
    keys: tuple[Static, ...] = ()
    sites: Sites = frozenset()

    @property
    def layout(self) -> Layout:
        return tuple(type_ for item in self.items for type_ in item.layout)


@dataclass(frozen=True)
class Heap(Kind):
    """The address of a list, set or dict (of pairs) in memory.

    With `sites` it is the function's own, in scratch space. Without, it is a captured table.
    """

    cls: type
    item: Kind = field(default_factory=Kind)
    sites: Sites = frozenset()


@dataclass(frozen=True)
class Run(Kind):
    """A List or Array value, in place in its column: the first item's index, and the length."""

    node: Node
    cls = list
    layout = (int, int)


@dataclass(frozen=True)
class Foreign(Kind):
    """Something that kernels can pass along but not look at, such as a struct's Decimal field."""

    description: str
    layout = ()


@dataclass(frozen=True)
class Words(Kind):
    """Scalars on their way to an output column."""

    types: Layout

    @property
    def layout(self) -> Layout:
        return self.types


@dataclass(frozen=True)
class Union(Kind):
    """One of several kinds: a tag (see `Hints.tag`), then the parts of every variant."""

    variants: tuple[Kind, ...]

    @property
    def layout(self) -> Layout:
        return (int, *(type_ for variant in self.variants for type_ in variant.layout))


NEVER = Union(())  # the items of a list that has never had any
SIZE = Int(0, 2**40)  # of a string or container


@dataclass(frozen=True, eq=False)
class Value:
    """`origin` may say how it was computed, for those who can make use of that."""

    kind: Kind
    parts: tuple[Atom, ...] = ()
    origin: Any = None

    @property
    def cls(self) -> type:
        return self.kind.cls

    @property
    def atom(self) -> Atom:
        return self.parts[0]

    @property
    def items(self) -> list[Value]:
        """The items of a `Fixed`."""
        assert isinstance(self.kind, Fixed)
        return list(_split(self.kind.items, self.parts))

    @property
    def variants(self) -> list[Value]:
        """What it may be. Only one of them is real."""
        if isinstance(self.kind, Union):
            return list(_split(self.kind.variants, self.parts[1:]))
        return [self]

    def is_(self, known: Value) -> bool:
        """Whether it is certain to be the same value."""
        return self is known or (self.kind == known.kind and _same(self.parts, known.parts))


def _split(kinds: Iterable[Kind], parts: Sequence[Atom]) -> Iterator[Value]:
    start = 0
    for kind in kinds:
        end = start + len(kind.layout)
        yield Value(kind, tuple(parts[start:end]))
        start = end


def _same(these: Sequence[Atom], those: Sequence[Atom]) -> bool:
    return all(
        a is b or (not isinstance(a, Var) and repr(a) == repr(b))
        for a, b in zip(these, those, strict=True)
    )


def variants_of(kind: Kind) -> tuple[Kind, ...]:
    return kind.variants if isinstance(kind, Union) else (kind,)


_PLAIN: dict[type, Kind] = {
    bool: Bool(),
    float: Float(),
    str: Str(),
    dt.date: Date(),
    dt.timedelta: Duration(),
}


def scalar_kind(value: Any) -> Kind | None:
    """The kind that holds this object while a kernel runs, if it is a scalar that has one."""
    cls = type(value)
    if cls is int:
        return Int(value, value) if WIDE_MIN <= value <= WIDE_MAX else None
    if cls is dt.datetime:
        return DateTime(value.tzinfo) if value.tzinfo is None or is_zone(value.tzinfo) else None
    if cls is dt.time:
        return Time() if value.tzinfo is None else None
    if cls.__module__ == "numpy" and isinstance(value, sys.modules["numpy"].generic):
        name, family = value.dtype.name, value.dtype.kind
        if family in "iu":
            return Int(int(value), int(value), name)
        if name in ("float32", "float64"):
            return Float(name)
        return {"b": Bool(name), "U": Str()}.get(family)
    return _PLAIN.get(cls)


def is_zone(value: Any) -> bool:
    cls = type(value)
    return cls is dt.timezone or (cls.__module__, cls.__name__) == ("zoneinfo", "ZoneInfo")


def is_scalar(value: Any) -> bool:
    """Whether it is data that cannot change, so that computing with it now is safe."""
    return type(value) in (NoneType, int) or is_zone(value) or scalar_kind(value) is not None


def identify(value: Any) -> Any:
    """Equal for scalars of one type and the same bits, and otherwise only for one object."""
    cls = type(value)
    if cls in (int, str):
        return cls, value
    return (cls, repr(value)) if is_scalar(value) else id(value)


def const(value: Any) -> Value:
    """A value that is known now. It must be an object that cannot change."""
    if type(value) is tuple:
        return fixed(tuple, map(const, value))
    kind = scalar_kind(value)
    return Value(Static(value, identify(value), kind.cls if kind else type(value)))


def fixed(
    cls: type, items: Iterable[Value], keys: Iterable[Value] = (), sites: Sites = frozenset()
) -> Value:
    items = list(items)
    names = tuple(key.kind for key in keys if isinstance(key.kind, Static))
    kind = Fixed(cls, tuple(item.kind for item in items), names, sites)
    return Value(kind, tuple(part for item in items for part in item.parts))


def pack(*items: Value) -> Value:
    return fixed(tuple, items)


def boolean(atom: Atom) -> Value:
    return Value(Bool(), (atom,)) if isinstance(atom, Var) else const(atom)


def integer(atom: Atom, low: int = MIN, high: int = MAX) -> Value:
    return Value(Int(low, high), (atom,)) if isinstance(atom, Var) else const(atom)


def size(atom: Atom) -> Value:
    return integer(atom, SIZE.low, SIZE.high)


def real(atom: Atom) -> Value:
    return Value(Float(), (atom,))


def is_known(value: Value) -> bool:
    """Whether it is a scalar, or a tuple of them, that is known now."""
    if isinstance(value.kind, Fixed):
        return value.cls is tuple and all(map(is_known, value.items))
    return isinstance(value.kind, Static) and is_scalar(value.kind.value)


def known(value: Value, role: str = "this argument") -> Any:
    """The object that a constant stands for."""
    if isinstance(value.kind, Static):
        return value.kind.value
    if value.cls is tuple and isinstance(value.kind, Fixed):
        return tuple(known(item, role) for item in value.items)
    raise Unsupported(f"a value for {role} that is not a constant")


def runtime_kind(kind: Kind) -> Kind:
    """The same, except that a known scalar gives the kind that would hold it."""
    return (scalar_kind(kind.value) or kind) if isinstance(kind, Static) else kind


def numpy_name(value: Value) -> str | None:
    return getattr(runtime_kind(value.kind), "numpy", None)


def describe(value: Value) -> str:
    """For messages."""
    if isinstance(value.kind, Foreign):
        return value.kind.description
    return "None" if value.cls is NoneType else f"`{numpy_name(value) or value.cls.__name__}`"


class Unbound:
    """The content of a variable that has none."""


NONE, TRUE, FALSE, UNBOUND = const(None), const(True), const(False), const(Unbound())
