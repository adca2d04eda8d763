"""A set's table as CPython would have it, which decides the order of its items.

It follows the header of `hashed`. A slot is a hash, and a mark: zero if it was never used, -1 if
its item has been removed, or else one more than the index of the item's entry. After the slots
comes a bit for each, which says whether it has an item: most have none.
"""

from polars_gpu_udf.compiler.runtime.core.memory import LENGTH
from polars_gpu_udf.compiler.runtime.core.octets import first_mark
from polars_gpu_udf.compiler.runtime.core.primitives import (
    load,
    shift_left,
    shift_right_unsigned,
    store,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.hashing.hashed import HEADER_SIZE

# FILL counts the slots that have been used. FINGER is where `pop` goes on looking.
SLOTS, MASK, FILL, FINGER, IS_LOST, _FIRST_SLOTS = range(HEADER_SIZE, HEADER_SIZE + 48, 8)
_FIRST_SIZE, _NEIGHBOURS = 8, 9
EXTRA_WORDS = 6 + 2 * _FIRST_SIZE


@pure
def _bits(slots: int, mask: int, position: int) -> int:
    """The address of the word with a slot's bit."""
    return slots + 16 * (mask + 1) + 8 * (position >> 6)


@writes
def _mark(header: int, slot: int, mark: int) -> None:
    position = (slot - load(header + SLOTS)) >> 4
    bits, bit = _bits(load(header + SLOTS), load(header + MASK), position), shift_left(1, position)
    store(slot + 8, mark)
    store(bits, load(bits) | bit if mark > 0 else load(bits) & ~bit)


@writes
def _start(header: int, slots: int, size: int) -> None:
    store(header + SLOTS, slots)
    store(header + MASK, size - 1)
    store(header + FILL, 0)
    end = _bits(slots, size - 1, size + 63)
    while slots < end:
        store(slots, 0)
        slots += 8


@writes
def clear(header: int) -> None:
    _start(header, header + _FIRST_SLOTS, _FIRST_SIZE)


@pure
def _probe(header: int, code: int, wanted: int) -> int:
    """The first slot for a hash with this mark. Zero stands for the one that a new item gets."""
    slots, mask = load(header + SLOTS), load(header + MASK)
    first, perturbation, vacated = code & mask, code, 0
    while True:
        slot = slots + 16 * first
        last = slot + (16 * _NEIGHBOURS if first + _NEIGHBOURS <= mask else 0)
        while slot <= last:
            mark = load(slot + 8)
            if mark == 0 and vacated != 0:
                return vacated
            if mark == wanted or mark == 0:
                return slot
            if mark < 0:
                vacated = slot
            slot += 16
        perturbation = shift_right_unsigned(perturbation, 5)
        first = (5 * first + 1 + perturbation) & mask


@writes
def _put(header: int, code: int, mark: int) -> bool:
    """Whether it took a slot that had never been used."""
    slot = _probe(header, code, 0)
    is_fresh = load(slot + 8) == 0
    store(slot, code)
    _mark(header, slot, mark)
    store(header + FILL, load(header + FILL) + (1 if is_fresh else 0))
    return is_fresh


@noinline
@writes
def _resize(header: int, items: int, top: int, limit: int) -> int:
    """To more slots than `items`. Like its callers, it returns the top of scratch space or -1."""
    size, start = _FIRST_SIZE, (top + 7) & -8
    while size <= items:
        size *= 2
    top = _bits(start, size - 1, size + 63)
    if top > limit:
        return -1
    slot = load(header + SLOTS)
    last = slot + 16 * load(header + MASK)
    _start(header, start, size)
    while slot <= last:
        if load(slot + 8) > 0:
            _put(header, load(slot), load(slot + 8))
        slot += 16
    return top


@writes
def _rebuild(header: int, top: int, limit: int) -> int:
    items = load(header + LENGTH)
    return _resize(header, 2 * items if items > 50_000 else 4 * items, top, limit)


@pure
def _is_crowded(header: int, more: int) -> bool:
    return 5 * (load(header + FILL) + more) >= 3 * load(header + MASK)


@writes
def _renumber(header: int, entries: int, ranks: int) -> None:
    """So many entries have closed ranks. There is room for a word for each, and one more."""
    first, size = load(header + SLOTS) + 8, load(header + MASK) + 1
    for mark in range(entries + 1):
        store(ranks + 8 * mark, 0)
    for position in range(size):
        if load(first + 16 * position) > 0:
            store(ranks + 8 * load(first + 16 * position), 1)
    for mark in range(entries):
        store(ranks + 8 * mark + 8, load(ranks + 8 * mark + 8) + load(ranks + 8 * mark))
    for position in range(size):
        if load(first + 16 * position) > 0:
            store(first + 16 * position, load(ranks + 8 * load(first + 16 * position)))


@noinline
@writes
def add(header: int, code: int, index: int, entries: int, top: int, limit: int) -> int:
    """Take in a new entry. Before it, the set had used so many, removed ones included."""
    if index != entries:
        if top + 8 * entries + 16 > limit:
            return -1
        _renumber(header, entries, (top + 7) & -8)
    if _put(header, code, index + 1) and _is_crowded(header, 0):
        return _rebuild(header, top, limit)
    return top


@writes
def expect(header: int, more: int, top: int, limit: int) -> int:
    """Before the items of another set, or of a dict, are added."""
    if _is_crowded(header, more):
        return _resize(header, 2 * (load(header + LENGTH) + more), top, limit)
    return top


@writes
def remove(header: int, code: int, index: int) -> None:
    _mark(header, _probe(header, code, index + 1), -1)


@writes
def tidy(header: int, top: int, limit: int) -> int:
    """After a difference."""
    removed = load(header + FILL) - load(header + LENGTH)
    return _rebuild(header, top, limit) if removed > load(header + MASK) >> 2 else top


@writes
def mirror(header: int, slots: int) -> None:
    """Place the entries as another table of this size has them, in whose order they were added."""
    own, offset, count = load(header + SLOTS), 0, 0
    while offset <= 16 * load(header + MASK):
        is_used = load(slots + offset + 8) != 0
        count += 1 if is_used else 0
        store(own + offset, load(slots + offset))
        _mark(header, own + offset, count if is_used else 0)
        offset += 16


@pure
def next_used(slots: int, mask: int, position: int) -> tuple[int, int]:
    """Skip empty words. Gives the position and the bits from there on, or none at the end."""
    while position <= mask:
        bits = shift_right_unsigned(load(_bits(slots, mask, position)), position)
        if bits != 0:
            return position, bits
        position = (position | 63) + 1
    return position, 0


@pure
def index_at(slots: int, position: int) -> int:
    return load(slots + 16 * position + 8) - 1


@writes
def next_to_pop(header: int) -> int:
    """The index of an entry, of which there must be one."""
    slots, mask = load(header + SLOTS), load(header + MASK)
    position, bits = next_used(slots, mask, load(header + FINGER) & mask)
    if bits == 0:
        position, bits = next_used(slots, mask, 0)
    position += first_mark(bits)
    store(header + FINGER, position + 1)
    return index_at(slots, position)
