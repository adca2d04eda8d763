"""`statistics`, against CPython."""

import random
import statistics
from collections import deque

import polars as pl
import pytest

from tests.comparisons.tables import assert_builds, check_all
from tests.comparisons.vectors import assert_rejected
from tests.helpers import compare_everywhere, sweep
from tests.samples.domains import cases

RNG = random.Random(0)
NAMES = {name: getattr(statistics, name) for name in statistics.__all__}
OPERATIONS = {"l": ["median(a or [0])"], "f": ["fmean(a or [0.0])", "median(a or [0.0])"]}


@pytest.mark.parametrize(("source", "domains"), cases(OPERATIONS))
def test_agrees_with_cpython(source, domains, engine):
    compare_everywhere(source, domains, NAMES)


def samples(make):
    return [[make() for _ in range(RNG.randint(2, 9))] for _ in range(700)]


EXACT = ["mean(a)", "variance(a)", "pvariance(a, a[0])", "stdev(a)", "pstdev(a)"]


def test_statistics_of_floats_are_rounded_once(engine):
    data = samples(lambda: RNG.uniform(-1, 1) * 10 ** RNG.randint(-8, 8))
    data += [*samples(lambda: 1e9 + RNG.randrange(5) / 10), [0.0, -0.0], [0.1] * 7]
    check_all(
        [*EXACT, "harmonic_mean([abs(x) + 1 for x in a])"], NAMES, data, errors=(), share=0.01
    )


def test_statistics_of_integers_are_integers_if_they_can_be(engine):
    sources = [f"str({source})" for source in EXACT[:2]]
    sources += ["mode(a) + median_low(a)", "multimode(a)", "quantiles(a)"]
    data = samples(lambda: RNG.randrange(6)) + samples(lambda: RNG.randrange(10**7))
    check_all(sources, NAMES, pl.Series(data), errors=())


def test_a_set_has_no_harmonic_mean():
    assert_rejected("statistics.harmonic_mean({len(a)})", statistics=statistics)


@sweep
def test_they_build_for_a_gpu(toolkit):
    def summary(xs):
        recent = deque(xs, 3)
        recent.appendleft(statistics.mean(xs))
        return statistics.stdev(recent) + recent.popleft()

    assert_builds(summary, pl.List(pl.Float64))
