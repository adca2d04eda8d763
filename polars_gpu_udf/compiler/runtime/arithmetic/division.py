"""Dividing by multiplying, after Möller and Granlund's "Improved division by invariant integers".

A GPU has no instruction that divides, and LLVM uses none for two words. A `divisor` is an unsigned
word other than 0. Wide integers are (low, high).
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    below,
    divide_unsigned,
    leading_zeros,
    multiply_high,
    shift_left,
    shift_right_unsigned,
    to_float,
    to_int,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure
from polars_gpu_udf.compiler.runtime.core.words import plus

MERSENNE = 2**61 - 1


@pure
def inverse_of(divisor: int) -> int:
    """`(2**128 - 1) // d - 2**64`, where `d` is the divisor shifted up to fill a word.

    Each step of Newton's method doubles the bits. Nothing here branches or can trap, so LLVM takes
    all of it out of a loop that does not change the divisor.
    """
    d = shift_left(divisor, leading_zeros(divisor))
    rough, odd = shift_right_unsigned(d, 24) + 1, d & 1
    v = to_int(523520.0 / to_float(shift_right_unsigned(d, 55)))
    v = (v << 11) - shift_right_unsigned(v * v * rough, 40) - 1
    v = (v << 13) + shift_right_unsigned(v * (2**60 - v * rough), 47)
    error = (shift_right_unsigned(v, 1) & -odd) - v * (shift_right_unsigned(d, 1) + odd)
    v = (v << 31) + shift_right_unsigned(multiply_high(v, error), 1)
    return v - d - plus(v * d, multiply_high(v, d), d, 0)[1]


@pure
def divide_word(word: int, divisor: int, inverse: int) -> tuple[int, int]:
    """The quotient and the remainder of an unsigned word."""
    factor = shift_right_unsigned(inverse, 1) | -(2**63)
    whole = multiply_high(word, shift_right_unsigned(factor, 63 - leading_zeros(divisor)))
    rest = word - whole * divisor
    fits = below(rest, divisor)
    return whole + 1 - widen(fits), rest if fits else rest - divisor


@pure
def _divide_pair(low: int, high: int, divisor: int, inverse: int) -> tuple[int, int]:
    """The same for two words, of which `high` is below the divisor."""
    shift = leading_zeros(divisor)
    high = shift_left(high, shift) | shift_right_unsigned(shift_right_unsigned(low, 1), 63 - shift)
    low, divisor = shift_left(low, shift), shift_left(divisor, shift)
    fraction, whole = plus(inverse * high, multiply_high(inverse, high), low, high + 1)
    rest = low - whole * divisor
    over = -widen(below(fraction, rest))
    whole, rest = whole + over, rest + (divisor & over)
    if not below(rest, divisor):
        whole, rest = whole + 1, rest - divisor
    return whole, shift_right_unsigned(rest, shift)


@pure
def divide_wide(low: int, high: int, divisor: int, inverse: int) -> tuple[int, int, int]:
    """Floor division of a wide integer: the wide quotient and the remainder."""
    sign = high >> 63
    low, high, upper = low ^ sign, high ^ sign, 0  # a // d == ~(~a // d)
    if high == 0:
        lower, rest = divide_word(low, divisor, inverse)
    else:
        if not below(high, divisor):
            upper, high = divide_word(high, divisor, inverse)
        lower, rest = _divide_pair(low, high, divisor, inverse)
    return lower ^ sign, upper ^ sign, (rest ^ sign) + (divisor & sign)


@pure
def wide_divmod(low: int, high: int, divisor: int) -> tuple[int, int, int]:
    """The same for a divisor that is used once."""
    if high != 0:
        return divide_wide(low, high, divisor, inverse_of(divisor))
    whole = divide_unsigned(low, divisor)
    return whole, 0, low - whole * divisor


@pure
def mersenne_remainder(low: int, high: int) -> int:
    """A wide integer modulo `MERSENNE`, for which its digits of 61 bits may be added up."""
    middle = (shift_right_unsigned(low, 61) | high << 3) & MERSENNE
    total = (low & MERSENNE) + middle + (high >> 58) + MERSENNE
    total = (total & MERSENNE) + (total >> 61)
    return total if total < MERSENNE else total - MERSENNE


@pure
def product_modulo(a: int, b: int, divisor: int, inverse: int) -> int:
    """`a * b % divisor` for unsigned words."""
    high = multiply_high(a, b)
    if not below(high, divisor):
        high = divide_word(high, divisor, inverse)[1]
    return _divide_pair(a * b, high, divisor, inverse)[1]


@pure
def power_modulo(base: int, exponent: int, modulus: int) -> int:
    """`pow(base, exponent, modulus)` for `0 <= base < modulus`."""
    result, inverse = widen(modulus != 1), inverse_of(modulus)
    while exponent != 0:
        if exponent & 1:
            result = product_modulo(result, base, modulus, inverse)
        base = product_modulo(base, base, modulus, inverse)
        exponent >>= 1
    return result
