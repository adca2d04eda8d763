"""`//` and `%` of integers. A divisor that stays the same is inverted once, and multiplied by."""

from __future__ import annotations

import itertools
import operator as op

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.runtime.arithmetic import division as rt
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.formatting import numerals
from polars_gpu_udf.compiler.runtime.strings import binary
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.numbers.integers import (
    Derivation,
    Long,
    Numeral,
    bounds,
    is_negative,
    make,
    of,
    within,
)
from polars_gpu_udf.compiler.values.kinds import (
    MAX,
    MAX_UNSIGNED,
    MIN,
    WIDE_MAX,
    WIDE_MIN,
    Int,
    Value,
    const,
)

_CONGRUENT = op.add, op.sub, op.mul


def _prepared(t: Translator, divisor: Operand) -> tuple[Operand, Operand]:
    """An unsigned word, and its inverse."""
    if isinstance(divisor, Var):
        return divisor, t.call(rt.inverse_of, divisor)
    number = int(divisor) % 2**64
    return divisor, (2**128 - 1) // (number << 64 - number.bit_length()) - 2**64


def _is_steady(t: Translator, divisor: Operand) -> bool:
    """Whether it is older than the loop around it. That is a guess, on which only speed hangs."""
    loops = t.scratch.loops
    return isinstance(divisor, Var) and bool(loops) and divisor.serial < loops[-1].mark.serial


def _word_quotient(t: Translator, a: Value, b: Value) -> Word:
    """LLVM itself multiplies where the divisor is a constant."""
    x, y, are_natural = a.operand, b.operand, min(bounds(a)[0], bounds(b)[0]) >= 0
    if not (t.options.gpu and _is_steady(t, y)):
        return t.call(p.divide_unsigned if are_natural else numbers.floor_divide, x, y)
    flip = is_negative(b)
    sign = -t.widen(t.select(flip, t.variable(x) > 0, is_negative(a)))
    size = t.select(flip, -x, x) ^ sign  # a // d == ~(~a // d)
    whole: Word = t.call(rt.divide_word, size, *_prepared(t, t.select(flip, -y, y)))[0]
    return whole ^ sign


def _wide_remainder(t: Translator, a: Value, divisor: Operand) -> Word:
    if divisor == rt.MERSENNE:
        return t.call(rt.mersenne_remainder, *integers.halves(a))
    rest: Word = t.call(rt.divide_wide, *integers.halves(a), *_prepared(t, divisor))[2]
    return rest


def _congruent(t: Translator, value: Value, modulus: Value) -> Value:
    """A number with the same remainder. Operands are reduced where a result might not fit."""
    derivation, most = value.origin, bounds(modulus)[1]
    if not isinstance(derivation, Derivation) or derivation.operator not in _CONGRUENT:
        return integers.exact(t, value)
    operator = derivation.operator
    operands = [_congruent(t, each, modulus) for each in (derivation.left, derivation.right)]

    def fits() -> bool:
        corners = itertools.starmap(operator, itertools.product(*map(bounds, operands)))
        return all(WIDE_MIN <= corner <= WIDE_MAX for corner in corners)

    for index in sorted((0, 1), key=lambda index: -len(operands[index].parts)):
        if not fits() and not within(operands[index], 0, MAX_UNSIGNED):
            rest = _wide_remainder(t, operands[index], modulus.operand)
            operands[index] = make(rest, 0, 0, most - 1)
    if fits():
        result = integers.ring(t, operator, *operands, wide=True)
        return Value(result.kind, result.parts)
    words = (each.operand for each in operands)
    return make(t.call(rt.product_modulo, *words, *_prepared(t, modulus.operand)), 0, 0, most - 1)


def _numeral_remainder(t: Translator, numeral: Numeral, b: Value) -> Value:
    def of_digits() -> Value:
        t.give_up_if(integers.outside(t, b, 1, numerals.MAX_MODULUS))
        rest = t.call(numerals.remainder, *numeral.span, b.operand)
        return make(rest, 0, 0, min(bounds(b)[1], numerals.MAX_MODULUS) - 1)

    word = Value(Int(), (numeral.word,))
    return t.choose(numeral.too_long, of_digits, lambda: divide(t, word, b, remainder=True))


def _magnitude(t: Translator, b: Value) -> Value:
    """Of a divisor. The row gives up unless that is an unsigned word."""
    size = integers.absolute(t, b, wide=True)
    word, most = integers.unsigned(t, size), max(-bounds(b)[0], bounds(b)[1], 1)
    return make(word, 0, 0, min(most, MAX_UNSIGNED))


def divide(t: Translator, a: Value, b: Value, *, remainder: bool) -> Value:
    """`a // b`, or `a % b`."""
    t.throw_if(integers.compare(t, op.eq, b, of(t, const(0))), ZeroDivisionError)
    if remainder and isinstance(a.origin, Numeral) and bounds(b)[1] > 0:
        return _numeral_remainder(t, a.origin, b)
    divisor = integers.constant(b)
    if divisor is not None and divisor > 0 and divisor.bit_count() == 1:
        if remainder:
            return integers.bitwise_and(t, a, of(t, const(divisor - 1)))
        return integers.shift_right(t, a, of(t, const(divisor.bit_length() - 1)))
    if remainder and isinstance(a.origin, Long) and bounds(b)[1] > 0:
        modulus = integers.narrow(t, b)
        t.give_up_if(is_negative(modulus))
        rest = t.call(binary.remainder, *a.origin.digits, modulus.operand)
        return make(rest, 0, 0, max(bounds(modulus)[1] - 1, 0))
    return _remainder(t, a, b) if remainder else _quotient(t, a, b)


def _remainder(t: Translator, a: Value, b: Value) -> Value:
    (least, most), flip, modulus = bounds(b), is_negative(b), _magnitude(t, b)
    a, limits = _congruent(t, a, modulus), (min(least + 1, 0), max(most - 1, 0))
    if len(a.parts) + len(b.parts) == 2:
        rest = a.operand - _word_quotient(t, a, b) * b.operand
        return make(t.select(least < 0 and t.eq(b.operand, -1), 0, rest), 0, *limits)
    rest = _wide_remainder(t, a, modulus.operand)
    is_below = flip & t.ne(rest, 0)
    return make(t.select(is_below, rest - modulus.operand, rest), -t.widen(is_below), *limits)


def _quotient(t: Translator, a: Value, b: Value) -> Value:
    was_narrow, a = len(a.parts) == 1, integers.exact(t, a)
    (a_low, a_high), b_low = bounds(a), bounds(b)[0]
    reach = max(a_high, -a_low) // max(b_low, 1) + 1
    least = 0 if min(a_low, b_low) >= 0 else -reach
    if len(a.parts) + len(b.parts) == 2:
        t.give_up_if((b_low < 0 and t.eq(b.operand, -1)) & t.eq(a.operand, MIN))
        return make(_word_quotient(t, a, b), 0, max(least, MIN), min(reach, MAX))
    if (flip := is_negative(b)) is not False:
        a = integers.pick(t, flip, integers.negate(t, a, wide=True), a)
    divisor = _prepared(t, _magnitude(t, b).operand)
    low, high, _ = t.call(rt.divide_wide, *integers.halves(a), *divisor)
    result = make(low, high, max(least, WIDE_MIN), min(reach, WIDE_MAX))
    return integers.narrow(t, result) if was_narrow else result
