"""The main job beside `map_elements`, on the GPU if there is one."""

import time
import warnings

import polars as pl
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from benchmarks.workloads import frame, trig

ROWS = 5_000_000


def timed(inputs, expr):
    start = time.perf_counter()
    return inputs.select(expr), time.perf_counter() - start


def main():
    warnings.simplefilter("ignore", pl.exceptions.PolarsInefficientMapWarning)
    inputs = frame("trig", ROWS)
    want, theirs = timed(inputs, pl.col("a").map_elements(trig, pl.Float64))
    first = timed(inputs, pl.col("a").gpu_udf.map(trig))[1]
    got, ours = timed(inputs, pl.col("a").gpu_udf.map(trig))
    assert_frame_equal(got, want, rel_tol=1e-12, abs_tol=1e-12)
    stats = gu.stats()
    where = (
        "the GPU" if stats.rows_gpu else "the CPU engine" if stats.rows_cpu else "the interpreter"
    )
    print(f"sin(x)**2 + cos(x) * x**1.5 over {ROWS:,} rows ran on {where}. The answers agree.")
    print(f"  map_elements             {theirs * 1000:8.1f} ms")
    print(f"  gpu_udf.map, first call  {first * 1000:8.1f} ms")
    print(f"  gpu_udf.map              {ours * 1000:8.1f} ms, {theirs / ours:.0f} times faster")


if __name__ == "__main__":
    main()
