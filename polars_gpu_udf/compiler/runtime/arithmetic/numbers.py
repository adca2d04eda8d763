"""Integer and float arithmetic that is too long to emit inline. Wide integers are (low, high)."""

from polars_gpu_udf.compiler.runtime.arithmetic.division import wide_divmod
from polars_gpu_udf.compiler.runtime.core.primitives import (
    bits_float,
    copysign,
    fabs,
    float_bits,
    floor,
    fmod,
    leading_zeros,
    mul_overflows,
    multiply_high,
    shift_left,
    shift_right_unsigned,
    to_float,
    to_int,
    unsigned_to_float,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure

EXACT = 2**53  # every integer up to here is a float
HIDDEN_BIT = 2**52
TWO_TO_63 = 2.0**63


@pure
def floor_divide(a: int, b: int) -> int:
    return a // b


@pure
def power(base: int, exponent: int) -> tuple[int, bool]:
    """`base ** exponent`, and whether it overflowed."""
    result, overflow = 1, False
    while True:
        if exponent & 1:
            overflow |= mul_overflows(result, base)
            result *= base
        exponent >>= 1
        if exponent == 0:
            return result, overflow
        overflow |= mul_overflows(base, base)
        base *= base


@pure
def gcd(a: int, b: int) -> int:
    while b != 0:
        a, b = b, a % b
    return a


@pure
def float_divmod(a: float, b: float) -> tuple[float, float]:
    """`divmod(a, b)` for `b != 0`, with the interpreter's roundings and signs of zero."""
    rest = fmod(a, b)
    quotient = (a - rest) / b
    if rest == 0.0:
        rest = copysign(0.0, b)
    elif (b < 0.0) != (rest < 0.0):
        rest += b
        quotient -= 1.0
    if quotient == 0.0:
        return copysign(0.0, a / b), rest
    whole = floor(quotient)
    return (whole + 1.0 if quotient - whole > 0.5 else whole), rest


@pure
def compare_mixed(a: int, b: float) -> float:
    """A float with the sign of `a - b`, computed without rounding `a`."""
    rounded = to_float(a)
    if rounded != b:
        return rounded - b
    return -1.0 if b >= TWO_TO_63 else to_float(a - to_int(b))


@pure
def scale_exactly(x: float, digits: int) -> int:
    """`abs(x) * 10**digits` rounded half to even, or -1 if that takes over 62 bits.

    `x` is finite, and `digits` at most 27.
    """
    bits = float_bits(fabs(x))
    mantissa, fives = bits & (HIDDEN_BIT - 1) | HIDDEN_BIT, power(5, digits)[0]
    shift = 1075 - (bits >> 52) - digits  # the product is mantissa * fives / 2**shift
    low, high = mantissa * fives, multiply_high(mantissa, fives)
    if shift > 120:
        return 0
    if shift <= 0:
        return low << -shift if high == 0 and leading_zeros(low) + shift >= 2 else -1
    if shift >= 64:  # keep the 60 leading bits of the fraction, and whether any other is set
        dropped = shift - 60
        sticky = 1 if shift_left(low, 64 - dropped) != 0 else 0
        low = shift_right_unsigned(low, dropped) | shift_left(high, 64 - dropped) | sticky
        high, shift = high >> dropped, 60
    whole = shift_right_unsigned(low, shift) | shift_left(high, 64 - shift)
    if high >> shift != 0 or leading_zeros(whole) < 2:
        return -1
    half = 1 << (shift - 1)
    error = low & (half - 1 + half)
    return whole + 1 if error > half or (error == half and whole & 1 == 1) else whole


@pure
def round_decimal(x: float, digits: int) -> float:
    """`round(x, digits)` for `0 <= digits <= 18`."""
    if not fabs(x) < EXACT:
        return x
    whole = scale_exactly(x, digits)
    if whole < 0 or whole >= EXACT:  # decimals are denser than floats here
        return x
    return copysign(to_float(whole) / to_float(power(10, digits)[0]), x)


@pure
def round_to_multiple(a: int, unit: int, inexact: bool) -> int:
    """`a / unit` rounded half to even. `inexact` says that a fraction of `a` was cut off."""
    whole, rest = a // unit, a % unit
    excess = rest - (unit - rest)
    up = excess > 0 or (excess == 0 and (inexact or whole & 1 == 1))
    return whole + 1 if up else whole


@pure
def true_divide(a: int, b: int) -> float:
    """The quotient of two unsigned words, rounded once."""
    if (0 <= a <= EXACT and 0 <= b <= EXACT) or a == 0:
        return unsigned_to_float(a) / unsigned_to_float(b)
    a_shift, b_shift = leading_zeros(a), leading_zeros(b)
    a, b = shift_left(a, a_shift), shift_left(b, b_shift)
    quotient, _, rest = wide_divmod(a << 62, shift_right_unsigned(a, 2), b)
    scale = bits_float((1023 + b_shift - a_shift - 62) << 52)
    return to_float(quotient | (1 if rest != 0 else 0)) * scale
