"""Finding bytes among bytes, in time that is linear in their number."""

from polars_gpu_udf.compiler.runtime.core.octets import common_prefix, find_byte
from polars_gpu_udf.compiler.runtime.core.primitives import load_u8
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
    last, tried, compared = size - part_size, 0, 0
    if part_size == 0:
        return 0 if step > 0 else size
    first = load_u8(part)
    while tried <= last:  # it counts up either way: see `primitives.opaque`
        if step > 0:
            gap = find_byte(text + tried, last - tried + 1, first)
            if gap < 0:
                break
            tried += gap
        offset = tried if step > 0 else last - tried
        tried += 1
        if load_u8(text + offset) == first:
            agreeing = common_prefix(text + offset, part, part_size)
            if agreeing == part_size:
                return offset
            compared += agreeing
            if compared > 16 * (tried + part_size):
                return _by_rolling_hash(text, size, part, part_size, step)
    return -1
