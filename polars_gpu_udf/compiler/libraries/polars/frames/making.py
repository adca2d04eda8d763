"""Making a DataFrame: from a dict, from Series, or from rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.libraries.polars import conversions, dtypes, making, structs
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Table
from polars_gpu_udf.compiler.libraries.polars.operands import method, series_of
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.collections.named import field_names
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Unrolled, Value, const

Schema = dict[str, Any]  # a dtype is None where it is to be inferred


def _schema(t: Translator, given: Value) -> Schema:
    if given.is_(NONE):
        return {}
    if given.cls is pl.Schema:
        pairs = dtypes.entries_of(t, given)
    elif containers.builtin_class(given) is dict:
        pairs = arguments.entries_of(t, given)
    else:
        each = [x.items if x.cls is tuple else (x, NONE) for x in arguments.items_of(t, given)]
        pairs = {arguments.name_in(t, name): dtype for name, dtype in each}
        t.give_up_if(len(pairs) < len(each))
    return {name: None if x.is_(NONE) else dtypes.complete(t, x) for name, x in pairs.items()}


def _is_column(value: Value) -> bool:
    return any(each.cls in (list, tuple, range, pl.Series, np.ndarray) for each in value.variants)


def _usual(t: Translator, scalar: Value) -> Value:
    """Its kind decides a column's dtype, and Polars can join only frames that agree on that."""
    best = max(scalar.variants, key=lambda each: (not each.is_(NONE), each.cls is float))

    def keep(each: Value) -> Value:
        if each.cls is not best.cls or (each.actual is not best.actual and each.cls is not float):
            t.give_up()
        return dispatch.invoke(t, float, each) if each.actual is np.float64 else each

    return t.cases(keep, scalar)


def _of_dict(t: Translator, given: Mapping[str, Value], wanted: Schema) -> Table:
    held = {
        name: making.of_values(t, value, wanted.get(name))
        for name, value in given.items()
        if _is_column(value)
    }
    height = core.length(next(iter(held.values()))) if held else 1
    scalars = {name: value for name, value in given.items() if name not in held}
    t.give_up_if(bool(scalars) and t.eq(height, 0))
    for name, value in scalars.items():
        dtype = wanted.get(name)
        if dtype is None:
            value = _usual(t, value)
            # An integer's dtype depends on whether it is repeated beside a column.
            sample = {"scalar": conversions.sample_of(value.kind), "other": [0] if held else 0}
            dtype = pl.DataFrame(sample).dtypes[0]
        series = conversions.repeated(t, value, height, dtype)
        scalars[name] = core.noting(series, maybe_sorted=True)
    return Table.of_series(t, {name: (held | scalars)[name] for name in given})


def _cells(rows: Any, index: Any, width: Any) -> Any:
    return [row[index] if len(row) == width else kernel.give_up() for row in rows]


def _fields(rows: Any, name: Any) -> Any:
    return [row.get(name) for row in rows]


def _has_keys(row: Any, names: Any) -> Any:
    """Polars takes the columns in the order in which it first meets them."""
    if tuple(row) != names:
        kernel.give_up()


def _of_rows(t: Translator, rows: Value, schema: Schema, overrides: Schema, orient: Any) -> Table:
    shapes = making.item_kinds(t, rows)
    classes = {kind.actual for kind in shapes}
    if classes <= {dict}:
        names = list(schema or dict.fromkeys(n for x in shapes for n in field_names(t, x)))
        t.give_up_if(not names)
        if not schema:
            t.give_up_if(t.eq(logic.length(t, rows), 0))
            first = containers.item_at(t, rows, 0)
            dispatch.invoke(t, _has_keys, first, const(tuple(names)))
        cells = [dispatch.invoke(t, _fields, rows, const(name)) for name in names]
    elif classes <= {tuple, list} and orient == "row":
        widths = {len(kind.items) for kind in shapes if isinstance(kind, Unrolled)}
        names = list(schema) or [f"column_{index}" for index in range(min(widths, default=0))]
        width = const(len(names))
        cells = [dispatch.invoke(t, _cells, rows, const(i), width) for i in range(len(names))]
    else:
        raise Unsupported(
            "a DataFrame of these items", advice='pass dicts, or tuples with `orient="row"`'
        )
    wanted = schema | overrides
    each = zip(names, cells, strict=True)
    return Table.of_series(
        t, {n: making.of_list(t, x, wanted.get(n), in_rows=True) for n, x in each}
    )


def _name_of(t: Translator, series: Value) -> str:
    if (name := core.kind_of(series).name) is None:
        t.want_names()
        raise Unsupported("a column whose name is not a constant", advice="call `alias`")
    return name


def _of_series(t: Translator, *each: Value) -> Value:
    held = [series_of(t, series) for series in each]
    named = {_name_of(t, series): series for series in held}
    t.give_up_if(len(named) < len(held) or "" in named)
    return Table.of_series(t, named).value()


