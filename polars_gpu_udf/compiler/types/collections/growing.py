"""Captured dicts and sets that interpreted rows have been seen to fill.

A kernel answers for the keys that one has now, and leaves a row with any other to the interpreter.
So it stays right however many are added.
"""

from __future__ import annotations

from typing import NoReturn

from polars_gpu_udf.compiler.calls import branches
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import watch
from polars_gpu_udf.compiler.values.kinds import Captured, Value


def hits_of(t: Translator, table: Value) -> Value | None:
    """What it holds now, if it is such a table."""
    if not isinstance(table.kind, Captured) or not branches.may_watch(t):
        return None
    return t.capture(watch.hits, table.kind) if t.reads.get(watch.grows, table.kind) else None


def miss(t: Translator) -> NoReturn:
    branches.give_up(t, "a key that a table has yet to load")
