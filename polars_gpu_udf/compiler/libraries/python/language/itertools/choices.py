"""Products, combinations and permutations."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.accepted import OptionalInt
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

_stands_for = functools.partial(function, inlined=True, folds=False)


def _product(pools: Any) -> Iterator[Any]:
    if not pools:
        yield ()
        return
    for head in pools[0]:
        for rest in _product(pools[1:]):
            yield (head, *rest)


@_stands_for(itertools.product)
def product(*iterables: Any, repeat: Any = 1) -> Iterator[Any]:
    if not 0 <= kernel.constant(repeat) <= 8:
        kernel.refuse("`product` with this `repeat`")
    pools = tuple(list(iterable) for iterable in (iterables if repeat else ()))
    return _product(tuple(pool for _ in ((0,) * 8)[:repeat] for pool in pools))


def _combinations(pool: Any, start: Any, count: Any, step: Any) -> Iterator[Any]:
    if count == 0:
        yield ()
        return
    for index in range(start, len(pool)):
        for rest in _combinations(pool, index + step, count - 1, step):
            yield (pool[index], *rest)


@_stands_for(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Iterator[Any]:
    if not 0 <= kernel.constant(r) <= 8:
        kernel.refuse("`combinations` of this length")
    return _combinations(list(iterable), 0, r, 1)


@_stands_for(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: Any) -> Iterator[Any]:
    if not 0 <= kernel.constant(r) <= 8:
        kernel.refuse("`combinations_with_replacement` of this length")
    return _combinations(list(iterable), 0, r, 0)


def _arrangements(pool: Any, count: Any) -> Iterator[Any]:
    """The positions go through their orders as words do in a dictionary."""
    order, size = list(range(len(pool))), len(pool)
    while count <= size:
        yield tuple(pool[order[place]] for place in range(count))
        _turn_around(order, count)  # the last order that begins so
        pivot = size - 2
        while pivot >= 0 and order[pivot] > order[pivot + 1]:
            pivot -= 1
        if pivot < 0:
            return
        larger = size - 1
        while order[larger] < order[pivot]:
            larger -= 1
        order[pivot], order[larger] = order[larger], order[pivot]
        _turn_around(order, pivot + 1)


def _turn_around(items: Any, start: Any) -> None:
    for step in range((len(items) - start) // 2):
        items[start + step], items[~step] = items[~step], items[start + step]


def _choices(pool: Any, taken: Any, count: Any) -> Iterator[Any]:
    if count == 0:
        yield ()
        return
    for index in range(len(pool)):
        if index not in taken:
            for rest in _choices(pool, (*taken, index), count - 1):
                yield (pool[index], *rest)


@_stands_for(itertools.permutations)
def permutations(iterable: Any, r: OptionalInt = None) -> Iterator[Any]:
    pool = list(iterable)
    if r is not None and r < 0:
        raise ValueError
    if is_few(r):
        return _choices(pool, (), r)
    return _arrangements(pool, len(pool) if r is None else r)


@operation()
def is_few(t: Translator, count: Value, /) -> Value:
    """Whether it is a constant for which nested loops give tuples that stay in variables."""
    return const(count.cls is int and kinds.is_known(count) and 0 <= kinds.known(count) <= 4)
