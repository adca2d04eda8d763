"""Reading one row of a column, as the value that `series.to_list()` would give."""

from __future__ import annotations

import zoneinfo

import polars as pl

from polars_gpu_udf.abi import Field, Outcome
from polars_gpu_udf.columns.layout import Node, Shape, integer_range
from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.ir import Atom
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
from polars_gpu_udf.frontend.signals import Unsupported
from polars_gpu_udf.runtime import memory, numbers
from polars_gpu_udf.runtime import primitives as p

_LOADS = {
    **{"i1": p.load_i8, "i2": p.load_i16, "i4": p.load_i32, "i8": p.load},
    **{"u1": p.load_u8, "u2": p.load_u16, "u4": p.load_u32, "u8": p.load},
    **{"f4": p.load_f32, "f8": p.load_f64},
}


def read_all(t: Translator, nodes: tuple[Node, ...], *, skip_nulls: bool) -> list[Value]:
    """The function's arguments for the current row."""
    rows = [t.row * t.slot(node.slot + Field.STEP) for node in nodes]
    for node, row in zip(nodes, rows, strict=True):
        readable = [field for field in node.children if field.shape is not Shape.FOREIGN]
        if any(n.has(Shape.FOREIGN) for n in (readable if node.shape is Shape.STRUCT else [node])):
            raise Unsupported(f"a column of dtype {node.dtype}")
        t.give_up_if(skip_nulls and t.not_(_is_valid(t, node, row)), Outcome.NULL)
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


def _is_valid(t: Translator, node: Node, index: Atom) -> Atom:
    if node.shape is Shape.NULL:
        return False
    bitmap, first = t.slot(node.slot + Field.VALID), t.slot(node.slot + Field.VALID_BIT)
    return t.call(memory.is_set, bitmap, first + index)


def read(t: Translator, node: Node, index: Atom, *, nested: bool = False) -> Value:
    """A value that may be None. It is loaded either way, which is harmless and needs no branch."""
    if node.shape is Shape.NULL:
        return NONE
    if node.shape is Shape.FOREIGN:
        return Value(kinds.Foreign(f"a {node.dtype} field"))
    valid = _is_valid(t, node, index)
    value = _present(t, node, index, valid, nested=nested)
    kind = t.hints.join(value.kind, NONE.kind)
    tag = t.select(valid, t.hints.tag(value.kind), t.hints.tag(NONE.kind))
    return Value(kind, (tag, *t.convert(value, kind)[1:]))


def _present(t: Translator, node: Node, index: Atom, valid: Atom, *, nested: bool) -> Value:
    data, extra = t.slot(node.slot + Field.DATA), t.slot(node.slot + Field.EXTRA)
    if node.shape is Shape.STRUCT:
        fields = [read(t, child, index, nested=nested) for child in node.children]
        keys = [const(child.name) for child in node.children]
        if nested:
            return kinds.fixed(dict, fields, keys)
        return mappings.dict_display(t, keys, fields)
    if node.shape is Shape.BITS:
        return kinds.boolean(t.call(memory.is_set, data, extra + index))
    if node.shape is Shape.FIXED:
        return _scalar(t, node.dtype, t.call(_LOADS[node.code], data + index * node.width), valid)
    if isinstance(node.dtype, pl.Array):
        start, count = index * node.dtype.size, node.dtype.size
    else:
        start = t.call(p.load, data + index * 8)
        count = t.call(p.load, data + index * 8 + 8) - start
        if node.shape is Shape.TEXT:
            return strings.make(t, extra + start, count)
        start -= extra
    run = Value(kinds.Run(node), (start, count))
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
