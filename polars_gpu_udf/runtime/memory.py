"""Words in scratch space, and bitmaps."""

from polars_gpu_udf.runtime.primitives import load, load_u8, store
from polars_gpu_udf.runtime.routines import pure, writes

# A list is the address of these words. A captured dict or set has a hash index in place of room.
ITEMS, LENGTH, ROOM = 0, 8, 16
BUCKETS, MASK, ORDER = 16, 24, 32
LIST_SIZE = 24


@writes
def make_room(header: int, item_size: int, top: int, limit: int) -> int:
    """Let a full list take one more item. Returns the new top of scratch space, or -1."""
    items, length = load(header + ITEMS), load(header + LENGTH)
    used = length * item_size
    if items + used == top:  # the newest thing in scratch space grows in place
        start, room = items, length + 1
    else:
        start, room = (top + 7) & -8, 2 * length if length > 0 else 1
    if start + room * item_size > limit:
        return -1
    while used > 0 and start != items:
        used -= 8
        store(start + used, load(items + used))
    store(header + ITEMS, start)
    store(header + ROOM, room)
    return start + room * item_size


@pure
def is_set(bitmap: int, index: int) -> bool:
    """A bit of an Arrow bitmap. An absent one has every bit set."""
    return bitmap == 0 or (load_u8(bitmap + (index >> 3)) >> (index & 7)) & 1 == 1
