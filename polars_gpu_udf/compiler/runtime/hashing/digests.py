# ruff: noqa: RUF005 - numba adds tuples, but does not unpack them
"""MD5, SHA-1, SHA-2 and checksums, of a whole message at once.

`table` has the starting words of the state, padded to eight, and then a constant for each round.
The state goes to `out`, which is aligned and has room for 64 bytes. The last 16 words of the
schedule are a tuple, so that they stay in registers. A 32-bit word may have anything above it.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    load,
    load_u8,
    load_u32,
    rotate_32,
    shift_right_unsigned,
    store_32,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

_LOW = 0xFFFFFFFF
_ZEROS = (0,) * 16


@pure
def _swapped(word: int) -> int:
    return (word & 0xFF) << 24 | (word & 0xFF00) << 8 | word >> 8 & 0xFF00 | word >> 24 & 0xFF


@pure
def _rotate(word: int, count: int) -> int:
    return shift_right_unsigned(word, count) | word << (64 - count)


@pure
def _word(text: int, size: int, offset: int) -> int:
    """Four big-endian bytes of the message, which a one bit and then zeros follow."""
    at = text + offset
    if offset + 4 <= size:
        return load_u8(at) << 24 | load_u8(at + 1) << 16 | load_u8(at + 2) << 8 | load_u8(at + 3)
    if offset > size:
        return 0
    word = 0x80000000 >> 8 * (size - offset)
    while offset < size:
        word |= load_u8(text + offset) << (24 - 8 * (offset & 3))
        offset += 1
    return word


@pure
def _padded_word(text: int, size: int, offset: int, end: int) -> int:
    """The same, with the message's length in bits at the `end`."""
    if offset >= end - 8:
        return size >> 29 if offset == end - 8 else size << 3 & _LOW
    return _word(text, size, offset)


@noinline
@writes
def md5(out: int, text: int, size: int, table: int) -> None:
    """A round's constant has its rotation in the upper half."""
    h0, h1, h2, h3 = load(table), load(table + 8), load(table + 16), load(table + 24)
    offset, end = 0, (size + 72) & -64
    while offset < end:
        a, b, c, d, w, step = h0, h1, h2, h3, _ZEROS, 0
        while step < 64:
            if step < 16:
                word = _swapped(_word(text, size, offset))
                if offset >= end - 8:
                    word = size << 3 if offset == end - 8 else size >> 29
                mixed, w, offset = (d ^ b & (c ^ d)) + word, w[1:] + (word,), offset + 4
            elif step < 32:
                mixed, w = (c ^ d & (b ^ c)) + w[1], w[5:] + w[:5]
            elif step < 48:
                mixed, w = (b ^ c ^ d) + w[5], w[3:] + w[:3]
            else:
                mixed, w = (c ^ (b | ~d)) + w[0], w[7:] + w[:7]
            constant = load(table + 64 + 8 * step)
            a, b, c, d = d, b + rotate_32(a + mixed + constant, constant >> 32), b, c
            step += 1
        h0, h1, h2, h3 = h0 + a, h1 + b, h2 + c, h3 + d
    store_32(out, h0)
    store_32(out + 4, h1)
    store_32(out + 8, h2)
    store_32(out + 12, h3)


@writes
def _put(out: int, word: int, wide: bool) -> int:
    """Write a big-endian word, and return the address after it."""
    if wide:
        store_32(out, _swapped(word >> 32))
        out += 4
    store_32(out, _swapped(word))
    return out + 4


@noinline
@writes
def sha1(out: int, text: int, size: int, table: int) -> None:
    h0, h1, h2 = load(table), load(table + 8), load(table + 16)
    h3, h4 = load(table + 24), load(table + 32)
    offset, end = 0, (size + 72) & -64
    while offset < end:
        a, b, c, d, e, w, step = h0, h1, h2, h3, h4, _ZEROS, 0
        while step < 80:
            if step < 16:
                word, offset = _padded_word(text, size, offset, end), offset + 4
            else:
                word = rotate_32(w[13] ^ w[8] ^ w[2] ^ w[0], 31)
            if step < 20:
                mixed = d ^ b & (c ^ d)
            else:
                mixed = b & c | d & (b | c) if 40 <= step < 60 else b ^ c ^ d
            mixed += rotate_32(a, 27) + e + word + load(table + 64 + 8 * step)
            a, b, c, d, e, w = mixed, a, rotate_32(b, 2), c, d, w[1:] + (word,)
            step += 1
        h0, h1, h2, h3, h4 = h0 + a, h1 + b, h2 + c, h3 + d, h4 + e
    out = _put(_put(_put(out, h0, False), h1, False), h2, False)
    _put(_put(out, h3, False), h4, False)


