"""The methods of a Series that sort it, or compare its items with each other."""

from __future__ import annotations

import operator as op
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.libraries.polars.operands import method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.vectors import core, folds, selection
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, FLOAT64, UINT32, Item
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, Value, const

_AVERAGE, _ANY = const("average"), const("any")


def _direction(descending: Value, nulls_last: Value) -> tuple[Operand, Operand]:
    return option(descending, "descending"), option(nulls_last, "nulls_last")


@method()
def sort(t: Translator, s: Value, *, descending: Value = FALSE, nulls_last: Value = FALSE) -> Value:
    return selection.in_order(t, s, *_direction(descending, nulls_last))


@method()
def arg_sort(
    t: Translator, s: Value, *, descending: Value = FALSE, nulls_last: Value = FALSE
) -> Value:
    if core.kind_of(s).maybe_sorted:
        raise Unsupported("`arg_sort` of a Series that may be marked as sorted")
    return core.converted(t, selection.order(t, s, *_direction(descending, nulls_last)), UINT32)


@method()
def is_first_distinct(t: Translator, s: Value) -> Value:
    order, result = selection.order(t, s), core.allocate(t, pl.Series, BOOL, core.length(s))
    starts = selection.starts_of_runs(t, selection.taken(t, s, order))
    core.each(t, starts, lambda i, x: core.put(t, result, core.item_at(t, order, i).operand, x))
    return result


@method()
def unique(t: Translator, s: Value, *, maintain_order: Value = FALSE) -> Value:
    """Polars promises no order. It sorts numbers, and leaves other things in a random one."""
    if option(maintain_order, "maintain_order") or core.dtype_of(s).kind == "O":
        return selection.filtered(t, s, is_first_distinct(t, s))
    ranked = selection.in_order(t, s, False, core.dtype_of(s) == BOOL)
    t.give_up_if(core.kind_of(s).maybe_sorted and _falls(t, s))  # it would stay in that order
    return selection.filtered(t, ranked, selection.starts_of_runs(t, ranked))


def _falls(t: Translator, s: Value, *direction: Operand) -> Word:
    """Whether the items are other than they would be after `sort`."""
    dtype = core.dtype_of(s)
    moved = core.combined(
        t,
        BOOL,
        lambda t, a, b: Item(selection.compare_items(t, op.ne, dtype, a, b)),
        s,
        selection.taken(t, s, selection.order(t, s, *direction)),
    )
    return folds.reduce(t, moved, op.or_, False)


@method()
def is_sorted(
    t: Translator, s: Value, *, descending: Value = FALSE, nulls_last: Value = FALSE
) -> Value:
    falls = _falls(t, s, *_direction(descending, nulls_last))
    t.give_up_if(core.kind_of(s).maybe_sorted and falls)  # Polars trusts a flag over the items
    return kinds.boolean(t.not_(falls))


@method()
def n_unique(t: Translator, s: Value) -> Value:
    starts = selection.starts_of_runs(t, selection.taken(t, s, selection.order(t, s)))
    return kinds.size(folds.fold(t, starts, 0, lambda count, x: count + t.widen(x)))


@method("rank")
def rank(t: Translator, s: Value, method: Value = _AVERAGE, *, descending: Value = FALSE) -> Value:
    how = option(method, "method", "average", "min", "max", "dense", "ordinal")
    order, count = selection.order(t, s, option(descending, "descending"), True), core.length(s)
    ranked = selection.taken(t, s, order)
    starts = core.reader(t, selection.starts_of_runs(t, ranked))
    result = core.allocate(t, pl.Series, FLOAT64 if how == "average" else UINT32, count)
    first, runs = t.variable(0), t.variable(0)

    def end_run(stop: Operand) -> None:
        def put(index: Operand) -> None:
            average = t.call(p.to_float, first + 1 + stop) / 2.0
            ranks = {"min": first + 1, "max": stop, "dense": runs + 1, "ordinal": index + 1}
            item = Item(ranks.get(how, average), core.item_at(t, ranked, index).valid)
            core.put(t, result, core.item_at(t, order, index).operand, item)

        core.repeat(t, first, stop, put)
        t.assign(first, stop)
        t.assign(runs, runs + 1)

    def step(stop: Operand) -> None:
        is_last = t.eq(stop, count)
        t.when(is_last | starts(t.select(is_last, 0, stop)).operand, lambda: end_run(stop))

    core.repeat(t, 1, count + 1, step)
    return result


def _count_before(s: Any, element: Any, inclusive: Any) -> Any:
    """Polars would bisect other items too, and find what it may."""
    if element != element or s.has_nulls() or not s.is_sorted():
        kernel.give_up()
    return (s <= element if inclusive else s < element).sum()


@method(takes="iuf")
def search_sorted(t: Translator, s: Value, element: Value, side: Value = _ANY) -> Value:
    t.give_up_if(element.is_(kinds.NONE))
    if element.actual not in ((float, int) if core.dtype_of(s) == FLOAT64 else (int,)):
        raise Unsupported(f"`search_sorted` for {kinds.describe(element)} in this Series")
    inclusive = option(side, "side", "any", "left", "right") == "right"
    return dispatch.invoke(t, _count_before, s, element, const(inclusive))
