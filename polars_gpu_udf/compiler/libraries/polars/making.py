"""Making a Series, and making other things of one."""

from __future__ import annotations

from datetime import date
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.libraries.numpy.operands import has_texts
from polars_gpu_udf.compiler.libraries.polars import conversions, dtypes, temporals, texts
from polars_gpu_udf.compiler.libraries.polars.operands import is_name, method, name_in, series_of
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.vectors import aliasing, core, folds, values
from polars_gpu_udf.compiler.types.vectors.elements import Dtype, Objects
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, TRUE, Heap, Kind, Value, const
from polars_gpu_udf.compiler.values.objects import Generator

INFERRING_ROWS = 100  # that Polars looks at, for a frame of rows


def _cast(t: Translator, s: Value, dtype: Any) -> Value:
    own, now = core.dtype_of(s), values.polars_dtype(t, core.dtype_of(s))
    if now in (dtype, pl.Null):
        return conversions.widened(t, s, dtype)
    if (now, dtype) == (pl.Date, pl.String):
        return temporals.as_text(t, s, "%Y-%m-%d")
    if dtype == pl.String:
        has_categories = isinstance(now, pl.Categorical | pl.Enum)
        return conversions.as_text(t, s) if has_categories else texts.of_numbers(t, s)
    if now == pl.String:
        return texts.to_numbers(t, s, conversions.storage(dtype))
    if now.is_temporal() and dtype in (pl.Int32, pl.Int64, pl.Float64):
        return conversions.widened(t, temporals.to_physical(t, s), dtype)
    if now == pl.Date and isinstance(dtype, pl.Datetime) and dtype.time_zone is None:
        return temporals.as_moments(t, s, dtype)
    if isinstance(now, pl.Datetime) and now.time_zone is None and dtype == pl.Date:
        return conversions.each_item(t, s, conversions.storage(dtype), lambda moment: moment.date())
    if "O" in (own.kind, conversions.storage(dtype).kind):
        raise Unsupported(f"casting a Series of {now} to {dtype}")
    return conversions.widened(t, s, dtype)


@method()
def cast(t: Translator, s: Value, dtype: Value, *, strict: Value = TRUE) -> Value:
    option(strict, "strict")
    return _cast(t, s, dtypes.complete(t, dtype))


@method()
def to_numpy(
    t: Translator, s: Value, *, writable: Value = FALSE, allow_copy: Value = TRUE
) -> Value:
    option(allow_copy, "allow_copy", True)
    if core.dtype_of(s).kind == "O":
        return dispatch.invoke(t, np.asarray, s)
    return values.array_of_series(t, s, writable=option(writable, "writable"))


def item_kinds(t: Translator, sequence: Value) -> list[Kind]:
    kind = sequence.kind
    items = [t.inference.item_of(kind)] if isinstance(kind, Heap) else getattr(kind, "items", ())
    return list(dict.fromkeys(variant for item in items for variant in kinds.variants_of(item)))


def _require_float(items: Any, in_rows: Any) -> None:
    """Among integers. A Series goes by its first item, and a frame by its first rows."""
    for index, item in enumerate(items):
        if isinstance(item, float) and (index < INFERRING_ROWS or not in_rows):
            return
        if item is not None and not in_rows:
            break
    kernel.give_up()


def _inferred(t: Translator, items: Value, present: list[Kind], *, in_rows: bool) -> Any:
    def dtype_of(sample: Any) -> Any:
        return (
            pl.DataFrame([(sample,)], orient="row").dtypes[0]
            if in_rows
            else pl.Series([sample]).dtype
        )

    found = {dtype_of(conversions.sample_of(kind)) for kind in present}
    if found == {pl.Int64(), pl.Float64()}:
        dispatch.invoke(t, _require_float, items, const(in_rows))
        return pl.Float64()
    if len(found) > 1:
        raise Unsupported("a Series of these items", advice="keep to one type, or pass `dtype`")
    t.give_up_if(isinstance(items.kind, Heap) and not item_kinds(t, items))  # not yet known
    return found.pop() if found else pl.Null()


def _copies(lists: Any, is_inferred: Any) -> Any:
    if is_inferred and any(x is None or not x or x[0] is None for x in lists):
        kernel.give_up()
    return [None if x is None else [item for item in x] for x in lists]  # noqa: C416


def is_simple(dtype: Any) -> bool:
    """Whether Python's value for an item of it has all that the item has."""
    return dtype.base_type() in values.FROM_POLARS or values.is_as_in_python(dtype)


