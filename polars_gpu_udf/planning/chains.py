"""Calls of `map` that feed one another, planned as one kernel.

The answer is that of separate calls. Wherever that is in doubt for a function, the calls stay
separate; wherever it is for a row, that row goes through each call's own interpreter.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf import config, counters
from polars_gpu_udf.errors import GpuUdfError
from polars_gpu_udf.execute.interpreter.calls import finish
from polars_gpu_udf.execute.interpreter.rows import is_list
from polars_gpu_udf.execute.job import Job
from polars_gpu_udf.planning import routes
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.planning.planner import Planner, settled
from polars_gpu_udf.planning.preparation import Preparation, UserCall
from polars_gpu_udf.polars_compat import resolvers

_MOST_CALLS = 16
_ATTRIBUTE = "_gpu_udf_chain"


@dataclass(frozen=True, eq=False)
class Chain:
    """A call and its inputs, of which some may be calls. It is the resolver for the others."""

    planner: Planner
    inputs: Sequence[Chain | pl.Expr | str]

    def __getstate__(self) -> dict[str, Any]:
        """Polars has the expressions, and pickles them itself."""
        inputs = [each if isinstance(each, Chain) else "" for each in self.inputs]
        return {"planner": self.planner, "inputs": inputs}

    def calls(self) -> list[Chain]:
        inner = (each.calls() for each in self.inputs if isinstance(each, Chain))
        return [*itertools.chain.from_iterable(inner), self]

    def columns(self) -> Iterator[pl.Expr | str]:
        for each in self.inputs:
            yield from each.columns() if isinstance(each, Chain) else [each]

    def __call__(self, resolved: resolvers.Resolved) -> pl.Expr:
        columns = [settled(expr, dtype) for expr, dtype in resolved]
        if resolvers.purpose() is not resolvers.Purpose.SCHEMA and (job := _fused(self, columns)):
            with counters.timing(None, "translate_seconds", job.interpreter.callee.name):
                return routes.compiled(self, [expr for expr, _ in columns], job)
        return self._separately(iter(resolved))[0]

    def _separately(self, columns: Iterator[tuple[pl.Expr, Any]]) -> tuple[pl.Expr, Any]:
        inputs = [
            x._separately(columns) if isinstance(x, Chain) else next(columns) for x in self.inputs
        ]
        return self.planner.resolve(inputs)


def expression(planner: Planner, inputs: Sequence[pl.Expr | str]) -> pl.Expr:
    """The call. It remembers its parts, for a later call that takes it as it is."""
    if planner.options.names_columns:
        return resolvers.with_dtypes([*inputs, *planner.options.extra_inputs()], planner)
    chain = Chain(
        planner, [x if isinstance(x, str) else vars(x).get(_ATTRIBUTE, x) for x in inputs]
    )
    if not 1 < len(chain.calls()) <= _MOST_CALLS:
        chain, expr = Chain(planner, inputs), resolvers.with_dtypes(inputs, planner)
    else:
        expr = resolvers.with_dtypes(list(chain.columns()), chain)
    vars(expr)[_ATTRIBUTE] = chain
    return expr


class _Separate(Exception):
    """These calls cannot be one kernel."""


@dataclass(frozen=True)
class _Step:
    """One call, planned by itself. An input is an earlier step, or the index of a column."""

    call: UserCall
    inputs: list[_Step | int]
    preparation: Preparation
    dtype: Any
    given: Any
    name: str  # of its result

    def interpret(self, batch: Sequence[pl.Series], context: int | None) -> pl.Series:
        """In the storage dtype."""
        inputs = [
            batch[x] if isinstance(x, int) else finish(x.interpret(batch, context), x.dtype)
            for x in self.inputs
        ]
        return self.preparation.interpreter(self.dtype).run(inputs, context)


def _steps(chain: Chain, columns: resolvers.Resolved, unused: Iterator[int]) -> list[_Step]:
    steps: list[_Step] = []
    inputs: list[_Step | int] = []
    for each in chain.inputs:
        steps += _steps(each, columns, unused) if isinstance(each, Chain) else []
        inputs.append(steps[-1] if isinstance(each, Chain) else next(unused))
    described = [columns[x] if isinstance(x, int) else (x.name, x.dtype) for x in inputs]
    if len(described) < len(columns) and _runs_seldom(inputs, described):
        raise _Separate
    given = chain.planner.options.split(described)[1]
    preparation = Preparation(chain.planner, described, given)
    if (plan := preparation.plain_plan()) is None:
        raise _Separate
    first = described[0][0]
    name = first if isinstance(first, str) else first.meta.output_name(raise_if_undetermined=False)
    dtype = plan.program.output.dtype
    return [*steps, _Step(chain.planner, inputs, preparation, dtype, given, name or "")]


def _runs_seldom(inputs: list[_Step | int], described: list[Any]) -> bool:
    """Whether a call runs once, or once for each category, and not for each row."""
    if not all(isinstance(each, int) for each in inputs):
        return False
    is_category = len(described) == 1 and isinstance(described[0][1], pl.Categorical | pl.Enum)
    return is_category or all(expr.meta.is_scalar() for expr, _ in described)


def _composed(steps: list[_Step], columns: resolvers.Resolved) -> UserCall:
    from polars_gpu_udf.planning.compositions import Composition
    from polars_gpu_udf.planning.conversions import through_column

    settings, code, results = config.current(), Composition(len(columns)), dict[int, str]()
    ways = set[bool]()  # in which the columns' lists are passed
    for step in steps:
        options, arguments = step.call.options, []
        as_series = options.as_series(settings)
        for each in step.inputs:
            if isinstance(each, int):
                arguments.append(code.arguments[each])
                ways.update([as_series] * is_list(columns[each][1]))
            else:
                convert = code.name(through_column(each.dtype, as_series=as_series))
                arguments.append(code.keep(f"{convert}({results[id(each)]})"))
        results[id(step)] = code.call(step.call.function, arguments, options)
    if len(ways) > 1 or len(engines := {step.preparation.engine for step in steps}) > 1:
        raise _Separate
    skips = all(
        step.call.options.skip_nulls and step.call.options.on_error == "raise" for step in steps
    )
    # A null in one column must not spare another call the row that it would fail on.
    skips &= all(step is steps[0] or len(step.inputs) == 1 for step in steps)
    options = Options(None, skips, engines.pop(), "raise", "list" if False in ways else "series")
    name = ", then ".join(step.call.name for step in steps)
    return steps[-1].call.in_place_of(code.function(results[id(steps[-1])], name), options)


def _fused(chain: Chain, columns: resolvers.Resolved) -> Job | None:
    with contextlib.suppress(_Separate, GpuUdfError):  # separate calls will tell of any error
        steps = _steps(chain, columns, itertools.count())
        preparation, last = (
            Preparation(_composed(steps, columns), columns, steps[-1].given),
            steps[-1],
        )
        plan = preparation.plain_plan()
        if plan is not None and plan.program.output.dtype == last.dtype:
            job = preparation.work()
            if isinstance(job, Job):
                context = job.device.id
                job.interpret = lambda batch, rows: last.interpret(batch, context)
                return job
    return None
