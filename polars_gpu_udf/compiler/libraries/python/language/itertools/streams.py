"""Iterators that pass over their input once."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.accepted import Index
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.types.collections.iterators import next_in_tuple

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


hooks.from_items.register(itertools.chain)(from_iterable)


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
    return kernel.as_index(number)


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


def _zipped_in_turn(iterators: Any, fillvalue: Any) -> Iterator[Any]:
    while True:
        row = tuple(next_in_tuple(iterator) for iterator in iterators)
        if all(taken is None for taken in row):
            return
        yield tuple(fillvalue if taken is None else taken[0] for taken in row)


@_stands_for(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    if kernel.any_resumable(iterables):
        return _zipped_in_turn(tuple(iter(each) for each in iterables), fillvalue)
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


@_stands_for(itertools.filterfalse)
def filterfalse(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not (item if test is None else test(item)):
            yield item


@_stands_for(itertools.compress)
def compress(data: Any, selectors: Any) -> Iterator[Any]:
    return (item for item, wanted in zip(data, selectors) if wanted)  # noqa: B905


@_stands_for(itertools.tee)
def tee(iterable: Any, n: Any = 2, /) -> Any:
    if not 1 <= kernel.constant(n) <= 4:
        kernel.refuse("`tee` into this many")
    (items,) = kernel.indexables((iter(iterable),))
    return tuple(iter(items) for _ in (0, 1, 2, 3)[:n])


def _batches(iterable: Any, size: Any, strict: Any) -> Iterator[Any]:
    batch = []
    for item in iterable:
        batch.append(item)
        if len(batch) == size:
            yield tuple(batch)
            batch.clear()
    if batch and strict:
        kernel.give_up()
    if batch:
        yield tuple(batch)


def batched(iterable: Any, n: Index, *, strict: Any = False) -> Iterator[Any]:
    if n < 1:
        raise ValueError
    return _batches(iterable, n, strict)


if hasattr(itertools, "batched"):  # from Python 3.12
    _stands_for(itertools.batched)(batched)
