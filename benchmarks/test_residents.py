"""Moving fewer bytes: columns that stay on the GPU, and windows over one upload."""

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import queries, workloads
from benchmarks.conftest import check, frame, in_mode

ROLLING_ROWS = {"gpu_udf": 10**7, "Polars": 10**4}

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore")]


def is_near(lat1, lon1, lat2, lon2):
    return workloads.haversine(lat1, lon1, lat2, lon2) < 500


FUNCTIONS = {"haversine": workloads.haversine, "is_near": is_near}
PERSISTED = [("haversine", "eager"), ("is_near", "eager"), ("is_near", "lazy")]


@pytest.mark.parametrize(("name", "mode"), PERSISTED)
@pytest.mark.parametrize("where", ["plain", "persisted"])
def test_persist(where, name, mode, benchmark, label):
    function, inputs = FUNCTIONS[name], frame("haversine", 10**8)
    inputs = gu.persist(inputs) if where == "persisted" else inputs
    query = in_mode(mode, inputs, gu.map(function, *"abcd", engine="gpu"))
    check(function, inputs, query())
    label("persist", name, mode, where)
    benchmark.pedantic(lambda: query().height, rounds=7, warmup_rounds=2)


def test_device_columns(benchmark, label):
    inputs = frame("haversine", 10**8)
    columns = [gu.map_to_device(float, column) for column in inputs]
    query = lambda: gu.map_to_device(workloads.haversine, *columns, engine="gpu")
    check(workloads.haversine, inputs, query().to_series().to_frame())
    label("device columns")
    benchmark.pedantic(lambda: len(query()), rounds=7, warmup_rounds=2)


@pytest.mark.parametrize("who", ROLLING_ROWS)
def test_rolling_map(who, benchmark, label):
    rows, x = ROLLING_ROWS[who], pl.col("x")
    inputs = pl.DataFrame({"x": 1 + np.random.default_rng(0).random(rows)})
    theirs = x.rolling_map(queries.drawdown, 50)
    expr = theirs if who == "Polars" else x.gpu_udf.rolling_map(queries.drawdown, 50, engine="gpu")
    label("rolling", who, rows=rows)
    result = benchmark.pedantic(
        in_mode("eager", inputs, expr), rounds=3 if rows > 10**4 else 1, warmup_rounds=rows > 10**4
    )
    assert result.tail(100).equals(inputs.tail(149).select(theirs).tail(100))
