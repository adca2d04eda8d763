"""The stand-ins that users register. Translation sees them only through the readers here."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import pickle
import sys
import types
import uuid
from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

_PROGRAM = uuid.uuid4()


class Replacement(NamedTuple):
    target: Any
    function: Any


Table = dict[Hashable, Replacement]

_registered: Table = {}
_in_force: ContextVar[Mapping[Hashable, Replacement]] = ContextVar("replacements")
changes = 0  # how often the table has changed, for whoever keeps a verdict outside the cache


def _receiver_of(target: Any) -> Any:
    """None, unless it is a bound method."""
    is_method = type(target) in (types.MethodType, types.BuiltinMethodType)
    receiver = target.__self__ if is_method else None
    return None if issubclass(type(receiver), types.ModuleType) else receiver


def _key(target: Any) -> Hashable:
    """A bound method is a new object each time that it is looked up."""
    if (receiver := _receiver_of(target)) is None:
        return id(target)
    return id(receiver), id(target.__func__) if inspect.ismethod(target) else target.__name__


def put(target: Any, function: types.FunctionType | None) -> Replacement | None:
    """None takes the target's replacement away. It gives the one that was there."""
    global changes
    before = _registered.get(_key(target))
    if function is None:
        _registered.pop(_key(target), None)
    else:
        _registered[_key(target)] = Replacement(target, function)
    changes += 1
    return before


def functions() -> list[Any]:
    return [entry.function for entry in tuple(_registered.values())]


# Readers


def _table() -> Mapping[Hashable, Replacement]:
    return _in_force.get(_registered)


def exist() -> bool:
    return bool(_table())


def of_function(target: Any) -> types.FunctionType | None:
    found = _table().get(_key(target))
    return found.function if found else None


def of_bound_method(receiver: Any, name: str) -> types.FunctionType | None:
    """For a method that was registered on this very object or class."""
    for target, _ in tuple(_table().values()):
        is_candidate = _receiver_of(target) is receiver and target.__name__ == name
        if is_candidate and _key(getattr(receiver, name, None)) == _key(target):
            return of_function(target)
    return None


def of_method(cls: type, name: str) -> types.FunctionType | None:
    """For a method that takes the instance first, whatever language it is written in."""
    stored: Any = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    if type(stored).__name__ == "instancemethod":  # pybind11 wraps its methods so
        return of_function(stored.__func__)
    return of_function(stored) if hasattr(type(stored), "__get__") else None


# Other processes


class Carried:
    """Part of a call. When that is pickled, it takes along what is registered at the time."""

    def __init__(self, entries: tuple[Replacement | bytes, ...] = (), origin: Any = None) -> None:
        loaded = filter(None, map(_unpacked, entries))
        self._table: Table = {_key(entry.target): entry for entry in loaded}
        self._is_home = origin in (None, _here())

    def _all(self) -> Mapping[Hashable, Replacement]:
        """The process that made the call has the last word."""
        if not self._table:
            return _registered
        tables = (_registered, self._table) if self._is_home else (self._table, _registered)
        return ChainMap(*tables)

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        token = _in_force.set(self._all())
        try:
            yield
        finally:
            _in_force.reset(token)

    def __reduce__(self) -> Any:
        return Carried, (tuple(filter(None, map(_packed, [*self._all().values()]))), _here())


def _here() -> Any:
    return _PROGRAM.bytes, os.getpid()


def _packed(entry: Replacement) -> Replacement | bytes | None:
    """A replacement is only a way to be faster, so one that cannot travel is left behind.

    A target that is found by its name is pickled apart, as the other process may lack its module.
    Any other must be pickled along with the function that calls it, to stay the same object.
    """
    try:
        pickled: bytes = importlib.import_module("cloudpickle").dumps(entry)
    except Exception:
        return None
    with contextlib.suppress(Exception):
        is_named = _key(pickle.loads(pickle.dumps(entry.target))) == _key(entry.target)
        if is_named and inspect.getmodule(entry.target) is not sys.modules["__main__"]:
            return pickled
    return entry


def _unpacked(entry: Replacement | bytes) -> Replacement | None:
    with contextlib.suppress(ImportError, AttributeError):
        return pickle.loads(entry) if isinstance(entry, bytes) else entry
    return None
