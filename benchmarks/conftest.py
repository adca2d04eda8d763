"""Each benchmark checks its answer, and labels its time for `report.py`."""

import functools
import json
import os
import platform
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import polars_gpu_udf as gu
from benchmarks import workloads
from polars_gpu_udf.compiler.backend import toolkit
from polars_gpu_udf.execute.device import driver
from pytest_polars_gpu_udf import gpu_udf_benchmark  # noqa: F401 - for a checkout not installed


def pytest_addoption(parser):
    parser.addoption("--scale", type=float, default=1.0, help="the size of the programs and groups")


@functools.cache
def has_gpu():
    try:
        driver.get()
    except gu.DeviceError:
        return False
    return True


def pytest_runtest_setup(item):
    if item.get_closest_marker("no_gpu") and has_gpu():
        pytest.skip("it is for a machine without a GPU: set CUDA_VISIBLE_DEVICES to nothing")
    if item.get_closest_marker("gpu"):
        try:
            driver.get()
            toolkit.check()  # it also lets the numba-cuda peer start on NumPy 2.5
        except gu.DeviceError as problem:
            pytest.skip(str(problem))


def pytest_benchmark_update_machine_info(machine_info):
    gpu = driver.get().device_name(0) if has_gpu() else "No GPU"
    names = ("polars", "numpy", "numba", *["numba-cuda"] * has_gpu())
    parts = [gpu, f"{os.cpu_count()} cores", f"Python {platform.python_version()}"]
    parts += [f"{name} {metadata.version(name)}" for name in names]
    machine_info.update(summary=", ".join(parts), has_gpu=has_gpu())


@functools.cache
def frame(name, rows):
    return workloads.frame(name, rows)


def check(function, inputs, result):
    """Compare a sample of the rows with CPython."""
    assert result.height == inputs.height
    sample = np.linspace(0, inputs.height - 1, 500, dtype=np.int64)
    want = [None if None in row else function(*row) for row in inputs[sample].rows()]
    got = result.to_series().gather(sample).to_list()
    assert got == (pytest.approx(want, rel=1e-9) if result.dtypes[0].is_float() else want)


def in_mode(mode, inputs, expr):
    """A query from frame to frame."""
    if mode == "eager":
        return lambda: inputs.select(expr)
    return lambda: inputs.lazy().select(expr).collect()


def run_script(source, who, folder, *args):
    """The script's output and the process's seconds, with `folder` as its kernel cache."""
    (folder / "script.py").write_text(source, "utf-8")
    path = [str(Path(gu.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(path),
        "POLARS_GPU_UDF_CACHE_DIR": str(folder / "kernels"),
    }
    launcher = ["-m", "polars_gpu_udf", "run"] if who == "accelerate" else []
    command, start = [sys.executable, *launcher, folder / "script.py", *args], time.perf_counter()
    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output), time.perf_counter() - start


@pytest.fixture
def label(benchmark):
    def set_label(*key, **facts):
        benchmark.extra_info.update(key=list(key), **facts)

    return set_label
