"""How compile time grows with a function, and what a fresh process waits for its first answer.

A new numeric function in a running process, beside CuPy and numba, is in `test_latency.py`.
"""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import workloads
from benchmarks.peers import CLOSING, OPENING, PROGRAMS


def helper(s):
    return "-".join(sorted(s.split(",")))


def helper_calls(count):
    calls = " + ".join(f"helper(s[{index}:])" for index in range(count))
    return eval(f"lambda s: {calls}", {"helper": helper}), pl.String


def f_string(count):
    fields = " ".join(f"{{n + {index}}}" for index in range(count))
    return eval(f"lambda n: f'{fields}'"), pl.Int64


def struct_of_strings(count):
    dtype = pl.Struct({f"field{index}": pl.String for index in range(count)})
    return (lambda row: {name: text.strip() for name, text in row.items()}), dtype


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("make", "size"),
    [(helper_calls, 1), (helper_calls, 16), (f_string, 2), (f_string, 20), (struct_of_strings, 50)],
)
def test_growth(make, size, benchmark, label):
    label("compile", make.__name__, size)
    with gu.Config(cache=False):
        gu.compile(*make(1), arch="sm_90")  # it pays for the installation's routines
        compiled = benchmark.pedantic(gu.compile, make(size), {"arch": "sm_90"})
    assert compiled.cubin.startswith(b"\x7fELF")


@pytest.mark.gpu
@pytest.mark.parametrize("state", ["cold", "disk"])
@pytest.mark.parametrize("who", PROGRAMS)
def test_a_fresh_process(who, state, benchmark, label, tmp_path):
    """From starting Python to the first answer. Cold, every cache of kernels is empty."""
    program = tmp_path / "program.py"
    program.write_text("\n".join([OPENING, PROGRAMS[who], CLOSING]))
    path = os.pathsep.join([str(Path(gu.__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    caches = ("POLARS_GPU_UDF_CACHE_DIR", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "CUDA_CACHE_PATH")
    env = os.environ | dict.fromkeys(caches, str(tmp_path))
    env |= {"PYTHONPATH": path, "PYTHONWARNINGS": "ignore"}
    processes = []

    def first_answer():
        command = [sys.executable, program]
        processes.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
        return float(processes[-1].stdout.readline())

    if state == "disk":
        first_answer()
        processes.pop().communicate()
    elif who == "gpu_udf":
        gu.compile(workloads.trig, pl.Float64, engine="gpu")  # the installation's routines
    label("fresh", state, who)
    answer = benchmark.pedantic(first_answer)
    processes.pop().communicate()
    assert answer == pytest.approx(workloads.trig(2.0))
