"""Text, lists and libraries, hot, beside native Polars and `map_elements`."""

import functools

import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import queries
from benchmarks.conftest import in_mode

QUERIES = queries.COLUMNS | queries.TEXT | queries.NUMBERS
SAMPLE_ROWS, CPU_SHARE = 10_000, 10  # `map_elements` gets a sample, and the CPU engine a tenth

pytestmark = pytest.mark.filterwarnings("ignore")


@functools.cache
def _frame(column, rows):
    return column(rows).rechunk().to_frame("x")


def frame(name, share=1):
    query = QUERIES[name]
    return _frame(query.column, query.rows).head(query.rows // share)


def ours(name, engine):
    return pl.col("x").gpu_udf.map(QUERIES[name].function, QUERIES[name].dtype, engine=engine)


def by_map_elements(name, inputs):
    """It cannot take an Array."""
    query, column = QUERIES[name], inputs["x"]
    column = column.arr.to_list() if column.dtype == pl.Array else column
    return lambda: column.map_elements(query.function, query.dtype)


def check(name, inputs, result):
    every = inputs.height // 500
    got, want = result.to_series().gather_every(every), by_map_elements(name, inputs[::every])()
    assert got.to_list() == (
        pytest.approx(want.to_list(), rel=1e-5) if got.dtype.is_float() else want.to_list()
    )


def contests():
    for name, query in QUERIES.items():
        for who in ("eager", "lazy", "cold"):
            yield pytest.param(name, who, marks=pytest.mark.gpu)
        yield pytest.param(name, "CPU engine", marks=pytest.mark.no_gpu)
        yield name, "map_elements"
        if query.native is not None:
            yield pytest.param(name, "Polars", marks=pytest.mark.gpu)


@pytest.mark.parametrize(("name", "who"), list(contests()))
def test_query(name, who, benchmark, label):
    inputs, before = frame(name, CPU_SHARE if who == "CPU engine" else 1), gu.stats()
    if who == "map_elements":
        inputs = inputs.head(SAMPLE_ROWS)
        benchmark.pedantic(by_map_elements(name, inputs), rounds=1)
    elif who == "Polars":  # eagerly it uses one thread, and is several times slower
        benchmark.pedantic(in_mode("lazy", inputs, QUERIES[name].native), rounds=3)
    elif who == "cold":
        inputs = inputs.head(1000)
        with gu.Config(cache=False):
            result = benchmark.pedantic(in_mode("eager", inputs, ours(name, "gpu")), rounds=1)
        check(name, inputs, result)
    else:
        on_cpu = who == "CPU engine"
        query = in_mode("eager" if on_cpu else who, inputs, ours(name, "cpu" if on_cpu else "gpu"))
        check(name, inputs, query())
        benchmark.pedantic(lambda: query().height, rounds=3 if on_cpu else 7, warmup_rounds=2)
    spent = gu.stats() - before
    flagged = spent.rows_python / max(spent.rows_gpu + spent.rows_cpu, 1)
    label(name, who, rows=inputs.height, flagged=flagged)
