"""An expression as a value: a tree of the calls that built it, which `evaluation` works out."""

from __future__ import annotations

import functools
import json
import operator as op
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.libraries.polars.frames import arguments
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Kind, Value, const
from polars_gpu_udf.polars_compat import recipes

_COLUMN = pl.col("")
_NAMESPACES = {name: type(getattr(_COLUMN, name)) for name in ("dt", "name", "str", "struct")}

# Methods that give one value, and those that give a column, as a Series' of the same name do
AGGREGATES = (
    *("all", "any", "arg_max", "arg_min", "count", "dot", "first", "kurtosis", "last", "len"),
    *("max", "mean", "median", "min", "n_unique", "nan_max", "nan_min", "null_count", "product"),
    *("quantile", "skew", "std", "sum", "var"),
)
TRANSFORMS = (
    *("abs", "arccos", "arcsin", "arctan", "arg_sort", "arg_true", "arg_unique", "backward_fill"),
    *("cast", "ceil", "clip", "cos", "cosh", "cum_count", "cum_max", "cum_min", "cum_prod"),
    *("cum_sum", "diff", "drop_nans", "drop_nulls", "ewm_mean", "exp", "fill_nan", "fill_null"),
    *("filter", "floor", "forward_fill", "gather", "gather_every", "head", "interpolate"),
    *("is_duplicated", "is_finite", "is_first_distinct", "is_in", "is_infinite"),
    *("is_last_distinct", "is_nan", "is_not_nan", "is_not_null", "is_null", "is_unique", "limit"),
    *("log", "log10", "log1p", "not_", "pct_change", "rank", "reverse", "rolling_max"),
    *("rolling_mean", "rolling_median", "rolling_min", "rolling_std", "rolling_sum", "rolling_var"),
    *("round", "shift", "sign", "sin", "sinh", "slice", "sort", "sqrt", "tail", "tan"),
    *("tanh", "unique", "ewm_std", "ewm_var", "extend_constant", "mode"),
    *("rle_id", "to_physical"),
)
_CALLS = (
    *(*AGGREGATES, *TRANSFORMS, "alias", "and_", "degrees", "eq_missing", "exclude", "get"),
    *("implode", "is_between", "ne_missing", "or_", "otherwise", "over", "radians", "replace"),
    *("replace_strict", "sort_by", "then", "when"),
)
_FUNCTIONS = (
    *("all", "all_horizontal", "any_horizontal", "coalesce", "concat_str", "count", "cum_sum"),
    *("duration", "exclude", "first", "format", "last", "len", "lit", "max", "max_horizontal"),
    *("mean", "median", "min", "min_horizontal", "n_unique", "std", "sum", "sum_horizontal"),
    *("var", "when"),
)
OPERATORS = {
    operator.__name__.rstrip("_"): operator
    for operator in (
        *(op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod, op.pow),
        *(op.and_, op.or_, op.xor, *registry.RELATIONS.values()),
    )
}


@dataclass(frozen=True)
class Expression(Kind):
    """A call and its arguments, of which the last are keywords. A method's first is its receiver.

    `call` is the name of a method, "pl.name", "namespace.name", or "__name__" for an operator.
    """

    call: str
    keywords: tuple[str, ...]
    arguments: kinds.Unrolled
    cls: type = field(default=pl.Expr)

    @property
    def layout(self) -> kinds.Layout:
        return self.arguments.layout


def is_expression(value: Value) -> bool:
    return isinstance(value.kind, Expression)


def as_expression(t: Translator, value: Value) -> Value:
    """Where a string is a column's name."""
    if value.cls is pl.Expr or is_expression(value):
        return _as_now(t, value)
    return build(t, "pl.col" if value.cls is str else "pl.lit", [value])


def parts_of(expression: Value) -> tuple[str, list[Value], dict[str, Value]]:
    kind = expression.kind
    assert isinstance(kind, Expression)
    given = Value(kind.arguments, expression.parts).items
    split = len(given) - len(kind.keywords)
    return kind.call, given[:split], dict(zip(kind.keywords, given[split:], strict=True))


