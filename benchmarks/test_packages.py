"""Other people's packages: a new process's first query, and then hot on the CPU engine."""

import pytest

from benchmarks.conftest import run_script
from benchmarks.runs import PACKAGES

FIRST_ROWS, HOT_ROWS, INTERPRETED_ROWS = 5000, 500_000, 20_000
FIRST_QUERY = f"""
import json, sys, time
import polars_gpu_udf as gu
from benchmarks.packages import CASES

case = CASES[sys.argv[1]]
frame, start = case.frame({FIRST_ROWS}), time.perf_counter()
result = case.compiled(frame, return_dtype=case.dtype)
seconds = time.perf_counter() - start
case.check(frame, result)
print(json.dumps({{"seconds": seconds, "compiled": 1 - gu.stats().rows_python / frame.height}}))
"""

packages = pytest.importorskip("benchmarks.packages", exc_type=ImportError)
pytestmark = [pytest.mark.no_gpu, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("name", PACKAGES)
def test_the_first_query(name, benchmark, label, tmp_path):
    facts, _ = benchmark.pedantic(run_script, (FIRST_QUERY, "gpu_udf", tmp_path, name), rounds=1)
    label("packages", name, "first", **facts)


@pytest.mark.parametrize("name", PACKAGES)
def test_hot(name, benchmark, label):
    case = packages.CASES[name]
    frame, options = case.frame(HOT_ROWS), {"return_dtype": case.dtype, "engine": "cpu"}
    label("packages", name, "cpu", rows=frame.height)
    result = benchmark.pedantic(case.compiled, (frame,), options, rounds=3, warmup_rounds=2)
    case.check(frame, result)


@pytest.mark.parametrize("name", PACKAGES)
def test_map_elements(name, benchmark, label):
    case = packages.CASES[name]
    frame = case.frame(INTERPRETED_ROWS)
    label("packages", name, "map_elements", rows=frame.height)
    case.check(frame, benchmark.pedantic(case.by_polars, (frame,), rounds=1))
