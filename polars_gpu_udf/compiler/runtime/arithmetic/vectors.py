"""The order of a pairwise sum, and sorting."""

from polars_gpu_udf.compiler.runtime.core.primitives import load, store
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes

BLOCK = 128  # the most items that a pairwise sum adds up without halving them


@pure
def block_at(start: int, count: int, grain: int) -> tuple[int, int]:
    """Halve `count` items at multiples of `grain`, down to the block that begins at `start`.

    Returns its size, and how many halves end with it.
    """
    ended = 0
    while count > BLOCK:
        half = (count >> 1) & -grain
        if start < half:
            count, ended = half, 0
        else:
            start, count, ended = start - half, count - half, ended + 1
    return count, ended


@pure
def _precedes(key: int, index: int, pair: int) -> bool:
    other = load(pair)
    return key < other or (key == other and index < load(pair + 8))


@noinline
@writes
def sort_pairs(pairs: int, count: int) -> None:
    """Heapsort of pairs of words, no two of which are equal."""
    parents = count >> 1
    for turn in range(parents + count - 1):
        hole, end = parents - 1 - turn, count
        if hole < 0:  # the heap is built, so its top goes to the end
            hole, end = 0, count + hole
        source = pairs + 16 * (hole if end == count else end)
        key, index = load(source), load(source + 8)
        if end != count:
            store(source, load(pairs))
            store(source + 8, load(pairs + 8))
        while 2 * hole + 1 < end:
            child = 2 * hole + 1
            at = pairs + 16 * child
            if child + 1 < end and _precedes(load(at), load(at + 8), at + 16):
                child, at = child + 1, at + 16
            if not _precedes(key, index, at):
                break
            store(pairs + 16 * hole, load(at))
            store(pairs + 16 * hole + 8, load(at + 8))
            hole = child
        store(pairs + 16 * hole, key)
        store(pairs + 16 * hole + 8, index)
