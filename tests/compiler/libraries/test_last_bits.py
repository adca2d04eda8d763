"""The CPU engine has the bits of CPython, NumPy, Polars and SciPy, or says that it may not."""

import math
import random
import re
import statistics
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import polars_gpu_udf as gu
from polars_gpu_udf.cache import programs
from polars_gpu_udf.compiler.ir.program import Signature
from tests.comparisons.tables import assert_builds
from tests.comparisons.vectors import LENGTHS, assert_agree, lists_of, sources
from tests.helpers import check, mostly_swept, sweep

pytestmark = pytest.mark.optimised

special, stats = pytest.importorskip("scipy.special"), pytest.importorskip("scipy.stats")

RANDOM = np.random.default_rng(0)
GRID = RANDOM.normal(size=(9, 12))
NAMES = {"math": math, "np": np, "statistics": statistics, "special": special, "stats": stats}
NAMES |= {"GRID": GRID, "BY_COLUMNS": np.asfortranarray(GRID), "windows": sliding_window_view}
NAMES |= {"HALF": 0.5, "THREE": 3.0}  # parameters, unlike the same numbers written out


@pytest.fixture
def cpu():
    with gu.Config(engine="cpu"):
        yield


def numbers(low, high, count=20_000, seed=0):
    rng = random.Random(seed)
    return [rng.uniform(low, high) * rng.choice([1, 1, 0.03, 1e-9]) for _ in range(count)]


def inexact(source, dtype=pl.Float64, to_the_bit=True):
    function = eval(f"lambda a, b: {source}", NAMES)
    signature = Signature(
        (pl.List(dtype),) * 2, None, True, False, gpu=False, series=True, to_the_bit=to_the_bit
    )
    return programs.program_for(function, signature, cache=False)[0].inexact


SCALARS = [
    "x**2, y**0.5, y**HALF, math.pow(x, 2), y**-1, y**1.5, 2.0**x, 10**(x / 9), np.float64(x)**2",
    "math.gamma(x), math.lgamma(x), math.gamma(y // 1 + 1), math.lgamma(1 + y), math.lgamma(y * y)",
    "math.hypot(x, y), math.hypot(x, y, 0.1), math.dist([x, 1], [y, x]), math.log2(y), math.cbrt(x)",
    "np.tanh(x), np.exp(np.float32(x / 9)), np.arctan2(x, y), np.float32(y) ** np.float32(0.3)",
    "special.erf(x), special.digamma(y), stats.norm.pdf(x, 1, 70.3), stats.norm.ppf(y / 170)",
]


@pytest.mark.parametrize("source", SCALARS)
def test_scalars(cpu, source):
    count = 300 if "stats" in source else 20_000
    function = eval(f"lambda x, y: [float(z) for z in ({source})]", NAMES)
    check(function, numbers(-170, 170, count), numbers(0, 169, count, seed=1))


def test_gamma_at_its_edges(engine):
    edges = [-200.5, -171.5, -1e-30, 1e-30, 1.0, 2.0, 23.0, 171.5, math.inf, math.nan]
    check(lambda x: (math.gamma(x), math.lgamma(x)), edges, ulps=16 * (engine == "gpu"))
    near_zeros = [1.0000001, 1.9999999999, -2.457]
    check(math.lgamma, near_zeros, reruns=3 * (engine == "gpu"))


def test_results_that_a_float_holds_are_exact(route):
    bases, exponents = [3.0, 10.0, 0.5, 1e6, 81.0, -7.0], [33.0, 22.0, -900.0, 2.5, 0.25, 17.0]
    check(lambda x, y: x**y, bases, exponents)
    check(lambda n: (math.exp2(n), math.log2(math.ldexp(1, n))), [-1000, -3, 0, 70, 1023])
    check(math.log10, [1e22, 1e15, 1e-3, 1e-22])
    check(math.gamma, [float(n) for n in range(1, 24)])
    check(math.hypot, [3.0, 0.0, 119.0, math.inf], [4.0, 0.0, 120.0, math.nan])
    if route == "gpu":  # the C library's own may be off
        roots = [3.0, -15.0, 0.375, 131071.0]
        assert pl.Series(roots).gpu_udf.map(lambda x: math.cbrt(x * x * x)).to_list() == roots


