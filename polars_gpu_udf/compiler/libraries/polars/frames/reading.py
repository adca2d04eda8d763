"""What a frame holds, as other things: its shape, its columns, its rows and its cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.registration import operation, special_method
from polars_gpu_udf.compiler.libraries.polars import conversions, dtypes, making
from polars_gpu_udf.compiler.libraries.polars.frames.arguments import name_in
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Input, Table, method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.types.vectors.elements import Objects
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Value, const
from polars_gpu_udf.compiler.values.objects import Body

_ZERO, _NO_NAME = const(0), const("")
_in_python = registration.method(pl.DataFrame, inlined=True, folds=False)


def _attribute(name: str, reader: Callable[[Translator, Table], Value]) -> None:
    registration.attribute(pl.DataFrame, name, lambda t, frame: reader(t, Table.of(t, frame)))


def _dtypes(t: Translator, table: Table) -> list[Value]:
    found = [table.dtype(t, name) for name in table.columns]
    unknown = Value(kinds.Foreign("the dtype of a column that cannot be read"))
    return [unknown if dtype is None else dtypes.as_value(dtype) for dtype in found]


def _names(table: Table) -> list[Value]:
    return list(map(const, table.columns))


_attribute("height", lambda t, table: kinds.size(table.height))
_attribute("width", lambda t, table: const(len(table.columns)))
_attribute(
    "shape", lambda t, table: kinds.pack(kinds.size(table.height), const(len(table.columns)))
)
_attribute("columns", lambda t, table: dispatch.display(t, list, _names(table)))
_attribute("dtypes", lambda t, table: dispatch.display(t, list, _dtypes(t, table)))
_attribute("schema", lambda t, table: dtypes.schema(_names(table), _dtypes(t, table)))
method("is_empty")(lambda t, table: kinds.boolean(t.eq(table.height, 0)))
method("collect_schema")(lambda t, table: dtypes.schema(_names(table), _dtypes(t, table)))
method("clone")(lambda t, table: table.value())
method("get_column")(lambda t, table, name: table.series(t, name_in(t, name)))
special_method(pl.DataFrame, "__len__")(lambda t, frame: kinds.size(Table.of(t, frame).height))
special_method(pl.DataFrame, "__bool__")(lambda t, frame: t.throw(TypeError))
special_method(pl.DataFrame, "__contains__")(
    lambda t, frame, name: const(name_in(t, name) in Table.of(t, frame).columns)
)


def _as_result(t: Translator, *frame: Any) -> NoReturn:
    raise Unsupported("returning a DataFrame", Reason.RESULT, advice="use `map_groups`")


hooks.dtype.register(pl.DataFrame)(_as_result)
hooks.write.register(pl.DataFrame)(_as_result)


# Columns


def name_at(t: Translator, table: Table, key: Value) -> str:
    """A column is chosen by its name, or by its position."""
    if key.actual is not int:
        return name_in(t, key)
    names, index = list(table.columns), int(kinds.known(key, "a column's position"))
    return names[index] if -len(names) <= index < len(names) else t.give_up()


@method()
def to_series(t: Translator, table: Table, index: Value = _ZERO) -> Value:
    t.give_up_if(index.actual is not int)
    return table.series(t, name_at(t, table, index))


@method()
def get_columns(t: Translator, table: Table) -> Value:
    return dispatch.display(t, list, [table.series(t, name) for name in table.columns])


@special_method(pl.DataFrame, "__iter__")
def _iterate(t: Translator, frame: Value, body: Body) -> None:
    table = Table.of(t, frame)
    for name in table.columns:
        with t.inside(name):
            body(table.series(t, name))


@method()
def to_dict(t: Translator, table: Table, *, as_series: Value = TRUE) -> Value:
    held = [table.series(t, name) for name in table.columns]
    if not option(as_series, "as_series"):
        held = [dispatch.method(t, series, "to_list") for series in held]
    return dispatch.dict_display(t, _names(table), held)


def _by_columns(*columns: Any) -> Any:
    return np.vstack(columns).T


@method()
def to_numpy(t: Translator, table: Table) -> Value:
    held = [table.series(t, name) for name in table.columns]
    if any(core.dtype_of(series).kind not in "iuf" for series in held):
        raise Unsupported("`DataFrame.to_numpy` of other things than numbers")
    samples = {name: [1] for name in table.columns}
    schema = {name: table.dtype(t, name) for name in table.columns}
    dtype = pl.DataFrame(samples, schema).to_numpy().dtype
    arrays = [values.array_of_series(t, core.converted(t, series, dtype)) for series in held]
    matrix = dispatch.invoke(t, _by_columns, *arrays)
    return dispatch.invoke(t, np.asarray, matrix)


# Rows


def _cell(t: Translator, table: Table, name: str, position: Any) -> Value:
    held = table.columns[name]
    if isinstance(held, Input) and held.unreadable:
        return Value(kinds.Foreign(f"a value of the column {name!r} of dtype {held.unreadable}"))
    series = table.series(t, name)
    if getattr(core.dtype_of(series), "declared", None) is not None:
        return Value(
            kinds.Foreign(f"a list or a dict that the function put in the column {name!r}")
        )
    return values.python(t, core.item_at(t, series, position), core.dtype_of(series))


@operation()
def row_at(t: Translator, frame: Value, index: Value, named: Value, /) -> Value:
    """At a position that is in range."""
    table, position = Table.of(t, frame), values.whole(t, index)
    cells = [_cell(t, table, name, position) for name in table.columns]
    is_named = option(named, "named")
    return dispatch.dict_display(t, _names(table), cells) if is_named else kinds.pack(*cells)


@method()
def row(t: Translator, table: Table, index: Value, *, named: Value = FALSE) -> Value:
    values.whole(t, index)
    with t.errors_give_up():
        position = indices.checked_index(t, index, table.height)
    return row_at(t, table.value(), kinds.integer(position), named)


@_in_python
def iter_rows(frame: Any, /, *, named: Any = False, buffer_size: Any = 512) -> Any:
    if kernel.constant(buffer_size) < 0:
        kernel.give_up()
    for index in range(frame.height):
        yield row_at(frame, index, named)


@_in_python
def rows(frame: Any, /, *, named: Any = False) -> Any:
    return [row_at(frame, index, named) for index in range(frame.height)]


@_in_python
def to_dicts(frame: Any, /) -> Any:
    return frame.rows(named=True)


@method()
def item(t: Translator, table: Table, row: Value = NONE, column: Value = NONE) -> Value:
    if row.is_(NONE) and column.is_(NONE):
        t.give_up_if(len(table.columns) != 1)
        return dispatch.method(t, to_series(t, table), "item")
    t.give_up_if(row.is_(NONE) or column.is_(NONE))
    with t.errors_give_up():
        return dispatch.method(t, table.series(t, name_at(t, table, column)), "item", row)


@method()
def to_struct(t: Translator, table: Table, name: Value = _NO_NAME) -> Value:
    fields = {each: table.dtype(t, each) for each in table.columns}
    if not all(dtype is not None and making.is_simple(dtype) for dtype in fields.values()):
        raise Unsupported("a Series of structs with these fields")
    records = dispatch.method(t, table.value(), "to_dicts")
    t.give_up_if(len(held := making.item_kinds(t, records)) != 1)  # it is not yet known
    dtype = Objects(held[0], pl.Struct(fields))
    s = values.of_items(t, pl.Series, dtype, records, conversions.item_of)
    return core.noting(s, name=name_in(t, name))
