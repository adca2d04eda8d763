"""The parts of a table that cannot change, in forms that are recognised again at a glance."""

from __future__ import annotations

import ctypes
import functools
import sys
import weakref
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from polars_gpu_udf.compiler.guards import checks
from polars_gpu_udf.compiler.guards.checks import Lasting, Same
from polars_gpu_udf.compiler.stand_ins import origins

BUILT_IN = checks.EXACT | {float}
EXACT = checks.EXACT | {date, timedelta}
_LARGE_DICT = 256  # which is never an instance's, whose changes its version may miss

Objects = tuple[Any, ...]


@functools.cache
def kinds_module() -> Any:
    """The usual tables do without it, and so without the compiler."""
    origins.load_compiler()
    from polars_gpu_udf.compiler.values import kinds

    return kinds


def addresses_of(objects: Objects) -> bytes:
    return ctypes.string_at(id(objects) + tuple.__basicsize__, tuple.__itemsize__ * len(objects))


class Scalars(Lasting):
    """Equal for scalars of the same classes and bits. It keeps them, and so their addresses."""

    def __init__(self, values: Objects, classes: Iterable[type]) -> None:
        self.values, self.addresses, self.classes = values, addresses_of(values), set(classes)
        _recent.setdefault(_sample_of(values), self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scalars) or len(self.values) != len(other.values):
            return False
        if self.addresses == other.addresses:
            return True
        if len(self.classes) == 1 and self.classes == other.classes <= EXACT:
            return self.values == other.values
        pairs = zip(self.values, other.values, strict=True)
        identify = kinds_module().identify
        return all(a is b or identify(a) == identify(b) for a, b in pairs)

    def lasting(self) -> Any:
        checks.within_reason(self.values)
        if self.classes <= BUILT_IN:
            return self.values
        names = {cls: f"{cls.__module__}.{cls.__qualname__}" for cls in self.classes}
        return [names[type(value)] + repr(value) for value in self.values]


# Finding the very same objects here spares a look at the class of each.
_recent: weakref.WeakValueDictionary[tuple[int, ...], Scalars] = weakref.WeakValueDictionary()


def _sample_of(values: Objects) -> tuple[int, ...]:
    return len(values), id(values[0]), id(values[len(values) // 2]), id(values[-1])


class LargeDict(Lasting):
    """The facts of a large dict of things that cannot change. They hold while its version does."""

    def __init__(self, facts: Any, version: int) -> None:
        self.facts, self.version = facts, version
        _by_version[version] = self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LargeDict):
            return bool(self.facts == other)
        if is_equal := self.facts == other.facts:  # so whichever lasts will serve for both
            _by_version[other.version], _by_version[self.version] = self, other
        return bool(is_equal)

    def lasting(self) -> Any:
        return self.facts


_by_version: weakref.WeakValueDictionary[int, LargeDict] = weakref.WeakValueDictionary()


def version_of(container: Any) -> int | None:
    """Up to Python 3.13, each change gives a dict a number that no dict has had."""
    if type(container) is not dict or len(container) < _LARGE_DICT or sys.version_info >= (3, 14):
        return None
    return ctypes.c_uint64.from_address(id(container) + object.__basicsize__ + 8).value


def known_scalars(objects: Objects) -> Scalars | None:
    seen = _recent.get(_sample_of(objects))
    return seen if seen is not None and seen.addresses == addresses_of(objects) else None


known_dict = _by_version.get


def is_flat(facts: Any) -> bool:
    """Whether they are of nothing but scalars, and tuples of those."""
    match facts:
        case Scalars() | []:
            return True
        case (Same(value=cls), list(), list() as parts) if cls is tuple:
            return all(map(is_flat, parts))
    return False
