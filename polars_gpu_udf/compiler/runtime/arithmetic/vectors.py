"""The order of a pairwise sum, sorting, selecting, and a set of words."""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    load,
    load_u8,
    select,
    shift_right_unsigned,
    store,
    store_8,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

BLOCK = 128  # the most items that a pairwise sum adds up without halving them
_RUN = 8  # pairs, which are sorted by insertion before any merging
_MIX = -0x61C8864680B583EB  # 2**64 over the golden ratio
_NEXT = 6364136223846793005  # of a linear congruential generator


@pure
def block_at(start: int, count: int, grain: int) -> tuple[int, int]:
    """Halve `count` items at multiples of `grain`, down to the block that begins at `start`.

    Returns its size, and how many halves end with it.
    """
    ended = 0
    while count > BLOCK:
        half = (count >> 1) & -grain
        if start < half:
            count, ended = half, 0
        else:
            start, count, ended = start - half, count - half, ended + 1
    return count, ended


@pure
def _precedes(key: int, index: int, pair: int) -> bool:
    other = load(pair)
    return (key < other) | ((key == other) & (index < load(pair + 8)))


@writes
def _sort_run(start: int, stop: int) -> None:
    at = start + 16
    while at < stop:
        key, index, hole = load(at), load(at + 8), at
        while hole > start and _precedes(key, index, hole - 16):
            store(hole, load(hole - 16))
            store(hole + 8, load(hole - 8))
            hole -= 16
        store(hole, key)
        store(hole + 8, index)
        at += 16


@writes
def _merge(start: int, middle: int, stop: int, spare: int) -> None:
    """The second run is never the longer. It is set aside, and they are merged from the end."""
    size = stop - middle
    for offset in range(0, size, 8):
        store(spare + offset, load(middle + offset))
    left, right, out = middle - 16, spare + size - 16, stop - 16
    while right >= spare:
        takes_left = left >= start and _precedes(load(right), load(right + 8), left)
        source = select(takes_left, left, right)
        store(out, load(source))
        store(out + 8, load(source + 8))
        left, right = left - 16 * widen(takes_left), right - 16 + 16 * widen(takes_left)
        out -= 16


@noinline
@writes
def sort_pairs(pairs: int, count: int, spare: int) -> None:
    """Merge sort of pairs of words, no two of which are equal. `spare` has room for half."""
    end, size = pairs + 16 * count, 16 * _RUN
    start = pairs
    while start < end:
        _sort_run(start, select(start + size < end, start + size, end))
        start += size
    while pairs + size < end:
        middle = pairs + size
        while middle < end:
            if _precedes(load(middle), load(middle + 8), middle - 16):
                _merge(
                    middle - size, middle, select(middle + size < end, middle + size, end), spare
                )
            middle += 2 * size
        size *= 2


@writes
def _gather_below(words: int, start: int, stop: int, limit: int, or_equal: bool) -> int:
    """Move the words below `limit` to the front, without a branch. Returns where the rest begin."""
    for index in range(start, stop):
        word = load(words + 8 * index)
        store(words + 8 * index, load(words + 8 * start))
        store(words + 8 * start, word)
        start += widen((word < limit) | (or_equal & (word == limit)))
    return start


@noinline
@writes
def select_two(words: int, count: int, rank: int) -> tuple[int, int]:
    """The word that sorting would put at `rank`, and the next, or the same if that is the last."""
    start, stop, state, above = 0, count, count, 0
    while True:
        state = state * _NEXT + 1
        pivot = load(words + 8 * (start + shift_right_unsigned(state, 24) % (stop - start)))
        first = _gather_below(words, start, stop, pivot, False)
        if rank < first:
            stop, above = first, pivot
            continue
        if first > start:
            start = first
            continue
        start = _gather_below(words, start, stop, pivot, True)  # the least, and all that equal it
        if rank < start:
            break
    if rank + 1 < start or rank + 1 == count:
        return pivot, pivot
    above = above if stop < count else load(words + 8 * start)
    for index in range(start, stop):
        above = select(load(words + 8 * index) < above, load(words + 8 * index), above)
    return pivot, above


@pure
def _place(table: int, bits: int, word: int) -> int:
    """A table has `2**bits` words, and then a byte for each that says whether it is in use."""
    place = shift_right_unsigned((word ^ shift_right_unsigned(word, 32)) * _MIX, 64 - bits)
    while load_u8(table + (8 << bits) + place) != 0 and load(table + 8 * place) != word:
        place = (place + 1) & ((1 << bits) - 1)
    return place


@writes
def clear_set(table: int, bits: int) -> None:
    for index in range(1 << (bits - 3)):
        store(table + (8 << bits) + 8 * index, 0)


@writes
def add_to_set(table: int, bits: int, word: int) -> None:
    place = _place(table, bits, word)
    store(table + 8 * place, word)
    store_8(table + (8 << bits) + place, 1)


@pure
def is_in_set(table: int, bits: int, word: int) -> bool:
    return load_u8(table + (8 << bits) + _place(table, bits, word)) != 0
