"""XXH32 and XXH64. Each has four lanes for whole stripes, and then takes the rest in pieces."""

from polars_gpu_udf.compiler.runtime.core.octets import word_at
from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, rotate_32, shift_right_unsigned
from polars_gpu_udf.compiler.runtime.core.routines import pure
from polars_gpu_udf.compiler.runtime.hashing.blocks import LOW, rotate_64

# The five primes of each, as signed words
_P1, _P2, _P3, _P4, _P5 = 0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1
_Q1, _Q2, _Q3 = 0x9E3779B185EBCA87 - 2**64, 0xC2B2AE3D27D4EB4F - 2**64, 0x165667B19E3779F9
_Q4, _Q5 = 0x85EBCA77C2B2AE63 - 2**64, 0x27D4EB2F165667C5


@pure
def _round_32(lane: int, word: int) -> int:
    return rotate_32(lane + word * _P2, 19) * _P1


@pure
def hash_32(text: int, size: int, seed: int) -> int:
    end, state = text + size, seed + _P5
    if size >= 16:
        a, b, c, d = seed + _P1 + _P2, seed + _P2, seed, seed - _P1
        while text + 16 <= end:
            first, second, text = word_at(text, 8), word_at(text + 8, 8), text + 16
            a, b = _round_32(a, first), _round_32(b, first >> 32)
            c, d = _round_32(c, second), _round_32(d, second >> 32)
        state = rotate_32(a, 31) + rotate_32(b, 25) + rotate_32(c, 20) + rotate_32(d, 14)
    state += size
    while text + 4 <= end:
        state, text = rotate_32(state + word_at(text, 4) * _P3, 15) * _P4, text + 4
    while text < end:
        state, text = rotate_32(state + load_u8(text) * _P5, 21) * _P1, text + 1
    state &= LOW
    state = (state ^ state >> 15) * _P2 & LOW
    state = (state ^ state >> 13) * _P3 & LOW
    return state ^ state >> 16


@pure
def _round_64(lane: int, word: int) -> int:
    return rotate_64(lane + word * _Q2, 33) * _Q1


@pure
def _merged(state: int, lane: int) -> int:
    return (state ^ _round_64(0, lane)) * _Q1 + _Q4


@pure
def hash_64(text: int, size: int, seed: int) -> int:
    end, state = text + size, seed + _Q5
    if size >= 32:
        a, b, c, d = seed + _Q1 + _Q2, seed + _Q2, seed, seed - _Q1
        while text + 32 <= end:
            a, b = _round_64(a, word_at(text, 8)), _round_64(b, word_at(text + 8, 8))
            c, d = _round_64(c, word_at(text + 16, 8)), _round_64(d, word_at(text + 24, 8))
            text += 32
        state = rotate_64(a, 63) + rotate_64(b, 57) + rotate_64(c, 52) + rotate_64(d, 46)
        state = _merged(_merged(_merged(_merged(state, a), b), c), d)
    state += size
    while text + 8 <= end:
        state, text = rotate_64(state ^ _round_64(0, word_at(text, 8)), 37) * _Q1 + _Q4, text + 8
    if text + 4 <= end:
        state, text = rotate_64(state ^ word_at(text, 4) * _Q1, 41) * _Q2 + _Q3, text + 4
    while text < end:
        state, text = rotate_64(state ^ load_u8(text) * _Q5, 53) * _Q1, text + 1
    state = (state ^ shift_right_unsigned(state, 33)) * _Q2
    state = (state ^ shift_right_unsigned(state, 29)) * _Q3
    return state ^ shift_right_unsigned(state, 32)
