"""Everything inside a captured container, in a form that is quick to compare with an earlier look.

It is taken a level at a time, so that no Python runs for each item of the usual containers. The
scalars are kept, and are unchanged if the same objects are still in the same places.
"""

from __future__ import annotations

import io
import types
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from polars_gpu_udf.compiler.guards import checks, immutables
from polars_gpu_udf.compiler.guards.checks import (
    Facts,
    Same,
    is_inscrutable,
    stored_attributes,
)
from polars_gpu_udf.compiler.guards.immutables import Objects as Objects
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.stand_ins.hook import Hook
from polars_gpu_udf.compiler.stand_ins.origins import can_change

_MAX_DEPTH, _MAX_OBJECTS = 32, 2**24  # well past what any table may hold
_PLAIN = (list, tuple, set, frozenset)

# The items of a captured container, in a built-in one
snapshot: Hook[[Any], object] = Hook()


def _snapshot_for(value: Any) -> Callable[[Any], Any] | None:
    """A class's own pickling may leave things out, so it is trusted only if the class is fixed.

    Otherwise the `snapshot` hook of a base gives the items, in a built-in container.
    """
    cls = type(value)
    if is_inscrutable(value):
        raise TypeError(cls)
    is_scalar = immutables.kinds_module().is_scalar(value)
    items = next(filter(None, (snapshot.get(base) for base in cls.__mro__)), None)
    if not can_change(cls) or is_scalar:
        return (lambda value: (cls, items(value))) if items else None
    return lambda value: (cls, items and items(value), stored_attributes(value))


def _pickled(objects: Objects) -> tuple[bytes, list[Same]]:
    """Only ever to compare."""
    import pickle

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

    _sorts_sets = _has_sets = False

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
        if (seen := immutables.known_scalars(objects)) is not None:
            return seen
        classes = tuple(map(type, objects))
        pattern = immutables.addresses_of(classes)
        if pattern == pattern[: tuple.__itemsize__] * len(objects):
            return self._of_one_class(objects, depth)
        distinct = dict(zip(map(id, classes), objects, strict=True))
        if all(not is_inscrutable(one) and is_scalar_class(type(one)) for one in distinct.values()):
            return immutables.Scalars(objects, map(type, distinct.values()))
        numbers = {cls: number for number, cls in enumerate(distinct)}
        order = list(map(numbers.__getitem__, map(id, classes)))
        groups: dict[int, list[Any]] = defaultdict(list)
        for number, value in zip(order, objects, strict=True):
            groups[number].append(value)
        return order, [self._of_one_class(tuple(group), depth) for group in groups.values()]

    def _of_one_class(self, objects: Objects, depth: int) -> Any:
        cls = type(objects[0])
        if is_inscrutable(objects[0]):
            raise TypeError(cls)
        if is_scalar_class(cls):
            return immutables.Scalars(objects, [cls])
        if issubclass(cls, type) or cls is types.FunctionType:
            return list(map(Same, objects))
        if len(objects) == 1 and (version := immutables.version_of(objects[0])) is not None:
            return self._of_a_large_dict(objects[0], version, depth)
        if (base := _base_of(cls)) is dict or base in _PLAIN:
            return self._of_containers(objects, base, depth)
        if _is_array(cls):
            self._count(sum(value.size for value in objects))
            self.has_strides |= not all(value.flags.c_contiguous for value in objects)
        pickled = _pickled(objects)
        self.size += len(pickled[0])
        return Same(cls), pickled

    def _of_containers(self, objects: Objects, base: Any, depth: int) -> Any:
        cls, lengths = type(objects[0]), list(map(base.__len__, objects))
        self._count(sum(lengths))
        views: Any = (dict.keys, dict.values) if base is dict else (base.__iter__,)
        if base is set or base is frozenset:
            self._has_sets, views = True, (_sorted,) if self._sorts_sets else views
        parts = [_joined(view, objects) for view in views]
        if can_change(cls) and (cls.__dictoffset__ or base is not tuple):
            parts.append(tuple(map(stored_attributes, objects)))
        return Same(cls), lengths, [self._of(part, depth + 1) for part in parts]

    def _of_a_large_dict(self, table: Any, version: int, depth: int) -> Any:
        if (known := immutables.known_dict(version)) is not None:
            self._count(len(table))
            return known
        facts = self._of_containers((table,), dict, depth)
        is_lasting = (
            all(map(immutables.is_flat, facts[2])) and immutables.version_of(table) == version
        )
        return immutables.LargeDict(facts, version) if is_lasting else facts


def is_users(cls: type) -> bool:
    """Whether no stand-in can be for it, or for any base but a built-in container."""
    return all(
        base in (object, dict, *_PLAIN) or not origins.is_known(origins.of(base))
        for base in cls.__mro__
    )


def is_scalar_class(cls: type) -> bool:
    if cls in immutables.BUILT_IN or cls in immutables.EXACT:
        return True
    if cls is type or cls is types.FunctionType or is_users(cls):
        return False
    kinds = immutables.kinds_module()
    origins.load_for(cls)
    return bool(kinds.is_scalar_class(cls))


def _base_of(cls: type) -> type:
    """The one whose items it has."""
    if is_users(cls):
        return next((base for base in cls.__mro__ if base is dict or base in _PLAIN), cls)
    origins.load_compiler()
    return next((base for base in cls.__mro__ if snapshot.get(base)), cls)


def _sorted(members: Any) -> Iterable[Any]:
    """A set of objects stays as it is, since they are numbered in the order in which they come."""
    items = tuple((set if isinstance(members, set) else frozenset).__iter__(members))
    parts = chain.from_iterable(item if type(item) is tuple else [item] for item in items)
    are_scalars = all(map(is_scalar_class, set(map(type, parts))))
    return checks.in_a_lasting_order(items) if are_scalars else items


def _joined(view: Callable[[Any], Any], containers: Objects) -> Objects:
    if len(containers) == 1:
        return tuple(view(containers[0]))
    return tuple(chain.from_iterable(map(view, containers)))


def _is_array(cls: type) -> bool:
    return not can_change(cls) and any("ndim" in vars(base) for base in cls.__mro__)
