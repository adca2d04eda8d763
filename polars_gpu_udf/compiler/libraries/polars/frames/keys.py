"""The order of rows by several columns, and the rows that are equal in all of them."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Sequence

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.types.vectors import core, elements, folds, selection
from polars_gpu_udf.compiler.types.vectors.elements import BOOL
from polars_gpu_udf.compiler.values.kinds import Value

_ALWAYS_STABLE = 20  # Rust sorts so few items by insertion


def order(
    t: Translator, keys: Sequence[Value], descending: Sequence[bool], nulls_last: Sequence[bool]
) -> Value:
    """As a stable sort leaves the rows: by the last key first."""
    *earlier, (key, *direction) = zip(keys, descending, nulls_last, strict=True)
    positions = selection.order(t, key, *direction)
    for key, *direction in reversed(earlier):
        t.give_up_if(t.ne(core.length(key), core.length(positions)))
        ranked = selection.order(t, selection.taken(t, key, positions), *direction)
        positions = core.stored(t, selection.taken(t, positions, ranked))
    return positions


def starts_of_runs(t: Translator, keys: Sequence[Value], positions: Value) -> Value:
    """For the rows at these positions, whether each differs from the one before."""
    starts = [selection.starts_of_runs(t, selection.taken(t, key, positions)) for key in keys]
    return core.mapped(t, BOOL, lambda t, *differs: functools.reduce(op.or_, differs), *starts)


def give_up_on_ties(
    t: Translator, keys: Sequence[Value], positions: Value, matter: Operand
) -> None:
    starts = starts_of_runs(t, keys, positions)
    looked_at = core.view(starts, 0, t.select(matter, core.length(starts), 0))
    core.each(t, looked_at, lambda _, differs: t.give_up_if(t.not_(differs.operand)))


def _is_level(t: Translator, key: Value, positions: Value) -> Word:
    """Whether all but its nulls are equal, so that it is in order both ways."""
    starts = starts_of_runs(t, [key], positions)
    runs = folds.fold(t, starts, 0, lambda total, is_start: total + t.widen(is_start))
    return runs <= 1 + t.widen(folds.count_valid(t, key) < core.length(key))


def _is_text(key: Value) -> bool:
    return bool(elements.physical(core.dtype_of(key)).kind == "O")


def sorting(
    t: Translator, keys: Sequence[Value], descending: Value, nulls_last: Value, *, is_stable: bool
) -> Value:
    """As Polars sorts. Without `is_stable`, it may still be so, by the way that it takes."""
    falls = arguments.flags(t, descending, "descending", len(keys))
    positions = order(t, keys, falls, arguments.flags(t, nulls_last, "nulls_last", len(keys)))
    first = core.kind_of(keys[0])
    if len(keys) == 1 and first.maybe_sorted:  # it reverses a column that is flagged the other way
        matter = selection.moves(t, positions) | _is_level(t, keys[0], positions)
        give_up_on_ties(t, keys, positions, matter)
    elif len(keys) > 1 and not is_stable and any(map(_is_text, keys)):
        give_up_on_ties(t, keys, positions, core.length(positions) > _ALWAYS_STABLE)
    return positions
