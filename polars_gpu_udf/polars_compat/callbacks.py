"""Python callbacks in a planned query, and how to keep excluded rows from them.

This relies on Polars' optimiser, and `tests/polars_compat/test_optimiser.py` pins it.
"""

from __future__ import annotations

import collections
import itertools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.errors import GpuUdfError
from polars_gpu_udf.polars_compat.exceptions import without_context

Batch = Sequence[pl.Series]

_serial = itertools.count()
_spare_guards: dict[Any, list[Any]] = collections.defaultdict(list)
_callbacks: weakref.WeakValueDictionary[int, Callback] = weakref.WeakValueDictionary()


class Callback:
    """Polars pickles a filter to push it into a Python source, and a job cannot be pickled."""

    def __init__(self, function: Callable[[Any], pl.Series], keeps: object = None) -> None:
        self._function, self._keeps = without_context(function), keeps

    def __call__(self, batch: Any, *others: Any, return_dtype: Any = None) -> pl.Series:
        return self._function(batch)

    def __reduce__(self) -> Any:
        _callbacks[id(self)] = self
        return _unpickled, (os.getpid(), id(self))


def _unpickled(process: int, identity: int) -> Callback:
    if process != os.getpid() or (callback := _callbacks.get(identity)) is None:
        raise GpuUdfError("a planned gpu_udf query cannot leave its process; send the expression")
    return callback


def _guard(make: Callable[[pl.Expr], Any], user: object) -> Any:
    """Something that makes Polars treat an expression as one that can fail, and never does.

    Only then does it hold back the rows that a `when` or a `filter` excludes. No two in a query may
    be equal, or Polars would compute that once for all, outside the expression. Making one takes as
    long as the rest of planning, so it serves again when its `user` has gone.
    """
    try:
        guard = _spare_guards[make].pop()
    except IndexError:
        guard = make(pl.lit([next(_serial)]))
    weakref.finalize(user, _spare_guards[make].append, guard).atexit = False
    return guard


def _an_input(unique: pl.Expr) -> pl.Expr:
    return unique.list.get(0)


def _a_condition(unique: pl.Expr) -> Any:
    return pl.when(unique.list.len().cast(pl.Int8).cast(pl.Boolean))


def in_batches(args: list[pl.Expr], function: Callable[[Batch], pl.Series], dtype: Any) -> pl.Expr:
    # For a second input Polars would wake its pool. But it cannot choose between Objects, and it
    # would choose, and so call, once for each field that is taken from a Struct.
    if len(args) == 1 and args[0].meta.is_column() and type(dtype) not in (pl.Object, pl.Struct):
        callback = Callback(function)
        mapped = pl.map_batches(args, callback, dtype, is_elementwise=True)
        guarded: pl.Expr = _guard(_a_condition, callback).then(mapped)
        return guarded
    callback = Callback(lambda batch: function(batch[:-1]))
    return pl.map_batches(
        [*args, _guard(_an_input, callback)], callback, dtype, is_elementwise=True
    )
