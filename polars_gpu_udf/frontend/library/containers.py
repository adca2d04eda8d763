"""What lists, tuples, sets and dicts have in common, wherever their items are kept."""

from __future__ import annotations

import collections
import dataclasses
import functools
import operator as op
import types
from typing import Any

from polars_gpu_udf.frontend import arguments, calls, kinds
from polars_gpu_udf.frontend.kinds import NEVER, NONE, Captured, Fixed, Heap, Kind, Run, Value
from polars_gpu_udf.frontend.library import integers, iteration, mappings, prelude, strings
from polars_gpu_udf.frontend.library.registry import METHODS, function, method, wrong_type
from polars_gpu_udf.frontend.reads import Content, is_calendar_table
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.abi import Outcome, Slot
from polars_gpu_udf.ir.code import Atom, Var
from polars_gpu_udf.runtime import memory
from polars_gpu_udf.runtime import primitives as p

SIZED = (list, tuple, set, dict, range, kinds.KEYS, kinds.VALUES, kinds.ITEMS)
MAX_TABLE_ITEMS = 2_000_000
FEW = 8  # up to this many captured items become code, with their floats as parameters
MAX_UNROLLED = 256

_DICTS = (collections.OrderedDict, collections.defaultdict, collections.Counter)
_SHAPES: dict[type, type] = {
    **{list: list, tuple: tuple, set: set, frozenset: set},
    **dict.fromkeys((dict, types.MappingProxyType, *_DICTS), dict),
}


def field_names(cls: type) -> tuple[str, ...] | None:
    """The fields of a named tuple that behaves like a plain one."""
    if cls.__bases__ != (tuple,) or "_fields" not in vars(cls):
        return None
    changed = {"__getitem__", "__iter__", "__len__", "__eq__", "__lt__", "__bool__", "__add__"}
    return None if changed & set(vars(cls)) else vars(cls)["_fields"]


def names_of(kind: Fixed) -> tuple[str, ...]:
    """The attributes that stand for items."""
    if dataclasses.is_dataclass(kind.cls):
        return tuple(key.value for key in kind.keys)
    return ("start", "stop", "step") if kind.cls is range else field_names(kind.cls) or ()


def container_class(cls: type) -> type | None:
    """The built-in container that objects of `cls` read like."""
    if (cls.__module__, cls.__name__) == ("numpy", "ndarray") or is_calendar_table(cls):
        return cls
    return tuple if field_names(cls) is not None else _SHAPES.get(cls)


def builtin_class(value: Value) -> type:
    return container_class(value.cls) or value.cls


def method_class(value: Value, name: str) -> type:
    """The class under which to look for a method: the value's own comes before its built-in one."""
    return value.cls if (value.cls, name) in METHODS else builtin_class(value)


def is_sequence(value: Value) -> bool:
    return container_class(value.cls) not in (None, set, dict)


# Captured containers


def check_table_size(items: int) -> None:
    if items > MAX_TABLE_ITEMS:
        raise Unsupported(f"a captured table of more than {MAX_TABLE_ITEMS:,} items")


def _count(container: Any) -> int:
    return int(container.size) if hasattr(container, "ndim") else len(container)


def _size_class(container: Any) -> int:
    """How big it is, as far as that decides what it becomes."""
    count = _count(container)
    return next((size for size in (FEW, MAX_UNROLLED, MAX_TABLE_ITEMS) if count <= size), count)


def has_at_most(t: Translator, value: Value, items: int) -> bool:
    return bool(t.reads.get(_size_class, value.kind) <= items)


def _values_of(mapping: Any) -> tuple[Any, ...]:
    return tuple(mapping.values())


def as_fixed(t: Translator, value: Value) -> Value:
    """A small captured container, with each item captured on its own."""
    if container_class(value.cls) is None or not has_at_most(t, value, MAX_UNROLLED):
        raise Unsupported(f"using a captured `{value.cls.__name__}` in this way")

    def items(reader: Any) -> list[Value]:
        listed = t.capture(reader, value.kind).kind
        return [t.capture(op.getitem, listed, i) for i in range(t.reads.get(len, listed))]

    if builtin_class(value) is not dict:
        return kinds.fixed(value.cls, items(tuple))
    keys = items(tuple)
    if not all(isinstance(key.kind, kinds.Static) for key in keys):
        raise Unsupported("a captured dict with these keys")
    return kinds.fixed(value.cls, items(_values_of), keys)


