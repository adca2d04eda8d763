# ruff: noqa: RUF005 - numba adds tuples, but does not unpack them
"""MD5, SHA-1 and SHA-2 of a whole message at once, for a GPU or a system without OpenSSL.

`table` has the starting words of the state, padded to eight, and then a constant for each round.
The state goes to `out`, which is aligned and has room for 64 bytes.

A block's routine takes the state, the `rest` of the message's `size` bytes, and their address. Its
words are a tuple that turns with each round, which costs nothing once the rounds are unrolled.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    load,
    opaque,
    rotate_32,
    shift_right_unsigned,
    store,
    store_32,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure, unrolled, writes
from polars_gpu_udf.compiler.runtime.hashing.blocks import (
    LOW,
    Eight,
    block_at,
    rotate_64,
    swapped,
    swapped_64,
)

_ZEROS = (0,) * 16
_ONE_BIT = 0x80  # which follows the message


@pure
def _afresh(table: int, rest: int) -> int:
    """Or a GPU would load every constant before the first block, and hold each in a register."""
    return opaque(table + rest) - rest


@unrolled
@pure
def _md5_block(
    a: int, b: int, c: int, d: int, text: int, rest: int, size: int, table: int
) -> tuple[int, int, int, int]:
    """A round's constant has its rotation in the upper half."""
    block, w, step = block_at(text, rest, _ONE_BIT), _ZEROS, 0
    block = block[:7] + (size << 3 if rest < 56 else block[7],)
    while step < 8:
        w, block, step = w[2:] + (block[0], block[0] >> 32), block[1:] + block[:1], step + 1
    step = 0
    while step < 64:
        if step < 16:
            mixed, w = (d ^ b & (c ^ d)) + w[0], w[1:] + w[:1]
        elif step < 32:
            mixed, w = (c ^ d & (b ^ c)) + w[1], w[5:] + w[:5]
        elif step < 48:
            mixed, w = (b ^ c ^ d) + w[5], w[3:] + w[:3]
        else:
            mixed, w = (c ^ (b | ~d)) + w[0], w[7:] + w[:7]
        constant = load(table + 64 + 8 * step)
        a, b, c, d = d, b + rotate_32(a + constant + mixed, constant >> 32), b, c
        step += 1
    return a & LOW, b & LOW, c & LOW, d & LOW


@writes
def md5(out: int, text: int, size: int, table: int) -> None:
    h0, h1, h2, h3, rest = load(table), load(table + 8), load(table + 16), load(table + 24), size
    while rest >= -8:
        a, b, c, d = _md5_block(
            h0, h1, h2, h3, text + size - rest, rest, size, _afresh(table, rest)
        )
        h0, h1, h2, h3, rest = h0 + a, h1 + b, h2 + c, h3 + d, rest - 64
    store(out, h0 & LOW | h1 << 32)
    store(out + 8, h2 & LOW | h3 << 32)


