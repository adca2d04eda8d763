"""A Series as a sequence: its column, its items, and selections of them."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.hooks import ColumnPosition
from polars_gpu_udf.compiler.interface.registration import attribute, special_method
from polars_gpu_udf.compiler.interface.registration import method as plain_method
from polars_gpu_udf.compiler.ir import columns
from polars_gpu_udf.compiler.ir.layout import Node, Shape
from polars_gpu_udf.compiler.libraries.polars.operands import (
    UNKNOWN_NAME,
    is_name,
    is_vector,
    method,
    name_in,
    named_like,
    series_of,
)
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import indices
from polars_gpu_udf.compiler.types.vectors import core, elements, selection, values
from polars_gpu_udf.compiler.types.vectors.elements import BOOL, INT64, UINT32, Item, Objects
from polars_gpu_udf.compiler.types.vectors.values import option, whole
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, NONE, Captured, Value, const, describe
from polars_gpu_udf.compiler.values.objects import Body

_ZERO, _TEN = const(0), const(10)


@hooks.read.register(pl.Series)
def _read(t: Translator, position: ColumnPosition) -> Value:
    t.rely_on(pl.Series)
    bounds = columns.load_items(t, position.node, position.row)
    return values.of_column(t, pl.Series, position.node.children[0], *bounds)


hooks.is_sequence.register(pl.Series)(lambda t, s: True)
special_method(pl.Series, "__bool__")(lambda t, s: t.throw(TypeError))
special_method(pl.Series, "__len__")(lambda t, s: kinds.size(core.length(series_of(t, s))))
attribute(pl.Series, "shape", lambda t, s: kinds.pack(kinds.size(logic.length(t, s))))
method("len")(lambda t, s: kinds.size(core.length(s)))
method("is_empty")(lambda t, s: kinds.boolean(t.eq(core.length(s), 0)))
method("clone")(lambda t, s: s)
method("reverse")(lambda t, s: core.backwards(s))


@plain_method(pl.Series, "alias", "rename", folds=False)
def alias(t: Translator, s: Value, name: Value) -> Value:
    if not is_name(name):
        dispatch.wrong_type(t, name, "a string")
    return core.noting(series_of(t, s), name=name_in(name))


def _name(t: Translator, s: Value) -> Value:
    name = core.kind_of(series_of(t, s)).name
    return UNKNOWN_NAME if name is None else const(name)


attribute(pl.Series, "name", _name)


def _require_readable(s: Value) -> None:
    if getattr(core.dtype_of(s), "declared", None) is not None:
        raise Unsupported("reading a Series of lists or dicts that the function has made")


def _value(t: Translator, s: Value, item: Item) -> Value:
    """An item, which is a Series in turn if it is a list."""
    _require_readable(s)
    dtype = core.dtype_of(s)
    node = dtype.holder if isinstance(dtype, Objects) else None
    if isinstance(node, Node) and node.shape is Shape.LIST:
        place = ColumnPosition(node, item.operand, True, True)
        return values.optional(t, item.valid, lambda: _read(t, place))
    return values.python(t, item, dtype)


@plain_method(pl.Series, "to_list", folds=False)
def to_list(t: Translator, s: Value) -> Value:
    if isinstance(s.kind, Captured):
        return dispatch.invoke(t, list, t.capture(pl.Series.to_list, s.kind))
    _require_readable(s)
    return values.to_list(t, s)


@special_method(pl.Series, "__iter__")
def _iterate(t: Translator, s: Value, body: Body) -> None:
    s = series_of(t, s)
    values.iterate(t, s, lambda item: _value(t, s, item), body)


def _has(s: Any, wanted: Any, cls: Any) -> Any:
    """Polars refuses most other classes. It takes NaN for equal to itself."""
    if not kernel.is_exactly(wanted, cls) or (cls is datetime and wanted.tzinfo is not None):
        kernel.give_up()
    if cls is int and not -(2**63) <= wanted < 2**64:
        kernel.give_up()
    for item in s:  # noqa: SIM110
        if item == wanted or (cls is float and wanted != wanted and item != item):
            return True
    return False


@special_method(pl.Series, "__contains__")
def _contains(t: Translator, s: Value, wanted: Value) -> Value:
    def has(wanted: Value) -> Value:
        if wanted.is_(NONE):
            return dispatch.method(t, s, "has_nulls")
        is_plain = dtype.to_python() in (bool, int, float, str) or values.is_as_in_python(dtype)
        if not is_plain:
            raise Unsupported(f"`in` on a Series of {dtype}")
        return dispatch.invoke(t, _has, s, wanted, const(dtype.to_python()))

    dtype = values.polars_dtype(t, core.dtype_of(series_of(t, s)))
    return t.cases(has, wanted)


# Items by position


def _at(t: Translator, s: Value, index: Value) -> Value:
    position = indices.checked_index(t, index, core.length(s))
    return _value(t, s, core.item_at(t, s, position))


def _subscript(t: Translator, s: Value, key: Value) -> Value:
    if key.actual in (int, bool):
        return _at(t, s, key)
    if key.cls is list or is_vector(key):
        return named_like(gather(t, s, key), s)
    t.throw_if(key.is_(NONE), TypeError)
    raise Unsupported(f"indexing a Series with {describe(key)}")


_get_item = indices.subscript(_subscript, selection.sliced)
special_method(pl.Series, "__getitem__")(lambda t, s, key: _get_item(t, series_of(t, s), key))


@method()
def item(t: Translator, s: Value, index: Value = NONE) -> Value:
    if index.is_(NONE):
        t.throw_if(t.ne(core.length(s), 1), ValueError)
    return _at(t, s, _ZERO if index.is_(NONE) else kinds.integer(whole(t, index)))


def _first(t: Translator, s: Value, *, ignore_nulls: Value = FALSE) -> Value:
    s = drop_nulls(t, s) if option(ignore_nulls, "ignore_nulls") else s
    return values.optional(t, core.length(s) > 0, lambda: _value(t, s, core.item_at(t, s, 0)))


method("first")(_first)
method("last")(
    lambda t, s, *, ignore_nulls=FALSE: _first(t, core.backwards(s), ignore_nulls=ignore_nulls)
)


@method("head", "limit")
def head(t: Translator, s: Value, n: Value = _TEN) -> Value:
    whole(t, n)
    return selection.sliced(t, s, NONE, n, NONE)


@method()
def tail(t: Translator, s: Value, n: Value = _TEN) -> Value:
    count = core.length(head(t, s, n))
    return core.view(s, core.length(s) - count, count)


@method("slice")
def slice_(t: Translator, s: Value, offset: Value, length: Value = NONE) -> Value:
    total, start = core.length(s), whole(t, offset)
    start += t.select(start < 0, total, 0)
    count = total if length.is_(NONE) else whole(t, length)
    t.give_up_if((count < 0) | (length.is_(NONE) and start < 0))
    first, last = (
        t.select(x < 0, 0, t.select(x > total, total, x)) for x in (start, start + count)
    )
    return core.view(s, first, last - first)


@method()
def gather_every(t: Translator, s: Value, n: Value, offset: Value = _ZERO) -> Value:
    t.give_up_if((whole(t, n) < 1) | (whole(t, offset) < 0))
    return selection.sliced(t, s, offset, NONE, n)


@method()
def gather(t: Translator, s: Value, indices: Value) -> Value:
    if indices.cls is list:
        chosen = values.of_iterable(t, pl.Series, INT64, indices, only=(int,))
    else:
        chosen = series_of(t, indices)
    taken = selection.taken(t, s, selection.checked_positions(t, chosen, core.length(s)))
    return core.noting(taken, maybe_sorted=True)  # as any Series of one item is


# Masks


def _mask(t: Translator, value: Value) -> Value:
    mask = series_of(t, value)
    if core.dtype_of(mask) != BOOL:
        raise Unsupported("a mask that is not Boolean")
    return mask


def _validity(t: Translator, s: Value, *, wanted: bool = True) -> Value:
    return core.combined(t, BOOL, lambda t, x: Item(x.valid if wanted else t.not_(x.valid)), s)


method("is_not_null")(lambda t, s: _validity(t, s))
method("is_null")(lambda t, s: _validity(t, s, wanted=False))
method("filter")(lambda t, s, predicate: selection.filtered(t, s, _mask(t, predicate)))


@method()
def drop_nulls(t: Translator, s: Value) -> Value:
    return selection.filtered(t, s, _validity(t, s))


@method(takes="iuf")
def drop_nans(t: Translator, s: Value) -> Value:
    dtype = core.dtype_of(s)

    def keeps(t: Translator, x: Item) -> Item:
        return Item(t.not_(x.valid & elements.is_nan(t, x.operand, dtype)))

    return selection.filtered(t, s, core.combined(t, BOOL, keeps, s))


@method(takes="b")
def arg_true(t: Translator, s: Value) -> Value:
    everywhere = core.converted(t, selection.positions(t, pl.Series, core.length(s)), UINT32)
    return core.noting(selection.filtered(t, everywhere, s), maybe_sorted=True)
