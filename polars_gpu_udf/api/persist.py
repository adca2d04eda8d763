"""`persist`: columns that also stay on the GPU."""

from __future__ import annotations

from typing import TypeVar

import polars as pl

from polars_gpu_udf import config
from polars_gpu_udf.errors import UsageError, warn
from polars_gpu_udf.execute import residents
from polars_gpu_udf.execute.device.context import Context
from polars_gpu_udf.planning import engines

Data = TypeVar("Data", pl.DataFrame, pl.Series)


def persist(data: Data) -> Data:
    """Keep a copy of the columns on the GPU, so that `map` need not upload them again.

    A copy is freed when nothing refers to its column any more, or by `reset`. If a column does not
    fit on the GPU, you get a warning and all still works.

    Parameters
    ----------
    data
        A DataFrame or a Series.

    Returns
    -------
    DataFrame or Series
        Equal to `data`. Use it in place of `data`. Without a GPU, it is `data` itself.

    Examples
    --------
    >>> df = gu.persist(pl.DataFrame({"x": [1.0, 4.0]}))
    >>> df.select(pl.col("x").gpu_udf.map(math.sqrt)).to_series().to_list()
    [1.0, 2.0]
    """
    if not isinstance(data, pl.DataFrame | pl.Series):
        advice = "; call `collect()` first" if isinstance(data, pl.LazyFrame) else ""
        raise UsageError(
            f"`persist` takes a DataFrame or Series, not {type(data).__name__}{advice}"
        )
    device = engines.choose_device("auto", config.current())
    if not isinstance(device, Context):
        return data
    columns = [data] if isinstance(data, pl.Series) else data.get_columns()
    kept, problems = residents.keep(columns, device)
    if problems:
        names = ", ".join(map(repr, problems))
        reason = next(iter(problems.values()))
        warn(f"gpu_udf could not keep {names} on the GPU, so each query uploads that: {reason}")
    if isinstance(data, pl.Series):
        return kept[0]
    return pl.DataFrame(kept) if kept else data
