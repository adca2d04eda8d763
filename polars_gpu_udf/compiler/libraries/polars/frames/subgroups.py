"""The groups within a frame, as `over`, `group_by` and `partition_by` make them.

Polars works an expression out for groups with other code than for a column. So only the calls
that give the same either way are served, and sums, which it compensates there.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, known_answers
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.libraries.polars import conversions, temporals
from polars_gpu_udf.compiler.libraries.polars.frames import keys
from polars_gpu_udf.compiler.libraries.polars.frames.columns import Column
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Table
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64, INT64, Item
from polars_gpu_udf.compiler.values.kinds import Value, const

_ALIKE = {
    *("abs", "alias", "all", "any", "backward_fill", "cast", "count", "cum_count", "cum_max"),
    *("cum_min", "cum_sum", "diff", "drop_nulls", "fill_null", "filter", "first", "forward_fill"),
    *("is_between", "is_in", "is_not_null", "is_null", "last", "len", "max", "mean", "min"),
    *("n_unique", "null_count", "otherwise", "rank", "shift", "sum", "then"),
    *("pl.col", "pl.count", "pl.first", "pl.int_range", "pl.last", "pl.len", "pl.lit", "pl.max"),
    *("pl.mean", "pl.min", "pl.n_unique", "pl.sum"),
}
_DIVIDING = "__truediv__", "__floordiv__", "__mod__", "__pow__"
_MOST_ROWS = 256  # for many, Polars may add in parts
_UNLIKE = "a sum of floats for the groups within a frame that is long or sorted"


def check_call(t: Translator, call: str, dtype: Any) -> None:
    if not (call in _ALIKE or call.startswith(("__", "dt.", "name."))):
        raise Unsupported(f"`{call}` for the groups within a frame")
    if call in _DIVIDING and dtype.is_float():
        t.outputs.inexact.add("a division or a power for the groups within a frame")


def _compensated(s: Any, is_mean: Any) -> Any:
    """A group of one item is not added up, which shows if that is -0.0."""
    total, error, count = 0.0, 0.0, 0
    for x in s:
        if x is not None:
            step = x - error
            total, error, count = total + step, (total + step - total) - step, count + 1
            if not math.isfinite(error) or (x == 0.0 and math.copysign(1.0, x) < 0.0):
                kernel.give_up()
    return total if not is_mean else total / count if count else None


@functools.cache
def _is_compensated() -> bool:
    df = pl.DataFrame({"key": [n % 5 for n in range(200)], "x": [math.tan(n) for n in range(200)]})
    x = pl.col("x")
    found = df.group_by("key").agg(x, total=x.sum(), mean=x.mean()).drop("key").rows()
    return all([_compensated(xs, how) for how in (False, True)] == rest for xs, *rest in found)


@dataclass(frozen=True)
class Subgroups:
    """`table` has each group's rows together, and the groups in the order of their first rows."""

    table: Table
    order: Value  # where each of its rows was
    starts: Value
    maybe_sorted: bool

    @classmethod
    def of(cls, t: Translator, table: Table, by: Sequence[Value]) -> Subgroups:
        t.give_up_if(not by)
        for key in by:
            t.give_up_if(t.ne(core.length(key), table.height))
        ranked = keys.order(t, by, [False] * len(by), [False] * len(by))
        begins = core.reader(t, core.stored(t, keys.starts_of_runs(t, by, ranked)))
        leaders, leader = core.allocate(t, pl.Series, INT64, table.height), t.variable(0)

        def note(index: Operand, position: Item) -> None:
            t.assign(leader, t.select(begins(index).operand, position.operand, leader))
            core.put(t, leaders, position.operand, Item(leader))

        core.each(t, ranked, note)
        order = selection.order(t, leaders)
        is_first = selection.starts_of_runs(t, selection.taken(t, leaders, order))
        starts = selection.filtered(t, selection.positions(t, pl.Series, table.height), is_first)
        flagged = any(core.kind_of(key).maybe_sorted for key in by)
        return cls(table.taken(t, order), order, starts, flagged)

    @property
    def count(self) -> Word:
        return core.length(self.starts)

    def span(self, t: Translator, index: Operand) -> tuple[Operand, Operand]:
        """A group's first row, and its height."""
        is_last = t.eq(index + 1, self.count)
        start, after = (
            core.item_at(t, self.starts, at).operand
            for at in (index, t.select(is_last, index, index + 1))
        )
        return start, t.select(is_last, self.table.height, after) - start

    def total(self, t: Translator, s: Value, *, is_mean: bool) -> Value:
        """Of one group's numbers. Small integers give the same in any order."""
        known_answers.require(t, "polars", _is_compensated)
        if core.dtype_of(s) == FLOAT64:
            t.outputs.inexact.update([_UNLIKE] * self.maybe_sorted)
            t.inexact_if(self.table.height > _MOST_ROWS, _UNLIKE)
        elif core.dtype_of(s).kind in "biu":
            temporals.require_near(t, conversions.widened(t, s, pl.Int64()), 2**32)
        else:
            raise Unsupported("adding these items for the groups within a frame")
        return dispatch.invoke(t, _compensated, core.converted(t, s, FLOAT64), const(is_mean))

    def collected(
        self, t: Translator, compute: Callable[[Table], Column], *, for_rows: bool
    ) -> Value:
        """An item for each group, or for each row in the order that the rows had."""
        count = self.table.height if for_rows else self.count
        room, made = core.allocate(t, pl.Series, INT64, count), list[Value]()

        def fill(index: Operand) -> None:
            start, height = self.span(t, index)
            column = compute(self.table.view(start, height))
            if not (for_rows or column.is_scalar):
                raise Unsupported("an expression in `agg` that is no aggregate, within a group,")
            items = column.stretched(t, height if for_rows else 1)
            made.append(result := core.noting(room, dtype=core.dtype_of(items)))
            t.give_up_if(for_rows and t.ne(core.length(items), height))

            def put(at: Operand, item: Item) -> None:
                place = core.item_at(t, self.order, start + at).operand if for_rows else index
                core.put(t, result, place, item)

            core.each(t, items, put)

        core.repeat(t, 0, self.count, fill)
        return core.noting(made[0], maybe_sorted=True) if made else t.give_up()
