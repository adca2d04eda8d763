"""Python's unbounded integers, in one word or two.

An operation whose bounds may not fit is checked, but only if its result is used. The result also
remembers how it was computed, so that `% m`, `& mask` and `>> n` can compute it again at the width
they need, and leave the checked word unused.
"""

from __future__ import annotations

import itertools
import operator as op
from collections.abc import Callable
from dataclasses import dataclass, replace

from polars_gpu_udf.compiler.emission import hidden_types
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Part, Var, Word, wrap
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import numbers
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import binary
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.values.kinds import (
    MAX,
    MAX_UNSIGNED,
    MIN,
    WIDE_MAX,
    WIDE_MIN,
    Bool,
    Int,
    Value,
    const,
    is_known,
    known,
)

_OVERFLOWS = {op.add: p.add_overflows, op.sub: p.sub_overflows, op.mul: p.mul_overflows}
_MAX_RECIPE = 32


@dataclass(frozen=True)
class Derivation:
    operator: Operator
    left: Value
    right: Value
    size: int


@dataclass(frozen=True)
class Long:
    """The origin of a number that was read from any number of digits, such as a hash's."""

    digits: tuple[Operand, ...]  # as `binary.remainder` takes them
    size: int = 1


@dataclass(frozen=True)
class Numeral:
    """The origin of a number that was read from decimal text, which may be too long for a word."""

    span: tuple[Operand, ...]
    word: Operand  # the number, unless it is
    too_long: Operand
    size: int = 0


def of(t: Translator, value: Value) -> Value:
    """An integer or a Boolean, as a plain `Int`."""
    if value.cls is int and is_known(value) and not WIDE_MIN <= known(value) <= WIDE_MAX:
        raise Unsupported("an integer constant of more than 127 bits")
    value = t.materialise(value)
    if isinstance(value.kind, Bool):
        if isinstance(value.operand, Var):
            return Value(Int(0, 1), (t.widen(value.operand),))
        return of(t, const(int(value.operand)))
    if not isinstance(value.kind, Int):
        wrong_type(t, value, "an integer")
    return value if value.kind.lookalike is None else Value(Int(*bounds(value)), value.parts)


def bounds(value: Value) -> tuple[int, int]:
    assert isinstance(value.kind, Int)
    return value.kind.low, value.kind.high


def within(value: Value, low: int, high: int) -> bool:
    return isinstance(value.kind, Int) and value.kind.within(low, high)


def constant(value: Value) -> int | None:
    low, high = bounds(value)
    return low if low == high and not isinstance(value.operand, Var) else None


def halves(value: Value) -> tuple[Word, Word]:
    return value.operand, value.parts[1] if len(value.parts) == 2 else value.operand >> 63


def make(low: Operand, high: Operand, least: int, most: int) -> Value:
    kind = Int(least, most)
    return Value(kind, (low, 0 if kind.within(0, MAX_UNSIGNED) else high)[: len(kind.layout)])


def narrow(t: Translator, value: Value) -> Value:
    """As one word, giving up on the row if it does not fit."""
    value = of(t, value)
    if len(value.parts) == 1:
        return value
    (low, high), (least, most) = value.parts, bounds(value)
    t.give_up_if(t.ne(high, low >> 63))
    return make(low, high, max(least, MIN), min(most, MAX))


def of_index(t: Translator, value: Value) -> Value:
    """An argument that must be an integer. NumPy's Booleans count only in arithmetic."""
    t.give_up_if(value.cls is bool and not registry.defines(value.actual, "__index__"))
    return of(t, value)


def word(t: Translator, value: Value) -> Word:
    return narrow(t, of_index(t, value)).operand


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Word:
    is_wide = len(a.parts) + len(b.parts) > 2
    (a_low, a_high), (b_low, b_high) = (halves(v) if is_wide else (v.operand, 0) for v in (a, b))
    if is_wide:
        a_low, b_low = a_low ^ MIN, b_low ^ MIN
    test = {op.eq: t.eq, op.ne: t.ne}.get(relation, relation)
    if not is_wide:
        return test(a_low, b_low)
    return t.select(t.eq(a_high, b_high), test(a_low, b_low), test(a_high, b_high))


def outside(t: Translator, value: Value, low: int, high: int) -> Operand:
    """Whether it is out of a range."""
    least, most = bounds(value)
    if value.origin is not None:  # its bounds hold only once its check has been made
        least, most = WIDE_MIN, WIDE_MAX
    under = least < low and compare(t, op.lt, value, of(t, const(low)))
    return under | (most > high and compare(t, op.gt, value, of(t, const(high))))


