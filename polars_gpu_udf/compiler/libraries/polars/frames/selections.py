"""Frames of some of another's rows or columns, and of the rows of several."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.libraries.polars import series
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.libraries.polars.frames.reading import name_at
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Made, Table, method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import UINT32
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const

_ZERO, _FIVE, _INDEX = map(const, (0, 5, "index"))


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
        return table.series(t, arguments.name_in(t, key))
    if _are_names(t, key):
        return only(t, table, arguments.plain_names(t, arguments.items_of(t, key))).value()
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
    names = arguments.plain_names(t, arguments.flattened(t, columns))
    t.give_up_if(option(strict, "strict") and not table.columns.keys() >= set(names))
    return only(t, table, [name for name in table.columns if name not in names]).value()


@method()
def rename(t: Translator, table: Table, mapping: Value) -> Value:
    new = {
        old: arguments.name_in(t, name) for old, name in arguments.entries_of(t, mapping).items()
    }
    renamed = {new.get(name, name): held for name, held in table.columns.items()}
    t.give_up_if(len(renamed) < len(table.columns) or not new.keys() <= table.columns.keys())
    return table.having(renamed).value()


@method()
def with_row_index(
    t: Translator, table: Table, name: Value = _INDEX, offset: Value = _ZERO
) -> Value:
    label, first = arguments.name_in(t, name), whole(t, offset)
    if pl.get_index_type() != pl.UInt32:
        raise Unsupported("`with_row_index` in this build of Polars")
    t.give_up_if((label in table.columns) | (first < 0) | (first + table.height >= 2**32))
    numbers = core.view(selection.positions(t, pl.Series, table.height), first, table.height)
    index = core.noting(core.converted(t, numbers, UINT32), maybe_sorted=True)
    return table.having({label: Made(index), **table.columns}).value()
