"""The bits that a block of DEFLATE takes, from how often each of its symbols occurs.

The lengths of the codes are part of the block, so ties between symbols must go as they do in zlib.
`work` is the address of `WORK_SIZE` bytes, whose counts start as zeros.
"""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    load_u8,
    load_u16,
    load_u32,
    store_8,
    store_16,
    store_32,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import larger, smaller

# The first symbol of each alphabet: literals and lengths, distances, and the lengths of their codes
END, DISTANCES, _HEADER, _SYMBOLS = 256, 286, 316, 336
_NODES = 2 * DISTANCES + 2

# Offsets in `work`. First come 16 bits of count for each symbol, and for each length of a code.
_PER_LENGTH = 2 * _SYMBOLS
COUNTS_SIZE = _HEAP = _PER_LENGTH + 32
_PARENTS = _HEAP + 4 * _NODES
_DEPTHS = _PARENTS + 2 * _NODES
WORK_SIZE = (_DEPTHS + _NODES + 7) & -8

# An entry of the heap has a node's count, its height and its number, from the highest bits down.
_HEIGHT, _COUNT, _NUMBER = 10, 15, 1023


@writes
def count(work: int, symbol: int, times: int) -> None:
    store_16(work + 2 * symbol, load_u16(work + 2 * symbol) + times)


@writes
def _sink(heap: int, size: int, place: int, entry: int) -> None:
    while 2 * place <= size:
        child = 2 * place
        lower = load_u32(heap + 4 * child)
        if child < size and load_u32(heap + 4 * child + 4) >> _HEIGHT <= lower >> _HEIGHT:
            child, lower = child + 1, load_u32(heap + 4 * child + 4)
        if entry >> _HEIGHT <= lower >> _HEIGHT:
            break
        store_32(heap + 4 * place, lower)
        place = child
    store_32(heap + 4 * place, entry)


@writes
def _join_nodes(work: int, first: int, symbols: int) -> tuple[int, int]:
    """Huffman's tree. Gives the last symbol, and the place from which the heap has every node."""
    heap, size, last, node = work + _HEAP, 0, -1, 0
    while node < symbols:
        store_8(work + _DEPTHS + node, 0)
        times = load_u16(work + 2 * (first + node))
        if times != 0:
            size, last = size + 1, node
            store_32(heap + 4 * size, times << _COUNT | node)
        node += 1
    while size < 2:  # a tree has at least two leaves
        size, node = size + 1, last + 1 if last < 2 else 0
        store_32(heap + 4 * size, 1 << _COUNT | node)
        last = larger(last, node)
    place, done, node = size >> 1, _NODES, symbols
    while place >= 1:
        _sink(heap, size, place, load_u32(heap + 4 * place))
        place -= 1
    while size >= 2:
        a = load_u32(heap + 4)
        _sink(heap, size - 1, 1, load_u32(heap + 4 * size))
        b, size, done = load_u32(heap + 4), size - 1, done - 2
        store_32(heap + 4 * done + 4, a)
        store_32(heap + 4 * done, b)
        store_16(work + _PARENTS + 2 * (a & _NUMBER), node)
        store_16(work + _PARENTS + 2 * (b & _NUMBER), node)
        height = larger(a >> _HEIGHT & 31, b >> _HEIGHT & 31) + 1
        _sink(heap, size, 1, (a >> _COUNT) + (b >> _COUNT) << _COUNT | height << _HEIGHT | node)
        node += 1
    store_8(work + _DEPTHS + node - 1, 0)
    return last, done


@writes
def _shorten(work: int, last: int, longest: int, excess: int) -> None:
    """Make room for the codes that were too long, and give the longest to the rarest symbols."""
    lengths, place, bits = work + _PER_LENGTH, _NODES, longest
    while excess > 0:
        shorter = longest - 1
        while load_u16(lengths + 2 * shorter) == 0:
            shorter -= 1
        count(lengths, shorter, -1)
        count(lengths, shorter + 1, 2)
        count(lengths, longest, -1)
        excess -= 2
    while bits > 0:
        left = load_u16(lengths + 2 * bits)
        while left > 0:
            place -= 1
            node = load_u32(work + _HEAP + 4 * place) & _NUMBER
            if node <= last:
                store_8(work + _DEPTHS + node, bits)
                left -= 1
        bits -= 1


