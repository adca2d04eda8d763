"""Bytes, eight at a time. On a GPU each load and store of a thread is a transaction of its own.

Loads are aligned, so they may take in up to seven bytes on either side, but never cross a page.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    count_ones,
    load,
    shift_left,
    shift_right_unsigned,
    store,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.warps import COPY, ask, is_shared

ONES, LOW_BITS = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
HIGH_BITS = ~LOW_BITS


@pure
def _only(word: int, size: int) -> int:
    return word if size >= 8 else word & (shift_left(1, 8 * size) - 1)


@pure
def word_at(text: int, size: int) -> int:
    """The first eight bytes as a little-endian word, or all if there are fewer, but not none."""
    offset = text & 7
    word = shift_right_unsigned(load(text - offset), 8 * offset)
    if offset != 0 and offset + size > 8:
        word |= shift_left(load(text - offset + 8), 64 - 8 * offset)
    return _only(word, size)


@pure
def first_marked(marks: int) -> int:
    """The position of the lowest byte that is not zero."""
    return count_ones((marks & -marks) - 1) >> 3


@pure
def continuations(word: int) -> int:
    """How many of its bytes are inside a character of UTF-8."""
    return count_ones(word & ~(word << 1) & HIGH_BITS)


@pure
def _matches(text: int, size: int, byte: int) -> int:
    """The high bit of each of the first eight bytes that equals `byte`."""
    difference = word_at(text, size) ^ byte * ONES
    return _only(~((difference & LOW_BITS) + LOW_BITS | difference) & HIGH_BITS, size)


@pure
def find_byte(text: int, size: int, byte: int) -> int:
    done = 0
    while done < size:
        marks = _matches(text + done, size - done, byte)
        if marks != 0:
            return done + first_marked(marks)
        done += 8
    return -1


@pure
def count_byte(text: int, size: int, byte: int) -> int:
    count = done = 0
    while done < size:
        count += count_ones(_matches(text + done, size - done, byte))
        done += 8
    return count


@pure
def common_prefix(a: int, b: int, size: int) -> int:
    """How many of the first `size` bytes agree, up to the first that does not."""
    done = 0
    while done < size:
        difference = word_at(a + done, size - done) ^ word_at(b + done, size - done)
        if difference != 0:
            return done + first_marked(difference)
        done += 8
    return size


@noinline
@writes
def copy_words(out: int, text: int, size: int) -> None:
    """For an `out` and a `size` that are multiples of eight."""
    if is_shared(size) and (out + size <= text or text + size <= out):
        ask(COPY, 0, text, size, out, 0, 0)
        return
    done = 0
    while done < size:
        store(out + done, word_at(text + done, 8))
        done += 8
