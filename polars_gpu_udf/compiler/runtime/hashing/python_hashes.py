"""The numbers that CPython's `hash` gives on a 64-bit machine. They may yet be -1."""

from polars_gpu_udf.compiler.runtime.core.octets import word_at
from polars_gpu_udf.compiler.runtime.core.primitives import (
    float_bits,
    load_u8,
    shift_left,
    shift_right_unsigned,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.core.words import minus
from polars_gpu_udf.compiler.runtime.strings.text import decode

_MODULUS = 2**61 - 1
_OF_INFINITY = 314159
_SIP = tuple(int.from_bytes(word) for word in (b"somepseu", b"dorandom", b"lygenera", b"tedbytes"))
_SIP_0, _SIP_1, _SIP_2, _SIP_3 = _SIP
_XX_1, _XX_2 = 11400714785074694791 - 2**64, 14029467366897019727 - 2**64
TUPLE_START = 2870177450012600261
_TUPLE_END, _NOT_MINUS_ONE = TUPLE_START ^ 3527539, 1546275796


@pure
def _rotate(word: int, count: int) -> int:
    return shift_left(word, count) | shift_right_unsigned(word, 64 - count)


@pure
def _reduced(word: int) -> int:
    """An unsigned word modulo 2**61 - 1."""
    word = (word & _MODULUS) + shift_right_unsigned(word, 61)
    return word - _MODULUS if word >= _MODULUS else word


@pure
def _doubled(residue: int, times: int) -> int:
    """`residue * 2**times` under the modulus, for `times` below 61."""
    return shift_left(residue, times) & _MODULUS | shift_right_unsigned(residue, 61 - times)


@pure
def of_integer(low: int, high: int) -> int:
    is_negative = high < 0
    if is_negative:
        low, high = minus(0, 0, low, high)
    residue = _reduced(_reduced(low) + _doubled(_reduced(high), 3))
    return -residue if is_negative else residue


@pure
def of_float(x: float) -> int:
    """`x` is no NaN, whose hash is its address."""
    bits = float_bits(x)
    exponent, fraction = bits >> 52 & 0x7FF, bits & 2**52 - 1
    if exponent == 0x7FF:
        residue = _OF_INFINITY
    elif exponent == 0:
        residue = _doubled(fraction, -1074 % 61)
    else:
        shift = exponent + -1075 % 61
        residue = _doubled(fraction | 2**52, shift - 61 * (shift * 68760 >> 22))  # modulo 61
    return -residue if bits < 0 else residue


@pure
def with_item(total: int, code: int) -> int:
    """A step from `TUPLE_START` on."""
    return _rotate(total + code * _XX_2, 31) * _XX_1


@pure
def of_tuple(total: int, length: int) -> int:
    total += length ^ _TUPLE_END
    return _NOT_MINUS_ONE if total == -1 else total


@pure
def _sip_round(a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    a, c = a + b, c + d
    b, d = _rotate(b, 13) ^ a, _rotate(d, 16) ^ c
    a, c = _rotate(a, 32) + d, c + b
    return a, _rotate(b, 17) ^ c, _rotate(c, 32), _rotate(d, 21) ^ a


@pure
def _width(text: int, size: int) -> int:
    """The bytes that CPython stores for each character."""
    highest = 0
    while size > 0:
        size -= 1
        byte = load_u8(text + size)
        highest = byte if byte > highest else highest
    return 1 if highest < 0xC4 else 2 if highest < 0xF0 else 4


@noinline
@pure
def of_text(text: int, size: int, length: int, key: int, other_key: int) -> int:
    """SipHash-1-3 of the characters as CPython stores them, or of bytes if `length` is `size`."""
    if size == 0:
        return 0
    width = 1 if size == length else _width(text, size)
    a, b, c, d = key ^ _SIP_0, other_key ^ _SIP_1, key ^ _SIP_2, other_key ^ _SIP_3
    left = width * length
    while left >= 0:
        word = filled = 0
        if size == length and left > 0:
            word = word_at(text + size - left, left)
        while size != length and filled < 8 and filled < left:
            code, step = decode(text)
            word |= shift_left(code, 8 * filled)
            text, filled = text + step, filled + width
        if left < 8:
            word |= shift_left(width * length, 56)
        a, b, c, d = _sip_round(a, b, c, d ^ word)
        a ^= word
        left -= 8
    a, b, c, d = _sip_round(a, b, c ^ 0xFF, d)
    a, b, c, d = _sip_round(a, b, c, d)
    a, b, c, d = _sip_round(a, b, c, d)
    return a ^ b ^ c ^ d
