"""CRC-32 and Adler-32, a word at a time. A short last word moves up, to end as a whole one."""

from polars_gpu_udf.compiler.runtime.core.octets import word_at
from polars_gpu_udf.compiler.runtime.core.primitives import (
    divide_unsigned,
    load_u32,
    shift_left,
    shift_right_unsigned,
)
from polars_gpu_udf.compiler.runtime.core.routines import pure, unrolled
from polars_gpu_udf.compiler.runtime.core.words import smaller
from polars_gpu_udf.compiler.runtime.hashing.blocks import LOW

ADLER_BASE = 65521
_EVEN_BYTES = 0x00FF00FF00FF00FF
# A product with one of these has the weighted sum of four 16-bit lanes in its highest lane.
_PLAIN, _EVEN_WEIGHTS, _ODD_WEIGHTS = 0x0001000100010001, 0x0008000600040002, 0x0007000500030001


@unrolled
@pure
def _remainder(word: int, table: int) -> int:
    value = place = 0
    while place < 8:
        value ^= load_u32(table + 1024 * (7 - place) + 4 * (word >> 8 * place & 0xFF))
        place += 1
    return value


@pure
def crc32(text: int, size: int, value: int, table: int) -> int:
    """`table` has the remainder of each byte, then of each with a zero after it, and so on to 7."""
    value = ~value & LOW
    while size >= 8:
        value, text, size = _remainder(word_at(text, 8) ^ value, table), text + 8, size - 8
    if size > 0:
        word = shift_left(word_at(text, size) ^ value, 64 - 8 * size)
        value = shift_right_unsigned(value, 8 * size) ^ _remainder(word, table)
    return value ^ LOW


@pure
def _reduced(total: int) -> int:
    return total if total < ADLER_BASE else total - divide_unsigned(total, ADLER_BASE) * ADLER_BASE


@pure
def adler32(text: int, size: int, value: int) -> int:
    low, high = value & 0xFFFF, value >> 16 & 0xFFFF
    while size > 0:
        count = smaller(size, 8)
        word = shift_left(word_at(text, size), 64 - 8 * count)
        even, odd = word & _EVEN_BYTES, word >> 8 & _EVEN_BYTES
        high += count * low + shift_right_unsigned(even * _EVEN_WEIGHTS + odd * _ODD_WEIGHTS, 48)
        low += shift_right_unsigned((even + odd) * _PLAIN, 48)
        if high >= 2**32:
            low, high = _reduced(low), _reduced(high)
        text, size = text + 8, size - 8
    return _reduced(high) << 16 | _reduced(low)
