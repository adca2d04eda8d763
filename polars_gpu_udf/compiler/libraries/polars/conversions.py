"""Python's values as the items of a Series, and a Series in another dtype."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.ir.code import Operand, Word
from polars_gpu_udf.compiler.ir.layout import lay_out
from polars_gpu_udf.compiler.protocols import dispatch, results
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.times import rules, temporal
from polars_gpu_udf.compiler.types.vectors import core, elements, values
from polars_gpu_udf.compiler.types.vectors.elements import Dtype, Item, Objects, Temporal
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Static, Value, describe

TEXT, NULLS = Objects(strings.Str()), Objects(NONE.kind)
UNKNOWN_NAME = "\0"  # for Polars' samples, where a Series' name is not known
_SAMPLES = {
    str: "",
    dt.date: dt.date(2000, 1, 1),
    dt.time: dt.time(),
    dt.timedelta: dt.timedelta(0),
}


def storage(dtype: Any) -> Dtype:
    """How a kernel holds the items of a Series that it makes."""
    if dtype.is_temporal():
        return Objects(Temporal(dtype))
    found = {**values.FROM_POLARS, pl.String: TEXT, pl.Null: NULLS}.get(dtype.base_type())
    if found is None:
        raise Unsupported(f"making a Series of dtype {dtype}")
    return found


def sample_of(kind: Kind) -> Any:
    """A scalar of this kind, from which Polars can tell a dtype."""
    if isinstance(kind, Static) and kinds.is_scalar(kind.value):
        return kind.value
    if isinstance(kind, kinds.Number):
        return kind.actual(1)
    if isinstance(kind, temporal.DateTime) and not isinstance(kind.zone, rules.Rules):
        return dt.datetime(2000, 1, 1, tzinfo=kind.zone)
    if kind.actual not in _SAMPLES or isinstance(kind, kinds.Captured):
        raise Unsupported(f"{describe(Value(kind))} as a value for Polars")
    return _SAMPLES[kind.actual]


def _operand(t: Translator, value: Value, dtype: Dtype) -> Operand:
    """Polars converts between more classes, in ways that vary. Those rows are given up."""
    if dtype.kind != "O":
        only = {"b": (bool,), "f": (int, float)}.get(dtype.kind, (int,))
        t.give_up_if(value.cls not in only)
        return elements.of_number(t, value, dtype)
    if isinstance(dtype.holder, Temporal):
        t.give_up_if(value.actual not in temporal.CLASSES)
        (node,) = lay_out([("", dtype.holder.dtype)])
        payload = dispatch.ask(t, value, hooks.write, results.ResultWriter(t, exact=True), node)
        assert payload is not None
        return payload[0]
    t.give_up_if(value.actual is not dtype.holder.cls or isinstance(value.kind, kinds.Captured))
    address = t.allocate(8 * len(dtype.holder.layout), aligned=True)
    containers.store(t, address, t.convert(value, dtype.holder), dtype.holder.layout)
    return address


def item_of(t: Translator, value: Value, dtype: Dtype) -> Item:
    """Of a value that may be None."""

    def convert(variant: Value) -> Value:
        is_null = variant.is_(NONE)
        operand = elements.zero(dtype) if is_null else _operand(t, variant, dtype)
        return Value(kinds.Words((type(elements.zero(dtype)), bool)), (operand, not is_null))

    return Item(*t.cases(convert, value).parts)


def repeated(t: Translator, value: Value, count: Operand, dtype: Any) -> Value:
    own = storage(dtype)
    if value.cls is bool and own.kind in "iuf":
        value = dispatch.invoke(t, int, value)
    return core.repeated(t, pl.Series, own, count, item_of(t, value, own))


def each_item(t: Translator, s: Value, dtype: Dtype, function: Any, *args: Value) -> Value:
    """The Series of `function(item, *args)`, which is Python. Nulls stay."""
    result, index = core.allocate(t, pl.Series, dtype, core.length(s)), t.variable(0)

    def apply(value: Value) -> Value:
        return value if value.is_(NONE) else dispatch.invoke(t, function, value, *args)

    def compute(x: Item) -> Value:
        return values.optional(
            t, x.valid, lambda: t.cases(apply, values.python(t, Item(x.operand), core.dtype_of(s)))
        )

    def put(value: Value) -> None:
        core.put(t, result, index, item_of(t, value, dtype))
        t.assign(index, index + 1)

    with t.errors_give_up():
        values.iterate(t, s, compute, put)
    return core.noting(result, name=core.kind_of(s).name)


def as_text(t: Translator, s: Value) -> Value:
    """Strings or categories, wherever they lie, as the kernel's own strings."""
    return s if core.dtype_of(s) == TEXT else each_item(t, s, TEXT, str)


def widened(t: Translator, s: Value, dtype: Any) -> Value:
    """In the dtype that Polars has chosen for this Series and others."""
    if (now := values.polars_dtype(t, core.dtype_of(s))) == dtype:
        return s
    if now == pl.Null:
        return repeated(t, NONE, core.length(s), dtype)
    if "O" in (core.dtype_of(s).kind, (own := storage(dtype)).kind):
        raise Unsupported(f"converting a Series of {now} to {dtype}")
    if own.kind in "iu":
        values.require_within(t, s, own)
    return core.converted(t, s, own)


def alike(t: Translator, each: Sequence[Value]) -> list[Value]:
    """Series of one dtype in Polars, with their items held in one way."""
    dtypes = [core.dtype_of(s) for s in each]
    if all(type(dtype) is type(dtypes[0]) and dtype == dtypes[0] for dtype in dtypes):
        return list(each)
    theirs = {repr(values.polars_dtype(t, dtype)) for dtype in dtypes}
    t.give_up_if(len(theirs) > 1)
    if theirs != {repr(pl.String())}:
        raise Unsupported(f"mixing the items of two Series of {theirs.pop()}")
    return [as_text(t, s) for s in each]


def joined(t: Translator, parts: Sequence[Value]) -> Value:
    """One after another. Polars keeps them as chunks."""
    parts = alike(t, parts)
    start: Word = 0
    result = core.allocate(t, pl.Series, core.dtype_of(parts[0]), sum(map(core.length, parts)))
    for part in parts:
        core.fill(t, core.view(result, start, core.length(part)), part)
        start = start + core.length(part)
    return in_chunks(result)


def in_chunks(s: Value) -> Value:
    return core.noting(s, adding=core.Adding.UNKNOWN, maybe_sorted=True)
