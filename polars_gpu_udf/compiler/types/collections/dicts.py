"""Dicts, their views, and Struct columns."""

from __future__ import annotations

import contextlib
import gc
import operator as op
import types
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition, Keywords, Writer
from polars_gpu_udf.compiler.interface.registration import (
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.protocols import arguments, attributes, dispatch, logic, results
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import (
    containers,
    growing,
    keys,
    loops,
    records,
    tries,
)
from polars_gpu_udf.compiler.types.collections.containers import ITEMS, KEYS, VALUES, known_keys
from polars_gpu_udf.compiler.types.collections.named import entries_of
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.objects import members
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Captured,
    Foreign,
    Heap,
    Static,
    Unrolled,
    Value,
    const,
    describe,
    known,
)

_of_dicts = method(dict, inlined=True)

loops.register(dict, part=0)
special_method([dict, KEYS], "__contains__")(keys.has)
hooks.snapshot.register(dict)(lambda value: list(dict.items(value)))


def _unrolled_dict(keys: list[Value], values: list[Value], sites: kinds.Sites) -> Value:
    first: dict[Any, Value] = {}
    last: dict[Any, Value] = {}
    for key, value in zip(keys, values, strict=True):
        first.setdefault(known(key), key)
        last[known(key)] = value
    return kinds.unrolled(dict, last.values(), first.values(), sites)


def _is_plain_key(key: Value) -> bool:
    return isinstance(key.kind, Static) and kinds.is_known(key) and known(key) == known(key)


@hooks.mapping_display.register(dict)
def display(t: Translator, keys: list[Value], values: list[Value]) -> Value:
    site = t.site("dict")
    choices = [each for key in keys for each in key.variants]
    may_choose = t.options.separates_texts and sum(len(key.variants) > 1 for key in keys) == 1
    is_fixed = site not in t.inference.items and site not in t.choices.fields
    if is_fixed and all(map(_is_plain_key, choices if may_choose else keys)):
        return t.cases(lambda *each: _unrolled_dict([*each], values, frozenset([site])), *keys)
    result = containers.new(t, dict, site)
    if site in t.choices.fields:
        records.start(t, site, result)
    for key, value in zip(keys, values, strict=True):
        dispatch.method(t, result, "__setitem__", key, value)
    return result


def _merged(t: Translator, target: Value, other: Value, *, may_repeat: bool) -> Value | None:
    """`{**target, **other}`, if the keys of both are known."""
    if fields := records.unrolled(t, other):
        return t.cases(lambda each: _merged(t, target, each, may_repeat=may_repeat) or each, fields)
    if containers.is_small_and_captured(t, other):
        other = containers.as_unrolled(t, other)
    if not isinstance(other.kind, Unrolled) or containers.builtin_class(other) is not dict:
        return None
    assert isinstance(target.kind, Unrolled)
    if not may_repeat and set(target.kind.keys) & set(other.kind.keys):
        t.throw(TypeError)
    keys = known_keys(target) + known_keys(other)
    return _unrolled_dict(keys, target.items + other.items, target.kind.sites)


hooks.with_items.register(dict)(lambda t, a, b: _merged(t, a, b, may_repeat=True))
hooks.with_keywords.register(dict)(lambda t, a, b: _merged(t, a, b, may_repeat=False))


@hooks.keywords.register(dict)
def _keywords(t: Translator, value: Value) -> Keywords | None:
    value = containers.as_unrolled(t, value) if isinstance(value.kind, Captured) else value
    if not isinstance(value.kind, Unrolled):
        return entries_of(t, value) if getattr(value.kind, "sites", None) else None
    return dict(zip(map(known, known_keys(value)), value.items, strict=True))


def _overridden(source: Any, named: Any) -> Any:
    return {**dict(source), **named}


@function(dict, splits=False, folds=False)
def dict_(t: Translator, source: Value | None = None, /, **named: Value) -> Value:
    result = display(t, list(map(const, named)), list(named.values()))
    if source is None:
        return result
    if named:
        return dispatch.invoke(t, _overridden, source, result)
    copy = isinstance(result.kind, Unrolled) and _merged(t, result, source, may_repeat=True)
    if not copy:
        dispatch.method(t, result, "update", source)
    return copy or result


