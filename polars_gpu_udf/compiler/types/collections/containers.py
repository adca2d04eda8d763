"""Where containers keep their items: unrolled into variables, in a column, or in memory."""

from __future__ import annotations

import contextlib
import functools
import operator as op
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission import scratch
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers, reads
from polars_gpu_udf.compiler.guards.census import Outline
from polars_gpu_udf.compiler.guards.contents import Content
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Operand, Part, Var, Word
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.protocols import arguments, dispatch, logic
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import hashed
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NEVER, NONE, Captured, Heap, Kind, Unrolled, Value
from polars_gpu_udf.compiler.values.objects import Body, lasting

_DICT: dict[Any, Any] = {}
KEYS, VALUES, ITEMS = type(_DICT.keys()), type(_DICT.values()), type(_DICT.items())


class Members:
    """A set's items, for a caller to whom their order makes no difference."""


HASHED = (dict, set, KEYS, VALUES, ITEMS, Members)  # in memory they are as `runtime.hashed` says
MAX_TABLE_ITEMS, _MAX_TABLE_BYTES = 2_000_000, 256 * 2**20
FEW = 8  # up to this many captured items become code, with their floats as parameters
MAX_UNROLLED = 256
MAX_CHOICES = 16  # items of which one may be picked, and then used as a constant

CLASSES: set[type] = {list, tuple, set, dict}  # and those that `sequences.register` adds


@dataclass(frozen=True)
class ColumnList(Kind):
    """A List or Array value, in place in its column: the first item's index, and the length."""

    node: Node
    cls = list
    layout = (int, int)


class Deferred(NamedTuple):
    """The origin of a list that has not been built."""

    size: Word
    each: Callable[[Body], None]
    depth: int  # of loops around it


# What a tuple's subclass may define and still be, to every built-in, a plain tuple
_HARMLESS = {"__repr__", "__str__", "__format__", "__call__", "__new__", "__getnewargs__"}
_HARMLESS |= {"__replace__", "__class_getitem__", "__dict__", "__weakref__", "__annotate_func__"}
_HARMLESS |= {"__copy__", "__deepcopy__", "__getstate__"}


def field_names(cls: type) -> tuple[str, ...] | None:
    """The fields of a named tuple that behaves like a plain one."""
    if not issubclass(cls, tuple) or type(cls) is not type:
        return None
    for base in cls.__mro__:
        if base not in (tuple, object, typing.Generic):
            methods = {
                n
                for n, v in vars(base).items()
                if callable(v) or hasattr(v, "__get__") or v is None
            }
            special = {name for name in methods if name.startswith("__") and name != "__doc__"}
            if special - _HARMLESS or not reads.can_change(base):
                return None
    names = dispatch.class_attribute(cls, "_fields")
    return names if type(names) is tuple and all(type(name) is str for name in names) else None


def container_class(cls: type) -> type | None:
    """The container that objects of `cls` read like."""
    model = registry.model_of(cls)
    return model if model in CLASSES else tuple if field_names(cls) is not None else None


def builtin_class(value: Value) -> type:
    return container_class(value.cls) or value.cls


def is_sequence(value: Value) -> bool:
    return container_class(value.cls) not in (None, set, dict)


def known_keys(value: Value) -> list[Value]:
    assert isinstance(value.kind, Unrolled)
    return [Value(key) for key in value.kind.keys]


# Captured containers


def check_table_size(items: int) -> None:
    if items > MAX_TABLE_ITEMS:
        raise Unsupported(f"a captured table of more than {MAX_TABLE_ITEMS:,} items", Reason.LIMIT)


def check_room(size: int) -> None:
    if size > _MAX_TABLE_BYTES:
        raise Unsupported(
            f"more than {_MAX_TABLE_BYTES >> 20} MiB of captured tables", Reason.LIMIT
        )


def _size_class(t: Translator, container: Kind) -> int:
    """How big it is, as far as that decides what it becomes."""
    return int(t.reads.get(readers.size_class, container, FEW, MAX_UNROLLED, MAX_TABLE_ITEMS))


def has_at_most(t: Translator, value: Value, items: int) -> bool:
    """One whose size changes between queries never has few, so that one kernel serves it."""
    if _size_class(t, value.kind) > items:
        return False
    return items != FEW or not t.reads.changes(t.reads.read(readers.count, value.kind))


def truth(t: Translator, value: Value) -> Value:
    """A large captured one is known not to be empty, which rules out code that would fill it."""
    is_large = isinstance(value.kind, Captured) and _size_class(t, value.kind) > FEW
    return kinds.boolean(is_large or t.ne(logic.length(t, value), 0))


hooks.truth.register([list, set])(truth)


def is_small_and_captured(t: Translator, value: Value) -> bool:
    captured = isinstance(value.kind, Captured) and container_class(value.cls)
    return bool(captured) and has_at_most(t, value, FEW)


