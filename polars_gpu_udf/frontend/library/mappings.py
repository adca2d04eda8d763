"""Dicts and sets: building them, and finding keys."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.flow import Edge
from polars_gpu_udf.frontend.kinds import (
    ITEMS,
    KEYS,
    NONE,
    VALUES,
    Captured,
    Fixed,
    Heap,
    Static,
    Value,
    const,
    known,
)
from polars_gpu_udf.frontend.library import containers, hashing, integers, logic, prelude
from polars_gpu_udf.frontend.library.registry import function, method
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Dead, Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import memory
from polars_gpu_udf.runtime import primitives as p

KEYED = (dict, set, KEYS)


def _fixed_dict(keys: list[Value], values: list[Value], sites: kinds.Sites) -> Value:
    first: dict[Any, Value] = {}
    last: dict[Any, Value] = {}
    for key, value in zip(keys, values, strict=True):
        first.setdefault(known(key), key)
        last[known(key)] = value
    return kinds.fixed(dict, last.values(), first.values(), sites)


def _is_small_and_captured(t: Translator, value: Value) -> bool:
    captured = isinstance(value.kind, Captured) and containers.container_class(value.cls)
    return bool(captured) and containers.has_at_most(t, value, containers.FEW)


def _is_plain_key(key: Value) -> bool:
    return isinstance(key.kind, Static) and kinds.is_known(key) and known(key) == known(key)


def dict_display(t: Translator, keys: list[Value], values: list[Value]) -> Value:
    site = t.site("dict")
    if site not in t.hints.items and all(map(_is_plain_key, keys)):
        return _fixed_dict(keys, values, frozenset([site]))
    result = containers.new(t, dict, site)
    for key, value in zip(keys, values, strict=True):
        calls.method(t, result, "__setitem__", key, value)
    return result


def set_display(t: Translator, items: list[Value]) -> Value:
    return calls.invoke(t, const(set), kinds.pack(*items))


def fixed_keys(value: Value) -> list[Value]:
    assert isinstance(value.kind, Fixed)
    return [Value(key) for key in value.kind.keys]


def merged(t: Translator, target: Value, other: Value, instruction: str) -> Value | None:
    """`{**target, **other}`, if the keys of both are known."""
    if _is_small_and_captured(t, other):
        other = containers.as_fixed(t, other)
    if not isinstance(other.kind, Fixed) or containers.builtin_class(other) is not dict:
        return None
    assert isinstance(target.kind, Fixed)
    if instruction == "DICT_MERGE" and set(target.kind.keys) & set(other.kind.keys):
        t.throw(TypeError)
    keys = fixed_keys(target) + fixed_keys(other)
    return _fixed_dict(keys, target.items + other.items, target.kind.sites)


def keywords_of(t: Translator, value: Value) -> dict[str, Value]:
    """The keyword arguments that `**value` gives."""
    value = containers.as_fixed(t, value) if isinstance(value.kind, Captured) else value
    if not isinstance(value.kind, Fixed) or containers.builtin_class(value) is not dict:
        raise Unsupported("`**` on a dict whose keys are not constants")
    return dict(zip(map(known, fixed_keys(value)), value.items, strict=True))


@function(dict, splits=False, folds=False)
def dict_(t: Translator, source: Value | None = None, /, **named: Value) -> Value:
    result = dict_display(t, list(map(const, named)), list(named.values()))
    if source is None:
        return result
    if named:
        raise Unsupported("`dict` with both a source and keywords")
    copy = isinstance(result.kind, Fixed) and merged(t, result, source, "DICT_UPDATE")
    if not copy:
        calls.method(t, result, "update", source)
    return copy or result


# Finding keys


def key_at(t: Translator, container: Value, index: Atom) -> Value:
    item = containers.item_at(t, container, index)
    return item.items[0] if containers.builtin_class(container) in (dict, KEYS) else item


def _check_hashable(t: Translator, key: Value) -> None:
    for variant in key.variants:
        if isinstance(variant.kind, Fixed) and containers.builtin_class(variant) is tuple:
            for item in variant.items:
                _check_hashable(t, item)
        elif variant.cls not in (*logic.SCALAR_CLASSES, tuple):
            raise Unsupported(f"{kinds.describe(variant)} as a key")


def position(t: Translator, container: Value, key: Value) -> Atom:
    """Where `key` is among the container's keys, or -1."""
    _check_hashable(t, key)
    if isinstance(container.kind, Fixed):
        is_dict = containers.builtin_class(container) is dict
        found: Atom = -1
        for index, other in enumerate(fixed_keys(container) if is_dict else container.items):
            found = t.select(logic.truth(t, logic.same_item(t, other, key)), index, found)
        return found

    def field(offset: int) -> Atom:
        return t.call(p.load, container.atom + offset)

    assert isinstance(container.kind, Heap)
    indexed = not container.kind.sites and containers.builtin_class(container) in KEYED
    cursor, end = t.variable(0), field(memory.LENGTH)
    if indexed:
        bucket = hashing.of_value(t, key) * hashing.SPREAD
        bucket = t.call(p.shift_right, bucket, 32) & field(memory.MASK)
        bounds = field(memory.BUCKETS) + 8 * bucket
        t.assign(cursor, t.call(p.load, bounds))
        end = t.call(p.load, bounds + 8)
    exits: list[Edge] = []

    def probe() -> None:
        index = t.call(p.load, field(memory.ORDER) + 8 * cursor) if indexed else t.variable(cursor)
        hit, miss = t.fork(logic.truth(t, logic.same_item(t, key_at(t, container, index), key)))
        t.attempt(hit, exits, lambda: kinds.integer(index))
        t.merge([miss] if miss else [])
        t.assign(cursor, cursor + 1)

    with contextlib.suppress(Dead):
        t.loop_while(lambda: cursor < end, probe)
        t.leave(exits, const(-1))
    return integers.word(t, t.collect(exits))


