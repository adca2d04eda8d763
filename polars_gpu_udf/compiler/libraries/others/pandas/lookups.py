"""A captured Series or DataFrame as a lookup table, by labels that are strings or integers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Value


class Labels:
    """What `index` gives. Its item is the Series or DataFrame."""


class ByLabel:
    """The same for `loc` and `at`."""


def _label_class(owner: Any) -> type | None:
    """None unless each label is there once, so that it gives one value."""
    index = owner.index
    if type(index) not in (pd.Index, pd.RangeIndex) or not index.is_unique:
        return None
    if isinstance(index.dtype, np.dtype) and index.dtype.kind == "i":
        return int
    return str if index.inferred_type == "string" and not index.hasnans else None


def _labels(owner: Any) -> set[Any]:
    return set(owner.index.tolist())


def _entries(series: Any) -> dict[Any, Any] | None:
    """With NumPy's scalars, as pandas gives them."""
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fibO"
    if not (is_plain or isinstance(series.dtype, pd.StringDtype)):
        return None
    return dict(zip(series.index.tolist(), series.to_numpy(), strict=True))


def _column(frame: Any, name: Any) -> Any:
    is_there = type(frame.columns) is pd.Index and frame.columns.is_unique and name in frame.columns
    return frame[name] if is_there else None


def _source(owner: Value) -> Captured:
    if not isinstance(owner.kind, Captured):
        raise Unsupported(f"looking into this {kinds.describe(owner)}")
    return owner.kind


@operation()
def label(t: Translator, owner: Value, key: Value, /) -> Value:
    """pandas takes some keys of other types for positions, or converts them."""
    if (cls := t.reads.get(_label_class, _source(owner))) is None:
        raise Unsupported("an index other than distinct strings or integers", advice="use a dict")
    if not kinds.is_scalar_class(key.cls):
        raise Unsupported(f"{kinds.describe(key)} as a label", Reason.CALL)
    t.give_up_if(key.cls is not cls)
    return key


@operation()
def entries(t: Translator, series: Value, /) -> Value:
    if (found := t.capture(_entries, _source(series))).is_(kinds.NONE):
        raise Unsupported("a pandas Series of this dtype", advice="use a dict")
    return found


@special_method(pd.Series, "__getitem__", inlined=True)
def _value_at(series: Any, key: Any) -> Any:
    key = label(series, key)
    return entries(series)[key]


@method(pd.Series, inlined=True)
def get(series: Any, /, key: Any, default: Any = None) -> Any:
    key = label(series, key)
    return entries(series).get(key, default)


def _has(t: Translator, owner: Value, key: Value) -> Value:
    key = t.cases(lambda each: label(t, owner, each), key)
    return operators.contains(t, t.capture(_labels, _source(owner)), key)


special_method(pd.Series, "__contains__")(_has)
special_method(Labels, "__contains__")(lambda t, labels, key: _has(t, labels.items[0], key))


@special_method(pd.DataFrame, "__getitem__")
def _series_of(t: Translator, frame: Value, name: Value) -> Value:
    if name.cls is not str:
        raise Unsupported(f"indexing a pandas DataFrame with {kinds.describe(name)}", Reason.CALL)
    found = t.capture(_column, _source(frame), kinds.known(name, "a column's name"))
    return t.give_up() if found.is_(kinds.NONE) else found


def _cell(frame: Any, key: Any) -> Any:
    if not (kernel.is_exactly(key, tuple) and len(key) == 2):
        return kernel.refuse("a whole row of a pandas DataFrame")
    return frame[key[1]][key[0]]


@special_method(ByLabel, "__getitem__")
def _by_label(t: Translator, indexer: Value, key: Value) -> Value:
    (owner,) = indexer.items
    return dispatch.invoke(t, _value_at if owner.cls is pd.Series else _cell, owner, key)


for _name, _cls in ("index", Labels), ("loc", ByLabel), ("at", ByLabel):
    attribute([pd.Series, pd.DataFrame], _name, lambda t, owner, c=_cls: kinds.unrolled(c, [owner]))  # type: ignore[misc]
