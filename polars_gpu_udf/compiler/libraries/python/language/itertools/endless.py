"""Iterators without an end. `zip` indexes all but its first iterable, so these can be indexed."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation, special_method
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.types.collections import iterators
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

_stands_for = functools.partial(function, inlined=True, folds=False)


class _Endless:
    """What a function gives for each index, up to a length that no row reaches."""


special_method(_Endless, "__getitem__")(
    lambda t, view, index: dispatch.invoke(t, view.items[0], index)
)
special_method(_Endless, "__len__")(
    lambda t, view: kinds.size(t.select(logic.truth(t, view.items[1]), kinds.SIZE.high, 0))
)


@operation(splits=False)
def indexed_by(t: Translator, iterator: Value, item_at: Value, has_items: Value, /) -> Value:
    sequence = kinds.unrolled(_Endless, [item_at, has_items])
    once = const(dataclasses.replace(kinds.known(iterator), sequence=sequence))
    return iterators.resumable_on_demand(t, once, once)


def _nth(start: Any, step: Any, index: Any) -> Any:
    if isinstance(start, float) or isinstance(step, float):
        kernel.refuse("a `count` of floats that is used twice, or not first in `zip`,")
    return start + step * index


def _counted(number: Any, step: Any) -> Iterator[Any]:
    while True:
        yield number
        number += step


@_stands_for(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Any:
    if not (isinstance(start, (int, float)) and isinstance(step, (int, float))):
        kernel.refuse("`count` with anything but numbers")
    if isinstance(start, bool) or isinstance(step, bool):
        kernel.refuse("`count` with a Boolean")
    return indexed_by(_counted(start, step), lambda index: _nth(start, step, index), True)


def _cycled(items: Any) -> Iterator[Any]:
    while items:
        for item in items:  # noqa: UP028
            yield item


@_stands_for(itertools.cycle)
def cycle(iterable: Any, /) -> Any:
    (items,) = kernel.indexables((iter(iterable),))
    return indexed_by(_cycled(items), lambda index: items[index % len(items)], bool(items))


def _repeated(item: Any, times: Any) -> Iterator[Any]:
    for _ in range(times):
        yield item


@_stands_for(itertools.repeat)
def repeat(object: Any, *times: Any) -> Any:
    if len(times) > 1:
        raise TypeError
    if times:
        return _repeated(object, kernel.as_index(times[0]))
    return indexed_by(_cycled((object,)), lambda index: object, True)
