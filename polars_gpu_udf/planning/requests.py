"""The call that `explain` and `compile` are asked about, where there is no query."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf import config
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.planning.groups import frame_kernels
from polars_gpu_udf.planning.groups.frames import MapGroups
from polars_gpu_udf.planning.groups.jobs import GroupPlan
from polars_gpu_udf.planning.groups.scans import Scan
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.planning.plans import Request


class _NoState:
    def __repr__(self) -> str:
        return "<not a scan>"


NO_STATE: Any = _NoState()  # None is a state like any other


class Described(NamedTuple):
    request: Request
    takes: str
    returns: Callable[[Any], Any]  # the dtype that the user sees, from the kernel's


def describe(
    function: Any, given: Sequence[Any], initial: Any, options: Options, caller: str
) -> Described:
    """`given` is a dtype for each argument, or the frame or schema of `map_groups`."""
    if len(given) == 1 and isinstance(given[0], pl.DataFrame | pl.Schema):
        if initial is not NO_STATE or options.return_dtype is not None:
            raise UsageError("a function of a DataFrame takes no `initial` or `return_dtype`")
        frame = given[0] if isinstance(given[0], pl.DataFrame) else pl.DataFrame(schema=given[0])

        def as_struct(dtype: Any) -> Any:
            schema = frame_kernels.likeliest_schema(dtype, frame.schema)
            return None if schema is None else pl.Struct(schema)

        plan = MapGroups(function, options, pl.first()).plan_for(frame)
        return Described(_request(plan), "DataFrame", as_struct)
    for each in given:
        if isinstance(each, str | dict | pl.Series | pl.Expr | pl.DataFrame | pl.LazyFrame):
            raise UsageError(
                f"`{caller}` takes a dtype for each argument, not {type(each).__name__}. Pass "
                "`frame.schema[name]` for a column, or for `map_groups` one `pl.Schema` alone"
            )
    inputs, dtype = options.for_dtypes(given, caller)
    takes = ", ".join(map(str, inputs))
    if initial is NO_STATE:
        request = Request(function, inputs, dtype, options, config.current())
        return Described(request, takes, lambda dtype: dtype)
    plan = Scan(function, initial, options, returns_scalar=False).plan_for(inputs, dtype)
    return Described(_request(plan), f"state, {takes}", lambda dtype: getattr(dtype, "inner", None))


def _request(plan: GroupPlan) -> Request:
    call = plan.call
    return Request(call.function, plan.dtypes, plan.return_dtype, call.options, config.current())
