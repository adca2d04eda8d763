"""Lists and dicts among the arguments of a frame's methods, whose lengths must be known."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import containers, keys, records
from polars_gpu_udf.compiler.types.vectors import values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Heap, Unrolled, Value, const
from polars_gpu_udf.compiler.values.objects import Generator


def is_collection(value: Value) -> bool:
    return value.cls in (list, tuple, containers.KEYS, containers.VALUES) or bool(
        static(value, Generator)
    )


def items_of(t: Translator, collection: Value) -> list[Value]:
    """Those of a list that was filled in a loop too, if each is of a kind of its own."""
    if (items := iteration.try_unroll(t, collection)) is not None:
        return items
    t.want_constants()
    if not isinstance(collection.kind, Heap) or collection.cls is not list:
        return iteration.unroll(t, collection)
    variants = kinds.variants_of(t.inference.item_of(collection.kind))
    if any(variant.cls is str for variant in variants):
        raise Unsupported("a list of names that are not constants", Reason.NOT_CONSTANT)
    # Kinds are numbered as they are first met, which is likely to be the order of the items.
    t.give_up_if(t.ne(containers.length(t, collection), len(variants)))
    items = [containers.item_at(t, collection, index) for index in range(len(variants))]
    for item, variant in zip(items, variants, strict=True):
        t.give_up_if(len(variants) > 1 and t.not_(t.is_variant(item, variant)))
    return [item.variants[index] for index, item in enumerate(items)]


def flattened(t: Translator, args: Sequence[Value]) -> list[Value]:
    """Polars takes its inputs either one by one, or in one collection."""
    return items_of(t, args[0]) if len(args) == 1 and is_collection(args[0]) else list(args)


def name_in(value: Value) -> str:
    name = kinds.known(value, "a column's name")
    if type(name) is not str:
        raise Unsupported(f"{name!r} as a column's name")
    return name


def plain_names(given: Iterable[Value]) -> list[str]:
    """Where Polars would take a pattern too."""
    names = list(map(name_in, given))
    if any(name == "*" or name.startswith("^") for name in names):
        raise Unsupported("a pattern of column names here")
    return names


def field_names(t: Translator, kind: kinds.Kind) -> list[str]:
    """The keys that such dicts may have, in the order in which they were first set."""
    found: Iterable[Any] | None = None
    if isinstance(kind, Unrolled):
        found = [key.value for key in kind.keys]
    elif isinstance(kind, Heap) and kind.sites:
        containers.build(t, kind.sites)
        found = t.inference.fields(kind.sites)
        t.give_up_if(found is None and t.inference.changed)  # the next pass may know
    if found is None or not all(type(name) is str for name in found):
        t.want_constants()
        raise Unsupported("a dict whose keys are not constant strings", Reason.NOT_CONSTANT)
    return list(found)


def entries_of(t: Translator, mapping: Value) -> dict[str, Value]:
    """A row is given up unless its dict has all of the keys that it may have, in their order."""
    if containers.builtin_class(mapping) is not dict:
        values.refuse(t, mapping, "a dict")
    if isinstance(mapping.kind, Captured):
        mapping = containers.as_unrolled(t, mapping)
    if (record := records.unrolled(t, mapping)) and isinstance(record.kind, Unrolled):
        mapping = record
    names = field_names(t, mapping.kind)
    if isinstance(mapping.kind, Unrolled):
        return dict(zip(names, mapping.items, strict=True))
    for index, name in enumerate(names):
        t.give_up_if(t.ne(keys.position(t, mapping, const(name)), index))
    return {name: dispatch.method(t, mapping, "get", const(name)) for name in names}


def flags(t: Translator, given: Value, name: str, count: int) -> list[bool]:
    """An option that is one Boolean for all of some columns, or one for each."""
    each = items_of(t, given) if is_collection(given) else [given] * count
    if len(each) != count:
        t.give_up()
    return [values.option(flag, name) for flag in each]


def as_record(t: Translator, mapping: Value) -> Value:
    """A dict with constant keys of any class, and its values as they are now."""
    if isinstance(mapping.kind, Captured) and containers.is_small_and_captured(t, mapping):
        mapping = containers.as_unrolled(t, mapping)
    if (record := records.unrolled(t, mapping)) and isinstance(record.kind, Unrolled):
        mapping = record
    if not isinstance(mapping.kind, Unrolled):
        raise Unsupported("a dict in an expression, unless it is small and has constant keys,")
    return mapping
