"""The methods of a frame that compare its rows with each other."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.libraries.polars.frames import arguments, keys
from polars_gpu_udf.compiler.libraries.polars.frames.evaluation import Evaluator
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Input, Table, method
from polars_gpu_udf.compiler.types.vectors import core, selection
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Item
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const

_ANY = const("any")


def _keys(t: Translator, table: Table, by: Sequence[Value]) -> list[Value]:
    given = [each for value in by for each in arguments.flattened(t, [value])]
    found = [column.series(t) for column in Evaluator(t, table).columns(given)]
    t.give_up_if(not found)
    for key in found:
        t.give_up_if(t.ne(core.length(key), table.height))
    return found


def _flagged(t: Translator, table: Table, by: Value) -> Table:
    """Polars marks the first key as sorted, if that is a column."""
    name = next(Evaluator(t, table).outputs(arguments.flattened(t, [by])[:1])).name
    if (held := table.columns.get(name)) is None:
        return table
    if isinstance(held, Input):
        held = Input(held.name, held.lists, held.row_numbers, True, held.unreadable)
    else:
        held = held._replace(series=core.noting(held.series, maybe_sorted=True))
    return table.having({**table.columns, name: held})


@method()
def sort(
    t: Translator,
    table: Table,
    by: Value,
    *more_by: Value,
    descending: Value = FALSE,
    nulls_last: Value = FALSE,
    maintain_order: Value = FALSE,
) -> Value:
    each, is_stable = _keys(t, table, [by, *more_by]), option(maintain_order, "maintain_order")
    order = keys.sorting(t, each, descending, nulls_last, is_stable=is_stable)
    if len(table.columns) == 1:  # it sorts the values themselves
        selection.require_plain_zeros(t, selection.taken(t, each[0], order))
    return _flagged(t, table.taken(t, order), by).value()


def _register_best(name: str, *, falls: bool) -> None:
    @method(name)
    def best(t: Translator, table: Table, k: Value, *, by: Value, reverse: Value = FALSE) -> Value:
        """Polars promises no order, but sorts them. Which of equal rows come first varies."""
        each, wanted = _keys(t, table, [by]), whole(t, k)
        t.give_up_if((wanted < 0) | (wanted >= 2**32))
        directions = [flag != falls for flag in arguments.flags(t, reverse, "reverse", len(each))]
        order = keys.order(t, each, directions, [True] * len(each))

        def first(count: Word) -> Value:
            return core.view(order, 0, t.select(count < table.height, count, table.height))

        keys.give_up_on_ties(t, each, first(wanted + 1), True)
        return _flagged(t, table.taken(t, first(wanted)), by).value()


_register_best("top_k", falls=True)
_register_best("bottom_k", falls=False)


@method()
def unique(
    t: Translator,
    table: Table,
    subset: Value = NONE,
    *,
    keep: Value = _ANY,
    maintain_order: Value = FALSE,
) -> Value:
    """Polars' order is random without `maintain_order`. Here it is always kept."""
    option(maintain_order, "maintain_order")
    which = option(keep, "keep", "any", "first", "last", "none")
    each = _keys(t, table, list(map(const, table.columns)) if subset.is_(NONE) else [subset])
    order = keys.order(t, each, [False] * len(each), [False] * len(each))
    starts = core.reader(t, core.stored(t, keys.starts_of_runs(t, each, order)))
    kept = core.allocate(t, pl.Series, BOOL, table.height)

    def mark(index: Operand, position: Item) -> None:
        is_end = t.eq(index + 1, table.height)
        is_first = starts(index).operand
        is_last = is_end | starts(t.select(is_end, index, index + 1)).operand
        keeps = {"last": is_last, "none": is_first & is_last}.get(which, is_first)
        core.put(t, kept, position.operand, Item(keeps))

    core.each(t, order, mark)
    return table.filtered(t, kept).value()