def resolve(t: Translator, value: Value, convert: Any = None) -> Value:
    """A captured container as a table, or failing that as code. Other values stay as they are."""
    source = value.kind
    if not isinstance(source, Captured):
        return value
    if container_class(value.cls) is None:
        raise Unsupported(f"looking inside a captured `{value.cls.__name__}`")
    check_table_size(t.reads.get(_size_class, source))
    if (source, convert) not in t.findings.tables:
        from polars_gpu_udf.frontend.tables import Encoder

        container = t.object_of(value)
        table: Any
        try:
            if t.reads.get(Content, source).pickled is None:
                raise Unsupported(f"a captured `{value.cls.__name__}` with these items")
            encoder = Encoder(t.constants, t.hints)
            table = encoder.table(convert(container) if convert else container)
        except (Unsupported, TypeError) as problem:  # a list may hold what a set cannot
            table = problem
        t.findings.tables[source, convert] = table
    table = t.findings.tables[source, convert]
    if not isinstance(table, Exception):
        return Value(table[0], (t.slot(Slot.CONSTANTS) + table[1],))
    if convert is not None:
        return resolve(t, value)
    if not has_at_most(t, value, MAX_UNROLLED):
        raise Unsupported(str(table.args[0]))
    return as_fixed(t, value)


# Items


def load(t: Translator, address: Atom, kind: Kind) -> Value:
    if kind == NEVER:  # nothing was ever stored, so this is never reached
        t.give_up(raises=True)
    parts = []
    for index, type_ in enumerate(kind.layout):
        word = t.call(p.load_f64 if type_ is float else p.load, address + 8 * index)
        parts.append(t.ne(word, 0) if type_ is bool else word)
    return Value(kind, tuple(parts))


def store(t: Translator, address: Atom, parts: tuple[Atom, ...], layout: kinds.Layout) -> None:
    for index, (atom, type_) in enumerate(zip(parts, layout, strict=True)):
        word = t.widen(atom) if type_ is bool else atom
        t.call(p.store_f64 if type_ is float else p.store, address + 8 * index, word)


def address_of(t: Translator, heap: Value, index: Atom) -> Atom:
    assert isinstance(heap.kind, Heap)
    return t.call(p.load, heap.atom + memory.ITEMS) + index * (8 * len(heap.kind.item.layout))


def length(t: Translator, value: Value) -> Atom:
    cls = builtin_class(value)
    if cls is str:
        return strings.text(t, value).length
    if cls is range:
        return integers.word(t, calls.invoke(t, prelude.range_length, value))
    if container_class(cls) is None and (cls not in SIZED or isinstance(value.kind, Captured)):
        wrong_type(t, value, "something with a length")
    match value.kind:
        case Fixed(items=items):
            return len(items)
        case Run():
            return value.parts[1]
        case Captured() if has_at_most(t, value, FEW):
            return t.reads.get(len, value.kind)
        case Captured():
            return length(t, resolve(t, value))
        case Heap(sites=sites):
            t.sharing.read(sites)
    return t.call(p.load, value.atom + memory.LENGTH)


def item_at(t: Translator, value: Value, index: Atom) -> Value:
    """An item by a position that is in range. For a dict in memory it is a pair."""
    if isinstance(value.kind, Run):
        return arguments.read(t, value.kind.node.children[0], value.atom + index, nested=True)
    if isinstance(value.kind, Heap):
        t.sharing.read(value.kind.sites)
        return load(t, address_of(t, value, index), t.hints.current(value.kind.item))
    items = value.items
    if not items:
        t.give_up(raises=True)
    if not isinstance(index, Var):
        return items[index]
    kind = functools.reduce(t.hints.join, (item.kind for item in items))
    parts = t.convert(items[0], kind)
    for position, item in enumerate(items[1:], 1):
        here = t.eq(index, position)
        parts = tuple(map(functools.partial(t.select, here), t.convert(item, kind), parts))
    return Value(kind, parts)


# The function's own containers


def new(t: Translator, cls: type, site: object = None) -> Value:
    """An empty container in scratch space."""
    site = site or t.site("container")
    t.sharing.make(site)
    header = t.allocate(memory.LIST_SIZE, aligned=True)
    store(t, header, (header + memory.LIST_SIZE, 0, 0), (int, int, int))
    return Value(Heap(cls, t.hints.items.setdefault(site, NEVER), frozenset([site])), (header,))


