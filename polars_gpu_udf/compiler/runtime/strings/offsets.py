"""From the index of a character to its byte, in text that is not ASCII."""

from polars_gpu_udf.compiler.runtime.core.octets import (
    CONTINUATIONS,
    block_size,
    marks_among,
)
from polars_gpu_udf.compiler.runtime.core.primitives import (
    count_ones,
    load,
    load_u32,
    store,
    store_32,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.text import previous

NEAR = 64  # characters from either end, within which walking is as good as a table
_SHIFT = 4  # a table has the text's address and size, and the offset of every 16th character


@pure
def _walk(text: int, offset: int, count: int) -> int:
    """From one character to a later one, which exists. So do the next `count` bytes, then."""
    while count > 0:
        block = block_size(text + offset + 1, count)
        count -= block - count_ones(marks_among(text + offset + 1, block, CONTINUATIONS))
        offset += block
    return offset


@pure
def offset_of(text: int, size: int, length: int, index: int) -> int:
    """The byte at which character `index` starts, for `0 <= index <= length`."""
    if size == length:
        return index
    if length - index > NEAR or 2 * index < length:
        return _walk(text, 0, index)
    at = text + size
    while index < length:
        at, index = previous(at), index + 1
    return at - text


@noinline
@writes
def seek(
    text: int, size: int, length: int, index: int, memo: int, top: int, limit: int
) -> tuple[int, int, int]:
    """`offset_of` for a place in a loop, which makes a table the second time that it sees a text.

    `memo` is the table, or the last text's address negated. Returns the offset, the new memo, and
    the new top of scratch space or -1.
    """
    if index <= NEAR or length - index <= NEAR:
        return offset_of(text, size, length, index), memo, top
    if memo == -text:
        memo = (top + 7) & -8
        top = memo + 16 + 4 * ((length >> _SHIFT) + 1)
        if top > limit:
            return 0, 0, -1
        store(memo, text)
        store(memo + 8, size)
        offset = entry = 0
        while entry << _SHIFT <= length - NEAR:
            store_32(memo + 16 + 4 * entry, offset)
            offset, entry = _walk(text, offset, 1 << _SHIFT), entry + 1
    if memo <= 0 or load(memo) != text or load(memo + 8) != size:
        return _walk(text, 0, index), -text, top
    nearest = load_u32(memo + 16 + 4 * (index >> _SHIFT))
    return _walk(text, nearest, index & (1 << _SHIFT) - 1), memo, top
