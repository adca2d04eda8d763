"""The methods that change one of the function's own lists."""

from typing import Any

from polars_gpu_udf.frontend.library.registry import KERNEL as kernel
from polars_gpu_udf.frontend.library.registry import method

_of_lists = method(list, inlined=True)


@_of_lists
def extend(items: Any, iterable: Any, /) -> None:
    for item in list(iterable) if isinstance(iterable, list) else iterable:  # it may be `items`
        items.append(item)


@_of_lists
def pop(items: Any, index: Any = -1, /) -> Any:
    item, last = items[index], len(items) - 1
    for position in range(index + last + 1 if index < 0 else index, last):
        items[position] = items[position + 1]
    kernel.truncate(items, last)
    return item


@method(list, "__delitem__", inlined=True)
def delete(items: Any, index: Any, /) -> None:
    pop(items, index)


@_of_lists
def insert(items: Any, index: Any, item: Any, /) -> None:
    size = len(items)
    index = max(index + size, 0) if index < 0 else min(index, size)
    items.append(item)
    for position in range(size, index, -1):
        items[position] = items[position - 1]
    items[index] = item


@_of_lists
def remove(items: Any, item: Any, /) -> None:
    items.pop(items.index(item))


@method([list, set, dict], inlined=True)
def clear(container: Any, /) -> None:
    kernel.truncate(container, 0)


@_of_lists
def reverse(items: Any, /) -> None:
    for index in range(len(items) // 2):
        items[index], items[~index] = items[~index], items[index]


@_of_lists
def sort(items: Any, /, *, key: Any = None, reverse: Any = False) -> None:
    rows = list(items)
    items.clear()  # as a key function would find it
    try:
        rows = sorted(rows, key=key, reverse=reverse)
        if items:
            kernel.give_up()
    finally:
        for item in rows:
            items.append(item)
