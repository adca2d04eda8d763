"""Reading numbers from text."""

from polars_gpu_udf.compiler.runtime.arithmetic.scaling import INFINITY, to_nearest
from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, widen
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.core.words import less, plus, times
from polars_gpu_udf.compiler.runtime.strings.text import decode, is_space, look_up

# What a parser says of its text
PARSED, INVALID, UNSURE = 0, 1, 2

MAX_WORD = 2**63 - 1
MAX_MODULUS = MAX_WORD // 10
MAX_DIGITS = 640  # the least that `sys.set_int_max_str_digits` allows
NAN = float("nan")
_FULL_HIGH, _FULL_LOW = divmod(10**37, 2**64)  # 38 digits, so that no other fits
_INF, _NAN, _INFINITY = (int.from_bytes(word, "big") for word in (b"inf", b"nan", b"infinity"))


@pure
def _blank(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@pure
def trim(text: int, size: int) -> tuple[int, int, bool]:
    """The start and end of a numeral without its blanks and sign, and whether it is negative."""
    end = text + size
    while text < end and _blank(load_u8(text)):
        text += 1
    while text < end and _blank(load_u8(end - 1)):
        end -= 1
    sign = load_u8(text) if text < end else 0
    return (text + 1 if (sign == 43) | (sign == 45) else text), end, sign == 45


@pure
def rejection(text: int, size: int, decimal: int) -> int:
    """The verdict on text that failed as ASCII: other digits or spaces might yet save it."""
    end = text + size
    while text < end:
        code, width = decode(text)
        if width > 1 and (is_space(code) or look_up(decimal, code) != 0):
            return UNSURE
        text += width
    return INVALID


@pure
def _digit(at: int, end: int) -> int:
    """The value of a digit in any base, or 99."""
    byte = load_u8(at) if at < end else 0
    return byte - 48 if 48 <= byte <= 57 else (byte | 32) - 87 if 97 <= byte | 32 <= 122 else 99


@pure
def _digits(at: int, end: int, base: int, value: int) -> tuple[int, int, int]:
    """Extend `value` by digits with single underscores between them. It becomes -1 if too big.

    Returns the address after them, the value and their count.
    """
    count, most = 0, (MAX_WORD - base + 1) // base
    while True:
        gap = 1 if count > 0 and at < end and load_u8(at) == 95 else 0
        digit = _digit(at + gap, end)
        if digit >= base:
            return at, value, count
        value = value * base + digit if 0 <= value <= most else -1
        at += gap + 1
        count += 1


@pure
def parse_int(text: int, size: int, base: int, prefix: int) -> tuple[int, int]:
    """`int(text, base)` for ASCII, and the verdict. `prefix` is the letter of `0x` and the like."""
    at, end, negative = trim(text, size)
    if end - at > 2 and load_u8(at) == 48 and load_u8(at + 1) | 32 == prefix:
        at += 3 if load_u8(at + 2) == 95 else 2
    at, value, count = _digits(at, end, base, 0)
    if count == 0 or at != end:
        return 0, INVALID
    return (-value if negative else value), (UNSURE if value < 0 or count > MAX_DIGITS else PARSED)


@noinline
@pure
def remainder(text: int, size: int, modulus: int) -> int:
    """Of a decimal numeral that `int` takes, for a modulus from 1 to `MAX_MODULUS`."""
    at, end, negative = trim(text, size)
    rest = 0
    while at < end:
        digit = _digit(at, end)
        if digit < 10:
            rest = (rest if rest < MAX_MODULUS else rest % modulus) * 10 + digit
        at += 1
    rest %= modulus
    return modulus - rest if negative and rest != 0 else rest


@noinline
@pure
def _long_significand(at: int, end: int) -> tuple[int, int, int]:
    """The first 38 digits that count, in two words, and how many follow them."""
    low = high = dropped = 0
    while at < end:
        digit = _digit(at, end)
        if digit < 10 and less(low, high, _FULL_LOW, _FULL_HIGH):
            low, high = times(low, high, 10, 0)
            low, high = plus(low, high, digit, 0)
        else:
            dropped += widen(digit < 10)
        at += 1
    return low, high, dropped


@pure
def scan_decimal(start: int, end: int) -> tuple[int, int, int, int]:
    """Digits with a point and an exponent: a wide integer, its power of ten, and a verdict.

    That is `UNSURE` if there are more digits than the integer holds.
    """
    at, low, before = _digits(start, end, 10, 0)
    high = dropped = after = exponent = 0
    if at < end and load_u8(at) == 46:
        at, low, after = _digits(at + 1, end, 10, low)
    if low < 0:
        low, high, dropped = _long_significand(start, at)
    if at < end and load_u8(at) | 32 == 101:
        sign = load_u8(at + 1) if at + 1 < end else 0
        at, exponent, count = _digits(at + 2 if (sign == 43) | (sign == 45) else at + 1, end, 10, 0)
        if count == 0:
            return 0, 0, 0, INVALID
        exponent = exponent if 0 <= exponent < 2**40 else 2**40
        exponent = -exponent if sign == 45 else exponent
    verdict = INVALID if before + after == 0 or at != end else UNSURE if dropped > 0 else PARSED
    return low, high, exponent - after + dropped, verdict


@pure
def parse_float(text: int, size: int) -> tuple[float, int]:
    """`float(text)` for ASCII, and the verdict."""
    start, end, negative = trim(text, size)
    low, high, tens, verdict = scan_decimal(start, end)
    if verdict != INVALID:  # digits after the 38th are within the error that `scaling` allows for
        value = to_nearest(low, high, tens)
        return (-value if negative else value), (UNSURE if value < 0.0 else PARSED)
    word = 0
    while start < end and end - start <= 8:
        word = word << 8 | load_u8(start) | 32
        start += 1
    if (word == _INF) | (word == _INFINITY):
        return (-INFINITY if negative else INFINITY), PARSED
    return NAN, (INVALID if word != _NAN else UNSURE if negative else PARSED)


@pure
def parse_field(
    text: int, size: int, at: int, fewest: int, most: int, low: int, high: int
) -> tuple[int, int]:
    """The longest run of `fewest` to `most` digits within a range: its end, or -1, and value."""
    end, found, value, count = -1, low, 0, 0
    while at >= 0 and count < most and _digit(text + at + count, text + size) < 10:
        value = value * 10 + load_u8(text + at + count) - 48
        count += 1
        if count >= fewest and low <= value <= high:
            end, found = at + count, value
    return end, found


@pure
def parse_literal(text: int, size: int, at: int, byte: int) -> int:
    """The offset after one byte of a `strptime` format, or -1. A space matches a run of them."""
    if not 0 <= at < size:
        return -1
    found, end = load_u8(text + at), at
    if byte != 32:
        return at + 1 if found == byte or (65 <= found <= 90 and found + 32 == byte) else -1
    while end < size and load_u8(text + end) <= 32 and is_space(load_u8(text + end)):
        end += 1
    return end if end > at else -1


@pure
def parse_name(text: int, size: int, at: int, names: int) -> tuple[int, int]:
    """The first of some words that matches: its end, or -1, and its index.

    They are in small letters, each followed by a space, and a zero byte ends them.
    """
    index, end = 0, at
    while load_u8(names) != 0:
        if load_u8(names) != 32:
            end = parse_literal(text, size, end, load_u8(names))
        elif end >= 0:
            return end, index
        else:
            index, end = index + 1, at
        names += 1
    return -1, 0
