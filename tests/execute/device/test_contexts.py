"""CUDA contexts and devices, on a real GPU and on the pretend one."""

import importlib.util
import types
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.execute import activity
from polars_gpu_udf.execute.device import driver
from tests.conftest import ON_GPU
from tests.helpers import output_of

FRAME = pl.DataFrame({"x": range(200_000)})
TABLE = list(range(0, 1000, 10))
EXPR = pl.col("x").gpu_udf.map(lambda x: x + TABLE[x % 100], engine="gpu")
WANT = FRAME["x"] + FRAME["x"] % 100 * 10


@pytest.fixture(params=["fake", ON_GPU])
def cuda(request, runner, cold):
    """Ways to make a context current and to destroy it."""
    if request.param == "fake":
        fake = request.getfixturevalue("fake")
        make, destroy = fake.create_context, fake.destroy_context
    else:
        from cuda.bindings import driver as api

        make, destroy = lambda: int(api.cuCtxCreate(None, 0, 0)[1]), api.cuCtxDestroy
    api_ = driver.get()
    before = api_.current_context()
    api_.context_setter(0)()

    def create():
        api_.context_setter(handle := make())()
        return handle

    yield types.SimpleNamespace(
        create=create,
        destroy=destroy,
        current=api_.current_context,
        set=lambda h: api_.context_setter(h)(),
    )
    api_.context_setter(before)()


def both_ways():
    results = FRAME.select(EXPR)["x"], FRAME.lazy().select(EXPR).collect()["x"]
    for result in results:
        assert_series_equal(result, WANT)
    return results


def test_one_compile_and_a_load_for_each_context(cuda):
    both_ways()
    assert cuda.current() == 0
    second = cuda.create()
    both_ways()
    assert cuda.current() == second
    stats = gu.stats()
    assert (stats.compiles, stats.loads) == (1, 2)
    assert [(s.loads, s.rows_gpu) for s in stats.contexts.values()] == [(1, 400_000)] * 2
    cuda.destroy(second)


def test_results_outlive_their_context(cuda):
    results = []
    for _ in range(3):  # the driver may hand out the same handle again
        handle = cuda.create()
        results += both_ways()
        cuda.destroy(handle)
        cuda.set(0)
    both_ways()
    assert gu.stats().loads == len(gu.stats().contexts) == 4
    gu.reset()
    for result in results:
        assert_series_equal(result, WANT)


def test_after_a_reset_a_context_may_be_destroyed_and_is_never_named_again(cuda, monkeypatch):
    handle = cuda.create()
    for _ in range(2):
        both_ways()  # so that the next results are pinned
        results = both_ways()
        gu.reset()  # and the context serves on, if it is not destroyed
    cuda.destroy(handle)
    cuda.set(0)
    asked, real = [], driver.get().context_id
    monkeypatch.setattr(driver.get(), "context_id", lambda h: asked.append(h) or real(h))
    assert all(result.equals(WANT) for result in results)
    del results
    activity._release_unused_memory()
    gu.reset()
    assert handle not in asked
    both_ways()


def test_a_context_that_does_not_answer_keeps_its_memory(fake):
    both_ways()
    fake.failures["context_id"] = 999
    gu.reset()
    assert fake.pinned
    fake.failures.clear()
    gu.reset()
    assert not fake.pinned and not fake.allocated and fake.calls["retain_primary"] == 1


def test_a_gpu_without_cooperative_launches(fake):
    fake.attributes["COOPERATIVE_LAUNCH"] = 0
    code = "__device__ int same(int x) { return x; }"
    same = gu.external(code, "same", [pl.Int32], pl.Int32, cooperative=True, python=int)
    numbers = pl.Series([1, 2], dtype=pl.Int32)
    with pytest.raises(gu.DeviceError, match="allows no cooperative launch"):
        numbers.gpu_udf.map(same, engine="gpu")
    with pytest.warns(gu.FallbackWarning, match="allows no cooperative launch"):
        assert numbers.gpu_udf.map(same, engine="auto").to_list() == [1, 2]


def test_a_device_number(cuda):
    second = cuda.create()
    with gu.Config(device=0):
        both_ways()
    assert list(gu.stats().contexts) == [driver.get().context_id(second)]
    with gu.Config(device=99), pytest.raises(gu.DeviceError, match="no GPU 99"):
        FRAME.select(pl.col("x").gpu_udf.map(abs))
    cuda.destroy(second)


def test_the_primary_context_is_retained_once(fake):
    both_ways()
    assert fake.calls["retain_primary"] == 1


@pytest.mark.gpu
def test_beside_cupy_pytorch_and_numba():
    if not all(map(importlib.util.find_spec, ("cupy", "torch"))):
        pytest.skip("CuPy or PyTorch is missing")
    source = """
        ours = lambda k: pl.Series([1, 2]).gpu_udf.map(lambda x: x * k, engine="gpu").sum()
        first = ours(1)
        import cupy, numpy, torch
        numpy.row_stack = lambda arrays: numpy.vstack(arrays)  # numba-cuda's own use needs it
        from numba import vectorize
        @vectorize(["i8(i8)"], target="cuda")
        def theirs(x):
            return x * 2
        for k in (2, 3):
            arrays = cupy.arange(3), torch.arange(3, device="cuda"), theirs(numpy.arange(3))
            print(ours(k), [int(array.sum()) for array in arrays])
            gu.reset()
        print(first, ours(4), len(gu.stats().contexts))
    """
    assert output_of(source).splitlines() == ["6 [3, 3, 6]", "9 [3, 3, 6]", "3 12 1"]


@pytest.mark.gpu
def test_a_reset_device_is_noticed():
    source = """
        from cuda.bindings import driver
        query = lambda: pl.Series(range(10**5)).gpu_udf.map(lambda x: x + 1, engine="gpu")
        before = query()
        driver.cuDevicePrimaryCtxReset(0)
        print(query().equals(before), gu.stats().loads)
    """
    assert output_of(source) == "True 2"


def test_a_query_that_polars_plans_elsewhere_uses_the_context_of_its_builder(cuda):
    handle = cuda.create()
    number = driver.get().context_id(handle)
    query = FRAME.lazy().select(pl.col("x").gpu_udf.map(lambda x: x + 1, engine="gpu"))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(query.collect).result()["x"].equals(FRAME["x"] + 1)
        assert pool.submit(cuda.current).result() == 0
    assert sum(batch.height for batch in query.collect_batches()) == FRAME.height
    assert {key: s.rows_gpu for key, s in gu.stats().contexts.items()} == {number: 400_000}
    gu.reset()
    cuda.destroy(handle)
    cuda.set(0)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(query.collect).result().height == FRAME.height
