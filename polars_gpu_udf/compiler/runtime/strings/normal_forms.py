"""Unicode normalisation, on UTF-8.

A code point's entry in a form's table has its combining class in the low byte, then the flags
below. From bit 16 on is the size of its full decomposition, or zero, and from bit 24 its offset.
"""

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
def may_change(text: int, size: int, table: int) -> bool:
    end = text + size
    while text < end:
        code, width = decode(text)
        if width > 1 and look_up(table, code) & MAY_CHANGE != 0:
            return True
        text += width
    return False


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
        shift(at, out, width)
        copy(at, text, width)
        out += width
        text += width
    return out


@writes
def decompose(begin: int, limit: int, text: int, size: int, table: int, pieces: int) -> int:
    """Returns the end of the output, or why there is none."""
    out, end = begin, text + size
    while text < end:
        if out + _MAX_GROWTH > limit:
            return NO_CAPACITY
        code, width = decode(text)
        if width == 1:
            store_8(out, code)
            out += 1
        else:
            entry = look_up(table, code)
            count = entry >> 16 & 0xFF
            source = pieces + (entry >> 24) if count != 0 else text
            out = insert(begin, out, source, count if count != 0 else width, table)
            if out < 0:
                return out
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
