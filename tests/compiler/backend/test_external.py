"""External device code. Linking needs only the toolkit; running needs a GPU."""

import math
import pickle
import shutil
import subprocess
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.backend import installed
from tests.helpers import assert_rows, check, cpu_sweep, output_of, run

pytestmark = pytest.mark.usefixtures("toolkit")
F64 = pl.Float64
WAVE = (
    'extern "C" __device__ double wave(double x, double y) { return pow(x, y) + sin(x) * cos(y); }'
)
KINDS = ["c++", "path", "nvcc ptx", "numba ptx", "lto-ir", "declared", "declared c"]

# The first block is late, so only a real barrier lets every thread see that all have arrived.
CENSUS = """
#include <cooperative_groups.h>
__device__ unsigned long long arrived;
extern "C" __device__ long long census(long long x) {
    auto grid = cooperative_groups::this_grid();
    if (blockIdx.x == 0) __nanosleep(200000);
    atomicAdd(&arrived, 1);
    grid.sync();
    bool everyone = atomicAdd(&arrived, 0) == grid.size();
    grid.sync();
    if (grid.thread_rank() == 0) arrived = 0;
    grid.sync();
    return everyone ? 2 * x : -1;
}
"""
census = gu.external(
    CENSUS, "census", [pl.Int64], pl.Int64, cooperative=True, python=lambda x: 2 * x
)


def wave(x, y):
    return x**y + math.sin(x) * math.cos(y)


def build(kind, folder):
    if "numba" in kind or "declared" in kind:
        pytest.importorskip("numba_cuda")
        from numba import cuda

    code = WAVE.replace('extern "C" ', "")
    if kind == "path":
        (folder / "wave.cu").write_text(code)
        code = folder / "wave.cu"
    elif kind == "nvcc ptx":
        if shutil.which("nvcc") is None or installed.release("nvJitLink") < (13, 0):
            pytest.skip("nvcc is not installed, or may be newer than the linker")
        (folder / "wave.cu").write_text(WAVE)
        subprocess.run(["nvcc", "-ptx", "-rdc=true", "wave.cu"], cwd=folder, check=True)
        code = (folder / "wave.ptx").read_text()
    elif kind == "numba ptx":
        with warnings.catch_warnings(action="ignore"):
            code, _ = cuda.compile(
                wave, "f8(f8, f8)", device=True, abi="c", cc=(7, 5), output="ptx"
            )
    elif kind == "lto-ir":
        core = pytest.importorskip("cuda.core")
        options = core.ProgramOptions(arch="sm_75", link_time_optimization=True)
        code = bytes(core.Program(WAVE, "c++", options).compile("ltoir").code)
    elif kind == "declared c":
        return cuda.declare_device("wave", "f8(f8, f8)", link=cuda.CUSource(WAVE), abi="c")
    elif kind == "declared":
        body = "{ *out = pow(x, y) + sin(x) * cos(y); return 0; }"
        source = f'extern "C" __device__ int wave(double *out, double x, double y) {body}'
        return cuda.declare_device("wave", "f8(f8, f8)", link=cuda.CUSource(source))
    assert "ptx" not in kind or code.count(".func") > 1
    return gu.external(code, "wave", [F64, F64], F64)


@pytest.mark.parametrize("kind", KINDS)
def test_links_without_a_gpu(kind, tmp_path):
    assert gu.compile(build(kind, tmp_path), F64, F64, arch="sm_90").cubin.startswith(b"\x7fELF")


@pytest.mark.gpu
@pytest.mark.parametrize("kind", KINDS)
def test_runs(kind, tmp_path, runner):
    function, xs, ys = build(kind, tmp_path), [0.5, None, 1e6, 3.0], [2, 1, 1, -3]
    want = [x and wave(x, y) for x, y in zip(xs, ys)]
    assert_rows(run(function, xs, ys, engine="gpu").to_list(), want, xs, ulps=8)
    inside = gu.map(lambda x, y: -function(x, y) if x > 1 else function(x, y), "x", "y").abs()
    got = pl.LazyFrame({"x": xs, "y": ys}).select(inside).collect()["x"].to_list()
    assert_rows(got, [w and abs(w) for w in want], xs, ulps=8)


