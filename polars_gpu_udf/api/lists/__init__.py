"""List or Series: what a List value is for a function, decided from its code when it is planned."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from typing import Any

from polars_gpu_udf.api.lists.rules import Rules
from polars_gpu_udf.api.lists.trace import Trace
from polars_gpu_udf.api.lists.values import Known, Role, Tracked, number_like
from polars_gpu_udf.config import Lists
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.execute.interpreter.lists import TWO_MEANINGS, Passing
from polars_gpu_udf.execute.interpreter.rows import is_list


class TwoMeanings(UsageError):
    """`+` or `*` on the argument itself, at `place`."""

    construct: str
    place: tuple[str, int]


def _uses(function: Any, dtypes: Sequence[Any], *, follows_tests: bool = False) -> Rules:
    """Decoding is cached by code object. The rest is done afresh, so it sees today's helpers."""
    args = [
        Tracked(index, dtype, Role.ARGUMENT if is_list(dtype) else Role.PLAIN)
        if dtype.is_nested()
        else number_like(dtype)
        for index, dtype in enumerate(dtypes)
    ]
    trace = Trace(Rules(follows_tests=follows_tests))
    try:
        trace.rules.give(trace.call(Known(function), args, {}))
    except Exception:  # bytecode or objects that the trace misreads must not fail a query
        trace.rules.lose(*args)
    return trace.rules


def may_change(function: Any, dtypes: Sequence[Any], argument: int) -> bool:
    return argument in _uses(function, dtypes).changed


def choose(function: Any, dtypes: Sequence[Any], lists: Lists) -> tuple[Passing, str | None]:
    """How to pass List values, and the warning to give if the choice changes the answer."""
    if lists == "list" or not any(map(is_list, dtypes)):
        return Passing.LIST, None
    if lists == "series":
        return Passing.SERIES, None
    uses = _uses(function, dtypes)
    if uses.has_tests and not uses.names_series:  # what it does with a number says nothing
        uses = _uses(function, dtypes, follows_tests=True)
    if uses.wants_series:
        return Passing.SERIES, None
    if uses.needs_list:
        return Passing.LIST, None
    for what, _, _, place in uses.operators:
        error = TwoMeanings(f"{what} on a list argument{_at(*place)} {TWO_MEANINGS}")
        error.construct, error.place = f"{what} on a list argument", place
        raise error
    if uses.only_peeks and not uses.ambiguities:
        return Passing.PEEKED, None
    if uses.feeds_numpy and not (uses.ambiguities or uses.changed):
        return Passing.MENDED, None
    passing = Passing.WATCHED if uses.unseen else Passing.LIST
    for what, on_list, on_series, place in uses.ambiguities:
        return passing, (
            f"{what}{_at(*place)} has two meanings. It gets a Python list, where it {on_list}. "
            f"On the Series that `map_elements` passes, it {on_series}. Say which you mean with "
            'lists="list" or lists="series"'
        )
    return passing, None


def _at(filename: str, line: int) -> str:
    source = linecache.getline(filename, line).strip()
    return (f" at {filename}:{line}" if filename else "") + (f" (`{source}`)" if source else "")
