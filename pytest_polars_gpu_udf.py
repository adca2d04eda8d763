"""The pytest plugin of polars-gpu-udf: the `gpu_udf_benchmark` fixture, and its summary.

pytest loads it in every project, so it stands outside the package, whose import loads Polars.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

_STATES = ("cold", "disk", "hot", "python")
_PHASES = ("translate", "compile", "load", "run")
_PACKAGES = ("polars-gpu-udf", "polars", "numba", "numba-cuda", "llvmlite")
_MAX_ROUNDS = 10_000


def _violation(state: str, spent: Any) -> str | None:
    """How the counters of one round contradict the state that it claims."""
    if state == "cold":
        holds = spent.compiles > 0 and spent.disk_hits == 0
    elif state == "disk":
        holds = spent.disk_hits > 0 and spent.compiles == 0
    elif state == "python":
        holds = spent.rows_gpu == spent.rows_cpu == 0
    else:
        ran = spent.memory_hits > 0
        holds = ran and spent.compiles == spent.disk_hits == spent.loads == 0
    return None if holds else f"a round was not {state!r}; its counters were\n{spent}"


@functools.cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _facts(state: str, spent: list[Any]) -> dict[str, Any]:
    """The means of a round."""

    def mean(counter: str) -> Any:
        return sum(getattr(one, counter) for one in spent) / len(spent)

    rows = {engine: round(mean(f"rows_{engine}")) for engine in ("gpu", "cpu")}
    return {
        "state": state,
        "engine": "+".join(engine for engine, count in rows.items() if count) or "python",
        **{f"{phase}_seconds": mean(f"{phase}_seconds") for phase in _PHASES},
        "rows_compiled": sum(rows.values()),
        "rows_python": round(mean("rows_python")),
        "break_even_rows": None,
        "versions": _versions(),
    }


@dataclass
class _Result:
    name: str
    query: Any  # alike for the tests that time one query in several states
    group: str | None
    info: dict[str, Any]  # the benchmark's `extra_info`, so that the JSON has what is added later
    compared: bool = False

    def compare(self, baseline: dict[str, Any]) -> None:
        """Find the number of rows whose saving covers all that comes before running."""
        info, self.compared = self.info, True
        if info["rows_compiled"] and baseline["rows_python"]:
            saving = baseline["run_seconds"] / baseline["rows_python"]
            saving -= info["run_seconds"] / info["rows_compiled"]
            price = sum(info[f"{phase}_seconds"] for phase in _PHASES[:-1])
            info["break_even_rows"] = math.ceil(price / saving) if saving > 0 else None

    def cells(self) -> list[str]:
        info, rows = self.info, self.info["break_even_rows"]
        times = (f"{1000 * info[f'{phase}_seconds']:,.2f}" for phase in _PHASES)
        pays = f"{rows:,} rows" if rows is not None else "never" if self.compared else "-"
        return [self.name, info["state"], info["engine"], *times, f"{info['rows_python']:,}", pays]


class _Summary:
    """A plugin of its own, which the fixture registers when it is first used."""

    NAME = "gpu_udf_summary"

    def __init__(self) -> None:
        self._results: list[_Result] = []

    def add(self, result: _Result) -> None:
        self._results.append(result)
        baselines = [one for one in self._results if one.info["state"] == "python"]
        for one in self._results:
            alike = [other for other in baselines if other.query == one.query]
            grouped = [other for other in baselines if one.group and other.group == one.group]
            if one.info["state"] != "python" and (alike or len(grouped) == 1):
                one.compare((alike or grouped)[0].info)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from polars_gpu_udf import display

        heading = ["test", "state", "engine", *_PHASES, "interpreted rows", "pays off from"]
        rows = [heading, *(result.cells() for result in self._results)]
        terminalreporter.write_sep("-", "gpu_udf: the mean of a round, in ms")
        terminalreporter.write_line(display.as_text(rows, align=">"))


class GpuUdfBenchmark:
    """What the fixture gives. Its attributes, such as `group`, are those of `benchmark`."""

    def __init__(self, request: pytest.FixtureRequest, benchmark: Any, folder: Path) -> None:
        vars(self).update(_request=request, _benchmark=benchmark, _folder=folder)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._benchmark, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._benchmark, name, value)

    def __call__(
        self,
        function: Callable[..., Any],
        *args: Any,
        state: str = "hot",
        rounds: int | None = None,
        **kwargs: Any,
    ) -> Any:
        if state not in _STATES:
            raise ValueError(f"`state` must be one of {_STATES}, not {state!r}")
        result, spent = self._measure(lambda: function(*args, **kwargs), state, rounds)
        for problem in filter(None, (_violation(state, one) for one in spent)):
            pytest.fail(problem, pytrace=False)
        self.extra_info.update(_facts(state, spent))
        plugins, node = self._request.config.pluginmanager, self._request.node
        if not plugins.has_plugin(_Summary.NAME):
            plugins.register(_Summary(), _Summary.NAME)
        others = [value for value in (self.params or {}).values() if value is not state]
        query = getattr(function, "__code__", function), repr(others)
        plugins.get_plugin(_Summary.NAME).add(
            _Result(node.name, query, self.group, self.extra_info)
        )
        return result

    def _option(self, name: str) -> Any:
        marker = self._request.node.get_closest_marker("benchmark")
        given = marker.kwargs if marker else {}
        return given.get(name, self._request.config.getoption(f"benchmark_{name}"))

    def _measure(self, query: Callable[[], Any], state: str, rounds: int | None) -> Any:
        """The query's result, and the counters of each round."""
        import polars_gpu_udf as gu
        from polars_gpu_udf.planning import preparation

        snapshots = []

        def prepare() -> None:
            if state in ("cold", "disk"):
                gu.clear_cache(disk=state == "cold")
            snapshots.append(gu.stats())

        engine = preparation.baseline() if state == "python" else contextlib.nullcontext()
        with gu.Config(cache_dir=self._folder, cache=True), engine:
            gu.clear_cache()
            query()  # it fills the caches, and pays for imports and for starting CUDA
            if rounds is None and self.enabled:
                prepare()
                start = time.perf_counter()
                query()
                fitting = float(self._option("max_time")) / (time.perf_counter() - start)
                rounds = max(self._option("min_rounds"), min(math.ceil(fitting), _MAX_ROUNDS))
            rounds = rounds or 1
            warmup = min(rounds, self._option("warmup_iterations")) if self._option("warmup") else 0
            snapshots.clear()
            result = self.pedantic(query, setup=prepare, rounds=rounds, warmup_rounds=warmup)
            snapshots.append(gu.stats())
        return result, [after - before for before, after in itertools.pairwise(snapshots)]


def pytest_runtest_setup(item: pytest.Item) -> None:
    is_wanted = "gpu_udf_benchmark" in getattr(item, "fixturenames", ())
    if is_wanted and not item.config.pluginmanager.hasplugin("benchmark"):
        pytest.fail(
            "gpu_udf_benchmark needs pytest-benchmark: install the `bench` extra", pytrace=False
        )


@pytest.fixture
def gpu_udf_benchmark(
    request: pytest.FixtureRequest, benchmark: Any, tmp_path_factory: pytest.TempPathFactory
) -> GpuUdfBenchmark:
    """`gpu_udf_benchmark(fn, *args, state="hot")` times `fn` with the kernel caches in that state.

    "cold" compiles in every round, "disk" loads from the disk cache, "hot" finds the kernel
    loaded, and "python" is the baseline, in the interpreter. The test fails if the counters say
    otherwise. `rounds=` overrides pytest-benchmark's marker and options.
    """
    return GpuUdfBenchmark(request, benchmark, tmp_path_factory.mktemp("kernels"))
