import json
import sys

import pytest

from tests.helpers import ROOT

SUITE = """
import polars as pl, polars_gpu_udf as gu, pytest
from pytest_polars_gpu_udf import gpu_udf_benchmark

def query():
    return pl.Series([1]).gpu_udf.map(lambda x: x + 1).item()

@pytest.mark.parametrize("state", ["cold", "disk", "hot"])
def test_states(gpu_udf_benchmark, state):
    assert gpu_udf_benchmark(query, state=state) == 2

def test_not_really_hot(gpu_udf_benchmark):
    gpu_udf_benchmark(lambda: (gu.clear_cache(), query()), state="hot")

def test_not_really_cold(gpu_udf_benchmark):
    gpu_udf_benchmark(lambda: None, state="cold")
"""


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    return pytester


def test_states_are_timed_and_proved(project, cold):
    project.makepyfile(SUITE)
    result = project.runpytest_subprocess("--benchmark-json=out.json")
    result.assert_outcomes(passed=3, failed=2)
    result.stdout.fnmatch_lines(["*a round was not 'hot'*", "*a round was not 'cold'*"])
    infos = [
        b["extra_info"] for b in json.loads((project.path / "out.json").read_text())["benchmarks"]
    ]
    spent = {
        i["state"]: [i[f"{n}_seconds"] > 0 for n in ("compile", "load", "run")] for i in infos if i
    }
    assert spent == {"cold": [True] * 3, "disk": [False, True, True], "hot": [False, False, True]}
    assert not cold.exists()


def test_other_projects_pay_no_heavy_import(project):
    project.makepyfile(
        "import sys, pytest_polars_gpu_udf\ndef test_light(): assert not {'polars', 'numba'} & set(sys.modules)"
    )
    project.run(sys.executable, "-m", "pytest").assert_outcomes(passed=1)
