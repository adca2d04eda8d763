"""Between text and bytes: character encodings, and bytes spelt as digits."""

from polars_gpu_udf.compiler.runtime.core.octets import (
    CONTINUATIONS,
    LEADS,
    NOT_ASCII,
    block_size,
    byte_ranges,
    first_mark,
    marks_among,
    next_among,
)
from polars_gpu_udf.compiler.runtime.core.primitives import (
    load_u8,
    load_u32,
    shift_left,
    shift_right_unsigned,
    store,
    store_8,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.warps import VALIDATE, ask, is_shared
from polars_gpu_udf.compiler.runtime.strings.text import copy, decode, encode

# An encoding is the number of code points that it has.
ASCII, LATIN_1, UTF_8 = 0x80, 0x100, 0x110000
STRICT, IGNORE, REPLACE = 0, 1, 2

# Entries of a table of digits, besides their values. A blank may stand between two bytes.
STRAY, BLANK, PAD, UNSURE = 64, 65, 66, 67

# First bytes of UTF-8: of longer characters, and those that not every continuation may follow
_OF_THREE_OR_FOUR = byte_ranges((0xE0, 0xFF))
_RESTRICTED = byte_ranges((0xC0, 0xC1), (0xE0, 0xE0), (0xED, 0xED), (0xF0, 0xFF))


@pure
def _sequence(at: int, end: int) -> int:
    """The size of a UTF-8 character, or if it is broken, minus the bytes that count as one."""
    first = load_u8(at)
    if first < 0x80:
        return 1
    if not 0xC2 <= first <= 0xF4:
        return -1
    size = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    low = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    high = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    index = 1
    while index < size:
        if at + index >= end or not low <= load_u8(at + index) <= high:
            return -index
        low, high, index = 0x80, 0xBF, index + 1
    return size


@pure
def is_text(text: int, size: int, encoding: int) -> bool:
    """Whether the bytes are the UTF-8 of what they mean in an encoding."""
    if is_shared(size):
        return ask(VALIDATE, size, text, size, encoding, 0, 0) != 0
    end, expected = text + size, 0  # the marks of the bytes that must be continuations
    while text < end:
        block = block_size(text, end - text)
        if marks_among(text, block, NOT_ASCII) | expected != 0:
            expected |= marks_among(text, block, LEADS) << 1
            expected |= marks_among(text, block, _OF_THREE_OR_FOUR) << 2
            restricted = marks_among(text, block, _RESTRICTED)
            while restricted != 0:
                width = _sequence(text + first_mark(restricted), end)
                if width < 0:
                    return False
                expected |= shift_left(restricted & -restricted, width - 1)
                restricted &= restricted - 1
            found = marks_among(text, block, CONTINUATIONS)
            if encoding != UTF_8 or found != expected & shift_left(1, block) - 1:
                return False
            expected = shift_right_unsigned(expected, block)
        text += block
    return expected == 0


@noinline
@writes
def to_text(out: int, text: int, size: int, encoding: int, replaces: bool) -> int:
    """Decode, and replace or drop what is broken. Returns the output's end."""
    end = text + size
    while text < end:
        width = _sequence(text, end) if encoding == UTF_8 else -1
        if load_u8(text) < 0x80:
            width = next_among(text, end, NOT_ASCII) - text
        if width > 0:
            out = copy(out, text, width)
        elif encoding == LATIN_1 or replaces:
            out += encode(out, load_u8(text) if encoding == LATIN_1 else 0xFFFD)
        text += abs(width)
    return out


@writes
def from_text(out: int, text: int, size: int, encoding: int, errors: int) -> int:
    """Encode with a byte for each character. Returns the output's end, or -1 for an error."""
    end = text + size
    while text < end:
        code, width = decode(text)
        if width == 1:
            width = next_among(text, end, NOT_ASCII) - text
            out = copy(out, text, width)
        elif code >= encoding and errors == STRICT:
            return -1
        elif code < encoding or errors == REPLACE:
            store_8(out, code if code < encoding else 63)
            out += 1
        text += width
    return out


@pure
def hex_digit(byte: int) -> int:
    """Its value, or -1."""
    return (byte & 15) + 9 * (byte >> 6) if 48 <= byte <= 57 or 97 <= byte | 32 <= 102 else -1


@pure
def _hex_digits(four: int) -> int:
    """The eight digits of four bytes, all at once. Both words start at their lowest byte."""
    spread = (four | four << 16) & 0x0000FFFF0000FFFF
    spread = (spread | spread << 8) & 0x00FF00FF00FF00FF
    digits = (spread >> 4 | spread << 8) & 0x0F0F0F0F0F0F0F0F
    return (
        digits + 0x3030303030303030 + 39 * ((digits + 0x0606060606060606) >> 4 & 0x0101010101010101)
    )


@writes
def write_hex(out: int, text: int, size: int) -> None:
    """`out` is aligned."""
    end = text + size
    while text & 3 == 0 and text + 4 <= end:
        store(out, _hex_digits(load_u32(text)))
        out, text = out + 8, text + 4
    while text < end:
        pair = _hex_digits(load_u8(text))
        store_8(out, pair)
        store_8(out + 1, pair >> 8)
        out, text = out + 2, text + 1


@writes
def write_digits(out: int, out_size: int, text: int, size: int, alphabet: int, bits: int) -> None:
    """Spell bytes in digits of some `bits` each, and pad them with `=`."""
    end, out_end, held, count = text + size, out + out_size, 0, 0
    while text < end or count > 0:
        if count < bits:
            held <<= 8
            if text < end:
                held, text, count = held | load_u8(text), text + 1, count + 8
            else:
                held, count = held >> (8 - bits + count), bits
        count -= bits
        store_8(out, load_u8(alphabet + (held >> count & (1 << bits) - 1)))
        out += 1
    while out < out_end:
        store_8(out, 61)
        out += 1


@noinline
@writes
def read_digits(out: int, text: int, size: int, table: int, bits: int) -> tuple[int, int, bool]:
    """Returns the number of digits, that of the pads after them, and whether there were strays.

    The first is -1 if a digit follows a pad, or a byte is `UNSURE`.
    """
    end, held, count, digits, pads, strays = text + size, 0, 0, 0, 0, False
    while text < end:
        entry = load_u8(table + load_u8(text))
        text += 1
        if entry == UNSURE or (entry < STRAY and pads > 0):
            return -1, 0, False
        if entry < STRAY:
            held, count, digits = held << bits | entry, count + bits, digits + 1
        elif entry == PAD:
            pads += 1
        elif entry == STRAY or count > 0:
            strays = True
        if count >= 8:
            count -= 8
            store_8(out, held >> count)
            out += 1
    return digits, pads, strays
