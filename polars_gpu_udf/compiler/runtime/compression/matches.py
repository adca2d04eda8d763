"""The repeats that zlib finds, with its usual window and memory.

Positions count from the start of the text. zlib's window moves on by half now and then, to a
`base`, and nothing up to that position is found any more.
"""

from polars_gpu_udf.compiler.runtime.compression.blocks import (
    COUNTS_SIZE,
    DISTANCES,
    END,
    WORK_SIZE,
    count,
    finish,
)
from polars_gpu_udf.compiler.runtime.core.octets import common_prefix, word_at
from polars_gpu_udf.compiler.runtime.core.primitives import (
    leading_zeros,
    load_u8,
    load_u16,
    load_u32,
    store,
    store_16,
    store_32,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import larger, smaller

_WINDOW, _LONGEST, _LOOKAHEAD = 32768, 258, 262
_FURTHEST = _WINDOW - _LOOKAHEAD
_TOO_FAR = 4096  # for three bytes
_BLOCK = 16383  # symbols


@pure
def _slot_bits(size: int) -> int:
    """A short text has a small table of the latest position of each hash, which is soon cleared."""
    return smaller(64 - leading_zeros(size + (size >> 1) + 2), 15)


@pure
def work_size(size: int) -> int:
    """The counts and trees, that table, and how far each position is from the last of its hash."""
    return WORK_SIZE + (4 << _slot_bits(size)) + 2 * smaller(size, _WINDOW)


@writes
def _clear(out: int, size: int) -> None:
    end = out + size
    while out < end:
        store(out, 0)
        out += 8


@pure
def _hash(at: int) -> int:
    word = word_at(at, 3)
    return (word << 10 ^ word >> 3 & 0x1FE0 ^ word >> 16) & 0x7FFF


@writes
def _insert(text: int, position: int, table: int, bits: int) -> int:
    """Gives the last position with the same hash, or 0. With 15 bits no hashes share a slot."""
    code = _hash(text + position)
    slot = (code * 0x4F1B & 0x7FFF) >> (15 - bits)
    last = load_u32(table + 4 * slot)
    while bits < 15 and last != 0 and _hash(text + last) != code:
        slot = (slot + 1) & ((1 << bits) - 1)
        last = load_u32(table + 4 * slot)
    store_32(table + 4 * slot, position)
    store_16(table + (4 << bits) + 2 * (position & _WINDOW - 1), smaller(position - last, _WINDOW))
    return last


@pure
def _longest(
    text: int, position: int, earlier: int, links: int, floor: int,
    best: int, most: int, enough: int, tries: int,
) -> tuple[int, int]:  # fmt: skip
    """The length and the distance of the first longest match. It is `best` if none is longer."""
    distance, at = 0, text + position
    while best < most:
        other = text + earlier
        if load_u8(other + best) == load_u8(at + best):
            length = common_prefix(other, at, most)
            if length > best:
                best, distance = length, position - earlier
                if length >= enough:
                    break
        earlier, tries = earlier - load_u16(links + 2 * (earlier & _WINDOW - 1)), tries - 1
        if earlier <= floor or tries == 0:
            break
    return best, distance


@writes
def _count_match(work: int, length: int, distance: int) -> int:
    """Gives the extra bits that follow its two codes."""
    length, distance = length - 3, distance - 1
    first, second = 61 - leading_zeros(length | 4), 62 - leading_zeros(distance | 2)
    count(work, END + 1 + (28 if length == 255 else 4 * first + (length >> first)), 1)
    count(work, DISTANCES + 2 * second + (distance >> second), 1)
    return second if length == 255 else first + second


@noinline
@writes
def deflated_size(
    text: int, size: int, work: int, is_lazy: bool, good: int, short: int, enough: int, tries: int
) -> int:
    """`work` is aligned. The rest are a level's settings.

    A lazy level holds back a match that is `short`, in case the next position has a longer one. The
    others look up no position inside a match that is not.
    """
    table, bits = work + WORK_SIZE, _slot_bits(size)
    _clear(work, COUNTS_SIZE)
    _clear(table, 4 << bits)
    position = base = filled = start = symbols = extra = written = held_distance = 0
    held = 0  # the length that the last position found: 2 for a literal, and 0 once it is counted
    while True:
        if filled - position < _LOOKAHEAD:
            base += _WINDOW if position - base >= _WINDOW + _FURTHEST else 0
            filled = smaller(size, base + 2 * _WINDOW)
            if position == size:
                break
        length, distance = 2, 0
        earlier = _insert(text, position, table, bits) if position + 3 <= size else 0
        if earlier > base and position - earlier <= _FURTHEST and held < short:
            length, distance = _longest(
                text, position, earlier, table + (4 << bits), larger(position - _FURTHEST, base),
                larger(held, 2), smaller(size - position, _LONGEST), enough,
                tries >> 2 if held >= good else tries,
            )  # fmt: skip
            if is_lazy and length == 3 and distance > _TOO_FAR:
                length = 2
        if not is_lazy:
            held, held_distance = length, distance
        first = position - 1 if is_lazy else position  # of what is held
        if held >= 3 and length <= held:
            extra += _count_match(work, held, held_distance)
            end, position = first + held, position + 1
            if is_lazy or (held <= short and end + 3 <= size):
                while position < smaller(end, size - 2):
                    _insert(text, position, table, bits)
                    position += 1
            position, symbols, held = end, symbols + 1, 0
        else:
            if held != 0:
                count(work, load_u8(text + first), 1)
                symbols += 1
            end, position = first + 1, position + 1
            held, held_distance = length if is_lazy else 0, distance
        if symbols == _BLOCK:
            written = finish(work, written, extra, end - start, start >= base)
            start, symbols, extra = end, 0, 0
            _clear(work, COUNTS_SIZE)
    if held != 0:
        count(work, load_u8(text + size - 1), 1)
    return (finish(work, written, extra, size - start, start >= base) + 7) >> 3
