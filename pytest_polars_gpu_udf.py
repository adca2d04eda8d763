"""The pytest plugin of polars-gpu-udf: the `gpu_udf_benchmark` fixture.

pytest loads it in every project, so it stands outside the package, whose import loads Polars.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

_ROUNDS = {"cold": 3, "disk": 5, "hot": 10}
_TIMES = ("compile_seconds", "load_seconds", "run_seconds")


def _violation(state: str, spent: Any) -> str | None:
    """How the counters of one round contradict the state that it claims."""
    if state == "cold":
        holds = spent.compiles > 0 and spent.disk_hits == 0
    elif state == "disk":
        holds = spent.disk_hits > 0 and spent.compiles == 0
    else:
        ran = spent.memory_hits > 0
        holds = ran and spent.compiles == spent.disk_hits == spent.loads == 0
    return None if holds else f"a round was not {state!r}; its counters were\n{spent}"


def _measure(
    benchmark: Any, folder: Path, function: Callable[[], Any], state: str, rounds: int | None
) -> Any:
    import polars_gpu_udf as gu

    if state not in _ROUNDS:
        raise ValueError(f"`state` must be 'cold', 'disk' or 'hot', not {state!r}")
    snapshots = []

    def prepare() -> None:
        if state != "hot":
            gu.clear_cache(disk=state == "cold")
        snapshots.append(gu.stats())

    with gu.Config(cache_dir=folder, cache=True):
        gu.clear_cache()
        function()  # it fills the caches, and pays for imports and for starting CUDA
        result = benchmark.pedantic(function, setup=prepare, rounds=rounds or _ROUNDS[state])
        snapshots.append(gu.stats())

    spent = [after - before for before, after in itertools.pairwise(snapshots)]
    for problem in filter(None, (_violation(state, one) for one in spent)):
        pytest.fail(problem, pytrace=False)
    benchmark.extra_info["state"] = state
    for name in _TIMES:
        benchmark.extra_info[name] = sum(getattr(one, name) for one in spent) / len(spent)
    return result


@pytest.fixture
def gpu_udf_benchmark(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., Any]:
    """`gpu_udf_benchmark(fn, state="hot")` times `fn()` with the kernel caches in that state.

    "cold" compiles in every round, "disk" loads from the disk cache, and "hot" finds the kernel
    loaded. The test fails if the counters say otherwise. `rounds=` changes the number of rounds.
    """
    if not request.config.pluginmanager.hasplugin("benchmark"):
        pytest.fail(
            "gpu_udf_benchmark needs pytest-benchmark: install the `bench` extra", pytrace=False
        )
    benchmark, folder = request.getfixturevalue("benchmark"), tmp_path_factory.mktemp("kernels")

    def run(function: Callable[[], Any], *, state: str, rounds: int | None = None) -> Any:
        return _measure(benchmark, folder, function, state, rounds)

    return run
