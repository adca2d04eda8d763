"""Giving columns a twin on the GPU, which the runner then finds by the host's address."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_gpu_udf.compiler.ir.layout import Shape, lay_out
from polars_gpu_udf.errors import DeviceError
from polars_gpu_udf.execute import activity
from polars_gpu_udf.execute.device.context import Context
from polars_gpu_udf.execute.native import arrow_streams, kernel_layouts
from polars_gpu_udf.execute.native.interface import Failure
from polars_gpu_udf.execute.native.library import runner


def _private_copy(series: pl.Series) -> pl.Series:
    """The original may be a view of a NumPy array, which its owner is free to change."""
    if len(series) == 1:
        return series.gather([0])
    return pl.concat([series[:1], series[1:]], rechunk=True)


def _keep(series: pl.Series, context: Context) -> pl.Series:
    (node,) = lay_out([("", series.dtype)])
    # Of categories, only those that occur ever go to the GPU.
    if series.is_empty() or node.shape >= Shape.NULL or kernel_layouts.is_category(series.dtype):
        return series
    source = arrow_streams.Exported(_private_copy(series))
    schema = arrow_streams.Schema(series.dtype)
    result = runner.gu_new_stream()
    try:
        nodes = kernel_layouts.describe([node])
        status = runner.gu_persist(context.native, nodes, schema.address, source.address, result)
        if status == Failure.BROKEN_STREAM:
            raise arrow_streams.broken(f"the column {series.name!r}")
        if status:
            raise context.driver.error(status, "copying a column")
        return arrow_streams.imported(result).alias(series.name)
    finally:
        runner.gu_free_stream(result)


def keep(
    columns: Sequence[pl.Series], context: Context
) -> tuple[list[pl.Series], dict[str, DeviceError]]:
    """Equal columns, and by their names why some are on the host alone."""
    kept, problems = [], {}
    for series in columns:
        try:
            kept.append(_keep(series, context))
        except DeviceError as problem:
            kept.append(series)
            problems[series.name] = problem.with_traceback(None)
    activity.watch_memory()
    return kept, problems
