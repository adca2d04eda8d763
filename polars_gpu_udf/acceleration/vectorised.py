"""Telling a function that works a column at a time, which compiling would not speed up."""

from __future__ import annotations

import contextlib
import dis
import functools
import types
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.acceleration.obstacles import Vectorised
from polars_gpu_udf.compiler.stand_ins import origins

_LONG_GROUP = 2000  # rows, over which the cost of calling NumPy or Polars is spread thinly
_ITEM_BY_ITEM = {"map", "map_elements", "map_rows", "rolling_map", "to_list", "tolist", "rows"}
_ITEM_BY_ITEM |= {"accumulate", "reduce", "vectorize", "apply_along_axis", "sorted", "list"}
_MOST_FUNCTIONS = 100


def refuse_if_vectorised(function: Any, rows: int, groups: int) -> None:
    """With many small groups, even a function without a loop spends its time in Python."""
    if (groups == 1 or rows >= _LONG_GROUP * groups) and not may_loop(function):
        raise Vectorised


def may_loop(function: Any) -> bool:
    """Whether it, or a helper of the user's that it names, may go over items in Python."""
    waiting, seen = [function], set[int]()
    while waiting and len(seen) < _MOST_FUNCTIONS:
        if id(thing := waiting.pop()) in seen:
            continue
        if isinstance(thing, types.FunctionType):
            if origins.of_code(thing.__code__):
                continue
            if _has_loop(thing.__code__):
                return True
        if parts := list(_parts(thing)):
            seen.add(id(thing))
            waiting += parts
    return bool(waiting)


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


@functools.lru_cache(maxsize=1024)
def _has_loop(code: types.CodeType) -> bool:
    return any(
        not _ITEM_BY_ITEM.isdisjoint(each.co_names)
        or any("BACKWARD" in instruction.opname for instruction in dis.get_instructions(each))
        for each in _codes(code)
    )


def _parts(thing: Any) -> Iterator[Any]:
    """What calling or using it may call in turn."""
    if isinstance(thing, types.FunctionType):
        names = {name for code in _codes(thing.__code__) for name in code.co_names}
        for found in [thing.__globals__[name] for name in names if name in thing.__globals__]:
            if isinstance(found, types.ModuleType):
                yield from (vars(found)[name] for name in names if name in vars(found))
            yield found
        for cell in thing.__closure__ or ():
            with contextlib.suppress(ValueError):  # it is empty
                yield cell.cell_contents
    elif isinstance(thing, functools.partial):
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif isinstance(thing, types.MethodType):
        yield from (thing.__func__, thing.__self__)
    elif not origins.is_installed(origins.of(thing)):
        yield from vars(thing).values() if isinstance(thing, type) else [type(thing)]
