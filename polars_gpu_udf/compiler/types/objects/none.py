"""None, on which nearly everything raises."""

from __future__ import annotations

from types import NoneType

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator, slot
from polars_gpu_udf.compiler.values.kinds import Value, const


@registry.comparisons(NoneType)
def _compare(t: Translator, relation: Operator, value: Value, other: Value) -> None:
    """It is equal only to itself, which is what Python falls back on."""


@slot(NoneType, "__getattr__")
def _no_attribute(t: Translator, value: Value, name: str) -> None:
    t.throw_if(not hasattr(None, name), AttributeError)


slot(NoneType, "__repr__")(lambda t, value: const("None"))
slot(NoneType, "dtype")(lambda t, value: pl.Null())
