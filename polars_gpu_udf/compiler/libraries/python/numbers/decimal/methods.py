"""The methods of a Decimal, and `round`."""

from __future__ import annotations

import decimal
import operator as op
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import attribute, method, special_method
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.libraries.python.numbers.decimal import (
    arithmetic,
    context,
    conversions,
    values,
)
from polars_gpu_udf.compiler.libraries.python.numbers.decimal.values import (
    Parts,
    checked,
    is_infinite,
    is_zero,
    of,
    scale_of,
)
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.runtime.decimal import decimal_arithmetic, decimals
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value, boolean, const

_of_decimals = method(Decimal, folds=False)


def _mode(t: Translator, rounding: Value) -> Operand:
    if rounding.is_(NONE):
        return context.rules(t).mode
    if rounding.cls is not str:
        dispatch.wrong_type(t, rounding, "a rounding mode")
    mode: Operand = -1
    for name, number in context.ROUNDINGS.items():
        is_it = logic.truth(t, operators.compare(t, op.eq, rounding, const(name)))
        mode = t.select(is_it, number, mode)
    t.give_up_if(mode < 0)
    return mode


def _quantized(
    t: Translator, value: Value, exponent: Word, mode: Operand, scale: int | None
) -> Value:
    rules = context.rules(t)
    result = conversions.rescale(t, value, exponent, rules.precision, mode)
    if not rules.mode & decimals.MORE_PRECISION:
        context.signal_if(t, t.eq(result.high, decimals.TOO_LONG), decimal.InvalidOperation)
    return checked(t, result, scale)


@_of_decimals
def quantize(t: Translator, value: Value, /, exp: Value, rounding: Value = NONE) -> Value:
    return _quantized(t, value, of(t, exp).exponent, _mode(t, rounding), scale_of(exp))


@special_method(Decimal, "__round__")
def _round(t: Translator, value: Value, ndigits: Value = NONE) -> Value:
    if ndigits.is_(NONE):
        return conversions.to_integer(t, value, decimals.HALF_EVEN)
    t.give_up_if(kinds.is_lookalike(ndigits))
    return _quantized(t, value, -integers.word(t, ndigits), _mode(t, NONE), None)


@method(Decimal, "to_integral_value", "to_integral", "to_integral_exact", folds=False)
def _to_integral(t: Translator, value: Value, /, rounding: Value = NONE) -> Value:
    source = value.origin.parts if value.origin else of(t, value)
    exponent = t.select(source.exponent < 0, 0, source.exponent)
    return checked(
        t, conversions.rescale(t, value, exponent, decimals.DIGITS, _mode(t, rounding)), 0
    )


@_of_decimals
def normalize(t: Translator, value: Value, /) -> Value:
    x, sign = of(t, arithmetic.unary(t, op.pos, value)), of(t, value).sign
    low, high, gone = t.call(decimals.without_zeros, x.low, x.high, decimals.DIGITS)
    exponent = t.select(is_zero(t, x), 0, x.exponent + gone)
    t.give_up_if(exponent > decimals.MAX_EXPONENT)
    return values.make((low, high, exponent, sign), scale_of(value))


@_of_decimals
def sqrt(t: Translator, value: Value, /) -> Value:
    x = of(t, value)
    context.signal_if(t, t.ne(x.sign, 0) & t.not_(is_zero(t, x)), decimal.InvalidOperation)
    return checked(t, t.call(decimal_arithmetic.square_root, *x, *context.rules(t)))


@_of_decimals
def scaleb(t: Translator, value: Value, /, other: Value) -> Value:
    by, scale = of(t, other), scale_of(value)
    t.give_up_if(t.ne(by.exponent | by.high, 0) | (by.low < 0) | (by.low > decimals.MAX_EXPONENT))
    shift = by.low * (1 - 2 * by.sign)
    result = t.call(decimal_arithmetic.multiply, *of(t, value), 1, 0, shift, 0, *context.rules(t))
    return checked(
        t, result, None if scale is None or isinstance(shift, Var) else max(scale - shift, 0)
    )


def _with_sign(t: Translator, value: Value, sign: Word) -> Value:
    return values.make(of(t, value)._replace(sign=sign), scale_of(value))


@_of_decimals
def copy_abs(t: Translator, value: Value, /) -> Value:
    return _with_sign(t, value, 0)


@_of_decimals
def copy_negate(t: Translator, value: Value, /) -> Value:
    return _with_sign(t, value, of(t, value).sign ^ 1)


@_of_decimals
def copy_sign(t: Translator, value: Value, /, other: Value) -> Value:
    return _with_sign(t, value, of(t, other).sign)


@_of_decimals
def adjusted(t: Translator, value: Value, /) -> Value:
    x = of(t, value)
    length = t.call(decimals.count_digits, x.low | t.widen(is_zero(t, x)), x.high)
    return kinds.integer(t.select(is_infinite(x), 0, length + x.exponent - 1))


@_of_decimals
def as_tuple(t: Translator, value: Value, /) -> Value:
    x = of(t, value)
    t.give_up_if(is_infinite(x))
    digits = dispatch.invoke(t, digits_of, values.make(x._replace(exponent=0, sign=0)))
    fields = kinds.integer(x.sign, 0, 1), digits, kinds.integer(x.exponent)
    return dispatch.invoke(t, decimal.DecimalTuple, *fields)


def digits_of(whole: Any) -> Any:
    return tuple([ord(digit) - 48 for digit in str(whole)])


@method(Decimal, inlined=True, folds=False)
def compare(value: Any, /, other: Any) -> Any:
    if not isinstance(other, int | Decimal):
        raise TypeError
    return Decimal((value > other) - (value < other))


_TESTS: dict[str, Callable[[Translator, Parts], Operand]] = {
    **dict.fromkeys(("is_nan", "is_qnan", "is_snan"), lambda t, x: False),
    "is_zero": is_zero,
    "is_signed": lambda t, x: t.ne(x.sign, 0),
    "is_infinite": lambda t, x: is_infinite(x),
    "is_finite": lambda t, x: t.not_(is_infinite(x)),
}


def _register_test(name: str) -> None:
    method(Decimal, name, folds=False)(lambda t, value, /: boolean(_TESTS[name](t, of(t, value))))


for _name in _TESTS:
    _register_test(_name)
attribute(Decimal, "real", lambda t, value: value)
