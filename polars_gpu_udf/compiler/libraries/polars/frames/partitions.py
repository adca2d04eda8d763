"""`partition_by` and `group_by`. Where Polars' order of groups is random, here it is kept."""

from __future__ import annotations

from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import operation, special_method
from polars_gpu_udf.compiler.libraries.polars.frames import arguments, samples
from polars_gpu_udf.compiler.libraries.polars.frames.evaluation import Evaluator
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import as_expression, build
from polars_gpu_udf.compiler.libraries.polars.frames.selections import only
from polars_gpu_udf.compiler.libraries.polars.frames.subgroups import Subgroups
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Made, Table, method
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const
from polars_gpu_udf.compiler.values.objects import Body
from polars_gpu_udf.polars_compat.methods import GroupBy


@method()
def group_by(t: Translator, table: Table, *by: Value, maintain_order: Value = FALSE) -> Value:
    """Its items are the frame, and the names of its keys."""
    option(maintain_order, "maintain_order")
    names = arguments.plain_names(t, arguments.flattened(t, by))
    only(t, table, names)
    return kinds.unrolled(GroupBy, [table.value(), kinds.pack(*map(const, names))])


def _groups(t: Translator, grouped: Value) -> tuple[Subgroups, list[str]]:
    if not isinstance(grouped.kind, kinds.Unrolled):
        raise Unsupported("groups that were made outside the function")
    table, names = Table.of(t, grouped.items[0]), list(kinds.known(grouped.items[1]))
    return Subgroups.of(t, table, [table.series(t, name) for name in names]), names


@operation()
def in_order(t: Translator, grouped: Value, /) -> Value:
    """A frame with each group's rows together, and the first row of each."""
    groups, _ = _groups(t, grouped)
    return kinds.pack(groups.table.value(), groups.starts)


def _frames(grouped: Any) -> Any:
    frame, starts = in_order(grouped)
    bounds = [*starts, len(frame)]
    return [frame[bounds[index] : bounds[index + 1]] for index in range(len(starts))]


@method()
def partition_by(
    t: Translator, table: Table, by: Value, *more_by: Value, maintain_order: Value = FALSE
) -> Value:
    names = [*arguments.flattened(t, [by]), *more_by]
    t.give_up_if(t.eq(table.height, 0))
    return dispatch.invoke(t, _frames, group_by(t, table, *names, maintain_order=maintain_order))


def _with_keys(grouped: Any, names: Any) -> Any:
    for frame in _frames(grouped):
        yield frame[list(names)].row(0), frame


@special_method(GroupBy, "__iter__")
def _iterate(t: Translator, grouped: Value, body: Body) -> None:
    if not isinstance(grouped.kind, kinds.Unrolled):
        raise Unsupported("groups that were made outside the function")
    iteration.iterate(t, dispatch.invoke(t, _with_keys, grouped, grouped.items[1]), body)


@registration.method(GroupBy, folds=False)
def agg(t: Translator, grouped: Value, /, *aggs: Value, **named: Value) -> Value:
    groups, names = _groups(t, grouped)
    firsts = only(t, groups.table, names).taken(t, groups.starts)
    held = dict(firsts.columns)
    given = [as_expression(t, each) for each in arguments.flattened(t, aggs)]
    given += (build(t, "alias", [as_expression(t, x), const(name)]) for name, x in named.items())
    evaluator = Evaluator(t, groups.table)
    for expression in given:
        if samples.of_expression(
            t, expression
        ).meta.has_multiple_outputs():  # Polars would leave out the keys
            raise Unsupported("an expression of several columns in `agg`, within a group,")
        (output,) = evaluator.outputs([expression])
        t.give_up_if(output.name in held)
        held[output.name] = Made(evaluator.for_groups(groups, expression, for_rows=False))
    return firsts.having(held).value()


@registration.method(GroupBy, "len", folds=False)
def _len(t: Translator, grouped: Value, name: Value = NONE) -> Value:
    label = "len" if name.is_(NONE) else arguments.name_in(t, name)
    return agg(t, grouped, **{label: build(t, "pl.len", [])})