ON_ARRAYS = """np.exp(A / 50); np.log(a); np.tanh(A); A ** HALF; A ** -1.0; np.power(A, B); np.exp(M).ravel()
np.dot(A, B - 0.6); A[::-1] @ B; np.dot(A[::-1], B); np.vdot(A[::2], B[::2]); np.linalg.norm(A[::2])
GRID @ A[:12]; np.dot(A[:9], GRID); BY_COLUMNS @ A[:12]; (M * 2) @ GRID[0]; np.corrcoef(A, B).ravel()
M.sum(); M.std(axis=0); M.T.mean(axis=0); (BY_COLUMNS * A[0]).sum(axis=1); windows(A, 9).mean(axis=1)
a.std(); a.var(0); a.exp(); a.log(); a.log10(); a ** THREE; a ** 2.5; a.diff().std(); special.softmax(A * np.float64(1))"""


def on_arrays(source):
    source = re.sub(r"\bM\b", "A[: len(A) // 12 * 12].reshape(-1, 12)", source)
    return f"(lambda A, B: {source})(a.to_numpy(), b.to_numpy())"


@pytest.mark.parametrize("dtype", [pl.Float32, pytest.param(pl.Float64, marks=sweep)])
@pytest.mark.parametrize("quarter", mostly_swept(range(4), 0))
def test_arrays_and_series(cpu, dtype, quarter):
    lengths = [*LENGTHS, *[24, 40, 64, 100] * 6, 127]
    columns = [lists_of(dtype, lengths, nulls=False, seed=seed) for seed in (0, 1)]
    table = list(map(on_arrays, sources(ON_ARRAYS)[quarter::4]))
    assert not inexact(
        f"{{{', '.join(f'{str(i)!r}: {s}' for i, s in enumerate(table[:8]))}}}", dtype
    )
    assert_agree(table, *columns, names=NAMES)


OF_SAMPLES = """np.polyfit(A, B, 1); stats.skew(A); np.argsort(A.round()); stats.linregress(A, B).slope
a.rolling_std(4); stats.zscore(A); np.linalg.lstsq(np.column_stack([A, A * A]), B)[0]; np.sort(A * 0)
stats.spearmanr(A, B)[0]; stats.kurtosis(A, bias=False); np.geomspace(1, 1 + abs(A[0]), 5); stats.sem(A)
stats.pearsonr(A, B).statistic; np.polyfit(A, B, 3); stats.entropy(abs(A), base=2); np.logspace(0, A[0], 4)
stats.rankdata(A.round()); a.rolling_var(3, min_samples=2, center=True)"""


@pytest.mark.parametrize("part", mostly_swept(range(6), 0))
def test_fits_sorts_and_statistics(cpu, part):
    columns = [lists_of(pl.Float64, [*LENGTHS, 40, 100] * 2, nulls=False, seed=n) for n in (0, 1)]
    table = list(map(on_arrays, sources(OF_SAMPLES)[3 * part : 3 * part + 3]))
    # Some releases of SciPy have other formulas, and then the kernel says that it may differ.
    exact = [source for source in table if not inexact(source)]
    assert all("stats." in source for source in table if source not in exact)
    assert_agree(exact, *columns, names=NAMES)


@pytest.mark.parametrize("dtype", [pl.Float64, pytest.param(pl.Int32, marks=sweep)])
def test_variances_and_shifted_sums(cpu, dtype):
    column = lists_of(dtype, range(2, 128, 2))
    assert_agree(["a.var()", "(a + 1e12).std()", "a.pct_change().mean()"], column, compiled=0.8)


@pytest.mark.parametrize(
    ("source", "short", "long"),
    [("a.std()", 128, 300), ("a.diff().sum()", 127, 300), ("A.sum(dtype='f4')", 99, 9000)],
)
def test_only_long_rows_differ_and_may_run_again(cpu, monkeypatch, source, short, long):
    assert inexact(on_arrays(source), to_the_bit=False)
    assert not inexact(on_arrays(source))
    program_for = programs.program_for
    monkeypatch.setattr(
        programs,
        "program_for",
        lambda f, given, **options: program_for(f, replace(given, to_the_bit=True), **options),
    )
    column = pl.Series([RANDOM.normal(size=count) for count in [short, long] * 9])
    assert_agree([on_arrays(source)], column, column, compiled=0.5)


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("M[:, 1:].sum()", "sliced"),
        ("GRID[:, 0] @ A", "sliced"),
        ("a.skew()", "skew"),
        ("a.top_k(3).sum()", "top_k"),
        ("a.shift(fill_value=1).mean()", "shifted"),
        ("special.logsumexp(A)", "scipy"),
    ],
)
def test_what_may_differ_is_named(source, named):
    (operation,) = inexact(on_arrays(source))
    assert named in operation


@sweep
def test_builds_for_a_gpu(toolkit):
    function = lambda x: math.hypot(math.lgamma(x), math.gamma(x), math.cbrt(x) ** x, math.log2(x))
    assert_builds(function, pl.Float64)
