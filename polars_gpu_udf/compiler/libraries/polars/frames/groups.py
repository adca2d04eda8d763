"""The two ends of a kernel for `map_groups`, as `ir.frames` describes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.hooks import Writer
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.ir import frames
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.ir.layout import Node, lay_out
from polars_gpu_udf.compiler.libraries.polars.frames.tables import Input, Made, Table
from polars_gpu_udf.compiler.protocols import results
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value, const, describe


def _present(argument: Value) -> Value:
    """No group's list is null."""
    if not (found := list(filter(core.is_vector, argument.variants))):
        raise Unsupported("a group whose columns are plain lists")
    return found[0]


@operation(frames.read, splits=False)
def _read(t: Translator, description: Value, /, *lists: Value) -> Value:
    t.rely_on(pl.DataFrame)
    if Input not in t.outputs.tables:  # nodes are told apart by identity, in every pass
        dtypes = [values.polars_dtype(t, core.dtype_of(_present(each))) for each in lists]
        t.outputs.tables[Input] = lay_out([("", pl.List(dtype)) for dtype in dtypes])
    row_numbers, *nodes = t.outputs.tables[Input]
    described = zip(frames.input_columns(kinds.known(description)), nodes, strict=True)
    held = {
        name: Input(name, node, row_numbers, is_sorted, unreadable)
        for (name, is_sorted, unreadable), node in described
    }
    positions = selection.positions(t, pl.Series, core.length(_present(lists[0])))
    return Table(t.row, positions, held).value()


class _Result:
    """The class of `_Shape`, for its hooks."""


@dataclass(frozen=True)
class _Shape(Kind):
    """A frame as a result. It holds a record of lists, for the field of that name."""

    name: str
    record: Kind
    cls = _Result

    @property
    def layout(self) -> kinds.Layout:
        return self.record.layout


@operation(frames.written)
def _written(t: Translator, result: Value, /) -> Value:
    if result.cls is not pl.DataFrame:
        t.give_up_if(result.is_(kinds.NONE))
        raise Unsupported(f"returning {describe(result)} in place of a DataFrame", Reason.RESULT)
    table, parts, described = Table.of(t, result), dict[str, Value](), []
    for name, held in table.columns.items():
        if isinstance(held, Made):
            # Frames whose dtypes differ must not share a field, which would have the wider one.
            parts[part := f"{len(parts)} {table.dtype(t, name)}"] = held.series
        elif (part := frames.ROWS) not in parts:
            parts[part] = table.of_input(t, replace(held, lists=held.row_numbers, unreadable=None))
        described.append(frames.OutputColumn(name, getattr(held, "name", None), part))
    record = kinds.unrolled(dict, parts.values(), map(const, parts))
    return Value(_Shape(frames.describe_outputs(described), record.kind), record.parts)


@hooks.dtype.register(_Result)
def _dtype(t: Translator, result: Value) -> Any:
    assert isinstance(result.kind, _Shape)
    return pl.Struct({result.kind.name: results.dtype_of(t, result.kind.record)})


@hooks.write.register(_Result)
def _write(t: Translator, result: Value, writer: Writer, node: Node) -> Sequence[Operand]:
    assert isinstance(result.kind, _Shape)
    return writer.fields([result.kind.name], [Value(result.kind.record, result.parts)], node)
