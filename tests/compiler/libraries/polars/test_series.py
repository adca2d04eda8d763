"""List values as Series, against Polars itself."""

import polars as pl
import pytest

from tests.comparisons.vectors import (
    LONG,
    assert_agree,
    assert_rejected,
    dtypes,
    halves,
    lists_of,
    sources,
)
from tests.helpers import sweep

SEQUENCE = """len(a); a[0]; a[-2]; a[1:]; a[:-1]; a[::-1]; a[1::2]; a[-2:0:-2]; a[::-3]; a[2:5][1:]
a.head(2); a.head(-2); a.tail(3); a.tail(-1); a.slice(-4, 2); a.slice(1); a.item(); a.item(-1)
a.first(); a.last(ignore_nulls=True); a.reverse(); a.gather([0, -1]); a[[1, 0]]; a.to_list()
a.gather_every(2, 1); a.drop_nulls(); a.is_null(); a.count(); a.null_count(); a.is_empty()
a.shift(); a.shift(-2); a.sort(); a.sort(descending=True, nulls_last=True); a.n_unique()
a.arg_sort(descending=True); a.unique(maintain_order=True); a.min(); a.max(); a.cum_count()
[x for x in a if x is not None]; list(reversed(a)); a[0] in a; None in a; bool(a) or 1 if len(a) else 0"""
ARITHMETIC = """a + b; a - b; a * b; a / b; a // b; a % b; a + 0; 0 - a; a * 3; a / 49; a // 7; a % 7
3 / a; 7 // a; 7 % a; a + 0.1; 1.5 - a; a / 0.3; a // 0.1; a % 0.3; a ** 2; a ** 3; abs(a)
a < b; a == b; a >= 2; a != 2.5; 2.0 < a; a.is_between(1, 3, "left"); (a > 0) & (b > 0)
(a > 0) | (b > 0); (a > 0) ^ (b > 0); ~(a > 0); a.filter(b > 0); a - a[0]; a[1:] - a[:-1]"""
STATISTICS = """a.sum(); a.mean(); a.product(); a.median(); a.quantile(0.3); a.arg_max(); a.arg_min()
a.quantile(0.3, "linear"); a.quantile(0.7, "midpoint"); a.quantile(0.5, "higher"); a.nan_max()
a.cum_sum(); a.cum_prod(); a.cum_max(); a.cum_min(reverse=True); a.cum_max().shift(); a.unique()
a.pct_change(); (a > 0).sum(); (a > 0).mean(); (a > 50).any(); (a > 0).all(ignore_nulls=False)
(a > 0).arg_true(); a.fill_null(0); a.fill_null(0.5); a.fill_null(strategy="backward"); a.sign()
a.shift(2, fill_value=1); a.clip(0, 5); a.round(1); a.floor(); a.is_nan(); a.drop_nans(); a.sqrt()
a.cast(pl.Float32); a.cast(pl.Int8); a.sort().arg_min(); (1 - a / a.cum_max()).max()
a.rank(); a.rank("dense", descending=True); a.rank("max"); pl.Series([x for x in a if x != 1])
pl.Series([1, len(a), None], dtype=pl.Float32); (a > 1).cast(int).is_in([1, 5]); a.zip_with(a > 1, a * a)
a.gather([0, -1]).arg_max(); a.fill_null(strategy="max")"""
REPEATS = """a.is_unique(); a.is_duplicated(); a.is_last_distinct(); a.arg_unique(); a.unique_counts()
a.mode().sort()"""
OF_DOUBLES = (
    """a.ewm_mean(span=3); a.ewm_mean(alpha=0.3, adjust=False); pl.Series("n", a.to_numpy())"""
)
SIGNED = "-a; a.diff(); a.diff(-2, 'drop')"
ROUNDED = """a.std(); a.var(0); a.exp(); a.log(); a.log10(); a.log(2); a.tanh(); a ** 0.5; a ** 2.5
2.0 ** a; (a - a.mean()) / a.std(); (a[-1] - a.mean()) / a.std(); a.skew(bias=False)
a.kurtosis(); a.kurtosis(fisher=False, bias=False)"""


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.String, pl.Int64, pl.Boolean]))
@halves
def test_as_a_sequence(engine, dtype, half):
    assert_agree(sources(SEQUENCE)[half], lists_of(dtype))


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.String, pl.Int8, pl.Boolean]))
def test_repeats(engine, dtype):
    assert_agree(sources(REPEATS), lists_of(dtype))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (pl.Float64, pl.Float64),
        (pl.Int8, pl.UInt8),
        pytest.param(pl.Float32, pl.Int16, marks=sweep),
        pytest.param(pl.Int64, pl.Int64, marks=sweep),
        pytest.param(pl.UInt64, pl.UInt32, marks=sweep),
    ],
)
@halves
def test_operators(engine, left, right, half):
    assert_agree(sources(ARITHMETIC)[half], lists_of(left), lists_of(right, seed=1))


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.Int64, pl.Float32, pl.Int8]))
@halves
def test_statistics(engine, dtype, half):
    tables = STATISTICS, SIGNED, *[OF_DOUBLES] * (dtype == pl.Float64)
    assert_agree(sources(*tables)[half], lists_of(dtype))


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.Int32, pl.Float32]))
def test_what_may_differ_in_the_last_bits(engine, dtype):
    tolerance = 1e-6 if dtype == pl.Float32 else 1e-14
    assert_agree(sources(ROUNDED), lists_of(dtype), tolerance=tolerance)


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.Float32]))
def test_long_sums_agree_to_the_bit(engine, dtype):
    expressions = ["a.sum()", "a.mean()", "a.dot(a[::-1])", "a.median()", "a.unique()"]
    assert_agree(expressions, lists_of(dtype, LONG * 3))


def test_booleans(engine):
    assert_agree(["a.unique()", "a.sum()", "a & ~a[::-1]"], lists_of(pl.Boolean))


def test_variance_of_items_that_barely_differ(engine):
    assert_agree(
        ["a.var()"],
        pl.Series([[0.1] * 12, [5.0] * 12, [1e9 + 0.1, 1e9, 1e9, 1e9 + 0.3]]),
        tolerance=1e-15,
        compiled=0.3,
    )


def test_an_array_is_no_series_to_zip_with():
    assert_rejected("a.zip_with(a > 1, A)")
