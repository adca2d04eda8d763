"""`collections`: where its dicts differ from a plain one. Named tuples are with the tuples."""

from __future__ import annotations

import collections
import functools
from collections import Counter
from typing import Any

from polars_gpu_udf.frontend import registry
from polars_gpu_udf.frontend.kinds import Value, const
from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import function, method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.types import dicts

_of_counters = functools.partial(method, Counter, inlined=True)


@_of_counters()
def update(counts: Any, iterable: Any = None, /) -> None:
    if iterable is None:
        return
    if not kernel.is_mapping(iterable):
        for item in iterable:
            kernel.note_field(counts, None, None)
            index = kernel.place_of(counts, (item, 0))
            kernel.put_value(counts, index, kernel.entry_at(counts, index)[1] + 1)
    elif counts:
        for item, count in iterable.items():
            counts[item] = count + counts.get(item, 0)
    else:
        dict.update(counts, iterable)


@_of_counters("copy")
@function(Counter, inlined=True, folds=False)
def counter(iterable: Any = None, /) -> Any:
    counts = kernel.empty(Counter)
    update(counts, iterable)
    return counts


@function()
def is_one(t: Translator, count: Value, /) -> Value:
    return const(count.is_(const(1)))


@_of_counters()
def most_common(counts: Any, /, n: Any = None) -> Any:
    if kernel.is_one(n):
        return [max(counts.items(), key=lambda pair: pair[1])] if counts else []
    ranked = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(kernel.whole(n), 0)]


@_of_counters()
def total(counts: Any, /) -> Any:
    return sum(counts.values())


@_of_counters("__delitem__")
def delete(counts: Any, item: Any, /) -> None:
    counts.pop(item, None)


slot(Counter, "__missing__")(lambda t, counts, key: const(0))
slot(collections.OrderedDict, "snapshot")(lambda value: list(collections.OrderedDict.items(value)))
registry.comparisons([Counter, collections.OrderedDict])(dicts.compare)

registry.reads_like(Counter, dict, apart_from=vars(Counter))
registry.reads_like(collections.defaultdict, dict, apart_from=vars(collections.defaultdict))
_IN_ORDER = {"keys", "values", "items", "__iter__"}
registry.reads_like(
    collections.OrderedDict, dict, apart_from=set(vars(collections.OrderedDict)) - _IN_ORDER
)
