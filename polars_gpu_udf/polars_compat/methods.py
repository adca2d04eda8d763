"""Replacing Polars' own methods, and reaching them as they were."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

# Unwrapped, or `warn_unstable` would tell users of a call that they never made
rolling_map: Callable[..., pl.Expr] = inspect.unwrap(pl.Expr.rolling_map)

Method = tuple[type, str]
_originals: dict[Method, Any] = {}  # kept for calls under way, and expressions that live on


def replace(stand_ins: Mapping[Method, Callable[..., Any]]) -> None:
    for (cls, name), stand_in in stand_ins.items():
        _originals[cls, name] = vars(cls)[name]
        setattr(cls, name, functools.update_wrapper(stand_in, _originals[cls, name]))


def restore() -> None:
    for (cls, name), method in _originals.items():
        setattr(cls, name, method)


def original(cls: type, name: str) -> Any:
    return _originals.get((cls, name)) or getattr(cls, name)


def forget_namespace(series: pl.Series, name: str) -> None:
    """Polars keeps a namespace on its Series, a cycle that would hold on to the data."""
    vars(series).pop(name, None)
