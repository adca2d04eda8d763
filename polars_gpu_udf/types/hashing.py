"""One hash function, twice: for the keys of a table on the host, and for a probe in a kernel.

Keys that are equal in Python hash alike, so 1, 1.0 and True find each other. A class that can be
a key has both halves, as its `host_hash` and `__hash__` slots. They are not Python's own hash.
"""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.frontend import dispatch, registry
from polars_gpu_udf.frontend.kinds import Value, const, describe, is_known, known
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom, wrap
from polars_gpu_udf.types import integers

SPREAD = wrap(0x9E3779B97F4A7C15)  # a bucket is `hash * SPREAD >> 32 & mask`


def of_object(key: Any) -> int:
    found = registry.SLOTS.get((type(key), "host_hash"))
    if found is None and (inherited := registry.find(registry.SLOTS, type(key), "host_hash")):
        found = inherited.entry
    if key is not None and found is None:
        raise Unsupported(f"a captured table with a `{type(key).__name__}` as a key")
    return found.implementation(key) if found else 0


def of_value(t: Translator, key: Value) -> Atom:
    def of_variant(variant: Value) -> Value:
        if is_known(variant) and variant.cls is not float:
            return const(of_object(known(variant)))
        found = dispatch.find_slot(variant, "__hash__")
        if found is None or found.entry is None:
            raise Unsupported(f"{describe(variant)} as a key")
        return dispatch.call_slot(t, found, "__hash__", variant)  # type: ignore[no-any-return]

    return integers.word(t, t.cases(of_variant, key))