@pytest.mark.gpu
def test_every_c_type():
    code = """
        __device__ float mix(signed char a, unsigned short b, bool c, float d) { return c ? a + b : d; }
        __device__ signed char low(long x) { return x; }
        __device__ bool top(unsigned long long x) { return x >> 63; }
    """
    mix = gu.external(code, "mix", [pl.Int8, pl.UInt16, pl.Boolean, pl.Float32], pl.Float32)
    low = gu.external(code, "low", [pl.Int64], pl.Int8)
    top = gu.external(code, "top", [pl.UInt64], pl.Boolean)
    result = run(mix, [-3, 1], [65535, 0], [True, False], [0.0, 0.25])
    assert (result.to_list(), result.dtype) == ([65532.0, 0.25], pl.Float32)
    assert run(lambda x: low(x) + 1000 * top(x * 2**56), [255, 5]).to_list() == [999, 5]
    with pytest.raises(gu.GpuUdfError, match=r"interpreter.*= 300.*python="):
        run(mix, [300], [0], [True], [0.0])


def test_the_key_covers_content_and_headers(cold, tmp_path):
    (tmp_path / "outer.h").write_text('#include "inner.h"')
    code = "#include <outer.h>\n__device__ int shift(int x) { return x + BY; }"
    shift = gu.external(code, "shift", [pl.Int32], pl.Int32, include_dirs=[tmp_path])
    cubins = []
    for by in (1, 2, 1):
        (tmp_path / "inner.h").write_text(f"#define BY {by}")
        cubins.append(gu.compile(shift, pl.Int32, arch="sm_90").cubin)
    gu.clear_cache()
    assert gu.compile(pickle.loads(pickle.dumps(shift)), pl.Int32, arch="sm_90").cubin == cubins[0]
    assert cubins[0] == cubins[2] != cubins[1]
    assert (gu.stats().compiles, gu.stats().disk_hits) == (2, 1)


PTX = """.version {}
.target sm_75
.address_size 64
.visible .func (.param .b64 result) f(.param .b{} x) {{ st.param.f64 [result], 0d0000000000000000; ret; }}
"""


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("__device__ double f(double x) { return y; }", 'identifier "y" is undefined'),
        ("__device__ double g(double x) { return x; }", 'identifier "f" is undefined'),
        ("__device__ double f(float x) { return x; }", r"static assertion.*double f\(double\)"),
        ("__device__ long long f(double x) { return x; }", "static assertion"),
        (PTX.format("99.9", 64), "99.9"),
        (PTX.format("7.0", 64).replace(" f(", " g("), "Undefined reference to 'f'|ERROR 9"),
        (PTX.format("7.0", 32), r"parameters of \[32\] bits"),
        (PTX.format("7.0", 64).replace("64 x", "64 x, .param .b64 y"), r"\[64, 64\]"),
    ],
)
def test_bad_code_gives_the_compilers_message(code, message):
    with pytest.raises(gu.CompileError, match=message):
        gu.compile(gu.external(code, "f", [F64], F64), F64, arch="sm_90")


def test_a_missing_symbol_is_still_an_error_after_bad_ptx():
    for code in PTX.format("99.9", 64), PTX.format("7.0", 64).replace(" f(", " g("):
        with pytest.raises(gu.CompileError, match=r"99\.9|Undefined reference to 'f'"):
            gu.compile(gu.external(code, "f", [F64], F64), F64, arch="sm_90")


