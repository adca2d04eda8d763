"""pandas, SciPy and dateutil on single values, against the packages themselves."""

import datetime as dt
import itertools
import math
import random
from decimal import Decimal

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.compiler.libraries.vectors import LENGTHS, assert_agree, lists_of, needs_numpy_2, sources
from tests.helpers import check, output_of, sweep

pd = pytest.importorskip("pandas")
special, stats = pytest.importorskip("scipy.special"), pytest.importorskip("scipy.stats")
rd = pytest.importorskip("dateutil.relativedelta")

pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")


def test_missing_values(engine):
    rows = pl.DataFrame(
        {
            "x": [1.5, math.nan, None, math.inf],
            "s": ["", None, "nan", "DE"],
            "d": [dt.date(2024, 1, 1), None, None, None],
            "p": [None, Decimal("1.5"), None, None],
        }
    ).to_struct()
    check(lambda r: [pd.isna(r[name]) for name in "xsdp"] + [pd.isnull(pd.NA), pd.isna(r)], rows)
    check(lambda r: r["s"].lower() if pd.notnull(r["s"]) and pd.notna(r["x"]) else "?", rows)
    assert not gu.explain(lambda xs: pd.isna(xs), pl.List(pl.Int64), lists="list").compiles


def test_to_numeric(engine):
    pieces = ["", "-", "+", " ", "0", ".", "50", "e", "inf", "é", "1234567890123"]
    texts = ["".join(parts) for parts in itertools.product(pieces, repeat=3)] + ["nan", "True"]
    coerced = lambda value: str(pd.to_numeric(value, errors="coerce"))
    check(coerced, texts, reruns=None)
    check(coerced, ["12", "-7", "0.50", "-.5", "n/a", "", "-", "1,000"])
    check(coerced, [1.5, None], skip_nulls=False)
    check(lambda s: pd.to_numeric(s) / 2, ["12", "-0.25", ""])


def some_numbers(low, high, seed=0):
    rng = random.Random(seed)
    spread = [rng.uniform(low, high) * rng.choice([1, 1, 1e-2, 1e-9]) for _ in range(250)]
    return [*spread, low, high, 0.0, 0.5, 1.0, -1.0, 2.0, math.inf, -math.inf, math.nan]


NAMES = {name: getattr(special, name) for name in special.__all__}
FROZEN = stats.norm(40, scale=2)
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


QUARTER = rd.relativedelta(months=3, day=31)
DELTAS = [
    "a + delta(months=n), a - delta(years=1, weeks=n), a + QUARTER, a + QUARTER * 2 - delta(days=n)",
    "a + delta(day=1, weekday=FR(-1)), a + delta(weekday=n % 7), a + delta(month=3, leapdays=-1)",
    "b + delta(hours=n * 5, minutes=-n, days=1.5), b + delta(hour=0, second=0), a + delta(hour=9)",
    "delta(a, b.date()).years, delta(b.date(), a).months, delta(dt1=a, dt2=b.date()).days",
    "delta(b, a).months, delta(a, b).hours, delta(a, b).microseconds, int(not delta(months=n))",
    "a + delta(second=0) + delta(b, a), b + (-delta(months=n) + abs(delta(days=n)))",
]


@pytest.mark.parametrize("source", DELTAS)
def test_relativedelta(source, engine):
    names = {"delta": rd.relativedelta, "FR": rd.FR, "QUARTER": QUARTER}
    rng, start = random.Random(0), dt.datetime(2019, 12, 1)
    moments = [start + dt.timedelta(rng.uniform(0, 1600)) for _ in range(1000)]
    days = [moment.date() for moment in reversed(moments)]
    steps = [rng.randint(-40, 40) for _ in moments]
    check(eval(f"lambda a, b, n: [{source}]", names), days, moments, steps)


def test_none_of_them_is_imported_unasked():
    source = """
        import sys
        assert gu.explain(lambda x: f"{x:g}", pl.Float64).compiles
        print(*(name in sys.modules for name in ("pandas", "scipy.special", "dateutil")))
        from scipy.special import expit
        assert gu.explain(lambda x: expit(x), pl.Float64).compiles
        print("scipy.stats" in sys.modules)
    """
    assert output_of(source).split() == ["False"] * 4


def test_parsing_iso_text_with_dateutil(engine):
    parse = pytest.importorskip("dateutil.parser").parse
    rng = random.Random(0)
    tails = ["", ":59", ":07.5", ":07.123456789"], ["", "Z", "+00:00", "-0330", "+14:00"]
    stamps = [
        f"{dt.datetime(1000, 1, 1) + dt.timedelta(rng.uniform(0, 3e6)):%F{rng.choice('T ')}%R}"
        + "".join(map(rng.choice, tails))
        for _ in range(200)
    ]
    others = ["2024-02-03", "20240203", "3 May 2021", "0031-01-02"]
    check(lambda s: parse(s).isoformat(), stamps + others, reruns=3)
    assert not gu.explain(parse, pl.String).compiles  # the rows would decide its dtype


ON_ARRAYS = """special.softmax(a); special.logsumexp(a); special.expit(a); stats.norm.cdf(a, 1, 2)
stats.zscore(a, ddof=1); stats.sem(a); stats.skew(a, bias=False); stats.kurtosis(a, bias=False)
stats.entropy([abs(x) for x in a], base=2); distance.euclidean(a, b); distance.cityblock(a, b)
distance.chebyshev(a, b); distance.cosine(a, b)"""


@needs_numpy_2
@pytest.mark.parametrize("dtype", [pl.Float64, pytest.param(pl.Int64, marks=sweep)])
def test_scipy_on_arrays(engine, dtype):
    names = {"special": special, "stats": stats}
    names["distance"] = pytest.importorskip("scipy.spatial.distance")
    columns = (lists_of(dtype, LENGTHS[1:] * 3, nulls=False, seed=seed) for seed in (0, 1))
    assert_agree(sources(ON_ARRAYS), *columns, names=names, lists="list", tolerance=1e-13)
