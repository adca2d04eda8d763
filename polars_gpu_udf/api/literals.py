"""Dicts and sets among the inputs of `map`, which are captured so that they become tables.

As a literal, a dict would be a struct with a field, and so with code, for each of its keys. And
Polars has no literal for a set, or for keys other than strings, so those are passed as they are.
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
    """No row sees another's changes to a literal. A kernel needs no copy, as it can make none."""
    return copy.deepcopy(table)


registry.function(_for_one_row, splits=False, folds=False)(lambda t, table, /: table)


def _shape_of(table: dict[str, Any]) -> Any:
    """Lists that nest as deeply as it does, or None if it holds more than plain data."""
    shape, level = pl.List(pl.Null()), [table]
    for _ in range(_MOST_LEVELS):
        parts = (x.values() if isinstance(x, dict) else x for x in level)
        level = list(itertools.chain.from_iterable(parts))
        if (classes := set(map(type, level))) <= _PLAIN:
            return shape
        if not classes <= _PLAIN | _NESTED:
            break
        shape, level = pl.List(shape), [x for x in level if type(x) in _NESTED]
    return None


def _as_captured(function: Any, inputs: Sequence[Any], position: int) -> Callable[[], Any] | None:
    """What gives each row its argument, or None for an input that stays a literal."""
    table = inputs[position]
    if position == 0 or not isinstance(table, dict | set | frozenset):
        return None
    if not isinstance(table, dict) or not all(map(isinstance, table, itertools.repeat(str))):
        return lambda: table
    if len(table) <= _MOST_FIELDS or (shape := _shape_of(table)) is None:
        return None
    as_now = copy.deepcopy(dict(table)) if shape.inner.is_nested() else dict(table)
    dtypes = [shape if index == position else pl.Null() for index in range(len(inputs))]
    if lists.may_change(function, dtypes, position):
        return lambda: _for_one_row(as_now)
    return lambda: as_now


def _with_argument(function: Any, position: int, give: Callable[[], Any]) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def bound(*args: Any) -> Any:
        return function(*args[:position], give(), *args[position:])

    bound.__qualname__ = name_of(function)
    return bound


def capture_tables(function: Any, inputs: Sequence[Any]) -> tuple[Any, tuple[Any, ...]]:
    """The function with its tables bound, and the inputs that remain."""
    tables = {i: give for i in range(len(inputs)) if (give := _as_captured(function, inputs, i))}
    for position in reversed(tables):
        function = _with_argument(function, position, tables[position])
    return function, tuple(x for i, x in enumerate(inputs) if i not in tables)
