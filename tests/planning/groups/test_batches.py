"""`map_batches`, beside Polars' own."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from tests.comparisons.groups import CONTEXTS, assert_everywhere, frame, shapes, x, y

FRAME = shapes()["skewed, with null keys"]


def drawdown(prices):
    peak, worst = 0.0, 0.0
    for price in prices.drop_nulls():
        peak = max(peak, price)
        worst = max(worst, peak - price)
    return worst if len(prices) else None


def runs(values):
    numbers, number, last = [], 0, None
    for value in values:
        number += value is None or last is None or value < last
        numbers.append(number)
        last = value
    return pl.Series(numbers, dtype=pl.Int32)


def beside_polars(function, dtype, **options):
    return (
        lambda column: column.gpu_udf.map_batches(function, **options),
        lambda column: column.map_batches(function, dtype, **options),
    )


@pytest.mark.parametrize(
    ("function", "dtype", "is_scalar"), [(drawdown, pl.Float64, True), (runs, pl.Int32, False)]
)
def test_it_gives_polars_answer(function, dtype, is_scalar, engine):
    before = gu.stats()
    assert_everywhere(*beside_polars(function, dtype, returns_scalar=is_scalar))
    used = (gu.stats() - before).functions[function.__name__]
    assert used.rows_python == 0 and getattr(used, f"rows_{engine}") > 0


def test_in_the_interpreter():
    with gu.Config(engine="python"):
        assert_everywhere(*beside_polars(runs, pl.Int32), contexts=["select", "over", "list.eval"])


def test_several_inputs_of_other_lengths(engine):
    def scaled(values, weights, top, offset):
        return (values.fill_null(0) * weights / top[0]).to_numpy() + offset[0]

    inputs = [x, y, y.max(), pl.lit(0.5)]
    got = gu.map_batches(scaled, "x", y, y.max(), 0.5)
    want = pl.map_batches(inputs, lambda columns: scaled(*columns), pl.Float64)
    for context in "select", "lazy agg", "over", "rolling":
        assert_frame_equal(*(CONTEXTS[context](FRAME, lambda _: e) for e in (got, want)))  # noqa: B023


def test_a_series_and_a_given_dtype(engine):
    assert pl.Series("n", [3, 1]).gpu_udf.map_batches(lambda s: s.sort()).to_list() == [1, 3]
    length = pl.Series([3, 1]).gpu_udf.map_batches(len, pl.Float64, returns_scalar=True)
    assert (length.to_list(), length.dtype) == ([2.0], pl.Float64)
    halves = pl.Series([3, 1]).gpu_udf.map_batches(lambda s: s.to_numpy() / 2, pl.self_dtype())
    assert (halves.to_list(), halves.dtype) == ([1, 0], pl.Int64)


def test_a_result_is_one_chunk_for_many_groups():
    many = frame(list(range(5000)))
    assert many.select(x.gpu_udf.map_batches(runs).over("key")).n_chunks() <= 2


@pytest.mark.parametrize("where", ["cpu", "python"])
def test_errors_are_polars_own_and_name_nothing_of_ours(where):
    def over(function, dtype=None, **options):
        expr = y.gpu_udf.map_batches(function, dtype, engine=where, **options)
        return pl.DataFrame({"key": [1, 2, 2], "y": [5, 0, 7]}).select(expr.over("key"))

    with pytest.raises(ZeroDivisionError, match=r"`.*<lambda>` for the group \[0, 7\]\)$"):
        over(lambda s: 1 // s[0], returns_scalar=True)
    with pytest.raises(pl.exceptions.ShapeError):
        over(lambda s: s.head(1))
    with pytest.raises(pl.exceptions.SchemaError, match="'Float64', got 'Int64'"):
        over(lambda s: s, pl.Float64)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="expected a scalar"):
        over(lambda s: s, pl.Int64, returns_scalar=True)
    with pytest.raises(TypeError, match="must return a Series, not 'int'"):
        over(len, pl.Int64)
    with pytest.raises(TypeError, match=r"returned 2.5 for the group \[5\]"):
        over(lambda s: s[0] / 2 if len(s) == 1 else 0, pl.Int64, returns_scalar=True)


def test_what_does_not_compile_is_polars_own_call():
    def labelled(values):
        return pl.Series([f"{values.name} {values.flags}"] * len(values))

    got, want = beside_polars(labelled, pl.String)
    for context in "select", "over":
        with pytest.warns(gu.FallbackWarning, match="`.*labelled` does not compile"):
            assert_frame_equal(CONTEXTS[context](FRAME, got), CONTEXTS[context](FRAME, want))
    with pytest.raises(gu.CompileError):
        FRAME.select(x.gpu_udf.map_batches(labelled, engine="cpu"))


def test_objects():
    column = pl.Series([{1}, {2, 3}], dtype=pl.Object)
    with pytest.warns(gu.FallbackWarning, match="Object"):
        sizes = column.gpu_udf.map_batches(lambda s: np.array([len(v) for v in s]), pl.Int64)
    assert sizes.to_list() == [1, 2]


def test_a_schema_builds_nothing(cold):
    query = FRAME.lazy().group_by("key").agg(x.gpu_udf.map_batches(runs))
    assert query.collect_schema()["x"] == pl.List(pl.Int32)
    assert gu.stats().compiles == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gu.map_batches(len), "at least one input"),
        (lambda: gu.map_batches(len, "x", pl.Int64), "return_dtype="),
        (lambda: gu.map_batches(len, "x", returns_scalar="yes"), "returns_scalar"),
        (lambda: gu.scan(max, pl.lit(0), "x"), "initial"),
        (lambda: gu.fold(0, max, "x"), "callable"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gu.GpuUdfError, match=message):
        call()
