"""`deque`. It is a list, which is cheap at both ends, with a limit after its header."""

from __future__ import annotations

import functools
from collections import deque
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.accepted import Index, OptionalInt
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.collections import (
    containers,
    heaps,
    indices,
    lists,
    loops,
    sequences,
)
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Heap, Value
from polars_gpu_udf.compiler.values.objects import Body

_of_deques = functools.partial(method, deque, inlined=True)

containers.CLASSES.add(deque)
loops.register(deque)
hooks.snapshot.register(deque)(lambda value: list(deque.__iter__(value)))
hooks.is_sequence.register(deque)(lambda t, value: True)
special_method(deque, "__getitem__")(indices.subscript(sequences.item))
special_method(deque, "__bool__")(
    lambda t, value: kinds.boolean(t.ne(containers.length(t, value), 0))
)
special_method(deque, "__contains__")(
    lambda t, *both: dispatch.invoke(t, operators.search_items, *both)
)
special_method(deque, "__iadd__", adopts=False)(lists.add_in_place)
method(deque, "__setitem__", splits=False)(lists.set_item)
method(deque, "clear")(heaps.clear)
for _shared in sequences.count, sequences.index, lists.reverse:
    _of_deques()(_shared)


@special_method(deque, "__iter__")
def _iterate(t: Translator, value: Value, body: Body) -> None:
    with t.effects.scope(value.kind.sites if isinstance(value.kind, Heap) else ()):
        loops.for_each(t, value, body)  # Python raises if it changes meanwhile


@operation()
def new_deque(t: Translator, limit: Value, /) -> Value:
    result = containers.new(t, deque, extra=1)
    t.call(p.store, result.operand + memory.LIST_SIZE, integers.word(t, limit))
    return result


@operation()
def limit_of(t: Translator, items: Value, /) -> Value:
    """The `maxlen` of one of the function's own, or -1."""
    return kinds.integer(t.call(p.load, containers.mutable(t, items)[0].operand + memory.LIST_SIZE))


def _maxlen(items: Any) -> Any:
    return None if (limit := limit_of(items)) < 0 else limit


attribute(deque, "maxlen", lambda t, items: dispatch.invoke(t, _maxlen, items))


@function(deque, inlined=True, folds=False)
def deque_(iterable: Any = (), maxlen: OptionalInt = None) -> Any:
    if maxlen is not None and maxlen < 0:
        raise ValueError
    items = new_deque(-1 if maxlen is None else maxlen)
    for item in iterable:
        append(items, item)
    return items


@_of_deques()
def copy(items: Any, /) -> Any:
    return deque_(items, _maxlen(items))


@_of_deques()
def append(items: Any, item: Any, /) -> None:
    kernel.push(items, item)
    if 0 <= limit_of(items) < len(items):
        kernel.cut_out(items, 0, 1)


@_of_deques()
def appendleft(items: Any, item: Any, /) -> None:
    kernel.put_in(items, 0, item)
    if 0 <= limit_of(items) < len(items):
        kernel.truncate(items, len(items) - 1)


@_of_deques()
def extend(items: Any, iterable: Any, /) -> None:
    for item in list(iterable) if isinstance(iterable, deque) else iterable:  # it may be `items`
        append(items, item)


@_of_deques()
def extendleft(items: Any, iterable: Any, /) -> None:
    for item in list(iterable) if isinstance(iterable, deque) else iterable:
        appendleft(items, item)


@_of_deques()
def pop(items: Any, /) -> Any:
    item = items[-1]
    kernel.truncate(items, len(items) - 1)
    return item


@_of_deques()
def popleft(items: Any, /) -> Any:
    item = items[0]
    kernel.cut_out(items, 0, 1)
    return item


@_of_deques()
def insert(items: Any, index: Index, item: Any, /) -> None:
    size = len(items)
    if size == limit_of(items):
        raise IndexError
    kernel.put_in(items, max(index + size, 0) if index < 0 else min(index, size), item)


@_of_deques()
def remove(items: Any, item: Any, /) -> None:
    kernel.cut_out(items, items.index(item), 1)


@_of_deques()
def rotate(items: Any, steps: Index = 1, /) -> None:
    size = max(len(items), 1)
    steps %= size
    for _ in range(min(steps, size - steps)):
        if 2 * steps <= size:
            kernel.put_in(items, 0, pop(items))
        else:
            kernel.push(items, popleft(items))
