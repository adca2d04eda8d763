"""What the runner relies on in Polars' optimiser: which rows arrive, and how often."""

import itertools

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from polars_gpu_udf import config

n = pl.col("n")
FRAME = pl.DataFrame({"n": range(1000)})


@pytest.fixture(params=["cpu", "python"])
def either(request, runner):
    """Compiled or interpreted."""
    with gu.Config(engine=request.param):
        yield request.param


def counted(query):
    before = gu.stats()
    result = query()
    spent = gu.stats() - before
    return result, spent.rows_cpu + spent.rows_gpu + spent.rows_python


SHARING = {
    "four columns": lambda f, e: f.select(a=e * 2, b=e - 1, c=e, d=e.sum()),
    "a shared subplan": lambda f, e: pl.concat([f.with_columns(z=e)] * 2),
    "a self-join": lambda f, e: (z := f.with_columns(z=e)).join(z, on="n").sort("n"),
}


@pytest.mark.parametrize("build", SHARING.values(), ids=SHARING)
@pytest.mark.parametrize("argument", [n, n * 3, n.cast(pl.String) + " is a rather long string"])
def test_what_is_used_twice_runs_once(build, argument, either):
    used = argument.gpu_udf.map(lambda v: len(str(v)))
    got, rows = counted(build(FRAME.lazy(), used).collect)
    want = argument.cast(pl.String).str.len_chars().cast(pl.Int64)
    assert_frame_equal(got, build(FRAME.lazy(), want).collect())
    assert rows == 1000


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("argument", [n, n * 3])
def test_a_struct_that_is_taken_apart_is_computed_once(argument, engine, either):
    fields = argument.gpu_udf.map(lambda v: {"a": v, "b": v + 1, "c": -v}).struct.unnest()
    got, rows = counted(lambda: FRAME.lazy().select(fields).collect(engine=engine))
    assert_frame_equal(got, FRAME.select(a=argument, b=argument + 1, c=-argument))
    assert rows == 1000


def test_uses_with_other_rows_get_their_own_answers(either):
    used = n.gpu_udf.map(lambda v: str(v))
    frames = [pl.LazyFrame({"n": [1.0, middle, 2.0]}) for middle in (0.0, -0.0, None)]
    got = pl.concat([frame.select(used) for frame in frames]).collect(engine="in-memory")
    assert got["n"].to_list()[1::3] == ["0.0", "-0.0", None]


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_equal_batches_of_one_use_are_not_mistaken_for_another():
    counter = itertools.count()
    used = n.gpu_udf.map(lambda v: next(counter), pl.Int64)
    frame = pl.concat([pl.DataFrame({"n": [7] * 10})] * 20, rechunk=False)
    got = frame.lazy().select(a=used, b=used).collect()
    assert got["a"].n_unique() == got["b"].n_unique() == 200


def test_shared_uses_are_spared_the_rows_that_they_exclude(either):
    used = n.gpu_udf.map(lambda v: 6 // (v % 2))
    query = FRAME.lazy().select(a=pl.when(n % 2 == 1).then(used), b=pl.when(n % 4 == 1).then(used))
    assert query.collect().sum().row(0) == (3000, 1500)


def test_a_later_query_does_not_inherit_a_failure(either):
    used = n.gpu_udf.map(lambda v: 6 // v)
    with pytest.raises(ZeroDivisionError):
        FRAME.lazy().select(a=used, b=used).collect()
    assert FRAME[1:4].lazy().select(a=used, b=used).collect()["b"].to_list() == [6, 3, 2]


def test_a_filter_goes_into_a_python_source(either):
    source = pl.defer(lambda: FRAME, schema=FRAME.schema)
    assert source.filter(n.gpu_udf.map(lambda v: v > 997)).collect()["n"].to_list() == [998, 999]
    with pytest.raises(ZeroDivisionError):
        source.filter(n.gpu_udf.map(lambda v: 1 / v > 0)).collect()


def test_chained_calls_stay_out_of_python(route):
    chained = n.gpu_udf.map(str).gpu_udf.map(lambda s: s + "1").gpu_udf.map(int)
    query = FRAME.lazy().select(chained)
    assert query.collect()["n"].equals(FRAME["n"] * 10 + 1)
    assert query.explain().count(":run()") == config.current().native


def test_an_aggregate_argument_under_over(route):
    frame = pl.DataFrame({"g": [i // 10 for i in range(300)], "s": "ab", "x": range(300)})
    mean = pl.col("x").mean()
    got = frame.select(gu.map(lambda s, m: len(s) + m, "s", mean).over("g"))
    assert got["s"].equals(frame.select(2 + mean.over("g")).to_series())


def test_a_literal_is_not_shared_between_rows_that_run_again(route):
    def add(v, row):
        row["k"] += v**99 % 2  # the power sends the row to the interpreter
        return row["k"]

    got = pl.DataFrame({"n": [3, 3, 3]}).select(gu.map(add, n, pl.struct(k=pl.lit(0))))
    assert got["n"].to_list() == [1, 1, 1]


@pytest.mark.parametrize(
    "dtype", [pl.Int128, pl.Enum(["7"]), pl.Decimal(9, 2), pl.Null, pl.Time], ids=str
)
@pytest.mark.parametrize("rows", [0, 2])
def test_the_interpreter_shares_results_of_any_dtype(dtype, rows):
    column = pl.Series("n", ["7" if dtype == pl.Enum else 7000, None]).cast(dtype, strict=False)[
        :rows
    ]
    used = n.gpu_udf.map(lambda v: v, dtype, engine="python")
    got = column.to_frame().lazy().select(a=used, b=used).collect()
    assert_frame_equal(got, pl.DataFrame({"a": column, "b": column}))
