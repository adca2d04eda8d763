"""Arithmetic operators, sent on to the module that knows the operands' types."""

from __future__ import annotations

import datetime as dt
import functools
import operator as op
from types import NoneType, UnionType
from typing import Any

from polars_gpu_udf.frontend import calls, kinds
from polars_gpu_udf.frontend.kinds import Value, describe, is_known, known
from polars_gpu_udf.frontend.library import (
    containers,
    formatting,
    numeric,
    prelude,
    registry,
    strings,
    temporal,
)
from polars_gpu_udf.frontend.library.integers import Operator
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Ambiguous, NeedsSeries, Unsupported

SYMBOLS: dict[str, Operator] = {
    **{"+": op.add, "-": op.sub, "*": op.mul, "/": op.truediv, "//": op.floordiv, "%": op.mod},
    **{"**": op.pow, "<<": op.lshift, ">>": op.rshift, "&": op.and_, "|": op.or_, "^": op.xor},
}
LIST_ARGUMENT = object()  # the origin of a list that `map_elements` would pass as a Series

_SAMPLES: dict[type, Any] = {cls: cls() for cls in (NoneType, list, tuple, dt.time)}
_SAMPLES |= {cls: cls(1) for cls in (bool, int, float, str, dt.timedelta)}
_SAMPLES |= {cls: cls(2000, 1, 1) for cls in (dt.date, dt.datetime)}
_SET_METHODS = {
    op.and_: "intersection",
    op.or_: "union",
    op.sub: "difference",
    op.xor: "symmetric_difference",
}


def binary_symbol(t: Translator, symbol: str, a: Value, b: Value) -> Value:
    if symbol.rstrip("=") not in SYMBOLS:
        raise Unsupported(f"the operator `{symbol}`")
    operator, in_place = SYMBOLS[symbol.rstrip("=")], symbol.endswith("=")
    if LIST_ARGUMENT in (a.origin, b.origin):
        problem = Ambiguous if operator in (op.add, op.mul) else NeedsSeries
        raise problem(f"`{symbol}` on a list argument")
    return t.cases(lambda x, y: (_in_place if in_place else binary)(t, operator, x, y), a, b)


def _in_place(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    cls = containers.builtin_class(a)
    if (cls, operator) == (list, op.add):
        calls.method(t, a, "extend", b)
    elif (a.cls, operator, containers.builtin_class(b)) == (set, op.or_, set):
        calls.method(t, a, "update", b)
    elif cls in (list, set, dict):
        raise Unsupported(f"this operator in place on {describe(a)}")
    else:
        return binary(t, operator, a, b)
    return a


def _is_huge(operator: Operator, a: Any, b: Any) -> bool:
    if operator in (op.pow, op.lshift):
        return type(a) is int and type(b) is int and b > 4096
    return operator is op.mul and any(
        isinstance(x, str | tuple) and isinstance(n, int) and n > 4096 for x, n in ((a, b), (b, a))
    )


def _never_works(operator: Operator, *classes: type) -> bool:
    try:
        operator(*(_SAMPLES[cls] for cls in classes))
    except (KeyError, TypeError) as error:
        return isinstance(error, TypeError)
    return False


def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    foldable = is_known(a) and is_known(b) and not _is_huge(operator, known(a), known(b))
    if foldable and (result := registry.fold(t, operator, [a, b], {})) is not None:
        return result
    classes = left, right = containers.builtin_class(a), containers.builtin_class(b)
    if operator is op.or_ and set(classes) <= {type, UnionType, NoneType} and left is not NoneType:
        return kinds.const(known(a) | known(b))  # for `isinstance`
    if left in numeric.CLASSES and right in numeric.CLASSES:
        return numeric.binary(t, operator, a, b)
    if left is str and operator is op.mod:
        return formatting.interpolate(t, a, b)
    if classes == (str, str) and operator is op.add:
        return strings.concatenate(t, a, b)
    if operator is op.mul and int in classes and not (kinds.numpy_name(a) or kinds.numpy_name(b)):
        sequence, count = (b, a) if left is int else (a, b)
        if sequence.cls is str:
            return strings.repeat(t, sequence, count)
        if sequence.cls is list:
            return calls.invoke(t, prelude.repeat_list, sequence, count)
    if operator is op.add and left is right and left in (list, tuple):
        return containers.joined(t, a, b)
    if classes == (set, set) and operator in _SET_METHODS:
        return calls.method(t, a, _SET_METHODS[operator], b)
    if not (kinds.numpy_name(a) or kinds.numpy_name(b)) and _never_works(operator, left, right):
        t.throw(TypeError)
    if (result := temporal.binary(t, operator, a, b)) is not None:
        return result
    symbol = next(symbol for symbol, other in SYMBOLS.items() if other is operator)
    raise Unsupported(f"`{symbol}` between {describe(a)} and {describe(b)}")


def unary(t: Translator, operator: Any, operand: Value, /) -> Value:
    def apply(value: Value) -> Value:
        if is_known(value) and operator is not op.invert:
            return registry.fold(t, operator, [value], {}) or t.give_up()
        if value.cls in numeric.CLASSES:
            return numeric.unary(t, operator, value)
        if value.cls is dt.timedelta and operator is not op.invert:
            return temporal.duration(t, numeric.unary(t, operator, temporal.ticks(t, value)))
        registry.wrong_type(t, value, "a number")

    return t.cases(apply, operand)


def _call_binary(symbol: str, t: Translator, a: Value, b: Value, /) -> Value:
    return binary_symbol(t, symbol, a, b)


def _call_unary(operator: Any, t: Translator, value: Value, /) -> Value:
    return unary(t, abs if operator is op.abs else operator, value)


for _symbol, _operator in SYMBOLS.items():
    registry.function(_operator, folds=False)(functools.partial(_call_binary, _symbol))
for _unary in (abs, op.abs, op.neg, op.pos, op.invert):
    registry.function(_unary)(functools.partial(_call_unary, _unary))
