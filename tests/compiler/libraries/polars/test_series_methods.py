"""Windows, namespaces and dtypes of a Series, against Polars itself."""

import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, texts
from tests.comparisons.vectors import (
    LENGTHS,
    assert_agree,
    dtypes,
    halves,
    lists_of,
    selecting,
    sources,
)
from tests.helpers import run, sweep

WINDOWS = """a.rolling_mean(3); a.rolling_sum(1); a.rolling_sum(4, min_samples=2, center=True)
a.rolling_mean(len(a) // 2, min_samples=1); a.rolling_max(2); a.rolling_min(5, min_samples=1, center=True)
a.interpolate(); a.cum_sum().rolling_sum(3)[::-1]; a[:3].is_sorted(); a[::-1].interpolate().rolling_min(2)
a[:2].is_sorted(descending=True, nulls_last=True); a.sort(nulls_last=True).is_sorted()
a.rolling_median(4, min_samples=2); a.rolling_median(3, center=True); a.rolling_max(len(a) // 2 + 1, min_samples=1)"""
BEST = """a.top_k(2).sum(); a.bottom_k().sort(); a.top_k(3).min(); len(a.bottom_k(len(a) - 2))
a.bottom_k(4).median(); a.sort().top_k(3).sort(descending=True); a.top_k(4).count(); a.top_k(0).max()"""
DTYPES = """a.sum() if a.dtype == pl.Float64 else None; pl.Int8 != a.dtype; a.dtype in (pl.Int8, pl.Float64)
a.dtype.is_float(); (a > 1).cast(a.dtype); a.dtype == (a / 2).dtype; isinstance(a.dtype, pl.Float32)"""
STRINGS = """a.str.to_lowercase(); a.str.to_uppercase(); a.str.strip_chars(); a.str.len_bytes()
a.str.len_chars().max(); a.str.strip_chars_start("a "); a.str.contains("ab|É"); a.str.strip_chars_end()
a.filter(a.str.starts_with("a")); a.str.ends_with(a[0]); a.str.join("-"); a.str.strip_chars("")
a.str.replace_all(".", "$0", literal=True); a.str.join(ignore_nulls=False).item(); a.str.strip_prefix("a")
a.str.strip_suffix(a[-1]); a.str.contains(a[0], literal=True); a.str.replace("a", a[0])
a.str.strip_chars().str.to_uppercase().shift().sort(); a.sort().str.to_lowercase().max()
a.str.replace("a", "$$", literal=True); a.str.to_lowercase().is_in(["a", "é"]); a.str.contains("")
a.top_k(2).sort(); a[:2].is_sorted(); "a" in a.str.to_lowercase(); a.str.to_uppercase().n_unique()"""
CASTS = """a.cast(pl.String); "-".join(a.drop_nulls().cast(str)); a.cast(pl.String).cast(a.dtype)
a.sort().cast(pl.Utf8).max(); (a > 1).cast(pl.String); a.cast(pl.String).sort().cast(float).max()"""
MOMENTS = """a.diff().dt.total_hours(); a.sort()[-1]; (a - a[0]).dt.total_seconds(); a.dt.weekday()
a.filter(a > a[0]).dt.year(); a.max(); a.dt.date(); a.n_unique(); a.arg_sort(); a.dt.epoch("s")"""
FIELDS = """a.struct.field("v").sum(); a.struct["k"].str.join(); a.shift().struct.field("on")
a.filter(a.struct.field("v") > 0).struct.field("k"); a.struct.field("inner").struct.field("n")[::-1]
a.struct.field("xs")[0].sum()"""


def lists_of_texts(pieces, most):
    rng = random.Random(0)
    rows = [
        [None if rng.random() < 0.1 else x for x in texts(rng, pieces, n, most)]
        for n in LENGTHS * 4
    ]
    return pl.Series(rows, dtype=pl.List(pl.String))


def events():
    rng = random.Random(0)

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def event():
        n = rng.randint(-3, 9)
        fields = {"k": "ab" * n, "v": n / 7, "on": n > 2, "inner": {"n": maybe(n)}, "xs": [n, 1]}
        return maybe({name: maybe(value) for name, value in fields.items()})

    inner = {"inner": pl.Struct({"n": pl.Int8}), "xs": pl.List(pl.Int64)}
    dtype = pl.Struct({"k": pl.String, "v": pl.Float64, "on": pl.Boolean, **inner})
    return pl.Series([[event() for _ in range(n)] for n in LENGTHS * 2], dtype=pl.List(dtype))[3:]


