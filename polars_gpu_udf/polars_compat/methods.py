"""Polars' own methods that call Python functions, as they were before `accelerate`."""

from __future__ import annotations

import inspect
from collections.abc import Callable

import polars as pl

# Unwrapped, or `warn_unstable` would tell users of a call that they never made
rolling_map: Callable[..., pl.Expr] = inspect.unwrap(pl.Expr.rolling_map)
