"""Dates and a dynamic program beside `map_elements`, and the price of falling back."""

import shlex

import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import workloads
from benchmarks.conftest import check
from tests.samples.corpus import CASES

NAMES = ("next_working_day", "edit_distance")
ROWS, INTERPRETED_ROWS = 10**7, 10**5

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_on_the_gpu(name, gpu_udf_benchmark, label):
    inputs, function = workloads.everyday_frame(name, ROWS), CASES[name].fn
    expr = gu.map(function, *inputs.columns, engine="gpu")
    gu.reset_stats()
    check(function, inputs, inputs.select(expr))
    label(name, "gpu_udf", rows=ROWS, flagged=gu.stats().rows_python / ROWS)
    gpu_udf_benchmark(lambda: inputs.select(expr).height, state="hot")


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_compiling(name, gpu_udf_benchmark, label):
    inputs, function = workloads.everyday_frame(name, 1000), CASES[name].fn
    expr = gu.map(function, *inputs.columns, engine="gpu")
    label(name, "cold")
    check(function, inputs, gpu_udf_benchmark(lambda: inputs.select(expr), state="cold", rounds=1))


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_map_elements(name, benchmark, label):
    inputs, function = workloads.everyday_frame(name, INTERPRETED_ROWS), CASES[name].fn
    dtype = gu.compile(function, *inputs.dtypes, engine="cpu").return_dtype
    if inputs.width == 1:
        expr = pl.first().map_elements(function, dtype)
    else:
        expr = pl.struct(pl.all()).map_elements(lambda r: function(r["a"], r["b"]), dtype)
    label(name, "map_elements", rows=INTERPRETED_ROWS)
    rounds = 1 if name == "edit_distance" else 5
    check(function, inputs, benchmark.pedantic(lambda: inputs.select(expr), rounds=rounds))


@pytest.mark.no_gpu
@pytest.mark.parametrize("who", ["gpu_udf", "map_elements"])
def test_falling_back(who, benchmark, label):
    inputs, function = workloads.everyday_frame("strip_lower", 10**5), lambda s: len(shlex.split(s))
    method = pl.col("x").gpu_udf.map if who == "gpu_udf" else pl.col("x").map_elements
    label("fallback", who)
    result = benchmark.pedantic(lambda: inputs.select(method(function, pl.Int64)), rounds=3)
    check(function, inputs, result)
