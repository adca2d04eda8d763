# ruff: noqa: RUF005 - numba adds tuples, but does not unpack them
"""Reading a message into registers, and the turns that hashes give to its words.

A 32-bit word may have anything above it.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    load,
    rotate_32,
    shift_left,
    shift_right_unsigned,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure, unrolled

Eight = tuple[int, int, int, int, int, int, int, int]
LOW = 0xFFFFFFFF
_ZEROS = (0,) * 8


@pure
def swapped(word: int) -> int:
    """A 32-bit word with its bytes in reverse."""
    return rotate_32(word, 8) & 0xFF00FF00 | rotate_32(word, 24) & 0x00FF00FF


@pure
def swapped_64(word: int) -> int:
    return swapped(word) << 32 | swapped(word >> 32)


@pure
def rotate_64(word: int, count: int) -> int:
    """To the right, as `rotate_32`."""
    return shift_right_unsigned(word, count) | shift_left(word, -count)


@unrolled
@pure
def block_at(text: int, size: int, mark: int) -> Eight:
    """64 bytes as little-endian words. After `size` of them come the byte `mark` and zeros.

    `size` is negative once the mark has passed. As in `octets`, loads are aligned.
    """
    skew, words, done = text & 7, _ZEROS, 0
    low = load(text - skew) if size > 0 else 0
    while done < 64:
        done += 8
        high = load(text - skew + done) if done - skew < size else 0
        word = shift_right_unsigned(low, 8 * skew) | shift_left(high << 1, 63 - 8 * skew)
        words, low = words[1:] + (word,), high
    if size < 64:
        done = 0
        while done < 64:
            word, past = words[0], shift_left(1, 8 * (size - done))
            if size - done < 8:
                word = word & (past - 1) | mark * past if size >= done else 0
            words, done = words[1:] + (word,), done + 8
    return words
