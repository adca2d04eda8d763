"""Finding one item of a container that `json_reading` has parsed.

A large container's index is filled once it has been asked a few times. It starts with a word that
counts those times downwards, and afterwards has the number of distinct items. Then come 32-bit
distances in words from the container's entry: of an array's items, or of an object's keys, in a
hash table with two slots for each.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import load, load_u32, store, store_32
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.formatting.json_reading import (
    FLAG,
    UNSURE,
    after,
    character,
    end_of_items,
    span,
)
from polars_gpu_udf.compiler.runtime.strings.text import HASH_STEP, decode, equal

_WALKS = 4  # through all the items, which take about as long as making an index
_MAX_COLLISIONS = 1000


@pure
def _next(at: int, end: int, has_escapes: bool) -> tuple[int, int]:
    return character(at, end) if has_escapes else decode(at)


@noinline
@pure
def _spells(at: int, end: int, key: int, key_end: int, has_escapes: bool) -> bool:
    while at < end and key < key_end:
        (code, width), (wanted, wanted_width) = character(at, end), _next(key, key_end, has_escapes)
        if code != wanted:
            return False
        at, key = at + width, key + wanted_width
    return at == end and key == key_end


@pure
def _is_key(word: int, text: int, key: int, key_size: int, has_escapes: bool) -> bool:
    at, size = span(text, word)
    if word & FLAG or has_escapes:
        return _spells(at, at + size, key, key + key_size, has_escapes)
    return equal(at, size, key, key_size)


@noinline
@pure
def _slot(entry: int, text: int, table: int, key: int, key_size: int, has_escapes: bool) -> int:
    """The address of the slot that has a key or that it would take, or `UNSURE`."""
    at, mixed, slots = key, 1, 2 * (load(entry) >> 34)
    while at < key + key_size:
        code, width = _next(at, key + key_size, has_escapes)
        mixed, at = (mixed ^ code) * HASH_STEP, at + width
    index, steps = (mixed >> 32 & 0xFFFFFFFF) * slots >> 32, 0
    while steps < _MAX_COLLISIONS:
        distance = load_u32(table + 4 * index)
        if distance == 0 or _is_key(load(entry + 8 * distance), text, key, key_size, has_escapes):
            return table + 4 * index
        index, steps = index + 1 if index + 1 < slots else 0, steps + 1
    return UNSURE


@noinline
@writes
def _fill(entry: int, text: int, table: int) -> int:
    """Returns the number of distinct keys, or `UNSURE`. Of equal keys the last one counts."""
    count = 0
    while count < load(entry) >> 34:
        store(table + 8 * count, 0)
        count += 1
    key, end = entry + 8, end_of_items(entry)
    while key < end:
        at, size = span(text, load(key))
        slot = _slot(entry, text, table, at, size, load(key) & FLAG != 0)
        if slot < 0:
            return UNSURE
        count -= 1 if load_u32(slot) != 0 else 0
        store_32(slot, (key - entry) >> 3)
        key = after(key + 8)
    return count


@writes
def distinct_keys(entry: int, text: int, spare: int) -> int:
    """Their number, or `UNSURE`. `spare` has room for `FEW` words."""
    index, has_index = end_of_items(entry), load(entry) & FLAG != 0
    if has_index and load(index) > 0:
        return load(index)
    count = _fill(entry, text, index + 8 if has_index else spare)
    if has_index and count > 0:
        store(index, count)
    return count


@noinline
@pure
def member(entry: int, text: int, key: int, key_size: int) -> int:
    """The entry of the last value that an object has for a key, or 0."""
    found, entry, end = 0, entry + 8, end_of_items(entry)
    while entry < end:
        if _is_key(load(entry), text, key, key_size, False):
            found = entry + 8
        entry = after(entry + 8)
    return found


@writes
def _takes_index(entry: int) -> bool:
    """Whether this look at a container is to go by its index."""
    index = end_of_items(entry)
    if load(entry) & FLAG and -_WALKS < load(index) <= 0:
        store(index, load(index) - 1)
        return False
    return load(entry) & FLAG != 0


@noinline
@writes
def member_again(entry: int, text: int, key: int, key_size: int) -> int:
    """`member` for a place in a loop. It may also be `UNSURE`."""
    if not _takes_index(entry):
        return member(entry, text, key, key_size)
    if distinct_keys(entry, text, 0) < 0:
        return UNSURE
    slot = _slot(entry, text, end_of_items(entry) + 8, key, key_size, False)
    if slot < 0:
        return UNSURE
    return entry + 8 * load_u32(slot) + 8 if load_u32(slot) != 0 else 0


@pure
def _is_flat(entry: int) -> bool:
    return end_of_items(entry) == entry + 8 + 8 * (load(entry) >> 34)


@pure
def item(entry: int, position: int) -> int:
    """The entry of an array's item, which exists."""
    if _is_flat(entry):
        return entry + 8 + 8 * position
    entry, steps = entry + 8, 0
    while steps < position:
        entry, steps = after(entry), steps + 1
    return entry


@writes
def item_again(entry: int, position: int) -> int:
    """`item` for a place in a loop."""
    if _is_flat(entry) or not _takes_index(entry):
        return item(entry, position)
    index = end_of_items(entry)
    if load(index) < 0:
        found, count = entry + 8, 0
        while found < index:
            store_32(index + 8 + 4 * count, (found - entry) >> 3)
            found, count = after(found), count + 1
        store(index, count)
    return entry + 8 * load_u32(index + 8 + 4 * position)