def _equal(a: Any, b: Any) -> Any:
    return len(a) == len(b) and all(
        key in b and kernel.same_item(value, b[key]) for key, value in a.items()
    )


@registration.comparisons(dict)
def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if containers.builtin_class(b) is not dict:
        return None
    if not (a.actual is b.actual is dict and relation in (op.eq, op.ne)):
        raise Unsupported(f"comparing {describe(a)} with {describe(b)}")
    same = dispatch.invoke(t, _equal, a, b)
    return same if relation is op.eq else logic.negate(t, same)


def _joined(a: Any, b: Any) -> Any:
    return {**a, **b}


@registration.binary(dict, op.or_)
def _union(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    if not (a.actual is b.actual is dict):
        raise Unsupported(f"`|` between {describe(a)} and {describe(b)}")
    return dispatch.invoke(t, _joined, a, b)


# Reading


def _entry_for(key: Any, mapping: Any) -> Any:
    return mapping.get(key, MISSING)


@operation(splits=False)
def as_stored(t: Translator, mapping: Value, key: Value, found: Value, /) -> Value:
    """Of all that a dict holds, only what was ever stored under that key."""
    if isinstance(mapping.kind, Heap) and mapping.kind.trie is not None:
        return tries.as_stored(t, mapping.kind, key, found)
    fields = t.inference.fields(mapping.kind.sites) if isinstance(mapping.kind, Heap) else None
    if fields is None or not isinstance(key.kind, Static):
        return found
    tags = set(map(t.inference.tag, kinds.variants_of(fields.get(known(key), kinds.NEVER))))
    return t.cases(
        lambda v: v if t.inference.tag(v.kind) in tags else t.give_up(raises=True), found
    )


def look_up(t: Translator, mapping: Value, key: Value, missing: Callable[[], Value]) -> Value:
    if field := records.field_of(t, mapping, key):
        return records.read(*field, missing)
    if hits := growing.hits_of(t, mapping):
        return growing.look_up(t, mapping, key, lambda lacks: look_up(t, hits, key, lacks), missing)
    is_captured = isinstance(mapping.kind, Captured)
    if is_captured and len(key.variants) > 1 and any(map(members.is_member, key.variants)):
        return t.cases(lambda each: look_up(t, mapping, each, missing), key)
    if is_captured and members.is_member(key):
        return attributes.or_else(t, t.look(_entry_for, key, mapping.kind), missing)
    if is_captured and kinds.is_known(key):
        found = t.capture(readers.entry, mapping.kind, known(key))
        return missing() if found.is_(const(MISSING)) else found
    mapping = containers.resolve(t, mapping)
    if isinstance(mapping.kind, Unrolled) and isinstance(key.kind, Static):  # a struct's field
        values = dict(zip(map(known, known_keys(mapping)), mapping.items, strict=True))
        return values.get(known(key)) or missing()
    index = keys.position(t, mapping, key)

    def found_value() -> Value:
        item = containers.item_at(t, mapping, index)
        return (
            item
            if isinstance(mapping.kind, Unrolled)
            else as_stored(t, mapping, key, item.items[1])
        )

    return t.choose(index >= 0, found_value, missing)


@special_method(dict, "__getitem__")
def _subscript(t: Translator, mapping: Value, key: Value) -> Value:
    if found := dispatch.find_special(mapping, "__missing__"):
        if found.entry is None:
            raise Unsupported(f"indexing a captured {describe(mapping)}, which may change it,")
        return look_up(
            t, mapping, key, lambda: dispatch.call_special(t, found, "__missing__", mapping, key)
        )
    return look_up(t, mapping, key, lambda: t.throw(KeyError))


@method(dict, splits=False)
def get(t: Translator, mapping: Value, key: Value, default: Value = NONE, /) -> Value:
    return look_up(t, mapping, key, lambda: default)


@hooks.truth.register(dict)
def _has_any(t: Translator, mapping: Value) -> Value:
    record = records.of(t, mapping)
    is_certain = record and any(record.has(name).is_(kinds.TRUE) for name in record.names)
    return kinds.TRUE if is_certain else containers.truth(t, mapping)


def _view(cls: type) -> Callable[[Translator, Value], Value]:
    def view(t: Translator, mapping: Value, /) -> Value:
        most = loops.most_unrolled(t, mapping)
        if isinstance(mapping.kind, Captured) and containers.has_at_most(t, mapping, most):
            with contextlib.suppress(Unsupported):
                mapping = containers.as_unrolled(t, mapping)
        mapping = containers.resolve(t, mapping)
        if isinstance(mapping.kind, Heap):
            return Value(replace(mapping.kind, cls=cls), mapping.parts)
        keys, values = known_keys(mapping), mapping.items
        pairs = list(map(kinds.pack, keys, values))
        return kinds.unrolled(cls, {KEYS: keys, VALUES: values, ITEMS: pairs}[cls])

    return view


for _name, _cls, _part in ("keys", KEYS, 0), ("values", VALUES, 1), ("items", ITEMS, None):
    method(dict, _name)(_view(_cls))
    loops.register(_cls, part=_part)
    hooks.captured.register(_cls)(lambda t, value: Value(Foreign(f"a captured {describe(value)}")))


def _behind(proxy: Any) -> Any:
    return gc.get_referents(proxy)[0]


@hooks.captured.register(types.MappingProxyType)
def _captured_proxy(t: Translator, proxy: Value) -> Value:
    is_plain = t.capture(_behind, proxy.kind).cls is dict
    return proxy if is_plain else Value(Foreign("a `mappingproxy` of this mapping"))


@hooks.snapshot.register(types.MappingProxyType)
def _snapshot_proxy(proxy: Any) -> Any:
    if type(_behind(proxy)) is not dict:
        raise TypeError("only a proxy of a plain dict can be a table")
    return _behind(proxy)


registry.reads_like(types.MappingProxyType, dict)


# Changing


@operation(kernel.is_mapping)
def is_mapping(t: Translator, value: Value, /) -> Value:
    if (value.kind.stands_for or containers.builtin_class(value)) is dict:
        return kinds.TRUE
    if registry.defines(value.actual, "keys"):
        raise Unsupported(
            f"using {describe(value)} as a mapping", advice="capture `dict(...)` of it"
        )
    return kinds.FALSE


@operation(kernel.note_field, splits=False)
def note_field(t: Translator, mapping: Value, key: Value, value: Value, /) -> Value:
    t.inference.note_field(containers.mutable(t, mapping)[1].sites, static(key, str), value.kind)
    return kinds.NONE


@operation(kernel.put_value, splits=False)
def put_value(t: Translator, mapping: Value, index: Value, value: Value, /) -> Value:

    def put(heap: Value) -> Value:
        heap, kind = containers.mutable(t, heap, kinds.pack(Value(kinds.NEVER), value).kind)
        key, held = (item.kind for item in Value(t.inference.item_of(kind)).items)
        address = containers.address_of(t, heap, integers.word(t, index)) + 8 * len(key.layout)
        containers.store(t, address, t.convert(value, held), held.layout)
        return NONE

    return t.cases(put, mapping)


def _store(mapping: Any, key: Any, value: Any, /) -> None:
    kernel.note_field(mapping, key, value)
    kernel.put_value(mapping, kernel.place_of(mapping, (key, value)), value)


@method(dict, "__setitem__", splits=False)
def set_item(t: Translator, mapping: Value, key: Value, value: Value, /) -> Value:
    records.change(t, mapping, key, value, lambda: dispatch.invoke(t, _store, mapping, key, value))
    return NONE


@method(dict, "update", inlined=True)
def update_dict(mapping: Any, source: Any = (), /, **named: Any) -> None:
    for key, value in source.items() if kernel.is_mapping(source) else source:
        mapping[key] = value
    for key, value in named.items():
        mapping[key] = value


@special_method(dict, "__ior__")
def _update_in_place(t: Translator, mapping: Value, source: Value) -> Value:
    dispatch.method(t, mapping, "update", source)
    return mapping


def _setdefault(mapping: Any, key: Any, default: Any, /) -> Any:
    kernel.note_field(mapping, key, default)
    index = kernel.place_of(mapping, (key, default))
    return as_stored(mapping, key, kernel.entry_at(mapping, index)[1])


@method(dict, splits=False)
def setdefault(t: Translator, mapping: Value, key: Value, default: Value = NONE, /) -> Value:
    def add() -> Value:
        set_item(t, mapping, key, default)
        return default

    if records.is_field(t, mapping, key):
        return look_up(t, mapping, key, add)
    return dispatch.invoke(t, _setdefault, mapping, key, default)


@method(dict, "copy", inlined=True)
def copy_dict(mapping: Any, /) -> Any:
    return dict(mapping)


@function(dict.fromkeys, inlined=True, folds=False)
def fromkeys(iterable: Any, value: Any = None, /) -> Any:
    return {key: value for key in iterable}  # noqa: C420


def _pop(mapping: Any, key: Any, /, *default: Any) -> Any:
    kernel.note_field(mapping, None, None)  # it is no record, since its keys vary
    if (index := kernel.position_of(mapping, key)) >= 0:
        value = kernel.entry_at(mapping, index)[1]
        kernel.remove_entry(mapping, index)
        return value
    if not default:
        raise KeyError
    return default[0]


@method(dict, "pop", splits=False)
def pop_key(t: Translator, mapping: Value, key: Value, default: Value | None = None, /) -> Value:
    def in_memory() -> Value:
        return dispatch.invoke(t, _pop, mapping, key, *filter(None, [default]))

    if not records.is_field(t, mapping, key):
        return in_memory()
    value = look_up(t, mapping, key, lambda: default or t.throw(KeyError))
    records.change(t, mapping, key, records.ABSENT, in_memory)
    return value


@_of_dicts
def popitem(mapping: Any, /) -> Any:
    kernel.note_field(mapping, None, None)
    if (index := kernel.last_position(mapping)) < 0:
        raise KeyError
    pair = kernel.entry_at(mapping, index)
    kernel.remove_entry(mapping, index)
    return pair


@method(dict, "__delitem__", inlined=True)
def delete_key(mapping: Any, key: Any, /) -> None:
    mapping.pop(key)


# Columns


@hooks.read.register(dict)
def _read(t: Translator, position: ColumnPosition) -> Value:
    children = position.node.children
    fields = [arguments.read(t, child, position.row, nested=position.nested) for child in children]
    names = [const(child.name) for child in children]
    if position.nested and not t.choices.records.setdefault(
        tuple(name.kind for name in names), False
    ):
        return kinds.unrolled(dict, fields, names)
    return display(t, names, fields)


@hooks.dtype.register(dict)
def _dtype(t: Translator, value: Value) -> Any:
    kind = containers.as_result(t, value).kind
    assert isinstance(kind, Heap | Unrolled)
    fields: dict[Any, kinds.Kind] | None
    if record := records.of(t, value):
        fields = {name: held.kind for name in record.names if (held := record.present(name))}
    elif isinstance(kind, Heap):
        containers.build(t, kind.sites)
        fields = t.inference.fields(kind.sites)
    else:
        fields = {key.value: item for key, item in zip(kind.keys, kind.items, strict=True)}
    if not fields or not all(type(name) is str for name in fields):
        return None
    return pl.Struct({name: results.dtype_of(t, item) for name, item in fields.items()})


@hooks.write.register(dict)
def _write(t: Translator, value: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    t.give_up_if(node.shape is not Shape.STRUCT)
    value = containers.as_result(t, value)
    if isinstance(value.kind, Heap):
        names = [const(child.name) for child in node.children]
        if writer.exact:
            present = sum(t.widen(logic.truth(t, keys.has(t, value, name))) for name in names)
            t.give_up_if(t.ne(present, logic.length(t, value)))
        value = kinds.unrolled(dict, [get(t, value, name) for name in names], names)
    return writer.fields([known(key) for key in known_keys(value)], value.items, node)
