"""Working out the expressions that are functions of Polars' own, such as `pl.len()`."""

from __future__ import annotations

import operator as op
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.compiler.libraries.polars import conversions
from polars_gpu_udf.compiler.libraries.polars.frames import (
    arguments,
    columns,
)
from polars_gpu_udf.compiler.libraries.polars.frames.columns import Column
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import (
    AGGREGATES,
    as_expression,
    build,
)
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.libraries.polars.frames.evaluation import Evaluator


def evaluate(
    evaluator: Evaluator, name: str, args: list[Value], named: dict[str, Value], dtype: Any
) -> Column:
    t, height = evaluator.t, kinds.size(evaluator.table.height)
    if name == "len":
        return columns.of_scalar(t, height, dtype)
    if name == "int_range" and set(named) <= {"dtype"} and len(args) in (1, 2):
        return _range(evaluator, args, dtype)
    if name == "duration":
        parts = {unit: evaluator.column(as_expression(t, x)) for unit, x in named.items()}
        return columns.duration(t, parts, dtype)
    if name == "repeat" and len(args) + ("n" in named) == 2:
        count = evaluator.column(as_expression(t, named.get("n") or args[1]))
        return columns.repeated(t, evaluator.column(args[0]), count, dtype)
    if name in AGGREGATES and len(args) == 1 and not named:
        return evaluator.column(build(t, name, [as_expression(t, args[0])]))
    if named or not name.endswith(("coalesce", "_horizontal")):
        raise Unsupported(f"`pl.{name}` with these arguments")
    each = evaluator.columns(arguments.flattened(t, args))
    if name == "sum_horizontal":
        return _total(evaluator, each, dtype)
    if name == "coalesce":
        return columns.coalesced(t, each, dtype)
    return columns.extreme(t, op.gt if name == "max_horizontal" else op.lt, each, dtype)


def _total(evaluator: Evaluator, terms: list[Column], dtype: Any) -> Column:
    """Polars adds them as a tree, whose shape shows in the last bits of floats."""
    if not dtype.is_numeric() or (dtype.is_float() and len(terms) > 2):
        raise Unsupported(f"`sum_horizontal` of these columns of {dtype}")
    zero = Column(const(0), dtype, is_scalar=True)
    total, *others = (columns.coalesced(evaluator.t, [term, zero], dtype) for term in terms)
    for other in others:
        total = columns.arithmetical(evaluator.t, op.add, total, other, dtype)
    return total


def _range(evaluator: Evaluator, args: list[Value], dtype: Any) -> Column:
    t, bounds = evaluator.t, [evaluator.column(as_expression(evaluator.t, each)) for each in args]
    if not all(bound.is_scalar and bound.dtype.is_integer() for bound in bounds):
        raise Unsupported("`pl.int_range` between columns")
    items = [core.item_at(t, bound.series(t, pl.Int64()), 0) for bound in bounds]
    for item in items:
        t.give_up_if(t.not_(item.valid) | (item.operand < 0) | (item.operand > core.MAX_LENGTH))
    start, stop = (0, *(item.operand for item in items))[-2:]
    count = t.select(stop > start, stop - start, 0)
    numbers = core.view(selection.positions(t, pl.Series, count), start, count)
    values.require_within(t, numbers, own := conversions.storage(dtype))
    return Column(core.noting(core.converted(t, numbers, own), maybe_sorted=True), dtype)
