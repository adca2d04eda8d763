"""Arrow layouts in and out, on each engine and with each runner."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.ir.layout import integer_range
from tests.helpers import check, cpu_sweep, run

INTEGERS = [getattr(pl, f"{sign}Int{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)]
SLICES = [(0, 1), (1, 31), (3, 33), (7, 64), (13, 257), (64, 1000), (5, 0)]


def with_nulls(values, every=7):
    return pl.Series([None if i % every == 3 else value for i, value in enumerate(values)])


def in_chunks(series, *sizes):
    cuts = [0, *np.cumsum(sizes), len(series)]
    return pl.concat([series[a:b] for a, b in zip(cuts, cuts[1:])], rechunk=False)  # noqa: RUF007


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_widths(dtype, route):
    column = pl.Series([*integer_range(dtype()), 1, None], dtype=dtype)
    assert check(lambda x: x, column, return_dtype=dtype).dtype == dtype
    check(lambda x: x // 4 - 1, column)


def test_float32_computes_in_double(route):
    column = pl.Series([0.1, 3e38, None], dtype=pl.Float32)
    check(lambda x: x * x, column)
    assert_series_equal(run(lambda x: x, column, return_dtype=pl.Float32), column.alias("c0"))


@pytest.mark.parametrize(("offset", "length"), SLICES)
def test_slices_at_any_bit_offset(offset, length, route):
    numbers, flags = with_nulls(range(1100)), with_nulls([i % 3 == 0 for i in range(1100)], 5)
    texts = with_nulls(["é" * (i % 20) for i in range(1100)], 4)
    rows = with_nulls([{"n": n, "inner": {"f": f}} for n, f in zip(numbers, flags)], 11)
    lists = with_nulls([[t] * (i % 3) for i, t in enumerate(texts)], 6)
    numbers, flags, texts, rows, lists = (
        c.slice(offset, length) for c in (numbers, flags, texts, rows, lists)
    )
    check(lambda n, f: n % 2 == 0 or f, numbers, flags)
    check(lambda n, f: {"n": n, "f": f}, numbers, flags, skip_nulls=False)
    check(lambda r: r["n"] if r["inner"]["f"] else -1, rows)
    check(lambda t, ts: [t, *ts], texts, lists)


def test_many_chunks_that_do_not_line_up(route):
    a = in_chunks(with_nulls(range(500)), 1, 0, 40, 33, 200)
    b = in_chunks(with_nulls([i / 2 for i in range(500)], 5), 17, 17, 300)
    want = [None if x is None or y is None else x + y for x, y in zip(a, b)]
    assert pl.select(gu.map(lambda x, y: x + y, a, b)).to_series().to_list() == want
    assert (a.n_chunks(), b.n_chunks()) > (1, 1)


def test_empty_all_null_and_null_dtype(route):
    assert run(lambda x: x / 2, pl.Series([], dtype=pl.Int8)).dtype == pl.Float64
    check(lambda x: x + 1, pl.Series([None] * 70, dtype=pl.Int64))
    check(lambda x: x + "!", pl.Series([None] * 3, dtype=pl.String))
    check(lambda x: 5 if x is None else 6, pl.Series([None, None]), skip_nulls=False)
    check(lambda x: x + 1, pl.Series([None, None]))


@pytest.mark.parametrize("rows", [0, 1, 100])
def test_literals_broadcast(rows, route):
    frame = pl.DataFrame({"x": range(rows)}, schema={"x": pl.Int64})
    result = frame.select(
        a=gu.map(lambda k, x, f, on: k * x + f if on else 0, 3, "x", 0.5, True),
        b=gu.map(lambda x, s, top: f"{s}{x}{top}", "x", pl.lit("é"), pl.col("x").max()),
        c=gu.map(lambda x, nothing: x, "x", pl.lit(None, pl.Int64)),
    )
    assert result.rows() == [(3 * x + 0.5, f"é{x}{rows - 1}", None) for x in range(rows)]


def test_columns_of_many_slices(route):
    x = pl.Series(np.arange(1_200_003)).scatter(np.arange(0, 1_200_000, 11), None).slice(5)
    result = x.gpu_udf.map(lambda v: {"half": v / 2, "odd": v % 2 == 1})
    assert_series_equal(result.struct.field("half"), x / 2, check_names=False)
    assert_series_equal(result.struct.field("odd"), x % 2 == 1, check_names=False)
    assert result.n_chunks() == 1
    text = x.gpu_udf.map(lambda v: [f"row number {v}"])
    assert_series_equal(text.list.first(), "row number " + x.cast(pl.String), check_names=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * x // x,
        lambda x: x * x > 7 or None,
        pytest.param(
            lambda x: {"a": x * x * x % 5 == 1, "b": {"c": x * x * x > 0 or None}, "d": x / 2},
            marks=cpu_sweep,
        ),
        lambda x: "a long enough string: " + str(x * x * x),
        lambda x: {"l": [str(x * x * x)] * (x % 3), "t": (x, 1)},
    ],
)
def test_rerun_rows_land_in_place(function, route):
    values = [2**62 + i if i % 499 == 5 else i + 1 for i in range(40_000)]
    for column in (pl.Series(values), with_nulls(values).slice(3)):
        check(function, column, reruns=81)


@pytest.mark.parametrize("offset", range(9))
def test_nulls_pass_through_at_any_bit_offset(offset, route):
    a, b = with_nulls(range(300)).slice(offset), with_nulls(range(300), 5).slice(8 - offset)
    check(lambda x, y: {"sum": x + y}, a.head(257), b.head(257))


def test_a_rerun_may_make_the_only_null(route):
    check(lambda x: 1 // (x**5 < 2**70) if x < 2**30 else None, [1, 2, 3], reruns=0)
    result = run(lambda x: 1 // (x**5 < 2**70), [1, 2**20, 3], on_error="null")
    assert result.to_list() == [1, None, 1]


def test_lists_and_arrays(route):
    nested = pl.Series([[[1, None], None, []], None, [], [[4]]])
    check(lambda xs: xs, nested)
    check(lambda xs: sum(v or 0 for x in xs if x for v in x), nested)
    arrays = pl.Series([[1.5, None], None, [3.0, 4.0]] * 9, dtype=pl.Array(pl.Float32, 2)).slice(4)
    check(lambda xs: xs[0] + (xs[1] or 0), arrays)
    assert check(lambda xs: xs[::-1], arrays, return_dtype=arrays.dtype).dtype == arrays.dtype
    records = pl.Series([[{"d": dt.date(2020, 1, 2), "ok": True}, None], []])
    check(lambda xs: xs, records)
    check(lambda xs: [], records)


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "unused", "é", "a"])], ids=str)
def test_categories_are_evaluated_once_each(dtype, route):
    column = pl.Series(["a", "é", None, "b"] * 500, dtype=dtype)
    before = gu.stats()
    check(lambda s: s * 2 if s != "unused" else str(1 // 0), column)
    assert getattr(gu.stats() - before, f"rows_{route}") == 4
    check(lambda s: s or "none", column, skip_nulls=False)
    check(lambda s, n: s * n, column, range(2000))
    check(lambda r: r["c"], column.to_frame("c").to_struct())
    assert check(lambda s: s, column, return_dtype=dtype).dtype == dtype


def test_unused_fields_may_have_any_dtype(route):
    rows = pl.Series(
        [{"d": 15, "x": 2, "b": b"1"}, None, {"d": None, "x": 3, "b": None}],
        dtype=pl.Struct({"d": pl.Int128, "x": pl.Int64, "b": pl.Binary}),
    )
    check(lambda r: r["x"] + 1, rows)
    with pytest.raises(gu.CompileError, match="Int128"):
        run(lambda r: r["d"] is None, rows)


def test_only_the_bytes_in_use_are_uploaded(fake):
    column = pl.Series([f"a string of some length, number {n}" for n in range(100_000)])
    wide = pl.DataFrame({"used": range(1000), "unused": range(1000)}).to_struct()
    for series, function, most in [(column[::10_000], len, 600), (wide, lambda r: r["used"], 8000)]:
        before = gu.stats()
        series.gpu_udf.map(function, engine="gpu")
        assert 0 < (gu.stats() - before).bytes_to_device <= most


def test_names_and_constants_stay_data(route):
    nasty = "a\"'\n\\{é}'); import os #"
    frame = pl.DataFrame({nasty: [1, 2]})
    rows = frame.select(pl.struct(pl.all()).gpu_udf.map(lambda r: {nasty: r[nasty] + 1}))
    assert rows.to_dicts() == [{nasty: {nasty: 2}}, {nasty: {nasty: 3}}]
    check(lambda n: nasty * n + "\0", frame[nasty])
