"""Finding, adding and removing the keys of dicts and sets."""

from __future__ import annotations

import operator as op
from collections.abc import Hashable
from typing import Any

from polars_gpu_udf.compiler.emission import captures, instances
from polars_gpu_udf.compiler.emission.flow import Edge
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.protocols import attributes, dispatch, logic, operators
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import hashed
from polars_gpu_udf.compiler.types.collections import (
    containers,
    growing,
    hashing,
    records,
    rounded_keys,
)
from polars_gpu_udf.compiler.types.collections.containers import KEYS, known_keys
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.objects import members
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Heap, Unrolled, Value, boolean, describe, is_known

_MAX_NESTING = 8


@operation(kernel.same_item, splits=False)
def same_item(t: Translator, a: Value, b: Value, /) -> Value:

    def same(x: Value, y: Value) -> Value:
        if x.cls is y.cls is float:
            t.give_up_if(floats.is_nan(t, floats.of(t, x)) & floats.is_nan(t, floats.of(t, y)))
        if not all(dispatch.is_served(v) or is_known(v) or _is_one_object(v) for v in (x, y)):
            raise Unsupported(f"searching for {describe(y)} among {describe(x)} objects")
        return logic.truth_value(t, operators.compare(t, op.eq, x, y))

    return t.cases(same, a, b)


def _is_one_object(value: Value) -> bool:
    """Whether it is certain to equal itself, so that Python's test of identity adds nothing."""
    found = dispatch.find_special(value, "__eq__")
    if instances.is_generated(value.actual, "__eq__"):
        return True
    return dispatch.is_inherited(found) or bool(found and found.entry and found.owner is not float)


def _key_at(t: Translator, container: Value, index: Word) -> Value:
    """For a lookup by hash, which finds the same whatever a set's order is."""
    before = t.reads.keeps_set_order
    item = containers.item_at(t, container, index)
    t.reads.keeps_set_order = before
    return item.items[0] if containers.builtin_class(container) in (dict, KEYS) else item


def _hashable(t: Translator, key: Value) -> Value:
    def checked(variant: Value) -> Value:
        if isinstance(variant.kind, Unrolled) and containers.builtin_class(variant) is tuple:
            return kinds.unrolled(variant.cls, [_hashable(t, item) for item in variant.items])
        if instances.hashed_fields(variant.cls) is not None:
            _hashable(t, hashed_as(t, variant))
        elif isinstance(variant.kind, kinds.Outside) and hashing.is_by_identity(variant.cls):
            return captures.pooled[object](t, variant)
        elif not (_is_key_class(variant.cls) or variant.cls is tuple):
            raise Unsupported(f"{kinds.describe(variant)} as a key")
        return variant

    is_plain = all(_is_key_class(variant.cls) for variant in key.variants)
    return key if is_plain else t.cases(checked, key)


def _unless_it_raises(t: Translator, key: Value) -> Value:
    """Code that catches the error may be asking whether a value can be a key at all."""

    def raises(variant: Value) -> bool:
        return attributes.closed_class(variant) in (list, dict, set)

    if t.catcher is None or not any(map(raises, key.variants)):
        return key
    return t.cases(lambda variant: t.throw(TypeError) if raises(variant) else variant, key)


def _is_key_class(cls: type) -> bool:
    if members.is_key_class(cls):
        return True
    return kinds.is_scalar_class(cls) or bool(
        cls is not tuple and dispatch.own_special(cls, "__hash__")
    )


def _holds_dataclass(kind: kinds.Kind) -> bool:
    if isinstance(kind, kinds.Union) or (
        isinstance(kind, Unrolled) and issubclass(kind.cls, tuple)
    ):
        return any(
            map(_holds_dataclass, kind.items if isinstance(kind, Unrolled) else kind.variants)
        )
    return instances.hashed_fields(kind.cls) is not None


def hashed_as(t: Translator, key: Value, depth: int = 0) -> Value:
    """With the tuple of its fields in place of each frozen dataclass."""

    def of_variant(value: Value) -> Value:
        if not _holds_dataclass(value.kind):
            return value
        names = instances.hashed_fields(value.cls)
        items = value.items if names is None else [attributes.get(t, value, n) for n in names]
        return kinds.pack(*(hashed_as(t, item, depth + 1) for item in items))

    if depth > _MAX_NESTING:
        raise Unsupported("a key that is nested this deeply", Reason.LIMIT)
    return t.cases(of_variant, key) if _holds_dataclass(key.kind) else key