def as_unrolled(t: Translator, value: Value) -> Value:
    """A small captured container, with each item captured on its own."""
    if container_class(value.cls) is None or not has_at_most(t, value, MAX_UNROLLED):
        raise Unsupported(f"using a captured `{value.cls.__name__}` in this way")

    def items(reader: Any) -> list[Value]:
        listed = t.capture(reader, value.kind).kind
        return [t.capture(op.getitem, listed, i) for i in range(t.reads.get(len, listed))]

    if builtin_class(value) is not dict:
        return kinds.unrolled(value.cls, items(tuple))
    keys = items(tuple)
    if not all(isinstance(key.kind, kinds.Static) for key in keys):
        raise Unsupported("a captured dict with these keys")
    return kinds.unrolled(value.cls, items(readers.values_of), keys)


def resolve(t: Translator, value: Value, convert: Any = None) -> Value:
    """A captured container as a table, or failing that as code. Other values stay as they are."""
    source = value.kind
    if not isinstance(source, Captured):
        return value
    if container_class(value.cls) is None:
        raise Unsupported(f"looking inside a captured `{value.cls.__name__}`")
    check_table_size(_size_class(t, source))
    if t.options.separates_texts and t.reads.get(readers.count, source) <= MAX_CHOICES:
        with contextlib.suppress(Unsupported):
            return as_unrolled(t, value)
    key = source, convert, t.inference.traces_texts, source in t.inference.pooled
    if key not in t.outputs.tables:
        from polars_gpu_udf.compiler.types.collections.tables import Encoder

        container = t.object_of(value)
        table: Any
        try:
            read = t.reads.read(Content if hasattr(container, "ndim") else Outline, source)
            if t.reads.objects[read].facts is None:
                raise Unsupported(f"a captured `{value.cls.__name__}` with these items")
            encoder = Encoder(t, t.constants, source)
            table = encoder.table(convert(container) if convert else container, read)
        except (Unsupported, TypeError) as problem:  # a list may hold what a set cannot
            table = problem
        t.outputs.tables[key] = table
    table = t.outputs.tables[key]
    if not isinstance(table, Exception):
        return Value(table[0], (t.call(p.load, t.slot(Slot.CONSTANTS) + table[1]),))
    if convert is not None:
        return resolve(t, value)
    if not has_at_most(t, value, MAX_UNROLLED):
        raise Unsupported(str(table.args[0]), getattr(table, "reason", Reason.OTHER))
    return as_unrolled(t, value)


def as_result(t: Translator, value: Value) -> Value:
    """A captured container as something with items. A dict's keys become a struct's fields."""
    if isinstance(value.kind, Captured) and builtin_class(value) in (dict, tuple):
        return as_unrolled(t, value)
    return resolve(t, value)


# Items


def load(t: Translator, address: Operand, kind: Kind) -> Value:
    if kind == NEVER:  # nothing was ever stored, so this is never reached
        t.give_up(raises=True)
    parts = []
    for index, type_ in enumerate(kind.layout):
        word = t.call(p.load_f64 if type_ is float else p.load, address + 8 * index)
        parts.append(t.ne(word, 0) if type_ is bool else word)
    return Value(kind, tuple(parts))


def store(
    t: Translator, address: Operand, parts: tuple[Operand, ...], layout: kinds.Layout
) -> None:
    for index, (operand, type_) in enumerate(zip(parts, layout, strict=True)):
        word = t.widen(operand) if type_ is bool else operand
        t.call(p.store_f64 if type_ is float else p.store, address + 8 * index, word)


def is_hashed(value: Value) -> bool:
    return builtin_class(value) in HASHED


def stride(t: Translator, heap: Value) -> int:
    """The bytes from one item to the next."""
    assert isinstance(heap.kind, Heap)
    return 8 * (len(t.inference.item_of(heap.kind).layout) + is_hashed(heap))


def build(t: Translator, sites: kinds.Sites) -> None:
    """See that the containers from these sites are really in memory."""
    for site in sites:
        if t.choices.deferred.get(site):
            t.choices.deferred[site], t.inference.changed = False, True


def address_of(t: Translator, heap: Value, index: Operand) -> Operand:
    assert isinstance(heap.kind, Heap)
    if not heap.kind.sites and builtin_class(heap) is set:
        t.reads.keeps_set_order = True
    build(t, heap.kind.sites)
    first = t.call(p.load, heap.operand + memory.ITEMS) + 8 * is_hashed(heap)
    return first + index * stride(t, heap)


def length(t: Translator, value: Value) -> Part:
    match value.kind:
        case Unrolled(items=items):
            return len(items)
        case ColumnList():
            return value.parts[1]
        case Captured() if has_at_most(t, value, FEW):
            return t.reads.get(len, value.kind)
        case Captured():
            return length(t, resolve(t, value))
        case Heap() if isinstance(value.origin, Deferred):
            return value.origin.size
        case Heap(sites=sites):
            build(t, sites)
            t.effects.read(sites)
    return t.call(p.load, value.operand + memory.LENGTH)


