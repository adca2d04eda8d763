"""Working an expression out for a frame, with the stand-ins of Series."""

from __future__ import annotations

import functools
import inspect
import operator as op
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.libraries.polars import making
from polars_gpu_udf.compiler.libraries.polars.frames import (
    arguments,
    columns,
    expansion,
    functions,
    keys,
    lookups,
    rewriting,
    samples,
    subgroups,
)
from polars_gpu_udf.compiler.libraries.polars.frames.columns import Column
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import (
    AGGREGATES,
    OPERATORS,
    as_expression,
    build,
    is_expression,
    parts_of,
)
from polars_gpu_udf.compiler.libraries.polars.frames.subgroups import Subgroups
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Made, Table
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.protocols import attributes, dispatch, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.vectors import aliasing, core, selection
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Value, const

_ELEMENTWISE = (
    *("abs", "arccos", "arcsin", "arctan", "cast", "ceil", "clip", "cos", "cosh", "exp"),
    *("fill_nan", "floor", "is_finite", "is_in", "is_infinite", "is_nan", "is_not_nan"),
    *("is_not_null", "is_null", "log", "log10", "log1p", "not_", "round", "sign", "sin", "sinh"),
    *("sqrt", "tan", "tanh", "to_physical"),
)
_UNARY = {"__neg__": op.neg, "__invert__": op.invert, "__abs__": abs}


class Output(NamedTuple):
    """With `source`, it is that column of the frame as it is, and so need not be worked out."""

    name: str
    source: str | None
    column: Callable[[], Column]


def _is_constant(column: Column) -> bool:
    """Then Polars has seen the value itself, and would have refused it."""
    return kinds.is_known(column.value)


def _with_options(
    serve: Any, call: str, first: Any, args: list[Value], named: dict[str, Value]
) -> Any:
    try:
        inspect.signature(serve).bind(first, *args, **named)
    except TypeError:
        raise Unsupported(f"`{call}` in an expression, with these options,") from None
    return serve(first, *args, **named)


