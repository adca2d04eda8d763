"""The code with which a kernel reads and writes columns. It is the kernel's half of `abi`.

A value on its way out is a tuple of words: whether it is valid, and then its payload.

Threads finish in no particular order, so a list is first written as a cell: one word, with the
count of its items in the upper half and their place among `Slot.ITEMS` in the lower. Each item is a
record there. For a string that is its view and for a list its cell, with `abi.NULL_WORD` first for
a null. For anything else it is a word for its validity, and then its value or its fields' records.
The runner turns those into Arrow's arrays.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir import abi
from polars_gpu_udf.compiler.ir.abi import Field, Outcome, Slot
from polars_gpu_udf.compiler.ir.code import Block, Builder, Operand, Var, Word
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.runtime.core import memory
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.strings import text

_LOADS = {
    **{"i1": p.load_i8, "i2": p.load_i16, "i4": p.load_i32, "i8": p.load},
    **{"u1": p.load_u8, "u2": p.load_u16, "u4": p.load_u32, "u8": p.load},
    **{"f4": p.load_f32, "f8": p.load_f64},
}
_STORES: dict[str, Any] = {
    **{"i1": p.store_8, "i2": p.store_16, "i4": p.store_32, "f4": p.store_f32},
    **{"u1": p.store_8, "u2": p.store_16, "u4": p.store_32, "f8": p.store_f64},
}

GiveUpIf = Callable[[Operand, Outcome], Any]  # ends the row so, if the condition holds


def index_of(b: Builder, root: Node, row: Operand) -> Operand:
    """Where an input has the value for a row."""
    return row * b.slot(root.slot + Field.STEP)


def is_valid(b: Builder, node: Node, index: Operand) -> Word:
    if node.shape is Shape.NULL:
        return False
    bitmap, first = b.slot(node.slot + Field.VALID), b.slot(node.slot + Field.VALID_BIT)
    return b.call(memory.is_set, bitmap, first + index)


def load_scalar(b: Builder, node: Node, index: Operand) -> Any:
    """A Boolean, or the physical value of a fixed-width dtype. One of 16 bytes is two words."""
    data = b.slot(node.slot + Field.DATA)
    if node.shape is Shape.BITS:
        return b.call(memory.is_set, data, b.slot(node.slot + Field.EXTRA) + index)
    if node.width == 16:
        return b.call(p.load, data + index * 16), b.call(p.load, data + index * 16 + 8)
    return b.call(_LOADS[node.code], data + index * node.width)


def load_text(b: Builder, node: Node, index: Operand) -> tuple[Operand, Operand]:
    """A string's address, and its size in bytes. A null's view may be anything, so it is empty."""
    view = b.slot(node.slot + Field.DATA) + index * 16
    size = b.select(is_valid(b, node, index), b.call(p.load_u32, view), 0)
    long = size > abi.INLINE_BYTES
    entry = b.slot(node.slot + Field.EXTRA) + b.call(p.load_u32, view + 8) * 8
    buffer = b.call(p.load, b.select(long, entry, view))
    return b.select(long, buffer + b.call(p.load_u32, view + 12), view + 4), size


def load_items(b: Builder, node: Node, index: Operand) -> tuple[Operand, Operand]:
    """The index of a list's first item in the node's child, and their number."""
    if isinstance(node.dtype, pl.Array):
        return index * node.dtype.size, node.dtype.size
    at = b.slot(node.slot + Field.DATA) + index * 8
    start = b.call(p.load, at)
    return start - b.slot(node.slot + Field.EXTRA), b.call(p.load, at + 8) - start


def word_types(node: Node) -> tuple[type, ...]:
    if node.shape is Shape.STRUCT:
        return (bool, *(type_ for child in node.children for type_ in word_types(child)))
    if node.shape is Shape.NULL:
        return (bool,)
    scalar = bool if node.shape is Shape.BITS else float if node.dtype.is_float() else int
    return (bool, *[scalar] * (2 if node.shape is Shape.TEXT or node.width == 16 else 1))


def _reserve(b: Builder, cursor: int, limit: Slot, size: Operand, give_up_if: GiveUpIf) -> Word:
    """Room on a heap, as an offset. The cursor counts on, to tell how much was needed."""
    offset = b.call(p.fetch_add, b.slot(Slot.STATUS) + 8 * cursor, size)
    give_up_if(offset + size > b.slot(limit), Outcome.NO_HEAP)
    return offset


def text_words(
    b: Builder, node: Node, at: Operand, size: Operand, give_up_if: GiveUpIf
) -> list[Operand]:
    """The payload for the `size` bytes at an address: their view."""
    size, tail, end = b.variable(size), b.variable(0), Block()
    head = size | b.call(text.pack, at, b.select(size > 4, 4, size)) << 32
    b.block, long = b.branch(size <= abi.INLINE_BYTES)
    b.assign(tail, b.call(text.pack, at + 4, size - 4))
    b.jump(end)
    b.block = long
    offset = _reserve(b, abi.HEAP_CURSOR, Slot.HEAP_SIZE, size, give_up_if)
    b.call(text.copy, b.slot(Slot.HEAP) + offset, at, size)
    b.assign(tail, b.slot(Slot.HEAP_INDEX) | offset << 32)
    b.jump(end)
    b.block = end
    return [head, tail]


def _parts(node: Node, words: Iterator[Operand]) -> Iterator[tuple[Node, Operand, list[Operand]]]:
    """Each node that is not inside a list, with its validity and payload."""
    valid, is_struct = next(words), node.shape is Shape.STRUCT
    yield node, valid, [] if is_struct else [next(words) for _ in word_types(node)[1:]]
    for child in node.children if is_struct else ():
        yield from _parts(child, words)


def _store_value(b: Builder, node: Node, address: Operand, payload: Sequence[Operand]) -> None:
    store = _STORES.get(node.code, p.store) if node.shape is Shape.FIXED else p.store
    for index, word in enumerate(payload):
        b.call(store, address + 8 * index, b.widen(word) if node.shape is Shape.BITS else word)


def store_unpacked(b: Builder, node: Node, address: Operand, payload: Sequence[Operand]) -> None:
    """A scalar as an array holds it, where a Boolean is a byte."""
    if node.shape is Shape.BITS:
        b.call(p.store_8, address, b.widen(*payload))
    else:
        _store_value(b, node, address, payload)


class ListWriter:
    """Writes a list of `count` items, which must then all be appended. `words` is its payload."""

    def __init__(self, b: Builder, node: Node, count: Word, give_up_if: GiveUpIf) -> None:
        self._b, self._item = b, node.children[0]
        size = count * (8 * self._item.record_words)
        offset = _reserve(b, abi.ITEMS_CURSOR, Slot.ITEMS_SIZE, size, give_up_if)
        self._cursor = b.variable(b.slot(Slot.ITEMS) + offset)
        self.words = [count << 32 | offset >> 3]

    def append(self, words: Sequence[Operand]) -> None:
        b, at = self._b, 0
        for node, valid, payload in _parts(self._item, iter(words)):
            if node.shape in (Shape.TEXT, Shape.LIST):
                payload[0] = b.select(valid, payload[0], abi.NULL_WORD)
            elif node.shape is not Shape.NULL:
                b.call(p.store, self._cursor + at, b.widen(valid))
                at += 8
            _store_value(b, node, self._cursor + at, payload)
            at += 8 * len(payload)
        b.assign(self._cursor, self._cursor + at)


def store_row(
    b: Builder, root: Node, row: Word, words: Sequence[Operand], *, is_scheduled: Var
) -> None:
    """Write a row's words to their columns. Every row up to `Slot.SPAN` must come here."""
    parts, rows = list(_parts(root, iter(words))), b.slot(Slot.ROWS)

    def put_bit(bitmap: Operand, bit: Operand) -> None:
        """A schedule's rows come in any order, into bitmaps that are zero so far."""
        b.when(b.eq(is_scheduled, False), lambda: b.call(p.put_bit, bitmap, row, rows, bit))

        def add() -> None:
            b.call(p.fetch_add, bitmap + (row >> 6) * 8, b.call(p.shift_left, 1, row))

        b.when(is_scheduled & bit & (row < rows), add)

    def store_values() -> None:
        for node, valid, payload in parts:
            if node.shape is Shape.LIST:
                payload = [b.select(valid, payload[0], abi.NULL_WORD)]
            if payload and node.shape is not Shape.BITS:
                address = b.slot(node.slot + Field.DATA) + row * (node.width or 8 * len(payload))
                _store_value(b, node, address, payload)

    for node, valid, payload in parts:
        if node.shape not in (Shape.LIST, Shape.NULL):
            bitmap = b.slot(node.slot + Field.VALID)
            b.when(b.ne(bitmap, 0), lambda: put_bit(bitmap, valid))  # noqa: B023
        if node.shape is Shape.BITS:
            put_bit(b.slot(node.slot + Field.DATA), *payload)
    b.when(row < rows, store_values)
