"""A Series as a function's result. Items from a column are copied, and so keep nanoseconds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.protocols import arguments
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value

hooks.dtype.register(pl.Series)(
    lambda t, s: pl.List(values.polars_dtype(t, core.dtype_of(series_of(t, s))))
)


def _is_in_nanoseconds(dtype: Any) -> bool:
    """Python's values end at microseconds."""
    return bool(dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns")


def _has_nanoseconds(root: Node) -> bool:
    return any(_is_in_nanoseconds(node.dtype) for node in root.walk())


def _copied(
    t: Translator, writer: Writer, source: Node, index: Operand, target: Node
) -> list[Operand]:
    """The words of a value that is in a column."""
    if not _has_nanoseconds(source):
        return list(writer.words(arguments.read(t, source, index, nested=True), target))
    valid = columns.is_valid(t, source, index)
    if source.shape is Shape.LIST:
        bounds = columns.load_items(t, source, index)
        s = values.of_column(t, pl.Series, source.children[0], *bounds)
        return list(writer.words(values.optional(t, valid, lambda: s), target))
    t.give_up_if(source.dtype != target.dtype)  # the interpreter lets Polars cast it
    if source.shape is Shape.FIXED:
        return [valid, columns.load_scalar(t, source, index)]
    pairs = zip(source.children, target.children, strict=True)
    return [valid, *(word for a, b in pairs for word in _copied(t, writer, a, index, b))]


@hooks.write.register(pl.Series)
def _write(t: Translator, s: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    s = series_of(t, s)
    own, source = core.dtype_of(s), getattr(core.dtype_of(s), "holder", None)
    t.give_up_if(node.shape is not Shape.LIST)
    t.give_up_if(isinstance(node.dtype, pl.Array) and t.ne(core.length(s), node.dtype.size))
    items, (target,) = columns.ListWriter(t, node, core.length(s), t.give_up_if), node.children
    kind, dtype = kinds.Words(columns.word_types(target)), values.polars_dtype(t, own)

    def words(item: Item) -> Sequence[Operand]:
        if elements.physical(own).kind != "O" and dtype == target.dtype:
            return item.valid, item.operand
        t.give_up_if(_is_in_nanoseconds(dtype))  # the interpreter lets Polars cast it
        if not isinstance(source, Node) or not _has_nanoseconds(source):
            return writer.words(values.python(t, item, own), target)
        return t.choose(
            item.valid,
            lambda: Value(kind, tuple(_copied(t, writer, source, item.operand, target))),
            lambda: Value(kind, writer.words(NONE, target)),
        ).parts

    values.iterate(
        t, s, lambda item: Value(kind, tuple(words(item))), lambda x: items.append(x.parts)
    )
    return items.words
