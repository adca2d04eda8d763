"""The methods of a Series that ask which of its items are equal, in terms of simpler ones."""

from __future__ import annotations

from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars.operands import method
from polars_gpu_udf.compiler.libraries.polars.ordering import is_first_distinct
from polars_gpu_udf.compiler.types.vectors import core, selection
from polars_gpu_udf.compiler.types.vectors.elements import UINT32, Item
from polars_gpu_udf.compiler.values.kinds import Value

_in_python = registration.method(pl.Series, inlined=True, folds=False)


@_in_python
def is_last_distinct(s: Any, /) -> Any:
    return s.reverse().is_first_distinct().reverse()


@_in_python
def is_unique(s: Any, /) -> Any:
    return s.is_first_distinct() & s.is_last_distinct()


@_in_python
def is_duplicated(s: Any, /) -> Any:
    return ~s.is_unique()


@_in_python
def arg_unique(s: Any, /) -> Any:
    return s.is_first_distinct().arg_true()


@method()
def unique_counts(t: Translator, s: Value) -> Value:
    """Each is counted at its first place, which a stable sort puts at the start of its run."""
    order, counts = selection.order(t, s), core.allocate(t, pl.Series, UINT32, core.length(s))
    start = t.variable(0)

    def count(index: Operand, begins: Item) -> None:
        t.assign(start, t.select(begins.operand, index, start))
        core.put(t, counts, core.item_at(t, order, start).operand, Item(index - start + 1))

    core.each(t, selection.starts_of_runs(t, selection.taken(t, s, order)), count)
    return selection.filtered(t, counts, is_first_distinct(t, s))


@_in_python
def mode(s: Any, /) -> Any:
    """Polars gives several in a random order. Here they are in that of their first places."""
    counts = s.unique_counts()
    if not len(counts):
        kernel.give_up()
    return s.unique(maintain_order=True).filter(counts == counts.max())
