"""Results as they are now. Polars reads each at once, so a function may go on changing it."""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any

import polars as pl

from polars_gpu_udf.polars_compat import series as cores

_PLAIN = frozenset((NoneType, bool, int, float, str, bytes))


def copying(function: Callable[..., Any], *, deep: bool) -> Callable[..., Any]:
    """The function, with a snapshot for its result. That of a Series may be its core."""

    def call(*args: Any) -> Any:
        result = function(*args)
        if type(result) is list or type(result) is dict:
            return snapshot(result) if deep else result.copy()
        return cores.frozen(result) if type(result) is pl.Series else snapshot(result)

    return call


def snapshot(result: Any) -> Any:
    """What Polars would take for an Object stays the object that it is."""
    cls: Any = type(result)
    return result if cls in _PLAIN else _copier(cls)(result)


@functools.lru_cache(maxsize=256)
def _copier(cls: type) -> Callable[[Any], Any]:
    if issubclass(cls, Mapping):
        return _of_mapping
    if issubclass(cls, list):
        return _of_list
    if issubclass(cls, tuple):
        return _of_tuple
    if issubclass(cls, pl.Series):
        return pl.Series.clone
    if any(base.__name__ == "ndarray" and base.__module__ == "numpy" for base in cls.__mro__):
        return copy.copy
    return _of_dataclass if dataclasses.is_dataclass(cls) else lambda result: result


def _of_mapping(result: Mapping[Any, Any]) -> dict[Any, Any]:
    if _PLAIN.issuperset(map(type, result.values())):
        return dict(result)
    return {key: snapshot(value) for key, value in result.items()}


def _of_list(result: Any) -> list[Any]:
    return list(result if _PLAIN.issuperset(map(type, result)) else map(snapshot, result))


def _of_tuple(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if _PLAIN.issuperset(map(type, result)):
        return result
    return getattr(type(result), "_make", tuple)(map(snapshot, result))


def _of_dataclass(result: Any) -> Any:
    twin = copy.copy(result)
    for field in dataclasses.fields(result):
        object.__setattr__(twin, field.name, snapshot(getattr(result, field.name)))
    return twin
