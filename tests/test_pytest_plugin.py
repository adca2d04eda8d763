import json
import sys

import pytest

from tests.helpers import ROOT

SUITE = """
import polars as pl, polars_gpu_udf as gu, pytest
from pytest_polars_gpu_udf import gpu_udf_benchmark

COLUMN = pl.Series(range(2000))

def query():
    return COLUMN.gpu_udf.map(lambda n: sum(range(n % 200)), engine="cpu")[3]

@pytest.mark.benchmark(group="sums", min_rounds=2)
@pytest.mark.parametrize("state", ["cold", "disk", "hot", "python"])
def test_states(gpu_udf_benchmark, state):
    gpu_udf_benchmark.extra_info["own"] = gpu_udf_benchmark.group
    assert gpu_udf_benchmark(query, state=state) == 3

def test_not_really_hot(gpu_udf_benchmark):
    gpu_udf_benchmark(lambda: (gu.clear_cache(), query()), state="hot")

def test_not_really_cold(gpu_udf_benchmark):
    gpu_udf_benchmark.group = "faulty"
    gpu_udf_benchmark(lambda: None, state="cold")

def test_no_benchmark():
    assert False
"""


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    return pytester


def test_states_are_timed_and_proved(project, cold):
    project.makepyfile(SUITE)
    options = "--benchmark-only", "--benchmark-min-rounds=3", "--benchmark-max-time=0"
    result = project.runpytest_subprocess("--benchmark-json=out.json", *options)
    result.assert_outcomes(passed=4, failed=2, skipped=1)
    result.stdout.fnmatch_lines(["*a round was not 'hot'*", "*a round was not 'cold'*"])
    result.stdout.fnmatch_lines(["*translate*compile*load*run*pays off*", "test_states?cold*cpu*"])
    runs = json.loads((project.path / "out.json").read_text())["benchmarks"]
    rounds = {run["group"]: run["stats"]["rounds"] for run in runs}
    assert rounds == {"sums": 2, None: 3, "faulty": 3}
    infos = {run["param"]: run["extra_info"] for run in runs if run["group"] == "sums"}
    phases = "translate_seconds", "compile_seconds", "load_seconds", "run_seconds", "rows_python"
    assert {state: [int(info[name] > 0) for name in phases] for state, info in infos.items()} == {
        "cold": [1, 1, 1, 1, 0],
        "disk": [1, 0, 1, 1, 0],
        "hot": [1, 0, 0, 1, 0],
        "python": [1, 0, 0, 1, 1],
    }
    assert infos["cold"]["break_even_rows"] > infos["hot"]["break_even_rows"] > 0
    assert (infos["hot"]["engine"], infos["hot"]["own"]) == ("cpu", "sums")
    assert "polars" in infos["hot"]["versions"]
    assert not cold.exists()


def test_other_projects_pay_no_heavy_import(project):
    project.makepyfile(
        "import sys, pytest_polars_gpu_udf\ndef test_light(): assert not {'polars', 'numba'} & set(sys.modules)"
    )
    project.run(sys.executable, "-m", "pytest").assert_outcomes(passed=1)
