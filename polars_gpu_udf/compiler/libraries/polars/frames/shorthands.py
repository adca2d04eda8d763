"""The methods of a frame that do the same to each of its columns, or call another."""

from __future__ import annotations

import functools

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.libraries.polars import conversions
from polars_gpu_udf.compiler.libraries.polars.frames import arguments, samples
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import as_expression, build
from polars_gpu_udf.compiler.libraries.polars.frames.projections import (
    filter_,
    select,
    with_columns,
)
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Table, method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_ONE = const(1)


@registration.method((pl.DataFrame, pl.Expr), folds=False, splits=False)
def pipe(t: Translator, receiver: Value, function: Value, *args: Value, **named: Value) -> Value:
    return dispatch.apply(t, function, [receiver, *args], named)


def _of_all(t: Translator, table: Table, call: str, *args: Value, **named: Value) -> Value:
    return select(t, table, build(t, call, [build(t, "pl.all", []), *args], named))


def _of_some(t: Translator, table: Table, names: list[str], call: str, value: Value) -> Value:
    each = (build(t, call, [as_expression(t, const(name)), value]) for name in names)
    return with_columns(t, table, *each)


def _floats(t: Translator, table: Table) -> list[str]:
    return [name for name, dtype in samples.nulls_like(t, table).schema.items() if dtype.is_float()]


method("shift")(lambda t, table, n=_ONE: _of_all(t, table, "shift", n))
method("null_count")(lambda t, table: _of_all(t, table, "null_count"))
method("fill_nan")(lambda t, table, value: _of_some(t, table, _floats(t, table), "fill_nan", value))


@method()
def fill_null(
    t: Translator, table: Table, value: Value = NONE, strategy: Value = NONE, limit: Value = NONE
) -> Value:
    """A value fills only the columns whose dtypes Polars takes it to suit."""
    if value.is_(NONE):
        return _of_all(t, table, "fill_null", strategy=strategy, limit=limit)
    t.give_up_if(not (strategy.is_(NONE) and limit.is_(NONE)))
    if value.actual not in (bool, int, float, str):
        raise Unsupported("`DataFrame.fill_null` with this value")
    nulls = samples.nulls_like(t, table)
    filled = nulls.fill_null(conversions.sample_of(value.kind))
    return _of_some(t, table, [x.name for x in filled if x.count()], "fill_null", value)


@method()
def drop_nans(t: Translator, table: Table, subset: Value = NONE) -> Value:
    given = map(const, _floats(t, table)) if subset.is_(NONE) else arguments.flattened(t, [subset])
    tests = [build(t, "is_not_nan", [as_expression(t, x)]) for x in given]
    keeps = (build(t, "fill_null", [test, const(True)]) for test in tests)
    return filter_(t, table, *keeps) if tests else table.value()


@method()
def drop_nulls(t: Translator, table: Table, subset: Value = NONE) -> Value:
    names = map(const, table.columns) if subset.is_(NONE) else arguments.flattened(t, [subset])
    return filter_(t, table, *(build(t, "is_not_null", [as_expression(t, x)]) for x in names))


@method()
def cast(t: Translator, table: Table, dtypes: Value) -> Value:
    wanted = arguments.entries_of(t, dtypes).items()
    casts = (build(t, "cast", [as_expression(t, const(name)), dtype]) for name, dtype in wanted)
    return with_columns(t, table, *casts)


def _of_each_column(name: str, t: Translator, table: Table) -> Value:
    if not all(getattr(table.dtype(t, each), "is_numeric", bool)() for each in table.columns):
        raise Unsupported(f"`DataFrame.{name}` of other things than numbers")
    return _of_all(t, table, name)


for _name in "max", "mean", "median", "min", "std", "sum", "var", "interpolate":
    method(_name)(functools.partial(_of_each_column, _name))