@noinline
@writes
def _assign_codes(work: int, first: int, symbols: int, longest: int) -> tuple[int, int]:
    """Put each code's length among the depths. Gives the last symbol, and the bits of all uses."""
    (last, place), excess, bits = _join_nodes(work, first, symbols), 0, 0
    while bits < 16:
        store_16(work + _PER_LENGTH + 2 * bits, 0)
        bits += 1
    while place < _NODES:
        node = load_u32(work + _HEAP + 4 * place) & _NUMBER
        bits = load_u8(work + _DEPTHS + load_u16(work + _PARENTS + 2 * node)) + 1
        if bits > longest:
            bits, excess = longest, excess + 1
        store_8(work + _DEPTHS + node, bits)
        if node <= last:
            count(work + _PER_LENGTH, bits, 1)
        place += 1
    if excess > 0:
        _shorten(work, last, longest, excess)
    total = node = 0
    while node <= last:
        total += load_u16(work + 2 * (first + node)) * load_u8(work + _DEPTHS + node)
        node += 1
    return last, total


@noinline
@writes
def _with_own_codes(work: int, first: int, symbols: int) -> int:
    """The bits of an alphabet's uses. It counts the header's symbols, and adds their extra bits."""
    (last, total), node = _assign_codes(work, first, symbols, 15), 0
    previous = -1
    while node <= last:
        bits, run = load_u8(work + _DEPTHS + node), 1
        most = 138 if bits == 0 else 6 if bits == previous else 7
        while run < most and node + run <= last and load_u8(work + _DEPTHS + node + run) == bits:
            run += 1
        if run < (4 if most == 7 else 3):
            count(work, _HEADER + bits, run)
        elif bits == 0:
            count(work, _HEADER + (17 if run <= 10 else 18), 1)
            total += 3 if run <= 10 else 7
        else:
            count(work, _HEADER + bits, most - 6)
            count(work, _HEADER + 16, 1)
            total += 2
        previous, node = bits, node + run
    return total


@writes
def _header_bits(work: int) -> int:
    """Its own lengths go in the order 16, 17, 18, 0, 8, 7, 9, 6 and so on, as far as needed."""
    total, sent, bits = _assign_codes(work, _HEADER, 19, 7)[1], 4, 1
    while bits < 16:
        if load_u8(work + _DEPTHS + bits) != 0:
            sent = larger(sent, 2 * bits - 11 if bits >= 8 else 20 - 2 * bits)
        bits += 1
    return total + 14 + 3 * sent


@pure
def _with_fixed_codes(work: int) -> int:
    total = symbol = 0
    while symbol < _HEADER:
        bits = 9 if 144 <= symbol < END else 7 if END <= symbol < 280 else 8
        total += load_u16(work + 2 * symbol) * (bits if symbol < DISTANCES else 5)
        symbol += 1
    return total


@noinline
@writes
def finish(work: int, written: int, extra: int, size: int, may_store: bool) -> int:
    """The bits written once a block of `size` bytes has ended. `extra` bits follow its codes."""
    count(work, END, 1)
    own = _with_own_codes(work, 0, DISTANCES) + _with_own_codes(work, DISTANCES, 30)
    own, fixed = own + _header_bits(work) + extra + 3, _with_fixed_codes(work) + extra + 3
    own_bytes, fixed_bytes = (own + 7) >> 3, (fixed + 7) >> 3
    if may_store and size + 4 <= smaller(own_bytes, fixed_bytes):
        return ((written + 10) & -8) + 32 + 8 * size
    return written + (fixed if fixed_bytes <= own_bytes else own)