@function(splits=False)
def position_of(t: Translator, container: Value, key: Value, /) -> Value:
    return t.cases(lambda c: kinds.integer(position(t, containers.resolve(t, c), key)), container)


def is_long_captured_list(t: Translator, value: Value) -> bool:
    """Whether `in` should look it up by hash, although Python would search it."""
    captured = isinstance(value.kind, Captured) and value.cls in (list, tuple)
    return captured and not containers.has_at_most(t, value, containers.FEW)


def has_key(t: Translator, container: Value, key: Value) -> Value:
    if containers.is_sequence(container):
        if key.cls not in logic.SCALAR_CLASSES and key.cls is not tuple:
            return calls.invoke(t, prelude.contains, container, key)
        container = containers.resolve(t, container, frozenset)
    elif container.cls is frozenset and _is_small_and_captured(t, container):
        container = containers.as_fixed(t, container)
    return kinds.boolean(position(t, containers.resolve(t, container), key) >= 0)


def _entry(mapping: Any, key: Any) -> Any:
    return mapping.get(key, MISSING)


def _as_stored(t: Translator, mapping: Value, key: Value, found: Value) -> Value:
    """Of all that a dict holds, only what was ever stored under that key."""
    assert isinstance(mapping.kind, Heap)
    fields = t.hints.fields(mapping.kind.sites)
    if fields is None or not isinstance(key.kind, Static):
        return found
    tags = set(map(t.hints.tag, kinds.variants_of(fields.get(known(key), kinds.NEVER))))
    return t.cases(lambda v: v if t.hints.tag(v.kind) in tags else t.give_up(raises=True), found)


def look_up(t: Translator, mapping: Value, key: Value, missing: Callable[[], Value]) -> Value:
    if isinstance(mapping.kind, Captured) and kinds.is_known(key):
        found = t.capture(_entry, mapping.kind, known(key))
        return missing() if found.is_(const(MISSING)) else found
    mapping = containers.resolve(t, mapping)
    if isinstance(mapping.kind, Fixed) and isinstance(key.kind, Static):  # a struct's field
        values = dict(zip(map(known, fixed_keys(mapping)), mapping.items, strict=True))
        return values.get(known(key)) or missing()
    index = position(t, mapping, key)

    def found_value() -> Value:
        item = containers.item_at(t, mapping, index)
        return (
            item if isinstance(mapping.kind, Fixed) else _as_stored(t, mapping, key, item.items[1])
        )

    return t.choose(index >= 0, found_value, missing)


def subscript(t: Translator, mapping: Value, key: Value) -> Value:
    if mapping.cls is collections.defaultdict:
        raise Unsupported("indexing a captured `defaultdict`, which may change it,")
    if mapping.cls is collections.Counter:
        return look_up(t, mapping, key, lambda: const(0))
    return look_up(t, mapping, key, lambda: t.throw(KeyError))


@method(dict, splits=False)
def get(t: Translator, mapping: Value, key: Value, default: Value = NONE, /) -> Value:
    return look_up(t, mapping, key, lambda: default)


def _view(cls: type) -> Callable[[Translator, Value], Value]:
    def view(t: Translator, mapping: Value, /) -> Value:
        if _is_small_and_captured(t, mapping):
            with contextlib.suppress(Unsupported):
                mapping = containers.as_fixed(t, mapping)
        mapping = containers.resolve(t, mapping)
        if isinstance(mapping.kind, Heap):
            return Value(replace(mapping.kind, cls=cls), mapping.parts)
        keys, values = fixed_keys(mapping), mapping.items
        pairs = list(map(kinds.pack, keys, values))
        return kinds.fixed(cls, {KEYS: keys, VALUES: values, ITEMS: pairs}[cls])

    return view


for _name, _cls in (("keys", KEYS), ("values", VALUES), ("items", ITEMS)):
    method(dict, _name)(_view(_cls))
