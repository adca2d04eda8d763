"""What still works when Polars changes a private or unstable part."""

import datetime as dt

import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.polars_compat import resolvers, series

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")

FRAME = pl.DataFrame({"g": [1, 1, 2], "x": [1, 2, None], "xs": [[1, 2], None, [3]]})
x = pl.col("x")


def test_this_polars_has_the_fast_ways():
    assert series.Core is not None and resolvers._pipe_with_dtype is not None


@pytest.mark.parametrize(
    "function", [len, str, lambda xs: xs * 2, lambda xs: {"day": dt.date(2020, 1, xs[0])}, set]
)
def test_without_the_core_of_a_series(function, monkeypatch):
    want = FRAME["xs"].map_elements(function)
    monkeypatch.setattr(series, "Core", None)
    for dtype in None, want.dtype:
        got = FRAME["xs"].gpu_udf.map(function, dtype, engine="python")
        assert (got.dtype, got.to_list()) == (want.dtype, want.to_list())


@pytest.mark.parametrize("engine", ["cpu", "python"])
def test_without_pipe_with_dtype(engine, monkeypatch):
    monkeypatch.setattr(resolvers, "_pipe_with_dtype", None)
    got = FRAME.lazy().select(
        a=gu.map(lambda a, b: a / b, x, 2, engine=engine),
        b=x.gpu_udf.rolling_map(lambda w: w.sum(), 2, engine=engine).over("g"),
    )
    assert_frame_equal(got.collect(), FRAME.select(a=x / 2, b=x.rolling_sum(2).over("g")))


def test_users_hear_of_no_unstable_call_of_ours():
    with pl.Config(warn_unstable=True):
        assert_series_equal(FRAME.select(x.gpu_udf.map(abs, engine="cpu"))["x"], FRAME["x"])


@pytest.mark.parametrize("dtype", [None, pl.Float64])
def test_a_schema_starts_no_gpu_and_builds_nothing(dtype, cold, monkeypatch):
    query = FRAME.lazy().select(x.gpu_udf.map(lambda v: v / 3, dtype))
    with monkeypatch.context() as patch:
        patch.delattr("polars_gpu_udf.execute.device.context.acquire")
        assert query.collect_schema() == {"x": pl.Float64}
    assert (gu.stats().compiles, gu.stats().loads) == (0, 0)
    assert ":run()" in query.explain()
    assert query.collect()["x"].to_list() == [1 / 3, 2 / 3, None]
