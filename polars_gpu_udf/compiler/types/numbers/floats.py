"""Python's floats, and their conversions to and from integers."""

from __future__ import annotations

import math
import operator as op
import sys

from polars_gpu_udf.compiler.emission import hidden_types
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Part, Var, Word
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.runtime.arithmetic import numbers, roundings, scaling
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


def of(t: Translator, value: Value) -> Operand:
    """Any number as a float."""
    if value.cls is float:
        return t.materialise(value).operand
    if own := dispatch.own_special(value.actual, "__float__"):
        return own(t, value).operand
    if value.cls not in (int, bool):
        wrong_type(t, value, "a number")
    if kinds.is_known(value) and abs(int(kinds.known(value))) < 2**1000:
        return float(kinds.known(value))
    return integers.to_float(t, integers.of(t, value))


def magnitude(t: Translator, x: Operand) -> Operand:
    return t.call(p.fabs, x) if isinstance(x, Var) else abs(x)


def is_nan(t: Translator, x: Operand) -> Word:
    return t.ne(x, x)


def is_infinite(t: Translator, x: Operand) -> Word:
    return t.eq(magnitude(t, x), math.inf)


def is_finite(t: Translator, x: Operand) -> Word:
    return magnitude(t, x) < math.inf


def to_integer(t: Translator, x: Operand) -> Value:
    """`int(x)`."""
    t.throw_if(is_nan(t, x), ValueError)
    t.throw_if(is_infinite(t, x), OverflowError)
    t.give_up_if(magnitude(t, x) >= 2.0**63)
    return kinds.integer(t.call(p.to_int, x))


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Operand:
    """Compare numbers of which at least one is a float, without rounding the other."""
    test = {op.eq: t.eq, op.ne: t.ne}.get(relation, relation)
    number, other = (b, a) if a.cls is float else (a, b)
    if number.cls is not float:
        number, x = integers.of(t, number), of(t, other)
        fixed = integers.constant(number)
        exact = integers.within(number, -numbers.EXACT, numbers.EXACT)
        exact |= fixed is not None and float(fixed) == fixed
        if not (exact or (not isinstance(x, Var) and not numbers.EXACT <= abs(x) < math.inf)):
            difference = t.call(numbers.compare_mixed, integers.word(t, number), x)
            return test(0.0, difference) if other is a else test(difference, 0.0)
    return test(of(t, a), of(t, b))


def c_power(t: Translator, x: Operand, y: Operand) -> Operand:
    """C's `pow`."""
    result = t.call(p.libm("pow", 2), x, y)
    return t.call(roundings.snap_power, result, x, y) if t.options.gpu else result


def _unless_near_a_tie(
    t: Translator, rounded: Operand, error: Operand, x: Operand, y: float
) -> Operand:
    """`pow(x, y)`, given the nearest float and how far that is from the truth.

    Linux's `pow` is off by under 0.53 ulp in this range, so it differs from that only near a tie.
    """
    result, is_moderate = t.variable(rounded), (rounded > 1e-140) & (rounded < 1e140)
    is_sure = is_moderate & t.eq(rounded + error * 1.0625, rounded) & (sys.platform == "linux")
    t.when(t.not_(is_sure | t.eq(x, 0.0)), lambda: t.assign(result, c_power(t, x, y)))
    return result


def raw_power(t: Translator, x: Operand, y: Operand) -> Operand:
    """`pow`, with quicker ways to a square and a square root. A GPU takes them in every row."""
    if isinstance(y, Var) or y not in (2.0, 0.5):
        return c_power(t, x, y)
    x = t.variable(x)
    rounded = x * x if y == 2.0 else t.select(is_infinite(t, x), math.inf, t.call(p.sqrt, x + 0.0))
    if t.options.gpu:
        return rounded
    if y == 2.0:
        return _unless_near_a_tie(t, rounded, t.call(p.fused, x, x, -rounded), x, y)
    error = t.call(p.fused, -rounded, rounded, x) / (rounded + rounded)
    return _unless_near_a_tie(t, rounded, error, x, y)


def power(t: Translator, x: Operand, y: Operand, *, as_operator: bool = True) -> Operand:
    """`x ** y`, or `math.pow(x, y)`. They differ in what they make of impossible powers."""
    exponent = None if isinstance(y, Var) else y
    result = raw_power(t, x, y)
    finite = is_finite(t, x) & is_finite(t, y)
    if exponent is None or exponent < 0:
        error = ZeroDivisionError if as_operator else ValueError
        t.throw_if(finite & t.eq(x, 0.0) & (y < 0.0), error)
    if exponent is None or not float(exponent).is_integer():
        if as_operator:
            t.give_up_if(finite & is_nan(t, result))  # Python's result is complex
            hidden_types.note_power(t)
        else:
            t.throw_if(finite & is_nan(t, result), ValueError)
    t.throw_if(finite & is_infinite(t, result), OverflowError)
    return result


def arithmetic(t: Translator, operator: Operator, x: Operand, y: Operand) -> Part:
    if operator is op.pow:
        return power(t, x, y)
    if operator in (op.truediv, op.floordiv, op.mod):
        t.throw_if(t.eq(y, 0.0), ZeroDivisionError)
    if operator in (op.floordiv, op.mod):
        return t.call(numbers.float_divmod, x, y)[operator is op.mod]
    return operator(x, y)


def round_to(t: Translator, x: Operand, digits: Operand) -> Part:
    """`round(x, digits)`."""
    if not isinstance(digits, Var) and 0 <= digits <= 18:
        return t.call(numbers.round_decimal, x, digits)
    rounded, in_doubt = t.call(scaling.round_anywhere, x, digits)
    t.give_up_if(in_doubt)
    t.throw_if(is_infinite(t, rounded) & is_finite(t, x), OverflowError)
    return rounded
