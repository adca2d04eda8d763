"""What the trace knows of a value. None stands for one of which it knows nothing."""

from __future__ import annotations

import enum
import types
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Role(enum.Enum):
    """What a value is if the function got a list. If it got a Series, each is a Series."""

    ARGUMENT = enum.auto()
    PART = enum.auto()  # another list: a slice, a sum, an inner list
    NOTHING = enum.auto()  # the None of `xs.sort()`
    TRUTH = enum.auto()  # the bool of `xs == ys`
    ARRAY = enum.auto()  # the result of a NumPy ufunc
    PLAIN = enum.auto()  # the exception: a struct, or a list inside one, is the same either way


class Tracked(NamedTuple):
    """A value that comes from a nested argument."""

    argument: int
    dtype: Any
    role: Role


class Items(NamedTuple):
    """An iterator over a tracked value."""

    owner: Tracked


class Method(NamedTuple):
    owner: Tracked
    name: str


class Pack(NamedTuple):
    """A tuple that was just built, such as `*args`."""

    items: tuple[Any, ...]


@dataclass(eq=False)
class Holder:
    """An instance or a dict that the traced code makes, and the lists last put in it by name."""

    cls: type
    fields: dict[str, Tracked] = field(default_factory=dict)

    def put(self, name: str, value: Any) -> None:
        self.fields.pop(name, None)
        if role_of(value) in LISTS:
            self.fields[name] = value._replace(role=Role.PART)


class Bound(NamedTuple):
    """A method of an instance that the traced code makes."""

    function: types.FunctionType
    owner: Holder


class Closure(NamedTuple):
    """A function that the traced code defines."""

    code: types.CodeType
    scope: dict[str, Any]
    cells: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Known:
    """An object that exists already."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Known) and other.value is self.value


SLICE, NULL = Known(slice(None)), Known(object())  # any slice, and the filler beside a callable
A_LIST = Known([])  # any that the code builds
FROM_NUMPY = Known(object())  # an array or a float, which computes with a list item by item
LISTS = (Role.ARGUMENT, Role.PART)
_FLOAT, _OTHER_NUMBER = Known(0.5), Known(1j)


def number_like(dtype: Any) -> Known | None:
    """Some number that a list treats as it does those of `dtype`, but that indexes nothing."""
    return _FLOAT if dtype.is_float() else _OTHER_NUMBER if dtype.is_numeric() else None


def role_of(value: Any) -> Role | None:
    return value.role if isinstance(value, Tracked) else None


def tracked_in(value: Any) -> list[Tracked]:
    if isinstance(value, Pack):
        return [found for item in value.items for found in tracked_in(item)]
    if isinstance(value, Holder):
        return list(value.fields.values())
    if isinstance(value, Bound):
        return tracked_in(value.owner)
    if isinstance(value, Items | Method):
        return [value.owner]
    return [value] if isinstance(value, Tracked) else []
