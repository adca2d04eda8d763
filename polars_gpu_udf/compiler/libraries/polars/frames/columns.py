"""What an expression gives, and the operations that take several such things at once."""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.polars import arithmetic, conversions, temporals, texts
from polars_gpu_udf.compiler.libraries.polars.operands import without_nulls
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, Item
from polars_gpu_udf.compiler.values.kinds import Value

_MICROSECONDS = {"microseconds": 1, "milliseconds": 10**3, "seconds": 10**6, "minutes": 60 * 10**6}
_MICROSECONDS |= {"hours": 3600 * 10**6, "days": 86_400 * 10**6, "weeks": 7 * 86_400 * 10**6}


@dataclass(frozen=True)
class Column:
    """A Series, or a Python scalar that has yet to be given a dtype."""

    value: Value
    dtype: Any  # the one that it has by itself
    is_scalar: bool = False  # a Series then has one item, which goes with every row
    is_constant: bool = False  # as for `Made`

    @property
    def is_literal(self) -> bool:
        return not core.is_vector(self.value)

    def series(self, t: Translator, dtype: Any = None) -> Value:
        """In its own dtype, or in one that Polars has chosen for it and others."""
        dtype = self.dtype if dtype is None else dtype
        if self.is_literal:
            return conversions.repeated(t, self.value, 1, dtype)
        return conversions.widened(t, self.value, dtype)

    def stretched(self, t: Translator, count: Operand, dtype: Any = None) -> Value:
        series = self.series(t, dtype)
        if self.is_scalar:
            return core.noting(core.view(series, 0, count, 0), maybe_sorted=True)
        return series


def height(columns: Sequence[Column]) -> Operand:
    return next((core.length(each.value) for each in columns if not each.is_scalar), 1)


def _made_from(series: Value, dtype: Any, *operands: Column) -> Column:
    return Column(series, dtype, all(each.is_scalar for each in operands))


def _is_one_value(column: Column) -> bool:
    return column.is_scalar or column.is_constant


def _may_be_one_value(t: Translator, column: Column) -> Operand:
    """Polars flags a column as sorted where it holds it as one value."""
    if _is_one_value(column) or not core.kind_of(column.value).maybe_sorted:
        return False
    count, result = core.length(column.value), t.variable(False)

    def compare_ends() -> None:
        first, last = (core.item_at(t, column.value, index).operand for index in (0, count - 1))
        t.assign(result, t.eq(first, last))

    t.when(t.variable(count) > 1, compare_ends)
    return result


def arithmetical(t: Translator, operator: Operator, a: Column, b: Column, dtype: Any) -> Column:
    count = height([a, b])
    if any(each.dtype.is_temporal() for each in (a, b)):
        operands = [each.stretched(t, count) for each in (a, b)]
        return _made_from(temporals.binary(t, operator, *operands), dtype, a, b)
    if operator is op.add and a.dtype == b.dtype == pl.String:
        return _made_from(texts.added(t, *(x.stretched(t, count) for x in (a, b))), dtype, a, b)
    own = conversions.storage(dtype)
    if own.kind == "O" or (own.kind == "b") > (operator in (op.and_, op.or_, op.xor)):
        raise Unsupported(f"arithmetic in an expression of dtype {dtype}")
    x, y = (each.stretched(t, count, dtype) for each in (a, b))
    if operator is op.pow:
        return _made_from(
            arithmetic.power(t, operator, x, b.value if b.is_literal else y), dtype, a, b
        )
    if own.kind == "f" and operator in arithmetic.DIVISIONS:
        for each in a, b:
            t.inexact_if(_may_be_one_value(t, each), "dividing by or into a column of one value")
    scalars = [_is_one_value(each) for each in (a, b)]
    side = scalars.index(True) if sum(scalars) == 1 else None
    result = _made_from(arithmetic.of_columns(t, operator, x, y, side), dtype, a, b)
    return Column(result.value, dtype, result.is_scalar, all(scalars) and not result.is_scalar)


def compared(t: Translator, relation: Operator, a: Column, b: Column, common: Any) -> Column:
    x, y = (each.stretched(t, height([a, b]), common) for each in (a, b))
    return _made_from(arithmetic.compare_columns(t, relation, x, y), pl.Boolean(), a, b)