class Evaluator:
    """With `within`, the table is one of those groups."""

    def __init__(self, t: Translator, table: Table, within: Subgroups | None = None) -> None:
        self.t, self.table, self.within = t, table, within

    def expanded(self, given: Sequence[Value]) -> Iterator[Value]:
        for value in given:
            yield from expansion.expanded(self.t, self.table, as_expression(self.t, value))

    def outputs(self, given: Sequence[Value]) -> Iterator[Output]:
        for expression in self.expanded(given):
            sample = samples.of_expression(self.t, expression)
            names = list(samples.outcome(self.t, self.table, sample))
            if len(names) != 1:
                raise Unsupported("this expression of several columns")
            bare = sample.meta.undo_aliases()
            source = bare.meta.output_name() if bare.meta.is_column() else None
            yield Output(names[0], source, functools.partial(self.column, expression))

    def columns(self, given: Sequence[Value]) -> list[Column]:
        return list(map(self.column, self.expanded(given)))

    def column(self, value: Value) -> Column:
        """Anything but an expression is a literal."""
        t = self.t
        expression = value if is_expression(value) else build(t, "pl.lit", [value])
        call, args, named = parts_of(expression)
        dtype = self._dtype(samples.of_expression(t, expression))
        if self.within:
            subgroups.check_call(t, call, dtype)
        if call in ("alias", "pl.col", "pl.lit") or call.startswith("name."):
            return self._leaf(call, args, named, dtype)
        if call.startswith("__"):
            return self._operator(call, args, dtype)
        if call in rewriting.RULES:
            result = self.column(_with_options(rewriting.RULES[call], call, self, args, named))
            return replace(result, value=columns.checked(t, result.series(t), dtype, call))
        if call.startswith("pl."):
            return functions.evaluate(self, call.removeprefix("pl."), args, named, dtype)
        if call in ("then", "otherwise"):
            return self._branches(expression, dtype)
        own = getattr(self, f"_{call}_method", None)
        served = own and _with_options(own, call, dtype, args, named)
        return served or self._as_series(call, args, named, dtype)

    def _dtype(self, sample: Any) -> Any:
        found = (
            samples.outcome(self.t, self.table, sample).dtypes()
            if isinstance(sample, pl.Expr)
            else []
        )
        if len(found) != 1:
            raise Unsupported("this expression, where one column is needed,")
        return found[0]

    def _leaf(self, call: str, args: list[Value], named: dict[str, Value], dtype: Any) -> Column:
        t = self.t
        if call == "pl.col":
            (name,) = arguments.plain_names(t, arguments.flattened(t, [*args, *named.values()]))
            held = self.table.held(t, name)
            is_constant = isinstance(held, Made) and held.is_constant
            return Column(self.table.series(t, name), dtype, is_constant=is_constant)
        if call != "pl.lit":
            return self.column(args[0])
        value = args[0] if args else named["value"]
        if value.cls is pl.Series or core.is_vector(value):
            series = series_of(t, aliasing.shared(t, value))
            return Column(columns.checked(t, series, dtype, "lit"), dtype)
        column = Column(value, dtype, is_scalar=True)
        is_typed = len(args) + len(named) > 1
        return replace(column, value=column.series(t)) if is_typed else column

    def _operator(self, call: str, args: list[Value], dtype: Any) -> Column:
        t = self.t
        if call in _UNARY:
            operand = self.column(args[0])
            result = operators.unary(t, _UNARY[call], operand.series(t))
            return Column(columns.checked(t, result, dtype, call), dtype, operand.is_scalar)
        operator = OPERATORS[call.strip("_")]
        if operator is op.pow:
            args = [as_expression(t, each) for each in args]
        a, b = map(self.column, args)
        if operator not in registry.RELATIONS.values():
            return columns.arithmetical(t, operator, a, b, dtype)
        if {type(a.dtype), type(b.dtype)} & {pl.Categorical, pl.Enum}:
            t.give_up_if(pl.Enum in (a.dtype, b.dtype) and not any(map(_is_constant, (a, b))))
            return columns.compared(t, operator, a, b, None)
        literals = [each if is_expression(each) else build(t, "pl.lit", [each]) for each in args]
        common = self._dtype(pl.coalesce([samples.of_expression(t, each) for each in literals]))
        return columns.compared(t, operator, a, b, common)

    def _branches(self, expression: Value, dtype: Any) -> Column:
        """A chain of `when` and `then`, from its last link back."""
        t = self.t
        call, args, named = parts_of(expression)
        result = Column(NONE, dtype, is_scalar=True)
        if call == "otherwise":
            expression, last = (*args, *named.values())
            result = self.column(as_expression(t, last))
        while True:
            _, args, named = parts_of(expression)
            when, branch = (*args, *named.values())
            call, given, constraints = parts_of(when)
            earlier = given.pop(0) if call == "when" else None
            tests = self.conditions(given, constraints)
            is_scalar = all(test.is_scalar for test in tests)
            test = Column(columns.mask(t, tests, columns.height(tests)), pl.Boolean(), is_scalar)
            result = columns.chosen(t, test, self.column(as_expression(t, branch)), result, dtype)
            if earlier is None:
                return result
            expression = earlier

    def conditions(self, given: Sequence[Value], equal: dict[str, Value]) -> list[Column]:
        t = self.t
        tests = [build(t, "__eq__", [as_expression(t, const(n)), x]) for n, x in equal.items()]
        return self.columns([*arguments.flattened(t, given), *tests])

    # Methods that a Series lacks, or has with other arguments. None leaves one to the Series.

    def _fill_null_method(
        self, dtype: Any, of: Value, value: Value = NONE, **options: Value
    ) -> Column | None:
        if value.is_(NONE):
            return None
        return columns.coalesced(self.t, [self.column(of), self.column(value)], dtype)

    def _filter_method(self, dtype: Any, of: Value, *predicates: Value) -> Column:
        series = self.column(of).series(self.t)
        mask = columns.mask(self.t, self.conditions(predicates, {}), core.length(series))
        return Column(selection.filtered(self.t, series, mask), dtype)

    def _sort_by_method(
        self,
        dtype: Any,
        of: Value,
        *by: Value,
        descending: Value = FALSE,
        nulls_last: Value = FALSE,
    ) -> Column:
        t, series = self.t, self.column(of).series(self.t)
        each = [key.series(t) for key in self.columns(arguments.flattened(t, by))]
        t.give_up_if(t.ne(core.length(series), core.length(each[0])))
        order = keys.sorting(t, each, descending, nulls_last, is_stable=False)
        return Column(selection.taken(t, series, order), dtype)

    def for_groups(self, groups: Subgroups, expression: Value, *, for_rows: bool) -> Value:
        def compute(group: Table) -> Column:
            return Evaluator(self.t, group, groups).column(expression)

        return groups.collected(self.t, compute, for_rows=for_rows)

    def _over_method(self, dtype: Any, of: Value, partition_by: Value, *more: Value) -> Column:
        t = self.t
        by = self.columns([*arguments.flattened(t, [partition_by]), *more])
        groups = Subgroups.of(t, self.table, [key.series(t) for key in by])
        return Column(self.for_groups(groups, of, for_rows=True), dtype)

    def _get_method(self, dtype: Any, of: Value, index: Value) -> Column:
        t, series = self.t, self.column(of).series(self.t)
        position = self.column(index)
        if not position.is_scalar:
            raise Unsupported("`get` of several positions")
        return Column(dispatch.method(t, series, "gather", position.series(t)), dtype, True)

    def _implode_method(self, dtype: Any, of: Value) -> Column:
        items = dispatch.method(self.t, self.column(of).series(self.t), "to_list")
        return Column(making.of_list(self.t, kinds.pack(items), dtype), dtype, True)

    def _replace_method(self, dtype: Any, of: Value, old: Value) -> Column:
        column = self.column(of)
        return lookups.replaced(self.t, column, old, column, dtype)

    def _replace_strict_method(
        self,
        dtype: Any,
        of: Value,
        old: Value,
        *,
        default: Value | None = None,
        return_dtype: Value = NONE,
    ) -> Column:
        other = None if default is None else self.column(default)
        return lookups.replaced(self.t, self.column(of), old, other, dtype)

    def _first_method(self, dtype: Any, of: Value) -> Column:
        return Column(selection.first(self.t, self.column(of).series(self.t)), dtype, True)

    def _last_method(self, dtype: Any, of: Value) -> Column:
        backwards = core.backwards(self.column(of).series(self.t))
        return Column(selection.first(self.t, backwards), dtype, True)

    def _as_series(
        self, call: str, args: list[Value], named: dict[str, Value], dtype: Any
    ) -> Column:
        t, receiver = self.t, self.column(args[0])
        series, (*namespace, name) = receiver.series(t), call.split(".")
        if self.within and call in ("sum", "mean") and (call == "mean" or dtype.is_float()):
            return columns.of_scalar(t, self.within.total(t, series, is_mean=call == "mean"), dtype)
        if call in ("min", "max") and core.dtype_of(series).kind == "O":
            ranked = selection.taken(t, series, selection.order(t, series, call == "max", True))
            return Column(selection.first(t, ranked), dtype, True)

        def argument(value: Value) -> Value:
            if not is_expression(value):
                return value
            column = self.column(value)
            if column.is_scalar:
                return (
                    column.value if column.is_literal else dispatch.method(t, column.value, "item")
                )
            return column.value

        owner = attributes.get(t, series, namespace[0]) if namespace else series
        given = {keyword: argument(value) for keyword, value in named.items()}
        with t.errors_give_up():
            method = attributes.get(t, owner, name)
            result = dispatch.apply(t, method, list(map(argument, args[1:])), given)
        if call in AGGREGATES:
            return columns.of_scalar(t, result, dtype)
        is_scalar = call == "str.join" or (
            receiver.is_scalar and bool(namespace or call in _ELEMENTWISE)
        )
        if receiver.is_scalar and not is_scalar:
            raise Unsupported(f"`{call}` of a single value")
        return Column(columns.checked(t, result, dtype, call), dtype, is_scalar)
