"""Things going wrong. After each, the next query works."""

import concurrent.futures
import gc
import os
import pty
import re
import signal
import subprocess
import threading
import time

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.execute.activity import Activity
from polars_gpu_udf.execute.native.library import runner as native
from tests.helpers import check, cpu_sweep, output_of, run, script, sweep

X = pl.Series("c0", np.arange(1_000_000))


def assert_queries_work():
    assert_series_equal(run(lambda x: x * 2, X), X * 2)


def spin(n):
    while n != 1:
        n = (n * 5 + 1) % 1024 * 2
    return n


def test_results_past_the_pinned_limit(route):
    gc.collect()
    gu.reset()
    start = native.gu_held()
    with gu.Config(pinned_limit=start + 20 * 2**20):
        kept = [run(lambda x: x * 2, X) for _ in range(8)]
    gu.reset()
    assert 0 < native.gu_held() - start <= 20 * 2**20
    with gu.Config(pinned_limit=0):
        kept.append(run(lambda x: x * 2, X))
    assert all(result.equals(X * 2) for result in kept)


def test_a_small_result_holds_no_large_block(route):
    assert_queries_work()
    gc.collect()
    gu.reset()
    start = native.gu_held()
    assert_queries_work()
    small = run(lambda x: x * 2, X.head(20_000))
    gu.reset()
    assert native.gu_held() - start <= 2 * small.estimated_size()


def test_pinned_memory_runs_out(fake, runner):
    with gu.Config(engine="gpu"):
        fake.largest_pin = 100_000
        assert_queries_work()
        gu.reset()
        fake.largest_pin = 0
        with pytest.raises(gu.DeviceError, match="cannot pin"):
            assert_queries_work()
        fake.largest_pin = 2**40
        assert_queries_work()


def test_device_memory_runs_out(fake):
    def assert_queries_work():
        assert run(str, X.head(50_000)).equals(X.head(50_000).cast(pl.String))

    with gu.Config(engine="gpu"):
        fake.largest_allocation = 1_000_000
        assert_queries_work()
        gu.reset()
        assert not fake.allocated
        fake.largest_allocation = 0
        with pytest.raises(gu.DeviceError, match="out of memory"):
            assert_queries_work()
        fake.largest_allocation = 2**40
        assert_queries_work()


@pytest.mark.gpu
@pytest.mark.slow
def test_a_real_gpu_runs_out_of_memory():
    source = """
        from polars_gpu_udf.execute.device import context
        from polars_gpu_udf.execute.device import driver
        words = pl.int_range(2_000_000, eager=True).cast(pl.String) + " is a long word"
        query = lambda s: s.gpu_udf.map(str.upper, engine="gpu").equals(s.str.to_uppercase())
        query(words[:9])
        gpu, hogs, size = context.acquire(None), [], 2**36
        spare = gpu.allocate(8 * 2**20)
        while size >= 2**20:
            try:
                hogs.append(gpu.allocate(size))
            except driver.OutOfMemory:
                size //= 2
        del spare
        try:
            print(query(words))
        except gu.DeviceError as error:
            print("out of memory" in str(error))
        del hogs
        print(query(words))
    """
    assert output_of(source).split() == ["True", "True"]


@pytest.mark.parametrize("lazy", [False, True])
def test_the_loop_limit(route, lazy):
    frame, before = pl.DataFrame({"n": [1, 7] * 200_000}), gu.stats()
    expr = pl.col("n").gpu_udf.map(spin, on_error="null")
    with gu.Config(loop_limit=100_000), pytest.raises(gu.GpuUdfError, match=r"'n' = 7.*loop_limit"):
        frame.lazy().select(expr).collect() if lazy else frame.select(expr)
    assert (gu.stats() - before).rows_python == 0
    with gu.Config(loop_limit=10):
        check(lambda n: sum(range(n)), [10] * 5000)


