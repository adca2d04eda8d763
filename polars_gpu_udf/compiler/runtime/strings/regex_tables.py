"""Searching with a pattern that the data has picked, by its record in a table of them.

A record's words are below. Its tables and program are offsets from the constants.

A loop over many patterns turns most of them down by *pairs*: four words with a bit for the hash of
each byte of a text, and of each two that are neighbours. A record lists such masks, of which a text
that matches has all the bits of at least one.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import load, load_u8, shift_left, store
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.regex import find, size_in
from polars_gpu_udf.compiler.runtime.strings.regex_machine import FAILED, NO_CAPACITY, TOO_LONG, run
from polars_gpu_udf.compiler.runtime.strings.text import decode

PROGRAM = 0  # or -1, if only the interpreter can run it
REGISTERS = 8  # their size
FIRSTS = 16  # the set that a match starts with, or -1
IS_ANCHORED = 24
MASKS, MASKS_END = 32, 40
SIZE = 48

EDGE, FOLD = 10, 32  # a text counts as being between newlines, and this bit of a byte as set


@pure
def bit_of(previous: int, byte: int) -> int:
    return ((previous * 256 + byte) * 0x9E3779B1 >> 24) & 255


@noinline
@pure
def pairs_in(at: int, end: int) -> tuple[int, int, int, int]:
    """Text that is not ASCII has them all."""
    a, b, c, d, previous = 0, 0, 0, 0, EDGE | FOLD
    while at <= end:
        byte = (load_u8(at) if at < end else EDGE) | FOLD
        if byte >= 128:
            return -1, -1, -1, -1
        bit = bit_of(previous, byte)
        one = shift_left(1, bit & 63)
        a |= (one if bit >> 6 == 0 else 0) | shift_left(1, byte & 63)
        b |= one if bit >> 6 == 1 else 0
        c |= one if bit >> 6 == 2 else 0
        d |= one if bit >> 6 == 3 else 0
        previous = byte
        at += 1
    return a, b, c, d


@pure
def may_match(constants: int, record: int, a: int, b: int, c: int, d: int) -> bool:
    mask, end = constants + load(record + MASKS), constants + load(record + MASKS_END)
    while mask < end:
        if load(mask) & ~a | load(mask + 8) & ~b | load(mask + 16) & ~c | load(mask + 24) & ~d == 0:
            return True
        mask += 32
    return False


@noinline
@writes
def search(
    constants: int,
    record: int,
    registers: int,
    spans_end: int,
    limit: int,
    begin: int,
    end: int,
    start: int,
    refused_end: int,
    budget: int,
    cancel: int,
) -> tuple[int, int]:
    """The start and the end of the first match. In place of the end, why there is none."""
    program, firsts = load(record + PROGRAM), load(record + FIRSTS)
    floor, is_anchored = registers + load(record + REGISTERS), load(record + IS_ANCHORED) != 0
    if program < 0:
        return start, TOO_LONG
    if is_anchored and firsts >= 0 and start < end and size_in(constants + firsts, start) == 0:
        return start, FAILED
    if floor > limit or spans_end > limit:
        return start, NO_CAPACITY
    store(registers, 0)
    store(registers + 8, 0)
    register = registers + 16
    while register < spans_end:  # an attempt that fails leaves them as they were
        store(register, FAILED)
        register += 8
    floor = floor if floor > spans_end else spans_end
    while True:
        if firsts >= 0 and not is_anchored:
            start = find(constants + firsts, start, end)
        code = constants + program
        stop, steps = run(
            constants, code, registers, floor, limit, begin, end, start, refused_end, budget, cancel
        )
        if stop != FAILED or is_anchored or start >= end:
            return start, stop
        budget -= steps
        if budget < 0:
            return start, TOO_LONG
        start += decode(start)[1]
