"""Strings as JSON spells them."""

from polars_gpu_udf.compiler.runtime.core.octets import byte_ranges, next_among
from polars_gpu_udf.compiler.runtime.core.primitives import load, store, store_8
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import smaller
from polars_gpu_udf.compiler.runtime.strings.binary import BUFFER_AT, BUFFER_SIZE, reserve
from polars_gpu_udf.compiler.runtime.strings.text import copy, decode, encode

_LETTERS = int.from_bytes(b"btn\0fr", "little")  # for the code points from 8 on
_MAY_BE_ESCAPED = byte_ranges((0, 31), (34, 34), (92, 92), (127, 255))


@pure
def _letter(code: int) -> int:
    """What follows the backslash in a short escape, or 0."""
    if (code == 34) | (code == 92):
        return code
    return _LETTERS >> 8 * (code - 8) & 0xFF if 8 <= code <= 13 else 0


@writes
def _write_unit(out: int, unit: int) -> int:
    store_8(out, 92)
    store_8(out + 1, 117)
    index = 0
    while index < 4:
        digit = unit >> (12 - 4 * index) & 15
        store_8(out + 2 + index, digit + (48 if digit < 10 else 87))
        index += 1
    return out + 6


@writes
def _write_character(out: int, code: int, only_ascii: bool) -> int:
    if _letter(code):
        store_8(out, 92)
        store_8(out + 1, _letter(code))
        return out + 2
    if code >= 32 and (code < 127 or not only_ascii):
        return out + encode(out, code)
    if code > 0xFFFF:
        out, code = _write_unit(out, 0xD7C0 + (code >> 10)), 0xDC00 | code & 0x3FF
    return _write_unit(out, code)


@noinline
@writes
def append_string(buffer: int, text: int, size: int, only_ascii: bool, top: int, limit: int) -> int:
    """Add a quoted string to a buffer. Returns the new top of scratch space, or -1."""
    end, is_open = text + size, False
    while True:  # a turn fills the room that there is, which is seldom too little
        top = reserve(buffer, end - text + 16, top, limit)
        if top < 0:
            return top
        start = load(buffer + BUFFER_AT)
        out = start + load(buffer + BUFFER_SIZE)
        stop = out + end - text + 2
        if not is_open:
            store_8(out, 34)
            out, is_open = out + 1, True
        while text < end and out <= stop:
            code, width = decode(text)
            out, text = _write_character(out, code, only_ascii), text + width
            if width == 1:
                width = next_among(text, smaller(end, text + stop - out), _MAY_BE_ESCAPED) - text
                if width > 0:
                    out, text = copy(out, text, width), text + width
        store_8(out, 34)
        store(buffer + BUFFER_SIZE, out - start + (1 if text == end else 0))
        if text == end:
            return top
