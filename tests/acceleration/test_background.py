"""Kernels are built by worker processes, which never hold a program up or outlive it."""

import decimal
import json
import math
import os
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf import config
from polars_gpu_udf.acceleration import policy, runners
from polars_gpu_udf.cache import background, kernels, listings, programs
from polars_gpu_udf.compiler.backend import lowering
from polars_gpu_udf.compiler.ir.program import Signature
from tests.helpers import output_of, script

COLUMN = pl.Series(range(1_000_000))  # minutes, in the interpreter
SETUP = """
    import os, sys, time
    from polars_gpu_udf.cache import background
    gu.Config(engine="cpu")
    column, slow = pl.Series(range(1_000_000)), lambda n: n + sum(i % 3 for i in range(3000))
    def begin():
        "A call that ends just after its build has begun"
        from polars_gpu_udf.acceleration import policy
        policy.FIRST_TRANSLATE = 0
        with gu.accelerate():
            column.head(20).map_elements(slow)
        (build,) = background._pool.builds.values()
        print(*(process.pid for process in background._pool._workers.values()), flush=True)
        return build
"""

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")
on_posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals or a fork")


@pytest.fixture
def pool(cold, monkeypatch):
    monkeypatch.setattr(background, "_pool", pool := background._Pool())
    with gu.Config(engine="cpu"):
        yield pool
    pool.finish()


def slow(n):
    return n + sum(i % 3 for i in range(3000))


def has_gone(pids):
    psutil = pytest.importorskip("psutil")

    def is_running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(pids) and not any(map(is_running, pids))


def test_rows_go_on_while_the_kernel_is_built(pool, monkeypatch):
    monkeypatch.setattr("polars_gpu_udf.cache.kernels._compile", None)  # not in this process
    with gu.accelerate() as report:
        got = COLUMN.head(100_000).map_elements(slow)
        threads = list(pool._workers)
    assert got.equals(COLUMN.head(100_000) + 3000) and got.n_chunks() == 1
    site = report.to_frame(details=True).row(0, named=True)
    assert site["engine"] == "cpu" and (site["rows_python"] > 16 or pl.thread_pool_size() == 1)
    assert gu.stats().compiles == 1 and "in the background" in str(report)
    assert ("before its kernel was ready" in str(report)) == (site["rows_python"] > 5000)
    assert "Fix " not in str(report)
    for thread in threads:  # they end with the block
        thread.join(background.IDLE_SECONDS / 2)
        assert not thread.is_alive()


def test_a_worker_that_dies_leaves_the_call_to_polars(pool, monkeypatch):
    take = pool._next

    def take_and_die():
        if (build := take()) is not None:
            next(iter(pool._workers.values())).kill()
        return build

    monkeypatch.setattr(pool, "_next", take_and_die)
    monkeypatch.setattr(policy, "FIRST_TRANSLATE", 0)
    with gu.accelerate() as report:
        while "died" not in str(report):
            assert COLUMN.head(50).map_elements(slow).equals(COLUMN.head(50) + 3000)
    assert gu.stats().compiles == 0


