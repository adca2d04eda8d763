"""Checking a JSON document whole, and finding values in it afterwards.

`parse` writes an entry, which is one word, for each value and each key, in the order of the text.
Its lowest three bits are a type, and then comes `FLAG`. The other bits are two numbers: a scalar's
size and offset in the text, or the entries that a container covers and the count of its items.
After the entries of more than `FEW` items comes room for an index, which `json_items` fills.
"""

from polars_gpu_udf.compiler.runtime.core.octets import byte_ranges, find_byte, next_among
from polars_gpu_udf.compiler.runtime.core.primitives import load, load_u8, store
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.formatting import numerals
from polars_gpu_udf.compiler.runtime.formatting.numerals import parse_float
from polars_gpu_udf.compiler.runtime.strings.encodings import hex_digit
from polars_gpu_udf.compiler.runtime.strings.text import copy, decode, encode

NULL, BOOL, INT, FLOAT, STRING, ARRAY, OBJECT = range(7)
FLAG = 8  # a Boolean is true, a string has escapes, or a container has room for an index
FEW = 16
INVALID, UNSURE, NO_CAPACITY = -1, -2, -3

_FIELD = 2**30 - 1
_MAX_DEPTH = 60
_MAX_DIGITS = 600  # Python may refuse an integer of more
_ENDS_PLAIN_TEXT = byte_ranges((0, 31), (34, 34), (92, 92))
_PARSED = numerals.PARSED
_NULL, _TRUE, _FALSE, _NAN, _INFINITY = (
    int.from_bytes(word, "little") for word in (b"null", b"true", b"false", b"NaN", b"Infinity")
)


@pure
def _peek(at: int, end: int) -> int:
    return load_u8(at) if at < end else -1


@pure
def _next(at: int, end: int) -> tuple[int, int]:
    """The first byte that is not white space, or -1, and before it its address."""
    while True:
        byte = _peek(at, end)
        if byte > 32 or not ((byte == 32) | (byte == 9) | (byte == 10) | (byte == 13)):
            return at, byte
        at += 1


@pure
def _unit(at: int, end: int) -> int:
    """The number after a backslash and `u`, or -1."""
    if at + 6 > end or load_u8(at) != 92 or load_u8(at + 1) != 117:
        return -1
    code, index = 0, 2
    while index < 6:
        code, index = code << 4 | hex_digit(load_u8(at + index)), index + 1
    return code if code >= 0 else -1


@noinline
@pure
def _escape(at: int, end: int) -> tuple[int, int]:
    """The code point of an escape, or a verdict, and its size."""
    byte = _peek(at + 1, end)
    if (byte == 34) | (byte == 47) | (byte == 92):
        return byte, 2
    if (byte == 98) | (byte == 102):
        return byte - 90, 2
    if (byte == 110) | (byte == 114) | (byte == 116):
        return 10 if byte == 110 else 13 if byte == 114 else 9, 2
    code = _unit(at, end)
    if not 0xD800 <= code < 0xE000:
        return code, 6
    low = _unit(at + 6, end)
    is_pair = code < 0xDC00 <= low < 0xE000
    return 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF) if is_pair else UNSURE, 12


@pure
def _string(at: int, end: int, lowest: int) -> tuple[int, int]:
    """The address of the closing quote, and the type or a verdict."""
    kind = STRING
    while True:
        at = next_among(at, end, _ENDS_PLAIN_TEXT)
        byte = _peek(at, end)
        if byte == 34:
            return at, kind
        if byte < lowest:
            return at, INVALID
        if byte == 92:
            code, width = _escape(at, end)
            if code < 0:
                return at, code
            at, kind = at + width - 1, STRING | FLAG
        at += 1


@pure
def _digits(at: int, end: int) -> int:
    while 48 <= _peek(at, end) <= 57:
        at += 1
    return at


@pure
def _atom(start: int, end: int) -> tuple[int, int]:
    """The end of a number or a word, and its type or a verdict."""
    first = start + 1 if _peek(start, end) == 45 else start
    at, kind = _digits(first, end), INT
    if at == first:
        word = 0
        while at - first < 8 and 97 <= _peek(at, end) | 32 <= 122:
            word, at = word | load_u8(at) << 8 * (at - first), at + 1
        if word == _INFINITY or (first == start and word == _NAN):
            return at, FLOAT
        kind = NULL if word == _NULL else BOOL if word == _FALSE else BOOL | FLAG
        is_word = (word == _NULL) | (word == _FALSE) | (word == _TRUE)
        return at, kind if is_word and first == start else INVALID
    if at - first > _MAX_DIGITS:
        return at, UNSURE
    if at - first > 1 and load_u8(first) == 48:
        return at, INVALID
    if _peek(at, end) == 46:
        first = at + 1
        at, kind = _digits(first, end), FLOAT
    if at > first and _peek(at, end) | 32 == 101:
        sign = _peek(at + 1, end)
        first = at + 2 if (sign == 43) | (sign == 45) else at + 1
        at, kind = _digits(first, end), FLOAT
    return at, kind if at > first else INVALID