def test_recursive_code_gets_the_linkers_warning(cold):
    if installed.release("nvJitLink") < (12, 5):
        pytest.skip("this linker prints its warnings itself")
    code = "__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
    with pytest.warns(RuntimeWarning, match="stack of `fib`"):
        gu.compile(gu.external(code, "fib", [pl.Int32], pl.Int32), pl.Int32, arch="sm_90")


def test_there_is_no_cpu_form_unless_one_is_given():
    bare, given = (gu.external(WAVE, "wave", [F64, F64], F64, python=p) for p in (None, wave))
    for engine in ("cpu", "python"):
        with pytest.raises(gu.GpuUdfError, match="python="):
            run(lambda x: bare(x, 2.0), [1.0], engine=engine, on_error="null")
        check(lambda x: given(x, 3.0), [1.5], engine=engine, reruns=None)


def in_a_branch(x):
    return census(x) if x > 0 else 0


def in_a_loop(x):
    while True:
        x = census(x)
        if x > 9:
            return x


def after_a_return(x):
    if x == 1:
        return None
    return census(x)


@pytest.mark.parametrize("function", [in_a_branch, in_a_loop, after_a_return])
def test_a_cooperative_call_must_be_unconditional(function):
    with pytest.raises(gu.CompileError, match="conditionally or in a loop"):
        gu.compile(function, pl.Int64, arch="sm_90")


def through_helpers(x):
    def helper(value):
        return census(value if value % 2 else 0)

    return census(helper(x) // 2)


@cpu_sweep
def test_cooperative_code_links_without_a_gpu():
    assert gu.compile(through_helpers, pl.Int64, arch="sm_90").cubin.startswith(b"\x7fELF")


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [1, 1000, 10_000_000])
@pytest.mark.parametrize("lazy", [False, True])
def test_the_grid_really_synchronises(rows, lazy, cold):
    x = pl.Series("x", np.arange(rows)).scatter(np.arange(3, rows, 7), None)
    expr = pl.col("x").gpu_udf.map(census, engine="gpu")
    for source in ("compiles", "disk_hits"):
        gu.reset()
        result = x.to_frame().lazy().select(expr).collect() if lazy else x.to_frame().select(expr)
        assert_series_equal(result["x"], x * 2)
        assert (getattr(gu.stats(), source), gu.stats().rows_python) == (1, 0)


@pytest.mark.gpu
def test_without_its_barriers_the_census_is_wrong():
    broken = gu.external(CENSUS.replace("grid.sync();", ""), "census", [pl.Int64], pl.Int64)
    assert (run(broken, range(5000), engine="gpu") == -1).any()


@pytest.mark.gpu
def test_flagged_rows_still_reach_the_barrier():
    def overflows_first(x):
        return census(abs(x * x) // max(x, 1)) // 2 + census(1)

    check(overflows_first, [*range(3000), 2**40, None], engine="gpu", reruns=1)
    assert run(lambda x: census(8 // x), [0, 4] * 300, on_error="null").to_list() == [None, 4] * 300


@pytest.mark.gpu
def test_a_declared_cooperative_function():
    from numba import cuda

    link = cuda.CUSource(CENSUS)
    declared = cuda.declare_device("census", "i8(i8)", link=link, use_cooperative=True, abi="c")
    assert run(lambda x: declared(x) + 1, [*range(5000), None]).to_list() == [
        *range(1, 10_000, 2),
        None,
    ]


@pytest.mark.gpu
@pytest.mark.parametrize("native", ["0", "1"])
def test_a_fault_says_to_restart(native):
    source = """
        wild = gu.external("__device__ int wild(int x) { return *(int *)(long)x; }", "wild", [pl.Int32], pl.Int32)
        for function in (wild, abs):
            try:
                pl.Series([8]).gpu_udf.map(function, engine="gpu")
            except gu.DeviceError as error:
                print("must restart" in str(error))
    """
    assert output_of(source, POLARS_GPU_UDF_NATIVE=native).split() == ["True", "True"]
