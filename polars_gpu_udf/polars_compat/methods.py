"""Replacing Polars' own methods, and reaching them as they were."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

# Unwrapped, or `warn_unstable` would tell users of a call that they never made
rolling_map: Callable[..., pl.Expr] = inspect.unwrap(pl.Expr.rolling_map)
rolling_sum_by: Callable[..., pl.Expr] = inspect.unwrap(pl.Expr.rolling_sum_by)

GroupBy: type = type(pl.DataFrame().group_by(""))
LazyGroupBy: type = type(pl.LazyFrame().group_by(""))
ListNamespace: type = type(pl.element().list)

Method = tuple[Any, str]  # of a class, or a function of a module
_originals: dict[Method, Any] = {}  # kept for calls under way, and expressions that live on


def replace(stand_ins: Mapping[Method, Callable[..., Any]]) -> None:
    for (cls, name), stand_in in stand_ins.items():
        _originals[cls, name] = vars(cls)[name]
        setattr(cls, name, functools.update_wrapper(stand_in, _originals[cls, name]))


def restore() -> None:
    for (cls, name), method in _originals.items():
        setattr(cls, name, method)


def original(cls: Any, name: str) -> Any:
    return _originals.get((cls, name)) or getattr(cls, name)


def is_own_call() -> bool:
    """For a stand-in: whether Polars or this library called it, to build something else."""
    module = sys._getframe(2).f_globals.get("__name__", "")
    return bool(module.startswith(("polars.", "polars_gpu_udf.")))


def forget_namespace(owner: pl.Series | pl.DataFrame | pl.LazyFrame, name: str) -> None:
    """Polars keeps a namespace on its owner, a cycle that would hold on to the data."""
    vars(owner).pop(name, None)