@pure
def _scheduled(early: int, late: int, wide: bool) -> int:
    if wide:
        first = _rotate(early, 1) ^ _rotate(early, 8) ^ shift_right_unsigned(early, 7)
        return first + (_rotate(late, 19) ^ _rotate(late, 61) ^ shift_right_unsigned(late, 6))
    first = rotate_32(early, 7) ^ rotate_32(early, 18) ^ (early & _LOW) >> 3
    return first + (rotate_32(late, 17) ^ rotate_32(late, 19) ^ (late & _LOW) >> 10)


@pure
def _stirred(a: int, e: int, wide: bool) -> tuple[int, int]:
    if wide:
        first = _rotate(a, 28) ^ _rotate(a, 34) ^ _rotate(a, 39)
        return first, _rotate(e, 14) ^ _rotate(e, 18) ^ _rotate(e, 41)
    return rotate_32(a, 2) ^ rotate_32(a, 13) ^ rotate_32(a, 22), rotate_32(e, 6) ^ rotate_32(
        e, 11
    ) ^ rotate_32(e, 25)


@writes
def _sha2(out: int, text: int, size: int, table: int, wide: bool) -> None:
    h0, h1, h2, h3 = load(table), load(table + 8), load(table + 16), load(table + 24)
    h4, h5, h6, h7 = load(table + 32), load(table + 40), load(table + 48), load(table + 56)
    offset, end = 0, (size + 144) & -128 if wide else (size + 72) & -64
    while offset < end:
        a, b, c, d, e, f, g, h, w, step = h0, h1, h2, h3, h4, h5, h6, h7, _ZEROS, 0
        while step < 16:
            word, offset = _padded_word(text, size, offset, end), offset + 4
            if wide:
                word, offset = word << 32 | _padded_word(text, size, offset, end), offset + 4
            w, step = w[1:] + (word,), step + 1
        step = 0
        while step < (80 if wide else 64):
            word = w[0] + w[9] + _scheduled(w[1], w[14], wide)
            from_a, from_e = _stirred(a, e, wide)
            mixed = h + from_e + (g ^ e & (f ^ g)) + w[0] + load(table + 64 + 8 * step)
            e, f, g, h = d + mixed, e, f, g
            a, b, c, d = mixed + from_a + (a & b | c & (a | b)), a, b, c
            w, step = w[1:] + (word,), step + 1
        h0, h1, h2, h3 = h0 + a, h1 + b, h2 + c, h3 + d
        h4, h5, h6, h7 = h4 + e, h5 + f, h6 + g, h7 + h
    out = _put(_put(_put(_put(out, h0, wide), h1, wide), h2, wide), h3, wide)
    _put(_put(_put(_put(out, h4, wide), h5, wide), h6, wide), h7, wide)


@noinline
@writes
def sha256(out: int, text: int, size: int, table: int) -> None:
    _sha2(out, text, size, table, False)


@noinline
@writes
def sha512(out: int, text: int, size: int, table: int) -> None:
    _sha2(out, text, size, table, True)


@pure
def crc32(text: int, size: int, value: int, table: int) -> int:
    """`table` has the remainder of each byte."""
    end, value = text + size, ~value & _LOW
    while text < end:
        value = load_u32(table + 4 * ((value ^ load_u8(text)) & 0xFF)) ^ value >> 8
        text += 1
    return value ^ _LOW


@pure
def adler32(text: int, size: int, value: int) -> int:
    end, low, high = text + size, (value & 0xFFFF) % 65521, (value >> 16 & 0xFFFF) % 65521
    while text < end:
        low += load_u8(text)
        low -= 65521 if low >= 65521 else 0
        high += low
        high -= 65521 if high >= 65521 else 0
        text += 1
    return high << 16 | low
