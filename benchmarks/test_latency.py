"""What a function costs before it runs: cold, from the disk cache, and in a new process."""

import math
import os
import random
import subprocess
import sys
import timeit
from pathlib import Path

import pytest

import polars_gpu_udf as gu
from benchmarks import peers, workloads
from benchmarks.conftest import check, frame
from polars_gpu_udf.execute.device import context

pytestmark = pytest.mark.gpu

# Each peer's own disk cache is on. numba's `vectorize` has none, so this is its `cuda.jit`.
PROGRAMS = {
    "gpu_udf": """
import polars_gpu_udf as gu
result = inputs.select(pl.col("a").gpu_udf.map(lambda x: math.sin(x) ** 2 + math.cos(x) * x**1.5, engine="gpu"))
""",
    "numba CUDA": """
import numpy as np
np.row_stack = lambda arrays: np.vstack(arrays)
from numba import cuda
@cuda.jit(cache=True)
def kernel(a, out):
    i = cuda.grid(1)
    if i < len(a):
        out[i] = math.sin(a[i]) ** 2 + math.cos(a[i]) * a[i] ** 1.5
def batch(series):
    out = cuda.device_array(len(series))
    kernel.forall(len(series))(cuda.to_device(series.to_numpy()), out)
    return pl.Series(out.copy_to_host())
result = inputs.select(pl.col("a").map_batches(batch, pl.Float64))
""",
    "CuPy": f"""
import cupy
kernel = cupy.ElementwiseKernel("float64 a", "float64 out", "{peers.CUDA_C["trig"]}")
batch = lambda series: pl.Series(kernel(cupy.asarray(series.to_numpy())).get())
result = inputs.select(pl.col("a").map_batches(batch, pl.Float64))
""",
}
OPENING = 'import math, polars as pl\ninputs = pl.DataFrame({"a": [2.0] * 1000})'
CLOSING = 'import os\nprint(result["a"][0], flush=True)\nos._exit(0)'


@pytest.mark.parametrize("state", ["cold", "disk"])
def test_in_a_running_process(state, gpu_udf_benchmark, label):
    inputs, expr = frame("trig", 1000), gu.map(workloads.trig, "a", engine="gpu")
    label(state, "gpu_udf")
    check(
        workloads.trig,
        inputs,
        gpu_udf_benchmark(lambda: inputs.select(expr), state=state, rounds=5),
    )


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


@pytest.mark.parametrize("who", PROGRAMS)
def test_process_start_to_first_result(who, benchmark, label, tmp_path):
    (tmp_path / "program.py").write_text("\n".join([OPENING, PROGRAMS[who], CLOSING]))
    path = [str(Path(gu.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    caches = dict.fromkeys(
        ("POLARS_GPU_UDF_CACHE_DIR", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR"), str(tmp_path)
    )
    env = os.environ | caches | {"PYTHONPATH": os.pathsep.join(path), "PYTHONWARNINGS": "ignore"}
    processes = []

    def first_result():
        processes.append(
            subprocess.Popen(
                [sys.executable, tmp_path / "program.py"], env=env, stdout=subprocess.PIPE
            )
        )
        return float(processes[-1].stdout.readline())

    def finish():
        while processes:
            processes.pop().communicate()

    label("start", who)
    result = benchmark.pedantic(first_result, setup=finish, rounds=3, warmup_rounds=1)
    finish()
    assert result == pytest.approx(workloads.trig(2.0))


@pytest.mark.parametrize("who", ["gpu_udf", "cuda.core"])
def test_making_a_context_current(who, benchmark, label):
    from cuda.core import Device

    place = context.acquire(0)
    with place.current():
        make_current = place.make_current if who == "gpu_udf" else Device(0).set_current
        label("current", who, calls=10**5)
        benchmark.pedantic(lambda: timeit.timeit(make_current, number=10**5), rounds=5)
        assert place.driver.current_context() == place.handle
