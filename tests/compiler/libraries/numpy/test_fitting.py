"""Fitting a line, against NumPy and SciPy themselves."""

import random

import numpy as np
import polars as pl
import pytest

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


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda x: np.signbit(np.polyfit(range(len(x)), x, 1)), pl.List(pl.Float64))