def test_without_a_worker_a_long_call_builds_its_own(pool, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no python"))
    with gu.accelerate() as report:
        assert COLUMN.head(100_000).map_elements(slow)[-1] == 102_999
    assert report.to_frame()["engine"].item() == "cpu"


def test_the_end_of_a_program_waits_only_for_what_is_worth_it(cold):
    pids = output_of(SETUP + "    begin().worth = 0")
    assert has_gone(pids.split())
    pids = output_of(SETUP + "    background.EXIT_SECONDS = begin().worth = 200")
    assert has_gone(pids.split())
    with gu.Config(engine="cpu"), gu.accelerate():
        COLUMN.head(20_000).map_elements(lambda n: n + sum(i % 3 for i in range(3000)))
    assert (gu.stats().compiles, gu.stats().disk_hits) == (0, 1)


@on_posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_program_that_is_stopped_takes_its_workers_along(number, cold):
    source = """
    background.EXIT_SECONDS = begin().worth = 200
    background._Pool._conclude = lambda *_: time.sleep(0)  # so that the build never ends
    print("ready", flush=True), time.sleep(200)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(**script(SETUP + source), **pipes) as program:
        pids, _ = program.stdout.readline().split(), program.stdout.readline()
        program.send_signal(number)
        assert program.wait(60) == -number
    assert has_gone(pids)


@on_posix
def test_a_fork_leaves_the_build_to_the_parent(cold):
    source = """
    import warnings; warnings.simplefilter("ignore")
    build = begin()
    build.worth = background.EXIT_SECONDS = 200
    if not (child := os.fork()):
        assert build.ended.is_set() and not background.under_way()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert build.ended.wait(200) and build.problem is None and gu.stats().compiles == 1
    """
    assert has_gone(output_of(SETUP + source).split())


def test_a_listing_is_the_same_kernel():
    def depth(n):
        return 0 if n < 2 else 1 + depth(n // 2)

    def helper(text):
        return f"{decimal.Decimal(text):.2f} {json.dumps([text])}"

    def function(s):
        parts = [helper(s), helper(s + "1"), helper(s + "2"), helper(s + "3"), helper(s + "4")]
        return depth(len(parts[0])) ** 0.3 * -0.0 + len("".join(parts)) or float("nan")

    for gpu in False, True:
        signature = Signature((pl.String(),), None, True, False, gpu)
        kernel = programs.program_for(function, signature, cache=False)[0].kernel
        twin = listings.restored(json.loads(json.dumps(listings.listed(kernel))))
        assert kernel.functions
        assert lowering.lower(twin, gpu=gpu) == lowering.lower(kernel, gpu=gpu)


def test_a_worker_builds_for_a_gpu_what_this_process_would(pool, toolkit):
    signature = Signature((pl.Int64(),), None, True, False, True)
    program, settings = programs.program_for(slow, signature, cache=True)[0], config.current()
    build = background.start(program, "sm_90", settings, None, 1)
    assert build.ended.wait(200) and build.problem is None
    assert kernels.binary_for(program, "sm_90", settings, None) == kernels._compile(
        program, "sm_90"
    )


@pytest.mark.parametrize("is_exact", [True, False])
def test_the_cpu_serves_until_the_gpu_can_unless_that_changes_bits(
    is_exact, fake, cold, monkeypatch
):
    def start(program, target, settings, *_):
        """The GPU's kernel is there when it is waited for, or asked for the fifth time."""
        build = background.Build(program, target, settings, None)
        build.ended.wait = lambda *_: bool(kernels.binary_for(program, target, settings, None))
        targets.append(target)
        if target != "sm_11" or targets.count(target) == 5:
            build.ended.wait(), build.ended.set()
        return build

    targets, ran, run = [], [], runners.Runner.run

    def noted(runner, columns, rerun):
        ran.append((runner.is_on_gpu, len(columns[0])))
        return run(runner, columns, rerun)

    monkeypatch.setattr(runners.Runner, "run", noted)
    monkeypatch.setattr(background, "start", start)
    monkeypatch.setattr(background, "prepare", lambda most: None)
    monkeypatch.setattr(policy, "FIRST_COMPILE", 0)
    function = slow if is_exact else lambda n: slow(n) + int(math.sin(n) > 2)
    with gu.Config(engine="auto"), gu.accelerate():
        assert COLUMN.head(40_000).map_elements(function).equals(COLUMN.head(40_000) + 3000)
    if is_exact:
        assert not ran[0][0] and ran[-1][0] and sum(rows for _, rows in ran) < 40_000
    else:
        assert ran == [(True, 40_000)]


@pytest.mark.gpu
def test_a_long_call_ends_up_on_the_gpu(pool):
    with gu.Config(engine="auto"), gu.accelerate():
        deadline = time.monotonic() + 120
        while not gu.stats().rows_gpu and time.monotonic() < deadline:
            assert COLUMN.map_elements(slow).equals(COLUMN + 3000)
    assert gu.stats().rows_gpu
