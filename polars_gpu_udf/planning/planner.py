"""One call of `map`, in a query or on a Series."""

from __future__ import annotations

from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.compiler.bytecode import changes
from polars_gpu_udf.errors import ResultError
from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes
from polars_gpu_udf.planning.preparation import Preparation, UserCall
from polars_gpu_udf.polars_compat import resolvers


class Planner(UserCall):
    """The resolver that Polars calls each time it plans a query. It holds no compiled state."""

    def __call__(self, resolved: resolvers.Resolved) -> pl.Expr:
        return self.resolve(resolved)[0]

    def resolve(self, resolved: resolvers.Resolved) -> tuple[pl.Expr, Any]:
        """The expression, and its dtype."""
        given, dtype = self.options.split(resolved)
        inputs = [settled(expr, dtype) for expr, dtype in given]
        args = [expr for expr, _ in inputs]
        preparation = Preparation(self, inputs, dtype, sets_up=True)
        if resolvers.purpose() is resolvers.Purpose.SCHEMA:
            dtype = preparation.dtype()
            return resolvers.for_each_batch([x for x, _ in resolved], self, dtype), dtype
        work = preparation.work()
        if isinstance(work, Job) and not work.program.interpreted:
            with counters.timing(None, "translate_seconds", self.name):
                return routes.compiled(self, args, work), work.interpreter.dtype
        has = routes.Effects.STATE if changes.has_state(self.function) else routes.Effects.POSSIBLE
        expr = routes.through_python(
            self, args, work, routes.Effects.NONE if preparation.is_pure else has
        )
        return expr, (work.interpreter if isinstance(work, Job) else work).dtype

    def on_series(self, *columns: pl.Series) -> pl.Series:
        """With the data at hand, no query need ask for a plan, and no dtype need be guessed."""
        inputs, name = [(series.name, series.dtype) for series in columns], columns[0].name
        if self.options.names_columns:  # it can only be the Series' own
            both = resolvers.with_dtypes([pl.nth(0), *self.options.extra_inputs()], self)
            return columns[0].to_frame().select(both).to_series()
        dtype = self.options.split(inputs)[1]
        preparation = Preparation(self, inputs, dtype, columns=columns, sets_up=True)
        if not isinstance(work := preparation.work(), Interpreter):
            try:
                return routes.directly(work)(columns).alias(name)
            except ResultError as error:
                if (instead := preparation.in_place_of(work, error)) is None:
                    raise
            work = instead
        result = work(columns)
        if preparation.expected is not None and type(result.dtype) is pl.Null:
            result = result.cast(preparation.expected)
        return result.alias(name)


def settled(expr: pl.Expr, dtype: Any) -> tuple[pl.Expr, Any]:
    """Polars leaves a literal's width open until it is cast. An integer's is that of `int`."""
    if not dtype.is_numeric() or expr.meta.is_column():
        return expr, dtype
    if type(dtype) is pl.Int32 and expr.meta.is_literal():
        dtype = pl.Int64()
    return expr.cast(dtype), dtype
