"""A dict whose keys are constant strings, even if it was filled in steps, as its entries."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import containers, keys, records
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Heap, Unrolled, Value, const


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
        t.want_names()
        raise Unsupported("a dict whose keys are not constant strings", Reason.NOT_CONSTANT)
    return list(found)


def entries_of(t: Translator, mapping: Value) -> dict[str, Value]:
    """A row is given up unless its dict has all of the keys that it may have, in their order."""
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
