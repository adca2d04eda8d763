"""Functions of whole groups, and of a state that passes from row to row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gpu_udf.api.inputs import as_expressions, import_planning
from polars_gpu_udf.config import Engine
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.planning.options import Options
from polars_gpu_udf.polars_compat import methods

if TYPE_CHECKING:
    from polars_gpu_udf.planning.groups.frames import MapGroups
    from polars_gpu_udf.polars_compat.annotations import IntoExpr, ReturnDtype


def map_batches(
    function: Callable[..., Any],
    *inputs: IntoExpr,
    return_dtype: ReturnDtype = None,
    returns_scalar: bool = False,
    engine: Engine | None = None,
) -> pl.Expr:
    """Polars' `map_batches`, compiled: a function of each group, or else of the whole column.

    Parameters
    ----------
    function
        Takes a Series for each input, and returns a Series or a NumPy array.
    *inputs
        Expressions. A string names a column. The first input names the result.
    return_dtype
        The dtype of the result's items. By default it follows from the function.
    returns_scalar
        The function returns one value, so the expression is an aggregate.
    engine
        As for `map`.

    Examples
    --------
    >>> df = pl.DataFrame({"shop": [1, 1, 2], "price": [2.0, 4.0, 5.0], "sold": [3, 1, 2]})
    >>> def average(price, sold):
    ...     return (price * sold).sum() / sold.sum()
    >>> paid = gu.map_batches(average, "price", "sold", returns_scalar=True)
    >>> df.group_by("shop", maintain_order=True).agg(paid)["price"].to_list()
    [2.5, 5.0]
    """
    options = Options.parse(function, return_dtype, True, engine, "raise", "series")
    if not isinstance(returns_scalar, bool):
        raise UsageError(f"`returns_scalar` must be True or False, not {returns_scalar!r}")
    columns = as_expressions("map_batches", inputs)
    import_planning()
    from polars_gpu_udf.planning.groups.batches import Batches

    return Batches(function, options, returns_scalar=returns_scalar).expression(columns)


def scan(
    step: Callable[..., Any],
    initial: Any,
    *inputs: IntoExpr,
    return_dtype: ReturnDtype = None,
    skip_nulls: bool = True,
    engine: Engine | None = None,
) -> pl.Expr:
    """Set `state = step(state, *values)` for each row in order, and give the state after each.

    It starts again for each group.

    Parameters
    ----------
    step
        Takes the state and one value from each input, and returns the next state.
    initial
        The first state. Each group gets its own copy, which `step` may change.
    *inputs
        Expressions, as for `map`.
    return_dtype
        The dtype of a state. By default it follows from the function, as for `map`.
    skip_nulls
        A row with a null gives null and leaves the state. With False, `step` gets `None`.
    engine
        As for `map`.

    Examples
    --------
    >>> df = pl.DataFrame({"bought": [5, 0, 2], "sold": [1, 9, 1]})
    >>> stock = gu.scan(lambda left, a, b: max(left + a - b, 0), 0, "bought", "sold")
    >>> df.select(stock).to_series().to_list()
    [4, 0, 1]
    """
    options = Options.parse(step, return_dtype, skip_nulls, engine, "raise", "series")
    return _looping(step, initial, as_expressions("scan", inputs), options, returns_scalar=False)


def fold(
    step: Callable[..., Any],
    initial: Any,
    *inputs: IntoExpr,
    return_dtype: ReturnDtype = None,
    skip_nulls: bool = True,
    engine: Engine | None = None,
) -> pl.Expr:
    """The last state of a `scan`, as an aggregate. With no rows it is `initial`.

    Examples
    --------
    >>> digits = pl.DataFrame({"digit": [4, 0, 7]})
    >>> digits.select(gu.fold(lambda number, digit: 10 * number + digit, 0, "digit")).item()
    407
    """
    options = Options.parse(step, return_dtype, skip_nulls, engine, "raise", "series")
    return _looping(step, initial, as_expressions("fold", inputs), options, returns_scalar=True)


def _looping(
    step: Any, initial: Any, inputs: Sequence[pl.Expr | str], options: Options, returns_scalar: bool
) -> pl.Expr:
    if isinstance(initial, pl.Expr):
        raise UsageError("`initial` must be a Python value, such as 0.0, not an expression")
    import_planning()
    from polars_gpu_udf.planning.groups.scans import Scan

    return Scan(step, initial, options, returns_scalar=returns_scalar).expression(inputs)


@pl.api.register_dataframe_namespace("gpu_udf")
class DataFrameNamespace:
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def map_groups(
        self,
        function: Callable[[pl.DataFrame], pl.DataFrame],
        by: IntoExpr | Iterable[IntoExpr],
        *,
        engine: Engine | None = None,
    ) -> pl.DataFrame:
        """`group_by(by, maintain_order=True).map_groups(function)`, compiled.

        The function takes each group as a DataFrame, keys included, and returns a DataFrame.

        Examples
        --------
        >>> df = pl.DataFrame({"shop": [1, 1, 2], "sold": [3, 7, 2]})
        >>> df.gpu_udf.map_groups(lambda shop: shop.sort("sold").tail(1), "shop").rows()
        [(1, 7), (2, 2)]
        """
        methods.forget_namespace(self._frame, "gpu_udf")
        return _group_frames(function, by, engine).eager(self._frame)


@pl.api.register_lazyframe_namespace("gpu_udf")
class LazyFrameNamespace:
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame

    def map_groups(
        self,
        function: Callable[[pl.DataFrame], pl.DataFrame],
        by: IntoExpr | Iterable[IntoExpr],
        *,
        schema: Mapping[str, Any] | None = None,
        engine: Engine | None = None,
    ) -> pl.LazyFrame:
        """As on a DataFrame. `schema` is the result's, and by default follows from the function."""
        methods.forget_namespace(self._frame, "gpu_udf")
        return _group_frames(function, by, engine).lazy(self._frame, schema)


def _group_frames(function: Any, by: Any, engine: Engine | None) -> MapGroups:
    options = Options.parse(function, None, True, engine, "raise", "series")
    import_planning()
    from polars_gpu_udf.planning.groups.frames import MapGroups

    return MapGroups(function, options, by)
