"""`map_groups`: a function that takes each group as a DataFrame, and gives a DataFrame."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.ir import dtypes, frames
from polars_gpu_udf.errors import GpuUdfError, ResultError, UsageError
from polars_gpu_udf.execute.interpreter.failures import show
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning.groups import frame_kernels
from polars_gpu_udf.planning.groups.jobs import GroupPlan
from polars_gpu_udf.planning.options import Options, parse_dtype
from polars_gpu_udf.planning.preparation import UserCall
from polars_gpu_udf.polars_compat import exceptions, groupings
from polars_gpu_udf.polars_compat.groupings import Grouping

_TRIAL_ROWS = 3


class MapGroups(UserCall):
    def __init__(self, function: Any, options: Options, by: Any) -> None:
        super().__init__(function, options._replace(skip_nulls=False))
        if not (keys := groupings.listed([by])) or by is None:
            raise UsageError("`by` must name at least one column or expression to group by")
        self._grouping = Grouping("group_by", tuple(keys), {"maintain_order": True})

    def eager(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With no rows, the result has the function's schema if that compiles, else the frame's."""
        plan = self.plan_for(frame)
        work, dtype = plan.prepare()
        if isinstance(work, Job) and not work.program.always_raises:
            result = frame_kernels.run(plan, work, frame, self._grouping, self._in_python)
            if result is not None:
                return result
        schema = frame_kernels.likeliest_schema(dtype, frame.schema)
        return self._grouping.map_groups(frame, self._interpreted, schema=schema).rechunk()

    def lazy(self, frame: pl.LazyFrame, schema: Mapping[str, Any] | None) -> pl.LazyFrame:
        if schema is None:
            empty = pl.DataFrame(schema=frame.collect_schema())
            _, dtype = self.plan_for(empty).prepare(builds=False)
            known = frame_kernels.likeliest_schema(dtype, empty.schema)
            schema = known or self._trial(empty.schema)
        else:
            schema = {
                name: parse_dtype(each, "a dtype in `schema`") for name, each in schema.items()
            }
        run = functools.partial(self._with_schema, pl.Schema(schema))
        return frame.map_batches(run, schema=schema)

    def _with_schema(self, schema: pl.Schema, frame: pl.DataFrame) -> pl.DataFrame:
        if frame.is_empty():
            return pl.DataFrame(schema=schema)
        result = self.eager(frame)
        nulls = [name for name, dtype in result.schema.items() if dtype == pl.Null]
        result = result.cast({name: schema[name] for name in nulls if name in schema})
        if result.schema != schema:
            raise pl.exceptions.SchemaError(
                f"`{self.name}` returned frames with {result.schema}, where the query expects "
                f"{schema}. Pass the right one as `schema`"
            )
        return result

    def plan_for(self, frame: pl.DataFrame) -> GroupPlan:
        compiled = frame_kernels.for_kernel(self.function, frames.describe_inputs(frame))
        call = self.in_place_of(compiled, self.options)
        return frame_kernels.plan_for(call, frame, self._describe)

    def _describe(self, group: pl.DataFrame) -> str:
        keys = (column for key in self._grouping.args for column in group.select(key))
        values = (f"{key.name!r} = {show(key.head(1).to_list()[0])}" for key in keys)
        return f"the group with {', '.join(values)}"

    def _in_python(self, group: pl.DataFrame) -> pl.DataFrame:
        try:
            result = self.function(group.clone())
        except GpuUdfError:
            raise
        except Exception as error:
            message = f"{error} (raised by `{self.name}` for {self._describe(group)})"
            raise exceptions.explained(error, message.lstrip()) from None
        if not isinstance(result, pl.DataFrame):
            raise ResultError(
                f"`{self.name}` must return a DataFrame, but gave {type(result).__name__!r} for "
                f"{self._describe(group)}"
            )
        return result.clone()

    def _interpreted(self, group: pl.DataFrame) -> pl.DataFrame:
        with counters.timing(None, "run_seconds", self.name):
            counters.add(None, self.name, rows_python=1)
            return self._in_python(group)

    def _trial(self, schema: pl.Schema) -> pl.Schema:
        dummies = {name: [dtypes.dummy(dtype)] * _TRIAL_ROWS for name, dtype in schema.items()}
        try:
            return pl.Schema(self.function(pl.DataFrame(dummies, schema=schema)).schema)
        except Exception as error:
            raise ResultError(
                f"cannot infer the schema that `{self.name}` returns: a trial call raised "
                f"{type(error).__name__}: {error}. Pass `schema`"
            ) from None
