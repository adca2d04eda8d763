"""`map_to_device`: on a GPU, on the pretend one, and without one."""

import datetime as dt
import gc
import types

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.errors import NoGpu
from polars_gpu_udf.execute.device import dlpack, driver
from tests.conftest import ON_GPU

NUMBERS = pl.int_range(300_000, eager=True).alias("n")
FEW = pl.Series("n", [3, None, 0, 9])


@pytest.fixture(params=["fake", ON_GPU])
def gpu(request):
    return request.getfixturevalue("fake") if request.param == "fake" else None


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(driver, "_start", lambda: NoGpu("there is none"))


@pytest.fixture(params=["no_gpu", "fake", ON_GPU])
def anywhere(request):
    if request.param != "gpu":
        request.getfixturevalue(request.param)


def same(value):
    return value


def foreign(column):
    """As another library's array."""
    return types.SimpleNamespace(
        __dlpack__=column.__dlpack__, __dlpack_device__=column.__dlpack_device__
    )


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda n: n / 3, pl.Float32),
        (lambda n: n > 2, None),
        (lambda n: n**30 % 7 or None, pl.Int8),
        (lambda n: dt.date(2020, 1, 1 + n), None),
        (lambda n: [n, n / 2], pl.Array(pl.Float64, 2)),
        (lambda n: [n, n or None], pl.Array(pl.Int64, 2)),
        (lambda n: [[n], [1]], pl.Array(pl.Int16, (2, 1))),
        (lambda n: "long enough for a buffer" * n, None),
        (lambda n: len(dir(n)), pl.Int64),
    ],
)
def test_it_gives_the_answer_of_map(function, dtype, anywhere):
    want = FEW.gpu_udf.map(function, dtype, engine="python")
    column = gu.map_to_device(function, FEW, return_dtype=dtype)
    assert (column.dtype, len(column)) == (want.dtype, 4)
    assert_series_equal(column.to_series(), want)
    again = gu.map_to_device(same, column, return_dtype=want.dtype, lists="list")
    assert_series_equal(again.to_series(), want)


@pytest.mark.parametrize("dtype", [pl.Array(pl.Float32, 2), pl.Array(pl.Boolean, 2)])
def test_arrays_and_nulls_need_no_trip_through_the_host(dtype, gpu):
    pairs = gu.map_to_device(
        lambda n: [n, 1], pl.concat([NUMBERS, FEW]), return_dtype=pl.Array(int, 2)
    )
    before, convert = gu.stats(), dtype.inner.to_python()
    result = gu.map_to_device(lambda xs: [convert(x) for x in xs], pairs, return_dtype=dtype)
    assert (gu.stats() - before).bytes_from_device < 40_000
    assert result.to_series()[-3:].to_list() == [None, [0, 1], [convert(9), 1]]


def test_options_scalars_and_no_rows(anywhere):
    column = gu.map_to_device(lambda n: 9 // n, FEW, on_error="null")
    filled = lambda q, n, k, table: table["none"] if q is None else q + n + k
    result = gu.map_to_device(filled, column, FEW, 10, {"none": -1}, skip_nulls=False)
    assert result.to_series().to_list() == [16, -1, -1, 20]
    assert gu.map_to_device(abs, gu.map_to_device(abs, FEW.clear())).to_series().is_empty()


def test_nothing_crosses_the_link(gpu):
    column = gu.map_to_device(lambda n: n / 2, NUMBERS)
    kept, before = gu.persist(NUMBERS), gu.stats()
    result = gu.map_to_device(lambda x, n, y: x + n + y, column, kept, foreign(column))
    spent = gu.stats() - before
    assert (spent.bytes_to_device, spent.bytes_from_device, spent.rows_gpu) == (0, 0, 300_000)
    assert result.to_series().equals(NUMBERS * 2.0)


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("every", [100_000, 1000])
def test_rows_that_run_again_land_in_the_right_place(every, gpu):
    function = lambda n: (n + 9) ** 30 % 1009 if n % every == 5 else n
    result = gu.map_to_device(function, gu.map_to_device(same, NUMBERS))
    assert result.to_series().equals(NUMBERS.gpu_udf.map(function, engine="python"))


def test_an_error_shows_the_value(anywhere):
    with pytest.raises(ZeroDivisionError, match="column 'n' = 299999"):
        gu.map_to_device(lambda n: 1 // (n - 299_999), gu.map_to_device(same, NUMBERS))
    with pytest.raises(gu.GpuUdfError, match="does not fit Array"):
        gu.map_to_device(lambda n: [1] * n, FEW, return_dtype=pl.Array(pl.Int64, 3))


def test_memory_lasts_as_long_as_its_last_user(gpu):
    gc.collect()
    before = gu.stats().bytes_resident
    column = gu.map_to_device(same, NUMBERS)
    loan = dlpack.borrow(column)
    gu.reset()
    assert column.to_series().equals(NUMBERS)
    del column
    assert gu.stats().bytes_resident == before + 2_400_000
    del loan
    assert gu.stats().bytes_resident == before
    gu.reset()
    assert not gpu or (gpu.calls["synchronize_context"], gpu.allocated) == (1, {})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gu.map_to_device(max, FEW, NUMBERS), "different lengths"),
        (lambda: gu.map_to_device(abs, "n"), "must be a Series"),
        (lambda: gu.map_to_device(max, FEW, pl.col("n")), "input 2"),
        (lambda: gu.map_to_device(abs, FEW).__dlpack__(), "nulls"),
        (lambda: gu.map_to_device(str, NUMBERS[:3]).__dlpack__(), "String: call `to_series"),
        (lambda: gu.map_to_device(lambda n: [n], NUMBERS[:3]).__dlpack__(), r"pl\.Array"),
    ],
)
def test_clear_errors(call, message, anywhere):
    with pytest.raises(gu.GpuUdfError, match=message):
        call()


