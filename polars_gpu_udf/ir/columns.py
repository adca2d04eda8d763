"""The code with which a kernel reads and writes columns. It is the kernel's half of `abi`.

A value on its way out is a tuple of words: whether it is valid, and then its payload.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.ir import abi
from polars_gpu_udf.ir.abi import Field, Outcome, Slot
from polars_gpu_udf.ir.code import Atom, Block, Builder
from polars_gpu_udf.ir.layout import Node, Shape
from polars_gpu_udf.runtime import memory, text
from polars_gpu_udf.runtime import primitives as p

_LOADS = {
    **{"i1": p.load_i8, "i2": p.load_i16, "i4": p.load_i32, "i8": p.load},
    **{"u1": p.load_u8, "u2": p.load_u16, "u4": p.load_u32, "u8": p.load},
    **{"f4": p.load_f32, "f8": p.load_f64},
}
_STORES = {"f4": p.store_f32, "f8": p.store_f64, 1: p.store_8, 2: p.store_16, 4: p.store_32}
_INLINE_BYTES = 12  # a string view holds this many in itself

GiveUpIf = Callable[[Atom, Outcome], Any]  # ends the row so, if the condition holds


def index_of(b: Builder, root: Node, row: Atom) -> Atom:
    """Where an input has the value for a row."""
    return row * b.slot(root.slot + Field.STEP)


def is_valid(b: Builder, node: Node, index: Atom) -> Atom:
    if node.shape is Shape.NULL:
        return False
    bitmap, first = b.slot(node.slot + Field.VALID), b.slot(node.slot + Field.VALID_BIT)
    return b.call(memory.is_set, bitmap, first + index)


def load_scalar(b: Builder, node: Node, index: Atom) -> Atom:
    """A Boolean, or the physical value of a fixed-width dtype."""
    data = b.slot(node.slot + Field.DATA)
    if node.shape is Shape.BITS:
        return b.call(memory.is_set, data, b.slot(node.slot + Field.EXTRA) + index)
    return b.call(_LOADS[node.code], data + index * node.width)


def _offsets(b: Builder, node: Node, index: Atom) -> tuple[Atom, Atom]:
    at = b.slot(node.slot + Field.DATA) + index * 8
    start = b.call(p.load, at)
    return start, b.call(p.load, at + 8) - start


def load_text(b: Builder, node: Node, index: Atom) -> tuple[Atom, Atom]:
    """A string's address, and its size in bytes."""
    start, size = _offsets(b, node, index)
    return b.slot(node.slot + Field.EXTRA) + start, size


def load_items(b: Builder, node: Node, index: Atom) -> tuple[Atom, Atom]:
    """The index of a list's first item in the node's child, and their number."""
    if isinstance(node.dtype, pl.Array):
        return index * node.dtype.size, node.dtype.size
    start, count = _offsets(b, node, index)
    return start - b.slot(node.slot + Field.EXTRA), count


def word_types(node: Node) -> tuple[type, ...]:
    if node.shape is Shape.STRUCT:
        return (bool, *(type_ for child in node.children for type_ in word_types(child)))
    scalar = bool if node.shape is Shape.BITS else float if node.dtype.is_float() else int
    return (bool, *[scalar] * (node.words - 1))


def _store_words(b: Builder, address: Atom, words: Sequence[Atom], types: Sequence[type]) -> None:
    for index, (atom, type_) in enumerate(zip(words, types, strict=True)):
        word = b.widen(atom) if type_ is bool else atom
        b.call(p.store_f64 if type_ is float else p.store, address + 8 * index, word)


def _reserve(b: Builder, size: Atom, give_up_if: GiveUpIf) -> Atom:
    """Room on the heap, as an offset. The cursor counts on, to tell how much was needed."""
    offset = b.call(p.fetch_add, b.slot(Slot.STATUS) + 8 * abi.HEAP_CURSOR, size)
    give_up_if(offset + size > b.slot(Slot.HEAP_SIZE), Outcome.NO_HEAP)
    return offset


def text_words(b: Builder, node: Node, at: Atom, size: Atom, give_up_if: GiveUpIf) -> list[Atom]:
    """The payload for the `size` bytes at an address."""
    size, tail, end = b.variable(size), b.variable(0), Block()
    head = size | b.call(text.pack, at, b.select(size > 4, 4, size)) << 32
    b.block, long = b.branch(size <= _INLINE_BYTES)
    b.assign(tail, b.call(text.pack, at + 4, size - 4))
    b.jump(end)
    b.block = long
    offset = _reserve(b, (size + 7) & -8, give_up_if)
    b.call(text.copy, b.slot(Slot.HEAP) + offset, at, size)
    b.assign(tail, b.slot(Slot.HEAP_INDEX) | offset << 32)
    b.jump(end)
    b.block = end
    return [head, tail]


class ListWriter:
    """Writes a list of `count` items, which must then all be appended. `words` is its payload."""

    def __init__(self, b: Builder, node: Node, count: Atom, give_up_if: GiveUpIf) -> None:
        self._b, self._item = b, node.children[0]
        offset = _reserve(b, count * (8 * self._item.words), give_up_if)
        self._cursor = b.variable(b.slot(Slot.HEAP) + offset)
        self.words = [offset, count]

    def append(self, words: Sequence[Atom]) -> None:
        _store_words(self._b, self._cursor, words, word_types(self._item))
        self._b.assign(self._cursor, self._cursor + 8 * self._item.words)


def _columns(node: Node, words: Iterator[Atom]) -> Iterator[tuple[Node, Atom, list[Atom]]]:
    valid = next(words)
    if node.shape is not Shape.STRUCT:
        yield node, valid, [next(words) for _ in range(node.words - 1)]
        return
    yield node, valid, []
    for child in node.children:
        yield from _columns(child, words)


def store_row(b: Builder, root: Node, row: Atom, words: Sequence[Atom]) -> None:
    """Write a row's words to their columns. Every row up to `Slot.SPAN` must come here."""
    columns, rows = list(_columns(root, iter(words))), b.slot(Slot.ROWS)

    def put_bit(bitmap: Atom, bit: Atom) -> None:
        b.call(p.put_bit, bitmap, row, rows, bit)

    def store_values() -> None:
        for node, _, payload in columns:
            data = b.slot(node.slot + Field.DATA)
            if node.shape is Shape.FIXED:
                store = _STORES.get(node.code) or _STORES.get(node.width, p.store)
                b.call(store, data + row * node.width, *payload)
            elif node.shape in (Shape.TEXT, Shape.LIST):
                _store_words(b, data + row * 16, payload, (int, int))

    for node, valid, payload in columns:
        bitmap = b.slot(node.slot + Field.VALID)
        b.when(b.ne(bitmap, 0), lambda: put_bit(bitmap, valid))  # noqa: B023
        if node.shape is Shape.BITS:
            put_bit(b.slot(node.slot + Field.DATA), *payload)
    b.when(row < rows, store_values)
