"""Captured dicts and sets that interpreted rows have been seen to fill.

A kernel answers for the keys that one has now, and leaves a row with any other to the interpreter.
So it stays right however many are added.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import NoReturn

from polars_gpu_udf.compiler.calls import branches, memos
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import watch
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import attributes
from polars_gpu_udf.compiler.values.kinds import FALSE, TRUE, Captured, Value, const

Otherwise = Callable[[], Value]
_ABSENT = const(MISSING)


def hits_of(t: Translator, table: Value) -> Value | None:
    """What it holds now, if it is such a table."""
    may_grow = table.cls is defaultdict or branches.may_watch(t)
    if not (isinstance(table.kind, Captured) and may_grow):
        return None
    return t.capture(watch.hits, table.kind) if t.reads.get(watch.grows, table.kind) else None


def look_up(
    t: Translator,
    table: Value,
    key: Value,
    in_hits: Callable[[Otherwise], Value],
    missing: Otherwise,
) -> Value:
    if (stored := memos.recall(t, table, key)) is None:
        return in_hits(lambda: miss(t))

    def lacking() -> Value:
        memos.note_miss(t, table, key)
        return missing()

    return attributes.or_else(t, stored, lambda: in_hits(lacking))


def has(t: Translator, table: Value, key: Value, is_hit: Operand) -> Value:
    def in_hits(lacking: Otherwise) -> Value:
        return t.choose(is_hit, lambda: TRUE, lacking)

    found = look_up(t, table, key, in_hits, lambda: _ABSENT)
    return t.cases(lambda each: FALSE if each.is_(_ABSENT) else TRUE, found)


def miss(t: Translator) -> NoReturn:
    branches.give_up(t, "a key that a table has yet to load")
