"""Captured scalars that change between queries, and so are kept out of the kernel's code."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import Value
from polars_gpu_udf.ir.abi import Slot
from polars_gpu_udf.runtime import primitives as p

if TYPE_CHECKING:
    from polars_gpu_udf.frontend.rows import Translator


def _kind_of(scalar: Any) -> kinds.Kind | None:
    """One that holds the scalar whatever it changes to. A Boolean is not worth it."""
    if type(scalar) is int:
        return kinds.Int() if kinds.MIN <= scalar <= kinds.MAX else None
    return (
        kinds.scalar_kind(scalar)
        if type(scalar) in (str, date, datetime, time, timedelta)
        else None
    )


def value_of(t: Translator, index: int) -> Value:
    """What a read found: as a constant, or if it changes, loaded from a cell."""
    scalar, cells = t.reads.objects[index], t.findings.tables
    kind = _kind_of(scalar)
    if kind is None or not t.reads.changes(index):
        return kinds.const(scalar)
    if index not in cells and type(scalar) is str:
        data = scalar.encode()
        words = t.constants.append_table(data), len(data), len(scalar)
        cells[index] = t.constants.cell(words, is_root=True)
    elif index not in cells:
        cells[index] = t.constants.cell(kind.parts_of(scalar))
    cell, parts = t.slot(Slot.CONSTANTS) + cells[index], []
    for position, type_ in enumerate(kind.layout):
        word = t.call(p.load, cell + 8 * position)
        parts.append(t.ne(word, 0) if type_ is bool else word)
    return Value(kind, tuple(parts))
