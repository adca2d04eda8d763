"""Writing integers and strings by a format specification, and laying out any number's digits.

A routine writes from `out`, and returns the end of its text. That is past `limit` if there was no
room, and `UNSURE` if only the interpreter can tell. Digits wait just below `limit` meanwhile.
Counters go through `opaque`, since unrolling such short loops only makes compiling slow.
"""

from polars_gpu_udf.compiler.runtime.arithmetic.division import wide_divmod
from polars_gpu_udf.compiler.runtime.core.primitives import (
    divide_unsigned,
    leading_zeros,
    load_u8,
    opaque,
    store_8,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import larger, minus
from polars_gpu_udf.compiler.runtime.formatting.specifications import (
    AFTER_SIGN,
    ALIGN,
    ALTERNATE,
    CENTRE,
    FILL,
    LEFT,
    MINUS,
    PLUS,
    POINT,
    SEPARATOR,
    SIGN,
    SMALL,
    TYPE,
    ZERO,
    field,
)
from polars_gpu_udf.compiler.runtime.strings.offsets import offset_of
from polars_gpu_udf.compiler.runtime.strings.text import copy, decode, encode, look_up

UNSURE = 0
NO_POINT = -1  # in place of a number of decimals
WORD_DIGITS = 20  # with a sign

_A, _B, _N, _O, _R, _T, _U, _X = b"Abnortux"
_QUOTE, _DOUBLE_QUOTE, _BACKSLASH = b"'\"\\"
_CHUNK = 10**18


@writes
def write_digits(end: int, number: int, fewest: int) -> int:
    """Write an unsigned word in decimal so that it ends at `end`, and return where it starts."""
    at = end
    while number != 0 or end - at < fewest:
        rest = divide_unsigned(number, 10)
        at -= 1
        store_8(at, ZERO + number - 10 * rest)
        number = rest
    return at


@writes
def write_wide_digits(end: int, low: int, high: int) -> int:
    while high != 0:
        low, high, rest = wide_divmod(low, high, _CHUNK)
        end = write_digits(end, rest, 18)
    return write_digits(end, low, 1)


@pure
def _size_of(letters: int) -> int:
    """A sign, prefix or suffix is up to eight bytes in a word, lowest first."""
    return (71 - leading_zeros(letters)) >> 3


@writes
def put(out: int, letters: int) -> int:
    while letters != 0:
        store_8(out, letters)
        letters >>= 8
        out += 1
    return out


@pure
def sign_of(style: int, negative: bool) -> int:
    return MINUS if negative else 0 if field(style, SIGN) == MINUS else field(style, SIGN)


@pure
def exponent_suffix(letter: int, exponent: int, fewest: int) -> int:
    """Such as `e+05`, for an exponent of up to five digits."""
    digits, rest = 0, abs(exponent)
    while rest != 0 or _size_of(digits) < fewest:
        tens = divide_unsigned(rest, 10)
        digits, rest = digits << 8 | ZERO + rest - 10 * tens, tens
    return letter | (MINUS if exponent < 0 else PLUS) << 8 | digits << 16


@noinline
@writes
def _fill(out: int, style: int, count: int) -> int:
    while count > 0:
        out += encode(out, style >> FILL)
        count = opaque(count - 1)
    return out


@pure
def _padding(style: int, missing: int) -> tuple[int, int, int]:
    """The fill characters before and after, and a bound on their bytes."""
    missing, align = larger(missing, 0), field(style, ALIGN)
    before = 0 if align == LEFT else missing >> 1 if align == CENTRE else missing
    return before, missing - before, missing * (1 if style >> FILL < 0x80 else 4)


@pure
def _bits_per_digit(style: int) -> int:
    """Zero for decimal."""
    letter = field(style, TYPE) | SMALL
    return 1 if letter == _B else 3 if letter == _O else 4 if letter == _X else 0


@noinline
@writes
def lay_out(
    out: int,
    digits: int,
    count: int,
    point: int,
    decimals: int,
    prefix: int,
    suffix: int,
    style: int,
    width: int,
) -> int:
    """Write `count` digits, with the point after `point` of them and zeros beyond them.

    The text must end before `digits`, or the result is far past it. A negative `count` leaves the
    number out, for a suffix such as `nan`.
    """
    others = _size_of(prefix) + decimals + 1 + _size_of(suffix)
    separator, whole = field(style, SEPARATOR), larger(point, 1) * widen(count >= 0)
    after_sign, group, marks = field(style, ALIGN) == AFTER_SIGN, 3, 0
    if separator != 0 and count >= 0:
        group += widen(_bits_per_digit(style) != 0)
        if after_sign and style >> FILL == ZERO and width > others:  # these zeros are grouped too
            whole = larger(whole, width - others - divide_unsigned(width - others - 1, group + 1))
        marks = divide_unsigned(whole - 1, group)
    before, after, padding_size = _padding(style, width - others - whole - marks)
    if out + padding_size + others + whole + marks > digits:
        return digits + 2**40
    if before > 0:
        out = _fill(put(out, prefix) if after_sign else out, style, before)
    out = out if after_sign and before > 0 else put(out, prefix)
    index, mark = point - whole, point - marks * group
    while index < point + decimals or index < point:
        if index == mark:
            store_8(out, POINT if index == point else separator)
            out, mark = out + 1, mark + (group if index < point else 0)
        store_8(out, load_u8(digits + index) if 0 <= index < count else ZERO)
        out, index = out + 1, opaque(index + 1)
    out = put(out, suffix << 8 | POINT if decimals == 0 else suffix)
    return _fill(out, style, after) if after > 0 else out


@noinline
@writes
def integer(out: int, limit: int, low: int, high: int, style: int, width: int, _: int) -> int:
    prefix, bits, letter = sign_of(style, high < 0), _bits_per_digit(style), field(style, TYPE)
    low, high = minus(0, 0, low, high) if high < 0 else (low, high)
    if high < 0 or out + 128 > limit:
        return UNSURE if high < 0 else limit + 1
    start = limit if bits != 0 else write_wide_digits(limit, low, high)
    while bits != 0 and (low | high != 0 or start == limit):
        digit = low & ((1 << bits) - 1)
        start -= 1
        store_8(start, ZERO + digit if digit < 10 else (_A | letter & SMALL) + digit - 10)
        low, high = (low >> bits) & ~(-1 << (64 - bits)) | high << (64 - bits), high >> bits
    if bits != 0 and style & ALTERNATE != 0:
        prefix |= (ZERO | letter << 8) << 8 * _size_of(prefix)
    return lay_out(out, start, limit - start, limit - start, NO_POINT, prefix, 0, style, width)


@noinline
@writes
def text(
    out: int, limit: int, at: int, size: int, length: int, style: int, width: int, precision: int
) -> int:
    if 0 <= precision < length:
        size, length = offset_of(at, size, length, precision), precision
    before, after, padding_size = _padding(style, width - length)
    if out + padding_size + size > limit:
        return limit + 1
    return _fill(copy(_fill(out, style, before), at, size), style, after)


@writes
def _escape(out: int, code: int) -> int:
    store_8(out, _BACKSLASH)
    if (code == 9) | (code == 10) | (code == 13):
        return put(out + 1, _T if code == 9 else _N if code == 10 else _R)
    count = 2 if code < 0x100 else 4 if code < 0x10000 else 8
    store_8(out + 1, _X if count == 2 else _U if count == 4 else _U - SMALL)
    for index in range(count):
        digit = code >> 4 * (count - 1 - index) & 15
        store_8(out + 2 + index, ZERO + digit if digit < 10 else (_A | SMALL) + digit - 10)
    return out + 2 + count


@pure
def _quote_for(at: int, size: int) -> int:
    single = double = False
    for index in range(size):
        single |= load_u8(at + index) == _QUOTE
        double |= load_u8(at + index) == _DOUBLE_QUOTE
    return _DOUBLE_QUOTE if single and not double else _QUOTE


@noinline
@writes
def escaped(out: int, limit: int, at: int, size: int, printable: int) -> int:
    """`repr` of a string, given the table of printable characters.

    Without one it escapes only what is not ASCII, as `ascii` does to a `repr`.
    """
    if out + 2 > limit:
        return limit + 1
    end, quote = at + size, _quote_for(at, size) if printable != 0 else 0
    out = put(out, quote)
    while at < end:
        if out + 11 > limit:
            return limit + 1
        code, width = decode(at)
        if printable != 0 and (code == quote) | (code == _BACKSLASH):
            out = put(out, _BACKSLASH | code << 8)
        elif code < 0x80 if printable == 0 else 32 <= code < 127 or look_up(printable, code) != 0:
            out = copy(out, at, width)
        else:
            out = _escape(out, code)
        at += width
    return put(out, quote)
