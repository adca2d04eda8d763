"""Unicode normalisation, on UTF-8.

A code point's entry in a form's table has its combining class in the low byte, then the flags
below. From bit 16 on is the size of its full decomposition, or zero, and from bit 24 its offset.
"""

from polars_gpu_udf.compiler.runtime.core.octets import LEADS, block_size, first_mark, marks_among
from polars_gpu_udf.compiler.runtime.core.primitives import load, load_u8, opaque, store_8
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.text import copy, decode, encode, look_up, previous

CLASS = 0xFF
MAY_CHANGE = 1 << 8  # a text without any such character is in the form already
COMPOSES = 1 << 9  # with a character before it
CODE_BITS = 21
TOO_MANY_MARKS, NO_CAPACITY = -1, -2
_MAX_MARKS = 256  # the bytes that may be moved for one character, which keeps the work linear
_MAX_GROWTH = 64  # the bytes that one character may become


@pure
def next_change(at: int, end: int, table: int) -> int:
    """The address of the first character that `MAY_CHANGE`, or `end`."""
    while at < end:
        block = block_size(at, end - at)
        starts = marks_among(at, block, LEADS)
        while starts != 0:
            if look_up(table, decode(at + first_mark(starts))[0]) & MAY_CHANGE != 0:
                return at + first_mark(starts)
            starts &= starts - 1
        at += block
    return end


@writes
def shift(start: int, end: int, distance: int) -> None:
    """Move bytes either way, even onto themselves."""
    done = 0
    while done < end - start:
        at = opaque(end - 1 - done) if distance > 0 else start + done
        store_8(at + distance, load_u8(at))
        done += 1


@noinline
@writes
def insert(begin: int, out: int, text: int, size: int, table: int) -> int:
    """Append characters, each mark before those of a higher class. Returns the new end."""
    end = text + size
    while text < end:
        code, width = decode(text)
        rank, at = look_up(table, code) & CLASS, out
        while rank != 0 and at > begin and look_up(table, decode(previous(at))[0]) & CLASS > rank:
            at = opaque(previous(at))
            if out - at > _MAX_MARKS:
                return TOO_MANY_MARKS
        if at < out:
            shift(at, out, width)
        copy(at, text, width)
        out += width
        text += width
    return out


@pure
def composite(pairs: int, first: int, second: int) -> int:
    """What two characters make, or zero. `pairs` is a count, then sorted words of all three."""
    wanted, low, high = first << CODE_BITS | second, 0, load(pairs)
    while low < high:
        middle = (low + high) >> 1
        word = load(pairs + 8 + 8 * middle)
        if word >> CODE_BITS == wanted:
            return word & (1 << CODE_BITS) - 1
        if word >> CODE_BITS < wanted:
            low = middle + 1
        else:
            high = middle
    return 0


@noinline
@writes
def compose(text: int, end: int, table: int, pairs: int) -> int:
    """Compose decomposed text in place. Returns its new end, or `TOO_MANY_MARKS`."""
    out, starter, last_rank = text, -1, 0
    while text < end:
        code, width = decode(text)
        entry = look_up(table, code) if width > 1 else 0
        rank, joined, size = entry & CLASS, 0, 0
        if entry & COMPOSES != 0 and starter >= 0:
            first, size = decode(starter)
            if out == starter + size or last_rank < rank:  # nothing between blocks it
                joined = composite(pairs, first, code)
        if joined != 0:
            if out - starter > _MAX_MARKS:
                return TOO_MANY_MARKS
            growth = (2 if joined < 0x800 else 3 if joined < 0x10000 else 4) - size
            shift(starter + size, out, growth)
            encode(starter, joined)
            out += growth
        else:
            starter, last_rank = out if rank == 0 else starter, rank
            out = copy(out, text, width)
        text += width
    return out


@writes
def normalise(
    out: int, limit: int, text: int, at: int, end: int, table: int, pieces: int, pairs: int
) -> int:
    """`at` is the `next_change`, and `pairs` is zero for a form that does not compose.

    Nothing moves or joins across the start of a character that stays. So only each run of the
    others is rewritten, with the one before it. Returns the output's end, or why there is none.
    """
    while True:
        start = previous(at) if text < at < end and pairs != 0 else at
        if out + start - text > limit:
            return NO_CAPACITY
        out = begin = copy(out, text, start - text)
        if at == end:
            return out
        text = start
        while text < end:
            code, width = decode(text)
            entry = look_up(table, code)
            if text > at and entry & MAY_CHANGE == 0:
                break
            if out + _MAX_GROWTH > limit:
                return NO_CAPACITY
            count = entry >> 16 & 0xFF
            source = pieces + (entry >> 24) if count != 0 else text
            out = insert(begin, out, source, count if count != 0 else width, table)
            if out < 0:
                return out
            text += width
        if pairs != 0:
            out = compose(begin, out, table, pairs)
            if out < 0:
                return out
        at = next_change(text, end, table)