def of_columns(t: Translator, columns: Value) -> Value:
    """From a list of Series."""
    return t.cases(lambda *each: _of_series(t, *each), *arguments.items_of(t, columns))


def _matrix_column(matrix: Any, index: Any, width: Any, by_rows: Any) -> Any:
    """Without being told, Polars goes by how a square matrix lies in memory."""
    if matrix.ndim != 2 or matrix.shape[1] != width or not (by_rows or len(matrix) != width):
        kernel.give_up()
    return matrix[:, index].copy()


def _of_matrix(t: Translator, matrix: Value, wanted: Schema, orient: Any) -> Table:
    if not wanted:
        raise Unsupported("a DataFrame of an array, without `schema`,")
    known = const(len(wanted)), const(orient == "row")
    columns = {
        name: dispatch.invoke(t, _matrix_column, matrix, const(index), *known)
        for index, name in enumerate(wanted)
    }
    return _of_dict(t, columns, wanted)


@registration.function(pl.from_numpy, folds=False)
def from_numpy(t: Translator, data: Value, schema: Value = NONE, *, orient: Value = NONE) -> Value:
    t.give_up_if(data.cls is not np.ndarray)
    return frame(t, data, schema, orient=orient)


@registration.function(pl.from_records, folds=False)
def from_records(
    t: Translator, data: Value, schema: Value = NONE, *, orient: Value = NONE
) -> Value:
    t.give_up_if(data.cls not in (list, tuple))
    return frame(t, data, schema, orient=orient)


@registration.function(pl.DataFrame, pl.from_dicts, pl.from_dict, folds=False)
def frame(
    t: Translator,
    data: Value = NONE,
    schema: Value = NONE,
    *,
    schema_overrides: Value = NONE,
    orient: Value = NONE,
    strict: Value = kinds.TRUE,
    infer_schema_length: Value = NONE,
) -> Value:
    # Rows on which these would matter are given up.
    option(strict, "strict")
    if not infer_schema_length.is_(NONE):
        t.give_up_if(values.whole(t, infer_schema_length) < making.INFERRING_ROWS)
    declared, overrides = _schema(t, schema), _schema(t, schema_overrides)
    how = option(orient, "orient", None, "row")
    if data.is_(NONE):
        t.give_up_if(not declared)  # a frame without columns
        empty = dispatch.display(t, list, [])
        return _of_dict(t, dict.fromkeys(declared, empty), declared | overrides).value()
    if containers.builtin_class(data) is dict:
        given = arguments.entries_of(t, data)
        t.give_up_if(not given or bool(declared and list(declared) != list(given)))
        t.give_up_if(not overrides.keys() <= given.keys())

        columns = {name: value for name, value in given.items() if _is_column(value)}

        def of_each(*each: Value) -> Value:
            chosen = given | dict(zip(columns, each, strict=True))
            return _of_dict(t, chosen, declared | overrides).value()

        return t.cases(of_each, *columns.values())
    if data.cls is np.ndarray and not overrides:
        return _of_matrix(t, data, declared, how).value()
    if data.cls not in (list, tuple):
        values.refuse(t, data, "a dict or a list for a DataFrame")
    data = containers.resolve(t, data)
    if {kind.cls for kind in making.item_kinds(t, data)} == {pl.Series} and not (
        declared or overrides or how
    ):
        return of_columns(t, data)
    table = _of_rows(t, data, declared, overrides, how)
    t.give_up_if(not overrides.keys() <= table.columns.keys())
    return table.value()


@method()
def to_frame(t: Translator, s: Value, name: Value = NONE) -> Value:
    return Table.of_series(
        t, {_name_of(t, s) if name.is_(NONE) else arguments.name_in(t, name): s}
    ).value()


@registration.method(structs.StructNameSpace, folds=False)
def unnest(t: Translator, namespace: Value) -> Value:
    names = structs.names(t, namespace)
    return Table.of_series(t, {n: structs.field(t, namespace, const(n)) for n in names}).value()


@method()
def value_counts(t: Translator, s: Value, *, sort: Value = kinds.FALSE) -> Value:
    """Polars promises no order, or none among equal counts. Here it is that of first places."""
    name = core.kind_of(s).name
    t.give_up_if(name == "count")
    distinct = dispatch.method(t, s, "filter", dispatch.method(t, s, "is_first_distinct"))
    counts = dispatch.method(t, s, "unique_counts")
    label = conversions.UNKNOWN_NAME if name is None else name
    result = Table.of_series(t, {label: distinct, "count": counts}).value()
    if not option(sort, "sort"):
        return result
    return dispatch.invoke(t, _by_count, result)


def _by_count(counts: Any) -> Any:
    return counts.sort("count", descending=True)
