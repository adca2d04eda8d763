"""A Series where a plain list would do too, and as a result, against `map_elements`."""

import datetime as dt
import math

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu


def assert_as_polars(function, column, reruns=0):
    before = gu.stats()
    got = column.gpu_udf.map(function, lists="series")
    assert (gu.stats() - before).rows_python <= reruns
    want = column.map_elements(function)
    assert (got.dtype, got.to_physical().to_list()) == (want.dtype, want.to_physical().to_list())


TICKS = pl.Series([[1001, None, 5007], [], None, [7]])
MOMENTS = TICKS.cast(pl.List(pl.Datetime("ns", "Asia/Tokyo")))
EVENTS = MOMENTS.list.eval(pl.struct(at=pl.element(), n=pl.element().is_null().cast(pl.Int8)))


@pytest.mark.parametrize(
    "column",
    [
        *(TICKS.cast(pl.List(dtype)) for dtype in (pl.Int16, pl.Duration("ns"), pl.Time)),
        *(MOMENTS, EVENTS, MOMENTS.implode()),
    ],
    ids=["Int16", "Duration", "Time", "Datetime", "Struct", "List"],
)
def test_a_result_keeps_widths_and_nanoseconds(engine, column):
    assert_as_polars(lambda xs: xs.reverse().shift(-1), column)


DAY, NOON = dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 12)


@pytest.mark.parametrize(
    ("dtype", "items", "absent"),
    [
        (pl.Int8, [1, -3], 300),
        (pl.Float32, [0.5, math.nan], 0.1),
        (pl.Categorical, ["a", "b"], "c"),
        (pl.Date, [DAY, dt.date.min], dt.date.max),
        (pl.Datetime("ms"), [NOON, dt.datetime(1970, 1, 1)], NOON.replace(microsecond=5)),
    ],
)
def test_in(engine, dtype, items, absent):
    column = pl.Series([items, items[:1], [None], []], dtype=pl.List(dtype))
    last = items[-1]
    assert_as_polars(lambda xs: [last in xs, absent in xs, None in xs], column)


def test_arrays_of_series(engine):
    assert_as_polars(lambda xs: np.unique(xs).tolist(), pl.Series([["b", "a", "b"]]))
    points = pl.Series([[[1, 2], [3, 5]]], dtype=pl.List(pl.Array(pl.Float32, 2)))
    rows = lambda xs: np.array(xs)[0] + np.vstack(xs).sum(axis=0) + np.array([xs[0], xs[1]])[1]
    assert_as_polars(lambda xs: rows(xs).tolist(), points)


def test_a_scipy_ufunc_keeps_nulls(engine):
    special = pytest.importorskip("scipy.special")
    assert_as_polars(lambda xs: special.expit(xs), pl.Series([[0.0, None], [math.inf]]))
