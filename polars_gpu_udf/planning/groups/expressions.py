"""What `map_batches`, `scan` and `fold` share: an expression that gives a function each group."""

from __future__ import annotations

import abc
import functools
from collections.abc import Sequence
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.errors import GpuUdfError, ResultError
from polars_gpu_udf.execute.interpreter import failures, inference, values
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes
from polars_gpu_udf.planning.groups.jobs import GroupPlan
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.planning.planner import settled
from polars_gpu_udf.planning.preparation import UserCall
from polars_gpu_udf.polars_compat import batches, resolvers
from polars_gpu_udf.polars_compat.callbacks import Batch, Callback


class GroupExpression(UserCall, abc.ABC):
    """The resolver that Polars calls each time it plans a query. It holds no compiled state."""

    def __init__(self, function: Any, options: Options, *, returns_scalar: bool) -> None:
        super().__init__(function, options)
        self.returns_scalar = returns_scalar

    @abc.abstractmethod
    def plan_for(self, dtypes: Sequence[Any], dtype: Any) -> GroupPlan:
        """For inputs of these dtypes. `dtype` is the caller's, for one item of a result."""

    def arguments(self, columns: list[pl.Expr]) -> list[pl.Expr]:
        """The inputs of which the plan's functions take a Series each."""
        return columns

    def around(self, wrapper: Any) -> UserCall:
        """This call, with a function of ours that calls the user's."""
        wrapper.__qualname__ = self.name
        return self.in_place_of(wrapper, self.options)

    def result_dtype(self, dtype: Any) -> Any:
        return dtype if self.returns_scalar or dtype is None else pl.List(dtype)

    def expression(self, inputs: Sequence[pl.Expr | str]) -> pl.Expr:
        inputs = [*inputs, *self.options.extra_inputs()]
        return resolvers.with_dtypes(inputs, self, is_elementwise=False)

    def __call__(self, resolved: resolvers.Resolved) -> pl.Expr:
        inputs, given = self.options.split(resolved)
        columns, dtypes = zip(*(settled(expr, dtype) for expr, dtype in inputs), strict=True)
        plan, arguments = self.plan_for(dtypes, given), self.arguments(list(columns))
        work, dtype = plan.prepare(builds=resolvers.purpose() is not resolvers.Purpose.SCHEMA)
        if isinstance(work, Job) and not work.program.always_raises:
            if not work.program.interpreted:  # Polars cuts the groups into hundreds of batches
                results = routes.compiled(self, [each.implode() for each in arguments], work)
                return batches.ungathered(results, returns_scalar=self.returns_scalar)
            run = Callback(functools.partial(plan.run, work))
            return batches.gathered(arguments, run, dtype, returns_scalar=self.returns_scalar)
        interpreter = work.interpreter if isinstance(work, Job) else work
        if given is None:
            dtype = self._guessed(interpreter, dtype)
        dtype = dtype if self.returns_scalar else dtype.inner
        each = Callback(functools.partial(self._interpreted, interpreter, dtype))
        return pl.map_batches(arguments, each, dtype, returns_scalar=self.returns_scalar)

    def _guessed(self, interpreter: Interpreter, from_code: Any) -> Any:
        if from_code is not None and (self.returns_scalar or type(from_code) is pl.List):
            return from_code
        annotated = self.annotated()
        return interpreter.callee.trial_dtype() if annotated is None else annotated

    def annotated(self) -> Any:
        return self.result_dtype(inference.annotated(self.function))

    def _interpreted(self, interpreter: Interpreter, dtype: Any, columns: Batch) -> pl.Series:
        """One group, within Polars' own call, which alone can pass a name or an Object."""
        callee = interpreter.callee
        try:
            with interpreter.activity.batch(None), interpreter.activity.interpreting([]):
                result = callee.function(*columns)
        except GpuUdfError:
            raise
        except Exception as error:
            raise callee.explained(error, columns) from None
        finally:
            counters.add(None, self.name, rows_python=1)
        if isinstance(result, pl.Series) and not self.returns_scalar:
            if result.dtype == dtype:
                return result
            result = result.to_list()
        try:
            items = [result] if self.returns_scalar else result
            return values.finish(values.to_series(items, dtype, exact=interpreter.exact), dtype)
        except values.Misfit as misfit:
            raise ResultError(
                f"`{self.name}` returned {failures.show(misfit.value)} for "
                f"{callee.where(columns)}, which does not fit {misfit.dtype}. Pass a "
                "`return_dtype` that holds it"
            ) from None
