"""Reading one row of a column, as the value that `series.to_list()` would give."""

from __future__ import annotations

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value


def read_all(t: Translator, nodes: tuple[Node, ...], *, skip_nulls: bool) -> list[Value]:
    """The function's arguments for the current row."""
    rows = [columns.index_of(t, node, t.row) for node in nodes]
    for node, row in zip(nodes, rows, strict=True):
        if not _is_readable(node):
            raise Unsupported(f"a column of dtype {node.dtype}", Reason.COLUMN_DTYPE)
        t.give_up_if(skip_nulls and t.not_(columns.is_valid(t, node, row)), Outcome.NULL)
    size = t.size
    values = [_argument(t, node, row, skip_nulls) for node, row in zip(nodes, rows, strict=True)]
    t.size = size  # the fields of a wide struct are no code unless they are used
    return values


def _argument(t: Translator, node: Node, row: Operand, is_present: bool) -> Value:
    cls = pl.Series if t.options.series and node.shape is Shape.LIST else None
    if is_present:
        return _present(t, ColumnPosition(node, row, True, False), cls)
    return read(t, node, row, cls=cls)


def _is_readable(node: Node) -> bool:
    """A struct is, whatever its fields are, for as long as the function leaves them alone."""
    return node.shape is Shape.STRUCT or not node.has(Shape.FOREIGN)


def read(
    t: Translator, node: Node, index: Operand, *, nested: bool = False, cls: type | None = None
) -> Value:
    """A value that may be None, and is otherwise of `cls` or of its dtype's Python class."""
    if node.shape is Shape.NULL:
        return NONE
    if not _is_readable(node):
        return Value(kinds.Foreign(f"a {node.dtype} field", Reason.COLUMN_DTYPE))
    valid = columns.is_valid(t, node, index)
    return or_none(t, valid, _present(t, ColumnPosition(node, index, valid, nested), cls))


def or_none(t: Translator, valid: Operand, value: Value) -> Value:
    """The value if it is valid, and else None, without a branch."""
    kind = t.inference.join(value.kind, NONE.kind)
    tag = t.select(valid, t.inference.tag(value.kind), t.inference.tag(NONE.kind))
    return Value(kind, (tag, *t.convert(value, kind)[1:]))


def _present(t: Translator, position: ColumnPosition, cls: type | None) -> Value:
    reader = hooks.read.get(cls or position.node.dtype.to_python())
    if reader is None:
        raise Unsupported(f"a column of dtype {position.node.dtype}", Reason.COLUMN_DTYPE)
    return reader(t, position)
