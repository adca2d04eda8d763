"""`replace` and `replace_strict`, with a small dict."""

from __future__ import annotations

import operator as op
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.libraries.polars.frames import columns
from polars_gpu_udf.compiler.libraries.polars.frames.columns import Column
from polars_gpu_udf.compiler.libraries.polars.frames.expressions import is_expression
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import containers
from polars_gpu_udf.compiler.types.vectors import core
from polars_gpu_udf.compiler.types.vectors.elements import BOOL
from polars_gpu_udf.compiler.values.kinds import NONE, Value


def replaced(
    t: Translator, column: Column, mapping: Value, other: Column | None, dtype: Any
) -> Column:
    """`other` is for the items that are no keys. Without it they must be nulls."""
    cls = str if column.dtype == pl.String else int if column.dtype.is_integer() else None
    keys = containers.known_keys(mapping) if mapping.cls is dict else []
    if not keys or any(key.actual is not cls for key in keys):
        raise Unsupported("replacing items, other than strings or integers by a dict of those,")
    if any(is_expression(value) or core.is_vector(value) for value in mapping.items):
        raise Unsupported("replacing items by expressions")
    result, tests = other or Column(NONE, dtype, True), []
    for key, value in zip(keys, mapping.items, strict=True):
        tests.append(columns.compared(t, op.eq, column, Column(key, column.dtype, True), None))
        result = columns.chosen(t, tests[-1], Column(value, dtype, True), result, dtype)
    if other is None:
        is_key = core.mapped(t, BOOL, _any, *(test.value for test in tests))
        core.each(t, is_key, lambda _, x: t.give_up_if(x.valid & t.not_(x.operand)))
    return result


def _any(t: Translator, first: Any, *others: Any) -> Any:
    return first | _any(t, *others) if others else first
