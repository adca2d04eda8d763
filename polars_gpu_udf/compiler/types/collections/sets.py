"""Sets and frozen sets."""

from __future__ import annotations

import functools
import operator
import operator as op
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import checks
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import function, method, special_method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import containers, heaps, keys, loops, set_order
from polars_gpu_udf.compiler.types.collections.containers import KEYS
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const
from polars_gpu_udf.compiler.values.objects import Body

_of_sets = method(set, inlined=True)
_METHODS = {
    op.and_: "intersection",
    op.or_: "union",
    op.sub: "difference",
    op.xor: "symmetric_difference",
}

loops.register(set)
loops.register(containers.Members)
registry.reads_like(frozenset, set)
hooks.display.register(set)(lambda t, items: dispatch.invoke(t, set, kinds.pack(*items)))


@special_method(set, "__iter__")
def _iterate(t: Translator, value: Value, body: Body) -> None:
    (set_order.iterate if set_order.is_own(value) else loops.for_each)(t, value, body)


@special_method(set, "__contains__")
def _contains(t: Translator, value: Value, item: Value) -> Value:
    if value.cls is frozenset and containers.is_small_and_captured(t, value):
        value = containers.as_unrolled(t, t.capture(checks.in_a_lasting_order, value.kind))
    return keys.has(t, value, item)


@registration.binary(set, *_METHODS)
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
    special_method(set, registry.special_name(_operator, "i"))(
        functools.partial(_in_place, _change)
    )


