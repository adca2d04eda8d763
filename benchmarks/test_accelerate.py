"""Unchanged scripts in fresh processes, with and without `python -m polars_gpu_udf run`."""

import inspect

import pytest

from benchmarks import workloads
from benchmarks.conftest import run_script

LARGE_ROWS, PLAIN_ROWS = 10**7, 2 * 10**5

BODIES = ["x * {k} + 1", "max(x, {k})", "x / ({k} + 1)", "str(x + {k})", "x % 7 == {k} % 7"]
SMALL = "\n".join(
    [
        "import warnings, polars as pl",
        "warnings.simplefilter('ignore')",
        "frame, total = pl.DataFrame({'x': range(1000)}), 0",
        *(
            f"total += frame.select(pl.col('x').map_elements(lambda x: {BODIES[k % 5].format(k=k)})).n_unique()"
            for k in range(200)
        ),
        "print(total)",
    ]
)
LARGE = f"""
import json, sys, time, polars as pl
{inspect.getsource(workloads.collatz)}
frame = pl.select(n=pl.int_range(int(sys.argv[1])) * 7919 % 10**6 + 1)
start = time.perf_counter()
steps = frame.select(pl.col("n").map_elements(collatz, pl.Int64))["n"]
print(json.dumps([time.perf_counter() - start, frame["n"][-1], steps[-1]]))
"""


@pytest.mark.parametrize("who", ["plain", "accelerate"])
def test_200_small_calls(who, benchmark, label, tmp_path):
    want = sum(
        len(set(map(eval(f"lambda x: {BODIES[k % 5].format(k=k)}"), range(1000))))
        for k in range(200)
    )
    label("small calls", who)
    total, _ = benchmark.pedantic(run_script, (SMALL, who, tmp_path), rounds=5, warmup_rounds=1)
    assert total == want


@pytest.mark.parametrize("who", ["plain", pytest.param("accelerate", marks=pytest.mark.gpu)])
def test_one_large_call(who, benchmark, label, tmp_path):
    """`seconds` is the whole process's, with the plain call scaled up to the same rows."""
    rows = LARGE_ROWS if who == "accelerate" else PLAIN_ROWS
    (call, n, steps), whole = benchmark.pedantic(
        run_script, (LARGE, who, tmp_path, str(rows)), rounds=1
    )
    label("large call", who, rows=LARGE_ROWS, seconds=whole + call * (LARGE_ROWS / rows - 1))
    assert steps == workloads.collatz(n)