def _of_lists(t: Translator, lists: Value, dtype: Any) -> tuple[Value, Dtype]:
    """Copies of them, and the dtype of a Series that holds those."""
    copies = dispatch.invoke(t, _copies, lists, const(dtype is None))
    held = [kind for kind in item_kinds(t, copies) if kind != NONE.kind]
    t.give_up_if(not held)
    classes = {kind.actual for each in held for kind in item_kinds(t, Value(each))} - {type(None)}
    is_plain = len(held) == len(classes) == 1 and classes <= {bool, int, float, str}
    if is_plain and dtype is None:
        dtype = values.polars_dtype(t, Objects(held[0]))
    if not (is_plain and isinstance(dtype, pl.List) and {dtype.inner.to_python()} == classes) or (
        not is_simple(dtype.inner)
    ):
        raise Unsupported(
            "a Series of these lists", advice="keep to numbers or strings of one type"
        )
    return copies, Objects(held[0], dtype)


def _as_structs(rows: Any, schema: Any) -> Any:
    """Without a schema, a Series is stricter than a frame about the classes in one field."""
    if any(row is None for row in rows):
        kernel.give_up()
    frame = pl.DataFrame(rows, schema=schema)
    for column in frame.get_columns() if schema is None else ():
        classes = float if column.dtype.is_float() else (int, str, date)
        for index, row in enumerate(rows):
            if not (isinstance(row[column.name], classes) or (index and row[column.name] is None)):
                kernel.give_up()
    return frame.to_struct()


def _of_dicts(t: Translator, rows: Value, dtype: Any) -> Value:
    if dtype is not None and not isinstance(dtype, pl.Struct):
        raise Unsupported(f"a Series of dicts, with the dtype {dtype},")
    fields = dtype.to_schema() if dtype else {}
    schema = dtypes.schema(list(map(const, fields)), list(map(dtypes.as_value, fields.values())))
    with t.errors_give_up():
        return dispatch.invoke(t, _as_structs, rows, schema if dtype else NONE)


def of_list(t: Translator, items: Value, dtype: Any, *, in_rows: bool = False) -> Value:
    """With no `dtype` it is inferred, from a Series' items or from a column of a frame's rows."""
    is_listed = isinstance(items.kind, Heap | kinds.Unrolled) and items.cls is not range
    items = containers.resolve(t, items if is_listed else dispatch.invoke(t, list, items))
    present = [kind for kind in item_kinds(t, items) if kind != NONE.kind]
    if present and all(kind.cls is dict for kind in present):
        return _of_dicts(t, items, dtype)
    if present and all(kind.cls is list for kind in present):
        items, own = _of_lists(t, items, dtype)
    else:
        own = conversions.storage(dtype or _inferred(t, items, present, in_rows=in_rows))
    s = values.of_items(t, pl.Series, own, items, conversions.item_of)
    if dtype is None and present:  # with only nulls, its dtype would be Null
        count = core.length(s)
        first = t.select(in_rows and count > INFERRING_ROWS, INFERRING_ROWS, count)
        t.give_up_if(t.eq(folds.count_valid(t, core.view(s, 0, first)), 0))
    return s


def of_values(t: Translator, given: Value, dtype: Any) -> Value:
    if given.cls in (list, tuple, range, Generator):
        return of_list(t, given, dtype)
    if not core.is_vector(given) and given.cls not in (pl.Series, np.ndarray):
        values.refuse(t, given, "the values of a Series")
    if has_texts(given):  # an empty one may be taken for one of objects
        t.give_up_if(t.eq(core.length(given), 0))
        s = of_list(t, values.to_list(t, given), pl.String())
    else:
        s = series_of(t, aliasing.shared(t, given))
    return s if dtype is None else _cast(t, s, dtype)


@registration.function(pl.Series, folds=False)
def series(
    t: Translator,
    name: Value = NONE,
    values: Value = NONE,
    dtype: Value = NONE,
    *,
    strict: Value = TRUE,
    nan_to_null: Value = FALSE,
) -> Value:
    if not is_name(name) and not name.is_(NONE):
        t.give_up_if(not values.is_(NONE))
        name, values = NONE, name
    wanted = None if dtype.is_(NONE) else dtypes.complete(t, dtype)
    given = dispatch.display(t, list, []) if values.is_(NONE) else values
    option(strict, "strict")  # rows on which it would matter are given up
    s = of_values(t, given, wanted)
    drops_nan = option(nan_to_null, "nan_to_null") and given.cls is np.ndarray
    if drops_nan and core.dtype_of(series_of(t, given)).kind == "f":
        t.give_up_if(core.dtype_of(s).kind != "f")
        s = dispatch.method(t, s, "fill_nan", NONE)
    if not name.is_(NONE):
        return core.noting(s, name=name_in(name))
    return core.noting(
        s, name=core.kind_of(series_of(t, given)).name if given.cls is pl.Series else ""
    )