def test_another_device_or_context_and_a_full_gpu(fake):
    column = gu.map_to_device(abs, FEW)
    with pytest.raises(gu.DeviceError, match="on GPU 3"):
        gu.map_to_device(abs, types.SimpleNamespace(__dlpack__=0, __dlpack_device__=lambda: (2, 3)))
    fake.largest_allocation = 10**6
    with pytest.raises(gu.DeviceError, match="out of memory"):
        gu.map_to_device(abs, NUMBERS)
    fake.context_setter(fake.create_context())()
    with pytest.raises(gu.DeviceError, match="another CUDA context"):
        gu.map_to_device(abs, column)


def test_without_a_gpu_it_is_a_host_array(no_gpu):
    matrix = np.arange(6, dtype=np.float32).reshape(3, 2)
    column = gu.map_to_device(lambda row: row * 2, matrix, return_dtype=pl.Array(pl.Float32, 2))
    assert np.array_equal(np.from_dlpack(column), matrix * 2)
    assert np.shares_memory(np.from_dlpack(column), np.from_dlpack(column))
    assert not hasattr(column, "__cuda_array_interface__")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_to_and_from_other_libraries(name, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library, matrix = pytest.importorskip(name), np.arange(4000, dtype=np.float32).reshape(-1, 4)
    theirs = library.asarray(matrix, **({"device": "cuda"} if name == "torch" else {}))
    doubled = gu.map_to_device(lambda row: row * 2, theirs, return_dtype=pl.Array(pl.Float32, 4))
    assert library.from_dlpack(doubled).tolist() == (matrix * 2).tolist()
    picked = gu.map_to_device(lambda x, big: x if big else 0.0, theirs[:, 1], theirs[:, 2] > 99)
    assert picked.to_series().to_list() == (matrix[:, 1] * (matrix[:, 2] > 99)).tolist()
    flags = gu.map_to_device(lambda x: x > 0, picked)
    assert library.from_dlpack(flags).tolist() == (matrix[:, 2] > 99).tolist()


@pytest.mark.gpu
def test_no_copy_is_made_and_streams_are_waited_for():
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    with torch.cuda.stream(torch.cuda.Stream()):
        ones = torch.zeros(10**6, device="cuda")
        torch.cuda._sleep(10**8)
        column = gu.map_to_device(lambda x: x + 1, ones.add_(1))
    tensor, array = torch.from_dlpack(column), cupy.asarray(column)
    assert tensor.data_ptr() == array.data.ptr == column.__cuda_array_interface__["data"][0]
    del column, array
    gu.reset()
    gu.map_to_device(float, pl.int_range(10**6, eager=True))
    assert tensor.sum().item() == 2 * 10**6
    with pytest.raises(gu.GpuUdfError, match="contiguous"):
        gu.map_to_device(len, torch.zeros(4, 6, device="cuda").T)
