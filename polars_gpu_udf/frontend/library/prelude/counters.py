"""Where a `collections.Counter` differs from a dict."""

import functools
from collections import Counter
from typing import Any

from polars_gpu_udf.frontend.library.registry import KERNEL as kernel
from polars_gpu_udf.frontend.library.registry import function, method

_of_counters = functools.partial(method, Counter, inlined=True)


@_of_counters()
def update(counts: Any, iterable: Any = None, /) -> None:
    if iterable is None:
        return
    if not kernel.is_mapping(iterable):
        for item in iterable:
            counts[item] = counts.get(item, 0) + 1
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


@_of_counters()
def most_common(counts: Any, /, n: Any = None) -> Any:
    ranked = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(kernel.whole(n), 0)]


@_of_counters()
def total(counts: Any, /) -> Any:
    return sum(counts.values())


@_of_counters("__delitem__")
def delete(counts: Any, item: Any, /) -> None:
    counts.pop(item, None)
