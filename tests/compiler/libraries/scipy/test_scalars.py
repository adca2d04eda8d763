"""`scipy.special` and `scipy.stats` on single values, against SciPy itself."""

import math
import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check

special, stats = pytest.importorskip("scipy.special"), pytest.importorskip("scipy.stats")
pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")


def some_numbers(low, high, seed=0):
    rng = random.Random(seed)
    spread = [rng.uniform(low, high) * rng.choice([1, 1, 1e-2, 1e-9]) for _ in range(250)]
    return [*spread, low, high, 0.0, 0.5, 1.0, -1.0, 2.0, math.inf, -math.inf, math.nan]


FROZEN = stats.norm(40, scale=2)
NAMES = {name: getattr(special, name) for name in special.__all__}
NAMES |= {"norm": stats.norm, "FROZEN": FROZEN, "quantile": stats.norm.ppf}
# Expressions, and the ranges of `x` and `y`
FORMULAS = [
    ("erf(x), erfc(x), ndtr(x), log_ndtr(x), log_ndtr(-3 * abs(x))", (-26, 26), (0, 1)),
    ("erfinv(x), erfcinv(2 * y), ndtri(y), ndtri(y**20), logit(y), entr(y)", (-1, 1), (0, 1)),
    ("expit(x), log_expit(x), expm1(x / 2), log1p(y), cbrt(x), exp2(x)", (-800, 800), (0, 9)),
    ("xlogy(x, y), xlog1py(x, y), rel_entr(x, y), huber(y, x), boxcox(y, x)", (-9, 9), (0, 9)),
    ("gamma(x), gammaln(x + 3), beta(x + 1, y + 1), betaln(x + 2, y + 2)", (0, 30), (0, 30)),
    (
        "digamma(x + 2), digamma(y + 1e-3), factorial(x), factorial(5, exact=True) / 1",
        (0, 30),
        (0, 1),
    ),
    ("comb(x // 1, y // 1), comb(20, int(min(19, abs(y))), exact=True) / 1", (0, 999), (0, 19)),
    ("norm.cdf(x), norm.pdf(x, 1, y + 1), norm.sf(x, scale=2), norm.logpdf(x=x)", (-9, 9), (0, 9)),
    ("norm(1, y + 1).logcdf(x), norm.logsf(x), FROZEN.isf(y), quantile(y)", (-9, 9), (0, 1)),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("source", "xs", "ys"), FORMULAS)
def test_agrees_with_scipy(source, xs, ys, engine):
    function = eval(f"lambda x, y: [{source}]", NAMES)
    columns = some_numbers(*xs), some_numbers(*ys, seed=1)
    check(function, *columns, ulps=32, reruns=8)


def test_a_frozen_distribution_is_read_again(engine):
    for dist in stats.norm(1), stats.norm(2.5, 3):
        check(lambda x: dist.cdf(x), [1.0, 2.0], ulps=8)  # noqa: B023
    for other in stats.expon(), stats.expon, stats.t:
        assert not gu.explain(lambda x: other.cdf(x), pl.Float64).compiles  # noqa: B023