@unrolled
@pure
def _sha1_block(
    a: int, b: int, c: int, d: int, e: int, text: int, rest: int, size: int, table: int
) -> tuple[int, int, int, int, int]:
    block, w, step = block_at(text, rest, _ONE_BIT), _ZEROS, 0
    while step < 8:
        pair = size << 3 if step == 7 and rest < 56 else swapped_64(block[0])
        w, block, step = w[2:] + (pair >> 32, pair), block[1:] + block[:1], step + 1
    step = 0
    while step < 80:
        if step < 20:
            mixed = d ^ b & (c ^ d)
        else:
            mixed = b & c | d & (b | c) if 40 <= step < 60 else b ^ c ^ d
        mixed += rotate_32(a, 27) + e + w[0] + load(table + 64 + 8 * (step // 20))
        a, b, c, d, e = mixed, a, rotate_32(b, 2), c, d
        w, step = w[1:] + (rotate_32(w[13] ^ w[8] ^ w[2] ^ w[0], 31),), step + 1
    return a & LOW, b & LOW, c & LOW, d & LOW, e & LOW


@writes
def sha1(out: int, text: int, size: int, table: int) -> None:
    """Twenty rounds share a constant."""
    h0, h1, h2 = load(table), load(table + 8), load(table + 16)
    h3, h4, rest = load(table + 24), load(table + 32), size
    while rest >= -8:
        a, b, c, d, e = _sha1_block(
            h0, h1, h2, h3, h4, text + size - rest, rest, size, _afresh(table, rest)
        )
        h0, h1, h2, h3, h4, rest = h0 + a, h1 + b, h2 + c, h3 + d, h4 + e, rest - 64
    store(out, swapped(h0) | swapped(h1) << 32)
    store(out + 8, swapped(h2) | swapped(h3) << 32)
    store_32(out + 16, swapped(h4))


@unrolled
@pure
def _sha256_block(
    a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int,
    text: int, rest: int, size: int, table: int,
) -> Eight:  # fmt: skip
    block, w, step = block_at(text, rest, _ONE_BIT), _ZEROS, 0
    while step < 8:
        pair = size << 3 if step == 7 and rest < 56 else swapped_64(block[0])
        w, block, step = w[2:] + (pair >> 32, pair), block[1:] + block[:1], step + 1
    step = 0
    while step < 64:
        early = rotate_32(w[1], 7) ^ rotate_32(w[1], 18) ^ (w[1] & LOW) >> 3
        late = rotate_32(w[14], 17) ^ rotate_32(w[14], 19) ^ (w[14] & LOW) >> 10
        from_a = rotate_32(a, 2) ^ rotate_32(a, 13) ^ rotate_32(a, 22)
        from_e = rotate_32(e, 6) ^ rotate_32(e, 11) ^ rotate_32(e, 25)
        mixed = h + w[0] + load(table + 64 + 8 * step) + (g ^ e & (f ^ g)) + from_e
        e, f, g, h = d + mixed, e, f, g
        a, b, c, d = mixed + from_a + (a & b | c & (a | b)), a, b, c
        w, step = w[1:] + (w[0] + w[9] + early + late,), step + 1
    return a & LOW, b & LOW, c & LOW, d & LOW, e & LOW, f & LOW, g & LOW, h & LOW


@unrolled
@pure
def _sha512_block(
    a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int,
    text: int, rest: int, size: int, table: int,
) -> Eight:  # fmt: skip
    w, step = block_at(text, rest, _ONE_BIT) + block_at(text + 64, rest - 64, _ONE_BIT), 0
    while step < 16:
        w, step = w[1:] + (size << 3 if step == 15 and rest < 112 else swapped_64(w[0]),), step + 1
    step = 0
    while step < 80:
        early = rotate_64(w[1], 1) ^ rotate_64(w[1], 8) ^ shift_right_unsigned(w[1], 7)
        late = rotate_64(w[14], 19) ^ rotate_64(w[14], 61) ^ shift_right_unsigned(w[14], 6)
        from_a = rotate_64(a, 28) ^ rotate_64(a, 34) ^ rotate_64(a, 39)
        from_e = rotate_64(e, 14) ^ rotate_64(e, 18) ^ rotate_64(e, 41)
        mixed = h + w[0] + load(table + 64 + 8 * step) + (g ^ e & (f ^ g)) + from_e
        e, f, g, h = d + mixed, e, f, g
        a, b, c, d = mixed + from_a + (a & b | c & (a | b)), a, b, c
        w, step = w[1:] + (w[0] + w[9] + early + late,), step + 1
    return a, b, c, d, e, f, g, h


@pure
def _sum(
    a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int,
    i: int, j: int, k: int, m: int, n: int, o: int, p: int, q: int,
) -> Eight:  # fmt: skip
    return a + i, b + j, c + k, d + m, e + n, f + o, g + p, h + q


@writes
def sha256(out: int, text: int, size: int, table: int) -> None:
    h, rest = block_at(table, 64, 0), size
    while rest >= -8:
        s = _sha256_block(*h + (text + size - rest, rest, size, _afresh(table, rest)))
        h, rest = _sum(*h + s), rest - 64
    done = 0
    while done < 32:
        store(out + done, swapped(h[0]) | swapped(h[1]) << 32)
        h, done = h[2:] + h[:2], done + 8


@writes
def sha512(out: int, text: int, size: int, table: int) -> None:
    h, rest = block_at(table, 64, 0), size
    while rest >= -16:
        s = _sha512_block(*h + (text + size - rest, rest, size, _afresh(table, rest)))
        h, rest = _sum(*h + s), rest - 128
    done = 0
    while done < 64:
        store(out + done, swapped_64(h[0]))
        h, done = h[1:] + h[:1], done + 8
