"""Memory, and the bytes that cross the link, follow the data."""

import gc

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.execute import activity
from polars_gpu_udf.execute.native.library import runner as native
from tests.conftest import ON_GPU
from tests.helpers import output_of


@pytest.fixture(params=["fake", ON_GPU])
def uploaded(request):
    """Runs a query on the GPU, and gives its result and the bytes that went there."""
    if request.param == "fake":
        request.getfixturevalue("fake")

    def run(query):
        before = gu.stats()
        with gu.Config(engine="gpu"):
            return query(), (gu.stats() - before).bytes_to_device

    return run


def peak_growth(before, code):
    """In MiB, in a process of its own."""
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) >> 10"
    program = f"{before}\nstart = {peak}\n{code}\nprint(({peak}) - start)"
    return int(output_of(program, POLARS_GPU_UDF_ENGINE="cpu", POLARS_MAX_THREADS="2"))


def test_a_slice_of_lists_uploads_its_own_items(uploaded):
    lists = pl.Series(np.arange(1_000_000).reshape(-1, 10)).arr.to_list()[500:510]
    result, size = uploaded(lambda: lists.gpu_udf.map(sum))
    assert result.equals(lists.list.sum()) and size < 1000


def test_strings_whose_bytes_are_not_read_stay_behind(uploaded):
    texts = pl.Series([f"{n:100}" for n in range(1000)])
    result, size = uploaded(lambda: texts.gpu_udf.map(bool))
    assert result.all() and size == 16_000


@pytest.mark.parametrize("lazy", [False, True])
def test_a_large_broadcast_input_goes_once(uploaded, lazy):
    frame, table = pl.DataFrame({"i": range(600_000)}), pl.lit(list(range(10_000)))
    query = frame.lazy().select(gu.map(lambda i, xs: xs[i % 10_000] * 2, "i", table))
    result, size = uploaded(lambda: query.collect(engine="streaming" if lazy else "in-memory"))
    assert result["i"].equals(frame["i"] % 10_000 * 2)
    assert size < 8 * (600_000 + 10_100)


@pytest.mark.parametrize("lazy", [False, True])
def test_strings_that_rows_share_go_once(uploaded, lazy):
    frame = pl.DataFrame({"s": ["a" * 10**6, "b" * 10**6]})[np.arange(300_000) % 2]
    query = frame.lazy().select(pl.col("s").gpu_udf.map(lambda s: s.startswith("a")))
    result, size = uploaded(lambda: query.collect(engine="streaming" if lazy else "in-memory"))
    assert result["s"].to_list() == [True, False] * 150_000
    assert size < 1.01 * (16 * 300_000 + 2 * 10**6)


def test_a_result_is_pinned_once_its_block_is_used_again(fake):
    numbers = pl.int_range(2 * 10**6, eager=True)
    for pinned in (False, True):
        address = numbers.gpu_udf.map(abs, engine="gpu").to_numpy().ctypes.data
        assert (address in fake.pinned) == pinned


def test_a_lazy_query_pins_a_few_large_blocks(fake):
    query = pl.LazyFrame({"n": range(12 * 10**6)}).select(
        pl.col("n").gpu_udf.map(abs, engine="gpu")
    )
    with pl.Config(streaming_chunk_size=20_000):
        for _ in range(2):
            assert query.collect().n_chunks() >= 600
    assert 0 < fake.calls["cuMemHostRegister_v2"] < 200  # for over 600 buffers, most of them small


def test_the_pool_does_not_hoard():
    before = "s = pl.int_range(8_000_000, eager=True); s[:1].gpu_udf.map(abs)"
    code = "for rows in range(200_000, 8_000_001, 200_000): s[:rows].gpu_udf.map(abs)"
    assert peak_growth(before, code) < 200  # no result is over 64 MB


def test_a_result_of_lists_peaks_below_three_times_its_size():
    before = "s = pl.int_range(10**6, eager=True); f = lambda n: [n] * 15; s[:1].gpu_udf.map(f)"
    assert peak_growth(before, "s.gpu_udf.map(f)") < 2 * 128


def test_idle_memory_goes_back_by_itself(monkeypatch):
    gc.collect()
    gu.reset()
    start = native.gu_held()
    pl.int_range(10**6, eager=True).gpu_udf.map(abs, engine="cpu")
    assert activity._release_unused_memory() and native.gu_held() > start
    monkeypatch.setattr(activity, "KEEP_IDLE_MEMORY", 0)
    activity._release_unused_memory()
    assert native.gu_held() <= start


def test_a_plan_that_outlives_its_query_keeps_no_result():
    gc.collect()
    gu.reset()
    start, expr = native.gu_held(), pl.col("n").gpu_udf.map(abs, engine="cpu")
    plan = pl.LazyFrame({"n": range(10**6)}).select(expr)
    assert plan.collect_schema().names() == plan.collect().columns
    gu.reset()
    assert native.gu_held() <= start
