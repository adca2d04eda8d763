"""The calls that would build an expression again.

Polars' JSON for an expression has no stable form, so this only guesses from it. A guess counts if
the expression that it builds has the same JSON.
"""

from __future__ import annotations

import functools
import inspect
import json
import operator as op
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

# A call with its arguments and options, as a list. Or else a scalar, or a dtype as {"dtype": name}.
Recipe = Any

_OPERATORS = {"Plus": "add", "Minus": "sub", "Multiply": "mul", "TrueDivide": "truediv"}
_OPERATORS |= {"FloorDivide": "floordiv", "Modulus": "mod", "NotEq": "ne", "LtEq": "le"}
_OPERATORS |= {"GtEq": "ge"}
_PREFIXES = {"TemporalExpr": "dt.", "StringExpr": "str.", "RollingExpr": "rolling_"}
_NAMES = {"not": "not_", "negate": "__neg__", "generic": "__pow__", "week_day": "weekday"}
_NAMES |= {"lowercase": "to_lowercase", "uppercase": "to_uppercase"}


def recipe_of(expression: pl.Expr) -> str | None:
    """As JSON. A call is a method's name, "pl.name", "namespace.name" or "__operator__"."""
    try:
        text = expression.meta.serialize(format="json")
        recipe = _guess(json.loads(text))
        is_right = _built(recipe).meta.serialize(format="json") == text
    except Exception:  # whatever went wrong, the guess did
        return None
    return json.dumps(recipe) if is_right else None


def _built(recipe: Recipe) -> Any:
    if not isinstance(recipe, list):
        return getattr(pl, recipe["dtype"]) if isinstance(recipe, dict) else recipe
    call, args, options = recipe[0], list(map(_built, recipe[1])), recipe[2]
    if call.startswith("__"):
        return getattr(op, call)(*args)
    owner = pl if call.startswith("pl.") else args.pop(0)
    method: Any = functools.reduce(getattr, call.removeprefix("pl.").split("."), owner)
    return method(*args, **options)


def _snake(name: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()


def _variant(node: Any) -> tuple[str, Any]:
    """The name and the contents of one of Rust's enums."""
    return (node, None) if isinstance(node, str) else next(iter(node.items()))


def _guess(node: Any) -> Recipe:
    match _variant(node):
        case "Column", name:
            return ["pl.col", [name], {}]
        case "Len", _:
            return ["pl.len", [], {}]
        case "Literal", literal:
            kind, value = _variant(_variant(literal)[1])
            return ["pl.lit", [None if kind == "Null" else value], {}]
        case "Alias", [inner, name]:
            return ["alias", [_guess(inner), name], {}]
        case "BinaryExpr", {"left": left, "op": name, "right": right}:
            return [f"__{_OPERATORS.get(name, name.lower())}__", [_guess(left), _guess(right)], {}]
        case "Cast", {"expr": inner, "dtype": {"Literal": str(name)}, "options": how}:
            return ["cast", [_guess(inner), {"dtype": name}], {"strict": how == "Strict"}]
        case "Ternary", {"predicate": test, "truthy": yes, "falsy": no}:
            then = ["then", [["pl.when", [_guess(test)], {}], _guess(yes)], {}]
            return ["otherwise", [then, _guess(no)], {}]
        case "Agg", aggregate:
            name, inner = _variant(aggregate)
            inner, *args = inner if isinstance(inner, list) else [inner.get("input", inner)]
            return [_snake(name), [_guess(inner), *args], {}]
        case "Function", {"input": [receiver, *others], "function": function}:
            return _of_function(function, _guess(receiver), list(map(_guess, others)))
    raise ValueError(node)


def _of_function(function: Any, receiver: Recipe, others: list[Recipe]) -> Recipe:
    name, details = _variant(function)
    prefix = _PREFIXES.get(name, "")
    if name == "RollingExpr":
        name = details["function"]
    elif prefix or name in ("Boolean", "Pow", "Trigonometry"):
        name, details = _variant(details)
    call = prefix + _NAMES.get(_snake(name), _snake(name))
    # A Series' method takes a plain number, where an expression's makes a literal of it.
    args = [x[1][0] if x[0] == "pl.lit" and type(x[1][0]) in (int, float) else x for x in others]
    method: Any = functools.reduce(getattr, call.split("."), pl.col(""))
    parameters = inspect.signature(method).parameters
    options = {
        option: value
        for option, value in _settings(details)
        if option in parameters and value != parameters[option].default
    }
    return [call, [receiver, *args], options]


def _settings(details: Any) -> Iterator[tuple[str, Any]]:
    for name, value in details.items() if isinstance(details, dict) else ():
        if isinstance(value, dict):
            yield from _settings(value)
        else:
            yield name, _snake(value) if isinstance(value, str) else value
