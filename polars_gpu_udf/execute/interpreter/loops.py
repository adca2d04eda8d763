"""The loops that call a function for each row. One test more in them costs a tenth of the time."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.execute.interpreter.rows import Column
from polars_gpu_udf.polars_compat import series as cores

Function = Callable[..., Any]


def over(
    columns: Sequence[Column],
    start: int,
    count: int,
    function: Function,
    results: list[Any],
    *,
    skip_nulls: bool,
) -> Callable[[], None]:
    """What appends each row's result. After an exception, it goes on from the next row."""
    nullable = [column for column in columns if skip_nulls and column.series.has_nulls()]
    if len(columns) == 1 and columns[0].as_series:
        lists = columns[0].series.slice(start, count)
        return functools.partial(_of_series, lists, function, results, skip_nulls)
    if len(columns) == 1:
        values = iter(columns[0].values(start, count))
        return functools.partial(_one_or_null if nullable else _one, values, function, results)
    rows = zip(*(column.values(start, count) for column in columns), strict=True)
    if not nullable:
        return functools.partial(_several, rows, function, results)
    skipped = functools.reduce(operator.or_, (column.nulls(start, count) for column in nullable))
    marked = zip(skipped.to_list(), rows, strict=True)
    return functools.partial(_several_or_null, marked, function, results)


def _one(values: Iterator[Any], function: Function, results: list[Any]) -> None:
    for value in values:
        results.append(function(value))


def _one_or_null(values: Iterator[Any], function: Function, results: list[Any]) -> None:
    for value in values:
        results.append(None if value is None else function(value))


def _several(rows: Iterator[Any], function: Function, results: list[Any]) -> None:
    for args in rows:
        results.append(function(*args))


def _several_or_null(rows: Iterator[Any], function: Function, results: list[Any]) -> None:
    for skipped, args in rows:
        results.append(None if skipped else function(*args))


def _of_series(lists: pl.Series, function: Function, results: list[Any], skip_nulls: bool) -> None:
    """Polars' own loop makes each Series as it is needed, so that none outlives its row."""

    def call(value: pl.Series | None) -> None:
        results.append(None if value is None and skip_nulls else function(value))

    cores.map_elements(lists.slice(len(results)), call, pl.Null(), False)
