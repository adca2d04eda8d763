"""Polars' dtypes as values. Each is known during translation, where Polars answers for it."""

from __future__ import annotations

import functools
import operator as op
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.collections.named import entries_of as named_entries
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Value, const, describe

_MADE = (*values.FROM_POLARS, pl.String, pl.Binary, pl.Date, pl.Time, pl.Null)
_MADE += (pl.Datetime, pl.Duration, pl.List, pl.Array, pl.Struct)
_CLASSES = (*_MADE, pl.Decimal, pl.Categorical, pl.Enum)
_TESTS = "numeric integer signed_integer unsigned_integer float temporal nested"


@dataclass(frozen=True)
class Known(Kind):
    dtype: Any = field(compare=False)
    text: str  # dtypes compare equal too readily
    cls: type = field()
    layout = ()


def as_value(dtype: Any) -> Value:
    return Value(Known(dtype, repr(dtype), type(dtype)))


def if_known(t: Translator, value: Value) -> Any:
    """The dtype that a value is, or the class that it is. Otherwise None."""
    return value.kind.dtype if isinstance(value.kind, Known) else static(value, type)


def complete(t: Translator, value: Value) -> Any:
    """The dtype that something like `pl.Float64` or `float` stands for."""
    if (given := if_known(t, value)) is None:
        raise Unsupported(f"{describe(value)} in place of a dtype")
    try:
        return pl.Series(dtype=given).dtype
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise Unsupported(f"{given!r} as a dtype") from None


@hooks.captured.register(_CLASSES)
def _captured(t: Translator, dtype: Value) -> Value:
    t.reads.get(repr, dtype.kind)
    return as_value(t.object_of(dtype))


def _make(cls: type, t: Translator, /, *args: Value, **named: Value) -> Value:
    def given(value: Value) -> Any:
        if value.cls is dict:
            return {name: given(each) for name, each in named_entries(t, value).items()}
        dtype = if_known(t, value)
        return kinds.known(value, "a part of a dtype") if dtype is None else dtype

    parts, options = list(map(given, args)), {name: given(x) for name, x in named.items()}
    try:
        return as_value(cls(*parts, **options))
    except Exception:
        t.give_up()


def _compare(relation: Operator, t: Translator, dtype: Value, other: Value) -> Value:
    if not isinstance(found := if_known(t, other), pl.DataType | type(pl.DataType)):
        raise Unsupported(f"comparing a dtype with {describe(other)}")
    return const(bool(relation(if_known(t, dtype), found)))


def _test(name: str, t: Translator, dtype: Value) -> Value:
    return const(bool(getattr(if_known(t, dtype), name)()))


registration.attribute(
    pl.Series,
    "dtype",
    lambda t, s: as_value(values.polars_dtype(t, core.dtype_of(series_of(t, s)))),
)
for _cls in _MADE:
    registration.function(_cls, folds=False)(functools.partial(_make, _cls))
for _relation in op.eq, op.ne:
    special_method(_CLASSES, registry.special_name(_relation))(
        functools.partial(_compare, _relation)
    )
for _name in _TESTS.split():
    registration.method(_CLASSES, f"is_{_name}")(functools.partial(_test, f"is_{_name}"))


# Schemas


def schema(names: list[Value], dtypes: list[Value]) -> Value:
    return kinds.unrolled(pl.Schema, dtypes, names)


def entries_of(t: Translator, value: Value) -> dict[str, Value]:
    if isinstance(value.kind, Captured):
        value = containers.as_unrolled(t, t.capture(dict, value.kind))
    return dict(zip(map(kinds.known, containers.known_keys(value)), value.items, strict=True))


special_method(pl.Schema, "__getitem__")(
    lambda t, value, name: (
        entries_of(t, value).get(kinds.known(name, "a column's name")) or t.throw(KeyError)
    )
)
special_method(pl.Schema, "__contains__")(
    lambda t, value, name: const(kinds.known(name, "a column's name") in entries_of(t, value))
)
registration.method(pl.Schema, "names", folds=False)(
    lambda t, value: dispatch.display(t, list, list(map(const, entries_of(t, value))))
)
