"""Frames of the rows or the columns of several."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.libraries.polars import conversions
from polars_gpu_udf.compiler.libraries.polars.frames import arguments, making
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Frame, Input, Made, Table, method
from polars_gpu_udf.compiler.libraries.polars.making import item_kinds
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.protocols import iteration
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.vectors import core
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values.kinds import FALSE, Heap, Value, const

_VERTICAL = const("vertical")
# They differ only for frames that do, and such rows are given up.
_DOWNWARDS = "vertical", "vertical_relaxed", "diagonal", "diagonal_relaxed"


def _stacked(t: Translator, tables: list[Table]) -> Table:
    first, *others = tables
    t.give_up_if(any(list(other.columns) != list(first.columns) for other in others))
    held: dict[str, Input | Made] = {}
    for name, source in first.columns.items():
        if isinstance(source, Input) and all(other.columns[name] == source for other in others):
            held[name] = source
        else:
            held[name] = Made(conversions.joined(t, [table.series(t, name) for table in tables]))
    positions = conversions.joined(t, [table.positions for table in tables])
    return replace(first, positions=positions, columns=held)


def _side_by_side(t: Translator, tables: list[Table]) -> Table:
    first, *others = tables
    held = dict(first.columns)
    for other in others:
        t.give_up_if(t.ne(other.height, first.height) | bool(held.keys() & other.columns.keys()))
        held |= {name: Made(other.series(t, name)) for name in other.columns}
    return first.having(held)


method("vstack")(lambda t, table, other: _stacked(t, [table, Table.of(t, other)]).value())


@method()
def hstack(t: Translator, table: Table, columns: Value) -> Value:
    other = columns if columns.cls is pl.DataFrame else making.of_columns(t, columns)
    return t.cases(lambda each: _side_by_side(t, [table, Table.of(t, each)]).value(), other)


def _stacked_list(t: Translator, frames: Value) -> Table:
    """Of any number of frames, which are all of one kind."""
    count, height, start = containers.length(t, frames), t.variable(0), t.variable(0)
    t.give_up_if(t.eq(count, 0))

    def table_at(index: Any) -> Table:
        return Table.of(t, containers.item_at(t, frames, index))

    def append(index: Any) -> None:
        table = table_at(index)
        for target, source in zip(whole.vectors, table.vectors, strict=True):
            core.fill(t, core.view(target, start, table.height), source)
        t.assign(start, start + table.height)

    core.repeat(t, 0, count, lambda index: t.assign(height, height + table_at(index).height))
    whole = table_at(0).mapped(lambda x: core.allocate(t, pl.Series, core.dtype_of(x), height))
    core.repeat(t, 0, count, append)
    held = {
        name: Made(conversions.in_chunks(x.series)) if isinstance(x, Made) else x
        for name, x in whole.columns.items()
    }
    return whole.having(held)


@registration.function(pl.concat, folds=False)
def concat(t: Translator, items: Value, *, how: Value = _VERTICAL, rechunk: Value = FALSE) -> Value:
    option(rechunk, "rechunk")
    join = (
        _stacked if option(how, "how", *_DOWNWARDS, "horizontal") in _DOWNWARDS else _side_by_side
    )
    is_open = isinstance(items.kind, Heap) and iteration.try_unroll(t, items) is None
    if is_open and join is _stacked and [type(kind) for kind in item_kinds(t, items)] == [Frame]:
        return _stacked_list(t, items).value()

    def of_parts(*parts: Value) -> Value:
        t.give_up_if(not parts)
        if parts[0].cls is pl.DataFrame:
            return join(t, [Table.of(t, part) for part in parts]).value()
        t.give_up_if(not how.is_(_VERTICAL) or any(part.cls is not pl.Series for part in parts))
        whole_ = conversions.joined(t, [series_of(t, part) for part in parts])
        return core.noting(whole_, name=core.kind_of(series_of(t, parts[0])).name)

    return t.cases(of_parts, *arguments.items_of(t, items))
