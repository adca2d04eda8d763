"""Expressions that stand for several columns, such as `pl.all().sum()`."""

from __future__ import annotations

from collections.abc import Iterator

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.libraries.polars.frames import samples
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import (
    Expression,
    build,
    is_expression,
    parts_of,
)
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Table
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import Value, const


def _selections_in(t: Translator, expression: Value) -> Iterator[Value]:
    """The parts that stand for several columns, so that the whole is worked out for each."""
    call, args, named = parts_of(expression)
    if call in ("pl.col", "pl.all", "pl.exclude", "exclude"):
        if samples.of_expression(t, expression).meta.has_multiple_outputs() and not (
            call == "pl.all" and args
        ):
            yield expression
    elif not call.endswith(
        ("_horizontal", ".coalesce", ".concat_str")
    ):  # those take all of them at once
        for value in filter(is_expression, [*args, *named.values()]):
            yield from _selections_in(t, value)


def _with_column(t: Translator, expression: Value, selection: Value, name: str) -> Value:
    """The expression for one of the columns that a part of it stands for."""
    if expression.kind == selection.kind:
        return build(t, "pl.col", [const(name)])
    if not isinstance(expression.kind, Expression):
        return expression
    call, args, named = parts_of(expression)
    each = [_with_column(t, value, selection, name) for value in (*args, *named.values())]
    return build(t, call, each[: len(args)], dict(zip(named, each[len(args) :], strict=True)))


def expanded(t: Translator, table: Table, expression: Value) -> list[Value]:
    """An expression for each column that this one gives."""
    found = list(_selections_in(t, expression))
    if len({each.kind for each in found}) > 1:
        raise Unsupported("an expression with two selections of several columns")
    if not found:
        return [expression]
    names = samples.outcome(t, table, samples.of_expression(t, found[0]))
    return [_with_column(t, expression, found[0], name) for name in names]