def chosen(t: Translator, test: Column, yes: Column, no: Column, dtype: Any) -> Column:
    """As `when`, `then` and `otherwise` do."""
    count = height([test, yes, no])
    if test.dtype != pl.Boolean:
        raise Unsupported("a condition that is not Boolean")

    def item(t: Translator, holds: Item, x: Item, y: Item) -> Item:
        pairs = zip(x, y, strict=True)
        return Item(*(t.select(holds.valid & holds.operand, a, b) for a, b in pairs))

    branches = conversions.alike(t, [each.stretched(t, count, dtype) for each in (yes, no)])
    series = core.combined(t, core.dtype_of(branches[0]), item, test.stretched(t, count), *branches)
    return _made_from(without_nulls(series), dtype, test, yes, no)


def coalesced(t: Translator, columns: Sequence[Column], dtype: Any) -> Column:
    each = conversions.alike(t, [x.stretched(t, height(columns), dtype) for x in columns])

    def item(t: Translator, *items: Item) -> Item:
        def either(a: Item, b: Item) -> Item:
            return Item(t.select(a.valid, a.operand, b.operand), a.valid | b.valid)

        return functools.reduce(either, items)

    series = without_nulls(core.combined(t, core.dtype_of(each[0]), item, *each))
    return _made_from(series, dtype, *columns)


def extreme(t: Translator, beats: Operator, columns: Sequence[Column], dtype: Any) -> Column:
    """Across each row, without its nulls."""
    own = conversions.storage(dtype)
    if own.kind not in "iuf":
        raise Unsupported(f"the horizontal extreme of {dtype}")

    def item(t: Translator, *items: Item) -> Item:
        def better(a: Item, b: Item) -> Item:
            is_odd = elements.is_nan(t, a.operand, own) | elements.is_nan(t, b.operand, own)
            is_odd |= elements.are_opposite_zeros(t, own, a.operand, b.operand)
            t.give_up_if(a.valid & b.valid & is_odd)
            wins = t.not_(a.valid) | (
                b.valid & elements.compare(t, beats, own, b.operand, a.operand)
            )
            return Item(t.select(wins, b.operand, a.operand), a.valid | b.valid)

        return functools.reduce(better, items)

    each = [column.stretched(t, height(columns), dtype) for column in columns]
    return _made_from(without_nulls(core.combined(t, own, item, *each)), dtype, *columns)


def duration(t: Translator, parts: Mapping[str, Column], dtype: Any) -> Column:
    """The sum of whole numbers of units."""
    if not parts or not all(
        unit in _MICROSECONDS and x.dtype.is_integer() for unit, x in parts.items()
    ):
        raise Unsupported("`pl.duration` with these arguments")
    sizes, given = tuple(map(_MICROSECONDS.__getitem__, parts)), list(parts.values())
    counts = [each.stretched(t, height(given), pl.Int64()) for each in given]
    for size, series in zip(sizes, counts, strict=True):
        temporals.require_near(t, series, 2**59 // size)

    def total(t: Translator, *numbers: Operand) -> Any:
        return functools.reduce(op.add, map(op.mul, numbers, sizes))

    return _made_from(core.mapped(t, conversions.storage(dtype), total, *counts), dtype, *given)


def repeated(t: Translator, value: Column, times: Column, dtype: Any) -> Column:
    if not (value.is_scalar and times.is_scalar and times.dtype.is_integer()):
        raise Unsupported("`pl.repeat` of a column")
    count, valid = core.item_at(t, times.series(t, pl.Int64()), 0)
    t.give_up_if(t.not_(valid) | (count < 0) | (count > core.MAX_LENGTH))
    return Column(value.stretched(t, count, dtype), dtype, is_constant=True)


def mask(t: Translator, conditions: Sequence[Column], count: Operand) -> Value:
    """Of the rows for which all of them hold."""
    if not conditions or any(each.dtype != pl.Boolean for each in conditions):
        raise Unsupported("a condition that is not Boolean")
    masks = [each.stretched(t, count) for each in conditions]
    return core.mapped(t, BOOL, lambda t, *xs: functools.reduce(op.and_, xs), *masks)


def of_scalar(t: Translator, value: Value, dtype: Any) -> Column:
    """The result of an aggregate."""
    return Column(conversions.repeated(t, value, 1, dtype), dtype, is_scalar=True)


def checked(t: Translator, series: Value, dtype: Any, call: str) -> Value:
    """A stand-in's result, which must have the dtype that Polars gives the expression."""
    if not core.is_vector(series) or values.polars_dtype(t, core.dtype_of(series)) != dtype:
        raise Unsupported(f"`{call}` in an expression of dtype {dtype}")
    return series
