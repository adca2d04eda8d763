"""Input columns as the buffers that a kernel reads."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from polars_gpu_udf.ir.abi import Field
from polars_gpu_udf.ir.layout import Node, Shape


class Span(NamedTuple):
    """Host memory that a slot points at, or `bias` bytes before."""

    slot: int
    address: int
    size: int
    bias: int = 0


@dataclass
class Bound:
    """Some rows of the inputs: the slots that hold numbers, and those that point at memory."""

    numbers: dict[int, int] = field(default_factory=dict)
    spans: list[Span] = field(default_factory=list)
    owners: list[Any] = field(default_factory=list)


def _readable_dtype(node: Node) -> Any:
    if node.shape is Shape.STRUCT:
        return pl.Struct({child.name: _readable_dtype(child) for child in node.children})
    if node.shape is Shape.LIST:
        inner = _readable_dtype(node.children[0])
        return pl.Array(inner, node.dtype.size) if node.dtype == pl.Array else pl.List(inner)
    return {Shape.TEXT: pl.String(), Shape.FOREIGN: pl.Null()}.get(node.shape, node.dtype)


def export(series: pl.Series, node: Node) -> list[Any]:
    """The column's chunks as Arrow arrays. Only categories are copied, as strings."""
    if node.shape is Shape.NULL:
        return [pa.nulls(len(series))]
    if blanks := [pl.lit(None).alias(c.name) for c in node.children if c.shape is Shape.FOREIGN]:
        series = pl.select(pl.lit(series).struct.with_fields(blanks)).to_series()
    wanted = _readable_dtype(node)
    return list(pa.chunked_array(series if series.dtype == wanted else series.cast(wanted)).chunks)


def segments(columns: Sequence[list[Any]], rows: int) -> Iterator[tuple[int, int, list[Any]]]:
    """Cut wherever any column changes chunk: the first row, the rows, and an array of each.

    A column of one row among longer ones is left whole, to be broadcast.
    """
    queues = [[chunk for chunk in reversed(column) if len(chunk)] for column in columns]
    moving = [queue for queue in queues if sum(map(len, queue)) == rows]
    start = 0
    while start < rows:
        count = min(len(queue[-1]) for queue in moving)
        yield start, count, [queue[-1].slice(0, count) for queue in queues]
        for queue in moving:
            chunk = queue.pop()
            queue += [chunk.slice(count)] * (len(chunk) > count)
        start += count


def _items(array: Any) -> tuple[Any, int]:
    """A list array's items, and the offset of the first."""
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        return array.values.slice(array.offset * size, len(array) * size), 0
    first, last = array.offsets[0].as_py(), array.offsets[-1].as_py()
    return array.values.slice(first, last - first), first


def weight(array: Any, node: Node) -> int:
    """Roughly the bytes that `bind` would give."""
    if node.shape is Shape.TEXT and len(array):
        views = np.frombuffer(array.buffers()[1], np.uint32, 4 * len(array), 16 * array.offset)
        return 8 * len(array) + int(views[::4].sum())
    if node.shape is Shape.LIST:
        return 8 * len(array) + weight(_items(array)[0], node.children[0])
    fields = (weight(array.field(index), child) for index, child in enumerate(node.children))
    return node.width * len(array) + sum(fields)


def bind(bound: Bound, array: Any, node: Node, uses: Callable[[int], bool]) -> None:
    """Add the buffers of `array` whose slots the kernel `uses`."""
    slot, rows = node.slot, len(array)
    if rows == 0 or node.shape in (Shape.NULL, Shape.FOREIGN):
        return
    if node.shape is Shape.TEXT and uses(slot + Field.DATA):
        array = array.cast(pa.large_string())  # views point all over their parents' buffers
        bound.owners.append(array)
    buffers, offset = array.buffers(), array.offset

    def add(target: Field, buffer: Any, start: int, size: int, bias: int = 0) -> None:
        if uses(slot + target) and size:
            bound.spans.append(Span(slot + target, buffer.address + start, size, bias))

    def add_bits(target: Field, first: Field, buffer: Any) -> None:
        add(target, buffer, offset // 8, (offset % 8 + rows + 7) // 8)
        bound.numbers[slot + first] = offset % 8

    if array.null_count:
        add_bits(Field.VALID, Field.VALID_BIT, buffers[0])
    if node.shape is Shape.BITS:
        add_bits(Field.DATA, Field.EXTRA, buffers[1])
    elif node.shape is Shape.FIXED:
        add(Field.DATA, buffers[1], offset * node.width, rows * node.width)
    elif node.shape is Shape.STRUCT:
        for index, child in enumerate(node.children):
            bind(bound, array.field(index), child, uses)
    elif node.dtype != pl.Array:
        add(Field.DATA, buffers[1], 8 * offset, 8 * (rows + 1))
    if node.shape is Shape.LIST:
        items, bound.numbers[slot + Field.EXTRA] = _items(array)
        bind(bound, items, node.children[0], uses)
    elif node.shape is Shape.TEXT and uses(slot + Field.DATA):
        first, last = map(int, np.frombuffer(buffers[1], np.int64)[[offset, offset + rows]])
        add(Field.EXTRA, buffers[2], first, last - first, first)


def from_table(table: Sequence[int], node: Node, rows: int) -> Any:
    """The reverse of `bind` for fixed-width columns, over the native runner's table."""
    valid, valid_bit, data, extra, step = table[node.slot : node.slot + len(Field)]
    count = rows if step else 1

    def bits(address: int, first: int) -> Any:
        buffer = pa.foreign_buffer(address, (first + count + 7) // 8)
        return pa.Array.from_buffers(pa.bool_(), count, [None, buffer], offset=first)

    if node.shape is Shape.STRUCT:
        fields = [from_table(table, child, rows) for child in node.children]
        mask = pa.array(~np.asarray(bits(valid, valid_bit))) if valid else None
        return pa.StructArray.from_arrays(fields, [c.name for c in node.children], mask=mask)
    if node.shape is Shape.BITS:
        array = bits(data, extra)
    else:
        buffer = pa.foreign_buffer(data, count * node.width)
        array = pa.Array.from_buffers(arrow_type(node.dtype), count, [None, buffer])
    if not valid:
        return array
    import pyarrow.compute as pc

    return pc.if_else(bits(valid, valid_bit), array, pa.scalar(None, array.type))


@functools.lru_cache(maxsize=256)
def arrow_type(dtype: Any) -> Any:
    return pa.chunked_array(pl.Series(dtype=dtype)).type
