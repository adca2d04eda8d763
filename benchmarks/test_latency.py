"""What a function costs before it runs: cold, and from the disk cache."""

import inspect
import math
import random
import timeit

import pytest

import polars_gpu_udf as gu
from benchmarks import peers, workloads
from benchmarks.conftest import check, frame, run_script
from polars_gpu_udf.execute.device import context

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("state", ["cold", "disk"])
def test_in_a_running_process(state, gpu_udf_benchmark, label):
    inputs, expr = frame("trig", 1000), gu.map(workloads.trig, "a", engine="gpu")
    label(state, "gpu_udf")
    check(
        workloads.trig,
        inputs,
        gpu_udf_benchmark(lambda: inputs.select(expr), state=state, rounds=5),
    )


FIRST_CALL = f"""
import json, math, time, polars as pl, polars_gpu_udf as gu
{inspect.getsource(workloads.trig)}
frame, start = pl.DataFrame({{"a": [2.0] * 1000}}), time.perf_counter()
answer = frame.select(pl.col("a").gpu_udf.map(trig))["a"][0]
seconds, spent = time.perf_counter() - start, gu.stats()
phases = {{name: value for name, value in vars(spent).items() if name.endswith("_seconds")}}
print(json.dumps([answer, spent.disk_hits, seconds, phases]))
"""


@pytest.mark.parametrize("state", ["cold", "disk"])
def test_the_first_call_of_a_process(state, benchmark, label, tmp_path):
    """For what the counters make of it, with the imports and the start of CUDA."""
    arguments, from_disk = (FIRST_CALL, "plain", tmp_path), state == "disk"
    if from_disk:
        run_script(*arguments)
    (answer, disk_hits, seconds, phases), _ = benchmark.pedantic(run_script, arguments)
    label("first call", state, seconds=seconds, **phases)
    assert (answer, disk_hits) == (pytest.approx(workloads.trig(2.0)), from_disk)


@pytest.mark.parametrize("who", peers.ON_GPU)
def test_a_new_function_for_peers(who, benchmark, label):
    inputs = frame("trig", 1000)

    def query():
        nudge = random.random() * 1e-15  # so that no cache has seen it
        if who == "CuPy":
            kernel = peers.cupy_kernel("trig", f"{peers.CUDA_C['trig']} + {nudge}")
        else:
            names = {"math": math, "__name__": "new"}
            exec(f"def new(x): return math.sin(x) ** 2 + math.cos(x) * x**1.5 + {nudge}", names)
            kernel = peers.numba_ufunc("trig", "cuda", names["new"])
        return inputs.select(peers.over_batches("trig", kernel))

    label("cold", who)
    check(workloads.trig, inputs, benchmark.pedantic(query, rounds=5, warmup_rounds=1))


@pytest.mark.parametrize("who", ["gpu_udf", "cuda.core"])
def test_making_a_context_current(who, benchmark, label):
    from cuda.core import Device

    place = context.acquire(0)
    with place.current():
        make_current = place.make_current if who == "gpu_udf" else Device(0).set_current
        label("current", who, calls=10**5)
        benchmark.pedantic(lambda: timeit.timeit(make_current, number=10**5), rounds=5)
        assert place.driver.current_context() == place.handle
