"""Fitting a line, against NumPy and SciPy themselves."""

import math
import random

import numpy as np
import polars as pl
import pytest

from polars_gpu_udf.compiler.libraries.numpy import fitting
from tests.comparisons.tables import assert_builds
from tests.comparisons.vectors import (
    LENGTHS,
)
from tests.helpers import check, sweep


def noisy_lines(count):
    """Points whose offsets, steps, slopes and scatter are each of many sizes."""
    rng = random.Random(0)
    size = lambda: rng.choice([0, 1, 1, -1]) * 10 ** rng.choice([0, 1, rng.uniform(-9, 9)])
    xs, ys = [], []
    for length in rng.choices([*LENGTHS, 300], k=count):
        start, step, slope, intercept, scatter = (size() for _ in range(5))
        xs.append([start + (step or 1) * (i + rng.random()) for i in range(length)])
        ys.append([intercept + slope * x + rng.gauss(0, scatter) for x in xs[-1]])
    return pl.Series(xs), pl.Series(ys)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", ["numpy", "scipy.stats"])
def test_fitting_a_line(engine, request, library):
    module = pytest.importorskip(library)

    def fit(x, y):
        if len(x) < 2:
            return None
        if module is np:
            return np.polyfit(x, y, 1).tolist()
        slope, _, r, _, _ = result = module.linregress(x, y)
        return [slope, result.intercept, r]

    count = 10 * request.config.getoption("--programs")
    check(fit, *noisy_lines(count), ulps=4 * 10**6, reruns=count * 0.55)


@pytest.mark.filterwarnings("ignore")
def test_the_formula_for_a_gpu_is_close_or_gives_up(request, monkeypatch):
    """It is plain NumPy, so it needs no kernel."""
    monkeypatch.setattr(fitting.kernel, "give_up", lambda: 1 // 0)
    kept = 0
    for x, y in zip(*noisy_lines(10 * request.config.getoption("--programs"))):
        a, b = np.vander(x.to_numpy(), 3), np.sin(y.to_numpy())
        try:
            got, rank = fitting._orthogonalised(a, b, 1e-15)
        except ZeroDivisionError:
            continue
        want, _, their_rank, _ = np.linalg.lstsq(a, b, 1e-15)
        assert rank == their_rank and np.allclose(got, want, rtol=1e-9, atol=0)
        kept += 1
    assert kept > 15


@sweep
@pytest.mark.filterwarnings("ignore")
def test_fitting_a_curve(engine):
    xs = [[(1.5 + n) ** 0.5 + i % 5 + i / 7 for i in range(n)] for n in range(6, 40)]
    fit = lambda x: np.polyfit(x, [math.exp(v / 3) for v in x], 2).tolist()
    check(fit, xs, ulps=4 * 10**6 * (engine == "gpu"), reruns=len(xs) * 0.75 * (engine == "gpu"))


@sweep
def test_builds_for_a_gpu(toolkit):
    for degree in 1, 2:
        fit = eval(f"lambda x: np.signbit(np.polyfit(range(len(x)), x, {degree}))")
        assert_builds(fit, pl.List(pl.Float64))
