"""Operators on Decimals."""

from __future__ import annotations

import decimal
import operator as op
from decimal import Decimal
from typing import Any, cast

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.ir.code import Var
from polars_gpu_udf.compiler.libraries.python.numbers.decimal import context, conversions, values
from polars_gpu_udf.compiler.libraries.python.numbers.decimal.values import (
    Parts,
    checked,
    is_zero,
    of,
    scale_of,
    widest,
)
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.decimal import decimal_arithmetic as rt
from polars_gpu_udf.compiler.runtime.decimal import decimals
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, describe

_OPERANDS = Decimal, int, bool
_ROUTINES = {
    **{op.add: rt.add, op.sub: rt.add, op.mul: rt.multiply},
    **{op.truediv: rt.divide, op.floordiv: rt.divide_whole, op.mod: rt.remainder},
}


def _refuse_lookalikes(*operands: Value) -> None:
    for operand in filter(kinds.is_lookalike, operands):
        raise Unsupported(f"mixing `Decimal` with {describe(operand)}")


def _reciprocal_scale(divisor: Parts) -> int | None:
    """The decimals of one over a constant such as 100 or 8, if they end."""
    if any(isinstance(part, Var) for part in divisor) or divisor.high or divisor.low <= 0:
        return None
    places = next((n for n in range(decimals.DIGITS) if 10**n % divisor.low == 0), None)
    return None if places is None else max(places + cast(int, divisor.exponent), 0)


def _scale(operator: Operator, a: int | None, b: int | None) -> int | None:
    """For a division, `b` is the scale of the divisor's reciprocal."""
    if operator in (op.mul, op.truediv):
        return None if a is None or b is None else a + b
    return 0 if operator is op.floordiv else widest(a, b)


def _power(t: Translator, base: Value, exponent: Value) -> Value:
    number = of(t, base)
    if exponent.cls is Decimal:  # only a whole one is worked out here
        exponent = conversions.to_integer(t, exponent, decimals.ANY_ROUNDING)
    count, scale = integers.narrow(t, exponent), scale_of(base)
    t.give_up_if(
        is_zero(t, number) & (count.operand <= 0) | integers.outside(t, count, -(2**40), 2**40)
    )
    times = integers.constant(count)
    result = Parts(*t.call(rt.raise_to, *number, count.operand, *context.rules(t)))
    result = result._replace(exponent=t.select(is_zero(t, number), 0, result.exponent))
    if times is not None and times < 0:
        scale = _reciprocal_scale(number)
    return checked(t, result, None if scale is None or times is None else scale * abs(times))


@registration.binary(Decimal, *_ROUTINES, op.pow)
def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    _refuse_lookalikes(a, b)
    if a.cls not in _OPERANDS or b.cls not in _OPERANDS:
        return None
    if operator is op.pow:
        return _power(t, a, b)
    x, y = of(t, a), of(t, b)
    if operator in (op.truediv, op.floordiv, op.mod):
        # `divmod` signals twice for a zero divisor, and an infinity is no error.
        t.give_up_if(is_zero(t, y) & (values.is_infinite(x) | (operator is op.floordiv)))
        undefined = is_zero(t, x) | (operator is op.mod)
        context.signal_if(t, is_zero(t, y) & undefined, decimal.InvalidOperation)
        context.signal_if(t, is_zero(t, y), decimal.DivisionByZero)
    y = y._replace(sign=y.sign ^ 1) if operator is op.sub else y
    result = t.call(_ROUTINES[operator], *x, *y, *context.rules(t))
    right = _reciprocal_scale(y) if operator is op.truediv else scale_of(b)
    return checked(t, result, _scale(operator, scale_of(a), right))


@registration.unary(Decimal, op.neg, op.pos, abs)
def unary(t: Translator, operator: Any, value: Value) -> Value:
    """Each rounds, as adding to zero does."""
    x = of(t, value)
    x = x._replace(sign=0 if operator is abs else x.sign ^ int(operator is op.neg))
    if not isinstance(x.exponent, Var) and values.is_infinite(x):
        return values.make(x)
    return checked(t, t.call(rt.add, 0, 0, x.exponent, 0, *x, *context.rules(t)), scale_of(value))


@registration.comparisons(Decimal)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    _refuse_lookalikes(b)
    x = of(t, a)
    if b.cls is float:
        y, too_long = conversions.float_parts(t, floats.of(t, b))
        t.give_up_if(too_long & t.call(decimals.longer_than, x.low, x.high, decimals.DIGITS - 1))
    elif b.cls in _OPERANDS:
        y = of(t, b)
    elif b.actual is complex or not kinds.is_scalar_class(b.cls):  # a Fraction compares, for one
        raise Unsupported(f"comparing `Decimal` with {describe(b)}")
    else:
        return None
    test = {op.eq: t.eq, op.ne: t.ne}.get(relation, relation)
    return kinds.boolean(test(t.call(decimals.compare, *x, *y), 0))
