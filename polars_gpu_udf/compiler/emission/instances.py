"""Where an instance that the function makes keeps its attributes.

Each class starts in the cheapest `Storage`, and translation starts over with the next one when it
sees that this will not do. An attribute that has not been set holds `MISSING`.
"""

from __future__ import annotations

import dataclasses
import types
from collections.abc import Callable, Hashable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import Storage
from polars_gpu_udf.compiler.values.kinds import (
    NEVER,
    TRUE,
    Kind,
    Local,
    Stored,
    Unrolled,
    Value,
    const,
)

ABSENT = const(reads.MISSING)
UNNAMED = "(others)"  # holds a dict of the attributes whose names are not known now
_COMPARISONS = set(map(registry.special_name, registry.RELATIONS.values()))


def is_plain_class(cls: type, *, but_for_new: bool = False) -> bool:
    """Whether its instances are no more than their attributes, and no stand-in serves them."""
    bases = cls.__mro__[:-1]
    hooks = {"__del__", "__getattribute__", *["__new__"] * (not but_for_new)}
    return all(
        reads.can_change(base)
        and registry.model_of(base) not in registry.SERVED
        and hooks.isdisjoint(vars(base))
        for base in bases
    )


def is_generated(cls: type, name: str) -> bool:
    """Whether `dataclass` wrote this comparison, so that it behaves like that of tuples."""
    return name in _COMPARISONS and _writer_of(cls, name) is not None


def _writer_of(cls: type, name: str) -> Any:
    """The base for which `dataclass` wrote a method, if it did."""
    base = next((base for base in cls.__mro__ if name in vars(base)), object)
    method = vars(base).get(name)
    is_written = (
        type(method) is types.FunctionType and "__create_fn__" in method.__code__.co_qualname
    )
    return base if is_written and dataclasses.is_dataclass(base) else None


def hashed_fields(cls: type) -> list[str] | None:
    """Of a frozen dataclass whose own `__hash__` and `__eq__` agree, the fields of its hash."""
    base = _writer_of(cls, "__hash__")
    if base is None or base is not _writer_of(cls, "__eq__") or not is_plain_class(cls):
        return None
    fields = [f for f in dataclasses.fields(base) if (f.compare if f.hash is None else f.hash)]
    is_sound = base.__dataclass_params__.frozen and all(field.compare for field in fields)
    return [field.name for field in fields] if is_sound else None


def is_own(t: Translator, value: Value) -> bool:
    """Whether the function made it."""
    if isinstance(value.kind, Unrolled):
        return bool(value.kind.sites) and value.cls in t.inference.storage
    return isinstance(value.kind, Local | Stored)


def _names(t: Translator, cls: type) -> list[str]:
    return t.inference.attributes.setdefault(cls, [])


def allocate(t: Translator, cls: type) -> Value:
    return Value(Stored(cls), (t.allocate(8 * _offset(t, cls, None) + 8, aligned=True),))


def make(t: Translator, cls: type, initialise: Callable[[Value], object]) -> Value:
    site, storage = t.site("instance"), t.inference.storage.setdefault(cls, Storage.VALUE)
    if storage is Storage.MEMORY:
        instance = allocate(t, cls)
    else:
        instance, t.env[site] = Value(Local(cls, site)), TRUE
    for name in _names(t, cls):
        t.effects.make((site, name))
        put(t, instance, name, ABSENT)
    initialise(instance)
    if storage is not Storage.VALUE:
        return instance
    del t.env[site]
    held = {name: t.env.pop((site, name), ABSENT) for name in _names(t, cls)}
    held = {name: value for name, value in held.items() if not value.is_(ABSENT)}
    return kinds.unrolled(cls, held.values(), map(const, held), frozenset([site]))


def with_attributes(t: Translator, cls: type, attributes: dict[str, Value]) -> Value:
    def fill(instance: Value) -> None:
        for name, value in attributes.items():
            put(t, instance, name, value)

    return make(t, cls, fill)


def _key(t: Translator, instance: Value, name: str) -> Hashable:
    """An attribute's key in the environment."""
    if not isinstance(instance.kind, Local) or instance.kind.site not in t.env:
        t.inference.store_as(instance.cls, Storage(t.inference.storage[instance.cls] + 1))
    return instance.kind.site, name


def _stored_kind(t: Translator, cls: type, name: str) -> Kind:
    return t.inference.items.get((cls, name), NEVER)


def _offset(t: Translator, cls: type, name: str | None) -> int:
    """In words. Without a name, that of the end."""
    names = _names(t, cls)
    before = names if name is None else names[: names.index(name)]
    return sum(len(_stored_kind(t, cls, each).layout) for each in before)


def _addresses(t: Translator, instance: Value, name: str) -> list[tuple[Operand, type]]:
    layout = _stored_kind(t, instance.cls, name).layout
    words = enumerate(layout, _offset(t, instance.cls, name))
    return [(instance.operand + 8 * word, type_) for word, type_ in words]


def kind_of(t: Translator, kind: Kind, name: str) -> Kind:
    """What an attribute of such instances holds, where it is set."""
    held = _stored_kind(t, kind.cls, name) if isinstance(kind, Stored) else None
    variants = kinds.variants_of(held or get(t, Value(kind), name).kind)
    present = tuple(variant for variant in variants if variant != ABSENT.kind)
    return present[0] if len(present) == 1 else kinds.Union(present)


def get(t: Translator, instance: Value, name: str) -> Value:
    kind = instance.kind
    if isinstance(kind, Unrolled):
        names = (key.value for key in kind.keys)
        return dict(zip(names, instance.items, strict=False)).get(name, ABSENT)
    if isinstance(kind, Local):
        t.effects.read([key := _key(t, instance, name)])
        return t.refresh(t.env.get(key, ABSENT))
    if name not in _names(t, instance.cls):
        return ABSENT
    t.effects.read([(instance.cls, name)])
    parts = tuple(t.load_word(*word) for word in _addresses(t, instance, name))
    return Value(_stored_kind(t, instance.cls, name), parts)


def put(t: Translator, instance: Value, name: str, value: Value) -> None:
    cls = instance.cls
    if name not in _names(t, cls):
        _names(t, cls).append(name)
        t.inference.changed = True
    if not isinstance(instance.kind, Stored):
        t.effects.write([key := _key(t, instance, name)])
        t.env[key] = value
        return
    t.effects.write([(cls, name)])
    t.inference.hold(frozenset([(cls, name)]), value.kind)
    parts = t.convert(value, _stored_kind(t, cls, name))
    words = _addresses(t, instance, name)[: 1 if value is ABSENT else None]  # that needs its tag
    for (address, _), operand in zip(words, parts, strict=False):
        t.store_word(address, operand)


def identical(t: Translator, a: Value, b: Value) -> Value:
    """For two of one class, of which one at least is the function's own."""
    if not (is_own(t, a) and is_own(t, b)):
        return kinds.FALSE
    if isinstance(a.kind, Stored):
        return kinds.boolean(t.eq(a.operand, b.operand))
    x, y = a.kind, b.kind
    if isinstance(x, Unrolled) and isinstance(y, Unrolled) and x.sites.isdisjoint(y.sites):
        return kinds.FALSE
    return const(_key(t, a, "") == _key(t, b, ""))