def _of_recipe(t: Translator, recipe: recipes.Recipe) -> Value:
    if not isinstance(recipe, list):
        return const(getattr(pl, recipe["dtype"]) if isinstance(recipe, dict) else recipe)
    call, args, options = recipe
    if not (call in _CALLS or call.startswith(("__", "pl.", *map("{}.".format, _NAMESPACES)))):
        raise Unsupported(f"`{call}` in an expression")
    named = {name: _of_recipe(t, value) for name, value in options.items()}
    return build(t, call, [_of_recipe(t, each) for each in args], named)


def _as_now(t: Translator, value: Value) -> Value:
    """Polars reads a list at once. A None among other things would only make each row's code."""
    if len(value.variants) > 1:
        return t.cases(lambda each: t.give_up() if each.is_(NONE) else _as_now(t, each), value)
    if isinstance(value.kind, Captured) and value.cls is pl.Expr:
        if (recipe := t.reads.get(recipes.recipe_of, value.kind)) is None:
            raise Unsupported("this expression made outside the function", advice="build it inside")
        return _of_recipe(t, json.loads(recipe))
    if containers.builtin_class(value) is dict:
        return arguments.as_record(t, value)
    if not arguments.is_collection(value):
        return value
    if (items := iteration.try_unroll(t, value)) is not None:
        return kinds.pack(*(_as_now(t, item) for item in items))
    return value if isinstance(value.kind, Captured) else dispatch.invoke(t, list, value)


def build(
    t: Translator,
    call: str,
    args: Sequence[Value],
    named: Mapping[str, Value] | None = None,
    cls: type = pl.Expr,
) -> Value:
    def packed(*given: Value) -> Value:
        held = kinds.pack(*given)
        assert isinstance(held.kind, kinds.Unrolled)
        return Value(Expression(call, tuple(named or ()), held.kind, cls), held.parts)

    return t.cases(packed, *(_as_now(t, value) for value in (*args, *(named or {}).values())))


def _called(call: str, t: Translator, /, *args: Value, **named: Value) -> Value:
    return build(t, call, args, named)


def _of_namespace(
    call: str, t: Translator, namespace: Value, /, *args: Value, **named: Value
) -> Value:
    return build(t, call, [*parts_of(namespace)[1], *args], named)


def _operator(t: Translator, operator: Any, *operands: Value) -> Value:
    return build(t, registry.special_name(operator), operands)


def _as_result(t: Translator, *expression: Any) -> NoReturn:
    raise Unsupported("returning an expression", Reason.RESULT)


def _register_namespace(name: str, cls: type) -> None:
    registration.attribute(pl.Expr, name, lambda t, expr: build(t, name, [expr], cls=cls))
    for member, found in vars(cls).items():
        if callable(found) and not member.startswith("_"):
            call = functools.partial(_of_namespace, f"{name}.{member}")
            registration.method(cls, member, folds=False, splits=False)(call)


for _name in _CALLS:
    registration.method(pl.Expr, _name, folds=False, splits=False)(
        functools.partial(_called, _name)
    )
for _name in _FUNCTIONS:
    _call = functools.partial(_called, f"pl.{_name}")
    registration.function(getattr(pl, _name), folds=False, splits=False)(_call)
for _name, _each in OPERATORS.items():
    if _name not in ("and", "or"):
        _call = functools.partial(_called, registry.special_name(_each))
        registration.method(pl.Expr, _name, folds=False, splits=False)(_call)
for _name, _cls in _NAMESPACES.items():
    _register_namespace(_name, _cls)

registration.binary(pl.Expr, *(x for x in OPERATORS.values() if x in registry.ARITHMETIC))(
    _operator
)
registration.comparisons(pl.Expr)(_operator)
registration.unary(pl.Expr, op.neg, op.invert, abs)(_operator)
special_method(pl.Expr, "__bool__")(lambda t, expr: t.throw(TypeError))
special_method(type(pl.col), "__call__")(
    lambda t, col, args, named: build(t, "pl.col", args, named)
)
hooks.get_attribute.register(type(pl.col))(
    lambda t, col, name: None if name.startswith("_") else build(t, "pl.col", [const(name)])
)
hooks.dtype.register(pl.Expr)(_as_result)
hooks.write.register(pl.Expr)(_as_result)
