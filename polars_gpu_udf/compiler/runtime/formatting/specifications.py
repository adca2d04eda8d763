"""Format specifications, as a word of style, a width and a precision (or -1)."""

from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, widen
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.core.words import larger
from polars_gpu_udf.compiler.runtime.strings.text import decode

# The shift of each character in a style. An absent one is zero.
TYPE, ALIGN, SIGN, SEPARATOR, FILL = 0, 8, 16, 24, 40
ALTERNATE, POSITIVE_ZERO = 1 << 32, 1 << 33  # the options `#` and `z`

LEFT, RIGHT, CENTRE, AFTER_SIGN = b"<>^="
PLUS, MINUS, SPACE, ZERO, POINT, COMMA, UNDERSCORE, PERCENT = b"+- 0.,_%"
SMALL = 32  # the bit that makes a letter small
MAX_SIZE = 10**6  # of a width or a precision

# What a specification is for
FOR_TEXT, FOR_INTEGER, FOR_FLOAT, FOR_DECIMAL = range(4)

_HASH, _Z, _S = b"#zs"
_ALIGNS, _SIGNS, _SEPARATORS, _DECIMAL_TYPES, _OTHER_BASES, _FLOAT_TYPES = (
    int.from_bytes(letters) for letters in (b"<>^=", b"+- ", b",_", b"d", b"boxX", b"eEfFgG%")
)


@pure
def field(style: int, shift: int) -> int:
    return style >> shift & 0xFF


@pure
def _among(byte: int, letters: int) -> bool:
    while letters != 0 and letters & 0xFF != byte:
        letters >>= 8
    return letters != 0


@pure
def is_for_floats(style: int) -> bool:
    return _among(field(style, TYPE), _FLOAT_TYPES)


@pure
def _take(at: int, end: int, letters: int) -> tuple[int, int]:
    """The address after one of `letters`, and which it was, if one is next."""
    return (at + 1, load_u8(at)) if at < end and _among(load_u8(at), letters) else (at, 0)


@pure
def _size(at: int, end: int) -> tuple[int, int]:
    value = -1
    while at < end and 0 <= load_u8(at) - ZERO <= 9 and value < MAX_SIZE // 10:
        value = larger(value, 0) * 10 + load_u8(at) - ZERO
        at += 1
    return at, value


@pure
def _suits(style: int, precision: int, subject: int) -> bool:
    letter = field(style, TYPE)
    if subject == FOR_TEXT:
        numeric = style & (0xFF << SIGN | 0xFF << SEPARATOR | ALTERNATE | POSITIVE_ZERO) != 0
        return not numeric and field(style, ALIGN) != AFTER_SIGN and (letter == 0 or letter == _S)
    if is_for_floats(style) or subject != FOR_INTEGER:
        return letter == 0 or is_for_floats(style)
    if precision >= 0 or style & POSITIVE_ZERO != 0:
        return False
    if _among(letter, _OTHER_BASES):
        return field(style, SEPARATOR) != COMMA
    return letter == 0 or _among(letter, _DECIMAL_TYPES)


@noinline
@pure
def parse(at: int, size: int, subject: int) -> tuple[int, int, int]:
    """The style is -1 for anything that is not certain to be valid."""
    end, fill = at + size, -1
    first, step = decode(at) if size > 0 else (0, 0)
    if _take(at + step, end, _ALIGNS)[1] != 0:
        at, fill = at + step, first
    at, align = _take(at, end, _ALIGNS)
    at, sign = _take(at, end, _SIGNS)
    at, z = _take(at, end, _Z)
    at, alternate = _take(at, end, _HASH)
    at, zero = _take(at, end, ZERO)
    odd_zero = _take(at, end, ZERO)[1] != 0 or (align != 0 and zero != 0) or fill == 0
    at, width = _size(at, end)
    at, separator = _take(at, end, _SEPARATORS)
    at, point = _take(at, end, POINT)
    odd_zero |= point != 0 and _take(at, end, ZERO)[1] != 0 and _size(at, end)[0] > at + 1
    odd_zero |= fill == ZERO and separator != 0
    at, precision = _size(at, end) if point != 0 else (at, -1)
    if fill < 0:
        fill = ZERO if zero != 0 else SPACE
    if align == 0:
        align = LEFT if subject == FOR_TEXT else AFTER_SIGN if zero != 0 else RIGHT
    letter = load_u8(at) if at < end else 0
    style = letter | align << ALIGN | sign << SIGN | separator << SEPARATOR | fill << FILL
    style |= widen(z != 0) * POSITIVE_ZERO | widen(alternate != 0) * ALTERNATE
    whole = at + widen(letter != 0) == end and (point == 0 or precision >= 0)
    if subject == FOR_DECIMAL:  # it has a parser of its own, which differs on these
        whole &= not odd_zero and z | alternate == 0 and separator != UNDERSCORE
    valid = whole and _suits(style, precision, subject)
    return (style if valid else -1), larger(width, 0), precision