def mutable(t: Translator, value: Value, item: Kind = NEVER) -> Heap:
    """The kind of a container that is about to change, and perhaps take such an item."""
    kind = value.kind
    sites = frozenset([kind.node]) if isinstance(kind, Run) else getattr(kind, "sites", None)
    if not sites:
        raise Unsupported(f"changing a `{value.cls.__name__}` that the function did not make")
    t.sharing.write(sites)
    t.hints.hold(sites, item)
    if not isinstance(kind, Heap):
        raise Unsupported(f"changing a `{value.cls.__name__}` inside an argument")
    return kind


def put(t: Translator, container: Value, index: Atom, item: Value) -> None:
    kind = mutable(t, container, item.kind).item
    store(t, address_of(t, container, index), t.convert(item, kind), kind.layout)


@function(splits=False)
def push(t: Translator, container: Value, item: Value, /) -> Value:
    """Add an item at the end, whatever the container's class."""

    def push_onto(heap: Value) -> Value:
        size = 8 * len(mutable(t, heap, item.kind).item.layout)
        count = t.call(p.load, heap.atom + memory.LENGTH)

        def grow() -> None:
            top = t.call(memory.make_room, heap.atom, size, t.top, t.scratch_end)
            t.give_up_if(top < 0, Outcome.NO_SCRATCH)
            t.assign(t.top, top)

        t.when(t.eq(count, t.call(p.load, heap.atom + memory.ROOM)), grow)
        put(t, heap, count, item)
        t.call(p.store, heap.atom + memory.LENGTH, count + 1)
        return NONE

    return t.cases(push_onto, container)


method(list, "append", splits=False)(push)


@function()
def truncate(t: Translator, container: Value, count: Value, /) -> Value:
    t.sharing.write(("shrinking", site) for site in mutable(t, container).sites)
    t.call(p.store, container.atom + memory.LENGTH, integers.word(t, count))
    return NONE


@function()
def empty(t: Translator, cls: Value, /) -> Value:
    return new(t, kinds.known(cls))


@function()
def viewed_as(t: Translator, container: Value, cls: Value, /) -> Value:
    """The same items under another class. It is how the prelude gets inside a set or dict."""
    container = resolve(t, container)
    if isinstance(container.kind, Fixed | Heap):
        return Value(dataclasses.replace(container.kind, cls=kinds.known(cls)), container.parts)
    return container


def list_display(t: Translator, items: list[Value]) -> Value:
    site = t.site("list")
    if site not in t.hints.items:
        return kinds.fixed(list, items, sites=frozenset([site]))
    result = new(t, list, site)
    for item in items:
        push(t, result, item)
    return result


def extended(t: Translator, target: Value, instruction: str, *args: Value) -> Value | None:
    """A display such as `[*a, b]` with its next part, if the result can stay `Fixed`."""
    if not isinstance(target.kind, Fixed) or instruction == "MAP_ADD":
        return None
    if instruction == "LIST_APPEND":
        return kinds.fixed(list, [*target.items, *args], sites=target.kind.sites)
    if instruction == "LIST_EXTEND" and (more := iteration.try_unroll(t, args[0])) is not None:
        return kinds.fixed(list, [*target.items, *more], sites=target.kind.sites)
    return mappings.merged(t, target, args[0], instruction) if target.cls is dict else None


def joined(t: Translator, a: Value, b: Value) -> Value:
    """`a + b` for two lists or two tuples."""
    cls = builtin_class(a)
    if cls is tuple and isinstance(a.kind, Fixed) and isinstance(b.kind, Fixed):
        return kinds.pack(*a.items, *b.items)
    return calls.invoke(t, prelude.concatenated, kinds.const(cls), a, b)


@function(len)
def len_(t: Translator, value: Value, /) -> Value:
    atom = length(t, value)
    return kinds.integer(atom, 0) if value.cls is range else kinds.size(atom)


@function(tuple)
def tuple_(t: Translator, iterable: Value = kinds.pack(), /) -> Value:  # noqa: B008
    items = iteration.try_unroll(t, iterable)
    if items is None:
        return calls.invoke(t, prelude.concatenated, kinds.const(tuple), iterable)
    return kinds.pack(*items)
