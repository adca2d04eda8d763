"""MurmurHash3: the 32-bit hash, and the 128-bit one for 64-bit machines."""

from polars_gpu_udf.compiler.runtime.core.octets import word_at
from polars_gpu_udf.compiler.runtime.core.primitives import rotate_32, shift_right_unsigned
from polars_gpu_udf.compiler.runtime.core.routines import pure
from polars_gpu_udf.compiler.runtime.hashing.blocks import LOW, rotate_64

# As signed words
_FIRST, _SECOND = 0x87C37B91114253D5 - 2**64, 0x4CF5AD432745937F
_THIRD, _FOURTH = 0xFF51AFD7ED558CCD - 2**64, 0xC4CEB9FE1A85EC53 - 2**64


@pure
def _scrambled(word: int) -> int:
    return rotate_32(word * 0xCC9E2D51, 17) * 0x1B873593


@pure
def _step(state: int, word: int) -> int:
    return rotate_32(state ^ _scrambled(word), 19) * 5 + 0xE6546B64


@pure
def hash_32(text: int, size: int, seed: int) -> int:
    state, rest = seed, size
    while rest >= 8:
        word = word_at(text, 8)
        state, text, rest = _step(_step(state, word), word >> 32), text + 8, rest - 8
    word = word_at(text, rest) if rest > 0 else 0
    if rest >= 4:
        state, word = _step(state, word), word >> 32
    state ^= _scrambled(word)
    state = (state ^ size) & LOW
    state = (state ^ state >> 16) * 0x85EBCA6B & LOW
    state = (state ^ state >> 13) * 0xC2B2AE35 & LOW
    return state ^ state >> 16


@pure
def _finished(word: int) -> int:
    word = (word ^ shift_right_unsigned(word, 33)) * _THIRD
    word = (word ^ shift_right_unsigned(word, 33)) * _FOURTH
    return word ^ shift_right_unsigned(word, 33)


@pure
def hash_128(text: int, size: int, seed: int) -> tuple[int, int]:
    low, high, rest = seed, seed, size
    while rest > 0:
        low ^= rotate_64(word_at(text, rest) * _FIRST, 33) * _SECOND
        mixed = rotate_64(word_at(text + 8, rest - 8) * _SECOND, 31) * _FIRST if rest > 8 else 0
        if rest >= 16:
            low = (rotate_64(low, 37) + high) * 5 + 0x52DCE729
            high = (rotate_64(high ^ mixed, 33) + low) * 5 + 0x38495AB5
        else:
            high ^= mixed
        text, rest = text + 16, rest - 16
    low = (low ^ size) + (high ^ size)
    low, high = _finished(low), _finished((high ^ size) + low)
    return low + high, low + 2 * high
