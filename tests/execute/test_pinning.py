"""Pinned and device memory, when the process forks, captures a graph, or may not free it."""

import concurrent.futures
import ctypes
import gc

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.execute import activity
from polars_gpu_udf.execute.native.library import runner as native
from tests.helpers import output_of

NUMBERS = pl.int_range(20_000, eager=True)  # one slice, whose result takes a block
TABLE = ["a word of some length", "another word of some length"]


def word(n):
    return TABLE[n % 2] + "!"


def checked(function, series=NUMBERS):
    result = series.gpu_udf.map(function, engine="gpu")
    assert result.to_list() == list(map(function, series))
    return result


@pytest.mark.parametrize("function", [abs, word])
def test_after_a_fork_the_gpu_uses_no_page_that_the_child_shared(fake, function):
    checked(abs)
    kept = checked(abs)
    for _ in range(2):
        checked(function)
    fake.fork()
    assert kept.to_numpy().ctypes.data in fake.parted and set(fake.pinned) - fake.parted
    registered = fake.calls["cuMemHostRegister_v2"]
    for _ in range(3):
        checked(function, kept)
    assert fake.calls["cuMemHostRegister_v2"] > registered  # new blocks are pinned as ever


def test_a_fork_during_a_kernel_loses_no_result_and_repeats_no_row(fake, monkeypatch):
    real = fake.cuStreamSynchronize

    def fork_meanwhile(stream):
        real(stream)
        if not fake.parted:
            fake.fork()
            for address in fake.parted:  # what the kernel wrote has gone to the old pages
                ctypes.memset(address, 0xA5, fake.pinned[address])

    def function(n):
        return n**70 // n**69 if n == 7 else n  # that row needs the interpreter

    checked(function)
    for name in ("cuStreamSynchronize", "cuStreamQuery"):
        monkeypatch.setattr(fake, name, fork_meanwhile)
    before = gu.stats()
    checked(function)
    during = gu.stats() - before
    assert fake.parted and (during.rows_gpu, during.rows_python) == (len(NUMBERS), 1)


@pytest.mark.gpu
def test_both_sides_of_a_fork_have_right_results():
    source = """
        import os
        numbers = pl.int_range(10**6, eager=True)
        times = lambda k: numbers.gpu_udf.map(lambda n: n * k, engine="gpu")
        times(2)
        kept, want = times(2), numbers.to_numpy()
        times(2), times(2)
        reader, writer = os.pipe()
        if not (child := os.fork()):
            os.read(reader, 1)
            os._exit(0 if (kept.to_numpy() == want * 2).all() else 1)
        print(all(times(k).equals(numbers * k) for k in (3, 4, 5)))
        os.write(writer, b".")
        print(os.waitpid(child, 0)[1])
    """
    assert output_of(source).split() == ["True", "0"]


def test_a_child_reads_and_frees_pinned_results():
    source = """
        import os, pytest
        from polars_gpu_udf.execute.native.library import runner
        from tests import fake_gpu
        with fake_gpu.installed(pytest.MonkeyPatch()) as fake:
            numbers = pl.int_range(20_000, eager=True)
            numbers.gpu_udf.map(abs, engine="gpu")
            kept = numbers.gpu_udf.map(abs, engine="gpu")
            if not (child := os.fork()):
                fake.calls.clear()
                print(kept.gpu_udf.map(abs, engine="cpu").equals(numbers))
                del kept
                gu.reset()
                print(runner.gu_held(), len(fake.calls), flush=True)
                os._exit(0)
            os.waitpid(child, 0)
    """
    assert output_of(source).split() == ["True", "0", "0"]


def test_freeing_idle_memory_breaks_no_capture(fake, monkeypatch):
    checked(word)
    fake.is_capturing = True
    monkeypatch.setattr(activity, "KEEP_IDLE_MEMORY", 0)
    with concurrent.futures.ThreadPoolExecutor() as monitor:
        monitor.submit(activity._release_unused_memory).result()
    assert fake.calls["cuMemFree_v2"] and not fake.pinned and not fake.problems


@pytest.mark.gpu
def test_a_real_capture_outlasts_the_monitor():
    source = """
        import threading
        from cuda.bindings import driver as cuda
        from polars_gpu_udf.execute import activity
        from polars_gpu_udf.execute.device import context
        from polars_gpu_udf.execute.native.library import runner
        pl.int_range(10**6, eager=True).gpu_udf.map(str, engine="gpu")
        with context.acquire(None).current():
            _, stream = cuda.cuStreamCreate(cuda.CUstream_flags.CU_STREAM_NON_BLOCKING)
            mode = cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
            began = cuda.cuStreamBeginCapture(stream, mode)[0]
            activity.KEEP_IDLE_MEMORY = 0
            monitor = threading.Thread(target=activity._release_unused_memory)
            monitor.start()
            monitor.join()
            print(int(began), int(cuda.cuStreamEndCapture(stream)[0]), runner.gu_held())
    """
    assert output_of(source) == "0 0 0"


@pytest.mark.parametrize("call", ["cuMemHostUnregister", "cuMemFree_v2", "cuCtxPushCurrent_v2"])
def test_what_the_driver_will_not_free_is_kept_and_freed_later(fake, call):
    gc.collect()
    gu.reset()
    start = native.gu_held()
    for _ in range(2):
        checked(word)
    fake.failures[call] = 999
    gu.reset()
    assert native.gu_held() - start == sum(fake.pinned.values())
    fake.failures.clear()
    checked(word)
    gu.reset()
    assert (native.gu_held(), fake.pinned, fake.allocated) == (start, {}, {})


def test_a_block_that_gets_no_address_on_the_gpu_is_not_lost(fake):
    fake.failures.update(cuMemHostGetDevicePointer_v2=999, cuMemHostUnregister=999)
    with pytest.raises(gu.DeviceError, match="999"):
        checked(abs)
    fake.failures.clear()
    checked(abs)
    gc.collect()
    gu.reset()
    assert not fake.pinned