ENDLESS = {
    "eager": "frame.select(n.gpu_udf.map(spin))",
    "on other threads": "frame.with_columns(a=n.gpu_udf.map(spin), b=n.gpu_udf.map(lambda v: str(spin(v))))",
    "lazy": "frame.lazy().select(n.gpu_udf.map(spin)).collect()",
    "in a rerun": "frame.lazy().select(n.gpu_udf.map(lambda v: spin(v * 2**62 * 4 > 0 and v))).collect()",
}


@pytest.mark.parametrize(
    ("kind", "runner"),
    [
        pytest.param(kind, runner, marks=[cpu_sweep] * ((i + j) % 2))
        for i, kind in enumerate(ENDLESS)
        for j, runner in enumerate(["plugin", "callback"])
    ],
    indirect=["runner"],
)
def test_ctrl_c_ends_an_endless_loop(kind, engine, runner):
    query = ENDLESS[kind]
    source = f"""
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gu.Config(engine={engine!r}, native={runner == "plugin"}, loop_limit=2**62)
        def spin(n):
            while n != 1:
                n = (n * 5 + 1) % 1024 * 2
            return n
        n, frame = pl.col("n"), pl.DataFrame({{"n": [1]}})
        {query}
        frame = pl.DataFrame({{"n": [1, 7] * 1000}})
        try:
            try:
                print("started", flush=True)
                {query}
            finally:
                time.sleep(0.01)  # Polars may raise it twice
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        print(frame.select(n.gpu_udf.map(abs)).sum().item())
    """
    with subprocess.Popen(**script(source), stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        assert process.stdout.readline() == "started\n"
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        assert process.stdout.readline() == "interrupted\n"
        assert time.monotonic() - sent < 2
        assert process.stdout.read() == "8000\n"
        watchdog.cancel()


def test_rows_that_reach_the_interpreter_after_ctrl_c_do_not_start():
    activity = Activity("spin", progress=False)
    activity.interrupt(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt), activity.interpreting([]):
        pytest.fail("nothing would stop these rows")


def test_tracing_works_after_a_query_has_been_stopped():
    source = """
        import faulthandler, sys
        from polars_gpu_udf.execute.activity import Activity
        faulthandler.dump_traceback_later(20, exit=True)
        activity = Activity("spin", progress=False)
        with activity.interpreting([]):
            activity.interrupt(KeyboardInterrupt())
        sys.settrace(lambda *event: None)
        print((lambda: "traced")())
    """
    assert output_of(source) == "traced"


def test_sixteen_threads_while_another_resets(route):
    frame, done = X.head(100_000).to_frame(), threading.Event()

    def queries(k):
        expr = pl.col("c0").gpu_udf.map(lambda x: x + k if k % 2 else len(str(x)) + k)
        want = (frame["c0"] if k % 2 else frame["c0"].cast(pl.String).str.len_chars()) + k
        results = [frame.select(expr) for _ in range(3)] + [frame.lazy().select(expr).collect()]
        return all(result["c0"].equals(want) for result in results)

    def reset():
        while not done.wait(0.005):
            gu.reset()

    with concurrent.futures.ThreadPoolExecutor(17) as threads:
        resetting = threads.submit(reset)
        try:
            assert all(threads.map(queries, range(16)))
        finally:
            done.set()
        resetting.result()


def test_failing_halfway_leaks_nothing(route):
    def held():
        time.sleep(0.2)  # sibling batches may outlast the query
        run(abs, [1])
        gc.collect()
        gu.reset()
        return native.gu_held()

    start, expr = held(), pl.col("c0").gpu_udf.map(lambda x: 1 / (x - 500_000))
    for _ in range(5):
        for frame in (X.to_frame(), X.to_frame().lazy()):
            with pytest.raises(ZeroDivisionError):
                frame.select(expr).lazy().collect()
    assert held() <= start
    assert_queries_work()


def test_exit_with_results_alive(engine, runner):
    source = f"""
        gu.Config(engine={engine!r}, native={runner == "plugin"})
        x = pl.int_range(10**6, eager=True)
        kept = x.gpu_udf.map(abs), x.gpu_udf.map(lambda v: f"number {{v}} of many")
        plan = x.to_frame("x").lazy().select(pl.col("x").gpu_udf.map(abs))
        print(plan.collect_schema().names())
    """
    done = subprocess.run(**script(source), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "['x']\n", "")


@pytest.mark.gpu
def test_fork_is_refused_and_spawn_works():
    source = """
        import multiprocessing, os
        frame, expr = pl.DataFrame({"x": [-1]}), pl.col("x").gpu_udf.map(abs)
        frame.select(expr)
        if os.fork() == 0:
            try:
                frame.select(expr)
            except gu.DeviceError as error:
                print("spawn" in str(error), flush=True)
            os._exit(0)
        os.wait()
        with multiprocessing.get_context("spawn").Pool(1) as workers:
            print(workers.apply(pl.DataFrame.select, (frame, expr)).item(), frame.select(expr).item())
    """
    assert output_of(source, POLARS_GPU_UDF_ENGINE="gpu").split() == ["True", "1", "1"]


@sweep
@pytest.mark.slow
def test_memory_stays_flat_over_ten_thousand_queries(engine):
    if engine == "gpu":
        pytest.importorskip("pynvml")
    source = f"""
        import gc, os
        from polars_gpu_udf.execute.native.library import runner as native
        gu.Config(engine={engine!r})
        x = pl.int_range(20_000, eager=True)
        if {engine == "gpu"}:
            import pynvml
            pynvml.nvmlInit()
        def usage():
            gc.collect()
            host = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            if {engine == "cpu"}:
                return host, native.gu_held()
            return host, native.gu_held(), pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used
        for k in range(500):
            function = eval(f"lambda v: v + {{k}}" if k % 25 else f"lambda v: len(str(v)) * 0 + v + {{k}}")
            for _ in range(20):
                assert x.gpu_udf.map(function)[7] == 7 + k
            if k == 299:  # the caches are full
                full = usage()
        print(*((after - before) // 2**20 for before, after in zip(full, usage())))
    """
    growth = output_of(source).split()  # in MiB: host, pinned, and on a GPU device memory
    assert max(map(int, growth)) < 12, growth


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_in_a_terminal_only(terminal):
    source = """
        import time
        pl.Series(range(32)).gpu_udf.map(lambda x: time.sleep(0.1) or x, pl.Int64, engine="python")
    """
    reader, writer = pty.openpty() if terminal else os.pipe()
    subprocess.run(**script(source), stderr=writer, check=True)
    os.write(writer, b".")
    shown = ""
    while not shown.endswith("."):  # a terminal hands its output over in pieces
        shown += os.read(reader, 2**16).decode()
    os.close(reader), os.close(writer)
    if terminal:
        assert re.search(r"in the interpreter, [1-9]\d* rows", shown)
        assert shown.endswith(" \r.")
    else:
        assert shown == "."


def test_objects_of_a_failed_query_may_be_collected_after_a_reset():
    source = """
        import gc
        for _ in range(10):
            try:
                pl.DataFrame({"n": [1, 0]}).select(pl.col("n").gpu_udf.map(lambda n: str(1 // n)))
            except ZeroDivisionError:
                print("raised")
            gu.reset()
            gc.collect()
    """
    assert output_of(source, POLARS_GPU_UDF_ENGINE="cpu").split() == ["raised"] * 10


def test_a_forked_child_can_use_the_cpu_engine():
    source = """
        import os, signal
        numbers = pl.Series(range(200_000))
        numbers.gpu_udf.map(str, engine="cpu")
        if not (child := os.fork()):
            signal.alarm(20)
            print(numbers.gpu_udf.map(str, engine="cpu")[-1], flush=True)
            os._exit(0)
        os.waitpid(child, 0)
    """
    assert output_of(source) == "199999"


def test_ctrl_c_under_asyncio(engine):
    source = f"""
        import asyncio, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gu.Config(engine={engine!r}, loop_limit=2**62)
        def spin(n):
            while n != 1:
                n = (n * 5 + 1) % 1024 * 2
            return n
        async def main():
            pl.Series([1]).gpu_udf.map(spin)
            print("started", flush=True)
            pl.Series([7]).gpu_udf.map(spin)
        asyncio.run(main())
    """
    with subprocess.Popen(
        **script(source), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()
