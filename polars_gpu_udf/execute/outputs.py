"""The buffers that a kernel writes, and the Arrow arrays that they become without a copy."""

from __future__ import annotations

import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from polars_gpu_udf.execute.inputs import Span, arrow_type
from polars_gpu_udf.execute.interpreter.values import storage_dtype
from polars_gpu_udf.ir.abi import WARP, Field
from polars_gpu_udf.ir.layout import Node, Shape

Allocator = Callable[[Node, Field, int], Any]  # gives a `pyarrow.Buffer` of at least that size
_INLINE_BYTES = 12


class Rows(NamedTuple):
    """A piece of an output. It starts at a multiple of `WARP`."""

    start: int
    size: int


def _bitmap_size(rows: int) -> int:
    return -(-rows // WARP) * WARP // 8


def _view(buffer: Any, dtype: Any) -> Any:
    """A writable array over a buffer of ours. It does not keep the buffer alive."""
    dtype = np.dtype(dtype)
    shape = (buffer.size // dtype.itemsize,)
    interface = {"data": (buffer.address, False), "shape": shape, "typestr": dtype.str}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


def _set_bits(buffer: Any, rows: Any, bits: Any) -> None:
    bitmap, masks = _view(buffer, np.uint8), (1 << (rows & 7)).astype(np.uint8)
    np.bitwise_and.at(bitmap, rows >> 3, ~masks)
    np.bitwise_or.at(bitmap, rows >> 3, masks * bits)


def _bitmap(bits: Any) -> Any:
    return pa.py_buffer(np.packbits(bits != 0, bitorder="little"))


class Heaps:
    """The data buffers of a result's strings: one for each piece, and those of rerun rows."""

    def __init__(self) -> None:
        self.buffers: list[Any] = []
        self._lock = threading.Lock()

    def reserve(self, *buffers: Any) -> int:
        with self._lock:
            self.buffers += buffers
            return len(self.buffers) - len(buffers)


class Output:
    """One node of one chunk of the result. Threads may fill different pieces at once."""

    def __init__(self, node: Node, rows: int, allocate: Allocator, heaps: Heaps) -> None:
        self.node, self.rows, self.heaps = node, rows, heaps
        self.validity = allocate(node, Field.VALID, _bitmap_size(rows))
        self.data = allocate(node, Field.DATA, self._size(rows)) if self._size(rows) else None
        fields = node.children if node.shape is Shape.STRUCT else ()
        self.fields = [Output(child, rows, allocate, heaps) for child in fields]
        self._lists: dict[int, Any] = {}  # by the piece's start

    def _size(self, rows: int) -> int:
        if self.node.shape is Shape.BITS:
            return _bitmap_size(rows)
        return rows * (16 if self.node.shape in (Shape.TEXT, Shape.LIST) else self.node.width)

    def spans(self, piece: Rows) -> Iterator[Span]:
        slot, (start, count) = self.node.slot, piece
        yield Span(slot + Field.VALID, self.validity.address + start // 8, _bitmap_size(count))
        if self.data is not None:
            yield Span(slot + Field.DATA, self.data.address + self._size(start), self._size(count))
        for field in self.fields:
            yield from field.spans(piece)

    def collect(self, piece: Rows, heap: Any) -> None:
        """Take a piece's lists off its heap, where they lie in no particular order."""
        for field in self.fields:
            field.collect(piece, heap)
        if self.node.shape is Shape.LIST:
            start, count = piece
            cells = _view(self.data, np.int64)[2 * start : 2 * (start + count)]
            valid = np.unpackbits(
                _view(self.validity, np.uint8)[start // 8 :], count=count, bitorder="little"
            )
            self._lists[start] = _lists(self.node, valid, cells[::2], cells[1::2], heap)

    def patch(self, piece: Rows, indices: Any, array: Any) -> None:
        """Put the interpreter's results at those places in the piece."""
        rows, shape = piece.start + indices, self.node.shape
        _set_bits(self.validity, rows, np.asarray(array.is_valid()))
        for index, field in enumerate(self.fields):
            field.patch(piece, indices, array.field(index))
        if shape is Shape.BITS:
            _set_bits(self.data, rows, np.asarray(array.fill_null(False)))
        elif shape is Shape.FIXED:
            values = np.frombuffer(array.buffers()[1], self.node.code)
            _view(self.data, self.node.code)[rows] = values[array.offset :][: len(array)]
        elif shape is Shape.TEXT:
            _, cells, *data = array.buffers()
            views = (
                np.frombuffer(cells, np.int32).reshape(-1, 4)[array.offset :][: len(array)].copy()
            )
            views[views[:, 0] > _INLINE_BYTES, 2] += self.heaps.reserve(*data)
            _view(self.data, np.int32).reshape(-1, 4)[rows] = views
        elif shape is Shape.LIST:
            order = np.arange(piece.size)
            order[indices] = piece.size + np.arange(len(indices))
            lists = self._lists[piece.start]
            self._lists[piece.start] = _take(pa.concat_arrays([lists, array]), order)

    def finish(self) -> Any:
        node, validity = self.node, self.validity
        if node.shape is Shape.LIST:
            return pa.concat_arrays([self._lists[start] for start in sorted(self._lists)])
        if node.shape is Shape.NULL:
            return pa.nulls(self.rows)
        buffers = [] if node.shape is Shape.STRUCT else [self.data]
        buffers += self.heaps.buffers if node.shape is Shape.TEXT else []
        fields = [field.finish() for field in self.fields]
        return pa.Array.from_buffers(
            _type(node), self.rows, [validity, *buffers], children=fields or None
        )


def _type(node: Node) -> Any:
    return arrow_type(storage_dtype(node.dtype))


def _take(array: Any, order: Any) -> Any:
    """Through Polars, since Arrow cannot take from string views."""
    return pa.chunked_array(pl.Series(array).gather(order)).combine_chunks()


def _lists(node: Node, valid: Any, starts: Any, counts: Any, heap: Any) -> Any:
    item, offsets = node.children[0], np.concatenate([[0], np.cumsum(counts)])
    firsts = np.repeat(starts // 8 - offsets[:-1] * item.words, counts)
    items = _items(item, firsts + np.arange(offsets[-1]) * item.words, heap)
    buffers = [_bitmap(valid), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(_type(node), len(counts), buffers, children=[items])


def _items(node: Node, at: Any, heap: Any) -> Any:
    """The items whose words start at the indices `at`. `Node.words` describes the layout."""
    words = np.frombuffer(heap, np.int64, heap.size // 8)
    if node.shape is Shape.NULL:
        return pa.nulls(len(at))
    if node.shape is Shape.LIST:
        return _lists(node, words[at], words[at + 1], words[at + 2], heap)
    buffers, fields, offset = [_bitmap(words[at])], [], 1
    for child in node.children:
        fields.append(_items(child, at + offset, heap))
        offset += child.words
    if node.shape is Shape.BITS:
        buffers.append(_bitmap(words[at + 1]))
    elif node.shape is Shape.FIXED:
        values = words[at + 1].view(np.float64 if node.dtype.is_float() else np.int64)
        buffers.append(pa.py_buffer(values.astype(node.code)))
    elif node.shape is Shape.TEXT:
        views = np.stack([words[at + 1], words[at + 2]], axis=1).view(np.int32)
        views[views[:, 0] > _INLINE_BYTES, 2] = 0
        buffers += [pa.py_buffer(views), heap]
    return pa.Array.from_buffers(_type(node), len(at), buffers, children=fields or None)
