"""Long, skewed documents: each engine, beside Polars' own expressions and the interpreter."""

import functools
import timeit

import pytest

import polars_gpu_udf as gu
from benchmarks.conftest import in_mode
from benchmarks.documents import DOCUMENTS
from benchmarks.queries import x

SAMPLE = 100  # rows that are checked
FEW = 10_000  # documents, as on a machine without a GPU
CONTENDERS = ("auto", "auto, lazy", "gpu", "cpu", "Polars", "interpreter")
# The slowest are timed on a part of the rows, and scaled.
PARTS = {("minhash", "cpu"): 10, ("normalise", "Polars"): 10}

pytestmark = pytest.mark.filterwarnings("ignore")


@functools.lru_cache(maxsize=2)
def frame_of(column, rows):
    return column(rows).to_frame("x")


def measure(benchmark, name, who, inputs):
    query, (engine, _, mode) = DOCUMENTS[name], who.partition(", ")
    if who == "Polars" and query.native is None:
        pytest.skip("Polars has no expression for it")
    if who == "interpreter":
        expr = x.map_elements(
            query.function, gu.explain(query.function, inputs.dtypes[0]).return_dtype
        )
    else:
        expr = (
            query.native
            if who == "Polars"
            else x.gpu_udf.map(query.function, query.dtype, engine=engine)
        )
    modes = ("eager", "lazy") if who == "Polars" else (mode or "eager",)
    run = (
        min((in_mode(each, inputs, expr) for each in modes), key=_seconds)
        if who == "Polars"
        else in_mode(modes[0], inputs, expr)
    )
    learns = who.startswith(("auto", "gpu"))
    result = benchmark.pedantic(
        run,
        rounds=3 if learns or who == "Polars" else 1,
        warmup_rounds=2 if learns else who == "cpu",
    )
    rows = slice(
        None, None, max(inputs.height // (SAMPLE // 10 if name == "minhash" else SAMPLE), 1)
    )
    assert result["x"][rows].to_list() == [query.function(value) for value in inputs["x"][rows]]


def _seconds(run):
    return timeit.timeit(run, number=1)


@pytest.mark.gpu
@pytest.mark.parametrize("who", CONTENDERS)
@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_gigabyte(name, who, benchmark, label):
    query = DOCUMENTS[name]
    inputs = frame_of(query.column, query.rows)
    part = (
        (query.rows // 50 if name == "minhash" else 400)
        if who == "interpreter"
        else PARTS.get((name, who), 1)
    )
    inputs = inputs.head(query.rows // part)
    label("documents", name, who, rows=inputs.height)
    measure(benchmark, name, who, inputs)


@pytest.mark.parametrize("who", ["cpu", "Polars", "interpreter"])
@pytest.mark.parametrize("name", ["contains", "redact", "json_text", "fingerprint"])
def test_on_the_cpu_alone(name, who, benchmark, label):
    label("documents on the CPU", name, who, rows=FEW)
    measure(benchmark, name, who, frame_of(DOCUMENTS[name].column, FEW))
