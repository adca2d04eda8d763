"""Large dicts among the inputs of `map`, which are captured so that they become tables.

As a literal, a dict would be a struct with a field, and so with code, for each of its keys.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import polars as pl

from polars_gpu_udf.api import lists
from polars_gpu_udf.execute.interpreter.failures import name_of

_MOST_FIELDS = 16
_PLAIN = {bool, int, float, str, date, type(None)}  # a literal gives these back as they were


def _is_table(function: Any, inputs: Sequence[Any], position: int) -> bool:
    table = inputs[position]
    if position == 0 or type(table) is not dict or len(table) <= _MOST_FIELDS:
        return False
    if not set(map(type, table.values())) <= _PLAIN:
        return False
    dtypes = [pl.Struct({}) if index == position else pl.Null() for index in range(len(inputs))]
    return not lists.may_change(function, dtypes, position)  # or each row would need a copy


def _with_argument(function: Callable[..., Any], position: int, value: Any) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def bound(*args: Any) -> Any:
        return function(*args[:position], value, *args[position:])

    bound.__qualname__ = name_of(function)
    return bound


def capture_tables(function: Any, inputs: Sequence[Any]) -> tuple[Any, tuple[Any, ...]]:
    """The function with its tables bound, as they are now, and the inputs that remain."""
    tables = [i for i in range(len(inputs)) if _is_table(function, inputs, i)]
    for position in reversed(tables):
        function = _with_argument(function, position, inputs[position].copy())
    return function, tuple(x for i, x in enumerate(inputs) if i not in tables)
