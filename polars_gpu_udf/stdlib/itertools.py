"""`itertools`. Those that check their arguments do so before the first item."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import function

_stands_for = functools.partial(function, inlined=True, folds=False)


@_stands_for(itertools.pairwise)
def pairwise(iterable: Any, /) -> Iterator[Any]:
    last: Any = None
    for item in iterable:
        if last is not None:
            yield last[0], item
        last = (item,)


@_stands_for(itertools.chain.from_iterable)
def from_iterable(iterable: Any, /) -> Iterator[Any]:
    for items in iterable:
        for item in items:  # noqa: UP028
            yield item


@_stands_for(itertools.chain)
def chain(*iterables: Any) -> Iterator[Any]:
    return from_iterable(iterables)


@_stands_for(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    last: Any = None
    if initial is not None:
        last = (initial,)
        yield initial
    for item in iterable:
        if last is not None:
            item = last[0] + item if func is None else func(last[0], item)
        last = (item,)
        yield item


@_stands_for(itertools.starmap)
def starmap(transform: Any, iterable: Any, /) -> Iterator[Any]:
    for args in iterable:
        yield transform(*args)


@_stands_for(itertools.takewhile)
def takewhile(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not test(item):
            return
        yield item


@_stands_for(itertools.dropwhile)
def dropwhile(test: Any, iterable: Any, /) -> Iterator[Any]:
    started = False
    for item in iterable:
        if started or not test(item):
            started = True
            yield item


def _sliced(iterable: Any, start: Any, stop: Any, step: Any) -> Iterator[Any]:
    """Like Python, it takes every item up to `start` and up to `stop`, and not one more."""
    end = -1 if stop is None else max(start, stop)
    if end != 0:
        for index, item in enumerate(iterable):
            if index >= start and (index - start) % step == 0:
                yield item
            if index + 1 == end:
                return


def _bound(number: Any, default: Any, least: Any) -> Any:
    if number is None:
        return default
    if not isinstance(number, int):
        kernel.refuse("`islice` with bounds that are not integers")
    if number < least:
        raise ValueError
    return kernel.whole(number)


@_stands_for(itertools.islice)
def islice(iterable: Any, first: Any, /, *others: Any) -> Iterator[Any]:
    if len(others) > 2:
        raise TypeError
    start, stop, step = (first, *others, None)[:3] if others else (None, first, None)
    start, stop, step = _bound(start, 0, 0), _bound(stop, None, 0), _bound(step, 1, 1)
    if iterable is None:
        raise TypeError
    return _sliced(iterable, start, stop, step)


def _zipped(iterables: Any, fillvalue: Any) -> Iterator[Any]:
    iterables = kernel.indexables(iterables)
    sizes = tuple(len(items) for items in iterables)
    for index in range(max(0, 0, *sizes)):
        row = tuple(items[index] if index < len(items) else fillvalue for items in iterables)
        yield row
        if sizes != tuple(len(items) for items in iterables):
            kernel.give_up()


@_stands_for(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    return _zipped(kernel.started(iterables), fillvalue)


@_stands_for(itertools.groupby)
def groupby(iterable: Any, key: Any = None) -> Iterator[Any]:
    (pairs,) = kernel.indexables((((x if key is None else key(x), x) for x in iterable),))
    start = 0
    while start < len(pairs):
        end = start + 1
        while end < len(pairs) and kernel.same_item(pairs[start][0], pairs[end][0]):
            end += 1
        yield pairs[start][0], (pairs[index][1] for index in range(start, end))
        start = end


def _product(pools: Any) -> Iterator[Any]:
    if not pools:
        yield ()
        return
    for head in pools[0]:
        for rest in _product(pools[1:]):
            yield (head, *rest)


@_stands_for(itertools.product)
def product(*iterables: Any) -> Iterator[Any]:
    return _product(tuple(list(iterable) for iterable in iterables))


def _combinations(pool: Any, start: Any, count: Any) -> Iterator[Any]:
    if count == 0:
        yield ()
        return
    for index in range(start, len(pool)):
        for rest in _combinations(pool, index + 1, count - 1):
            yield (pool[index], *rest)


@_stands_for(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Iterator[Any]:
    if not 0 <= kernel.constant(r) <= 8:
        kernel.refuse("`combinations` of this length")
    return _combinations(list(iterable), 0, r)