@pytest.mark.parametrize(
    "dtype", dtypes(pl.Float64, rare=[pl.Float32, pl.Int8, pl.Int32, pl.UInt64])
)
@halves
def test_windows(engine, dtype, half):
    assert_agree(sources(WINDOWS)[half], lists_of(dtype, LENGTHS * 9))


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.Float32, pl.Int64, pl.UInt8]))
@halves
def test_the_best_items(engine, dtype, half):
    assert_agree(sources(BEST)[half], lists_of(dtype))
    tolerance = 1e-5 if dtype == pl.Float32 else 1e-14
    assert_agree(
        ["a.top_k(9).mean()", "a.top_k(7).sum()"][half], lists_of(dtype), tolerance=tolerance
    )


@pytest.mark.parametrize("dtype", dtypes(pl.Float64, rare=[pl.Int8]))
def test_dtypes(engine, dtype):
    assert_agree(sources(DTYPES)[dtype != pl.Float64 :], lists_of(dtype), compiled=1)


@halves
def test_strings(engine, half):
    pieces = [*"aaabbA  .$Éßİǅ\t\x1c\x85\u3000日😀", "ab", "a rather long string"] * 9 + [
        *"Σɤ\ua7cb"
    ]
    assert_agree(sources(STRINGS)[half], lists_of_texts(pieces, 3))


@pytest.mark.parametrize("dtype", dtypes(pl.Int64, rare=[pl.UInt64, pl.Int8]))
@halves
def test_casts_to_strings(engine, dtype, half):
    assert_agree(sources(CASTS)[half], lists_of(dtype))


@sweep
def test_casts_of_strings(engine):
    column = lists_of_texts([*"0123456789" * 3, *"--..+ _e٣", "9" * 18], 3).explode()
    column = pl.Series([[text] for text in column])
    table = "a.cast(int); a.cast(pl.UInt8, strict=False); a.cast(pl.Float64, strict=False)"
    assert_agree(sources(table), column, compiled=0.2)


def tidied(words):
    kept, text = [], ""
    for turn in range(40):
        louder = words.str.to_uppercase().str.replace_all("A", str(turn) * 9).drop_nulls()
        for word in louder:
            text = (text + word)[-30:]
        if turn % 16 == 0:
            kept.append(louder.str.strip_chars("0").str.join("+").item())
    return [*kept, text]


@sweep
def test_strings_outlast_the_turns_of_a_loop(engine):
    column = lists_of(pl.String)
    assert run(tidied, column, lists="series").to_list() == list(map(tidied, column))


@pytest.mark.parametrize(
    "dtype", dtypes(pl.Datetime("us", "Asia/Tokyo"), rare=[pl.Datetime("us"), pl.Date])
)
@halves
def test_moments(engine, dtype, half):
    step = 40 if dtype == pl.Date else 10**9 + 7
    numbers = lists_of(pl.Int8).list.eval(pl.element().cast(pl.Int64) * step)
    assert_agree(sources(MOMENTS)[half], numbers.cast(pl.List(dtype)))


def test_fields(engine):
    assert_agree(sources(FIELDS), events(), compiled=0.9)


@pytest.mark.parametrize(
    "source",
    sources("""a.top_k(2); a.top_k(2)[0]; list(a.top_k(2)); a.top_k(2).to_list(); a.str.contains("a+")
    isinstance(a.top_k(2), pl.Series); a.struct.field("v"); a.str.len_chars().str.join(); str(a.str)
    a.str.len_chars().cast(float).cast(str); a.dtype == str; a.cast(pl.Float32); a.dtype is pl.String()"""),
)
def test_what_falls_back(source):
    function = eval(f"lambda a: {source}", {"pl": pl})
    assert not gu.explain(function, pl.List(pl.String), lists="series").compiles


@sweep
@pytest.mark.parametrize("table", [WINDOWS, BEST, DTYPES, STRINGS, CASTS, FIELDS], ids=range(6))
def test_builds_for_a_gpu(toolkit, table):
    others = {STRINGS: pl.List(pl.String), CASTS: pl.List(pl.Int64), FIELDS: events().dtype}
    function = selecting(sources(table), 1, {"pl": pl})
    assert_builds(function, others.get(table, pl.List(pl.Float64)), pl.Int64, lists="series")