def _same_key(t: Translator, a: Value, b: Value) -> Word:
    is_equal = logic.truth(t, same_item(t, a, b))
    alike = rounded_keys.hash_alike(t, hashed_as(t, a), hashed_as(t, b))
    return is_equal if alike.is_(kinds.TRUE) else is_equal & logic.truth(t, alike)


def _tag(t: Translator, key: Value) -> Operand:
    return t.call(hashed.tag_of, hashing.of_value(t, hashed_as(t, key)))


def _probe(t: Translator, container: Value, key: Value, tag: Operand) -> Word:
    assert isinstance(container.kind, Heap)
    containers.length(t, container)  # it counts as a look at the container
    index, exits = t.variable(-1), list[Edge]()

    def probe() -> None:
        size = containers.stride(t, container)
        t.assign(index, t.call(hashed.candidate, container.operand, size, tag, index))
        t.go_on_if(index >= 0, exits)
        t.go_on_if(t.not_(_same_key(t, _key_at(t, container, index), key)), exits)

    t.loop(probe)
    t.merge(exits)
    return index


def position(t: Translator, container: Value, key: Value) -> Word:
    """Where `key` is among the keys of a dict or set, or of anything `Unrolled`, or -1."""
    key = _hashable(t, key)
    if not isinstance(container.kind, Unrolled):
        return _probe(t, container, key, _tag(t, key))
    classes = (leaf.stands_for or leaf.cls for leaf in rounded_keys.leaves(t, key.kind))
    if not all(issubclass(cls, Hashable) for cls in classes):
        _tag(t, key)  # which refuses it, as a hashed container would
    is_dict = containers.builtin_class(container) is dict
    found: Word = -1
    for index, other in enumerate(known_keys(container) if is_dict else container.items):
        found = t.select(_same_key(t, other, key), index, found)
    return found


@operation(kernel.place_of, splits=False)
def place_of(t: Translator, container: Value, item: Value, /) -> Value:

    def place_in(heap: Value) -> Value:
        heap = containers.mutable(t, heap)[0]
        is_dict = containers.builtin_class(heap) is dict
        key = _hashable(t, _unless_it_raises(t, item.items[0] if is_dict else item))
        entry = kinds.pack(key, item.items[1]) if is_dict else key
        tag = _tag(t, key)
        index = _probe(t, heap, key, tag)
        return t.choose(index < 0, lambda: _add(t, heap, entry, tag), lambda: kinds.size(index))

    return t.cases(place_in, container)


def _add(t: Translator, heap: Value, item: Value, tag: Operand) -> Value:
    heap = containers.mutable(t, heap, item.kind)[0]
    header, size = heap.operand, containers.stride(t, heap)
    used = t.call(p.load, header + hashed.USED)
    is_full = t.eq(used * hashed.SPARSENESS, t.call(p.load, header + memory.CAPACITY))
    t.when(
        is_full,
        lambda: t.grow(t.call(hashed.grow, header, size, t.top, t.scratch_end), owner=header),
    )
    index = t.call(hashed.link_in, header, size, tag)
    containers.put(t, heap, index, item)
    return kinds.size(index)


@operation(kernel.entry_at)
def entry_at(t: Translator, container: Value, index: Value, /) -> Value:
    return containers.item_at(t, container, integers.word(t, index))


@operation(kernel.last_position)
def last_position(t: Translator, container: Value, /) -> Value:
    header = containers.mutable(t, container)[0].operand
    return kinds.integer(t.call(p.load, header + hashed.USED) - 1)


@operation(kernel.remove_entry)
def remove_entry(t: Translator, container: Value, index: Value, /) -> Value:
    heap = containers.shrinking(t, container)
    t.call(hashed.remove, heap.operand, containers.stride(t, heap), integers.word(t, index))
    return kinds.NONE


@operation(kernel.position_of, splits=False)
def position_of(t: Translator, container: Value, key: Value, /) -> Value:
    return t.cases(lambda c: kinds.integer(position(t, containers.resolve(t, c), key)), container)


def _is_in(key: Any, container: Any) -> bool:
    return key in container


def has(t: Translator, container: Value, item: Value) -> Value:
    def has_key(container: Value, key: Value) -> Value:
        if field := records.field_of(t, container, key):
            return field[0].has(field[1])
        if isinstance(container.kind, kinds.Captured) and members.is_member(key):
            return t.look(_is_in, key, container.kind)
        return boolean(position(t, containers.resolve(t, container), key) >= 0)

    if hits := growing.hits_of(t, container):
        return growing.has(t, container, item, logic.truth(t, has(t, hits, item)))
    return t.cases(has_key, container, item)