def _result_bounds(operator: Operator, a: Value, b: Value) -> tuple[int, int]:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if operator is op.lshift:
        b_low, b_high = min(max(b_low, 0), 256), min(max(b_high, 0), 256)
    if operator not in (op.and_, op.or_, op.xor):
        corners = [operator(x, y) for x, y in itertools.product((a_low, a_high), (b_low, b_high))]
        return min(corners), max(corners)
    natural = [high for low, high in (bounds(a), bounds(b)) if low >= 0]
    if operator is op.and_ and natural:
        return 0, min(natural)
    bits = max(max(n, ~n).bit_length() for n in (a_low, a_high, b_low, b_high))
    return 0 if len(natural) == 2 else -(2**bits), 2**bits - 1


def ring(t: Translator, operator: Operator, a: Value, b: Value, *, wide: bool = False) -> Value:
    """`+ - * & | ^ <<`: the operations whose low bits depend only on the operands' low bits."""
    least, most = _result_bounds(operator, a, b)
    wide = len(a.parts) + len(b.parts) > 2 or (wide and not MIN <= least <= most <= MAX)
    floor, ceiling = (WIDE_MIN, WIDE_MAX) if wide else (MIN, MAX)
    checked = least < floor or most > ceiling
    if constant(a) is not None and constant(b) is not None:
        return of(t, const(least if operator is op.lshift else operator(constant(a), constant(b))))
    compute = _wide_ring if wide else _narrow_ring
    low, high, overflow = compute(t, operator, a, b)
    if checked:
        t.give_up_if(overflow(), protects=(low, high))
    result = make(low, high, min(max(least, floor), ceiling), max(min(most, ceiling), floor))
    size = 1 + sum(value.origin.size for value in (a, b) if value.origin)
    remembers = (checked or size > 1) and size <= _MAX_RECIPE
    return replace(result, origin=Derivation(operator, a, b, size)) if remembers else result


def _scaled(derivation: Derivation | Long | None) -> tuple[Var, int] | None:
    """The `n` and `k` of a word times a constant above one."""
    if isinstance(derivation, Derivation) and derivation.operator is op.mul:
        for n, k in (derivation.left, derivation.right), (derivation.right, derivation.left):
            if len(n.parts) == len(k.parts) == 1 and (factor := constant(k) or 0) > 1:
                return n.operand, factor
    return None


_Checked = tuple[Word, Word, Callable[[], Word]]  # two halves, and the test for an overflow


