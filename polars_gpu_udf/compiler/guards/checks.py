"""Repeating a translation's reads, to see that they find the same.

It needs none of the compiler, so a process whose translations are all on disk imports none. Nor may
the views here, or `readers` and `contents`, depend on which stand-ins happen to be loaded.
"""

from __future__ import annotations

import functools
import operator as op
import sys
import types
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.stand_ins.origins import can_change

MISSING = object()  # what a reader gives for something that is not there
EXACT = frozenset([types.NoneType, bool, int, str, bytes])  # equal ones are the same
_MOST_WRITTEN = 2**28
_MATCH_FLAGS = 1 << 5 | 1 << 6
_SAYS_NOTHING = frozenset(["__slotnames__", "__annotations__"])  # they are made on demand

View = Callable[[Any], Any]  # gives as much of an object as translation may rely on


class Read(NamedTuple):
    """`view(reader(*args))` was `expected`. Some arguments are what earlier reads found."""

    reader: Callable[..., Any]
    args: tuple[Any, ...]
    earlier: tuple[tuple[int, int], ...]  # the place of each such argument, and its object's index
    view: View
    expected: Any

    def arguments(self, objects: list[Any]) -> list[Any]:
        args = [*self.args]
        for place, index in self.earlier:
            args[place] = objects[index]
        return args


class Log(NamedTuple):
    """The fingerprint of object 0, the user's callable, and the reads that find the others."""

    view: View
    expected: Any
    reads: list[Read]

    def replay(self, root: Any) -> list[Any] | None:
        """The objects that the reads find from `root` now, or None if one differs."""
        objects = [root]
        try:
            if not self.view(root) == self.expected:  # noqa: SIM201 - `Same` has only `__eq__`
                return None
            for read in self.reads:
                found = read.reader(*read.arguments(objects))
                if not read.view(found) == read.expected:  # noqa: SIM201
                    return None
                objects.append(found)
        except Exception:  # so much has changed that a read makes no sense
            return None
        return objects


class Same:
    """Equal only for one object, which it keeps alive so that no other can take its address."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


class Lasting:
    """A part of a fingerprint that says for itself what it is to another process."""

    def lasting(self) -> Any:
        """Made of plain values, classes, `Same`, tuples and lists."""
        raise NotImplementedError


class Remade:
    """An argument of a read, of which another process can make the like."""

    def recipe(self) -> tuple[Any, ...]:
        """The arguments for its class."""
        raise NotImplementedError


class Facts:
    """A reader that looks at many things at once. Its `facts` must stay equal."""

    facts: Any
    size = 0  # about how many bytes they take, if that can be many

    def for_disk(self, *args: Any, keeps_set_order: bool) -> Any:
        """What must be equal in another process. `args` are those that it was made with."""
        return self.facts


class OfThisProcess(Facts):
    """Words that differ from process to process, such as addresses. See `Constants.local_cell`."""

    def __init__(self, *words: int) -> None:
        self.facts = words

    def for_disk(self, *args: Any, keeps_set_order: bool) -> Any:
        return [word != 0 for word in self.facts]


class ClassFacts(Facts):
    """A reader for what decides how a class behaves. Plain attributes are read one by one."""

    def __init__(self, cls: type) -> None:
        held: list[Any] = [cls.__flags__ & _MATCH_FLAGS]
        for base in (*cls.__mro__, *type(cls).__mro__):
            held.append(base)
            if can_change(base):
                held += *vars(base), *vars(base).values()
        # Most often it is just as it was, which spares a look at each attribute.
        last = _last_look(id(cls))
        before, facts = last[0]
        if len(before) != len(held) or not all(map(op.is_, before, held)):
            last[0] = held, (facts := _facts_of(cls))
        self.facts = facts


@functools.lru_cache(maxsize=256)
def _last_look(identity: int) -> list[tuple[list[Any], Any]]:
    return [([], None)]


def _facts_of(cls: type) -> list[Any]:
    facts: list[Any] = [cls.__flags__ & _MATCH_FLAGS]
    for base in (*cls.__mro__, *type(cls).__mro__):
        facts.append(Same(base))
        for name, value in vars(base).items() if can_change(base) else ():
            if name not in _SAYS_NOTHING:
                decides = name.startswith("_") and not _is_plain(type(value))
                facts += (
                    name,
                    Same(value if decides or hasattr(type(value), "__get__") else type(value)),
                )
    return facts


def _is_plain(cls: type) -> bool:
    return type(cls) is type and (cls in EXACT or cls is float)


# Views, beside `Same` itself


def class_of(found: Any) -> Any:
    return found is MISSING or Same(type(found))


def value_of(found: Any) -> Any:
    cls = type(found)
    if cls is date or cls is timedelta:
        return repr(found)
    return (cls, found) if type(cls) is type and cls in EXACT else None


def code_of(found: Any) -> Any:
    """Code compares by content. The module decides whether a function is a library's."""
    if type(found) is not types.FunctionType:
        return None
    return found.__code__, str(found.__globals__.get("__name__"))


def function_and_code(found: Any) -> Any:
    return Same(found), code_of(found)


def facts_of(found: Facts) -> Any:
    return found.facts


# Looking at objects without running their code


def is_inscrutable(value: Any) -> bool:
    """Whether a metaclass answers for the identity or the attributes of it or its class."""
    meta = type(value) if issubclass(type(value), type) else type(type(value))
    if meta is type:
        return False
    names = "__eq__", "__hash__", "__getattribute__", "__mro__", "__dict__"
    return any(name in vars(base) for base in meta.__mro__ if can_change(base) for name in names)


def stored_attributes(instance: Any) -> dict[str, Any]:
    """What an instance holds in its `__dict__` and its slots."""
    state: Any = object.__getstate__(instance)
    parts = state if type(state) is tuple else [state]
    return {name: value for part in parts for name, value in (part or {}).items()}


def content_of(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def in_a_lasting_order(members: Iterable[Any]) -> tuple[Any, ...]:
    """One that is the same in every process, as far as the members' values can tell."""
    members = tuple(members)
    are_text = all(type(member) is str for member in members)
    return tuple(sorted(members) if are_text else sorted(members, key=_sort_key))


def _sort_key(member: Any) -> str:
    if (cls := type(member)) is tuple:
        return f"({','.join(map(_sort_key, member))})"
    is_trusted = not can_change(cls) or origins.is_standard(str(cls.__module__))
    return repr(member) if is_trusted and cls is not frozenset else ""


def within_reason(values: Any) -> Any:
    """Plain values that are about to be written out. One long string may be there many times."""
    if sum(map(op.length_hint, values)) > _MOST_WRITTEN:
        raise OverflowError("strings this long")
    return values


def at(module: Any, path: str) -> Any:
    """What a module holds under a dotted name."""
    return functools.reduce(getattr, path.split(".") if path else (), module)


def name_of(thing: Any) -> tuple[str, str] | None:
    """The module and the name under which this very object is found, if it says so itself."""
    if type(thing) is types.ModuleType:
        module, path = vars(thing).get("__name__"), ""
    elif can_change(type(thing)) and not issubclass(type(thing), type):
        return None
    else:
        module = getattr(getattr(thing, "__objclass__", thing), "__module__", None)
        module = module or type(thing).__module__
        path = getattr(thing, "__qualname__", None) or getattr(thing, "__name__", "?")
    try:
        return (module, path) if at(sys.modules[module], path) is thing else None  # type: ignore[index, return-value]
    except Exception:
        return None
