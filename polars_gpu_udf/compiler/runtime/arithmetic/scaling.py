"""Between floats and decimal digits, rounded correctly over the whole range.

All of it rests on one product, an integer times a power of ten, which is *rounded to odd*: its last
bit is set if anything was cut off. Rounding that again, by two bits or more, is as good as rounding
once. A large power is known to 116 bits, which leaves about one product in 2**50 in doubt.
"""

from polars_gpu_udf.compiler.runtime.arithmetic.division import wide_divmod
from polars_gpu_udf.compiler.runtime.arithmetic.numbers import (
    EXACT,
    HIDDEN_BIT,
    power,
    round_decimal,
)
from polars_gpu_udf.compiler.runtime.core.primitives import (
    below,
    bits_float,
    copysign,
    divide_unsigned,
    fabs,
    float_bits,
    leading_zeros,
    multiply_high,
    shift_left,
    shift_right_unsigned,
    to_float,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.core.words import (
    bit_length,
    larger,
    product,
    shifted_left,
    smaller,
)

INFINITY = float("inf")
MAX_DIGITS = 17  # so many tell any two floats apart

_FIVE, _FIFTH = (5 << 61) - 2**64, 2**66 // 5 - 2**64  # their leading bits, as signed words
_MAX_FIVES = 27  # the largest power of five in a word
_MARGIN = 2**12  # of error, in the word below the product's last bit
_LOG_TWO, _LOG_FOUR_THIRDS = 1262611, 524031  # in base ten, times 2**22


@pure
def _leading_product(a_low: int, a_high: int, b_low: int, b_high: int) -> tuple[int, int, int]:
    """The first 128 bits of the product of two such numbers, and how many follow them."""
    _, one, two, three = product(a_low, a_high, b_low, b_high)
    if three < 0:
        return two, three, 128
    return two << 1 | widen(one < 0), three << 1 | widen(two < 0), 127


@noinline
@pure
def _far_product(low: int, high: int, tens: int) -> tuple[int, int]:
    zeros, count = 128 - bit_length(low, high), abs(tens)
    low, high = shifted_left(low, high, zeros)
    base_low, base_high, base_twos = (0, _FIVE, -125) if tens > 0 else (_FIFTH, _FIFTH, -130)
    twos = tens - zeros
    while count != 0:
        if count & 1:
            low, high, cut = _leading_product(low, high, base_low, base_high)
            twos += base_twos + cut
        base_low, base_high, cut = _leading_product(base_low, base_high, base_low, base_high)
        base_twos = 2 * base_twos + cut
        count >>= 1
    word, fraction = shift_right_unsigned(high, 2), high << 62 | shift_right_unsigned(low, 2)
    nearest = word + widen(fraction < 0)
    in_doubt = below(fraction + _MARGIN, 2 * _MARGIN) and nearest & 1 == 0
    return (-nearest if in_doubt else word | 1), twos + 66


@noinline
@pure
def _product(low: int, high: int, tens: int) -> tuple[int, int]:
    """A positive integer times `10**tens`, as a word of about 61 bits and its power of two.

    The word is negated if it is even, and the product might be a little to either side of it.
    """
    if high != 0 or abs(tens) > _MAX_FIVES:
        return _far_product(low, high, tens)
    fives = power(5, abs(tens))[0]
    a_shift, b_shift = leading_zeros(low), leading_zeros(fives)
    a, b = shift_left(low, a_shift), shift_left(fives, b_shift)
    if tens < 0:
        word, _, rest = wide_divmod(a << 61, shift_right_unsigned(a, 3), b)
        return word | widen(rest != 0), tens - 61 - a_shift + b_shift
    top = multiply_high(a, b)
    word = shift_right_unsigned(top, 2) | widen((top & 3) | (a * b) != 0)
    return word, tens + 66 - a_shift - b_shift


@pure
def _scale(number: int, twos: int, tens: int) -> int:
    """`number * 2**twos * 10**tens` rounded to odd, or -1 if it is in doubt or above 2**60."""
    word, shift = _product(number, 0, tens)
    shift = smaller(-shift - twos, 63)
    if shift < 0:
        return -1
    kept = abs(word) >> shift
    inexact = kept << shift != abs(word)
    return -1 if word < 0 and not inexact and kept & 1 == 0 else kept | widen(inexact)


@pure
def _half_even(word: int, shift: int) -> int:
    """`word / 2**shift`, rounded."""
    return (word + (1 << (shift - 1)) - 1 + (word >> shift & 1)) >> shift


@pure
def _nearest_float(word: int, twos: int) -> float:
    length = 64 - leading_zeros(word)
    exponent = larger(twos + length - 1, -1022)
    shift = exponent - 52 - twos
    if exponent > 1023 or shift > 62:
        return INFINITY if exponent > 1023 else 0.0
    return bits_float(((exponent + 1022) << 52) + _half_even(word, shift))


@pure
def to_nearest(low: int, high: int, tens: int) -> float:
    """The float nearest to an unsigned integer times `10**tens`, or -1 if that is in doubt."""
    if high == 0 and 0 <= low <= EXACT and abs(tens) <= 22:  # one rounding, so the right one
        unit = to_float(power(5, abs(tens))[0]) * to_float(1 << abs(tens))
        return to_float(low) * unit if tens > 0 else to_float(low) / unit
    if low | high == 0:
        return 0.0
    word, twos = _product(low, high, larger(-400, smaller(tens, 400)))
    if word > 0:
        return _nearest_float(word, twos)
    under = _nearest_float(-word - 1, twos)
    return under if under == _nearest_float(1 - word, twos) else -1.0


@pure
def split(x: float) -> tuple[int, int]:
    """The magnitude of a finite float, as an integer and its power of two."""
    bits = float_bits(fabs(x))
    field = larger(bits >> 52, 1)
    return bits - ((field - 1) << 52), field - 1075


@pure
def shortest(x: float) -> tuple[int, int]:
    """The digits of `repr(x)`, or -1, and their power of ten. It is finite, and not zero.

    This is Giulietti's Schubfach method. At the power chosen, the interval that reads back as `x`
    holds at least one integer and at most one multiple of ten.
    """
    number, twos = split(x)
    lopsided = widen(number == HIDDEN_BIT and twos > -1074)
    tens = (twos * _LOG_TWO - lopsided * _LOG_FOUR_THIRDS) >> 22
    first = _scale(4 * number - 2 + lopsided, twos, -tens)
    middle = _scale(4 * number, twos, -tens)
    last = _scale(4 * number + 2, twos, -tens)
    if first | middle | last < 0:
        return -1, 0
    first, last = first + (number & 1), last - (number & 1)  # ties read back as the even float
    whole = middle >> 2
    fewer = divide_unsigned(whole, 10)
    if fewer > 0 and (first <= 40 * fewer) != (40 * fewer + 40 <= last):
        return fewer + widen(first > 40 * fewer), tens + 1
    if (first <= 4 * whole) != (4 * whole + 4 <= last):
        return whole + widen(first > 4 * whole), tens
    return _half_even(middle, 2), tens


@pure
def significant(x: float, count: int) -> tuple[int, int]:
    """The first `count` digits of `x`, rounded, or -1, and their power of ten."""
    number, twos = split(x)
    if number == 0 or count > MAX_DIGITS:
        return -widen(number != 0), 0
    tens = ((twos + 63 - leading_zeros(number)) * _LOG_TWO >> 22) + 1 - count
    quarters = _scale(number, twos + 2, -tens)
    if quarters >> 2 >= power(10, count)[0]:
        tens += 1
        quarters = _scale(number, twos + 2, -tens)
    return (-1 if quarters < 0 else _half_even(quarters, 2)), tens


@noinline
@pure
def round_anywhere(x: float, places: int) -> tuple[float, bool]:
    """`round(x, places)`, and whether it is in doubt. An overflow gives an infinity."""
    if 0 <= places <= 18 or x == 0.0 or not fabs(x) < INFINITY:
        return round_decimal(x, larger(0, smaller(places, 18))), False
    number, twos = split(x)
    places = larger(-400, smaller(places, 400))
    if ((twos + 63 - leading_zeros(number)) * _LOG_TWO >> 22) + 1 + places > MAX_DIGITS:
        return x, False
    quarters = _scale(number, twos + 2, places)
    rounded = to_nearest(_half_even(quarters, 2), 0, -places)
    return copysign(rounded, x), quarters < 0 or rounded < 0.0
