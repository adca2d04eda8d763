"""`map_batches`: a function that takes a Series for each input, and gives a Series or a scalar."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.planning.groups.expressions import GroupExpression
from polars_gpu_udf.planning.groups.jobs import GroupPlan
from polars_gpu_udf.polars_compat import batches

Function = Callable[..., Any]


def for_kernel(function: Function, dtype: Any, *, returns_scalar: bool) -> Function:
    """The function, with the conversions that Polars would make of a Series or an array."""

    def converted(*columns: pl.Series) -> Any:
        result = function(*columns)
        if isinstance(result, np.ndarray):
            result = pl.Series(result, dtype=dtype)
        if not isinstance(result, pl.Series):
            if returns_scalar:
                return result
            raise TypeError
        if dtype is not None and result.dtype != dtype:
            raise TypeError
        return result.item() if returns_scalar else result

    return converted


class Batches(GroupExpression):
    def plan_for(self, dtypes: Sequence[Any], dtype: Any) -> GroupPlan:
        compiled = for_kernel(self.function, dtype, returns_scalar=self.returns_scalar)
        in_python = functools.partial(self._in_python, dtype)
        lists = list(map(pl.List, dtypes))
        return GroupPlan(self.around(compiled), lists, self.result_dtype(dtype), in_python)

    def _in_python(self, dtype: Any, *columns: pl.Series) -> Any:
        result = self.function(*columns)
        if not self.returns_scalar:
            return batches.as_column(result, dtype, returns_scalar=False)
        if isinstance(result, pl.Series | np.ndarray):
            return batches.as_scalar(batches.as_column(result, dtype, returns_scalar=True))[0]
        return result
