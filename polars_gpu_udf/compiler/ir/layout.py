"""How a dtype is laid out for a kernel: a tree of nodes, each with its slots in the table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.ir.abi import HEADER_SLOTS, NODE_SLOTS, Shape

__all__ = ["Node", "Shape", "end_of", "fits_arrow", "integer_range", "lay_out"]


# Physical types as NumPy spells them: signed, unsigned or float, and the bytes
_CODES: dict[Any, str] = {
    **{pl.Int8: "i1", pl.Int16: "i2", pl.Int32: "i4", pl.Int64: "i8"},
    **{pl.UInt8: "u1", pl.UInt16: "u2", pl.UInt32: "u4", pl.UInt64: "u8"},
    **{pl.Float32: "f4", pl.Float64: "f8", pl.Decimal: "i16"},
    **{pl.Date: "i4", pl.Datetime: "i8", pl.Duration: "i8", pl.Time: "i8"},
}
_SHAPES: dict[Any, Shape] = {
    **dict.fromkeys(_CODES, Shape.FIXED),
    **dict.fromkeys((pl.String, pl.Binary, pl.Categorical, pl.Enum), Shape.TEXT),
    **dict.fromkeys((pl.List, pl.Array), Shape.LIST),
    pl.Boolean: Shape.BITS,
    pl.Struct: Shape.STRUCT,
    pl.Null: Shape.NULL,
}


@dataclass(frozen=True, eq=False)
class Node:
    """A column, a struct's field or a list's items."""

    dtype: Any
    shape: Shape
    slot: int  # the first of its `abi.Field` slots
    name: str = ""
    children: tuple[Node, ...] = ()

    @property
    def code(self) -> str:
        return _CODES[self.dtype.base_type()]

    @property
    def width(self) -> int:
        """The bytes of one fixed-width value."""
        return int(self.code[1:]) if self.shape is Shape.FIXED else 0

    @property
    def record_words(self) -> int:
        """Its size as a list's item. `columns` describes the records."""
        if self.shape is Shape.STRUCT:
            return 1 + sum(child.record_words for child in self.children)
        sizes = {Shape.TEXT: 2, Shape.LIST: 1, Shape.NULL: 0}
        return sizes.get(self.shape, 3 if self.width == 16 else 2)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def has(self, *shapes: Shape) -> bool:
        return any(node.shape in shapes for node in self.walk())


def end_of(nodes: Sequence[Node], start: int = HEADER_SLOTS) -> int:
    """The first slot after these nodes."""
    return start + NODE_SLOTS * sum(1 for node in nodes for _ in node.walk())


def fits_arrow(dtype: Any) -> bool:
    """Whether Arrow's C interface can describe it. There, a field's name ends at its first NUL."""
    if isinstance(dtype, pl.Struct):
        return all("\0" not in field.name and fits_arrow(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return fits_arrow(dtype.inner)
    if isinstance(dtype, pl.Map):
        return fits_arrow(dtype.key) and fits_arrow(dtype.value)
    return not isinstance(dtype, pl.BaseExtension) or fits_arrow(dtype.ext_storage())


def lay_out(dtypes: Sequence[tuple[str, Any]], slot: int = HEADER_SLOTS) -> tuple[Node, ...]:
    """Nodes for named dtypes, with slots in depth-first order from `slot`."""
    nodes = []
    for name, dtype in dtypes:
        shape = _SHAPES.get(dtype.base_type(), Shape.FOREIGN)
        if not fits_arrow(dtype):
            shape = Shape.FOREIGN
        inner = [("", dtype.inner)] if shape is Shape.LIST else []
        if shape is Shape.STRUCT:
            inner = [(field.name, field.dtype) for field in dtype.fields]
        nodes.append(Node(dtype, shape, slot, name, lay_out(inner, slot + NODE_SLOTS)))
        slot = end_of(nodes[-1:], slot)
    return tuple(nodes)


def integer_range(dtype: Any) -> tuple[int, int]:
    bits = int(dtype.base_type().__name__.rpartition("Int")[2])
    if dtype.is_unsigned_integer():
        return 0, 2**bits - 1
    return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
