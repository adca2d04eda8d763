"""Frames of some of another's rows or columns, and of the rows of several."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.libraries.polars import conversions, series
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.libraries.polars.frames.reading import name_at
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Input, Made, Table, method
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import UINT32
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const

_ZERO, _FIVE, _INDEX, _VERTICAL = map(const, (0, 5, "index", "vertical"))


def _as_view(t: Translator, table: Table, pick: Any, *args: Value) -> Value:
    """The rows that a method of Series, which makes a view, picks."""
    count, start, step = pick(t, selection.positions(t, pl.Series, table.height), *args).parts[:3]
    return table.view(start, count, step).value()


method("head", "limit")(lambda t, table, n=_FIVE: _as_view(t, table, series.head, n))
method("tail")(lambda t, table, n=_FIVE: _as_view(t, table, series.tail, n))
method("slice")(
    lambda t, table, offset, length=NONE: _as_view(t, table, series.slice_, offset, length)
)
method("gather_every")(
    lambda t, table, n, offset=_ZERO: _as_view(t, table, series.gather_every, n, offset)
)
method("reverse")(lambda t, table: table.mapped(core.backwards).value())


@method()
def clear(t: Translator, table: Table) -> Value:
    return table.view(0, 0).value()


def only(t: Translator, table: Table, names: list[str]) -> Table:
    t.give_up_if(len(set(names)) < len(names))
    return table.having({name: table.held(t, name) for name in names})


def _rows(t: Translator, table: Table, key: Value) -> Table:
    if key.actual is int:
        with t.errors_give_up():
            return table.view(indices.checked_index(t, key, table.height), 1)
    if key.cls is slice:
        picked = indices.subscript(values.refuse, selection.sliced)
        return Table.of(t, _as_view(t, table, picked, key))
    everywhere = selection.positions(t, pl.Series, table.height)
    if key.cls not in (list, pl.Series, np.ndarray):
        values.refuse(t, key, "an index of a DataFrame")
    chosen = series.gather(t, everywhere, key)
    t.give_up_if(key.cls is list and t.eq(core.length(chosen), 0))  # it would pick no columns
    return table.taken(t, chosen)


def _are_names(t: Translator, key: Value) -> bool:
    if key.cls not in (list, tuple):
        return False
    if isinstance(key.kind, kinds.Captured):
        return all(item.cls is str for item in arguments.items_of(t, key))
    return set().union(*values.item_classes(t, key)) == {str}


def _subscript(t: Translator, frame: Value, key: Value) -> Value:
    table = Table.of(t, frame)
    if key.cls is str:
        return table.series(t, arguments.name_in(key))
    if _are_names(t, key):
        return only(t, table, arguments.plain_names(arguments.items_of(t, key))).value()
    if key.cls is not tuple:
        return _rows(t, table, key).value()
    if len(keys := arguments.items_of(t, key)) != 2:
        raise Unsupported("indexing a DataFrame with this `tuple`")

    def cells(rows: Value, columns: Value) -> Value:
        if columns.actual in (str, int):
            column = table.series(t, name_at(t, table, columns))
            with t.errors_give_up():
                return dispatch.special(t, column, "__getitem__", "a Series", rows)
        if columns.cls is slice:
            bounds = (kinds.known(bound, "a slice of columns") for bound in columns.items)
            names = list(table.columns)[slice(*bounds)]
        else:
            names = [name_at(t, table, each) for each in arguments.items_of(t, columns)]
        return _rows(t, only(t, table, names), rows).value()

    return t.cases(cells, *keys)


special_method(pl.DataFrame, "__getitem__")(
    lambda t, frame, key: t.cases(lambda each: _subscript(t, frame, each), key)
)


@method()
def drop(t: Translator, table: Table, *columns: Value, strict: Value = TRUE) -> Value:
    names = arguments.plain_names(arguments.flattened(t, columns))
    t.give_up_if(option(strict, "strict") and not table.columns.keys() >= set(names))
    return only(t, table, [name for name in table.columns if name not in names]).value()


@method()
def rename(t: Translator, table: Table, mapping: Value) -> Value:
    new = {old: arguments.name_in(name) for old, name in arguments.entries_of(t, mapping).items()}
    renamed = {new.get(name, name): held for name, held in table.columns.items()}
    t.give_up_if(len(renamed) < len(table.columns) or not new.keys() <= table.columns.keys())
    return table.having(renamed).value()


@method()
def with_row_index(
    t: Translator, table: Table, name: Value = _INDEX, offset: Value = _ZERO
) -> Value:
    label, first = arguments.name_in(name), whole(t, offset)
    if pl.get_index_type() != pl.UInt32:
        raise Unsupported("`with_row_index` in this build of Polars")
    t.give_up_if((label in table.columns) | (first < 0) | (first + table.height >= 2**32))
    numbers = core.view(selection.positions(t, pl.Series, table.height), first, table.height)
    index = core.noting(core.converted(t, numbers, UINT32), maybe_sorted=True)
    return table.having({label: Made(index), **table.columns}).value()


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


@registration.function(pl.concat, folds=False)
def concat(t: Translator, items: Value, *, how: Value = _VERTICAL) -> Value:
    join = _stacked if option(how, "how", "vertical", "horizontal") == "vertical" else _side_by_side

    def of_parts(*parts: Value) -> Value:
        t.give_up_if(not parts)
        if parts[0].cls is pl.DataFrame:
            return join(t, [Table.of(t, part) for part in parts]).value()
        t.give_up_if(join is not _stacked or any(part.cls is not pl.Series for part in parts))
        whole_ = conversions.joined(t, [series_of(t, part) for part in parts])
        return core.noting(whole_, name=core.kind_of(series_of(t, parts[0])).name)

    return t.cases(of_parts, *arguments.items_of(t, items))
