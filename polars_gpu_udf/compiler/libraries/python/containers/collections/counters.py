"""`Counter`."""

from __future__ import annotations

import functools
import operator as op
from collections import Counter
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.interface.registration import (
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.collections import dicts
from polars_gpu_udf.compiler.values.kinds import Value, const, describe

_of_counters = functools.partial(method, Counter, inlined=True)


@_of_counters()
def update(counts: Any, iterable: Any = None, /) -> None:
    if iterable is None:
        return
    if not kernel.is_mapping(iterable):
        for item in iterable:
            kernel.note_field(counts, None, None)
            index = kernel.place_of(counts, (item, 0))
            kernel.put_value(counts, index, kernel.entry_at(counts, index)[1] + 1)
    elif counts:
        for item, count in iterable.items():
            counts[item] = count + counts.get(item, 0)
    else:
        dict.update(counts, iterable)


@_of_counters("copy")
@function(Counter, inlined=True, folds=False)
def counter(iterable: Any = None, /) -> Any:
    counts = kernel.empty(Counter)
    update(counts, iterable)
    return counts


@operation()
def is_one(t: Translator, count: Value, /) -> Value:
    return const(count.is_(const(1)))


@_of_counters()
def most_common(counts: Any, /, n: Any = None) -> Any:
    if is_one(n):
        return [max(counts.items(), key=lambda pair: pair[1])] if counts else []
    if isinstance(n, float):  # Python takes 1.0
        kernel.give_up()
    ranked = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(kernel.whole(n), 0)]


@_of_counters()
def total(counts: Any, /) -> Any:
    return sum(counts.values())


@_of_counters()
def subtract(counts: Any, iterable: Any = None, /) -> None:
    if iterable is None:
        return
    pairs = iterable.items() if kernel.is_mapping(iterable) else ((item, 1) for item in iterable)
    for item, count in pairs:
        counts[item] = counts.get(item, 0) - count


@_of_counters()
def elements(counts: Any, /) -> Any:
    return (item for item, count in counts.items() for _ in range(count))


def _combined(operator: Any, a: Any, b: Any) -> Any:
    """Python leaves out what does not come to a positive count."""
    result = kernel.empty(Counter)
    for item, count in a.items():
        if operator is op.add or operator is op.sub:
            count = operator(count, b[item])
        elif operator is op.or_:
            count = b[item] if count < b[item] else count
        else:
            count = count if count < b[item] else b[item]
        if count > 0:
            result[item] = count
    if operator is not op.and_:
        for item, count in b.items():
            if item not in a and (count < 0 if operator is op.sub else count > 0):
                result[item] = 0 - count if operator is op.sub else count
    return result


@registration.binary(Counter, op.add, op.sub, op.or_, op.and_)
def _binary(t: Translator, operator: registry.Operator, a: Value, b: Value) -> Value | None:
    if a.actual is not b.actual:
        raise Unsupported(f"an operator between {describe(a)} and {describe(b)}")
    return dispatch.invoke(t, _combined, const(operator), a, b)


def _combine_into(operator: Any, counts: Any, other: Any) -> Any:
    if operator is op.and_:
        for item, count in counts.items():
            if other[item] < count:
                counts[item] = other[item]
    else:
        for item, count in other.items():
            if operator is not op.or_:
                counts[item] = operator(counts[item], count)
            elif count > counts[item]:
                counts[item] = count
    for item in [item for item, count in counts.items() if not count > 0]:
        del counts[item]
    return counts


def _in_place(operator: registry.Operator, t: Translator, counts: Value, other: Value) -> Value:
    if counts.actual is not other.actual:
        raise Unsupported(f"an operator between {describe(counts)} and {describe(other)}")
    return dispatch.invoke(t, _combine_into, const(operator), counts, other)


for _operator in op.add, op.sub, op.or_, op.and_:
    special_method(Counter, registry.special_name(_operator, "i"))(
        functools.partial(_in_place, _operator)
    )


def _agree(a: Any, b: Any) -> Any:
    return all(b[item] == n for item, n in a.items()) and all(a[item] == n for item, n in b.items())


@registration.comparisons(Counter)
def _compare(t: Translator, relation: registry.Operator, a: Value, b: Value) -> Value | None:
    if a.actual is not b.actual or relation not in (op.eq, op.ne):
        return dicts.compare(t, relation, a, b)
    same = dispatch.invoke(t, _agree, a, b)
    return same if relation is op.eq else logic.negate(t, same)


@_of_counters("__delitem__")
def delete(counts: Any, item: Any, /) -> None:
    counts.pop(item, None)


special_method(Counter, "__missing__")(lambda t, counts, key: const(0))
registry.reads_like(Counter, dict, apart_from=vars(Counter))
