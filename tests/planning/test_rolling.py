"""`rolling_map`, beside Polars' own."""

import datetime as dt
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from polars_gpu_udf.planning import rolling, time_windows

x = pl.col("x")
RNG = random.Random(0)
FRAME = pl.DataFrame(
    {
        "g": sorted(RNG.choices(range(12), range(1, 13), k=60)),
        "x": [RNG.randrange(1, 99) if RNG.random() < 0.85 else None for _ in range(60)],
    }
)


def drawdown(window):
    return (1 - window / window.cum_max()).max()


def spread(window):
    return window.sum() / 2 + len(window)


@pytest.mark.parametrize(
    ("function", "dtype", "size", "options"),
    [
        (drawdown, pl.Float64, 5, {}),
        (spread, pl.Int16, 4, {"min_samples": 1, "center": True}),
        (spread, pl.Float32, 3, {"min_samples": 0}),
        (spread, pl.Int64, 4, {"weights": [0.5, 1, 2, 4]}),
        (spread, pl.Float32, 5, {"weights": [8, 1, 2, 4, 0.5], "min_samples": 2, "center": True}),
    ],
)
def test_it_gives_polars_answer(function, dtype, size, options, engine, monkeypatch):
    frame, before = FRAME.cast({"x": dtype}), gu.stats()
    got, want = (
        x.gpu_udf.rolling_map(function, size, **options),
        x.rolling_map(function, size, **options),
    )
    assert_frame_equal(frame.select(got), frame.select(want), check_exact=True)
    assert getattr(gu.stats() - before, f"rows_{engine}") == 60
    assert_frame_equal(frame.clear().select(got), frame.clear().select(want))
    if "weights" not in options or "min_samples" not in options:  # Polars fails on short groups
        assert_frame_equal(
            frame.select(got.over("g")), frame.select(want.over("g")), check_exact=True
        )
    monkeypatch.setattr(rolling, "_BLOCK_ROWS", 29)
    assert_frame_equal(frame.lazy().select(got).collect(), frame.select(want), check_exact=True)


def test_the_column_is_uploaded_once(fake):
    frame, before = pl.select(x=pl.int_range(1, 100_001) / 1), gu.stats()
    assert frame.select(x.gpu_udf.rolling_map(drawdown, 50, engine="gpu"))["x"][
        49:
    ].unique().to_list() == [0]
    assert (gu.stats() - before).bytes_to_device < 100_000 * (8 + 4) + 100


def test_an_error_is_pythons(engine):
    assert pl.Series([1, 3]).gpu_udf.rolling_map(lambda w: w[1] - w[0], 2).to_list() == [None, 2]
    with pytest.raises(ZeroDivisionError):
        pl.DataFrame({"x": [1, 2, 2]}).select(
            x.gpu_udf.rolling_map(lambda w: 1 // (w[0] - w[1]), 2)
        )


def test_what_does_not_compile_falls_back():
    function = lambda window: window.estimated_size()
    with pytest.warns(gu.FallbackWarning, match="estimated_size"):
        assert_frame_equal(
            FRAME.select(x.gpu_udf.rolling_map(function, 3)),
            FRAME.select(x.rolling_map(function, 3)),
        )
    with pytest.raises(gu.CompileError):
        FRAME.select(x.gpu_udf.rolling_map(function, 3, engine="cpu"))


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (0, {}, "window_size"),
        (-1, {}, "window_size"),
        (2.5, {}, "window_size"),
        (2, {"min_samples": 3}, "min_samples"),
        (2, {"weights": [1.0]}, "weights"),
    ],
)
def test_bad_windows(size, options, message):
    with pytest.raises(gu.GpuUdfError, match=message):
        x.gpu_udf.rolling_map(spread, size, **options)


def test_large_unsigned_integers(engine):
    column, largest = pl.Series([2**63 + 1, 3, 5], dtype=pl.UInt64), lambda w: w.max()
    assert column.gpu_udf.rolling_map(largest, 2).to_list() == [None, 2**63 + 1, 5]


