"""What windows of rows and windows of time share, where Polars has no call to fall back on."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.execute.interpreter import inference
from polars_gpu_udf.execute.interpreter.failures import name_of, show
from polars_gpu_udf.execute.interpreter.rows import is_list
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes
from polars_gpu_udf.planning.preparation import Preparation, UserCall
from polars_gpu_udf.planning.shared_answers import Run
from polars_gpu_udf.polars_compat import resolvers


def count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"`{name}` must be a whole number of at least {least}, not {value!r}")
    return int(value)


def first_of_series(function: Any, dtype: Any) -> Callable[[pl.Series], Any]:
    """As in Polars' `rolling_map`, a Series stands for its first item, unless lists are wanted."""

    def first(window: pl.Series) -> Any:
        result = function(window)
        return result[0] if isinstance(result, pl.Series) else result

    first.__qualname__ = name_of(function)
    return function if dtype is None or is_list(dtype) else first


def runner(call: UserCall, function: Any, inputs: Sequence[Any], given: Any) -> tuple[Run, Any]:
    """What gives the results for rows of `inputs`, and their dtype.

    `call` slices a window out of the last input, and gives it to the user's `function`.
    """
    preparation = Preparation(call, [("", dtype) for dtype in inputs], given, results_decide=True)
    work = preparation.work(builds=resolvers.purpose() is not resolvers.Purpose.SCHEMA)
    if isinstance(work, Job):
        return routes.directly(work), work.interpreter.dtype
    known = work.dtype, preparation.expected, inference.annotated(function)
    work.dtype = next((dtype for dtype in known if dtype is not None), None)
    if work.dtype is None:
        work.dtype = dataclasses.replace(
            work.callee,
            function=function,
            inputs=[("", inputs[-1])],
            describe=lambda window: f"the window {show(window)}",
        ).trial_dtype()
    return work, work.dtype
