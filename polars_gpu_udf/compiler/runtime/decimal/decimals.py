"""Decimal coefficients and their rounding. A number is (low, high, exponent, sign).

The coefficient is unsigned and below 10**38, and the sign is 1 for minus. An infinity is a one with
an exponent beyond all others, so that it compares rightly and all else refuses it. A routine that
has no result says why in `high`.
"""

from polars_gpu_udf.compiler.runtime.arithmetic.division import wide_divmod
from polars_gpu_udf.compiler.runtime.arithmetic.numbers import power
from polars_gpu_udf.compiler.runtime.core.primitives import multiply_high, widen
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.core.words import bit_length, less, minus, plus, smaller, times

DIGITS, MAX_EXPONENT, INFINITE = 38, 9999, 2**40
UNSURE, TOO_LONG = -1, -2

# A mode is one of these, and flags for what a kernel cannot take on trust
DOWN, UP, FLOOR, CEILING, HALF_UP, HALF_DOWN, HALF_EVEN, UP_FROM_0_OR_5 = range(8)
ROUNDING, ANY_ROUNDING, MORE_PRECISION = 7, 8, 16

# What was cut off a coefficient, in units of its last digit
NOTHING, UNDER_HALF, HALF, OVER_HALF = range(4)

_LOG_TWO = 1233  # in base ten, times 2**12


@pure
def ten_to(count: int) -> tuple[int, int]:
    first = power(10, smaller(count, 19))[0]
    second = power(10, count - 19)[0] if count > 19 else 1
    return first * second, multiply_high(first, second)


@pure
def padded(low: int, high: int, zeros: int) -> tuple[int, int]:
    unit_low, unit_high = ten_to(zeros)
    return times(low, high, unit_low, unit_high)


@noinline
@pure
def count_digits(low: int, high: int) -> int:
    """Zero has none."""
    guess = bit_length(low, high) * _LOG_TWO >> 12
    unit_low, unit_high = ten_to(guess)
    return guess + widen(not less(low, high, unit_low, unit_high))


@pure
def longer_than(low: int, high: int, count: int) -> bool:
    return bit_length(low, high) > 3 * count and count_digits(low, high) > count


@noinline
@pure
def _divide(low: int, high: int, unit: int) -> tuple[int, int, int]:
    return wide_divmod(low, high, unit)


@pure
def _drop(low: int, high: int, two: int, three: int, count: int, cut: int) -> tuple[int, int, int]:
    """Four words without their last digits, and what has then been cut off."""
    while count > 0:
        unit, rest = power(10, smaller(count, 18))[0], 0
        if two | three != 0:
            two, three, rest = _divide(two, three, unit)
        if high | rest != 0:
            high, _, rest = _divide(high, rest, unit)
        low, _, rest = _divide(low, rest, unit)
        cut = 2 * widen(2 * rest >= unit) + widen(
            cut != NOTHING or (rest != 0 and 2 * rest != unit)
        )
        count -= 18
    return low, high, cut


@pure
def without_zeros(low: int, high: int, most: int) -> tuple[int, int, int]:
    """Without up to `most` of its last zeros, and how many went."""
    gone, step = 0, 16
    while step > 0:
        fewer_low, fewer_high, rest = _divide(low, high, power(10, step)[0])
        if rest == 0 and gone + step <= most:
            low, high, gone = fewer_low, fewer_high, gone + step
        else:
            step >>= 1
    return low, high, gone


@pure
def _round(low: int, high: int, cut: int, sign: int, mode: int) -> tuple[int, int]:
    if cut == NOTHING or mode & ANY_ROUNDING != 0:
        return low, high if cut == NOTHING else UNSURE
    mode &= ROUNDING
    if mode <= CEILING:
        up = (mode == UP) | (mode == CEILING - sign)
    elif mode == UP_FROM_0_OR_5:
        up = _divide(low, high, 5)[2] == 0
    else:
        up = cut + widen(mode == HALF_UP or (mode == HALF_EVEN and low & 1 == 1)) > HALF
    return plus(low, high, widen(up), 0)


@noinline
@pure
def _shorten(
    low: int, high: int, two: int, three: int, sign: int, cut: int, precision: int, mode: int
) -> tuple[int, int, int]:
    bits = bit_length(low, high) if two | three == 0 else 128 + bit_length(two, three)
    gone = ((bits - 1) * _LOG_TWO >> 12) + 1 - precision  # it may be one too few
    gone = gone if gone > 0 else 0
    low, high, cut = _drop(low, high, two, three, gone, cut)
    while True:
        if high < 0 or longer_than(low, high, precision):
            low, high, cut = _drop(low, high, 0, 0, 1, cut)
            gone += 1
        elif cut != NOTHING and mode & (ANY_ROUNDING | MORE_PRECISION) == 0:
            low, high = _round(low, high, cut, sign, mode)
            cut = NOTHING
        else:
            break
    known = cut == NOTHING and (gone == 0 or mode & MORE_PRECISION == 0)
    return low, high if known else UNSURE, gone


@pure
def fit(
    low: int,
    high: int,
    two: int,
    three: int,
    exponent: int,
    sign: int,
    cut: int,
    precision: int,
    mode: int,
) -> tuple[int, int, int, int]:
    """An operation's exact coefficient, in four words, rounded to the precision."""
    if two | three | cut != 0 or bit_length(low, high) > 3 * precision:
        low, high, gone = _shorten(low, high, two, three, sign, cut, precision, mode)
        exponent += gone
    return low, high if abs(exponent) <= MAX_EXPONENT else UNSURE, exponent, sign


@noinline
@pure
def rescale(
    low: int, high: int, exponent: int, sign: int, wanted: int, precision: int, mode: int
) -> tuple[int, int]:
    """The coefficient for the `wanted` exponent, as `quantize` has it."""
    if exponent > MAX_EXPONENT or not -MAX_EXPONENT <= wanted <= MAX_EXPONENT:
        return 0, UNSURE
    if wanted <= exponent:
        zeros = exponent - wanted if low | high != 0 else 0
        if zeros > precision or longer_than(low, high, precision - zeros):
            return 0, TOO_LONG
        return padded(low, high, zeros)
    low, high, cut = _drop(low, high, 0, 0, smaller(wanted - exponent, DIGITS + 1), NOTHING)
    low, high = _round(low, high, cut, sign, mode)
    return low, TOO_LONG if high >= 0 and longer_than(low, high, precision) else high


@pure
def signed(low: int, high: int, sign: int) -> tuple[int, int]:
    """Between a magnitude and two's complement, either way."""
    return minus(0, 0, low, high) if sign != 0 else (low, high)


@noinline
@pure
def compare(
    a_low: int,
    a_high: int,
    a_exponent: int,
    a_sign: int,
    b_low: int,
    b_high: int,
    b_exponent: int,
    b_sign: int,
) -> int:
    """Negative, zero or positive."""
    a_side = (1 - 2 * a_sign) * widen(a_low | a_high != 0)
    b_side = (1 - 2 * b_sign) * widen(b_low | b_high != 0)
    if a_side != b_side or a_side == 0:
        return a_side - b_side
    if a_exponent != b_exponent:
        order = count_digits(a_low, a_high) + a_exponent - count_digits(b_low, b_high) - b_exponent
        if order != 0:
            return order * a_side
        a_low, a_high = padded(a_low, a_high, a_exponent - smaller(a_exponent, b_exponent))
        b_low, b_high = padded(b_low, b_high, b_exponent - smaller(a_exponent, b_exponent))
    above, under = less(b_low, b_high, a_low, a_high), less(a_low, a_high, b_low, b_high)
    return (widen(above) - widen(under)) * a_side
