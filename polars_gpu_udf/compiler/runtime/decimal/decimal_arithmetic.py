"""Arithmetic on the numbers of `decimals`. Each operation ends with a precision and a mode."""

from polars_gpu_udf.compiler.runtime.arithmetic.numbers import power
from polars_gpu_udf.compiler.runtime.core.primitives import (
    leading_zeros,
    shift_right_unsigned,
    to_float,
    to_int,
    unsigned_to_float,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.core.words import (
    larger,
    less,
    minus,
    plus,
    product,
    shifted_left,
    smaller,
    times,
)
from polars_gpu_udf.compiler.runtime.decimal.decimals import (
    ANY_ROUNDING,
    DIGITS,
    FLOOR,
    HALF_EVEN,
    MAX_EXPONENT,
    MORE_PRECISION,
    NOTHING,
    ROUNDING,
    UNDER_HALF,
    UNSURE,
    count_digits,
    fit,
    longer_than,
    padded,
    ten_to,
    without_zeros,
)

Number = tuple[int, int, int, int]


# fmt: off
@noinline
@pure
def add(
    a_low: int, a_high: int, a_exponent: int, a_sign: int,
    b_low: int, b_high: int, b_exponent: int, b_sign: int, precision: int, mode: int,
) -> Number:
    if a_exponent < b_exponent:
        a_low, a_high, b_low, b_high = b_low, b_high, a_low, a_high
        a_exponent, a_sign, b_exponent, b_sign = b_exponent, b_sign, a_exponent, a_sign
    zeros = a_exponent - b_exponent if a_low | a_high != 0 else 0
    if zeros > DIGITS or a_exponent > MAX_EXPONENT:
        return 0, UNSURE, 0, 0
    unit_low, unit_high = ten_to(zeros)
    low, high, two, three = product(a_low, a_high, unit_low, unit_high)
    smallest = less(low, high, b_low, b_high)
    if a_sign == b_sign:
        low, high = plus(low, high, b_low, b_high)
        two, three = plus(two, three, widen(less(low, high, b_low, b_high)), 0)
    elif smallest and two | three == 0:
        low, high = minus(b_low, b_high, low, high)
        a_sign = b_sign
    else:
        low, high = minus(low, high, b_low, b_high)
        two, three = minus(two, three, widen(smallest), 0)
        if low | high | two | three == 0:
            if mode & ANY_ROUNDING != 0:
                return 0, UNSURE, 0, 0
            a_sign = widen(mode & ROUNDING == FLOOR)
    return fit(low, high, two, three, b_exponent, a_sign, NOTHING, precision, mode)


@noinline
@pure
def multiply(
    a_low: int, a_high: int, a_exponent: int, a_sign: int,
    b_low: int, b_high: int, b_exponent: int, b_sign: int, precision: int, mode: int,
) -> Number:
    low, high, two, three = product(a_low, a_high, b_low, b_high)
    exponent = a_exponent + b_exponent
    return fit(low, high, two, three, exponent, a_sign ^ b_sign, NOTHING, precision, mode)


@pure
def _roughly(low: int, high: int) -> float:
    return to_float(high) * 2.0**64 + unsigned_to_float(low)


@noinline
@pure
def _quotient(a_low: int, a_high: int, b_low: int, b_high: int, count: int) -> tuple[int, int, int]:
    """With the leading digits of both as units, `a / b` to `count` decimals, and what is cut off.

    Floats guess twelve digits at a time, a little low, so that a guess is at most one short.
    """
    gap = count_digits(a_low, a_high) - count_digits(b_low, b_high)
    a_low, a_high = padded(a_low, a_high, larger(-gap, 0))
    b_low, b_high = padded(b_low, b_high, larger(gap, 0))
    low = high = step = 0
    while True:
        unit = power(10, step)[0]
        guess = to_int(_roughly(a_low, a_high) * to_float(unit) / _roughly(b_low, b_high) - 0.01)
        a_low, a_high = times(a_low, a_high, unit, 0)
        taken_low, taken_high = times(b_low, b_high, guess, 0)
        a_low, a_high = minus(a_low, a_high, taken_low, taken_high)
        if not less(a_low, a_high, b_low, b_high):
            a_low, a_high = minus(a_low, a_high, b_low, b_high)
            guess += 1
        low, high = times(low, high, unit, 0)
        low, high = plus(low, high, guess, 0)
        if count == 0:
            break
        step = smaller(count, 12)
        count -= step
    a_low, a_high = shifted_left(a_low, a_high, 1)
    inexact = a_low | a_high != 0 and (a_low != b_low or a_high != b_high)
    return low, high, 2 * widen(not less(a_low, a_high, b_low, b_high)) + widen(inexact)


@noinline
@pure
def divide(
    a_low: int, a_high: int, a_exponent: int, a_sign: int,
    b_low: int, b_high: int, b_exponent: int, b_sign: int, precision: int, mode: int,
) -> Number:
    """For a divisor that is not zero."""
    if larger(a_exponent, b_exponent) > MAX_EXPONENT:
        return 0, UNSURE, 0, 0
    count = smaller(precision, DIGITS - 1)
    low, high, cut = _quotient(a_low, a_high, b_low, b_high, count)
    extra = count - count_digits(a_low, a_high) + count_digits(b_low, b_high)
    if cut == NOTHING:  # an exact quotient has the exponent nearest to that of `a` less `b`'s
        low, high, gone = without_zeros(low, high, extra)
        extra -= gone
    if count < precision and (cut != NOTHING or extra < 0) and not longer_than(low, high, count):
        return 0, UNSURE, 0, 0  # the last digit has no room
    if extra < 0 and mode & MORE_PRECISION != 0:
        return 0, UNSURE, 0, 0
    exponent = a_exponent - b_exponent - extra
    return fit(low, high, 0, 0, exponent, a_sign ^ b_sign, cut, precision, mode)


@noinline
@pure
def divide_whole(
    a_low: int, a_high: int, a_exponent: int, a_sign: int,
    b_low: int, b_high: int, b_exponent: int, b_sign: int, precision: int, mode: int,
) -> Number:
    """`a // b`, which is towards zero."""
    count = count_digits(a_low, a_high) + a_exponent - count_digits(b_low, b_high) - b_exponent
    low = high = 0
    if count >= 0 and a_low | a_high != 0:
        low, high, _ = _quotient(a_low, a_high, b_low, b_high, smaller(count, DIGITS - 1))
    beyond = count >= DIGITS or larger(a_exponent, b_exponent) > MAX_EXPONENT
    return low, UNSURE if beyond or longer_than(low, high, precision) else high, 0, a_sign ^ b_sign


@noinline
@pure
def remainder(
    a_low: int, a_high: int, a_exponent: int, a_sign: int,
    b_low: int, b_high: int, b_exponent: int, b_sign: int, precision: int, mode: int,
) -> Number:
    low, high, _, _ = divide_whole(
        a_low, a_high, a_exponent, a_sign, b_low, b_high, b_exponent, b_sign, precision, mode
    )
    exponent = smaller(a_exponent, b_exponent)
    if high < 0 or abs(a_exponent - b_exponent) > DIGITS:
        return 0, UNSURE, 0, 0
    # The terms may wrap, but their difference is no larger than the one that is not padded.
    low, high = times(low, high, b_low, b_high)
    low, high = padded(low, high, b_exponent - exponent)
    a_low, a_high = padded(a_low, a_high, a_exponent - exponent)
    low, high = minus(a_low, a_high, low, high)
    return fit(low, high, 0, 0, exponent, a_sign, NOTHING, precision, mode)
# fmt: on


@noinline
@pure
def raise_to(
    low: int, high: int, exponent: int, sign: int, count: int, precision: int, mode: int
) -> Number:
    """A whole power of a number that is not zero.

    The `decimal` module does not round this correctly. It squares and multiplies with a few more
    digits, and this takes the same steps.
    """
    if count == 0:
        return 1, 0, 0, 0
    size, work, work_mode = abs(count), precision, HALF_EVEN | mode & MORE_PRECISION
    work += count_digits(size, 0) + 2 + widen(count < 0)
    if work > DIGITS:
        work, work_mode = DIGITS, work_mode | MORE_PRECISION
    if count < 0:
        low, high, exponent, sign = divide(1, 0, 0, 0, low, high, exponent, sign, work, work_mode)
    a, b, c, d = low, high, exponent, sign
    bit = 1 << (63 - leading_zeros(size)) >> 1
    while bit > 0 and b >= 0:
        a, b, c, d = multiply(a, b, c, d, a, b, c, d, work, work_mode)
        if size & bit != 0 and b >= 0:
            a, b, c, d = multiply(a, b, c, d, low, high, exponent, sign, work, work_mode)
        bit >>= 1
    return fit(a, b, 0, 0, c, d, NOTHING, precision, mode) if b >= 0 else (0, UNSURE, 0, 0)


@noinline
@pure
def square_root(low: int, high: int, exponent: int, sign: int, precision: int, mode: int) -> Number:
    """For a number that is not below zero. It always rounds half to even."""
    if precision > DIGITS - 3:
        precision, mode = DIGITS - 3, MORE_PRECISION
    length = count_digits(low, high)
    zeros = larger(2 * precision + 2 - length, 0)
    zeros += (exponent - zeros) & 1
    first = smaller(zeros, DIGITS - length)
    low, high = padded(low, high, first)
    unit_low, unit_high = ten_to(zeros - first)
    low, high, two, three = product(low, high, unit_low, unit_high)
    root_low = root_high = rest_low = rest_high = 0
    for index in range(128):  # a bit of the root for each two of the number
        word = three if index < 32 else two if index < 64 else high if index < 96 else low
        rest_low, rest_high = shifted_left(rest_low, rest_high, 2)
        rest_low |= shift_right_unsigned(word, 62 - 2 * index) & 3
        trial_low, trial_high = shifted_left(root_low, root_high, 2)
        root_low, root_high = shifted_left(root_low, root_high, 1)
        if less(trial_low, trial_high, rest_low, rest_high):
            rest_low, rest_high = minus(rest_low, rest_high, trial_low | 1, trial_high)
            root_low |= 1
    cut, result = UNDER_HALF if rest_low | rest_high != 0 else NOTHING, (exponent - zeros) >> 1
    if cut == NOTHING:
        root_low, root_high, gone = without_zeros(root_low, root_high, (exponent >> 1) - result)
        result += gone
    mode = HALF_EVEN | mode & MORE_PRECISION
    return fit(root_low, root_high, 0, 0, result, sign, cut, precision, mode)
