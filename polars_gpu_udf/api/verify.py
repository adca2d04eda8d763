"""`verify`: comparing a function's compiled answers with Python's."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

import polars as pl
from polars.testing import assert_series_equal

from polars_gpu_udf import counters
from polars_gpu_udf.api import expressions
from polars_gpu_udf.errors import CompileError, UsageError
from polars_gpu_udf.execute.interpreter.failures import name_of

if TYPE_CHECKING:
    from polars_gpu_udf.polars_compat.annotations import ReturnDtype

_shown = reprlib.Repr()
_shown.maxstring = _shown.maxother = 100


def verify(
    function: Callable[..., Any],
    *columns: pl.Series | Iterable[Any],
    return_dtype: ReturnDtype = None,
    engine: Literal["cpu", "gpu"] = "cpu",
    rel_tol: float = 0.0,
) -> None:
    """Check that a function gives the same answers compiled as in Python, and raises for the same.

    Compiled code uses what you have registered, and Python does not. So this tests a replacement:
    pass its target, or any function that calls it. The function runs twice for each row.

    Parameters
    ----------
    function
        Takes one value from each column.
    *columns
        Series or lists, of one length.
    return_dtype
        As for `map`.
    engine
        Where the compiled code runs.
    rel_tol
        By how much floats may differ, as a share of their size.

    Raises
    ------
    AssertionError
        With the first row that differs, or if no row ran compiled.
    CompileError
        If the function does not compile.

    Examples
    --------
    >>> gu.verify(lambda text, n: text[:n], ["polar", "bear"], [2, 10])
    """
    if any(isinstance(each, str | bytes) or not isinstance(each, Iterable) for each in columns):
        raise UsageError("`verify` takes a list or Series for each argument, not a single value")
    series = [each if isinstance(each, pl.Series) else pl.Series(each) for each in columns]
    if len(set(map(len, series))) != 1 or engine not in ("cpu", "gpu"):
        raise UsageError('`verify` takes columns of one length, and the engine "cpu" or "gpu"')
    frame = pl.DataFrame({str(i): each for i, each in enumerate(series)})

    def run(function: Any, dtype: Any, engine: Any) -> pl.Series:
        options: dict[str, Any] = {"return_dtype": dtype, "engine": engine, "on_error": "null"}
        return frame.select(expressions.map(function, *frame.columns, **options)).to_series()

    def returns(*values: Any) -> bool:
        function(*values)
        return True

    before = counters.stats()
    try:
        ours = run(function, return_dtype, engine)
    except CompileError as error:  # its own advice is an engine that `verify` does not take
        if not error.blockers:
            raise
        first = error.blockers[0]
        message = f"`{name_of(function)}` does not compile: {first}. Instead, {first.hint}"
        raise CompileError(message, blockers=error.blockers) from None
    if (counters.stats() - before).rows_python >= frame.drop_nulls().height:
        raise AssertionError(f"no row of `{name_of(function)}` ran compiled, so nothing was tested")
    pythons = run(function, ours.dtype, "python")
    we_return, python_returns = (run(returns, pl.Boolean, each) for each in (engine, "python"))
    for row in (ours.ne_missing(pythons) | we_return.ne_missing(python_returns)).arg_true():
        if we_return[row] != python_returns[row] or not _close(ours, pythons, row, rel_tol):
            arguments = ", ".join(map(_shown.repr, frame.row(row)))
            raise AssertionError(
                f"`{name_of(function)}({arguments})`, in row {row}, {_did(ours, we_return, row)} "
                f"compiled, but {_did(pythons, python_returns, row)} in Python"
            )


def _close(ours: pl.Series, pythons: pl.Series, row: int, rel_tol: float) -> bool:
    try:
        assert_series_equal(ours.slice(row, 1), pythons.slice(row, 1), rel_tol=rel_tol, abs_tol=0)
    except AssertionError:
        return False
    return True


def _did(results: pl.Series, returned: pl.Series, row: int) -> str:
    return f"gives {_shown.repr(results.slice(row, 1).to_list()[0])}" if returned[row] else "raises"
