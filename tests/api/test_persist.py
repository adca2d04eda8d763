"""Columns that stay on the GPU."""

import datetime as dt
import gc

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from polars_gpu_udf.errors import NoGpu
from polars_gpu_udf.execute import activity
from polars_gpu_udf.execute.device import driver
from tests.conftest import ON_GPU

ROWS = range(5000)
FRAME = pl.DataFrame(
    {
        "number": [n / 2 if n % 7 else None for n in ROWS],
        "flag": [n % 3 == 0 for n in ROWS],
        "text": [f"row {n} of many é" * (n % 3) if n % 5 else None for n in ROWS],
        "moment": [dt.datetime(2024, 1, 1) + dt.timedelta(hours=n) for n in ROWS],
        "time": [dt.time(n % 24) for n in ROWS],
        "words": [[f"the word number {n}"] * (n % 3) for n in ROWS],
        "pair": pl.Series([[n, -n] for n in ROWS], dtype=pl.Array(pl.Int32, 2)),
        "record": [{"a": n, "b": str(n)} if n % 4 else None for n in ROWS],
    }
)


@pytest.fixture(params=["fake", ON_GPU], autouse=True)
def gpu(request):
    fake = request.getfixturevalue("fake") if request.param == "fake" else None
    gc.collect()
    gu.reset()
    with gu.Config(engine="gpu"):
        yield fake


@pytest.mark.parametrize("name", FRAME.columns)
def test_a_map_uploads_none_of_it(name):
    kept = gu.persist(FRAME)
    assert_frame_equal(kept, FRAME)
    same = pl.col("x").gpu_udf.map(lambda v: v, FRAME.schema[name], lists="list")
    for part in (slice(None), slice(16, 4000), slice(5, 77)):
        frame, want = (f[part].select(x=name) for f in (kept, FRAME))
        assert_frame_equal(frame.select(same), want)
        assert_frame_equal(frame.lazy().select(same).collect(), want)
    # Polars makes the bitmaps of a struct's fields anew, if the struct has nulls itself.
    assert gu.stats().bytes_to_device <= (4000 if name == "record" else 0)


def test_through_a_struct_and_beside_a_plain_column():
    kept = gu.persist(FRAME.select("number", "flag")).with_columns(plain=pl.int_range(5000))
    row = pl.struct(pl.all()).gpu_udf.map(lambda r: r["flag"] and (r["number"] or 0) < r["plain"])
    assert kept.select(row).to_series().sum() == 1666
    assert (gu.stats().bytes_to_device, gu.stats().bytes_from_device) == (8 * 5000, 2 * 5000 // 8)


def test_it_is_never_stale():
    array = np.arange(1000)
    kept = gu.persist(pl.Series(array))
    array[:] = 0
    assert kept.gpu_udf.map(abs).to_list() == kept.to_list() == list(range(1000))
    kept[3] = -77
    assert kept.gpu_udf.map(abs)[3] == 77
    for fill in range(20):  # freed addresses come round again
        kept = gu.persist(pl.repeat(fill, 1000, eager=True).cast(pl.Int64))
        del kept
        assert pl.Series(np.full(1000, -fill - 1)).gpu_udf.map(abs).to_list() == [fill + 1] * 1000


def test_it_goes_with_its_last_reference_or_a_reset(gpu):
    first, second = (gu.persist(pl.int_range(rows, eager=True)) for rows in (1000, 100_000))
    part = second[:10]
    del second
    assert gu.stats().bytes_resident == 8 * 101_000
    del part
    assert gu.stats().bytes_resident == 8 * 1000
    activity._release_unused_memory()
    assert gpu is None or sum(map(len, gpu.allocated.values())) < 100_000
    gu.reset()
    assert gu.stats().bytes_resident == 0
    assert first.gpu_udf.map(abs).equals(first)


@pytest.mark.parametrize("gpu", ["fake"], indirect=True)
def test_what_does_not_fit_gets_one_warning(gpu):
    frame = pl.select(a=pl.int_range(200_000), b=pl.int_range(200_000), c=pl.int_range(200_000) > 9)
    gpu.largest_allocation = 1_000_000
    with pytest.warns(gu.FallbackWarning, match="'a', 'b' on the GPU.*out of memory") as seen:
        kept = gu.persist(frame)
    assert (len(seen), gu.stats().bytes_resident) == (1, 200_000 // 8)
    assert kept.select(gu.map(lambda a, c: a * c, "a", "c"))["a"].sum() == sum(range(10, 200_000))


def test_other_columns_pass_through_and_other_data_is_refused(monkeypatch):
    frame = pl.DataFrame(
        {"o": [object()], "n": [None], "c": pl.Series(["a"], dtype=pl.Categorical), "x": [1]}
    )
    assert gu.persist(frame).rows() == frame.rows()
    assert_frame_equal(gu.persist(FRAME.clear()), FRAME.clear())
    with pytest.raises(gu.GpuUdfError, match="collect"):
        gu.persist(frame.lazy())
    monkeypatch.setattr(driver, "_start", lambda: NoGpu("there is no GPU"))
    assert gu.persist(frame) is frame
