"""The function's own sets and dicts. They are small, so a search is linear."""

import collections
import operator
from typing import Any

from polars_gpu_udf.frontend.library.registry import KERNEL as kernel
from polars_gpu_udf.frontend.library.registry import function, method

_of_sets, _of_dicts = method(set, inlined=True), method(dict, inlined=True)


@_of_sets
def add(members: Any, item: Any, /) -> None:
    if item != item:  # a NaN is a member by its identity
        kernel.give_up()
    if item not in members:
        kernel.push(members, item)


@method(set, "update", inlined=True)
def update_set(members: Any, iterable: Any, /) -> None:
    for item in kernel.in_any_order(iterable):
        members.add(item)


@_of_sets
def discard(members: Any, item: Any, /) -> None:
    if (index := kernel.position_of(members, item)) >= 0:
        kernel.viewed_as(members, list).pop(index)


@method(set, "remove", inlined=True)
def remove_member(members: Any, item: Any, /) -> None:
    if item not in members:
        raise KeyError
    members.discard(item)


def _collect(cls: Any, *iterables: Any) -> Any:
    members = kernel.empty(cls)
    for iterable in iterables:
        update_set(members, iterable)
    return members


@function(set, inlined=True)
def set_(iterable: Any = (), /) -> Any:
    return _collect(set, iterable)


@function(frozenset, inlined=True)
def frozenset_(iterable: Any = (), /) -> Any:
    return _collect(frozenset, iterable)


def _as_set(iterable: Any) -> Any:
    return iterable if isinstance(iterable, (set, frozenset)) else set(iterable)


def _those(members: Any, other: Any, present: bool) -> Any:
    return (item for item in kernel.in_any_order(members) if (item in other) == present)


@method(set, "union", "copy", inlined=True)
def union(members: Any, /, *others: Any) -> Any:
    return _collect(type(members), members, *others)


@_of_sets
def intersection(members: Any, other: Any, /) -> Any:
    if kernel.is_captured(members):  # it may be large, and has an index
        return _collect(type(members), _those(other, members, True))
    return _collect(type(members), _those(members, _as_set(other), True))


@_of_sets
def difference(members: Any, other: Any, /) -> Any:
    return _collect(type(members), _those(members, _as_set(other), False))


@_of_sets
def symmetric_difference(members: Any, other: Any, /) -> Any:
    other = _as_set(other)
    return _collect(type(members), _those(members, other, False), _those(other, members, False))


@_of_sets
def issuperset(members: Any, other: Any, /) -> bool:
    return all(item in members for item in kernel.in_any_order(other))


@_of_sets
def issubset(members: Any, other: Any, /) -> bool:
    return issuperset(_as_set(other), members)


@_of_sets
def isdisjoint(members: Any, other: Any, /) -> bool:
    return not any(item in members for item in kernel.in_any_order(other))


def compare_sets(relation: Any, a: Any, b: Any) -> Any:
    if relation is operator.ne:
        return not (len(a) == len(b) and issubset(a, b))
    larger = relation is operator.gt or relation is operator.ge
    return relation(len(a), len(b)) and (issubset(b, a) if larger else issubset(a, b))


@method(dict, "__setitem__", inlined=True)
def set_item(mapping: Any, key: Any, value: Any, /) -> None:
    kernel.note_field(mapping, key, value)
    pairs = kernel.viewed_as(mapping, list)
    if (index := kernel.position_of(mapping, key)) < 0:
        kernel.push(pairs, (key, value))
    else:
        pairs[index] = pairs[index][0], value


@method(dict, "update", inlined=True)
def update_dict(mapping: Any, source: Any, /) -> None:
    for key, value in source.items() if kernel.is_mapping(source) else source:
        mapping[key] = value


@_of_dicts
def setdefault(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if key not in kernel.changing(mapping):
        mapping[key] = default
    return mapping[key]


@method(dict, "copy", inlined=True)
def copy_dict(mapping: Any, /) -> Any:
    if isinstance(mapping, collections.defaultdict):
        kernel.refuse("copying a `defaultdict`")
    return dict(mapping)


@function(dict.fromkeys, inlined=True, folds=False)
def fromkeys(iterable: Any, value: Any = None, /) -> Any:
    return {key: value for key in iterable}  # noqa: C420


@method(dict, "pop", inlined=True)
def pop_key(mapping: Any, key: Any, /, *default: Any) -> Any:
    kernel.note_field(mapping, None, None)  # it is no record, since its keys vary
    if (index := kernel.position_of(mapping, key)) >= 0:
        return kernel.viewed_as(mapping, list).pop(index)[1]
    if not default:
        raise KeyError
    return default[0]


@method(dict, "__delitem__", inlined=True)
def delete_key(mapping: Any, key: Any, /) -> None:
    pop_key(mapping, key)


def match_keys(mapping: Any, keys: Any) -> Any:
    return tuple(mapping[key] for key in keys) if all(key in mapping for key in keys) else None
