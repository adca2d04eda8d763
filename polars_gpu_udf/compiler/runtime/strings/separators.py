"""Finding where words and lines end."""

from polars_gpu_udf.compiler.runtime.core.octets import (
    CONTINUATIONS,
    block_size,
    byte_ranges,
    first_mark,
    marks_among,
    next_among,
)
from polars_gpu_udf.compiler.runtime.core.primitives import (
    count_ones,
    leading_zeros,
    load_u8,
    shift_left,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.strings.text import decode, is_space, marks_of_spaces

# What they may start with
_SPACES = byte_ranges((9, 13), (28, 32), (0xC2, 0xC2), (0xE1, 0xE3))
_LINE_ENDS = byte_ranges((10, 13), (28, 30), (0xC2, 0xC2), (0xE2, 0xE2))
_WINDOW = 62  # bytes, so that a word has a bit for each and for the end


@pure
def past_spaces(at: int, end: int) -> int:
    while at < end:
        code, width = decode(at)
        if not is_space(code):
            break
        at += width
    return at


@pure
def end_of_word(at: int, end: int) -> int:
    """The address of the first white space, or `end`."""
    while True:
        at = next_among(at, end, _SPACES)
        if at == end or load_u8(at) < 0x80 or is_space(decode(at)[0]):
            return at
        at += 1


@noinline
@pure
def words_ahead(at: int, end: int) -> tuple[int, int]:
    """Marks at the start and end of each whole word nearby, and marks of the continuations.

    A CPU then need not wait for one word to find the next. A GPU does without, since its threads
    would run out at different times and wait for each other.
    """
    size, spaces, inside, done = end - at if end - at < _WINDOW else _WINDOW, 0, 0, 0
    while done < size:
        block = block_size(at + done, size - done)
        spaces |= shift_left(marks_of_spaces(at + done, block), done)
        inside |= shift_left(marks_among(at + done, block, CONTINUATIONS), done)
        done += block
    spaces |= shift_left(1, size)
    edges = (spaces ^ (spaces << 1 | 1)) & shift_left(1, size + widen(at + size == end)) - 1
    return edges ^ shift_left(count_ones(edges) & 1, 63 - leading_zeros(edges)), inside


@pure
def take_word(edges: int, inside: int) -> tuple[int, int, int, int]:
    """From `words_ahead`: the first one's start, end and length, and the edges of the others."""
    later = edges & edges - 1
    start, stop, word = first_mark(edges), first_mark(later), (later & -later) - (edges & -edges)
    return start, stop, count_ones(word & ~inside), later & later - 1


@pure
def first_line(text: int, size: int) -> tuple[int, int]:
    """The size of the first line, and of what ends it."""
    at, end = text, text + size
    while True:
        at = next_among(at, end, _LINE_ENDS)
        if at == end:
            return size, 0
        code, width = decode(at)
        if code == 13 and at + 1 < end and load_u8(at + 1) == 10:
            return at - text, 2
        if width == 1 or code == 0x85 or code | 1 == 0x2029:
            return at - text, width
        at += width
