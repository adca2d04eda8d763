"""Settings: blocks that overlap, and the defaults that come from the system."""

import asyncio
import concurrent.futures
import sys
import threading

import pytest

import polars_gpu_udf as gu
from polars_gpu_udf import config, limits


def test_tasks_see_their_own_block_and_leave_nothing_behind():
    async def task(limit, turns):
        with gu.Config(loop_limit=limit):
            for _ in range(turns):
                await asyncio.sleep(0)
                assert config.current().loop_limit == limit

    async def together():
        await asyncio.gather(task(5, 2), task(6, 6), task(7, 4))

    before = config.current()
    asyncio.run(together())
    assert config.current() == before


def test_the_end_of_a_block_leaves_another_threads_in_force():
    entered, left, before = threading.Event(), threading.Event(), config.current()

    def second():
        with gu.Config(cache_limit=2):
            entered.set()
            left.wait(10)
            return config.current()

    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        with gu.Config(cache_limit=1, loop_limit=1):
            seen = threads.submit(second)
            entered.wait(10)
            assert config.current().cache_limit == 1
            assert threads.submit(config.current).result().loop_limit == 1
        left.set()
    assert (seen.result().cache_limit, seen.result().loop_limit) == (2, before.loop_limit)
    assert config.current() == before


def test_plain_calls_end_with_the_block_around_them_and_do_not_pile_up(monkeypatch):
    monkeypatch.setenv("POLARS_GPU_UDF_CACHE_LIMIT", "9")
    before, layers = config.current(), len(config._layers)
    with gu.Config(cache_limit=1):
        for limit in range(100):
            gu.Config(loop_limit=limit)
        gu.Config(cache_limit=None)
        assert (config.current().loop_limit, config.current().cache_limit) == (99, 9)
        assert len(config._layers) <= layers + 3
    assert config.current() == before


@pytest.mark.skipif(sys.platform != "linux", reason="XDG")
@pytest.mark.parametrize("home", ["/home/someone", "nowhere"])
def test_the_default_cache_folder_is_absolute(home, monkeypatch):
    monkeypatch.setenv("HOME", home)
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert config.Settings().cache_folder.is_absolute()
    monkeypatch.setenv("XDG_CACHE_HOME", "/var/cache")
    assert str(config.Settings().cache_folder) == "/var/cache/polars-gpu-udf"


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 4096}),
        ("0::/slurm/job", {"slurm/job/memory.max": "max", "slurm/memory.max": 4096}),
        ("0::/a/b", {"a/b/memory.max": 4096, "a/memory.max": 8192}),
        ("5:cpu:/x\n4:memory:/job", {"memory/job/memory.limit_in_bytes": 4096}),
        ("4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": 4096}),
    ],
)
def test_memory_is_the_tightest_limit_of_the_cgroups(groups, files, tmp_path):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert limits.memory(tmp_path) == 4096
