"""Expressions that can be said with simpler ones.

A rule takes the evaluator and the call's arguments. The evaluator checks that what it gives has the
dtype of the original.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import (
    as_expression,
    build,
    is_expression,
)
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors.values import option
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, Value, const

F = TypeVar("F", bound=Callable[..., Value])
RULES: dict[str, Callable[..., Value]] = {}
_BOTH, _NOTHING = const("both"), const("")


class Context(Protocol):
    t: Translator

    def expanded(self, given: Sequence[Value]) -> Any: ...


def _rule(call: str) -> Callable[[F], F]:
    def register(rule: F) -> F:
        RULES[call] = rule
        return rule

    return register


def _literal(t: Translator, value: Value) -> Value:
    """Where a string is no column's name."""
    return value if is_expression(value) else build(t, "pl.lit", [value])


def _folded(t: Translator, operator: str, terms: Sequence[Value]) -> Value:
    if not terms:
        raise Unsupported("an expression of no columns")
    return functools.reduce(lambda a, b: build(t, operator, [a, b]), terms)


def _inputs(context: Context, given: Sequence[Value]) -> list[Value]:
    return list(context.expanded(arguments.flattened(context.t, given)))


@_rule("is_between")
def _is_between(
    context: Context, of: Value, lower_bound: Value, upper_bound: Value, closed: Value = _BOTH
) -> Value:
    t, ends = context.t, option(closed, "closed", "both", "left", "right", "none")
    low, high = (as_expression(t, bound) for bound in (lower_bound, upper_bound))
    above = build(t, "__ge__" if ends in ("both", "left") else "__gt__", [of, low])
    below = build(t, "__le__" if ends in ("both", "right") else "__lt__", [of, high])
    return build(t, "__and__", [above, below])


@_rule("eq_missing")
def _eq_missing(context: Context, of: Value, other: Value) -> Value:
    t = context.t
    nulls = [build(t, "is_null", [_literal(t, each)]) for each in (of, other)]
    return build(t, "fill_null", [build(t, "__eq__", [of, other]), build(t, "__and__", nulls)])


@_rule("ne_missing")
def _ne_missing(context: Context, of: Value, other: Value) -> Value:
    return build(context.t, "not_", [_eq_missing(context, of, other)])


def _scaled(factor: float, context: Context, of: Value) -> Value:
    doubles = build(context.t, "cast", [of, const(pl.Float64)])
    return build(context.t, "__mul__", [doubles, const(factor)])


def _of_all(operator: str, context: Context, *given: Value) -> Value:
    return _folded(context.t, operator, _inputs(context, given))


def _chained(operator: str, context: Context, *given: Value) -> Value:
    return _folded(context.t, operator, given)


RULES["radians"] = functools.partial(_scaled, math.pi / 180)
RULES["degrees"] = functools.partial(_scaled, 180 / math.pi)
RULES["pl.all_horizontal"] = functools.partial(_of_all, "__and__")
RULES["pl.any_horizontal"] = functools.partial(_of_all, "__or__")
RULES["and_"] = functools.partial(_chained, "__and__")
RULES["or_"] = functools.partial(_chained, "__or__")
RULES["pl.cum_sum"] = lambda context, name, /: build(
    context.t, "cum_sum", [as_expression(context.t, name)]
)


# Text


def _joined(t: Translator, inputs: Sequence[Value], between: Sequence[Value]) -> Value:
    """With a string before, between and after the inputs."""
    terms = [build(t, "pl.lit", between[:1])]
    for each, after in zip(inputs, between[1:], strict=True):
        terms += build(t, "cast", [each, const(pl.String)]), build(t, "pl.lit", [after])
    return _folded(t, "__add__", [x for x in terms if not _is_nothing(t, x)] or terms)


def _is_nothing(t: Translator, term: Value) -> bool:
    return term.kind == build(t, "pl.lit", [_NOTHING]).kind


@_rule("pl.concat_str")
def _concat_str(
    context: Context,
    exprs: Value,
    *more: Value,
    separator: Value = _NOTHING,
    ignore_nulls: Value = FALSE,
) -> Value:
    option(ignore_nulls, "ignore_nulls", False)
    inputs = [*_inputs(context, [exprs]), *context.expanded(more)]
    return _joined(context.t, inputs, [_NOTHING, *[separator] * (len(inputs) - 1), _NOTHING])


@_rule("pl.format")
def _format(context: Context, f_string: Value, *args: Value) -> Value:
    pieces, inputs = kinds.known(f_string, "a format").split("{}"), list(context.expanded(args))
    if len(pieces) != len(inputs) + 1 or not {"{", "}"}.isdisjoint("".join(pieces)):
        raise Unsupported("`pl.format` with other braces than `{}`")
    return _joined(context.t, inputs, list(map(const, pieces)))
