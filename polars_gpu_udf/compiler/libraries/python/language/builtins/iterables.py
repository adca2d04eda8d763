"""The built-in functions that reduce an iterable, or make an iterator."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.accepted import Integer
from polars_gpu_udf.compiler.interface.registration import faithful, function, operation
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.types.collections import containers, iterators, loops
from polars_gpu_udf.compiler.types.collections.containers import ITEMS, KEYS, VALUES
from polars_gpu_udf.compiler.types.collections.iterators import next_in_tuple
from polars_gpu_udf.compiler.types.collections.set_order import for_extreme
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const
from polars_gpu_udf.compiler.values.objects import Body

_COMPENSATED = sys.version_info >= (3, 12)  # `sum` of floats keeps a running error
_COMPENSATES_INTEGERS = sys.version_info >= (3, 14)
_NOTHING = object()
_stands_for = functools.partial(function, inlined=True)


def _corrected(total: Any, error: Any) -> Any:
    if _COMPENSATED and kernel.is_exactly(total, float) and error and math.isfinite(error):
        return total + error
    return total


@_stands_for(sum)
@faithful
def sum_(iterable: Any, /, start: Any = 0) -> Any:
    if isinstance(start, (str, bytes, bytearray)):
        raise TypeError
    total, error = start, 0.0
    for item in kernel.in_followed_order(iterable):
        if isinstance(iterable, (set, frozenset)):
            kernel.adds_in_order(iterable, total, item)
        if _COMPENSATES_INTEGERS and kernel.is_exactly(total, float) and isinstance(item, int):
            item = float(item)
        if _COMPENSATED and kernel.is_exactly(total, float) and kernel.is_exactly(item, float):
            new = total + item
            error += (total - new) + item if abs(total) >= abs(item) else (item - new) + total
            total = new
        else:
            if _COMPENSATED and not isinstance(item, int):  # a NumPy scalar ends the compensation
                total, error = _corrected(total, error), 0.0
            total = total + item
    return _corrected(total, error)


@_stands_for(any)
@faithful
def any_(iterable: Any, /) -> bool:
    for item in kernel.in_any_order(iterable):  # noqa: SIM110
        if item:
            return True
    return False


@_stands_for(all)
@faithful
def all_(iterable: Any, /) -> bool:
    for item in kernel.in_any_order(iterable):  # noqa: SIM110
        if not item:
            return False
    return True


@operation(splits=False)
def comparison_of(t: Translator, key: Value, /) -> Value:
    """In a tuple, the function that `cmp_to_key` made a key of. For another key it is empty."""
    return kinds.pack(*filter(None, [dispatch.ask(t, key, hooks.comparison)]))


@faithful
def _extreme(beats: Any, args: Any, key: Any, default: Any) -> Any:
    if not args or (len(args) > 1 and default is not _NOTHING):
        raise TypeError
    if key is None and len(args) > 1:
        best = args[0]
        for item in args[1:]:
            best = kernel.either(beats(item, best), item, best)
        return best
    items = args[0] if len(args) == 1 else args
    found: Any = None  # the best key, then its item if that is something else
    compare = comparison_of(key)
    for item in for_extreme(items) if key is None else items:
        entry = (item,) if key is None or compare else (key(item), item)
        if found is None or (
            beats(compare[0](item, found[0]), 0) if compare else beats(entry[0], found[0])
        ):
            found = entry
    if found is not None:
        return found[-1]
    if default is _NOTHING:
        raise ValueError
    return default


@_stands_for(min)
def min_(*args: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(operator.lt, args, key, default)


@_stands_for(max)
def max_(*args: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(operator.gt, args, key, default)


def _least(items: Any, /, key: Any = None, **others: Any) -> Any:
    """A single item would be the iterable."""
    return kernel.give_up() if len(items) < 2 or others else min(items, key=key)


def _greatest(items: Any, /, key: Any = None, **others: Any) -> Any:
    return kernel.give_up() if len(items) < 2 or others else max(items, key=key)


hooks.with_any_number.update({min: _least, max: _greatest})


@_stands_for(enumerate)
def enumerate_(iterable: Any, start: Integer = 0) -> Iterator[Any]:
    for item in iterable:
        yield start, item
        start += 1


def _zipped(iterable: Any, others: Any, strict: Any) -> Iterator[Any]:
    others = kernel.indexables(others)
    index = 0
    for item in iterable:
        for other in others:
            if index >= len(other):
                if strict:
                    raise ValueError
                return
        yield (item, *(other[index] for other in others))
        index += 1
    if strict and any(len(other) > index for other in others):
        raise ValueError


def _zipped_in_turn(iterators: Any, strict: Any) -> Iterator[Any]:
    while True:
        row: Any = ()
        for iterator in iterators:
            taken = next_in_tuple(iterator)
            if taken is None:
                if strict and (row or any(True for other in iterators[1:] for _ in other)):
                    raise ValueError
                return
            row += taken
        yield row


@_stands_for(zip)
def zip_(leading: Any, /, *others: Any, strict: Any = False) -> Iterator[Any]:
    if kernel.any_resumable(others):
        return _zipped_in_turn(tuple(iter(each) for each in (leading, *others)), strict)
    return _zipped(leading, kernel.started(others), strict)


@operation()
def places_in(t: Translator, row: Value, /) -> Value:
    """The indices to try. For a tuple, whose items may differ in kind, they are constants."""
    if isinstance(row.kind, kinds.Unrolled) and row.cls is tuple:
        return const(tuple(range(len(row.items))))
    return dispatch.invoke(t, range, const(kinds.SIZE.high))


def _columns_of(rows: Any) -> Iterator[Any]:
    for place in (places := places_in(rows[0])):
        for row in rows:
            if len(row) <= place:
                if isinstance(places, tuple):
                    kernel.give_up()
                return
        yield tuple(row[place] for row in rows)


@hooks.from_items.register(zip)
def _transposed(rows: Any) -> Iterator[Any]:
    if not rows:  # so that the number of columns can be a constant
        kernel.give_up()
    for row in rows:
        kernel.reversible(row)
    return _columns_of(rows)


@_stands_for(map)
def map_(transform: Any, iterable: Any, /, *others: Any) -> Iterator[Any]:
    return (transform(*args) for args in zip(iterable, *others))  # noqa: B905


@_stands_for(filter)
@faithful
def filter_(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if item if test is None else test(item):
            yield item


def _backwards(iterable: Any, size: Any) -> Iterator[Any]:
    for index in range(size - 1, -1, -1):
        if index >= len(iterable):
            return
        yield iterable[index]


def _from_the_end(sequence: Any) -> Iterator[Any]:
    return _backwards(sequence, len(kernel.reversible(sequence)))


def _is_keyed(value: Value) -> bool:
    return containers.builtin_class(value) in (dict, KEYS, VALUES, ITEMS)


@function(reversed, splits=False)
def reversed_(t: Translator, sequence: Value, /) -> Value:
    if len(sequence.variants) == 1 and (
        own := dispatch.own_special(sequence.actual, "__reversed__")
    ):
        return own(t, sequence)
    if not any(map(_is_keyed, sequence.variants)):
        return dispatch.invoke(t, _from_the_end, sequence)
    keyed = t.cases(lambda v: v if _is_keyed(v) else wrong_type(t, v, "a dict"), sequence)

    def run(body: Body) -> None:
        def over(each: Value) -> Value:
            loops.for_each_backwards(t, each, body)
            return kinds.NONE

        t.cases(over, keyed)

    return iterators.make(t, run, keyed, started=keyed)


@_stands_for(next)
def next_(iterator: Any, default: Any = _NOTHING, /) -> Any:
    for item in kernel.iterator(iterator):
        return item
    if default is _NOTHING:
        raise StopIteration
    return default
