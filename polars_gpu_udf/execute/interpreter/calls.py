"""The interpreter: for functions that do not compile, and for rows that a kernel has flagged."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.errors import GpuUdfError, ResultError
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.interpreter import failures, lists, values
from polars_gpu_udf.ir import dtypes

_STEP = 2**16  # rows that become Python objects at a time


def row_count(batch: Sequence[pl.Series]) -> int:
    """Columns of one row, such as literals, stretch to the length of the others."""
    lengths = {len(series) for series in batch} - {1}
    if len(lengths) > 1:
        raise pl.exceptions.ShapeError(f"gpu_udf.map got inputs of lengths {sorted(lengths)}")
    return lengths.pop() if lengths else 1


def finish(series: pl.Series, dtype: Any) -> pl.Series:
    """From `values.storage_dtype(dtype)` to `dtype`."""
    try:
        return series if series.dtype == dtype else series.cast(dtype)
    except pl.exceptions.InvalidOperationError as error:
        raise ResultError(f"a result does not fit `return_dtype`: {error}") from None


@dataclass(frozen=True)
class Callee:
    """A function, and how `map` calls it."""

    function: Any
    inputs: Sequence[tuple[pl.Expr, Any]]
    skip_nulls: bool
    null_on_error: bool
    wants_series: bool

    @property
    def name(self) -> str:
        return failures.name_of(self.function)

    def where(self, args: Sequence[Any]) -> str:
        names = [expr.meta.output_name(raise_if_undetermined=False) for expr, _ in self.inputs]
        return failures.where([name or "" for name in names], args)

    def adapted(self) -> Callable[..., Any]:
        """The function, taking lists as `to_list` gives them."""
        function: Callable[..., Any] = self.function
        inner = [getattr(dtype, "inner", None) for _, dtype in self.inputs]
        if all(dtype is None for dtype in inner):
            return function

        def call_with(convert: Callable[[Any, Any], Any], args: Sequence[Any]) -> Any:
            pairs = zip(args, inner, strict=True)
            return function(*(a if a is None or d is None else convert(a, d) for a, d in pairs))

        def call(*args: Any) -> Any:
            try:
                if not self.wants_series:
                    return call_with(lambda items, _: lists.ListArgument(items), args)
            except lists.WantsSeries:
                pass
            except lists.AmbiguousOperator as problem:
                raise problem.error().with_traceback(problem.__traceback__) from None
            return call_with(lambda items, dtype: pl.Series(items, dtype=dtype), args)

        return call

    def infer_dtype(self) -> Any:
        """From the return annotation, or else from a call with dummy values."""
        try:
            annotation = inspect.signature(self.function).return_annotation
            if isinstance(annotation, str):
                annotation = typing.get_type_hints(getattr(self.function, "func", self.function))[
                    "return"
                ]
            if (dtype := dtypes.of_annotation(annotation)) is not None and dtypes.is_complete(
                dtype
            ):
                return dtype
        except Exception:  # an annotation is only a hint
            pass
        args = [dtypes.dummy(dtype) for _, dtype in self.inputs]
        try:
            dtype = dtypes.of_value(result := self.adapted()(*args))
            outcome = f"returned {failures.show(result)}"
        except GpuUdfError as error:
            if not isinstance(error, ResultError):
                raise
            dtype, outcome = pl.Null(), f"showed that {error}"
        except Exception as error:
            dtype, outcome = pl.Null(), f"raised {type(error).__name__}: {error}"
        if not dtypes.is_complete(dtype):
            raise ResultError(
                f"cannot infer the dtype that `{self.name}` returns: a trial call with "
                f"{self.where(args)} {outcome}. Pass `return_dtype`"
            )
        return dtype


class Interpreter:
    """With `exact`, `dtype` was inferred, and so must not round an integer."""

    def __init__(self, callee: Callee, dtype: Any, activity: Activity, *, exact: bool) -> None:
        self.callee, self.dtype, self.activity, self.exact = callee, dtype, activity, exact

    def __call__(self, batch: Sequence[pl.Series], *, return_dtype: Any = None) -> pl.Series:
        with self.activity.batch(None):
            series = self.run(batch[: len(self.callee.inputs)], None, self.activity.advance)
        return finish(series, self.dtype)

    def run(
        self, batch: Sequence[pl.Series], context: int | None, done: Callable[[int], Any] = int
    ) -> pl.Series:
        """The results in their storage dtype."""
        rows, parts = row_count(batch), []
        for start in range(0, rows or 1, _STEP):
            count = min(_STEP, rows - start)
            columns = [
                series.slice(start, count).to_list()
                if len(series) == rows
                else series.to_list() * count
                for series in batch
            ]
            counters.add(context, rows_python=count)
            parts.append(self._to_series(self._call_each(columns), columns))
            done(count)
        return parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=True)

    def _call_each(self, columns: list[list[Any]]) -> list[Any]:
        callee, results = self.callee, list[Any]()
        function, append, skips = callee.adapted(), results.append, callee.skip_nulls
        rows: Any = iter(columns[0]) if len(columns) == 1 else zip(*columns, strict=True)
        with self.activity.interpreting(results):
            while len(results) < len(columns[0]):
                try:
                    if len(columns) == 1:
                        for value in rows:
                            append(None if value is None and skips else function(value))
                    else:
                        for args in rows:
                            append(None if skips and None in args else function(*args))
                except Exception as error:
                    if not callee.null_on_error or isinstance(error, GpuUdfError):
                        args = [column[len(results)] for column in columns]
                        context = f"raised by `{callee.name}` for {callee.where(args)}"
                        raise failures.explained(error, f"{error} ({context})".lstrip()) from None
                    append(None)
        return results

    def _to_series(self, results: list[Any], columns: list[list[Any]]) -> pl.Series:
        try:
            return values.to_series(results, self.dtype, exact=self.exact)
        except values.Misfit as misfit:
            args = [column[misfit.index] for column in columns]
            raise ResultError(
                f"`{self.callee.name}` returned {failures.show(misfit.value)} for "
                f"{self.callee.where(args)}, which does not fit {misfit.dtype}. "
                "Pass a `return_dtype` that holds it"
            ) from None
