"""The steps of a regular expression that read text.

A set of characters is the address of a table. That has a byte for each first byte of a character:
zero if none that starts so is in the set, their size if all are, and otherwise `MIXED`. Then come
32-bit numbers: a count, and that many code points at which the set begins and ends in turn.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import load_i32, load_u8, opaque
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure
from polars_gpu_udf.compiler.runtime.strings.text import count_characters, decode, look_up, previous

MIXED = 5
_BOUNDS, _NEWLINE = 256, 10

# The places of `is_at`. `LAST_END` is the usual `$`, and `\B` needs some text before Python 3.14.
START, LINE_START, END, LAST_END, LINE_END, BOUNDARY, NO_BOUNDARY, NO_BOUNDARY_IN_TEXT = range(8)


@noinline
@pure
def size_by_bounds(members: int, at: int) -> int:
    code, size = decode(at)
    low, high = 0, load_i32(members + _BOUNDS)
    while low < high:
        middle = (low + high) >> 1
        if load_i32(members + _BOUNDS + 4 + 4 * middle) <= code:
            low = middle + 1
        else:
            high = middle
    return size if low & 1 == 1 else 0


@pure
def size_in(members: int, at: int) -> int:
    """The size of the character at an address if it is in the set, or else zero."""
    size = load_u8(members + load_u8(at))
    return size_by_bounds(members, at) if size == MIXED else size


@pure
def take(members: int, at: int, end: int, most: int) -> tuple[int, int]:
    """Pass at most so many characters of the set. Returns where that ends, and their number."""
    count = 0
    while at < end and count != most:
        size = load_u8(members + load_u8(at))
        if size != 1:  # so that a processor can run ahead through ASCII
            if size == MIXED:
                size = size_by_bounds(members, at)
            if size == 0:
                break
            at += size - 1
        at += 1
        count += 1
    return at, count


@pure
def take_back(members: int, at: int, begin: int, most: int) -> int:
    """Where at most so many characters of the set start, that end at `at`."""
    count = 0
    while at > begin and count != most and size_in(members, previous(at)) != 0:
        at, count = opaque(previous(at)), count + 1
    return at


@pure
def find(members: int, at: int, end: int) -> int:
    """The address of the next character of the set, or `end`."""
    while at < end and size_in(members, at) == 0:
        at += 1
    return at


@pure
def back(at: int, begin: int, count: int) -> int:
    """The address so many characters earlier, or -1 if the text has fewer."""
    done = 0
    while done < count:
        if at <= begin:
            return -1
        at = opaque(previous(at))
        done += 1
    return at


@pure
def distance(start: int, end: int) -> int:
    """In characters. It is negative if `end` comes first."""
    first, last = (start, end) if start < end else (end, start)
    count = count_characters(first, last - first)
    return count if start < end else -count


@pure
def is_at(place: int, words: int, at: int, begin: int, end: int) -> bool:
    if place <= LINE_START:
        return at == begin or (place == LINE_START and load_u8(at - 1) == _NEWLINE)
    if place <= LINE_END:
        if at == end or place == END:
            return at == end
        return (place == LINE_END or at + 1 == end) and load_u8(at) == _NEWLINE
    after_word = at > begin and size_in(words, previous(at)) != 0
    if after_word != (at < end and size_in(words, at) != 0):
        return place == BOUNDARY
    return place == NO_BOUNDARY or (place == NO_BOUNDARY_IN_TEXT and begin != end)


@noinline
@pure
def pass_again(text: int, text_end: int, at: int, end: int, lowering: int) -> int:
    """Where a copy of `text` ends that starts at `at`, or -1.

    `lowering` is zero, or a table of what to add to each code point before comparing.
    """
    if text < 0:  # the group has not matched
        return -1
    while text < text_end:
        if at >= end:
            return -1
        wanted, wanted_size = decode(text)
        found, size = decode(at)
        if lowering != 0:
            wanted += look_up(lowering, wanted)
            found += look_up(lowering, found)
        if found != wanted:
            return -1
        text += wanted_size
        at += size
    return at
