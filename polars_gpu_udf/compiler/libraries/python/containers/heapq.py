"""`heapq`. Items move exactly as in CPython, since the list's order shows."""

from __future__ import annotations

import functools
import heapq
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function

_stands_for = functools.partial(function, inlined=True, folds=False)


def _checked(heap: Any) -> Any:
    if not kernel.is_exactly(heap, list):
        kernel.refuse("a heap that is not a list")
    return kernel.changing(heap)


def _rise(heap: Any, root: Any, index: Any) -> None:
    item = heap[index]
    while index > root and item < (parent := heap[(index - 1) >> 1]):
        above = (index - 1) >> 1
        heap[above], heap[index], index = item, parent, above


def _settle(heap: Any, root: Any) -> None:
    """Sink an item all the way along the smaller children, and let it rise from there."""
    index, size = root, len(heap)
    while (child := 2 * index + 1) < size:
        if child + 1 < size and not heap[child] < heap[child + 1]:
            child += 1
        heap[index], heap[child] = heap[child], heap[index]
        index = child
    _rise(heap, root, index)


@_stands_for(heapq.heappush)
def heappush(heap: Any, item: Any, /) -> None:
    _checked(heap).append(item)
    _rise(heap, 0, len(heap) - 1)


@_stands_for(heapq.heapreplace)
def heapreplace(heap: Any, item: Any, /) -> Any:
    least, heap[0] = _checked(heap)[0], item
    _settle(heap, 0)
    return least


@_stands_for(heapq.heappop)
def heappop(heap: Any, /) -> Any:
    last = _checked(heap).pop()
    return heapreplace(heap, last) if heap else last


@_stands_for(heapq.heappushpop)
def heappushpop(heap: Any, item: Any, /) -> Any:
    return heapreplace(heap, item) if _checked(heap) and heap[0] < item else item


@_stands_for(heapq.heapify)
def heapify(heap: Any, /) -> None:
    for root in range(len(_checked(heap)) // 2 - 1, -1, -1):
        _settle(heap, root)


def _first(count: Any, iterable: Any, key: Any, reverse: Any) -> Any:
    if isinstance(count, float):  # Python takes 1.0
        kernel.give_up()
    (iterable,), count = kernel.started((iterable,)), kernel.whole(count)
    if count <= 0:
        return []
    if key is not None and kernel.is_iterator(iterable):  # each key comes before the next item
        rows = [(key(item), item) for item in iterable]
        return [item for _, item in sorted(rows, key=lambda row: row[0], reverse=reverse)[:count]]
    return sorted(iterable, key=key, reverse=reverse)[:count]


@_stands_for(heapq.nsmallest)
def nsmallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return _first(n, iterable, key, False)


@_stands_for(heapq.nlargest)
def nlargest(n: Any, iterable: Any, key: Any = None) -> Any:
    return _first(n, iterable, key, True)


@_stands_for(heapq.merge)
def merge(*iterables: Any, key: Any = None, reverse: Any = False) -> Iterator[Any]:
    """For inputs that are in order, it is the same as a stable sort."""
    rows = []
    for run in kernel.indexables(
        tuple(((x if key is None else key(x), x) for x in iterable) for iterable in iterables)
    ):
        for index, row in enumerate(run):
            if index and _is_before(row[0], run[index - 1][0], reverse):
                kernel.give_up()
            rows.append(row)
    for _, item in sorted(rows, key=lambda row: row[0], reverse=reverse):
        yield item


def _is_before(a: Any, b: Any, reverse: Any) -> Any:
    return kernel.precedes(b, a) if reverse else kernel.precedes(a, b)
