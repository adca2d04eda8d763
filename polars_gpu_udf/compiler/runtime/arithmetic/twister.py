"""The Mersenne Twister, seeded and read as `random.Random` does it."""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    below,
    leading_zeros,
    load,
    load_u8,
    load_u32,
    store,
    store_32,
    to_float,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, writes

_WORDS, _MIDDLE = 624, 397
_MASK, _TOP = 2**32 - 1, 2**31

# A generator is its 32-bit words, and then these. The spare is `gauss`'s second value, or a NaN.
POSITION, SPARE, SIZE = 4 * _WORDS, 4 * _WORDS + 8, 4 * _WORDS + 16


@writes
def key_of(key: int, at: int, size: int) -> None:
    """Turn a big-endian number into 32-bit words, lowest first."""
    word = 0
    for index in range(size):
        word = word << 8 | load_u8(at + index)
        if (size - 1 - index) & 3 == 0:
            store_32(key + size - 1 - index, word)


@noinline
@writes
def seed(state: int, key: int, length: int) -> None:
    """The fixed pattern that the key is mixed into is made on the way, rather than stored first."""
    while length > 1 and load_u32(key + 4 * length - 4) == 0:
        length -= 1
    pattern = last = 19650218
    index, place = 1, 0
    for step in range(length if length > _WORDS else _WORDS):
        pattern = (1812433253 * (pattern ^ pattern >> 30) + index) & _MASK
        old = pattern if step < _WORDS - 1 else load_u32(state + 4 * index)
        last = ((old ^ (last ^ last >> 30) * 1664525) + load_u32(key + 4 * place) + place) & _MASK
        store_32(state + 4 * index, last)
        index, place = (
            index + 1 if index < _WORDS - 1 else 1,
            place + 1 if place < length - 1 else 0,
        )
    for _ in range(_WORDS - 1):
        last = ((load_u32(state + 4 * index) ^ (last ^ last >> 30) * 1566083941) - index) & _MASK
        store_32(state + 4 * index, last)
        index = index + 1 if index < _WORDS - 1 else 1
    store_32(state, _TOP)
    store(state + POSITION, 0)


@noinline
@writes
def draw(state: int) -> int:
    """32 bits. It renews one word, not all at once, so a short stream pays only for its own."""
    index = load(state + POSITION)
    after = index + 1 if index < _WORDS - 1 else 0
    far = index + _MIDDLE if index < _WORDS - _MIDDLE else index + _MIDDLE - _WORDS
    pair = load_u32(state + 4 * index) & _TOP | load_u32(state + 4 * after) & _TOP - 1
    word = load_u32(state + 4 * far) ^ pair >> 1 ^ (pair & 1) * 0x9908B0DF
    store_32(state + 4 * index, word)
    store(state + POSITION, after)
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


@writes
def fraction(state: int) -> float:
    upper = draw(state) >> 5
    return to_float(upper << 26 | draw(state) >> 6) * 2.0**-53


@writes
def bits(state: int, count: int) -> int:
    """Up to 64 of them."""
    if count <= 32:
        return draw(state) >> (32 - count) if count > 0 else 0
    lower = draw(state)
    return lower | draw(state) >> (64 - count) << 32


@writes
def under(state: int, bound: int) -> int:
    """Below an unsigned word that is not zero."""
    while True:
        number = bits(state, 64 - leading_zeros(bound))
        if below(number, bound):
            return number
