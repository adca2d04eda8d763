"""None, on which nearly everything raises."""

from __future__ import annotations

from types import NoneType

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.values.kinds import Value, const


@registration.comparisons(NoneType)
def _compare(t: Translator, relation: Operator, value: Value, other: Value) -> None:
    """It is equal only to itself, which is what Python falls back on."""


@hooks.get_attribute.register(NoneType)
def _no_attribute(t: Translator, value: Value, name: str) -> None:
    t.throw_if(not hasattr(None, name), AttributeError)


special_method(NoneType, "__repr__")(lambda t, value: const("None"))
hooks.dtype.register(NoneType)(lambda t, value: pl.Null())
