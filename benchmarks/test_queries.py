"""Queries of awkward shapes: the first run, shared and chained calls, and small or skewed input."""

import functools

import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import queries, workloads
from benchmarks.conftest import check, frame, in_mode

LARGE = 10**8
a = pl.col("a")

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore")]


def test_the_first_lazy_run(benchmark, label):
    inputs, expr = frame("trig", LARGE), a.gpu_udf.map(workloads.trig, engine="gpu")

    def compiled_but_never_run():
        gu.reset()
        inputs.head().select(expr)

    label("first lazy")
    query = in_mode("lazy", inputs, expr)
    benchmark.pedantic(lambda: query().height, setup=compiled_but_never_run, rounds=3)
    check(workloads.trig, inputs, query())


def test_one_expression_four_times(benchmark, label):
    inputs, expr = frame("trig", LARGE), a.gpu_udf.map(workloads.trig, engine="gpu")
    query = in_mode("lazy", inputs, [expr.alias(name) for name in "wxyz"])
    check(workloads.trig, inputs, query().select("z"))
    label("four uses")
    benchmark.pedantic(lambda: query().height, rounds=7, warmup_rounds=2)


@pytest.mark.parametrize("calls", [1, 3])
def test_chained_calls(calls, benchmark, label):
    inputs, expr, function = frame("trig", LARGE), a, workloads.affine
    for _ in range(calls):
        expr = expr.gpu_udf.map(function, engine="gpu")
    query = in_mode("lazy", inputs, expr)
    check(lambda x: functools.reduce(lambda v, _: function(v), range(calls), x), inputs, query())
    label("chained", calls)
    benchmark.pedantic(lambda: query().height, rounds=7, warmup_rounds=2)


def upper(s):
    return s.upper()


SMALL = {
    "3,000 chunks of ten rows": lambda: (
        lambda n: f"{n}",
        pl.concat([pl.Series([n] * 10) for n in range(3000)], rechunk=False),
    ),
    "1,000 numbers": lambda: (workloads.trig, workloads.frame("trig", 1000)["a"]),
    "1,000 strings": lambda: (upper, queries.phrases(1000)),
}


@pytest.mark.parametrize("who", ["gpu_udf", "map_elements"])
@pytest.mark.parametrize("form", ["expression", "Series"])
@pytest.mark.parametrize("name", SMALL)
def test_small_input(name, form, who, benchmark, label):
    function, column = SMALL[name]()
    inputs, dtype = column.to_frame("a"), pl.Series([function(column[0])]).dtype

    def call(target):
        if who == "map_elements":
            return target.map_elements(function, dtype)
        return target.gpu_udf.map(function, engine="gpu")

    query = in_mode("eager", inputs, call(a)) if form == "expression" else lambda: call(column)
    label("small", name, form, who)
    result = benchmark.pedantic(query, rounds=5 if "chunks" in name else 300, warmup_rounds=3)
    check(function, inputs, pl.DataFrame(result))


def vowels(s):
    return sum(c in "aeiou" for c in s)


def strings(rows, size):
    return queries.digits(rows, 10**6).str.pad_end(size, "e")


SKEWED = {
    "5M strings of 120 bytes": lambda: (vowels, strings(5 * 10**6, 120)),
    "500 strings of 120 KB": lambda: (vowels, strings(500, 120_000)),
    "one string of 2 MB among 2M": lambda: (
        vowels,
        strings(2 * 10**6, 24).scatter(12_345, "ab" * 10**6),
    ),
    "10 strings": lambda: (vowels, strings(10, 24)),
    "affine on 4M": lambda: (workloads.affine, workloads.frame("affine", 4 * 10**6)["a"]),
}
skewed = functools.lru_cache(maxsize=1)(lambda name: SKEWED[name]())


@pytest.mark.parametrize("engine", ["auto", "gpu", "cpu"])
@pytest.mark.parametrize("name", SKEWED)
def test_auto_beside_both_engines(name, engine, benchmark, label):
    function, column = skewed(name)
    gu.clear_cache()  # so that `auto` is not handed the other engine's kernel
    inputs = column.to_frame("a")
    query = in_mode("eager", inputs, a.gpu_udf.map(function, engine=engine))
    check(function, inputs[:: len(column) // 9], query()[:: len(column) // 9])
    label("skewed", name, engine)
    hopeless = engine == "gpu" and "among" in name
    rounds = 1 if hopeless else 100 if len(column) < 100 else 5
    benchmark.pedantic(lambda: query().height, rounds=rounds, warmup_rounds=0 if hopeless else 2)
