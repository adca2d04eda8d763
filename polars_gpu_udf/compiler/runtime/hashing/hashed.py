"""Sets and dicts: entries in the order of their insertion, chained from buckets.

An entry is a link, and then its item. The link has 31 bits of the key's hash, its tag, in the upper
half, and one more than the index of the bucket's next entry in the lower. A removed entry stays in
place until the container grows, and its link is minus the distance to an entry that may be alive.
Captured tables have the same form.
"""

from polars_gpu_udf.compiler.runtime.core.memory import CAPACITY, ITEMS, LENGTH, move
from polars_gpu_udf.compiler.runtime.core.primitives import (
    load,
    load_u32,
    shift_right_unsigned,
    store,
    store_32,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

# The header goes on from a list's. CAPACITY counts the buckets, and is zero or a power of two.
USED, BUCKETS = 24, 32
HEADER_SIZE = 40
SPREAD = 0x9E3779B97F4A7C15 - 2**64
SPARSENESS = 4  # buckets for each entry that there is room for, so that few keys share one
_FIRST_ROOM = 4


@pure
def tag_of(code: int) -> int:
    return shift_right_unsigned((code ^ shift_right_unsigned(code, 32)) * SPREAD, 33)


@pure
def _bucket(header: int, tag: int) -> int:
    return load(header + BUCKETS) + 4 * (tag * load(header + CAPACITY) >> 31)


@pure
def candidate(header: int, stride: int, tag: int, previous: int) -> int:
    """The index of the next entry with this tag, or -1. The first follows -1."""
    if load(header + CAPACITY) == 0:
        return -1
    items = load(header + ITEMS)
    index = load_u32(_bucket(header, tag) if previous < 0 else items + previous * stride) - 1
    while index >= 0:
        link = load(items + index * stride)
        if link >> 32 == tag:
            break
        index = (link & 0xFFFFFFFF) - 1
    return index


@writes
def link_in(header: int, stride: int, tag: int) -> int:
    """Add an entry to a container that has room. Returns its index."""
    index, bucket = load(header + USED), _bucket(header, tag)
    store(load(header + ITEMS) + index * stride, tag << 32 | load_u32(bucket))
    store_32(bucket, index + 1)
    store(header + USED, index + 1)
    store(header + LENGTH, load(header + LENGTH) + 1)
    return index


@noinline
@writes
def grow(header: int, stride: int, top: int, limit: int) -> int:
    """Let a full container take more entries. Returns the new top of scratch space, or -1."""
    entry, room = load(header + ITEMS), load(header + USED)
    start, end = entry, entry + room * stride
    if 2 * load(header + LENGTH) >= room:
        is_newest = end + 4 * SPARSENESS * room == top  # then it grows in place
        start = start if is_newest else (top + 7) & -8
        room = 2 * room if room > 0 else _FIRST_ROOM
        top = start + room * (stride + 4 * SPARSENESS)
    if top > limit:
        return -1
    buckets, capacity, cleared = start + room * stride, SPARSENESS * room, 0
    while cleared < 4 * capacity:
        store(buckets + cleared, 0)
        cleared += 8
    place, used = start, 0
    while entry < end:
        tag = load(entry) >> 32
        if tag >= 0:
            bucket, used = buckets + 4 * (tag * capacity >> 31), used + 1
            store(place, tag << 32 | load_u32(bucket))
            store_32(bucket, used)
            if place != entry:
                move(place + 8, entry + 8, stride - 8)
            place += stride
        entry += stride
    store(header + ITEMS, start)
    store(header + CAPACITY, capacity)
    store(header + USED, used)
    store(header + BUCKETS, buckets)
    return top


@pure
def next_alive(header: int, stride: int, index: int) -> int:
    """The first entry from `index` on that has not been removed. There must be one."""
    items = load(header + ITEMS)
    while load(items + index * stride) < 0:
        index -= load(items + index * stride)
    return index


@writes
def remove(header: int, stride: int, index: int) -> None:
    """Afterwards the last entry in use is a live one."""
    items, used = load(header + ITEMS), load(header + USED)
    entry = items + index * stride
    pointer = _bucket(header, load(entry) >> 32)
    while load_u32(pointer) != index + 1:
        pointer = items + (load_u32(pointer) - 1) * stride
    store_32(pointer, load_u32(entry))
    store(entry, -1)
    while used > 0 and load(items + (used - 1) * stride) < 0:
        used -= 1
    if used > 0 and load(items) < 0:  # so that a queue never walks over all that has left it
        store(items, -next_alive(header, stride, 0))
    store(header + USED, used)
    store(header + LENGTH, load(header + LENGTH) - 1)


@writes
def clear(header: int, stride: int) -> None:
    entry = load(header + ITEMS)
    end = entry + load(header + USED) * stride
    while entry < end:
        if load(entry) >= 0:
            store_32(_bucket(header, load(entry) >> 32), 0)
        entry += stride
    store(header + USED, 0)
    store(header + LENGTH, 0)
