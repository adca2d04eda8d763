"""The forms of `map`: a function, and the `gpu_udf` namespaces of expressions and Series."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf import counters
from polars_gpu_udf.config import Engine, Lists
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.planning.options import OnError, Options, Strategy
from polars_gpu_udf.polars_compat import methods

if TYPE_CHECKING:
    from polars_gpu_udf.planning.planner import Planner
    from polars_gpu_udf.polars_compat.annotations import IntoExpr, ReturnDtype


@functools.cache
def _import_planning() -> None:
    """It brings in the runner, which a program may never need."""
    with counters.timing(None, "load_seconds"):
        importlib.import_module("polars_gpu_udf.planning.chains")


def _planner(function: Any, options: Options) -> Planner:
    _import_planning()
    from polars_gpu_udf.planning.planner import Planner

    return Planner(function, options)


def _expression(function: Any, options: Options, inputs: Sequence[pl.Expr | str]) -> pl.Expr:
    planner = _planner(function, options)
    from polars_gpu_udf.planning import chains

    return chains.expression(planner, inputs)


def _is_dtype(thing: Any) -> bool:
    if isinstance(thing, type):
        return issubclass(thing, pl.DataType) or thing in (int, float, str, bool, bytes)
    return isinstance(thing, pl.DataType | pl.DataTypeExpr)


def map(
    function: Callable[..., Any],
    *inputs: IntoExpr | dict[Any, Any] | set[Any] | frozenset[Any],
    return_dtype: ReturnDtype = None,
    skip_nulls: bool = True,
    engine: Engine | None = None,
    on_error: OnError = "raise",
    lists: Lists | None = None,
) -> pl.Expr:
    """Call a Python function on every row, compiled, with the results that Python would give.

    Parameters
    ----------
    function
        Takes one value from each input. A struct arrives as a dict.
    *inputs
        Expressions. A string names a column, and any other scalar is a literal. The first input
        names the result. After it, a dict or a set is passed whole to every row.
    return_dtype
        The result's dtype. By default it follows from the function and the input dtypes.
    skip_nulls
        A null in any input gives null, without a call. With False the function gets `None`.
    engine
        "gpu" and "cpu" insist on compiled code there, and "python" on the interpreter. "auto"
        takes the first of those that can run the function. The default comes from `Config`.
    on_error
        With "null", a row whose call raises gives null.
    lists
        What a List or Array value is: a "series", as in `map_elements`, or a plain "list".
        The default comes from `Config`.

    Examples
    --------
    >>> df = pl.DataFrame({"a": [3, 5], "b": [4, 12]})
    >>> df.select(gu.map(math.hypot, "a", "b")).to_series().to_list()
    [5.0, 13.0]
    """
    options = Options.parse(function, return_dtype, skip_nulls, engine, on_error, lists)
    if not inputs:
        raise UsageError("`map` needs at least one input after the function, such as a column name")
    if (dtype := next(filter(_is_dtype, inputs), None)) is not None:
        raise UsageError(f"{dtype!r} is among the inputs of `map`; write `return_dtype=` before it")
    if any(isinstance(x, dict | set | frozenset) for x in inputs):
        from polars_gpu_udf.planning.literals import capture_tables

        function, inputs = capture_tables(function, inputs)
    exprs = [x if isinstance(x, pl.Expr | str) else pl.lit(x) for x in inputs]
    return _expression(function, options, exprs)


@pl.api.register_expr_namespace("gpu_udf")
class ExprNamespace:
    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def map(
        self,
        function: Callable[[Any], Any],
        return_dtype: ReturnDtype = None,
        *,
        skip_nulls: bool = True,
        pass_name: bool = False,
        strategy: Strategy = "thread_local",
        engine: Engine | None = None,
        on_error: OnError = "raise",
        lists: Lists | None = None,
    ) -> pl.Expr:
        """`map_elements`, compiled. `polars_gpu_udf.map` describes the options.

        With `pass_name`, a List value is a Series with the column's name. `strategy` has no effect.

        Examples
        --------
        >>> df = pl.DataFrame({"x": [1, None, 3]})
        >>> df.select(pl.col("x").gpu_udf.map(lambda x: x / 2)).to_series().to_list()
        [0.5, None, 1.5]
        """
        options = Options.parse(
            function, return_dtype, skip_nulls, engine, on_error, lists, pass_name, strategy
        )
        return _expression(function, options, [self._expr])

    def rolling_map(
        self,
        function: Callable[[pl.Series], Any],
        window_size: int,
        weights: Sequence[float] | None = None,
        *,
        min_samples: int | None = None,
        center: bool = False,
        engine: Engine | None = None,
    ) -> pl.Expr:
        """Polars' `rolling_map`, compiled. The function gets each window as a Series.

        Examples
        --------
        >>> spread = pl.col("x").gpu_udf.rolling_map(lambda w: w.max() - w.min(), 2)
        >>> pl.DataFrame({"x": [1, 4, 2]}).select(spread).to_series().to_list()
        [None, 3, 2]
        """
        from polars_gpu_udf.planning.rolling import Rolling

        rolling = Rolling(function, window_size, weights, min_samples, center, engine)
        return rolling.expression(self._expr)


@pl.api.register_series_namespace("gpu_udf")
class SeriesNamespace:
    def __init__(self, series: pl.Series) -> None:
        self._series = series

    def map(
        self,
        function: Callable[[Any], Any],
        return_dtype: ReturnDtype = None,
        *,
        skip_nulls: bool = True,
        engine: Engine | None = None,
        on_error: OnError = "raise",
        lists: Lists | None = None,
    ) -> pl.Series:
        """`map_elements`, compiled. `polars_gpu_udf.map` describes the options.

        Examples
        --------
        >>> pl.Series(["a b", "c"]).gpu_udf.map(str.title).to_list()
        ['A B', 'C']
        """
        options = Options.parse(function, return_dtype, skip_nulls, engine, on_error, lists)
        return _planner(function, options).on_series(self._taken())

    def rolling_map(
        self,
        function: Callable[[pl.Series], Any],
        window_size: int,
        weights: Sequence[float] | None = None,
        *,
        min_samples: int | None = None,
        center: bool = False,
        engine: Engine | None = None,
    ) -> pl.Series:
        """Polars' `rolling_map`, compiled. The function gets each window as a Series."""
        expr = ExprNamespace(pl.nth(0)).rolling_map(
            function, window_size, weights, min_samples=min_samples, center=center, engine=engine
        )
        return self._taken().to_frame().select(expr).to_series()

    def _taken(self) -> pl.Series:
        methods.forget_namespace(self._series, "gpu_udf")
        return self._series
