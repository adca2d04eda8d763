"""Dicts and sets among the inputs of `map`, which are captured so that they become tables.

As a literal, a dict would be a struct with a field, and so with code, for each of its keys. And
Polars has no literal for a set, or for keys other than strings.
"""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import polars as pl

from polars_gpu_udf.api import lists
from polars_gpu_udf.execute.interpreter.failures import name_of
from polars_gpu_udf.frontend import registry

_MOST_FIELDS, _MOST_LEVELS = 16, 12
_PLAIN = {bool, int, float, str, date, type(None)}  # a literal gives these back as they were
_NESTED = {dict, list, tuple}


def _for_one_row(table: Any) -> Any:
    """No row may see another's changes. A kernel needs no copy, since it cannot make any."""
    return copy.deepcopy(table)


registry.function(_for_one_row, splits=False, folds=False)(lambda t, table, /: table)


def _contents(table: Any) -> set[type]:
    """The classes of what it holds, at any depth that a table may have."""
    found, level = set[type](), [table]
    for _ in range(_MOST_LEVELS):
        parts = (x.values() if isinstance(x, dict) else x for x in level)
        level = list(itertools.chain.from_iterable(parts))
        found |= (classes := set(map(type, level)))
        level = [x for x in level if type(x) in _NESTED] if classes & _NESTED else []
    return found | {object} if level else found


def _as_captured(function: Any, inputs: Sequence[Any], position: int) -> Callable[[], Any] | None:
    """What gives each row its argument, or None for an input that stays a literal."""
    table = inputs[position]
    if position == 0 or not isinstance(table, dict | set | frozenset):
        return None
    has_literal = isinstance(table, dict) and set(map(type, table)) <= {str}
    if has_literal and len(table) <= _MOST_FIELDS:
        return None
    contents = _contents(table)
    if has_literal and not contents <= _PLAIN | _NESTED:
        return None
    is_flat = contents <= _PLAIN
    table = dict(table) if isinstance(table, dict) else table.copy()
    table = table if is_flat else copy.deepcopy(table)
    dtypes = [pl.Struct({}) if index == position else pl.Null() for index in range(len(inputs))]
    if is_flat and not lists.may_change(function, dtypes, position):
        return lambda: table
    return lambda: _for_one_row(table)


def _with_argument(function: Any, position: int, give: Callable[[], Any]) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def bound(*args: Any) -> Any:
        return function(*args[:position], give(), *args[position:])

    bound.__qualname__ = name_of(function)
    return bound


def capture_tables(function: Any, inputs: Sequence[Any]) -> tuple[Any, tuple[Any, ...]]:
    """The function with its tables bound, as they are now, and the inputs that remain."""
    tables = {i: give for i in range(len(inputs)) if (give := _as_captured(function, inputs, i))}
    for position in reversed(tables):
        function = _with_argument(function, position, tables[position])
    return function, tuple(x for i, x in enumerate(inputs) if i not in tables)
