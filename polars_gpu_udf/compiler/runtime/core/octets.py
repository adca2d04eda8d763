"""Bytes, many at a time: a CPU takes a vector of them, and a GPU's thread a word.

A scan goes by blocks. `block_size` cuts the next one, and its *marks* have a bit for each byte that
is of interest. A load may take in bytes on either side, but none from another page.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    VECTOR,
    count_ones,
    has_vectors,
    load,
    load_unaligned,
    shift_left,
    shift_right_unsigned,
    store,
    vector_among,
    vector_equal,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.warps import COPY, ask, is_shared

ONES, LOW_BITS = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F
HIGH_BITS = ~LOW_BITS
_PAGE = 4096  # bytes, at the least
MOST_RANGES = 4
_GATHER = 0x0002040810204081  # a factor that takes the high bit of each byte to the top byte


def byte_ranges(*ranges: tuple[int, int]) -> int:
    """A few ranges, each by its first and last byte, as the word that `marks_among` takes."""
    assert 0 < len(ranges) <= MOST_RANGES
    bounds = bytes(bound for pair in (ranges * MOST_RANGES)[:MOST_RANGES] for bound in pair)
    return int.from_bytes(bounds, "little", signed=True)


NOT_ASCII = byte_ranges((0x80, 0xFF))
CONTINUATIONS = byte_ranges((0x80, 0xBF))  # the bytes inside a character of UTF-8
LEADS = byte_ranges((0xC0, 0xFF))  # and those that come before them


@pure
def is_near_page_end(text: int) -> bool:
    """Whether a vector from here would reach into the next page, which may not exist."""
    return text & _PAGE - 1 > _PAGE - VECTOR


@pure
def word_at(text: int, size: int) -> int:
    """The first eight bytes as a little-endian word, or all if there are fewer, but not none."""
    spare, offset = 8 - size if size < 8 else 0, text & 7
    if has_vectors():
        if is_near_page_end(text):
            return shift_right_unsigned(load_unaligned(text - spare), 8 * spare)
        word = load_unaligned(text)
    else:
        word = shift_right_unsigned(load(text - offset), 8 * offset)
        if offset > spare:
            word |= shift_left(load(text - offset + 8), 64 - 8 * offset)
    return word & shift_right_unsigned(-1, 8 * spare)


@pure
def block_size(text: int, size: int) -> int:
    """On a GPU each load is a transaction of its own, so a long scan goes by aligned words."""
    most = VECTOR if has_vectors() else 8 - (text & 7) if size > 8 else 8
    return size if size < most else most


@pure
def first_mark(marks: int) -> int:
    """The position of the lowest bit that is set, or 64."""
    return count_ones(~marks & marks - 1)


@pure
def marks_of(text: int, size: int, byte: int) -> int:
    """Where a block has this byte."""
    if has_vectors():
        if is_near_page_end(text):
            return shift_right_unsigned(vector_equal(text + size - VECTOR, byte), VECTOR - size)
        marks = vector_equal(text, byte)
    else:
        difference = word_at(text, size) ^ byte * ONES
        same = ~((difference & LOW_BITS) + LOW_BITS | difference)
        marks = shift_right_unsigned((same & HIGH_BITS) * _GATHER, 56)
    return marks & shift_left(1, size) - 1


@pure
def _between(word: int, bounds: int) -> int:
    """In the high bit of each byte, whether it is in the first range of `bounds`."""
    from_low = (word | HIGH_BITS) - (bounds & 0x7F) * ONES
    past_high = (word & LOW_BITS) + (~bounds >> 8 & 0x7F) * ONES
    from_low = from_low & word if bounds & 0x80 else from_low | word
    return from_low & ~(past_high & word if bounds & 0x8000 else past_high | word)


@pure
def marks_among(text: int, size: int, ranges: int) -> int:
    """Where a block has a byte of these `byte_ranges`."""
    if has_vectors():
        if is_near_page_end(text):
            return shift_right_unsigned(vector_among(text + size - VECTOR, ranges), VECTOR - size)
        marks = vector_among(text, ranges)
    else:
        word = word_at(text, size)
        inside = _between(word, ranges) | _between(word, ranges >> 16)
        inside |= _between(word, ranges >> 32) | _between(word, ranges >> 48)
        marks = shift_right_unsigned((inside & HIGH_BITS) * _GATHER, 56)
    return marks & shift_left(1, size) - 1


@pure
def find_byte(text: int, size: int, byte: int) -> int:
    done = 0
    while done < size:
        block = block_size(text + done, size - done)
        marks = marks_of(text + done, block, byte)
        if marks != 0:
            return done + first_mark(marks)
        done += block
    return -1


@pure
def next_among(at: int, end: int, ranges: int) -> int:
    """The address of the first byte in these `byte_ranges`, or `end`."""
    while at < end:
        block = block_size(at, end - at)
        marks = marks_among(at, block, ranges)
        if marks != 0:
            return at + first_mark(marks)
        at += block
    return end


@pure
def count_byte(text: int, size: int, byte: int) -> int:
    count = done = 0
    while done < size:
        block = block_size(text + done, size - done)
        count += count_ones(marks_of(text + done, block, byte))
        done += block
    return count


@pure
def common_prefix(a: int, b: int, size: int) -> int:
    """How many of the first `size` bytes agree, up to the first that does not."""
    done = 0
    while done < size:
        difference = word_at(a + done, size - done) ^ word_at(b + done, size - done)
        if difference != 0:
            return done + (first_mark(difference) >> 3)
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
