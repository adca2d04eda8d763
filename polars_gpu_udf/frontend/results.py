"""A function's result: its dtype, and writing it to the output columns.

A kernel converts only what certainly fits. It leaves the rest to the interpreter, where
`columns.values` has the last word and the error message.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.errors import ResultError
from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import NONE, Captured, Fixed, Heap, Kind, Run, Value
from polars_gpu_udf.frontend.library import (
    containers,
    floats,
    integers,
    iteration,
    logic,
    mappings,
    strings,
    temporal,
)
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir import columns, dtypes
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.ir.layout import Node, Shape, integer_range
from polars_gpu_udf.runtime import numbers
from polars_gpu_udf.runtime import primitives as p


def _resolved(t: Translator, value: Value) -> Value:
    """A captured container as something with items. A dict's keys become a struct's fields."""
    if isinstance(value.kind, Captured) and containers.builtin_class(value) in (dict, tuple):
        return containers.as_fixed(t, value)
    return containers.resolve(t, value) if containers.container_class(value.cls) else value


def infer(t: Translator, kind: Kind) -> Any:
    try:
        return _infer(t, kind)
    except ResultError as error:
        raise Unsupported(f"this mix of results ({error})") from None


def _infer(t: Translator, kind: Kind) -> Any:
    if isinstance(kind, kinds.Union):
        return dtypes.common(_infer(t, variant) for variant in kind.variants)
    if isinstance(kind, Run):
        return pl.List(_as_returned(kind.node.children[0].dtype))
    kind = kinds.runtime_kind(_resolved(t, Value(kind)).kind)
    cls = containers.container_class(kind.cls)
    if isinstance(kind, kinds.DateTime):
        return dtypes.of_datetime(kind.zone)
    if kind.cls in dtypes.SCALARS and kind.cls not in (bytes, dt.datetime):
        return dtypes.SCALARS[kind.cls]
    if isinstance(kind, Heap) and cls in (list, tuple):
        return pl.List(_infer(t, kind.item))
    if isinstance(kind, Heap) and cls is dict and (fields := t.hints.fields(kind.sites)):
        return pl.Struct({name: _infer(t, field) for name, field in fields.items()})
    if isinstance(kind, Fixed) and cls in (list, tuple, dict):
        items = [_infer(t, item) for item in kind.items]
        names = [key.value for key in kind.keys] if cls is dict else containers.names_of(kind)
        if cls is list:
            return pl.List(dtypes.common(items))
        if cls is tuple or (names and all(type(name) is str for name in names)):
            return dtypes.of_tuple(items, names or None)
    raise Unsupported(f"returning this {kinds.describe(Value(kind))}")


def _as_returned(dtype: Any) -> Any:
    """The dtype that a column's values have after a trip through Python."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_as_returned(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _as_returned(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    return dtypes.SCALARS.get(dtype.to_python(), dtype)


class Writer:
    """Turns values into words. With `exact`, no integer is rounded to fit a float column."""

    def __init__(self, t: Translator, *, exact: bool) -> None:
        self.t, self.exact = t, exact
        self.makes_nulls = False

    def words(self, value: Value, node: Node) -> tuple[Atom, ...]:
        kind = kinds.Words(columns.word_types(node))

        def encode(variant: Value) -> Value:
            if variant.is_(NONE):
                self.makes_nulls = True
                return Value(kind, tuple(type_() for type_ in kind.layout))
            return Value(kind, (True, *self._payload(variant, node)))

        with self.t.errors_give_up():
            return self.t.cases(encode, value).parts

    def _payload(self, value: Value, node: Node) -> Sequence[Atom]:
        t = self.t
        if isinstance(value.kind, kinds.Foreign) or not (
            value.cls in logic.SCALAR_CLASSES or containers.container_class(value.cls)
        ):
            raise Unsupported(f"returning {kinds.describe(value)}")
        if node.shape is Shape.FIXED:
            return [self._fixed(value, node.dtype)]
        if node.shape is Shape.BITS and value.cls is bool:
            return [logic.truth(t, value)]
        if node.shape is Shape.TEXT and value.cls is str:
            return columns.text_words(t, node, *strings.text(t, value).span, t.give_up_if)
        if node.shape is Shape.STRUCT:
            return self._struct(_resolved(t, value), node)
        if node.shape is Shape.LIST and containers.is_sequence(value):
            return self._list(value, node)
        t.give_up()

    def _fixed(self, value: Value, dtype: Any) -> Atom:
        t, cls = self.t, value.cls
        if dtype.is_integer() and cls in (int, bool):
            number = integers.of(t, value)
            number = integers.exact(t, number) if dtype == pl.UInt64 else number
            t.give_up_if(integers.outside(t, number, *integer_range(dtype)))
            return number.atom
        if dtype.is_float() and cls in (int, bool, float):
            if self.exact and cls is int:
                t.give_up_if(
                    integers.outside(t, integers.of(t, value), -numbers.EXACT, numbers.EXACT)
                )
            x = floats.of(t, value)
            if dtype == pl.Float32:
                t.give_up_if(floats.is_infinite(t, t.call(p.to_single, x)) & floats.is_finite(t, x))
            return x
        aware = temporal.zone_of(value) is not None
        if cls is not dtype.to_python() or aware != bool(getattr(dtype, "time_zone", None)):
            t.give_up()
        if not t.materialise(value).parts:
            raise Unsupported(f"returning {kinds.describe(value)} with this `tzinfo`")
        atom = temporal.utc_of(t, value) if cls is dt.datetime else t.materialise(value).atom
        unit = "ns" if cls is dt.time else getattr(dtype, "time_unit", "us")
        if unit == "ns":
            t.give_up_if(t.call(p.mul_overflows, atom, 1000))
            return atom * 1000
        if unit == "ms":
            whole = t.call(numbers.floor_divide, atom, 1000)
            t.give_up_if(t.ne(whole * 1000, atom))
            return whole
        return atom

    def _struct(self, value: Value, node: Node) -> Sequence[Atom]:
        t, names = self.t, [child.name for child in node.children]
        cls = containers.builtin_class(value)
        if cls is dict and isinstance(value.kind, Heap):
            keys_ = list(map(kinds.const, names))
            present = sum(t.widen(mappings.position(t, value, key) >= 0) for key in keys_)
            t.give_up_if(t.ne(present, containers.length(t, value)))
            value = kinds.fixed(dict, [mappings.get(t, value, key) for key in keys_], keys_)
        if cls not in (dict, tuple) or not isinstance(value.kind, Fixed):
            t.give_up()
        keys = containers.names_of(value.kind) or names
        if cls is dict:
            keys = [kinds.known(key) for key in mappings.fixed_keys(value)]
        if len(keys) != len(value.items) or not set(keys) <= set(names):
            t.give_up()
        fields = dict(zip(keys, value.items, strict=True))
        return [
            w for child in node.children for w in self.words(fields.get(child.name, NONE), child)
        ]

    def _list(self, value: Value, node: Node) -> Sequence[Atom]:
        t, item = self.t, node.children[0]
        count = containers.length(t, value)
        if isinstance(node.dtype, pl.Array):
            t.give_up_if(t.ne(count, node.dtype.size))
        writer = columns.ListWriter(t, node, count, t.give_up_if)
        iteration.iterate(t, value, lambda element: writer.append(self.words(element, item)))
        return writer.words