@registration.binary(KEYS, *_METHODS)
def combine_keys(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    """An operator with the keys of a dict on one side, or both."""
    classes = [side.kind.stands_for or side.actual for side in (a, b)]
    if not set(classes) <= {KEYS, set, frozenset}:
        raise Unsupported(f"an operator between {kinds.describe(a)} and {kinds.describe(b)}")
    if operator is op.and_:
        return dispatch.invoke(t, _common_keys, *((a, b) if classes[0] is KEYS else (b, a)))
    if set_order.is_followed(t):
        raise Unsupported(
            "this operator on a dict's keys, in a function that uses a set's order,",
            Reason.SET_ORDER,
        )
    return dispatch.method(t, dispatch.invoke(t, set, a), _METHODS[operator], b)


def _common_keys(keys: Any, other: Any) -> Any:
    """Of equal items, such as 1 and 1.0, it keeps the one that Python keeps."""
    if not isinstance(other, frozenset) and len(keys) < len(other) + isinstance(other, set):
        return _collect(set, _those(keys, other, True))
    return _collect(set, _those(other, keys, True))


@registration.comparisons(set)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    both = containers.builtin_class(b) is set
    return dispatch.invoke(t, compare_sets, const(relation), a, b) if both else None


@_of_sets
def add(members: Any, item: Any, /) -> None:
    if item != item:  # a NaN is a member by its identity
        kernel.give_up()
    if not kernel.keeps_order():
        kernel.place_of(members, item)
        return
    size, entries = len(members), kernel.last_position(members) + 1
    index = kernel.place_of(members, item)
    if len(members) > size:
        kernel.note_added(members, item, index, entries)


def _is_set(value: Any) -> bool:
    return isinstance(value, (set, frozenset))


def _merge(members: Any, iterable: Any) -> None:
    """With the size and the order that CPython's table comes to have."""
    if _is_set(iterable) and (not iterable or kernel.is_same_set(members, iterable)):
        return
    if _is_set(iterable) or kernel.is_exactly(iterable, dict):
        kernel.expect_items(members, len(iterable))
    slots = kernel.table_to_copy(members, iterable) if _is_set(iterable) else 0
    for item in iterable:
        add(members, item)
    if slots:
        kernel.copy_table(members, slots)


@method(set, "update", inlined=True)
def update_set(members: Any, /, *iterables: Any) -> None:
    for iterable in iterables:
        if kernel.keeps_order():
            _merge(members, iterable)
        else:
            for item in kernel.in_any_order(iterable):
                add(members, item)  # a frozenset is filled this way too, and has no such method


def _remove_at(members: Any, index: Any) -> None:
    if kernel.keeps_order():
        kernel.note_removed(members, kernel.entry_at(members, index), index)
    kernel.remove_entry(members, index)


@_of_sets
def discard(members: Any, item: Any, /) -> None:
    if (index := kernel.position_of(kernel.changing(members), item)) >= 0:
        _remove_at(members, index)


@method(set, "remove", inlined=True)
def remove_member(members: Any, item: Any, /) -> None:
    if item not in members:
        raise KeyError
    members.discard(item)


@method(set, "pop", inlined=True)
def pop_member(members: Any, /) -> Any:
    if not kernel.changing(members):
        raise KeyError
    index = kernel.next_to_pop(members)
    item = kernel.entry_at(members, index)
    _remove_at(members, index)
    return item


@method(set, "clear")
def clear(t: Translator, members: Value, /) -> Value:
    if set_order.is_followed(t):
        set_order.note_cleared(t, members)
    return heaps.clear(t, members)


def _collect(cls: Any, *iterables: Any) -> Any:
    members = kernel.empty_set(cls)
    update_set(members, *iterables)
    return members


@function(set, inlined=True)
def set_(iterable: Any = (), /) -> Any:
    return _collect(set, iterable)


@function(frozenset, inlined=True)
def frozenset_(iterable: Any = (), /) -> Any:
    if kernel.keeps_order() and kernel.is_exactly(iterable, frozenset):
        return iterable
    members = _collect(frozenset, iterable)
    if kernel.keeps_order() and _is_set(iterable):  # CPython may take over its table
        kernel.lose_order(members)
    return members


def _as_set(iterable: Any) -> Any:
    return iterable if _is_set(iterable) else set(iterable)


def _those(members: Any, other: Any, present: bool) -> Any:
    return (item for item in kernel.in_followed_order(members) if (item in other) == present)


def _noting_sameness(result: Any, members: Any, other: Any) -> Any:
    """CPython takes short cuts when both operands are one set."""
    if kernel.keeps_order() and kernel.is_same_set(members, other):
        kernel.lose_order(result)
    return result


@method(set, "copy", inlined=True)
def copy_set(members: Any, /) -> Any:
    return set(members) if isinstance(members, set) else frozenset(members)


@_of_sets
def union(members: Any, /, *others: Any) -> Any:
    result = _collect(type(members), members, *others)
    for other in others:
        _noting_sameness(result, members, other)
    return result


@_of_sets
def intersection(members: Any, other: Any, /, *more: Any) -> Any:
    """As in Python, it goes through the smaller, and through `other` if they are alike."""
    for each in (other, *more):
        if _is_set(each) and len(each) > len(members):
            common = _collect(type(members), _those(members, each, True))
        elif kernel.is_iterator(each):  # it takes no more than it needs
            common = kernel.empty_set(type(members))
            for item in _those(each, members, True):
                add(common, item)
                if len(common) == len(members):
                    break
        else:
            common = _collect(type(members), _those(each, members, True))
        members = _noting_sameness(common, members, each)
    return members


@_of_sets
def difference(members: Any, other: Any, /, *more: Any) -> Any:
    is_sized = _is_set(other) or kernel.is_exactly(other, dict)
    if kernel.keeps_order() and not (is_sized and len(members) >> 2 <= len(other)):
        result = _collect(type(members), members)
        difference_update(result, other)
    else:
        result = _collect(type(members), _those(members, _as_set(other), False))
    difference_update(result, *more)
    return result


@_of_sets
def symmetric_difference(members: Any, other: Any, /) -> Any:
    if kernel.keeps_order():
        result = _collect(type(members), other)
        symmetric_difference_update(result, members)
        return _noting_sameness(result, members, other)
    other = _as_set(other)
    return _collect(type(members), _those(members, other, False), _those(other, members, False))


@_of_sets
def intersection_update(members: Any, other: Any, /, *more: Any) -> None:
    common = intersection(members, other, *more)
    members.clear()
    for item in kernel.in_any_order(common):
        add(members, item)
    for each in (other, *more):
        _noting_sameness(members, members, each)


@_of_sets
def difference_update(members: Any, /, *others: Any) -> None:
    for other in others:
        items = other if kernel.is_iterator(other) else intersection(members, other)
        for item in kernel.in_any_order(items):
            discard(members, item)
        if kernel.keeps_order():
            kernel.tidy_table(_noting_sameness(members, members, other))


@_of_sets
def symmetric_difference_update(members: Any, other: Any, /) -> None:
    if kernel.keeps_order():
        items = list(other if kernel.is_exactly(other, dict) else _as_set(other))
    else:
        items = kernel.in_any_order(set(other))  # a copy, since it may be `members`
    for item in items:
        if item in members:
            discard(members, item)
        else:
            add(members, item)
    _noting_sameness(members, members, other)


@_of_sets
def issuperset(members: Any, other: Any, /) -> bool:
    if _is_set(other) and len(other) > len(members):
        return False
    return all(item in members for item in kernel.in_any_order(other))


@_of_sets
def issubset(members: Any, other: Any, /) -> bool:
    return issuperset(_as_set(other), members)


@_of_sets
def isdisjoint(members: Any, other: Any, /) -> bool:
    if _is_set(other) and len(other) > len(members):
        return not any(item in other for item in kernel.in_any_order(members))
    return not any(item in members for item in kernel.in_any_order(other))


def compare_sets(relation: Any, a: Any, b: Any) -> Any:
    if relation is operator.ne:
        return not (len(a) == len(b) and issubset(a, b))
    larger = relation is operator.gt or relation is operator.ge
    return relation(len(a), len(b)) and (issubset(b, a) if larger else issubset(a, b))
