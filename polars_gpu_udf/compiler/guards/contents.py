"""Everything inside a captured container, in a form that is quick to compare with an earlier look.

It is taken a level at a time, so that no Python runs for each item of the usual containers. The
scalars are kept, and are unchanged if the same objects are still in the same places.
"""

from __future__ import annotations

import ctypes
import io
import pickle
import types
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from itertools import chain
from typing import Any

from polars_gpu_udf.compiler.guards.reads import (
    Facts,
    Same,
    can_change,
    is_inscrutable,
    stored_attributes,
)
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.stand_ins.hook import Hook
from polars_gpu_udf.compiler.values import kinds

_MAX_DEPTH, _MAX_OBJECTS = 32, 2**24  # well past what any table may hold
_PLAIN = (list, tuple, set, frozenset)
_EXACT = {types.NoneType, bool, int, str, bytes, date, timedelta}  # equal ones are the same

Objects = tuple[Any, ...]

# The items of a captured container, in a built-in one
snapshot: Hook[[Any], object] = Hook()


def _addresses(objects: Objects) -> bytes:
    return ctypes.string_at(id(objects) + tuple.__basicsize__, tuple.__itemsize__ * len(objects))


class _Scalars:
    """Equal for scalars of the same classes and bits. It keeps them, and so their addresses."""

    def __init__(self, values: Objects, classes: Iterable[type]) -> None:
        self.values, self.addresses, self.classes = values, _addresses(values), set(classes)
        _recent.setdefault(_sample_of(values), self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Scalars) or len(self.values) != len(other.values):
            return False
        if self.addresses == other.addresses:
            return True
        if len(self.classes) == 1 and self.classes == other.classes <= _EXACT:
            return self.values == other.values
        pairs = zip(self.values, other.values, strict=True)
        return all(a is b or kinds.identify(a) == kinds.identify(b) for a, b in pairs)


# Finding the very same objects here spares a look at the class of each.
_recent: weakref.WeakValueDictionary[tuple[int, ...], _Scalars] = weakref.WeakValueDictionary()


def _sample_of(values: Objects) -> tuple[int, ...]:
    return len(values), id(values[0]), id(values[len(values) // 2]), id(values[-1])


def _snapshot_for(value: Any) -> Callable[[Any], Any] | None:
    """A class's own pickling may leave things out, so it is trusted only if the class is fixed.

    Otherwise the `snapshot` hook of a base gives the items, in a built-in container.
    """
    cls = type(value)
    if is_inscrutable(value):
        raise pickle.PicklingError(cls)
    items = next(filter(None, (snapshot.get(base) for base in cls.__mro__)), None)
    if not can_change(cls) or kinds.is_scalar(value):
        return (lambda value: (cls, items(value))) if items else None
    return lambda value: (cls, items and items(value), stored_attributes(value))


def _pickled(objects: Objects) -> tuple[bytes, list[Same]]:
    others: list[Same] = []
    snapshots: dict[int, Callable[[Any], Any] | None] = {}

    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            cls = type(value)
            if value is tuple:
                return NotImplemented
            if issubclass(cls, type | types.FunctionType):  # they need not be importable
                others.append(Same(value))
                return tuple, ()
            if id(cls) not in snapshots:
                snapshots[id(cls)] = _snapshot_for(value)
            take = snapshots[id(cls)]
            return (tuple, (), take(value)) if take else NotImplemented

    stream = io.BytesIO()
    Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(objects)
    return stream.getvalue(), others


class Content(Facts):
    """A reader for all that a container holds. Without `facts`, it cannot be a table."""

    def __init__(self, container: Any) -> None:
        self.size = self._objects = 0  # `size` is about how many bytes the facts take
        self.has_strides = False  # some array's items do not lie one after another
        try:
            self.facts = self._of((container,), 0), self.has_strides
        except Exception:
            self.facts = None

    def _count(self, objects: int) -> None:
        self._objects += objects
        self.size += 8 * objects
        if self._objects > _MAX_OBJECTS:
            raise OverflowError

    def _of(self, objects: Objects, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise RecursionError
        if not objects:
            return ()
        seen = _recent.get(_sample_of(objects))
        if seen is not None and seen.addresses == _addresses(objects):
            return seen
        classes = tuple(map(type, objects))
        pattern = _addresses(classes)
        if pattern == pattern[: tuple.__itemsize__] * len(objects):
            return self._of_one_class(objects, depth)
        distinct = dict(zip(map(id, classes), objects, strict=True)).values()
        if all(not is_inscrutable(one) and is_scalar_class(type(one)) for one in distinct):
            return _Scalars(objects, map(type, distinct))
        groups: dict[int, list[Any]] = defaultdict(list)
        for cls, value in zip(map(id, classes), objects, strict=True):
            groups[cls].append(value)
        return pattern, [self._of_one_class(tuple(group), depth) for group in groups.values()]

    def _of_one_class(self, objects: Objects, depth: int) -> Any:
        cls = type(objects[0])
        if is_inscrutable(objects[0]):
            raise TypeError(cls)
        if is_scalar_class(cls):
            return _Scalars(objects, [cls])
        base = next((base for base in cls.__mro__ if snapshot.get(base)), cls)
        if base is not dict and base not in _PLAIN:
            if _is_array(cls):
                self._count(sum(value.size for value in objects))
                self.has_strides |= not all(value.flags.c_contiguous for value in objects)
            pickled = _pickled(objects)
            self.size += len(pickled[0])
            return Same(cls), pickled
        lengths = list(map(base.__len__, objects))
        self._count(sum(lengths))
        views = (dict.keys, dict.values) if base is dict else (base.__iter__,)
        parts = [_joined(view, objects) for view in views]
        if can_change(cls) and (cls.__dictoffset__ or base is not tuple):
            parts.append(tuple(map(stored_attributes, objects)))
        return Same(cls), lengths, [self._of(part, depth + 1) for part in parts]


def is_scalar_class(cls: type) -> bool:
    origins.load_for(cls)
    return kinds.is_scalar_class(cls)


def _joined(view: Callable[[Any], Any], containers: Objects) -> Objects:
    if len(containers) == 1:
        return tuple(view(containers[0]))
    return tuple(chain.from_iterable(map(view, containers)))


def _is_array(cls: type) -> bool:
    return not can_change(cls) and registry.defines(cls, "ndim")
