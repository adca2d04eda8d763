"""`engine="auto"` with a GPU: it takes the faster engine for each slice, and outlives any fault."""

import math

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.planning import engines
from tests.conftest import ON_GPU

NUMBERS = pl.int_range(300_000, eager=True)


@pytest.fixture(params=["fake", ON_GPU])
def with_gpu(request):
    if request.param == "fake":
        request.getfixturevalue("fake")
    gu.reset()


def vowels(text):
    return sum(c in "aeiou" for c in text)


def spin(n):
    x = 1
    for _ in range(n):
        x = x * 3 % 1001
    return x


def test_a_huge_string_goes_to_the_cpu_and_the_rest_does_not(with_gpu):
    texts = pl.Series([f"a string with number {n}" for n in range(200_000)])
    result = texts.scatter(123_456, "ab" * 4_000_000).gpu_udf.map(vowels)
    assert result[123_455:123_458].to_list() == [5, 4_000_000, 5]
    assert 0 < gu.stats().rows_cpu < gu.stats().rows_gpu
    assert gu.stats().bytes_to_device < 9_000_000  # the short ones


def test_a_few_long_strings_go_to_the_cpu(with_gpu):
    texts = pl.Series([f"{n}" + "ab" * 60_000 for n in range(40)])
    assert texts.gpu_udf.map(vowels).to_list() == [60_000] * 40
    assert (gu.stats().rows_cpu, gu.stats().rows_gpu) == (40, 0)


def test_a_few_rows_that_loop_for_long_go_to_the_cpu(with_gpu):
    counts = pl.Series([3] * 50_000).scatter(49_999, 3_000_000)
    assert counts.gpu_udf.map(spin)[-2:].to_list() == [27, pow(3, 3_000_000, 1001)]
    assert gu.stats().rows_cpu > 0


def test_a_small_query_compiles_for_one_engine_only(with_gpu, cold):
    assert pl.Series([1, 2]).gpu_udf.map(lambda n: n - 17).to_list() == [-16, -15]
    assert gu.stats().compiles == 1


def test_a_column_never_mixes_two_engines_last_bits(with_gpu):
    NUMBERS[:3].gpu_udf.map(math.sin, engine="cpu")
    NUMBERS[:3].gpu_udf.map(math.sin)
    assert (gu.stats().rows_cpu, gu.stats().rows_gpu) == (3, 3)


def test_a_display_gpu_runs_no_long_launch(fake):
    fake.attributes["KERNEL_EXEC_TIMEOUT"] = 1
    gu.reset()
    assert pl.Series([1_100_000] * 60).gpu_udf.map(lambda n: math.sin(spin(n))).n_unique() == 1
    assert gu.stats().rows_cpu == 60


@pytest.mark.parametrize(
    ("call", "status", "cure"),
    [
        ("retain_primary", 46, "another process"),
        ("retain_primary", 2, "out of memory"),
        ("retain_primary", 999, "nvidia-smi"),
        ("load_module", 2, "out of memory"),
        ("load_module", 209, "cannot run"),
        ("cuMemAlloc_v2", 2, "out of memory"),
        ("cuMemHostRegister_v2", 2, "cannot pin"),
        ("cuMemHostRegister_v2", 801, "cannot pin"),
        ("cuStreamCreate", 2, "out of memory"),
        ("cuLaunchKernel", 702, "watchdog"),
        *[("cuLaunchKernel", status, "must restart") for status in (226, 719, 721, 810, 911)],
    ],
)
def test_any_fault_of_the_gpu(call, status, cure, fake, monkeypatch):
    monkeypatch.setattr(engines, "_warned_of_gpu", set())
    gu.reset()
    fake.failures[call], want = status, NUMBERS.cast(pl.String)
    with pytest.raises(gu.DeviceError, match=cure):
        NUMBERS.gpu_udf.map(str, engine="gpu")
    with pytest.warns(gu.FallbackWarning, match=cure) as seen:
        assert NUMBERS.gpu_udf.map(str).equals(want)
        lazy = NUMBERS.to_frame("n").lazy().select(pl.col("n").gpu_udf.map(str))
        assert lazy.collect()["n"].equals(want)
    assert len(seen) == 1


def test_a_gpu_that_cannot_pin_is_not_used(fake, monkeypatch):
    monkeypatch.setattr(engines, "_warned_of_gpu", set())
    fake.attributes["HOST_REGISTER_SUPPORTED"] = 0
    with pytest.warns(gu.FallbackWarning, match="cannot pin"):
        assert NUMBERS.gpu_udf.map(abs).equals(NUMBERS)


def test_under_wsl_columns_go_through_device_memory(fake):
    fake.attributes["CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM"] = 0
    assert NUMBERS[:9].gpu_udf.map(abs, engine="gpu").equals(NUMBERS[:9])
    assert fake.calls["cuMemcpyHtoDAsync_v2"] and fake.calls["cuMemcpyDtoHAsync_v2"]
