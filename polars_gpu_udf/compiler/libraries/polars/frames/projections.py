"""The methods of a frame that take expressions: `select`, `with_columns`, `filter` and the like."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars import conversions
from polars_gpu_udf.compiler.libraries.polars.frames import arguments, columns
from polars_gpu_udf.compiler.libraries.polars.frames.columns import Column
from polars_gpu_udf.compiler.libraries.polars.frames.evaluation import Evaluator
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import as_expression, build
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Input, Made, Table, method
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Item
from polars_gpu_udf.compiler.values.kinds import FALSE, Value, const

Outputs = dict[str, Column | str]  # a string names a column that stays as it is


def _outputs(
    t: Translator,
    table: Table,
    exprs: Sequence[Value],
    named: Mapping[str, Value],
    then: Callable[[Outputs], Value],
) -> Value:
    if len(exprs) == 1 and exprs[0].cls is pl.DataFrame:
        exprs = [dispatch.method(t, exprs[0], "get_columns")]
    given = arguments.flattened(t, exprs)
    if len(exprs) == 1 and exprs[0].cls is np.ndarray:  # Polars takes each item for an input
        raise Unsupported("an array without a name here", advice="pass it as `name=array`")

    def of_each(*each: Value) -> Value:
        renamed = zip(each[len(given) :], named, strict=True)
        aliases = [build(t, "alias", [as_expression(t, x), const(name)]) for x, name in renamed]
        found: Outputs = {}
        for name, source, column in Evaluator(t, table).outputs([*each[: len(given)], *aliases]):
            if name == conversions.UNKNOWN_NAME:
                t.want_names()
                raise Unsupported("a column whose name is not a constant", advice="call `alias`")
            t.give_up_if(name in found)
            found[name] = column() if source is None else source
        return then(found)

    return t.cases(of_each, *given, *named.values())


def _made(t: Translator, column: Column, height: Operand) -> Made:
    series = column.stretched(t, height)
    t.give_up_if(t.ne(core.length(series), height))
    return Made(series, column.is_scalar or column.is_constant)


def _beside(t: Translator, table: Table, found: Outputs) -> dict[str, Input | Made]:
    return {
        name: table.held(t, each) if isinstance(each, str) else _made(t, each, table.height)
        for name, each in found.items()
    }


@method("select", "select_seq", splits=False)
def select(t: Translator, table: Table, /, *exprs: Value, **named: Value) -> Value:
    def selected(found: Outputs) -> Value:
        made = {name: each for name, each in found.items() if isinstance(each, Column)}
        if len(made) < len(found):
            return table.having(_beside(t, table, found)).value()
        height = columns.height(list(made.values()))
        held = {name: _made(t, column, height) for name, column in made.items()}
        return Table.of_series(t, {name: x.series for name, x in held.items()}).having(held).value()

    return _outputs(t, table, exprs, named, selected)


@method("with_columns", "with_columns_seq", splits=False)
def with_columns(t: Translator, table: Table, /, *exprs: Value, **named: Value) -> Value:
    def added(found: Outputs) -> Value:
        return table.having({**table.columns, **_beside(t, table, found)}).value()

    return _outputs(t, table, exprs, named, added)


@method("filter")
def filter_(t: Translator, table: Table, /, *predicates: Value, **constraints: Value) -> Value:
    is_list = len(predicates) == 1 and predicates[0].cls is list
    if is_list and set().union(*values.item_classes(t, predicates[0])) == {bool}:
        predicates = (values.of_iterable(t, pl.Series, BOOL, predicates[0], only=(bool,)),)
    conditions = Evaluator(t, table).conditions(predicates, constraints)
    return table.filtered(t, columns.mask(t, conditions, table.height)).value()


@method()
def remove(t: Translator, table: Table, /, *predicates: Value, **constraints: Value) -> Value:
    conditions = Evaluator(t, table).conditions(predicates, constraints)
    holds = columns.mask(t, conditions, table.height)
    keeps = core.combined(t, BOOL, lambda t, x: Item(t.not_(x.valid & x.operand)), holds)
    return table.filtered(t, keeps).value()


def _generated(
    call: str, t: Translator, /, *args: Value, eager: Value = FALSE, **named: Value
) -> Value:
    """A function that needs no frame, and so can give a Series at once."""
    expression = build(t, call, args, named)
    if not values.option(eager, "eager"):
        return expression
    nothing = Table(0, selection.positions(t, pl.Series, 0), {})
    (output,) = Evaluator(t, nothing).outputs([expression])
    return core.noting(output.column().series(t), name=output.name)


for _function, _call in (
    (pl.int_range, "int_range"),
    (pl.arange, "int_range"),
    (pl.repeat, "repeat"),
):
    registration.function(_function, folds=False, splits=False)(
        functools.partial(_generated, f"pl.{_call}")
    )
