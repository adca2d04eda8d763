"""The workloads as a Polars user would write them with other libraries."""

import functools
import warnings

import polars as pl

from benchmarks import workloads

CUDA_C = {
    "affine": "out = a * 2.0 + 1.0",
    "trig": "double s = sin(a); out = s * s + cos(a) * pow(a, 1.5)",
    "haversine": """
        const double k = 3.141592653589793 / 180;
        double across = sin((d - b) * k / 2), along = sin((c * k - a * k) / 2);
        out = 12742.0 * asin(sqrt(along * along + cos(a * k) * cos(c * k) * across * across))
    """,
    "kepler": """
        double e = a + b * sin(a);
        for (int j = 0; j < 50; j++) {
            double step = (e - b * sin(e) - a) / (1.0 - b * cos(e));
            e -= step;
            if (fabs(step) < 1e-12) break;
        }
        out = e
    """,
    "collatz": """
        long long m = a, steps = 0;
        for (; m != 1; steps++) m = m % 2 == 0 ? m / 2 : 3 * m + 1;
        out = steps
    """,
}
# Whole programs. Each peer's own disk cache is on. numba's `vectorize` has none, so this is its `cuda.jit`.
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
kernel = cupy.ElementwiseKernel("float64 a", "float64 out", "{CUDA_C["trig"]}")
batch = lambda series: pl.Series(kernel(cupy.asarray(series.to_numpy())).get())
result = inputs.select(pl.col("a").map_batches(batch, pl.Float64))
""",
}
OPENING = 'import math, polars as pl\ninputs = pl.DataFrame({"a": [2.0] * 1000})'
CLOSING = 'import os\nprint(result["a"][0], flush=True)\nos._exit(0)'

ON_GPU = ("numba CUDA", "CuPy")
NAMES = ("Polars", "numba CPU", *ON_GPU)


def columns(name):
    return list("abcd"[: workloads.FUNCTIONS[name].__code__.co_argcount])


def _type(name):
    return "int64" if name == "collatz" else "float64"


def numba_ufunc(name, target, function=None):
    import numba

    signature = f"{_type(name)}({', '.join([_type(name)] * len(columns(name)))})"
    with warnings.catch_warnings(action="ignore"):
        return numba.vectorize([signature], target=target)(function or workloads.FUNCTIONS[name])


def cupy_kernel(name, body=None):
    import cupy

    inputs = ", ".join(f"{_type(name)} {column}" for column in columns(name))
    kernel = cupy.ElementwiseKernel(inputs, f"{_type(name)} out", body or CUDA_C[name], name)
    return lambda *arrays: kernel(*map(cupy.asarray, arrays)).get()


def over_batches(name, on_arrays):
    def batch(series, return_dtype):
        return pl.Series(on_arrays(*(column.to_numpy() for column in series)))

    dtype = pl.Int64 if name == "collatz" else pl.Float64
    return pl.map_batches(columns(name), batch, dtype, is_elementwise=True)


@functools.cache
def expression(peer, name, mode):
    """None where the peer cannot express the workload."""
    if peer == "Polars":
        return workloads.NATIVE.get(name)
    if peer == "CuPy":
        return over_batches(name, cupy_kernel(name))
    # A lazy query runs a batch on every core already, and numba's own threads cannot nest in that.
    target = "cuda" if peer == "numba CUDA" else "parallel" if mode == "eager" else "cpu"
    return over_batches(name, numba_ufunc(name, target))
