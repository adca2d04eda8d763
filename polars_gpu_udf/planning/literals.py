"""Dicts and sets among the inputs of `map`, which are captured so that they become tables.

As Polars' literal, a dict would lose its class and the types of its values, and would be a struct
with a field, and so with code, for each of its keys.
"""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.execute.interpreter.failures import name_of

_MOST_LEVELS = 12
_PLAIN = {bool, int, float, str, bytes, date, datetime, time, timedelta, Decimal, type(None)}
_NESTED = {dict, list, tuple}


def _for_one_row(table: Any) -> Any:
    """No row sees another's changes to a literal. A kernel needs no copy, as it can make none."""
    return copy.deepcopy(table)


# Not by `interface.registration`, which would import the compiler for every query
registry.FUNCTIONS[_for_one_row] = registry.Entry(
    lambda t, table, /: table, splits=False, folds=False
)


def _depth_as_literal(table: Any) -> int | None:
    """How deeply it nests, if it is a plain dict of strings to plain data."""
    if type(table) is not dict or not set(map(type, table)) <= {str}:
        return None
    level = [table]
    for depth in range(1, _MOST_LEVELS):
        parts = (x.values() if type(x) is dict else x for x in level)
        level = list(itertools.chain.from_iterable(parts))
        if (classes := set(map(type, level))) <= _PLAIN:
            return depth
        if not classes <= _PLAIN | _NESTED:
            break
        level = [x for x in level if type(x) in _NESTED]
    return None


def _giver(function: Any, table: Any, position: int) -> Callable[[], Any]:
    """What gives each row its argument. A literal is taken as it is now."""
    if (depth := _depth_as_literal(table)) is None:
        return lambda: table
    as_now = table.copy() if depth == 1 else copy.deepcopy(table)
    if changes.changes_argument(function, position):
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
    tables = {
        position: _giver(function, table, position)
        for position, table in enumerate(inputs)
        if position and isinstance(table, dict | set | frozenset)
    }
    for position in reversed(tables):
        function = _with_argument(function, position, tables[position])
    return function, tuple(x for i, x in enumerate(inputs) if i not in tables)
