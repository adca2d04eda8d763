"""`bisect`."""

from __future__ import annotations

import bisect
import functools
from typing import Any

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import Index, OptionalIndex
from polars_gpu_udf.compiler.interface.registration import function

_stands_for = functools.partial(function, inlined=True)


def _bisect(goes_left: Any, items: Any, low: Any, high: Any, key: Any) -> Any:
    if isinstance(items, dict):  # it can be indexed, but is no sequence
        kernel.give_up()
    if low < 0 or (high is not None and high < 0):
        kernel.give_up()
    high = len(items) if high is None else high
    while low < high:
        middle = (low + high) // 2
        if goes_left(items[middle] if key is None else key(items[middle])):
            high = middle
        else:
            low = middle + 1
    return low


@_stands_for(bisect.bisect_right)
def bisect_right(
    a: Any, x: Any, lo: Index = 0, hi: OptionalIndex = None, *, key: Any = None
) -> Any:
    return _bisect(lambda item: x < item, a, lo, hi, key)


@_stands_for(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Index = 0, hi: OptionalIndex = None, *, key: Any = None) -> Any:
    return _bisect(lambda item: not item < x, a, lo, hi, key)


@_stands_for(bisect.insort_right)
def insort_right(
    a: Any, x: Any, lo: Index = 0, hi: OptionalIndex = None, *, key: Any = None
) -> None:
    a.insert(bisect_right(a, x if key is None else key(x), lo, hi, key=key), x)


@_stands_for(bisect.insort_left)
def insort_left(
    a: Any, x: Any, lo: Index = 0, hi: OptionalIndex = None, *, key: Any = None
) -> None:
    a.insert(bisect_left(a, x if key is None else key(x), lo, hi, key=key), x)
