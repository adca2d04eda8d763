"""The dtype of a Series as a value. Polars itself answers questions about it, once a query."""

from __future__ import annotations

import functools
import operator as op
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.libraries.polars.operands import series_of
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.vectors import core, values
from polars_gpu_udf.compiler.values.kinds import Captured, Value, describe

_PLAIN = (*values.FROM_POLARS, pl.String, pl.Binary, pl.Date, pl.Time)  # without parameters
_TESTS = "numeric integer signed_integer unsigned_integer float temporal nested"


def _dtype(t: Translator, s: Value) -> Value:
    dtype = values.polars_dtype(t, core.dtype_of(series_of(t, s)))
    if type(dtype) not in _PLAIN:
        raise Unsupported(f"`Series.dtype` for the dtype {dtype}")
    return t.capture(op.call, type(dtype))


registration.attribute(pl.Series, "dtype", _dtype)


def class_of(value: Value) -> Any:
    """The class that a value is, or that of a dtype without parameters. Otherwise None."""
    if (cls := static(value, type)) is not None:
        return cls
    return value.cls if isinstance(value.kind, Captured) and value.cls in _PLAIN else None


def _compare(relation: Operator, t: Translator, dtype: Value, other: Value) -> Value:
    if not isinstance(cls := class_of(other), type(pl.DataType)):
        raise Unsupported(f"comparing a dtype with {describe(other)}")
    return t.capture(relation, dtype.kind, cls)


def _ask(dtype: Any, name: str) -> Any:
    return getattr(dtype, name)()


def _test(name: str, t: Translator, dtype: Value) -> Value:
    return t.capture(_ask, dtype.kind, name)


for _relation in op.eq, op.ne:
    special_method(_PLAIN, registry.special_name(_relation))(functools.partial(_compare, _relation))
hooks.adopt.register(pl.DataType)(lambda t, dtype: dtype if dtype.cls in _PLAIN else None)
for _name in _TESTS.split():
    registration.method(pl.DataType, f"is_{_name}")(functools.partial(_test, f"is_{_name}"))
