"""A job whose rows are groups or windows, and whose function is ours, around the user's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf.execute.interpreter.calls import Interpreter
from polars_gpu_udf.execute.interpreter.failures import show
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes
from polars_gpu_udf.planning.preparation import Preparation, UserCall

_SHOWN_ITEMS = 13  # one more than `show` prints


def show_items(items: pl.Series | list[Any]) -> str:
    return show(list(items[:_SHOWN_ITEMS]))


def describe_group(*columns: pl.Series | list[Any]) -> str:
    return f"the group {', '.join(map(show_items, columns))}"


@dataclass(frozen=True)
class GroupPlan:
    """`call` has the function that compiles. It may raise at whatever is unusual, since the group
    then runs again in `in_python`, which has the last word. `describe` names a group."""

    call: UserCall
    dtypes: Sequence[Any]
    return_dtype: Any
    in_python: Callable[..., Any]
    describe: Callable[..., str] = describe_group

    def prepare(self, *, builds: bool = True) -> tuple[Job | Interpreter, Any]:
        """What runs it, and its dtype, or None if only a call could tell that."""
        inputs = [("", dtype) for dtype in self.dtypes]
        preparation = Preparation(self.call, inputs, self.return_dtype, results_decide=True)
        work = preparation.work(builds=builds)
        interpreter = work.interpreter if isinstance(work, Job) else work
        interpreter.callee.function, interpreter.callee.describe = self.in_python, self.describe
        return work, preparation.expected if interpreter.dtype is None else interpreter.dtype

    def run(self, job: Job, groups: Sequence[pl.Series]) -> pl.Series:
        """A result for each group, from a list for each group in each input."""
        before, results = job.rerun_rows, routes.directly(job)(groups)
        if job.program.interpreted and 2 * (job.rerun_rows - before) > len(results):
            reason = job.program.interpreted[0]
            self.call.warn_once(
                f"`{self.call.name}` runs in the interpreter for most groups, since {reason}"
            )
        return results
