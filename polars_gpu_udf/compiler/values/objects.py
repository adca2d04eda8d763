"""Python objects that exist only during translation, as the content of `Static` values."""

from __future__ import annotations

import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Kind,
    Static,
    Union,
    Unrolled,
    Value,
    const,
    unrolled,
)

Body = Callable[[Value], object]  # runs for each item of an iteration


@dataclass(frozen=True)
class Statements:
    """A body that is bytecode, and so keeps all of its state in the environment."""

    run: Body

    def __call__(self, item: Value) -> object:
        return self.run(item)


class Internal:
    """It stands for an object of another class, so its own class says nothing about that."""


@dataclass(frozen=True)
class Cell(Internal):
    """A variable that closures share: a key of the environment, or for a captured one its value."""

    content: Hashable | Callable[[], Value]


@dataclass(frozen=True)
class Function(Internal):
    """A function ready to be inlined. Its defaults are looked up only when they are needed."""

    code: types.CodeType
    load_global: Callable[[str], Value]
    cells: tuple[Value, ...] = ()
    default: Callable[[int | str], Value | None] = lambda key: None  # by -1, -2, ... or by name
    is_stand_in: bool = False  # it is this library's code, rather than the user's
    source: Kind | None = None  # the function object, unless translated code made it
    # If the data has picked it: its row, and how to get the function of another with the same code
    row: tuple[Value, Callable[[Value], Function]] | None = None


@dataclass(frozen=True)
class Partial(Internal):
    """A bound method, or the result of `functools.partial`."""

    function: Value
    args: tuple[Value, ...]
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Method(Internal):
    """A built-in method, found by the type of its first argument."""

    name: str


@dataclass(frozen=True)
class Overridden(Internal):
    """A method of its first argument, which the data has picked from objects of several classes."""

    name: str


@dataclass(frozen=True)
class Generator(Internal):
    """It runs when it is iterated, with the loop's body inlined at each `yield`."""

    run: Callable[[Body], None]
    unused: Hashable  # a key of the environment, true until then; None if it can be resumed
    sequence: Value | None = None  # the same items by index, if it has no end
    site: Hashable = None  # its name in `Choices.resumed`, if it could be made resumable
    # For a generator expression over a set: the same, with the set's items in any order
    unordered: Callable[[Body], None] | None = None


@dataclass(frozen=True)
class Super(Internal):
    """What `super(cls, receiver)` gives."""

    cls: type
    receiver: Value


@dataclass(frozen=True)
class Annotation(Internal):
    """Such as `list[int]`. Nothing can be done with it, but to make another."""


class Anything(Exception):
    """What code that does not compile may raise, while translation looks for more such code."""


class Raised(Internal):
    """An exception: an `Unrolled` with its class for a key. The items are its `args` or None, and
    the record of what its own `__init__` set or None.
    """


@dataclass(frozen=True)
class Test:
    """The origin of a truth value that tells which variants of a union are left."""

    subject: Value
    if_true: tuple[Kind, ...]
    if_false: tuple[Kind, ...]


@dataclass(frozen=True)
class Kept(Internal):
    """A closure in a list in memory. A kernel can tell that it is there, but not call it."""


KEPT = const(Kept()).kind


def lasting(kind: Kind) -> Kind:
    """With `KEPT` for each closure, which is a new kind in every pass and so would never settle."""
    if isinstance(kind, Static) and isinstance(kind.value, Function):
        return KEPT
    if isinstance(kind, Unrolled):
        return replace(kind, items=tuple(map(lasting, kind.items)))
    return Union(tuple(map(lasting, kind.variants))) if isinstance(kind, Union) else kind


def raised(cls: type[BaseException], args: Value = NONE, record: Value = NONE) -> Value:
    return unrolled(Raised, [args, record], [const(cls)])


def class_raised(error: Value) -> type[Exception]:
    assert isinstance(error.kind, Unrolled)
    return error.kind.keys[0].value  # type: ignore[no-any-return]
