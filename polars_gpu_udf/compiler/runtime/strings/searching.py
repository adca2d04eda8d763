"""Finding bytes among bytes, in time that is linear in their number."""

from polars_gpu_udf.compiler.runtime.core.octets import (
    block_size,
    common_prefix,
    first_mark,
    marks_of,
)
from polars_gpu_udf.compiler.runtime.core.primitives import leading_zeros, load_u8, shift_left
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure

_BASE = 0x2545F4914F6CDD1D


@pure
def _by_rolling_hash(text: int, size: int, part: int, part_size: int, step: int) -> int:
    """Rabin and Karp's way, for a part that nearly matches in many places."""
    text_start = text if step > 0 else text + size - 1
    part_start = part if step > 0 else part + part_size - 1
    wanted, window, weight, seen = 0, 0, 1, 0
    while seen < size:
        window = window * _BASE + load_u8(text_start + seen * step)
        if seen < part_size:
            wanted = wanted * _BASE + load_u8(part_start + seen * step)
            weight *= _BASE
        else:
            window -= weight * load_u8(text_start + (seen - part_size) * step)
        seen += 1
        offset = seen - part_size if step > 0 else size - seen
        if seen >= part_size and window == wanted:  # noqa: SIM102
            if common_prefix(text + offset, part, part_size) == part_size:
                return offset
    return -1


@noinline
@pure
def search_any(text: int, size: int, part: int, part_size: int, step: int) -> int:
    """Only the places that have the part's first and last byte are compared."""
    if part_size == 0:
        return 0 if step > 0 else size
    first, last = load_u8(part), load_u8(part + part_size - 1)
    places, tried, compared = size - part_size + 1, 0, 0
    while tried < places:  # it counts up either way: see `primitives.opaque`
        block = block_size(text + tried, places - tried)
        at = text + (tried if step > 0 else places - tried - block)
        marks = marks_of(at, block, first) & marks_of(at + part_size - 1, block, last)
        tried += block
        while marks != 0:
            index = first_mark(marks) if step > 0 else 63 - leading_zeros(marks)
            agreeing = common_prefix(at + index, part, part_size)
            if agreeing == part_size:
                return at + index - text
            compared += agreeing
            if compared > 16 * (tried + part_size):
                return _by_rolling_hash(text, size, part, part_size, step)
            marks ^= shift_left(1, index)
    return -1