@noinline
@writes
def parse(text: int, size: int, out: int, limit: int, strict: bool) -> int:
    """Returns the end of the entries, or a verdict.

    While a container is open, its entry has the way back to its parent, and the parent's count.
    """
    if size > _FIELD // 2:
        return UNSURE
    at, end, parent, count, wants_key = text, text + size, out, 0, False
    objects = 1  # below a leading one, a bit for each open container: whether it is an object
    while True:
        at, byte = _next(at, end)
        if out + 8 > limit:
            return NO_CAPACITY
        if wants_key and byte != 34:
            return INVALID
        if byte | 32 == 123:
            if objects >> _MAX_DEPTH:
                return UNSURE
            store(out, out - parent | count << 34)
            parent, out, count, objects = out, out + 8, 0, objects << 1 | byte >> 5 & 1
            at, following = _next(at + 1, end)
            if following != byte + 2:
                wants_key = byte == 123
                continue
        else:
            start = at + 1 if byte == 34 else at
            at, kind = _string(start, end, 32 if strict else 0) if byte == 34 else _atom(start, end)
            if kind < 0:
                return kind
            store(out, kind | (at - start) << 4 | (start - text) << 34)
            out += 8
            at, following = _next(at + 1 if byte == 34 else at, end)
            if wants_key:
                if following != 58:
                    return INVALID
                at, wants_key = at + 1, False
                continue
            count += 1
        while objects > 1 and following == 93 + 32 * (objects & 1):
            saved, kind = load(parent), ARRAY + (objects & 1)
            if count > FEW:
                out, kind = out + 8 * count + 8, kind | FLAG
                if out > limit:
                    return NO_CAPACITY
                store(out - 8 * count - 8, 0)
            store(parent, kind | (out - parent) << 1 | count << 34)
            parent, count, objects = parent - (saved & 2**34 - 1), (saved >> 34) + 1, objects >> 1
            at, following = _next(at + 1, end)
        if objects == 1 or following != 44:
            return out if objects == 1 and at == end else INVALID
        at, wants_key = at + 1, objects & 1 == 1


@pure
def span(text: int, word: int) -> tuple[int, int]:
    """A scalar's text."""
    return text + (word >> 34), word >> 4 & _FIELD


@pure
def after(entry: int) -> int:
    """The entry after a value."""
    word = load(entry)
    return entry + 8 * (word >> 4 & _FIELD if word & 7 >= ARRAY else 1)


@pure
def end_of_items(entry: int) -> int:
    """Of a container. If it has an index, that starts here."""
    word = load(entry)
    return after(entry) - (8 * (word >> 34) + 8 if word & FLAG else 0)


@pure
def character(at: int, end: int) -> tuple[int, int]:
    """`decode`, inside a string."""
    return _escape(at, end) if load_u8(at) == 92 else decode(at)


@noinline
@writes
def unescape(out: int, at: int, size: int) -> int:
    """Returns the size of the result, which is no larger."""
    start, end = out, at + size
    while at < end:
        if load_u8(at) == 92:
            code, width = _escape(at, end)
            out += encode(out, code)
        else:
            width = find_byte(at, end - at, 92)
            width = width if width >= 0 else end - at
            out = copy(out, at, width)
        at += width
    return out - start


@pure
def integer(text: int, word: int) -> tuple[int, bool]:
    """The value of an entry if it is an integer, and whether that is too large."""
    if word & 7 != INT:
        return 0, False
    at, size = span(text, word)
    negative, end, value = load_u8(at) == 45, at + size, 0
    at += 1 if negative else 0
    is_long = end - at > 19
    while at < end:
        value, at = value * 10 + load_u8(at) - 48, at + 1
    return -value if negative else value, is_long or value < 0


@noinline
@pure
def _float(at: int, size: int) -> tuple[float, bool]:
    value, verdict = parse_float(at, size)
    return value, verdict != _PARSED


@pure
def real(text: int, word: int) -> tuple[float, bool]:
    """The value of an entry if it is a float, and whether that is in doubt."""
    at, size = span(text, word)
    return _float(at, size) if word & 7 == FLOAT else (0.0, False)