def _narrow_ring(t: Translator, operator: Operator, a: Value, b: Value) -> _Checked:
    x, y = a.operand, b.operand
    if operator is op.lshift:
        shifted = t.call(p.shift_left, x, y)
        return shifted, 0, lambda: (y > 63) | t.ne(shifted >> y, x)
    product, c = _scaled(Derivation(operator, a, b, 1)), 0
    if operator is op.add and not isinstance(y, Var):
        product, c = _scaled(a.origin), y
    if product is not None:  # one comparison checks the whole of `n * k + c`
        n, k = product
        least, most = max(-((c - MIN) // k), MIN), min((MAX - c) // k, MAX)
        return n * k + c, 0, lambda: t.call(p.below, most - least, n - least)
    return operator(x, y), 0, lambda: t.call(_OVERFLOWS[operator], x, y)


def _wide_ring(t: Translator, operator: Operator, a: Value, b: Value) -> _Checked:
    (a_low, a_high), (b_low, b_high) = halves(a), halves(b)
    too_far: Word = False
    if operator is op.lshift:
        count = word(t, b)
        bit, too_far = t.call(p.shift_left, 1, count), count > 126
        operator, b_low, b_high = op.mul, t.select(count < 64, bit, 0), t.select(count < 64, 0, bit)
    low = operator(a_low, b_low)
    if operator is op.mul:
        high = t.call(p.multiply_high, a_low, b_low) + a_low * b_high + a_high * b_low

        def size(low: Word, high: Word) -> Operand:
            sign = high >> 63
            upper = t.call(p.to_float, high ^ sign) * 2.0**64
            return upper + t.call(p.unsigned_to_float, low ^ sign) + 1.0

        return low, high, lambda: too_far | (size(a_low, a_high) * size(b_low, b_high) > 1.7e38)
    high = operator(a_high, b_high)
    if operator is op.add:
        high += t.widen(t.call(p.below, low, a_low))
        return low, high, lambda: (a_high ^ high) & (b_high ^ high) < 0
    if operator is op.sub:
        high -= t.widen(t.call(p.below, a_low, b_low))
    return low, high, lambda: (a_high ^ b_high) & (a_high ^ high) < 0


def exact(t: Translator, value: Value) -> Value:
    """The same number, computed in two words wherever one might not do."""
    if not isinstance(derivation := value.origin, Derivation):
        return value
    return ring(
        t, derivation.operator, exact(t, derivation.left), exact(t, derivation.right), wide=True
    )


def _low_word(t: Translator, value: Value) -> Part:
    """The number modulo 2**64, however large it is."""
    if not isinstance(derivation := value.origin, Derivation | Long):
        return value.operand
    if isinstance(derivation, Long):
        return t.call(binary.remainder, *derivation.digits, 0)
    left = _low_word(t, derivation.left)
    if derivation.operator is op.lshift:
        count = word(t, derivation.right)
        return t.select(count > 63, 0, t.call(p.shift_left, left, count))
    return derivation.operator(left, _low_word(t, derivation.right))


def bitwise_and(t: Translator, a: Value, b: Value) -> Value:
    for number, mask in ((a, b), (b, a)):
        if mask.origin is None and within(mask, 0, MAX_UNSIGNED):
            low = _low_word(t, number) & mask.operand
            return make(low if isinstance(low, Var) else wrap(low), 0, 0, bounds(mask)[1])
    if len(a.parts) + len(b.parts) > 2:
        a, b = exact(t, a), exact(t, b)
    return ring(t, op.and_, a, b)


def negate(t: Translator, value: Value, *, wide: bool = False) -> Value:
    return ring(t, op.sub, of(t, const(0)), value, wide=wide)


def pick(t: Translator, condition: Operand, a: Value, b: Value) -> Value:
    kind = t.inference.join(a.kind, b.kind)
    pairs = zip(t.convert(a, kind), t.convert(b, kind), strict=True)
    return Value(kind, tuple(t.select(condition, x, y) for x, y in pairs))


def is_negative(value: Value) -> Word:
    return bounds(value)[0] < 0 and value.parts[-1] < 0


def absolute(t: Translator, value: Value, *, wide: bool = False) -> Value:
    if bounds(value)[0] >= 0:
        return value
    result = pick(t, is_negative(value), negate(t, value, wide=wide), value)
    return make(*halves(result), 0, bounds(result)[1])


def unsigned(t: Translator, value: Value) -> Operand:
    """A number that is not negative as an unsigned word, giving up if it does not fit."""
    t.give_up_if(outside(t, value, WIDE_MIN, MAX_UNSIGNED))
    return value.operand


def shift_right(t: Translator, a: Value, count: Value) -> Value:
    was_narrow, a = len(a.parts) == 1, exact(t, a)
    (least, most), fewest, n = bounds(a), max(bounds(count)[0], 0), word(t, count)
    fixed = constant(count) is not None
    least, most = least >> fewest, most >> fewest
    least, most = (least, most) if fixed else (min(least, 0), max(most, -1))
    if len(a.parts) == 1:
        return make(t.call(p.shift_right, a.operand, t.select(n > 63, 63, n)), 0, least, most)
    (low, high), n = a.parts, t.select(n > 127, 127, n)
    carried = t.call(p.shift_left, t.call(p.shift_left, high, 1), 63 - n)
    near, far = t.call(p.shift_right_unsigned, low, n) | carried, t.call(p.shift_right, high, n)
    result = make(t.select(n < 64, near, far), t.select(n < 64, far, high >> 63), least, most)
    return narrow(t, result) if was_narrow and not within(result, 0, MAX_UNSIGNED) else result


def true_divide(t: Translator, a: Value, b: Value) -> Operand:
    t.throw_if(compare(t, op.eq, b, of(t, const(0))), ZeroDivisionError)
    if all(within(value, -numbers.EXACT, numbers.EXACT) for value in (a, b)):
        return to_float(t, a) / to_float(t, b)
    sizes = [unsigned(t, absolute(t, value, wide=True)) for value in (a, b)]
    quotient = t.call(numbers.true_divide, *sizes)
    return t.select(is_negative(a) ^ is_negative(b), -quotient, quotient)


def to_float(t: Translator, value: Value) -> Operand:
    if (number := constant(value)) is not None:
        return float(number)
    if isinstance(value.origin, Long):
        rounded = t.call(binary.as_float, *value.origin.digits)
        t.give_up_if(t.call(p.fabs, rounded) > 1e308)
        return rounded
    if len(value.parts) == 1:
        return t.call(p.to_float, value.operand)
    size = t.call(p.unsigned_to_float, unsigned(t, absolute(t, value)))
    return t.select(is_negative(value), -size, size)


def power(t: Translator, base: Value, exponent: Value) -> Value:
    """For an exponent that is not a negative constant."""
    times = constant(exponent)
    if times is not None and 1 <= times <= 4:
        result = base
        for _ in range(times - 1):
            result = ring(t, op.mul, result, base)
        return result
    count = word(t, exponent)
    t.give_up_if(count < 0)  # Python's result is a float
    hidden_types.note_power(t)
    operand, overflow = t.call(numbers.power, word(t, base), count)
    t.give_up_if(overflow)
    return make(operand, 0, 0 if bounds(base)[0] >= 0 else MIN, MAX)
