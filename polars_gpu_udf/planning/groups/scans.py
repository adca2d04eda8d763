"""`scan` and `fold`: a loop over each group's rows, with a state that passes from row to row."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import polars as pl

from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.execute.interpreter import snapshots
from polars_gpu_udf.execute.interpreter.failures import show
from polars_gpu_udf.planning.groups.expressions import GroupExpression
from polars_gpu_udf.planning.groups.jobs import GroupPlan, describe_group
from polars_gpu_udf.planning.options import Options

Function = Callable[..., Any]

_failed_at: ContextVar[str] = ContextVar("failed_at", default="")  # in this thread's last loop


def _field(position: int) -> str:
    return f"input_{position}"


def _rows(names: tuple[str, ...]) -> Callable[[pl.Series], Iterator[tuple[Any, ...]]]:
    """Several inputs come as one struct, so that Polars stretches a literal and checks lengths."""
    if len(names) == 1:
        return lambda column: zip(column)
    return lambda column: zip(*[column.struct.field(name) for name in names])  # noqa: B905


def _has_null(row: tuple[Any, ...]) -> bool:
    return any(value is None for value in row)


def _for_kernel(
    step: Function, initial: Any, rows: Function, dtype: Any, *, skip_nulls: bool, is_fold: bool
) -> Function:
    states = origins.load_compiler("polars_gpu_udf.compiler.libraries.polars.states")

    def loop(column: pl.Series) -> Any:
        state = states.first_state(initial)
        steps = states.begin_fold() if is_fold else states.begin_scan(len(column), dtype)
        for row in rows(column):
            if skip_nulls and _has_null(row):
                states.skipped(steps)
            else:
                state = step(state, *row)
                states.stepped(steps, state)
        written = states.end(steps)
        return state if is_fold else written

    return loop


class Scan(GroupExpression):
    """With `returns_scalar` it is a fold. Each group starts from a copy of `initial`."""

    def __init__(
        self, step: Function, initial: Any, options: Options, *, returns_scalar: bool
    ) -> None:
        # A null list is no group, whatever is done with null values.
        super().__init__(step, options._replace(skip_nulls=True), returns_scalar=returns_scalar)
        self._initial, self._skip_nulls = copy.deepcopy(initial), options.skip_nulls

    def arguments(self, columns: list[pl.Expr]) -> list[pl.Expr]:
        if len(columns) == 1:
            return columns
        fields = [column.alias(_field(position)) for position, column in enumerate(columns)]
        return [pl.struct(fields).alias(columns[0].meta.output_name())]

    def plan_for(self, dtypes: Sequence[Any], dtype: Any) -> GroupPlan:
        fields = {_field(position): each for position, each in enumerate(dtypes)}
        rows = _rows(tuple(fields))
        options = {"skip_nulls": self._skip_nulls, "is_fold": self.returns_scalar}
        return GroupPlan(
            self.around(_for_kernel(self.function, self._initial, rows, dtype, **options)),
            [pl.List(dtypes[0] if len(dtypes) == 1 else pl.Struct(fields))],
            self.result_dtype(dtype),
            lambda column: self._in_python(rows(column)),
            _describe,
        )

    def _in_python(self, rows: Iterator[tuple[Any, ...]]) -> Any:
        step, skips, keeps = self.function, self._skip_nulls, not self.returns_scalar
        state, results = copy.deepcopy(self._initial), list[Any]()
        _failed_at.set("")
        for number, row in enumerate(rows):
            if skips and (row[0] is None if len(row) == 1 else _has_null(row)):
                result = None
            else:
                try:
                    result = state = step(state, *row)
                except Exception:
                    values = ", ".join(map(show, row))
                    _failed_at.set(f"{values} and the state {show(state)}, in row {number} of ")
                    raise
            if keeps:
                results.append(snapshots.snapshot(result))
        return results if keeps else state


def _describe(column: pl.Series | list[Any]) -> str:
    items = column[:20].to_list() if isinstance(column, pl.Series) else column[:20]
    if all(type(item) is dict and _field(0) in item for item in items):
        items = [tuple(item.values()) for item in items]
    return _failed_at.get() + describe_group(items)
