"""`sorted`."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, is_known, known

_MAX_COMPARED = 64


def _merge_sort(rows: Any, precedes: Any) -> Any:
    """Blocks within a start that is in order already are left alone, alike in both lists."""
    total, width, spare, ordered = len(rows), 1, list(rows), 1
    while ordered < total and not precedes(rows[ordered], rows[ordered - 1]):
        ordered += 1
    while width < total and ordered < total:
        left = right = middle = end = ordered & -(2 * width)
        for out in range(end, total):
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
    reverse = dispatch.invoke(t, kernel.as_flag, reverse)
    if compare := dispatch.ask(t, key, hooks.comparison):
        listed = dispatch.invoke(t, list, iterable)
        with t.errors_give_up(), t.effects.scope(), t.effects.early():
            return dispatch.invoke(t, _sort_by_comparison, listed, compare, reverse)
    items = iteration.try_unroll(t, iterable) if t.choices.wants_constants else None
    if items is None:
        return dispatch.invoke(t, _sort, iterable, key, reverse)
    keys = items if key.is_(NONE) else [dispatch.invoke(t, key, item) for item in items]
    rows = list(map(kinds.pack, keys, items))
    if not all(map(is_known, (*keys, reverse))) or {k.cls for k in keys} not in ({str}, {int}):
        return dispatch.invoke(t, _sort_by_first, kinds.pack(*rows), reverse)
    rows.sort(key=lambda row: known(row.items[0]), reverse=bool(known(reverse)))
    return dispatch.display(t, list, [row.items[1] for row in rows])


def _sort_by_comparison(rows: Any, compare: Any, reverse: Any) -> Any:
    """Python's algorithm gives the same if the function is an order, which takes every pair."""

    def precedes(a: Any, b: Any) -> Any:
        return bool((compare(b, a) if reverse else compare(a, b)) < 0)

    if len(rows) > _MAX_COMPARED:
        kernel.give_up()
    rows, equals = _merge_sort(list(rows), precedes), 0  # where the run of equal items starts
    for index, row in enumerate(rows):
        if index and precedes(rows[index - 1], row):
            equals = index
        for other in range(index):
            if precedes(row, rows[other]) or precedes(rows[other], row) != (other < equals):
                kernel.give_up()
    return rows


def _sort_by_first(rows: Any, reverse: Any) -> Any:
    return [item for _, item in _sort(rows, lambda row: row[0], reverse)]


def _sort(iterable: Any, key: Any, reverse: Any) -> Any:
    def precedes(a: Any, b: Any) -> Any:
        return kernel.precedes(b, a) if reverse else kernel.precedes(a, b)

    if key is None:
        return _merge_sort(list(kernel.in_any_order(iterable)), precedes)
    rows = [(key(item), item) for item in list(iterable)]
    return [item for _, item in _merge_sort(rows, lambda a, b: precedes(a[0], b[0]))]
