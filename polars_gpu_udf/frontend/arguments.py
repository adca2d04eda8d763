"""Reading one row of a column, as the value that `series.to_list()` would give."""

from __future__ import annotations

import zoneinfo

import polars as pl

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import NONE, Value, const
from polars_gpu_udf.frontend.library import (
    containers,
    integers,
    iteration,
    mappings,
    operators,
    strings,
    temporal,
)
from polars_gpu_udf.frontend.library.zones import DAY
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir import columns
from polars_gpu_udf.ir.abi import Outcome
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.ir.layout import Node, Shape, integer_range
from polars_gpu_udf.runtime import numbers
from polars_gpu_udf.runtime import primitives as p


def read_all(t: Translator, nodes: tuple[Node, ...], *, skip_nulls: bool) -> list[Value]:
    """The function's arguments for the current row."""
    rows = [columns.index_of(t, node, t.row) for node in nodes]
    for node, row in zip(nodes, rows, strict=True):
        readable = [field for field in node.children if field.shape is not Shape.FOREIGN]
        if any(n.has(Shape.FOREIGN) for n in (readable if node.shape is Shape.STRUCT else [node])):
            raise Unsupported(f"a column of dtype {node.dtype}")
        t.give_up_if(skip_nulls and t.not_(columns.is_valid(t, node, row)), Outcome.NULL)
    values = [
        _present(t, node, row, True, nested=False) if skip_nulls else read(t, node, row)
        for node, row in zip(nodes, rows, strict=True)
    ]
    return [
        Value(value.kind, value.parts, operators.LIST_ARGUMENT)
        if node.shape is Shape.LIST
        else value
        for node, value in zip(nodes, values, strict=True)
    ]


def read(t: Translator, node: Node, index: Atom, *, nested: bool = False) -> Value:
    """A value that may be None. It is loaded either way, which is harmless and needs no branch."""
    if node.shape is Shape.NULL:
        return NONE
    if node.shape is Shape.FOREIGN:
        return Value(kinds.Foreign(f"a {node.dtype} field"))
    valid = columns.is_valid(t, node, index)
    value = _present(t, node, index, valid, nested=nested)
    kind = t.hints.join(value.kind, NONE.kind)
    tag = t.select(valid, t.hints.tag(value.kind), t.hints.tag(NONE.kind))
    return Value(kind, (tag, *t.convert(value, kind)[1:]))


def _present(t: Translator, node: Node, index: Atom, valid: Atom, *, nested: bool) -> Value:
    if node.shape is Shape.STRUCT:
        fields = [read(t, child, index, nested=nested) for child in node.children]
        keys = [const(child.name) for child in node.children]
        if nested:
            return kinds.fixed(dict, fields, keys)
        return mappings.dict_display(t, keys, fields)
    if node.shape is Shape.BITS:
        return kinds.boolean(columns.load_scalar(t, node, index))
    if node.shape is Shape.FIXED:
        return _scalar(t, node.dtype, columns.load_scalar(t, node, index), valid)
    if node.shape is Shape.TEXT:
        return strings.make(t, *columns.load_text(t, node, index))
    run = Value(kinds.Run(node), columns.load_items(t, node, index))
    if nested or node not in t.hints.items:
        return run
    copy = containers.new(t, list, node)  # the function changes it
    iteration.iterate(t, run, lambda item: containers.push(t, copy, item))
    return copy


def _scalar(t: Translator, dtype: pl.DataType, atom: Atom, valid: Atom) -> Value:
    if dtype.is_float():
        return kinds.real(atom)
    if dtype.is_integer():
        return integers.make(atom, 0, *integer_range(dtype))
    atom = t.select(valid, atom, 0)
    if dtype == pl.Date:
        t.give_up_if(temporal.out_of_range(atom, 1))
        return Value(kinds.Date(), (atom,))
    unit = getattr(dtype, "time_unit", "ns")
    if unit == "ms":
        t.give_up_if(t.call(p.mul_overflows, atom, 1000))
        atom *= 1000
    elif unit == "ns":  # Polars cuts durations towards zero, and moments towards the past
        nudge = t.select(atom < 0, 999, 0) if dtype == pl.Duration else 0
        atom = t.call(numbers.floor_divide, atom + nudge, 1000)
    if isinstance(dtype, pl.Datetime):
        return temporal.from_utc(t, dtype.time_zone and _zone(dtype.time_zone), atom)
    t.give_up_if(dtype == pl.Time and (atom < 0) | (atom >= DAY))
    return Value(kinds.Time() if dtype == pl.Time else kinds.Duration(), (atom,))


def _zone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError):
        raise Unsupported(f"the time zone {name!r}") from None
