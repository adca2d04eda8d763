"""Lists and dicts among the arguments of a frame's methods, whose lengths must be known."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import iteration
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import containers, named, records
from polars_gpu_udf.compiler.types.vectors import values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Heap, Unrolled, Value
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
        t.want_names()
        return iteration.unroll(t, collection)
    variants = kinds.variants_of(t.inference.item_of(collection.kind))
    if any(variant.cls is str for variant in variants):
        t.want_names()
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


def name_in(t: Translator, value: Value) -> str:
    if not kinds.is_known(value):
        t.want_names()
    name = kinds.known(value, "a column's name")
    if type(name) is not str:
        raise Unsupported(f"{name!r} as a column's name")
    return name


def plain_names(t: Translator, given: Iterable[Value]) -> list[str]:
    """Where Polars would take a pattern too."""
    names = [name_in(t, each) for each in given]
    if any(name == "*" or name.startswith("^") for name in names):
        raise Unsupported("a pattern of column names here")
    return names


def entries_of(t: Translator, mapping: Value) -> dict[str, Value]:
    if containers.builtin_class(mapping) is not dict:
        values.refuse(t, mapping, "a dict")
    return named.entries_of(t, mapping)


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
