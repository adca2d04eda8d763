"""Reading, searching and sorting lists, tuples and ranges."""

import bisect
import functools
import operator
from typing import Any

from polars_gpu_udf.frontend.library.registry import KERNEL as kernel
from polars_gpu_udf.frontend.library.registry import function, method

_stands_for = functools.partial(function, inlined=True)


def range_length(numbers: Any) -> Any:
    start, stop, step = numbers.start, numbers.stop, numbers.step
    return max(0, (stop - start + step + (-1 if step > 0 else 1)) // step)


def range_item(numbers: Any, index: Any) -> Any:
    return numbers.start + index * numbers.step


def range_contains(numbers: Any, item: Any) -> Any:
    start, stop, step = numbers.start, numbers.stop, numbers.step
    inside = start <= item < stop if step > 0 else stop < item <= start
    return bool(inside and (item - start) % step == 0)


def contains(iterable: Any, wanted: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if kernel.same_item(item, wanted):
            return True
    return False


def compare_sequences(relation: Any, a: Any, b: Any) -> Any:
    equality = relation is operator.eq or relation is operator.ne
    for x, y in zip(a, b):  # noqa: B905
        if not kernel.same_item(x, y):
            return relation is operator.ne if equality else relation(x, y)
    return relation(len(a), len(b))


def concatenated(cls: Any, *iterables: Any) -> Any:
    result = kernel.empty(cls)
    for iterable in iterables:
        for item in iterable:
            kernel.push(result, item)
    return result


def repeat_list(items: Any, times: Any) -> Any:
    return [item for _ in range(times if items else 0) for item in items]


def selected(cls: Any, sequence: Any, indices: Any) -> Any:
    if cls is not str:
        return concatenated(cls, (sequence[index] for index in indices))
    result = ""
    for index in indices:
        result += sequence[index]
    return result


@_stands_for(list)
def list_(iterable: Any = (), /) -> Any:
    return concatenated(list, iterable)


method(list, "copy", inlined=True)(list_)


@method([list, tuple], inlined=True)
def count(items: Any, wanted: Any, /) -> Any:
    return sum(1 for item in items if kernel.same_item(item, wanted))


@method([list, tuple], inlined=True)
def index(items: Any, wanted: Any, /) -> Any:
    for position, item in enumerate(items):
        if kernel.same_item(item, wanted):
            return position
    raise ValueError


def _merge_sort(rows: Any, precedes: Any) -> Any:
    total, width, spare = len(rows), 1, list(rows)
    while width < total:
        left = right = middle = end = 0
        for out in range(total):
            if out == end:
                left, middle, end = out, min(out + width, total), min(out + 2 * width, total)
                right = middle
            if left == middle or (right < end and precedes(rows[right], rows[left])):
                source, right = right, right + 1
            else:
                source, left = left, left + 1
            spare[out] = rows[source]
        rows, spare, width = spare, rows, 2 * width
    return rows


@_stands_for(sorted)
def sorted_(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    def precedes(a: Any, b: Any) -> Any:
        return kernel.precedes(b, a) if reverse else kernel.precedes(a, b)

    if key is None:
        return _merge_sort(list(kernel.in_any_order(iterable)), precedes)
    rows = [(key(item), item) for item in list(iterable)]
    return [item for _, item in _merge_sort(rows, lambda a, b: precedes(a[0], b[0]))]


def _bisect(goes_left: Any, items: Any, low: Any, high: Any, key: Any) -> Any:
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
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(lambda item: x < item, a, lo, hi, key)


@_stands_for(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(lambda item: not item < x, a, lo, hi, key)
