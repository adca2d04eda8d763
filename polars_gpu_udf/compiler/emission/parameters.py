"""Captured scalars that change between queries, and so are kept out of the kernel's code."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.compiler.ir.abi import Slot
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.hook import Hook
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.emission.translator import Translator

PARAMETER_BASE = 2**20  # parameters are numbered from here until the outputs have their slots

# The kind that holds a captured scalar, whatever it changes to
parameter: Hook[[Any], kinds.Kind] = Hook()


def _kind_of(scalar: Any) -> kinds.Kind | None:
    """One that holds the scalar whatever it changes to. A Boolean is not worth it."""
    if own := parameter.get(type(scalar)):
        return own(scalar)
    if type(scalar) is int:
        return kinds.Int() if kinds.MIN <= scalar <= kinds.MAX else None
    is_plain = type(scalar) in (str, date, datetime, time, timedelta)
    return kinds.scalar_kind(scalar) if is_plain else None


def run_of(t: Translator, index: int, data: bytes, *sizes: int) -> tuple[Operand, ...]:
    """The address of bytes whose number changes with that read, and the sizes that go with them."""
    cells, key = t.outputs.tables, (run_of, index)
    if key not in cells:
        cells[key] = t.constants.cell([t.constants.append_table(data), *sizes], is_root=True)
    return _load(t, cells[key], (int,) * (1 + len(sizes)))


def _load(t: Translator, cell: int, layout: kinds.Layout) -> tuple[Operand, ...]:
    start = t.slot(Slot.CONSTANTS) + cell
    words = ((t.call(p.load, start + 8 * place), type_) for place, type_ in enumerate(layout))
    return tuple(t.ne(word, 0) if type_ is bool else word for word, type_ in words)


def value_of(t: Translator, index: int) -> Value:
    """What a read found: as a constant, or if it changes, loaded from a cell."""
    scalar, cells = t.reads.objects[index], t.outputs.tables
    kind = _kind_of(scalar)
    if kind is None or not t.reads.changes(index):
        return kinds.const(scalar)
    if type(scalar) is str:
        data = scalar.encode()
        return Value(kind, run_of(t, index, data, len(data), len(scalar)))
    if index not in cells:
        cells[index] = t.constants.cell(kind.parts_of(scalar))
    return Value(kind, _load(t, cells[index], kind.layout))