def test_an_error_shows_the_window_and_nothing_of_ours(engine):
    with pytest.raises(ZeroDivisionError, match=r"for the window \[2, 2\]\)") as caught:
        pl.Series([1, 2, 2]).gpu_udf.rolling_map(lambda w: 1 // (w[0] - w[1]), 2)
    assert "column" not in str(caught.value)


def test_other_dtypes(engine):
    words = pl.Series(["a", "bc", None, "d", "e"])
    joined = words.gpu_udf.rolling_map(lambda w: "".join(w.drop_nulls()), 2, min_samples=1)
    assert joined.to_list() == ["a", "abc", "bc", "d", "de"]
    points = pl.DataFrame({"a": [1, 2, 4], "b": [5, 9, 10]}).to_struct()
    slope = lambda w: (w[1]["b"] - w[0]["b"]) / (w[1]["a"] - w[0]["a"])
    assert points.gpu_udf.rolling_map(slope, 2, return_dtype=pl.Float64).to_list() == [None, 4, 0.5]
    means = x.gpu_udf.rolling_map(lambda w: w.sum() / 2, 2, return_dtype=pl.Float64).over("g")
    assert_frame_equal(
        FRAME.lazy().select(means).collect(), FRAME.select(x.rolling_mean(2).over("g"))
    )


def test_other_dtypes_in_the_interpreter():
    with pytest.warns(gu.FallbackWarning, match="estimated_size"):
        sizes = pl.Series(["a", "bc", "d"]).gpu_udf.rolling_map(lambda w: w.estimated_size() > 0, 2)
    assert sizes.to_list() == [None, True, True]


def total(window):
    return window.sum()


@pytest.mark.parametrize(
    ("dtype", "scale", "size"),
    [
        (pl.UInt32, 1, "7i"),
        (pl.Date, 3, "1mo"),
        (pl.Date, 1, "36h"),
        (pl.Datetime("ms", "Europe/Berlin"), 10**9, "1mo2d"),
        (pl.Datetime("ns"), 10**9, dt.timedelta(seconds=5)),
    ],
)
def test_windows_of_time_are_polars_own(dtype, scale, size, engine, monkeypatch):
    rng = random.Random(1)
    times = [rng.randrange(40) * scale if rng.random() < 0.9 else None for _ in range(60)]
    frame = FRAME.with_columns(t=pl.Series(times).cast(dtype))
    monkeypatch.setattr(time_windows, "_BLOCK_ROWS", 29)
    for closed, least in ("right", 1), ("left", 0), ("both", 2), ("none", 1):
        options = {"closed": closed, "min_samples": least}
        count = x.is_not_null().cast(pl.Int64).rolling_sum_by("t", size, closed=closed)
        want = pl.when(count >= least).then(x.rolling_sum_by("t", size, closed=closed))
        got = x.gpu_udf.rolling_map_by(total, "t", size, **options)
        for df in frame, frame.clear():
            assert_frame_equal(df.lazy().select(got).collect(), df.select(want))
        assert_frame_equal(frame.select(got.over("g")), frame.select(want.over("g")))


def test_errors_for_windows_of_time():
    frame = pl.DataFrame({"x": [1, 2, 2], "t": [0, 5, 6]})
    with pytest.raises(ZeroDivisionError, match=r"for the window \[2, 2\]\)$"):
        frame.select(x.gpu_udf.rolling_map_by(lambda w: 1 // (2 - len(w)), "t", "2i"))
    with pytest.raises(pl.exceptions.InvalidOperationError, match=r"numeric column$"):
        frame.select(x.gpu_udf.rolling_map_by(total, "t", "2d"))
    with pytest.raises(pl.exceptions.InvalidOperationError, match="as long as"):
        frame.select(x.gpu_udf.rolling_map_by(total, pl.col("t").head(2), "2i"))
    for size, options in (2, {}), ("2i", {"closed": "up"}), ("2i", {"min_samples": -1}):
        with pytest.raises(gu.GpuUdfError, match=next(iter(options), "window_size")):
            x.gpu_udf.rolling_map_by(total, "t", size, **options)
