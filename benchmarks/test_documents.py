"""Long, skewed documents: each engine, beside Polars' own expressions and the interpreter."""

import functools
import timeit

import pytest

import polars_gpu_udf as gu
from benchmarks.conftest import in_mode
from benchmarks.documents import DOCUMENTS
from benchmarks.queries import x

SAMPLE = 20  # rows that are checked
FEW = 10_000  # documents, as on a machine without a GPU
ON_THE_CPU = ("contains", "redact", "json_text", "fingerprint")
CONTENDERS = ("auto", "auto, lazy", "gpu", "cpu", "Polars", "interpreter")
# The slowest are timed on a part of the rows, and scaled.
PARTS = {("minhash", "cpu"): 10, ("minhash", "interpreter"): 1000, ("normalise", "Polars"): 10}

pytestmark = pytest.mark.filterwarnings("ignore")


@functools.lru_cache(maxsize=2)
def frame_of(column, rows):
    return column(rows).to_frame("x")


def query_for(name, who, inputs):
    query, (engine, _, mode) = DOCUMENTS[name], who.partition(", ")
    if who == "interpreter":
        dtype = query.dtype or gu.explain(query.function, *inputs.dtypes).return_dtype
        return in_mode("eager", inputs, x.map_elements(query.function, dtype))
    if who != "Polars":
        expr = x.gpu_udf.map(query.function, query.dtype, engine=engine)
        return in_mode(mode or "eager", inputs, expr)
    if query.native is None:
        pytest.skip("Polars has no expression for it")
    ways = [in_mode(mode, inputs, query.native) for mode in ("eager", "lazy")]
    return min(ways, key=lambda way: timeit.timeit(way, number=1))


def measure(benchmark, name, who, inputs):
    rounds, warmups = (1, 0) if who == "interpreter" else (3, 1 + (who not in ("cpu", "Polars")))
    result = benchmark.pedantic(query_for(name, who, inputs), rounds=rounds, warmup_rounds=warmups)
    rows = slice(None, None, max(inputs.height // SAMPLE, 1))
    function = DOCUMENTS[name].function
    assert result["x"][rows].to_list() == [function(value) for value in inputs["x"][rows]]


@pytest.mark.gpu
@pytest.mark.parametrize("who", CONTENDERS)
@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_gigabyte(name, who, benchmark, label):
    query = DOCUMENTS[name]
    inputs = frame_of(query.column, query.rows)
    part = PARTS.get((name, who), 200 if who == "interpreter" else 1)
    inputs = inputs.head(query.rows // part)
    label("documents", name, who, rows=inputs.height)
    measure(benchmark, name, who, inputs)


@pytest.mark.no_gpu
@pytest.mark.parametrize("who", ["cpu", "Polars", "interpreter"])
@pytest.mark.parametrize("name", ON_THE_CPU)
def test_on_the_cpu_alone(name, who, benchmark, label):
    label("documents on the CPU", name, who, rows=FEW)
    measure(benchmark, name, who, frame_of(DOCUMENTS[name].column, FEW))
