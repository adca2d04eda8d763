"""The built-in functions that work on any type, by its protocols."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.frontend import (
    attributes,
    conversions,
    dispatch,
    exceptions,
    iteration,
    kinds,
    logic,
    matching,
    operators,
    registry,
)
from polars_gpu_udf.frontend.kinds import NONE, Value, const, is_known, known
from polars_gpu_udf.frontend.objects import Function, Generator, Method, Partial
from polars_gpu_udf.frontend.registry import KERNEL as kernel
from polars_gpu_udf.frontend.registry import faithful, function, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

function(bool, splits=False)(logic.truth_value)
function(repr)(conversions.to_repr)
function(format, splits=False)(conversions.format_value)
function(abs)(lambda t, value, /: operators.unary(t, abs, value))


@function(str)
def str_(t: Translator, /, *args: Value, **options: Value) -> Value:
    if len(args) < 2 and not options:
        return conversions.to_str(t, *args)
    if not args or args[0].cls is not bytes:
        raise Unsupported("calling `str` with these arguments")
    return dispatch.apply(t, const(Method("decode")), args, options)


@function(len)
def len_(t: Translator, value: Value, /) -> Value:
    atom = logic.length(t, value)
    return kinds.integer(atom, 0) if value.cls is range else kinds.size(atom)


@function(type, folds=False)
def type_(t: Translator, value: Value, /) -> Value:
    if value.cls is Generator:
        raise Unsupported("asking for the type of an iterator")
    return const(matching.class_of(value))


@function(isinstance, splits=False, folds=False)
def isinstance_(t: Translator, value: Value, wanted: Value, /) -> Value:
    classes = exceptions.classes_in(t, wanted, unions=True)
    if not all(isinstance(cls, type) for cls in classes):
        raise Unsupported("`isinstance` with something other than classes")
    return logic.test_variants(
        t, value, lambda variant: any(matching.is_instance(t, variant, cls) for cls in classes)
    )


@function(callable, folds=False)
def callable_(t: Translator, value: Value, /) -> Value:
    if issubclass(value.cls, Function | Partial):
        return kinds.TRUE
    return const(registry.defines(matching.class_of(value), "__call__"))


@function(slice, splits=False, folds=False)
def slice_(t: Translator, first: Value, stop: Value | None = None, step: Value = NONE, /) -> Value:
    return kinds.unrolled(slice, [NONE, first, NONE] if stop is None else [first, stop, step])


def _attribute_or(owner: Any, name: Any, default: Any) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        return default


@function(getattr, splits=False, folds=False)
def getattr_(t: Translator, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    if default is None:
        return attributes.get(t, owner, attributes.name_in(name))
    return dispatch.invoke(t, _attribute_or, owner, name, default)


@function(hasattr, inlined=True)
def hasattr_(owner: Any, name: Any, /) -> bool:
    try:
        getattr(owner, name)
    except AttributeError:
        return False
    return True


# Iterables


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
    if isinstance(start, str):
        raise TypeError
    total, error = start, 0.0
    for item in kernel.in_followed_order(iterable):
        if isinstance(iterable, (set, frozenset)) and not isinstance(item, int):
            kernel.adds_in_order(iterable, item)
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
    for item in kernel.in_any_order(items) if key is None else items:
        entry = (item,) if key is None else (key(item), item)
        if found is None or beats(entry[0], found[0]):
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


@_stands_for(enumerate)
def enumerate_(iterable: Any, start: Any = 0) -> Iterator[Any]:
    for item in iterable:
        yield start, item
        start += 1


def _zipped(leading: Any, others: Any, strict: Any) -> Iterator[Any]:
    others = kernel.indexables(others)
    index = 0
    for item in leading:
        for other in others:
            if index >= len(other):
                if strict:
                    raise ValueError
                return
        yield (item, *(other[index] for other in others))
        index += 1
    if strict and any(len(other) > index for other in others):
        raise ValueError


@_stands_for(zip)
def zip_(leading: Any, /, *others: Any, strict: Any = False) -> Iterator[Any]:
    return _zipped(kernel.started((leading,))[0], kernel.started(others), strict)


@function()
def places_in(t: Translator, row: Value, /) -> Value:
    """Its indices. They are constants for a tuple of one length, whose items may differ in kind."""
    if isinstance(row.kind, kinds.Unrolled) and row.cls is tuple:
        return const(tuple(range(len(row.items))))
    return dispatch.invoke(t, range, dispatch.invoke(t, len, row))


@slot(zip, "spread")
def _transposed(iterable: Any) -> Iterator[Any]:
    rows = kernel.indexables((iterable,))[0]
    if not rows:  # so that the number of columns can be a constant
        kernel.give_up()
    places = kernel.places_in(rows[0])
    width = min(len(row) for row in rows)
    if isinstance(places, range):
        places = range(width)
    elif width < len(places):
        kernel.give_up()
    for place in places:
        yield tuple(kernel.reversible(row)[place] for row in rows)


@_stands_for(map)
def map_(transform: Any, iterable: Any, /, *others: Any) -> Iterator[Any]:
    return (transform(*args) for args in zip(iterable, *others))  # noqa: B905


@_stands_for(filter)
@faithful
def filter_(test: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if item if test is None else test(item):
            yield item


def _backwards(sequence: Any, size: Any) -> Iterator[Any]:
    for index in range(size - 1, -1, -1):
        if index >= len(sequence):
            return
        yield sequence[index]


@_stands_for(reversed)
def reversed_(sequence: Any, /) -> Iterator[Any]:
    return _backwards(sequence, len(kernel.reversible(sequence)))


@_stands_for(iter)
def iter_(iterable: Any, /) -> Iterator[Any]:
    for item in iterable:  # noqa: UP028
        yield item


@_stands_for(next)
def next_(iterator: Any, default: Any = _NOTHING, /) -> Any:
    for item in kernel.iterator(iterator):
        return item
    if default is _NOTHING:
        raise StopIteration
    return default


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


@function(sorted, splits=False, folds=False)
def sorted_(
    t: Translator, iterable: Value, /, *, key: Value = NONE, reverse: Value = kinds.FALSE
) -> Value:
    """Constants are sorted now if they are needed as such, as for a pattern."""
    items = iteration.try_unroll(t, iterable) if t.hints.wants_constants else None
    if items is None:
        return dispatch.invoke(t, _sort, iterable, key, reverse)
    keys = items if key.is_(NONE) else [dispatch.invoke(t, key, item) for item in items]
    rows = list(map(kinds.pack, keys, items))
    if not all(map(is_known, (*keys, reverse))) or {k.cls for k in keys} not in ({str}, {int}):
        return dispatch.invoke(t, _sort_by_first, kinds.pack(*rows), reverse)
    rows.sort(key=lambda row: known(row.items[0]), reverse=bool(known(reverse)))
    return dispatch.display(t, list, [row.items[1] for row in rows])


def _sort_by_first(rows: Any, reverse: Any) -> Any:
    return [item for _, item in _sort(rows, lambda row: row[0], reverse)]


def _sort(iterable: Any, key: Any, reverse: Any) -> Any:
    def precedes(a: Any, b: Any) -> Any:
        return kernel.precedes(b, a) if reverse else kernel.precedes(a, b)

    if key is None:
        return _merge_sort(list(kernel.in_any_order(iterable)), precedes)
    rows = [(key(item), item) for item in list(iterable)]
    return [item for _, item in _merge_sort(rows, lambda a, b: precedes(a[0], b[0]))]
