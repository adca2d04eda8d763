"""`map`, and the `gpu_udf` namespaces of expressions and Series."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from polars_gpu_udf.api import groups
from polars_gpu_udf.api.inputs import as_expressions, import_planning
from polars_gpu_udf.config import Engine, Lists
from polars_gpu_udf.planning.options import OnError, Options, Strategy
from polars_gpu_udf.polars_compat import methods

if TYPE_CHECKING:
    from polars_gpu_udf.planning.planner import Planner
    from polars_gpu_udf.polars_compat.annotations import IntoExpr, ReturnDtype


def _planner(function: Any, options: Options) -> Planner:
    import_planning()
    from polars_gpu_udf.planning.planner import Planner

    return Planner(function, options)


def _expression(function: Any, options: Options, inputs: Sequence[pl.Expr | str]) -> pl.Expr:
    planner = _planner(function, options)
    from polars_gpu_udf.planning import chains

    return chains.expression(planner, inputs)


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
    if any(isinstance(x, dict | set | frozenset) for x in inputs):
        from polars_gpu_udf.planning.literals import capture_tables

        function, inputs = capture_tables(function, inputs)
    return _expression(function, options, as_expressions("map", inputs))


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
        return_dtype: ReturnDtype = None,
        engine: Engine | None = None,
    ) -> pl.Expr:
        """Polars' `rolling_map`, compiled. The function gets each window as a Series.

        Without `return_dtype`, results are cast to the dtype of a column of numbers, as in Polars.
        For any other column it follows from the function.

        Examples
        --------
        >>> spread = pl.col("x").gpu_udf.rolling_map(lambda w: w.max() - w.min(), 2)
        >>> pl.DataFrame({"x": [1, 4, 2]}).select(spread).to_series().to_list()
        [None, 3, 2]
        """
        from polars_gpu_udf.planning.rolling import Rolling

        rolling = Rolling(function, window_size, weights, min_samples, center, engine, return_dtype)
        return rolling.expression(self._expr)

    def rolling_map_by(
        self,
        function: Callable[[pl.Series], Any],
        by: pl.Expr | pl.Series | str,
        window_size: timedelta | str,
        *,
        min_samples: int = 1,
        closed: Literal["left", "right", "both", "none"] = "right",
        return_dtype: ReturnDtype = None,
        engine: Engine | None = None,
    ) -> pl.Expr:
        """A function of windows of time, which are those of Polars' `rolling_sum_by`.

        The function gets each window as a Series, in the order of `by`. A row gives null if its
        `by` is null, or if its window has fewer than `min_samples` values that are not.

        Examples
        --------
        >>> df = pl.DataFrame({"minute": [0, 1, 5], "x": [1, 4, 2]})
        >>> spread = pl.col("x").gpu_udf.rolling_map_by(lambda w: w.max() - w.min(), "minute", "3i")
        >>> df.select(spread).to_series().to_list()
        [0, 3, 0]
        """
        from polars_gpu_udf.planning.time_windows import TimeWindows

        options = Options.parse(function, return_dtype, True, engine, "raise", "series")
        windows = TimeWindows(function, options, window_size, min_samples, closed)
        return windows.expression(self._expr, *as_expressions("rolling_map_by", [by]))

    def map_batches(
        self,
        function: Callable[[pl.Series], Any],
        return_dtype: ReturnDtype = None,
        *,
        returns_scalar: bool = False,
        engine: Engine | None = None,
    ) -> pl.Expr:
        """Polars' `map_batches`, compiled. `polars_gpu_udf.map_batches` describes the options.

        Examples
        --------
        >>> df = pl.DataFrame({"shop": [1, 1, 2], "sold": [3, 1, 2]})
        >>> share = pl.col("sold").gpu_udf.map_batches(lambda sold: sold / sold.sum())
        >>> df.select(share.over("shop")).to_series().to_list()
        [0.75, 0.25, 1.0]
        """
        return groups.map_batches(
            function,
            self._expr,
            return_dtype=return_dtype,
            returns_scalar=returns_scalar,
            engine=engine,
        )

    def scan(
        self,
        step: Callable[[Any, Any], Any],
        initial: Any,
        return_dtype: ReturnDtype = None,
        *,
        skip_nulls: bool = True,
        engine: Engine | None = None,
    ) -> pl.Expr:
        """The state after each row's `step`. `polars_gpu_udf.scan` describes the options.

        Examples
        --------
        >>> level = pl.col("flow").gpu_udf.scan(lambda level, flow: max(level + flow, 0), 0)
        >>> pl.DataFrame({"flow": [3, -5, None, 2]}).select(level).to_series().to_list()
        [3, 0, None, 2]
        """
        return groups.scan(
            step,
            initial,
            self._expr,
            return_dtype=return_dtype,
            skip_nulls=skip_nulls,
            engine=engine,
        )

    def fold(
        self,
        step: Callable[[Any, Any], Any],
        initial: Any,
        return_dtype: ReturnDtype = None,
        *,
        skip_nulls: bool = True,
        engine: Engine | None = None,
    ) -> pl.Expr:
        """The last state of a `scan`, as an aggregate. With no rows it is `initial`."""
        return groups.fold(
            step,
            initial,
            self._expr,
            return_dtype=return_dtype,
            skip_nulls=skip_nulls,
            engine=engine,
        )


_OWN = ExprNamespace(pl.nth(0))  # the one column of a Series' frame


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
        return_dtype: ReturnDtype = None,
        engine: Engine | None = None,
    ) -> pl.Series:
        """Polars' `rolling_map`, compiled. The function gets each window as a Series."""
        options: dict[str, Any] = {"min_samples": min_samples, "center": center, "engine": engine}
        return self._selected(
            _OWN.rolling_map(function, window_size, weights, return_dtype=return_dtype, **options)
        )

    def map_batches(
        self,
        function: Callable[[pl.Series], Any],
        return_dtype: ReturnDtype = None,
        *,
        returns_scalar: bool = False,
        engine: Engine | None = None,
    ) -> pl.Series:
        """A function of the whole Series, compiled. A scalar comes in a Series of one item."""
        return self._selected(
            _OWN.map_batches(function, return_dtype, returns_scalar=returns_scalar, engine=engine)
        )

    def scan(
        self,
        step: Callable[[Any, Any], Any],
        initial: Any,
        return_dtype: ReturnDtype = None,
        *,
        skip_nulls: bool = True,
        engine: Engine | None = None,
    ) -> pl.Series:
        """The state after each item's `step`. `polars_gpu_udf.scan` describes the options."""
        return self._selected(
            _OWN.scan(step, initial, return_dtype, skip_nulls=skip_nulls, engine=engine)
        )

    def fold(
        self,
        step: Callable[[Any, Any], Any],
        initial: Any,
        return_dtype: ReturnDtype = None,
        *,
        skip_nulls: bool = True,
        engine: Engine | None = None,
    ) -> Any:
        """The last state of a `scan`. It is a value, as the sum of a Series is.

        Examples
        --------
        >>> pl.Series([4, 0, 7]).gpu_udf.fold(lambda number, digit: 10 * number + digit, 0)
        407
        """
        expr = _OWN.fold(step, initial, return_dtype, skip_nulls=skip_nulls, engine=engine)
        return self._selected(expr).to_list()[0]

    def _selected(self, expr: pl.Expr) -> pl.Series:
        return self._taken().to_frame().select(expr).to_series()

    def _taken(self) -> pl.Series:
        methods.forget_namespace(self._series, "gpu_udf")
        return self._series
