"""The kind of a DataFrame, and `Table`, the same taken apart.

A column of the input is never copied. The frame keeps the positions of its rows in the input, so
sorting or filtering it takes the same time however many such columns it has.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.ir.layout import Node
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.vectors import core, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import Item
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Kind, Value

F = TypeVar("F", bound=Callable[..., Value])


@dataclass(frozen=True)
class Input:
    """A column of the input. `lists` has its items for each group."""

    name: str
    lists: Node
    row_numbers: Node  # the same for the rows' numbers
    is_sorted: bool = False
    unreadable: str | None = None  # its dtype, if it can only be passed on


class Made(NamedTuple):
    """A column that the function has made."""

    series: Value
    is_constant: bool = False  # Polars holds it as one value, and computes with it as with that


@dataclass(frozen=True)
class Frame(Kind):
    """The kernel's row, and then the parts of `vectors`: the positions, and the made columns."""

    names: tuple[str, ...]
    sources: tuple[Input | bool, ...]  # for a column that was made, whether it is constant
    vectors: tuple[core.Vector, ...]
    cls = pl.DataFrame

    @property
    def layout(self) -> kinds.Layout:
        return (int, *(type_ for vector in self.vectors for type_ in vector.layout))

    @property
    def family(self) -> Hashable:
        return Frame, self.names, self.sources, tuple(vector.dtype for vector in self.vectors)

    def join(self, other: Frame) -> Kind:
        joined: Any = tuple(map(core.Vector.join, self.vectors, other.vectors))
        return replace(self, vectors=joined)


@dataclass(frozen=True)
class Table:
    row: Operand
    positions: Value  # within the group
    columns: Mapping[str, Input | Made]

    @classmethod
    def of(cls, t: Translator, frame: Value) -> Table:
        kind = frame.kind
        if not isinstance(kind, Frame):
            if frame.cls is pl.DataFrame:
                raise Unsupported("a captured DataFrame", advice="capture a dict or lists instead")
            values.refuse(t, frame, "a DataFrame")
        positions, *made = Value(kinds.Unrolled(tuple, kind.vectors), frame.parts[1:]).items
        held = {
            name: source if isinstance(source, Input) else Made(made.pop(0), source)
            for name, source in zip(kind.names, kind.sources, strict=True)
        }
        return cls(frame.operand, positions, held)

    @classmethod
    def of_series(cls, t: Translator, named: Mapping[str, Value]) -> Table:
        """They must all have one length."""
        if not named:
            raise Unsupported("a DataFrame without columns")
        first, *others = map(core.length, named.values())
        for other in others:
            t.give_up_if(t.ne(other, first))
        positions = selection.positions(t, pl.Series, first)
        return cls(0, positions, {name: Made(series) for name, series in named.items()})

    def value(self) -> Value:
        if not self.columns:
            raise Unsupported("a DataFrame without columns")
        held, vectors = self.columns.values(), self.vectors
        kind = Frame(
            tuple(self.columns),
            tuple(each if isinstance(each, Input) else each.is_constant for each in held),
            tuple(map(core.kind_of, vectors)),
        )
        return Value(kind, (self.row, *(part for vector in vectors for part in vector.parts)))

    @property
    def vectors(self) -> list[Value]:
        made = (each.series for each in self.columns.values() if isinstance(each, Made))
        return [self.positions, *(core.noting(series, name=None) for series in made)]

    @property
    def height(self) -> Word:
        return core.length(self.positions)

    def having(self, held: Mapping[str, Input | Made]) -> Table:
        return replace(self, columns=held)

    def held(self, t: Translator, name: str) -> Input | Made:
        if name not in self.columns:
            t.throw(pl.exceptions.ColumnNotFoundError)
        return self.columns[name]

    def dtype(self, t: Translator, name: str) -> Any:
        """None for a column that cannot be read."""
        held = self.held(t, name)
        if isinstance(held, Made):
            return values.polars_dtype(t, core.dtype_of(held.series))
        return None if held.unreadable else held.lists.children[0].dtype

    def series(self, t: Translator, name: str) -> Value:
        held = self.held(t, name)
        series = held.series if isinstance(held, Made) else self.of_input(t, held)
        return core.noting(series, name=name)

    def of_input(self, t: Translator, source: Input) -> Value:
        if source.unreadable:
            raise Unsupported(f"reading the column {source.name!r} of dtype {source.unreadable}")
        (first, count), (_, rows) = (
            columns.load_items(t, node, columns.index_of(t, node, self.row))
            for node in (source.lists, source.row_numbers)
        )
        # Only the columns that a kernel reads are gathered, and that may have been another kernel.
        t.give_up_if(t.ne(count, rows), protects=[first])
        (node,) = source.lists.children

        def item(t: Translator, index: Operand, positions: Value, first: Operand) -> Item:
            position = core.item_at(t, positions, index).operand
            return values.in_column(t, pl.Series, node, first + position)

        shape = pl.Series, values.dtype_in(node), self.height
        series = core.free(core.indexed(t, *shape, item, self.positions, first))
        return core.noting(series, maybe_sorted=source.is_sorted)

    def mapped(self, pick: Callable[[Value], Value]) -> Table:
        """With the same rows picked from each column."""
        held = {
            name: each._replace(series=pick(each.series)) if isinstance(each, Made) else each
            for name, each in self.columns.items()
        }
        return Table(self.row, pick(self.positions), held)

    def view(self, start: Operand, count: Operand, step: Operand = 1) -> Table:
        return self.mapped(lambda vector: core.view(vector, start, count, step))

    def taken(self, t: Translator, chosen: Value) -> Table:
        """The rows at positions that are in range."""
        chosen = chosen if core.kind_of(chosen).rule is None else core.stored(t, chosen)
        table = self.mapped(lambda vector: selection.taken(t, vector, chosen))
        return replace(table, positions=core.stored(t, table.positions))

    def filtered(self, t: Translator, mask: Value) -> Table:
        everywhere = selection.positions(t, pl.Series, self.height)
        return self.taken(t, selection.filtered(t, everywhere, mask))


def method(*names: str, splits: bool = True) -> Callable[[F], F]:
    """Register a method of frames, which takes a `Table` for its receiver."""

    def register(implementation: F) -> F:
        @functools.wraps(implementation)
        def call(t: Translator, frame: Value, /, *args: Value, **named: Value) -> Value:
            return implementation(t, Table.of(t, frame), *args, **named)

        chosen = names or [implementation.__name__.rstrip("_")]
        registration.method(pl.DataFrame, *chosen, folds=False, splits=splits)(call)
        return implementation

    return register
