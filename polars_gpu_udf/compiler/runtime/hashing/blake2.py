# ruff: noqa: RUF005 - numba adds tuples, but does not unpack them
"""BLAKE2b and BLAKE2s (RFC 7693) of a whole message, which starts with its key's block.

`settings` has the parameter block, and then a byte that says whether this is a tree's last node.
`out` is as for `digests`. BLAKE2b is the one that is `wide`.
"""

import math

from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, rotate_32, store
from polars_gpu_udf.compiler.runtime.core.routines import pure, unrolled, writes
from polars_gpu_udf.compiler.runtime.hashing.blocks import LOW, Eight, block_at, rotate_64

# The starting words of SHA-512, as signed ones. BLAKE2s takes their upper halves.
_START = tuple((math.isqrt(n << 128) + 2**63) % 2**64 - 2**63 for n in (2, 3, 5, 7, 11, 13, 17, 19))


@pure
def _start(wide: bool) -> Eight:
    s, n = _START, 0 if wide else 32
    return s[0] >> n, s[1] >> n, s[2] >> n, s[3] >> n, s[4] >> n, s[5] >> n, s[6] >> n, s[7] >> n


@pure
def _halves(a: int, b: int, c: int, d: int) -> Eight:
    return a, a >> 32, b, b >> 32, c, c >> 32, d, d >> 32


@pure
def _xor(
    a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int,
    i: int, j: int, k: int, m: int, n: int, o: int, p: int, q: int,
) -> Eight:  # fmt: skip
    return a ^ i, b ^ j, c ^ k, d ^ m, e ^ n, f ^ o, g ^ p, h ^ q


@pure
def _mix(a: int, b: int, c: int, d: int, x: int, y: int, wide: bool) -> tuple[int, int, int, int]:
    a += x + b
    d = rotate_64(d ^ a, 32) if wide else rotate_32(d ^ a, 16)
    c += d
    b = rotate_64(b ^ c, 24) if wide else rotate_32(b ^ c, 12)
    a += y + b
    d = rotate_64(d ^ a, 16) if wide else rotate_32(d ^ a, 8)
    c += d
    return a, rotate_64(b ^ c, 63) if wide else rotate_32(b ^ c, 7), c, d


@unrolled
@pure
def _block(
    v0: int, v1: int, v2: int, v3: int, v4: int, v5: int, v6: int, v7: int,
    text: int, size: int, done: int, is_last_node: int, wide: bool,
) -> Eight:  # fmt: skip
    """What the block that starts at `done` adds to the state."""
    first = block_at(text + done, size - done, 0)
    if wide:
        m, done = first + block_at(text + done + 64, size - done - 64, 0), done + 128
    else:
        m, done = _halves(*first[:4]) + _halves(*first[4:]), done + 64
    v8, v9, va, vb, vc, vd, ve, vf = _start(wide)
    if done >= size:
        done, ve, vf = size, ~ve, vf ^ -is_last_node
    vc, vd, w, step = vc ^ done, vd if wide else vd ^ done >> 32, m, 0
    while step < 12:
        v0, v4, v8, vc = _mix(v0, v4, v8, vc, w[0], w[1], wide)
        v1, v5, v9, vd = _mix(v1, v5, v9, vd, w[2], w[3], wide)
        v2, v6, va, ve = _mix(v2, v6, va, ve, w[4], w[5], wide)
        v3, v7, vb, vf = _mix(v3, v7, vb, vf, w[6], w[7], wide)
        v0, v5, va, vf = _mix(v0, v5, va, vf, w[8], w[9], wide)
        v1, v6, vb, vc = _mix(v1, v6, vb, vc, w[10], w[11], wide)
        v2, v7, v8, vd = _mix(v2, v7, v8, vd, w[12], w[13], wide)
        v3, v4, v9, ve = _mix(v3, v4, v9, ve, w[14], w[15], wide)
        step += 1
        if step == 10 and not wide:
            break
        # Each round has its own order. Spelt out, it keeps the words in registers.
        m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, ma, mb, mc, md, me, mf = m
        if step == 1 or step == 11:
            w = me, ma, m4, m8, m9, mf, md, m6, m1, mc, m0, m2, mb, m7, m5, m3
        elif step == 2:
            w = mb, m8, mc, m0, m5, m2, mf, md, ma, me, m3, m6, m7, m1, m9, m4
        elif step == 3:
            w = m7, m9, m3, m1, md, mc, mb, me, m2, m6, m5, ma, m4, m0, mf, m8
        elif step == 4:
            w = m9, m0, m5, m7, m2, m4, ma, mf, me, m1, mb, mc, m6, m8, m3, md
        elif step == 5:
            w = m2, mc, m6, ma, m0, mb, m8, m3, m4, md, m7, m5, mf, me, m1, m9
        elif step == 6:
            w = mc, m5, m1, mf, me, md, m4, ma, m0, m7, m6, m3, m9, m2, m8, mb
        elif step == 7:
            w = md, mb, m7, me, mc, m1, m3, m9, m5, m0, mf, m4, m8, m6, m2, ma
        elif step == 8:
            w = m6, mf, me, m9, mb, m3, m0, m8, mc, m2, md, m7, m1, m4, ma, m5
        elif step == 9:
            w = ma, m2, m8, m4, m7, m6, m1, m5, mf, mb, m9, me, m3, mc, md, m0
        else:
            w = m
    return _xor(v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, va, vb, vc, vd, ve, vf)


@writes
def blake2(out: int, text: int, size: int, settings: int, wide: bool) -> None:
    half = 64 if wide else 32  # of a block
    given, is_last_node, done = block_at(settings, half, 0), load_u8(settings + half), 0
    h = _xor(*_start(wide) + (given if wide else _halves(*given[:4])))
    while done == 0 or done < size:
        h, done = _xor(*h + _block(*h + (text, size, done, is_last_node, wide))), done + 2 * half
    done = 0
    while done < half:
        store(out + done, h[0] if wide else h[0] & LOW | h[1] << 32)
        h, done = h[1:] + h[:1] if wide else h[2:] + h[:2], done + 8
