"""The Polars expression through which a planned call gets its rows."""

import itertools
from typing import Any

import polars as pl

from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.execute.native import plugin

_serial = itertools.count()


def interpreted(args: list[pl.Expr], interpreter: Interpreter) -> pl.Expr:
    return _in_batches(args, interpreter, interpreter.dtype)


def compiled(call: object, args: list[pl.Expr], job: Job) -> pl.Expr:
    """`call` is the same object wherever a query uses one expression."""
    if plugin.accepts(job, args):
        return plugin.expression(job, args)
    from polars_gpu_udf.execute.runner import Runner

    return _in_batches(args, Runner(job), job.program.output.dtype)


def _in_batches(args: list[pl.Expr], callback: Any, dtype: Any) -> pl.Expr:
    return pl.map_batches([*args, _fallible()], callback, dtype, is_elementwise=True)


def _fallible() -> pl.Expr:
    """An ignored input that makes Polars treat the function as one that can fail.

    Only then does it hold back the rows that a `when` or a `filter` excludes. The number must be
    new each time, or Polars would compute it once for all, outside the function's inputs.
    """
    return pl.lit([next(_serial)]).list.get(0)
