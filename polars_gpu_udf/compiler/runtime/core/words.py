"""Words, and unsigned integers of several words, lowest first."""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    below,
    leading_zeros,
    multiply_high,
    shift_left,
    shift_right_unsigned,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure


@pure
def smaller(a: int, b: int) -> int:
    """`min` of two signed words, which routines cannot call."""
    return a if a < b else b


@pure
def larger(a: int, b: int) -> int:
    return a if a > b else b


@pure
def less(a_low: int, a_high: int, b_low: int, b_high: int) -> bool:
    return below(a_low, b_low) if a_high == b_high else below(a_high, b_high)


@pure
def plus(a_low: int, a_high: int, b_low: int, b_high: int) -> tuple[int, int]:
    """Like `minus` and `times`, it wraps."""
    return a_low + b_low, a_high + b_high + widen(below(a_low + b_low, a_low))


@pure
def minus(a_low: int, a_high: int, b_low: int, b_high: int) -> tuple[int, int]:
    return a_low - b_low, a_high - b_high - widen(below(a_low, b_low))


@pure
def times(a_low: int, a_high: int, b_low: int, b_high: int) -> tuple[int, int]:
    return a_low * b_low, multiply_high(a_low, b_low) + a_low * b_high + a_high * b_low


@pure
def product(a_low: int, a_high: int, b_low: int, b_high: int) -> tuple[int, int, int, int]:
    """All four words."""
    one, two = plus(a_low * b_high, multiply_high(a_low, b_high), multiply_high(a_low, b_low), 0)
    one, carry = plus(a_high * b_low, multiply_high(a_high, b_low), one, 0)
    two, three = plus(a_high * b_high, multiply_high(a_high, b_high), two, 0)
    two, three = plus(two, three, carry, 0)
    return a_low * b_low, one, two, three


@pure
def bit_length(low: int, high: int) -> int:
    return 64 - leading_zeros(low) if high == 0 else 128 - leading_zeros(high)


@pure
def shifted_left(low: int, high: int, count: int) -> tuple[int, int]:
    if count >= 64:
        return 0, shift_left(low, count)
    carried = shift_right_unsigned(shift_right_unsigned(low, 1), 63 - count)
    return shift_left(low, count), shift_left(high, count) | carried
