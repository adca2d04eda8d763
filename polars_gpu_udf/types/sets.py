"""Sets and frozen sets."""

from __future__ import annotations

import functools
import operator
import operator as op
from typing import Any

from polars_gpu_udf.frontend import dispatch, kinds, registry
from polars_gpu_udf.frontend.kinds import Heap, Value, const
from polars_gpu_udf.frontend.objects import Body
from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import Operator, function, method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.types import containers, heaps, keys
from polars_gpu_udf.types.containers import KEYS

_of_sets = method(set, inlined=True)
_METHODS = {
    op.and_: "intersection",
    op.or_: "union",
    op.sub: "difference",
    op.xor: "symmetric_difference",
}

containers.register(set)
containers.register(containers.Members)
registry.reads_like(frozenset, set)
slot(set, "display")(lambda t, items: dispatch.invoke(t, set, kinds.pack(*items)))


@slot(set, "__iter__")
def _iterate(t: Translator, value: Value, body: Body) -> None:
    if isinstance(value.kind, Heap) and value.kind.sites:
        raise Unsupported("using a local set's order, which depends on hashes,")
    containers.for_each(t, value, body)


@function()
def in_any_order(t: Translator, iterable: Value, /) -> Value:
    """For a caller whose result does not depend on the order, and so may look into a set."""
    if isinstance(iterable.kind, Heap) and containers.builtin_class(iterable) is set:
        return heaps.viewed_as(t, iterable, const(containers.Members))
    return iterable


@slot(set, "__contains__")
def _contains(t: Translator, value: Value, item: Value) -> Value:
    if value.cls is frozenset and containers.is_small_and_captured(t, value):
        value = containers.as_unrolled(t, value)
    return keys.has(t, value, item)


@registry.binary(set, *_METHODS)
def _binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    both = containers.builtin_class(a) is containers.builtin_class(b)
    return dispatch.method(t, a, _METHODS[operator], b) if both else None


def _in_place(name: str, t: Translator, members: Value, other: Value) -> Value | None:
    if containers.builtin_class(other) is not set:
        return None
    dispatch.method(t, members, name, other)
    return members


for _operator, _name in _METHODS.items():
    _change = "update" if _operator is op.or_ else f"{_name}_update"
    slot(set, registry.special_name(_operator, "i"))(functools.partial(_in_place, _change))


@registry.binary(KEYS, *_METHODS)
def combine_keys(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    """An operator with the keys of a dict on one side, or both."""
    classes = [side.kind.stands_for or side.actual for side in (a, b)]
    if not set(classes) <= {KEYS, set, frozenset}:
        raise Unsupported(f"an operator between {kinds.describe(a)} and {kinds.describe(b)}")
    if operator is op.and_:
        return dispatch.invoke(t, _common_keys, *((a, b) if classes[0] is KEYS else (b, a)))
    return dispatch.method(t, dispatch.invoke(t, set, a), _METHODS[operator], b)


def _common_keys(keys: Any, other: Any) -> Any:
    """Of equal items, such as 1 and 1.0, it keeps the one that Python keeps."""
    if not isinstance(other, frozenset) and len(keys) < len(other) + isinstance(other, set):
        return _collect(set, _those(keys, other, True))
    return _collect(set, _those(other, keys, True))


@registry.comparisons(set)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    both = containers.builtin_class(b) is set
    return dispatch.invoke(t, compare_sets, const(relation), a, b) if both else None


@_of_sets
def add(members: Any, item: Any, /) -> None:
    if item != item:  # a NaN is a member by its identity
        kernel.give_up()
    kernel.place_of(members, item)


@method(set, "update", inlined=True)
def update_set(members: Any, /, *iterables: Any) -> None:
    for iterable in iterables:
        for item in kernel.in_any_order(iterable):
            add(members, item)  # a frozenset is filled this way too, and has no such method


@_of_sets
def discard(members: Any, item: Any, /) -> None:
    if (index := kernel.position_of(kernel.changing(members), item)) >= 0:
        kernel.remove_entry(members, index)


@method(set, "remove", inlined=True)
def remove_member(members: Any, item: Any, /) -> None:
    if item not in members:
        raise KeyError
    members.discard(item)


def _collect(cls: Any, *iterables: Any) -> Any:
    members = kernel.empty(cls)
    update_set(members, *iterables)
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
    """As in Python, it goes through the smaller, and through `other` if they are alike."""
    if isinstance(other, (set, frozenset)) and len(other) > len(members):
        return _collect(type(members), _those(members, other, True))
    return _collect(type(members), _those(other, members, True))


@_of_sets
def difference(members: Any, other: Any, /) -> Any:
    return _collect(type(members), _those(members, _as_set(other), False))


@_of_sets
def symmetric_difference(members: Any, other: Any, /) -> Any:
    other = _as_set(other)
    return _collect(type(members), _those(members, other, False), _those(other, members, False))


@_of_sets
def intersection_update(members: Any, other: Any, /) -> None:
    common = intersection(members, other)
    members.clear()
    update_set(members, common)


@_of_sets
def difference_update(members: Any, other: Any, /) -> None:
    for item in kernel.in_any_order(intersection(members, other)):
        discard(members, item)


@_of_sets
def symmetric_difference_update(members: Any, other: Any, /) -> None:
    for item in kernel.in_any_order(set(other)):  # a copy, since it may be `members`
        if item in members:
            discard(members, item)
        else:
            add(members, item)


@_of_sets
def issuperset(members: Any, other: Any, /) -> bool:
    if isinstance(other, (set, frozenset)) and len(other) > len(members):
        return False
    return all(item in members for item in kernel.in_any_order(other))


@_of_sets
def issubset(members: Any, other: Any, /) -> bool:
    return issuperset(_as_set(other), members)


@_of_sets
def isdisjoint(members: Any, other: Any, /) -> bool:
    if isinstance(other, (set, frozenset)) and len(other) > len(members):
        return not any(item in other for item in kernel.in_any_order(members))
    return not any(item in members for item in kernel.in_any_order(other))


def compare_sets(relation: Any, a: Any, b: Any) -> Any:
    if relation is operator.ne:
        return not (len(a) == len(b) and issubset(a, b))
    larger = relation is operator.gt or relation is operator.ge
    return relation(len(a), len(b)) and (issubset(b, a) if larger else issubset(a, b))