def item_at(t: Translator, value: Value, index: Word) -> Value:
    """An item by a position that is in range. For a dict in memory it is a pair."""
    if isinstance(value.kind, ColumnList):
        return arguments.read(t, value.kind.node.children[0], value.operand + index, nested=True)
    if isinstance(value.kind, Heap):
        t.effects.read(value.kind.sites)
        return load(t, address_of(t, value, index), t.inference.item_of(value.kind))
    items = value.items
    if not items:
        t.give_up(raises=True)
    if not isinstance(index, Var):
        return items[index]
    kind = functools.reduce(t.inference.join, (item.kind for item in items))
    parts = t.convert(items[0], kind)
    for position, item in enumerate(items[1:], 1):
        here = t.eq(index, position)
        parts = tuple(map(functools.partial(t.select, here), t.convert(item, kind), parts))
    return Value(kind, parts)


# The function's own containers


def new(t: Translator, cls: type, site: object = None, *, extra: int = 0) -> Value:
    """An empty container in scratch space. Its header may have `extra` words at the end."""
    site = site or t.site("container")
    t.effects.make(site)
    t.inference.items.setdefault(site, NEVER)
    heap = Heap(cls, sites=frozenset([site]))
    size = hashed.HEADER_SIZE if is_hashed(Value(heap)) else memory.LIST_SIZE
    header = t.allocate(size + 8 * extra, aligned=True)
    store(t, header, (header + size + 8 * extra, 0, 0, 0), (int, int, int, int))
    return Value(heap, (header,))


def mutable(t: Translator, value: Value, item: Kind = NEVER) -> tuple[Value, Heap]:
    """A container that is about to change, and perhaps take such an item. Also its kind."""
    kind = value.kind
    if isinstance(kind, ColumnList):
        if kind.node not in t.inference.items:
            t.inference.start_over(kind.node)
        raise Unsupported(f"changing a `{value.cls.__name__}` inside an argument", Reason.CHANGE)
    if isinstance(kind, Unrolled) and not kind.sites and t.choices.records.get(kind.keys) is False:
        t.choices.records[kind.keys] = True
        t.inference.forget_kinds()
    if not isinstance(kind, Unrolled | Heap) or not kind.sites:
        raise Unsupported(
            f"changing a `{value.cls.__name__}` that the function did not make",
            Reason.OUTSIDE_CHANGE,
        )
    t.effects.write(kind.sites)
    heap = t.inference.move_to_memory(kind) if isinstance(kind, Unrolled) else kind
    t.inference.hold(kind.sites, item)
    build(t, kind.sites)
    value = t.refresh(value)
    t.scratch.watched.update(kind.sites, (("shrinking", site) for site in kind.sites))
    if not scratch.is_flat(item) and isinstance(value.kind, Heap):
        t.scratch.keep(value.operand)
    return value, heap


def changes_within(t: Translator, node: Node) -> bool:
    """Whether the function changes the lists or dicts of a column, or any that those hold."""
    keys = tuple(kinds.const(child.name).kind for child in node.children)
    is_changed = node in t.inference.items or (
        node.shape is Shape.STRUCT and t.choices.records.get(keys)
    )
    return bool(is_changed) or any(changes_within(t, child) for child in node.children)


def shrinking(t: Translator, value: Value) -> Value:
    """A container that is about to lose items."""
    value, kind = mutable(t, value)
    t.effects.write(("shrinking", site) for site in kind.sites)
    return value


def as_kept(t: Translator, item: Value) -> Value:
    """As memory can hold it."""

    def kept(value: Value) -> Value:
        if isinstance(value.kind, Unrolled):
            items = [as_kept(t, each) for each in value.items]
            kind = replace(value.kind, items=tuple(each.kind for each in items))
            return Value(kind, kinds.pack(*items).parts)
        return Value(lasting(value.kind), value.parts)

    return item if lasting(item.kind) == item.kind else t.cases(kept, item)


def put(t: Translator, container: Value, index: Operand, item: Value) -> None:
    item = as_kept(t, item)
    container, heap = mutable(t, container, item.kind)
    kind = t.inference.item_of(heap)
    store(t, address_of(t, container, index), t.convert(item, kind), kind.layout)


def make_room(t: Translator, heap: Value, *, at_front: Operand = False) -> None:
    """See that a list can take one more item at an end."""

    def field(offset: int) -> Operand:
        return t.call(p.load, heap.operand + offset)

    def grow() -> None:
        top = t.call(
            memory.make_room, heap.operand, stride(t, heap), t.top, t.scratch_end, at_front
        )
        t.grow(top, owner=heap.operand)

    free = t.select(at_front, field(memory.FRONT), field(memory.CAPACITY) - field(memory.LENGTH))
    t.when(t.eq(free, 0), grow)


@operation(kernel.push, splits=False)
def push(t: Translator, container: Value, item: Value, /) -> Value:

    def push_onto(heap: Value) -> Value:
        assert not is_hashed(heap)
        heap = mutable(t, heap, lasting(item.kind))[0]
        count = t.call(p.load, heap.operand + memory.LENGTH)
        make_room(t, heap)
        put(t, heap, count, item)
        t.call(p.store, heap.operand + memory.LENGTH, count + 1)
        return NONE

    return t.cases(push_onto, container)
