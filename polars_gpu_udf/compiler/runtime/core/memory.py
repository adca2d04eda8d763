"""Lists in scratch space, and bitmaps."""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    has_vectors,
    load,
    load_u8,
    move_memory,
    store,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

# A list is the address of these words. CAPACITY counts items from the first one on, and FRONT the
# free places before it, so that both ends are cheap to change. A captured list has two words only.
ITEMS, LENGTH, CAPACITY, FRONT = 0, 8, 16, 24
LIST_SIZE = 32
_MOVED = -1  # the CAPACITY of a list whose new address is in ITEMS


@writes
def move(out: int, source: int, size: int) -> None:
    """Copy whole words, which may overlap."""
    if has_vectors():
        move_memory(out, source, size)
        return
    done = 0
    while done < size:
        offset = done if out < source else size - 8 - done
        store(out + offset, load(source + offset))
        done += 8


@noinline
@writes
def _rearrange(header: int, item_size: int, top: int, limit: int, at_front: bool) -> int:
    items, length, front = load(header + ITEMS), load(header + LENGTH), load(header + FRONT)
    start, places = items - front * item_size, front + load(header + CAPACITY)
    if places < 2 * length + 2:
        start, places = (top + 7) & -8, 2 * length + 2
        top = start + places * item_size
    if top > limit:
        return -1
    if at_front or front > (places - length) >> 1:
        front = (places - length) >> 1
    move(start + front * item_size, items, length * item_size)
    store(header + ITEMS, start + front * item_size)
    store(header + CAPACITY, places - front)
    store(header + FRONT, front)
    return top


@writes
def make_room(header: int, item_size: int, top: int, limit: int, at_front: bool) -> int:
    """Let a full end of a list take one more item. Returns the new top of scratch space, or -1."""
    length = load(header + LENGTH)
    is_newest = load(header + ITEMS) + length * item_size == top  # then it grows in place
    if at_front or not is_newest or load(header + FRONT) > length + 1:
        return _rearrange(header, item_size, top, limit, at_front)
    more = 4 + (length >> 3)
    more = more if top + more * item_size <= limit else 1
    store(header + CAPACITY, length + more)
    return top + more * item_size if top + item_size <= limit else -1


@writes
def _shift_start(header: int, item_size: int, places: int) -> None:
    store(header + ITEMS, load(header + ITEMS) + places * item_size)
    store(header + CAPACITY, load(header + CAPACITY) - places)
    store(header + FRONT, load(header + FRONT) + places)


@writes
def open_gap(header: int, item_size: int, index: int, at_front: bool) -> None:
    """Make way for an item, towards an end that has room."""
    items, length = load(header + ITEMS), load(header + LENGTH)
    if at_front:
        move(items - item_size, items, index * item_size)
        _shift_start(header, item_size, -1)
    else:
        gap = items + index * item_size
        move(gap + item_size, gap, (length - index) * item_size)
    store(header + LENGTH, length + 1)


@writes
def close_gap(header: int, item_size: int, index: int, count: int) -> None:
    """Take some items out, and move whichever side has fewer."""
    items, after = load(header + ITEMS), load(header + LENGTH) - index - count
    if index < after:
        move(items + count * item_size, items, index * item_size)
        _shift_start(header, item_size, count)
    else:
        gap = items + index * item_size
        move(gap, gap + count * item_size, after * item_size)
    store(header + LENGTH, index + after)


@writes
def repeat_items(header: int, out: int, item_size: int, times: int) -> None:
    """Give a list a new place, and fill that with its items so many times over."""
    length = load(header + LENGTH)
    size, done = length * item_size, 0
    while done < size * times:
        move(out + done, load(header + ITEMS), size)
        done += size
    store(header + ITEMS, out)
    store(header + LENGTH, length * times)
    store(header + CAPACITY, length * times)
    store(header + FRONT, 0)


@noinline
@writes
def rescue(header: int, item_size: int, out: int, drop: int) -> tuple[int, int]:
    """Copy a list to `out`, from where it will sink by `drop`. Gives its address and the next."""
    if load(header + CAPACITY) == _MOVED:  # another variable holds it too
        return load(header + ITEMS), out
    length = load(header + LENGTH)
    move(out + LIST_SIZE, load(header + ITEMS), length * item_size)
    store(out + ITEMS, out + LIST_SIZE - drop)
    store(out + LENGTH, length)
    store(out + CAPACITY, length)
    store(out + FRONT, 0)
    store(header + ITEMS, out - drop)
    store(header + CAPACITY, _MOVED)
    return out - drop, out + LIST_SIZE + length * item_size


@pure
def is_set(bitmap: int, index: int) -> bool:
    """A bit of an Arrow bitmap. An absent one has every bit set."""
    return bitmap == 0 or (load_u8(bitmap + (index >> 3)) >> (index & 7)) & 1 == 1
