"""Encodings other than UTF-8, ASCII and Latin-1. Each routine returns its output's end, or -1."""

from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, load_u16, store_8
from polars_gpu_udf.compiler.runtime.core.routines import writes
from polars_gpu_udf.compiler.runtime.strings.encodings import REPLACE, STRICT
from polars_gpu_udf.compiler.runtime.strings.text import decode, encode

UNDEFINED = 0xFFFE  # in both tables, whose entries have 16 bits


@writes
def to_bytes(out: int, text: int, size: int, table: int, entries: int, errors: int) -> int:
    """The table has the byte of each code point."""
    end = text + size
    while text < end:
        code, width = decode(text)
        byte = load_u16(table + 2 * code) if code < entries else UNDEFINED
        if byte == UNDEFINED and errors == STRICT:
            return -1
        if byte != UNDEFINED or errors == REPLACE:
            store_8(out, byte if byte != UNDEFINED else load_u16(table + 2 * 63))
            out += 1
        text += width
    return out


@writes
def from_bytes(out: int, data: int, size: int, table: int, errors: int) -> int:
    """The table has the code point of each byte."""
    end = data + size
    while data < end:
        code = load_u16(table + 2 * load_u8(data))
        if code == UNDEFINED and errors == STRICT:
            return -1
        if code != UNDEFINED or errors == REPLACE:
            out += encode(out, code if code != UNDEFINED else 0xFFFD)
        data += 1
    return out


@writes
def _unit(out: int, unit: int, low: int) -> int:
    store_8(out + low, unit)
    store_8(out + 1 - low, unit >> 8)
    return out + 2


@writes
def to_utf_16(out: int, text: int, size: int, low: int) -> int:
    """`low` is the place of each unit's low byte."""
    end = text + size
    while text < end:
        code, width = decode(text)
        if code > 0xFFFF:
            out = _unit(out, 0xD7C0 + (code >> 10), low)
            code = 0xDC00 + (code & 0x3FF)
        out, text = _unit(out, code, low), text + width
    return out
